"""`tokentax diff`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import MINING, Output, with_settings
from tokentax.cli.output import emit, emit_text, enforce_gates, goes_to_terminal, refuse_to_overwrite, warn
from tokentax.errors import TokentaxError
from tokentax.report.limits import Limits

if TYPE_CHECKING:
    from tokentax.compare.side import SavedPlan, Side


class DiffFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


@with_settings(*MINING, "Gate")
def diff(
    base: Annotated[str, Argument(metavar="BASE", help="Traces (a file, folder, archive or glob) or a saved report.")],
    new: Annotated[str, Argument(metavar="NEW", help="The same, for the runs to judge.")],
    *,
    settings: Settings,
    cache: Cache,
    limits: Limits,
    plan: Annotated[
        Path | None,
        Option(metavar="FILE", help="A saved plan, or the folder of `plan -o`, to test in place of BASE's own."),
    ] = None,
    form: Annotated[DiffFormat, Option("--format", help="The output format.")] = DiffFormat.TEXT,
    output: Output = None,
) -> None:
    """Compare two sets of runs, and fail on a rise in cost or a fall in success that is not noise."""
    from tokentax.compare.build import build_diff
    from tokentax.compare.render import diff_markdown, fall_warning, render_diff
    from tokentax.prices import load_prices
    from tokentax.report.as_json import to_json

    if base == "-" and new == "-":
        raise TokentaxError("only one of BASE and NEW can be standard input")
    model = None
    if settings.model:
        model = load_prices(settings.prices).require(settings.model).name
    saved_plan = _read_plan(plan, output) if plan else None
    base_side = _read_side("BASE", base, settings, cache, output, with_plan=saved_plan is None)
    new_side = _read_side("NEW", new, settings, cache, output, with_plan=False)
    result = build_diff(base_side, new_side, limits, model, saved_plan)
    if form is DiffFormat.JSON:
        emit(to_json(result), output)
    elif form is DiffFormat.MARKDOWN:
        emit(diff_markdown(result), output)
    else:
        emit_text(lambda console: render_diff(result, console), output)
    already_shown = form is DiffFormat.TEXT and goes_to_terminal(output)
    if not already_shown:
        for warning in result.warnings:
            warn(warning)
        if result.success and result.success.fell:
            warn(fall_warning(result.success))
    enforce_gates(result.gates, already_shown)


def _read_plan(path: Path, output: Path | None) -> "SavedPlan":
    """Open a saved plan, or the one in the folder that `plan -o` wrote."""
    from tokentax.compare.side import read_plan
    from tokentax.export.plan import PLAN_FILE

    if path.is_dir():
        path /= PLAN_FILE
    refuse_to_overwrite(output, [path], "the plan")
    return read_plan(path)


def _read_side(name: str, path: str, settings: Settings, cache: Cache, output: Path | None, with_plan: bool) -> "Side":
    """Open a saved report, or else analyze the traces at this path."""
    from tokentax.cli.reading import Input
    from tokentax.compare.side import read_saved, side_of
    from tokentax.report.build import build_report

    if not path:
        raise TokentaxError(f"{name} is empty; name traces or a saved report")
    given = Input([path], settings, cache, output=output)

    def analyzed() -> "Side":
        return side_of(build_report(given.analyzer, with_plan=with_plan, with_ceiling=False))

    try:
        saved = read_saved(Path(path))
        if saved is None:
            return given.answer(analyzed, "diff", with_plan)
    except TokentaxError as error:
        raise TokentaxError(f"{name}: {error}") from None
    refuse_to_overwrite(output, [path, *Path(path).rglob("*")], name)
    if settings != Settings():
        warn(f"{path} is a saved report, so it keeps the prices, tasks and filters that it was made with", "note")
    return saved
