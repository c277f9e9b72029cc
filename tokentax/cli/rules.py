"""`tokentax rules`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cli.options import MINING, Paths, Sample, with_settings
from tokentax.cli.output import emit_text, refuse_to_overwrite, warn
from tokentax.errors import TokentaxError
from tokentax.export import TARGETS, load_target

if TYPE_CHECKING:
    from tokentax.analysis.analyzer import Analyzer


@with_settings(*MINING)
def rules(
    paths: Paths = None,
    *,
    settings: Settings,
    option_files: list[Path],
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
    from tokentax.cli.reading import read_input, trace_files
    from tokentax.export.evidence import collect_rules, discounted
    from tokentax.export.folder import update_folder
    from tokentax.export.lint import lint_rules
    from tokentax.export.summary import Summary, render_summary
    from tokentax.rules.file import DEFAULT_TARGET, RULES_FILE, dump_rules, find_rules, load_rules, parse_rules

    if source:
        source = find_rules(source)
        folder = folder or source.parent
    if folder is None:
        raise TokentaxError("name the folder to write to, as in `-o rules`")
    traces = None
    if source:
        file = load_rules(source)
        text = source.read_text(encoding="utf-8-sig")
        name = target or file.target
        chosen = load_target(name, None if target else source)
        for warning in lint_rules(file):
            warn(warning)
        if paths or sample:
            traces = read_input(paths, settings, sample)
        notes = ["This is the evidence from before any edit. `tokentax verify` prices the rules anew."]
    else:
        name = target or DEFAULT_TARGET
        chosen = load_target(name)
        traces = read_input(paths, settings, sample)
        analyzer = Analyzer(traces, forged=chosen.forged)
        text = dump_rules(discounted(chosen, collect_rules(analyzer, name), traces))
        file = parse_rules(text)
        notes = _mining_notes(analyzer)

    export = chosen.export(file, folder)
    inputs: list[str | int | Path] = [*option_files]
    runs = []
    if traces:
        runs = traces.runs
        inputs += trace_files(traces)
    files = {RULES_FILE: text, **export.files, **chosen.tests(file, runs, source.parent if source else folder)}
    keep = None
    if source and source.resolve() == (folder / RULES_FILE).resolve():
        keep = RULES_FILE
    elif source:
        inputs.append(source)
    for written in files:
        if written != keep:
            refuse_to_overwrite(folder / written, inputs, "one of the inputs")
    changes = update_folder(folder, files, force, keep)

    command = f"tokentax verify {shlex.quote(str(folder / RULES_FILE))} PATH..."
    if name != file.target:
        command += f" --target {name}"
    if source and len(export.unsupported) == len(file.enabled):
        notes = []  # Nothing is predicted.
    summary = Summary(file, name, export, folder, changes, notes, command)
    emit_text(lambda console: render_summary(summary, console), None)


def _mining_notes(analyzer: "Analyzer") -> list[str]:
    """Say why there are no rules, or what their savings are a share of."""
    from tokentax.figures import counted, dollars

    if not analyzer.findings:
        needed = min(agent.runs_needed for agent in analyzer.agents)
        if needed:
            return [f"There are too few runs: add at least {counted(needed, 'more run')} of the same agent."]
        return ["No step was predictable enough. `tokentax analyze` shows the other leaks."]
    totals, rest = analyzer.totals, analyzer.remainder.savings
    cost = f" and cost {dollars(totals.cost_usd)}" if totals.cost_usd else ""
    notes = [f"The {counted(totals.runs, 'run')} made {counted(totals.calls, 'call')}{cost}."]
    if rest.calls or rest.usd:
        figure = f"{counted(rest.calls, 'call')} and {dollars(rest.usd)}"
        notes.append(f"`analyze` also counts {figure} from rules that only some folds chose, which are not written.")
    return notes
