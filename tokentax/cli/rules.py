"""`tokentax rules`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cli.options import Paths, Sample, with_settings
from tokentax.cli.output import emit_text, warn
from tokentax.errors import TokentaxError
from tokentax.export import TARGETS, load_target

if TYPE_CHECKING:
    from tokentax.analysis.analyzer import Analyzer


@with_settings("Prices", "Input", "Effects", "Rules")
def rules(
    paths: Paths = None,
    *,
    settings: Settings,
    sample: Sample = False,
    folder: Annotated[Path | None, Option("--output", "-o", metavar="DIR", help="The folder to write to.")] = None,
    target: Annotated[
        str | None, Option(metavar="NAME", help=f"What to write code for: {', '.join(TARGETS)}. The first by default.")
    ] = None,
    source: Annotated[
        Path | None,
        Option("--from", metavar="FILE", help="Write code from this rules file, beside it by default. Mines nothing."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace files that were edited or are not ours.")] = False,
) -> None:
    """Write rules.yaml, and the code that removes the calls."""
    from tokentax.analysis.analyzer import Analyzer
    from tokentax.cli.reading import read_input
    from tokentax.export.evidence import collect_rules, discounted
    from tokentax.export.folder import update_folder
    from tokentax.export.lint import lint_rules
    from tokentax.export.summary import Summary, render_summary
    from tokentax.rules.file import DEFAULT_TARGET, RULES_FILE, dump_rules, find_rules, load_rules, parse_rules

    source = source and find_rules(source)
    folder = folder or (source.parent if source else None)
    if folder is None:
        raise TokentaxError("name the folder to write to, as in `-o rules`")
    if source:
        file, text = load_rules(source), source.read_text(encoding="utf-8-sig")
        name = target or file.target
        chosen = load_target(name, None if target else source)
        for warning in lint_rules(file):
            warn(warning)
        runs = read_input(paths, settings, sample).runs if paths or sample else []
        notes = ["This is the evidence from before any edit. `tokentax verify` prices the rules anew."]
    else:
        name = target or DEFAULT_TARGET
        chosen = load_target(name)
        analyzer = Analyzer(read_input(paths, settings, sample), forged=chosen.forged)
        text = dump_rules(discounted(chosen, collect_rules(analyzer, name), analyzer.traces))
        file, runs, notes = parse_rules(text), analyzer.traces.runs, _mining_notes(analyzer)

    export = chosen.export(file, folder)
    tests = chosen.tests(file, runs, source.parent if source else folder) if chosen.tests else {}
    in_place = source is not None and source.resolve() == (folder / RULES_FILE).resolve()
    files = {RULES_FILE: text, **export.files, **tests}
    changes = update_folder(folder, files, force, keep=RULES_FILE if in_place else None)
    priced = "" if name == file.target else f" --target {name}"
    command = f"tokentax verify {shlex.quote(str(folder / RULES_FILE))} PATH...{priced}"
    if source and len(export.unsupported) == len(file.enabled):
        notes = []  # Nothing is predicted.
    summary = Summary(file, name, export, folder, changes, notes, command)
    emit_text(lambda console: render_summary(summary, console), None)


def _mining_notes(analyzer: "Analyzer") -> list[str]:
    from tokentax.figures import counted, dollars

    if not analyzer.findings:
        needed = min(agent.runs_needed for agent in analyzer.agents)
        too_few = f"There are too few runs: add at least {counted(needed, 'more run')} of the same agent."
        return [too_few if needed else "No step was predictable enough. `tokentax analyze` shows the other leaks."]
    totals, rest = analyzer.totals, analyzer.remainder.savings
    cost = f" and cost {dollars(totals.cost_usd)}" if totals.cost_usd else ""
    notes = [f"The {counted(totals.runs, 'run')} made {counted(totals.calls, 'call')}{cost}."]
    if rest.calls or rest.usd:
        figure = f"{counted(rest.calls, 'call')} and {dollars(rest.usd)}"
        notes.append(f"`analyze` also counts {figure} from rules that only some folds chose, which are not written.")
    return notes
