"""`tokentax profile`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import By, NoContent, Output, Paths, Sample, retyped, with_settings
from tokentax.cli.output import emit, emit_text
from tokentax.errors import TokentaxError

if TYPE_CHECKING:
    from tokentax.report.model import ProfileReport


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
    from tokentax.profile.tree import tree_of
    from tokentax.report.build import build_profile_report
    from tokentax.report.phrases import is_priced
    from tokentax.report.quoting import label_text

    if no_content and form is not ProfileFormat.HTML:
        raise TokentaxError("--no-content applies only to --format html")
    if by and form is ProfileFormat.FOLDED:
        raise TokentaxError("--format folded holds only the tree; use another format with --by")
    given = Input(paths, settings, cache, sample, output, all_warnings=everything)

    def build() -> "ProfileReport":
        return build_profile_report(given.traces, tree_of(given.groups.items, label_text), given.groups_by(by))

    report = build() if form is ProfileFormat.HTML else given.report(build, "profile", by)
    if form is ProfileFormat.JSON:
        from tokentax.report.as_json import to_json

        emit(to_json(report), output)
    elif form is ProfileFormat.MARKDOWN:
        from tokentax.report.as_markdown import profile_report_markdown

        emit(profile_report_markdown(report), output)
    elif form is ProfileFormat.HTML:
        from tokentax.report.html.profile import render_profile_html

        emit(render_profile_html(given.groups, report, content=not no_content), output)
    elif form is ProfileFormat.FOLDED:
        from tokentax.report.profile.folded import folded_stacks

        emit(folded_stacks(report.tree, is_priced(report.totals)), output)
    else:
        from tokentax.report.text import render_profile

        arguments = retyped(paths, sample, typed)
        emit_text(lambda console: render_profile(report, console, arguments, everything), output)
