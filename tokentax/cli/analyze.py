"""`tokentax analyze`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tokentax.analysis.settings import Settings
from tokentax.cache import Cache
from tokentax.cli.options import MINING, By, NoContent, Output, Paths, Sample, retyped, with_settings
from tokentax.cli.output import Screen, emit_page, enforce_gates, goes_to_terminal
from tokentax.errors import TokentaxError
from tokentax.report.limits import Limits

if TYPE_CHECKING:
    from rich.console import Console

    from tokentax.cli.reading import Input
    from tokentax.report.model import GateResult, Report


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    HTML = "html"


@with_settings(*MINING, "Report", "Gates")
def analyze(
    paths: Paths = None,
    *,
    settings: Settings,
    cache: Cache,
    limits: Limits,
    typed: list[str],
    sample: Sample = False,
    form: Annotated[ReportFormat, Option("--format", help="The output format.")] = ReportFormat.TEXT,
    output: Output = None,
    by: By = None,
    everything: Annotated[bool, Option("--all", help="Show every change, rule, leak, note and skipped line.")] = False,
    no_content: NoContent = False,
) -> None:
    """Show the bill, the plan that cuts it, and the other leaks."""
    from tokentax.cli.reading import Input

    if no_content and form is not ReportFormat.HTML:
        raise TokentaxError("--no-content applies only to --format html")
    given = Input(paths, settings, cache, sample, output, all_warnings=everything)
    options = form, by, limits, everything, not no_content, retyped(paths, sample, typed), Screen.of(output)
    page, gates = given.answer(lambda: _page(given, *options), "analyze", options)
    emit_page(page, output, is_drawn=form is ReportFormat.TEXT)
    enforce_gates(gates, already_shown=form is ReportFormat.TEXT and goes_to_terminal(output))


def _page(
    given: "Input",
    form: ReportFormat,
    by: list[str] | None,
    limits: Limits,
    everything: bool,
    content: bool,
    arguments: str,
    screen: Screen,
) -> tuple[str, tuple["GateResult", ...]]:
    """Return the report in a format, and the verdicts of its gates."""
    from tokentax.report.build import build_report
    from tokentax.report.gates import with_gates

    groups = given.groups_by(by)
    by_run = form is ReportFormat.JSON or limits != Limits()
    with_ceiling = True
    if form is ReportFormat.TEXT:
        from tokentax.report.text import shows_ceiling

        with_ceiling = shows_ceiling(given.analyzer.totals, everything)
    report = with_gates(build_report(given.analyzer, groups, by_run, with_ceiling=with_ceiling), limits)
    if form is ReportFormat.JSON:
        from tokentax.report.as_json import to_json

        page = to_json(report)
    elif form is ReportFormat.MARKDOWN:
        from tokentax.report.as_markdown import report_markdown

        page = report_markdown(report)
    elif form is ReportFormat.HTML:
        from tokentax.export.python import rule_functions
        from tokentax.report.html.render import render_html

        page = render_html(given.analyzer, given.groups, report, lambda rule: rule_functions([rule]), content)
    else:
        page = screen.drawn(lambda console: _draw(report, console, arguments, everything))
    return page, report.gates


def _draw(report: "Report", console: "Console", arguments: str, everything: bool) -> None:
    from tokentax.report.text import render_gates, render_report

    render_report(report, console, arguments, everything)
    render_gates(report.gates, console)
