"""`tokentax diff`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tokentax.analysis.settings import Settings
from tokentax.cli.options import Output, with_settings
from tokentax.cli.output import emit, emit_text, warn
from tokentax.cli.verdicts import enforce
from tokentax.errors import TokentaxError
from tokentax.report.limits import Limits

if TYPE_CHECKING:
    from tokentax.compare.side import Side


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


@with_settings("Prices", "Input", "Effects", "Rules", "Gate")
def diff(
    base: Annotated[str, Argument(metavar="BASE", help="Traces (a file, folder, archive or glob) or a saved report.")],
    new: Annotated[str, Argument(metavar="NEW", help="The same, for the runs to judge.")],
    *,
    settings: Settings,
    limits: Limits,
    form: Annotated[Format, Option("--format", help="The output format.")] = Format.TEXT,
    output: Output = None,
) -> None:
    """Compare two sets of runs, and fail on a rise in cost that is not noise."""
    from tokentax.compare.build import build_diff
    from tokentax.compare.render import diff_markdown, render_diff
    from tokentax.prices import load_prices
    from tokentax.report.as_json import to_json

    if base == new == "-":
        raise TokentaxError("only one of BASE and NEW can be standard input")
    model = load_prices(settings.prices).require(settings.model).name if settings.model else None
    result = build_diff(_side("BASE", base, settings, output), _side("NEW", new, settings, output), limits, model)
    if form is Format.TEXT:
        emit_text(lambda console: render_diff(result, console), output)
    else:
        emit(to_json(result) if form is Format.JSON else diff_markdown(result), output)
    already_shown = form is Format.TEXT and output is None and sys.stdout.isatty()
    for warning in () if already_shown else result.warnings:
        warn(warning)
    enforce(result.gates, already_shown)


def _side(name: str, path: str, settings: Settings, output: Path | None) -> "Side":
    from tokentax.analysis.analyzer import Analyzer
    from tokentax.cli.reading import read_input
    from tokentax.compare.side import read_saved, side_of
    from tokentax.report.build import build_report

    if not path:
        raise TokentaxError(f"{name} is empty; name traces or a saved report")
    try:
        saved = read_saved(Path(path))
        if saved is None:
            return side_of(build_report(Analyzer(read_input([path], settings, output=output))))
    except TokentaxError as error:
        raise TokentaxError(f"{name}: {error}") from None
    if output is not None and output.resolve() == Path(path).resolve():
        raise TokentaxError(f"{output} is {name}; choose another output file")
    if settings != Settings():
        warn(f"{path} is a saved report, so it keeps the prices, tasks and filters that it was made with", "note")
    return saved
