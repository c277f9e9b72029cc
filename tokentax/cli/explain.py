"""`tokentax explain`."""

from typing import Annotated

from typer import Argument

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import MINING, Output, Paths, Sample, with_settings
from tokentax.cli.output import FormatOption, TextOrJson, emit_result


@with_settings(*MINING)
def explain(
    rule: Annotated[str, Argument(metavar="RULE", help="A rule's id from `analyze`, or the start of one.")],
    paths: Paths = None,
    *,
    settings: Settings,
    cache: Cache,
    sample: Sample = False,
    form: FormatOption = TextOrJson.TEXT,
    output: Output = None,
) -> None:
    """Show one rule's evidence, its counter-examples, and a run before and after."""
    from tokentax.cli.reading import Input
    from tokentax.report.explain import explain_rule, render_explanations

    result = explain_rule(Input(paths, settings, cache, sample, output).analyzer, rule)
    emit_result(result, render_explanations, form, output)
