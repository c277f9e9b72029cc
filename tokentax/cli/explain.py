"""`tokentax explain`."""

from typing import Annotated

from typer import Argument

from tokentax.analysis.settings import Settings
from tokentax.cli.options import Output, Paths, Sample, with_settings
from tokentax.cli.output import Plain, PlainFormat, emit, emit_text


@with_settings("Prices", "Input", "Effects", "Rules")
def explain(
    rule: Annotated[str, Argument(metavar="RULE", help="A rule's id from `analyze`, or the start of one.")],
    paths: Paths = None,
    *,
    settings: Settings,
    sample: Sample = False,
    form: PlainFormat = Plain.TEXT,
    output: Output = None,
) -> None:
    """Show one rule's evidence, its counter-examples, and a run before and after."""
    from tokentax.analysis.analyzer import Analyzer
    from tokentax.cli.reading import read_input
    from tokentax.report import explanation
    from tokentax.report.as_json import to_json
    from tokentax.report.explanation_text import render_explanations

    result = explanation.explain(Analyzer(read_input(paths, settings, sample, output)), rule)
    if form is Plain.JSON:
        emit(to_json(result), output)
    else:
        emit_text(lambda console: render_explanations(result, console), output)
