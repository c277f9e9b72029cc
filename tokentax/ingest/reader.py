"""The contract between ingest and the reader of one format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, cast

from tokentax.table.records import Diagnostic, Run

if TYPE_CHECKING:
    import sqlite3

Record = dict[str, Any]
Part = TypeVar("Part")
Place = Literal["first", "later", "either"]
"""Whether a record opens a log, as a header does, only follows others, or can do both."""


class Reader(ABC, Generic[Part]):
    """Translates one file's records into the events of a `RunBuilder`, or into exchanges or spans.

    A record is a line of a JSONL file, an item of a top-level array, or a whole JSON document. Each goes to the reader
    that recognises it; one that none recognises goes to the file's current reader, which ignores what it does not know.
    A file may hold several sessions one after another, as when logs are piped through `cat`.

    `feed` may raise ValueError, TypeError, LookupError or AttributeError on a malformed record. Ingest reports the
    line and goes on, so `feed` should read a record's fields before it changes any state.
    """

    title: ClassVar[str]
    """The format's name in the list of supported formats."""
    joins_files: ClassVar[bool] = False
    """Whether a run may span files. If so, what `finish` returns goes to `combine`."""
    message_key: ClassVar[str | None] = None
    """A key that each message has, by which `line_of` finds it in an indented document."""
    superseded: ClassVar[tuple[str, ...]] = ()
    """Patterns for the paths of counts and tool calls that the reader rightly passes over, for the audit."""

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        self.path = path
        self.diagnostics = diagnostics
        self.message_lines: dict[int, int] = {}
        self.parts: list[Part] = []
        """What the file has held so far, unless the reader can only tell in `finish`."""

    @staticmethod
    @abstractmethod
    def recognises(record: Record) -> bool:
        """Return whether the record can only be of this format. Cheap, and never raises."""

    @staticmethod
    def interrupts(record: Record) -> bool:
        """Return whether a record that it recognises is plain enough to be taken from the midst of another format."""
        return True

    @staticmethod
    def place_of(record: Record) -> Place | None:
        """Return where a record can stand in a log, or None to leave that to the next one.

        A file that opens with a `later` record is read with the one that it continues. Override this if records
        depend on those before them.
        """
        return "first"

    def may_be_rotated(self) -> bool:
        """Return False if this file's place already tells which others it belongs with."""
        return True

    def keeps(self, record: Record) -> bool:
        """Return whether, as the file's current reader, it owns a record that looks like another format's."""
        return False

    @abstractmethod
    def feed(self, record: Record, line: int | None) -> None:
        """Take the file's next record."""

    def feed_raw(self, raw: bytes, line: int) -> bool:
        """Take the file's next line undecoded, as a fast path, if this is the file's current reader.

        Return False, having changed nothing, for anything that is not plainly a record of this format. The line is then
        decoded and dispatched as usual. It may be blank, damaged, part of an indented document or of another format.
        """
        return False

    def finish(self) -> Sequence[Part]:
        """Return what the file held: runs, or bounded and picklable parts for `combine`."""
        return self.parts

    @classmethod
    def combine(cls, parts: list[Part], diagnostics: list[Diagnostic]) -> list[Run]:
        """Join the parts of all files, given in order of path. Only called if `joins_files` is set.

        It must not change the parts, as it may be called again with some of them. Parts that are runs have been
        validated, and are not validated again if they are returned.
        """
        return cast(list[Run], parts)

    @staticmethod
    def runs_within(parts: Sequence[Part]) -> list[Run]:
        """Return the runs inside a file's parts that `combine` will most often return as they are.

        Those that are valid are added to the parts, so that they are checked with their file and not with every join.
        """
        return []

    @staticmethod
    def traces_in(parts: Sequence[Part]) -> set[str]:
        """Return the traces that a file's parts are of. Such a file may hold a trace's totals and none of its calls."""
        return set()

    @classmethod
    def read_database(
        cls, connection: "sqlite3.Connection", path: str, diagnostics: list[Diagnostic]
    ) -> Sequence[Part] | None:
        """Return what a read-only SQLite database holds, or None if it is not of this format."""
        return None

    def line_of(self, message: object, line: int | None) -> int | None:
        """Return the line of a message within the record at `line`."""
        return self.message_lines.get(id(message), line)

    def skip(self, line: int | None, cause: str) -> None:
        """Report a record, or a piece of one, that could not be used."""
        self.diagnostics.append(Diagnostic(self.path, line, cause))

    def misread(self, line: int | None, cause: str) -> None:
        """Report usage, tool calls or replies that were not understood, by their fields. The total is then in doubt."""
        self.diagnostics.append(Diagnostic(self.path, line, cause, "misread"))

    def note(self, line: int | None, message: str) -> None:
        """Report something that lost no data."""
        self.diagnostics.append(Diagnostic(self.path, line, message, "note"))
