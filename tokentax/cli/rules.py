"""`tokentax rules`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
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
    cache: Cache,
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
    force: Annotated[
        bool,
        Option("--force", help="Start afresh: replace the folder's rules, and files that were edited or are not ours."),
    ] = False,
) -> None:
    """Write rules.yaml, and the code that removes the calls. Rules that the folder has are kept."""
    from tokentax.analysis.analyzer import Analyzer
    from tokentax.cli.reading import Input
    from tokentax.config_files import read_text
    from tokentax.export.evidence import collect_rules
    from tokentax.export.folder import prepare_update
    from tokentax.export.left_out import left_out_notes
    from tokentax.export.lint import lint_rules
    from tokentax.export.merge import Merged, merge_rules, read_existing
    from tokentax.export.summary import Summary, render_summary
    from tokentax.rules.file import DEFAULT_TARGET, RULES_FILE, find_rules, load_rules

    if source:
        source = find_rules(source)
        folder = folder or source.parent
    if folder is None:
        raise TokentaxError("name the folder to write to, as in `-o rules`")
    given = Input(paths, settings, cache, sample)
    traces = None
    inputs: list[str | int | Path] = [*option_files]
    if source:
        file = load_rules(source)
        merged = Merged(read_text(source, "rules file"), file)
        name = target or file.target
        chosen = load_target(name, None if target else source)
        in_place = source.resolve() == (folder / RULES_FILE).resolve()
        if not in_place:
            inputs.append(source)
        if paths or sample:
            traces = given.traces
        notes = ["This is the evidence from before any edit. `tokentax verify` prices the rules anew."]
    else:
        existing = None if force else read_existing(folder)
        in_place = existing is not None
        if existing and not target:
            name = existing.file.target
            chosen = load_target(name, existing.path)
        else:
            name = target or DEFAULT_TARGET
            chosen = load_target(name)
        traces = given.traces
        analyzer = Analyzer(traces, forged=chosen.forged)
        merged = merge_rules(existing, collect_rules(analyzer, name), chosen, traces)
        file = merged.file
        notes = _mining_notes(analyzer, bool(merged.kept)) + left_out_notes(chosen, file, traces)
    if source or merged.kept:
        for warning in lint_rules(file):
            warn(warning)

    export = chosen.export(file, folder)
    runs = []
    if traces:
        runs = traces.runs
        inputs += given.files()
    files = {RULES_FILE: merged.text, **export.files, **chosen.tests(file, runs, source.parent if source else folder)}
    for written in files:
        refuse_to_overwrite(folder / written, inputs, "one of the inputs")
    changes = prepare_update(folder, files, force, RULES_FILE if in_place else None).apply()

    command = f"tokentax verify {shlex.quote(str(folder / RULES_FILE))} PATH..."
    if name != file.target:
        command += f" --target {name}"
    if source and len(export.unsupported) == len(file.enabled):
        notes = []  # Nothing is predicted.
    summary = Summary(merged, name, export, folder, changes, notes, command)
    emit_text(lambda console: render_summary(summary, console), None)


def _mining_notes(analyzer: "Analyzer", has_kept: bool) -> list[str]:
    """Say why no rule was mined, or what their savings are a share of."""
    from tokentax.figures import counted, dollars
    from tokentax.report.plan.phrases import GUESSED

    if not analyzer.findings:
        scope = "Beside the rules that were kept: " if has_kept else ""
        return [f"{scope}{analyzer.no_rules} `tokentax analyze` shows the other leaks."]
    totals, rest = analyzer.totals, analyzer.remainder.savings
    cost = f" and cost {dollars(totals.cost_usd)}" if totals.cost_usd else ""
    notes = [f"The {counted(totals.runs, 'run')} made {counted(totals.calls, 'call')}{cost}."]
    if rest.usd < 0:
        notes.append(f"`analyze` takes off a further {dollars(-rest.usd)}, which rules that did not hold up lost.")
    if any(finding.counted and finding.guessed for finding in analyzer.findings):
        notes.append(GUESSED)
    return notes
