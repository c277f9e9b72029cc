"""`tokentax profile`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import By, NoContent, Output, Paths, Sample, retyped, with_settings
from tokentax.cli.output import Screen, emit_page
from tokentax.errors import TokentaxError

if TYPE_CHECKING:
    from tokentax.cli.reading import Input


class ProfileFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"
    FOLDED = "folded"


@with_settings("Prices", "Input")
def profile(
    paths: Paths = None,
    *,
    settings: Settings,
    cache: Cache,
    typed: list[str],
    sample: Sample = False,
    form: Annotated[
        ProfileFormat, Option("--format", help="The output format. `folded` is stacks for speedscope.")
    ] = ProfileFormat.TEXT,
    output: Output = None,
    by: By = None,
    everything: Annotated[bool, Option("--all", help="Show every node, row, note and skipped line.")] = False,
    no_content: NoContent = False,
) -> None:
    """Show what each dollar was spent on: the prefix, the model's output, and results by tool, command and file."""
    from tokentax.cli.reading import Input

    if no_content and form is not ProfileFormat.HTML:
        raise TokentaxError("--no-content applies only to --format html")
    if by and form is ProfileFormat.FOLDED:
        raise TokentaxError("--format folded holds only the tree; use another format with --by")
    given = Input(paths, settings, cache, sample, output, all_warnings=everything)
    options = form, by, everything, not no_content, retyped(paths, sample, typed), Screen.of(output)
    page = given.answer(lambda: _page(given, *options), "profile", options)
    emit_page(page, output, is_drawn=form is ProfileFormat.TEXT)


def _page(
    given: "Input",
    form: ProfileFormat,
    by: list[str] | None,
    everything: bool,
    content: bool,
    arguments: str,
    screen: Screen,
) -> str:
    """Return the profile in a format."""
    from tokentax.profile.tree import tree_of
    from tokentax.report.build import build_profile_report
    from tokentax.report.phrases import is_priced
    from tokentax.report.quoting import label_text

    report = build_profile_report(given.traces, tree_of(given.groups.items, label_text), given.groups_by(by))
    if form is ProfileFormat.JSON:
        from tokentax.report.as_json import to_json

        return to_json(report)
    if form is ProfileFormat.MARKDOWN:
        from tokentax.report.as_markdown import profile_report_markdown

        return profile_report_markdown(report)
    if form is ProfileFormat.HTML:
        from tokentax.report.html.profile import render_profile_html

        return render_profile_html(given.groups, report, content)
    if form is ProfileFormat.FOLDED:
        from tokentax.report.profile.folded import folded_stacks

        return folded_stacks(report.tree, is_priced(report.totals))
    from tokentax.report.text import render_profile

    return screen.drawn(lambda console: render_profile(report, console, arguments, everything))
