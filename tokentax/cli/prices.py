"""`tokentax prices`."""

from typing import Annotated

from typer import Argument

from tokentax.analysis.settings import Settings
from tokentax.cli.options import Output, with_settings
from tokentax.cli.output import FormatOption, TextOrJson, emit, emit_text


@with_settings("Prices")
def prices(
    name: Annotated[str | None, Argument(metavar="[MODEL]", help="A model, or part of a name.")] = None,
    *,
    settings: Settings,
    form: FormatOption = TextOrJson.TEXT,
    output: Output = None,
) -> None:
    """Show the price table, with its source and date."""
    from tokentax.prices import load_prices
    from tokentax.report.as_json import to_json
    from tokentax.report.prices import prices_data, render_prices

    book, model = load_prices(settings.prices), name or settings.model
    if form is TextOrJson.JSON:
        emit(to_json(prices_data(book, model)), output)
    else:
        emit_text(lambda console: render_prices(book, model, console), output)
