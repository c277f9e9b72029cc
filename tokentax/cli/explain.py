"""`tokentax explain`."""

from typing import Annotated

from typer import Argument

from tokentax.analysis.settings import Settings
from tokentax.cli.options import MINING, Output, Paths, Sample, with_settings
from tokentax.cli.output import FormatOption, TextOrJson, emit_result


@with_settings(*MINING)
def explain(
    rule: Annotated[str, Argument(metavar="RULE", help="A rule's id from `analyze`, or the start of one.")],
    paths: Paths = None,
    *,
    settings: Settings,
    sample: Sample = False,
    form: FormatOption = TextOrJson.TEXT,
    output: Output = None,
) -> None:
    """Show one rule's evidence, its counter-examples, and a run before and after."""
    from tokentax.analysis.analyzer import Analyzer
    from tokentax.cli.reading import read_input
    from tokentax.report.explain import explain_rule, render_explanations

    result = explain_rule(Analyzer(read_input(paths, settings, sample, output)), rule)
    emit_result(result, render_explanations, form, output)
