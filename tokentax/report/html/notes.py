"""The notes and the messages about the input that a page has room for."""

from tokentax.figures import location
from tokentax.masking import printable
from tokentax.report.model import BillReport
from tokentax.report.quoting import Quoter

_NOTES = 40
_DIAGNOSTICS = 100
_NOTE_CHARS = 600


def notes_of(report: BillReport) -> list[str]:
    """Return the first notes, shortened."""
    return [printable(note, _NOTE_CHARS) for note in report.notes[:_NOTES]]


def messages_of(report: BillReport, content: bool) -> list[tuple[str, str]]:
    """Return the place and the words of the first messages. They name paths, so there are none without `content`."""
    line = Quoter().line
    shown = report.diagnostics[:_DIAGNOSTICS] if content else ()
    return [(line(location(each.path, each.line)), line(each.message)) for each in shown]
