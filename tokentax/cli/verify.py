"""`tokentax verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import Output, Paths, Sample, with_settings
from tokentax.cli.output import FormatOption, TextOrJson, emit_result, refuse_to_overwrite, warn
from tokentax.export import load_target


@with_settings("Prices", "Input", "Effects")
def verify(
    rules: Annotated[Path, Argument(metavar="RULES", help="A rules.yaml, or the folder that holds it.")],
    paths: Paths = None,
    *,
    settings: Settings,
    cache: Cache,
    sample: Sample = False,
    target: Annotated[str | None, Option(metavar="NAME", help="Price for this target, not for the file's.")] = None,
    fail_on_drift: Annotated[bool, Option("--fail-on-drift", help="Exit 1 if a rule that is on has drifted.")] = False,
    form: FormatOption = TextOrJson.TEXT,
    output: Output = None,
) -> None:
    """Back-test a rules file on other runs, and show what deployed rules saved."""
    from tokentax.cli.reading import Input
    from tokentax.compare.verify import build_verification, render_verification
    from tokentax.export.evidence import verify_as_run
    from tokentax.export.left_out import left_out_notes
    from tokentax.export.lint import lint_rules
    from tokentax.rules.file import find_rules, load_rules

    rules = find_rules(rules)
    file = load_rules(rules)
    refuse_to_overwrite(output, [rules], "the rules file")
    name = target or file.target
    chosen = load_target(name, None if target else rules)
    for warning in lint_rules(file):
        warn(warning)
    traces = Input(paths, settings, cache, sample, output).traces
    report = build_verification(verify_as_run(chosen, file, traces), traces, name, left_out_notes(chosen, file, traces))
    emit_result(report, render_verification, form, output)
    if fail_on_drift and report.drifted:
        warn(f"drifted: {', '.join(report.drifted)}", "failed")
        raise Exit(1)
