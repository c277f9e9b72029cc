"""Draw the page of `tokentax analyze`."""

from tokentax.analysis.analyzer import Analyzer
from tokentax.profile.groups import Groups
from tokentax.report.ci_logs import defuse
from tokentax.report.html.context import PageContext
from tokentax.report.html.document import page_template
from tokentax.report.html.page import RuleCode, page_of
from tokentax.report.html.viewer import Viewer, viewer_of, without_dead_links
from tokentax.report.model import Report

MAX_BYTES = 9_000_000
_VIEWER_ASSETS = (
    "run_chart.css",
    "viewer.css",
    "figures.js",
    "runs.js",
    "address.js",
    "search.js",
    "calls.js",
    "overview.js",
    "run_chart.js",
    "run_list.js",
    "call_pane.js",
    "viewer.js",
)
_SLACK_BYTES = 1000
"""For the sentence on what the viewer holds, whose length depends on the answer."""


def render_html(
    analyzer: Analyzer,
    groups: Groups,
    report: Report,
    code_of: RuleCode,
    content: bool = True,
    max_bytes: int = MAX_BYTES,
) -> str:
    """Return the report as one HTML file, giving the viewer whatever room the rest leaves in `max_bytes`.

    Without `content`, no words from a trace are shown but the names of tools and models.
    """
    context = PageContext(analyzer, content)
    template = page_template("page.html", _VIEWER_ASSETS, context.priced, content)
    page = page_of(context, groups, report, code_of)
    values = {"page": page, "run_count": len(context.runs)}
    without_viewer = defuse(template.render(values, viewer=Viewer("", {})))
    room = max_bytes - _SLACK_BYTES - len(without_viewer.encode())
    viewer = viewer_of(context, page.rules, room)
    return defuse(without_dead_links(template.render(values, viewer=viewer), viewer))
