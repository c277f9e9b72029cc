"""Draw the page of `tokentax profile`."""

from typing import NamedTuple

from tokentax.profile.groups import Groups
from tokentax.report.ci_logs import defuse
from tokentax.report.html.bill import BillSection, bill_section
from tokentax.report.html.document import page_template
from tokentax.report.html.notes import messages_of, notes_of
from tokentax.report.model import ProfileReport
from tokentax.report.phrases import is_priced


class _Page(NamedTuple):
    report: ProfileReport
    bill: BillSection
    notes: list[str]
    diagnostics: list[tuple[str, str]]


def render_profile_html(groups: Groups, report: ProfileReport, content: bool = True) -> str:
    """Return the profile as one HTML file. Without `content`, it shows only the names of tools and models."""
    page = _Page(report, bill_section(groups, report, content), notes_of(report), messages_of(report, content))
    return defuse(page_template("profile.html", (), is_priced(report.totals), content).render(page=page))
