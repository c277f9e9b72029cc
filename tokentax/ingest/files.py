"""Read one source and hand its records to the readers of their formats."""

import sys
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

from msgspec import Struct, field

from tokentax.ingest.audit.sample import Sample, Sampler
from tokentax.ingest.errors import BoundedDiagnostics, cause_of, encodable, has_skips
from tokentax.ingest.fields import unreadable_times
from tokentax.ingest.io import csv_rows, otlp, parquet, sqlite
from tokentax.ingest.io.archives import Member, Unpacker
from tokentax.ingest.io.json_stream import BROKEN_JSON, TOO_LARGE, Sink, lines_by_object, read_values
from tokentax.ingest.io.rows import UnreadableTableError
from tokentax.ingest.io.sources import STDIN, Source
from tokentax.ingest.io.streams import Stream, as_utf8, head_of, open_file
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers import reader_by_name, readers
from tokentax.ingest.rotation.edges import Edges, OuterLines
from tokentax.ingest.unsupported import Unsupported, unsupported_format
from tokentax.ingest.validate import is_valid, validated
from tokentax.table.records import Diagnostic, Run

Format = type[Reader[Any]]

LINES_WITHOUT_RECORD = 5_000_000
"""A file is given up after this many lines in a row that hold no record."""

OPENING_LINES = 10_000
"""Lines or records before the first one of a trace, in a file that was only found in a folder or an archive."""

NO_CALLS = "a trace with no model call"
JSON = "JSON"


class Reading(Struct):
    """What one file, or one member of an archive, held."""

    path: str
    runs: list[Run] = field(default_factory=list)
    parts: dict[Format, list[Any]] = field(default_factory=dict)
    """For the formats that join parts across files."""
    edges: Edges | None = None
    """How it begins and ends, if it may be part of a rotated log."""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    is_trace: bool = False
    sample: Sample | None = None
    """What its records seemed to hold, for the audit."""


def read_source(
    source: Source, advance: Callable[[int], None] = lambda size: None, stdin: IO[bytes] | None = None
) -> list[Reading]:
    """Return a reading for the source itself, and one for each file in it. Bad input gives diagnostics, not errors.

    `advance` is told the size of each read from a regular file.
    """
    outer = Reading("<stdin>" if source.path == STDIN else encodable(source.path))
    members: list[Reading] = []
    unpacker = Unpacker(source.size, outer.diagnostics)
    try:
        with ExitStack() as stack:
            if source.regular:
                stream = stack.enter_context(open_file(source.path, advance))
            elif source.path == STDIN:
                stream = unpacker.piped(stdin or sys.stdin.buffer)
            else:
                stream = unpacker.piped(stack.enter_context(Path(source.path).open("rb")))
            for member in unpacker.members(outer.path, stream):
                named = source.named and member.path == outer.path
                on_disk = Path(source.path) if source.regular and member.stream is stream else None
                members.append(read_member(member, named, on_disk))
    except BrokenPipeError:  # From `advance`: reading never breaks a pipe.
        raise
    except (OSError, MemoryError) as error:
        outer.diagnostics.append(Diagnostic(outer.path, None, f"cannot be read: {cause_of(error)}", "skipped_file"))

    if outer.diagnostics:  # A file that could not be unpacked is not also empty.
        refused = {diagnostic.path for diagnostic in outer.diagnostics}
        members = [reading for reading in members if reading.is_trace or reading.path not in refused]
    elif source.named:
        is_archive = all(reading.path != outer.path for reading in members)
        if is_archive and not any(reading.is_trace for reading in members):
            _reject(outer, "an archive with no trace in it", named=True)
    return [outer, *members]


def accept(runs: Sequence[Run], diagnostics: list[Diagnostic], checked: Container[Run] = ()) -> list[Run]:
    """Return those of a reader's runs that have a model call, validated unless they are among the `checked`."""
    accepted = []
    for run in runs:
        if run.calls or run.side_calls:
            accepted.append(run if run in checked else validated(run, diagnostics))
    return accepted


def read_member(member: Member, named: bool, on_disk: Path | None) -> Reading:
    """Read one unpacked file, whatever its encoding. `on_disk` is its path, if it needed no unpacking."""
    reading = Reading(member.path)
    framing = otlp.framing_of(member.head)
    if member.head.startswith(sqlite.MAGIC):
        _read_database(on_disk or member.stream, reading, named)
    elif member.head.startswith(sqlite.LOG_MAGICS):
        if on_disk:
            _reject(reading, "a SQLite log, which is read with its database", named)
        else:
            _reject(reading, "a SQLite log with a database's latest changes; unpack both to read it", named=True)
    elif member.head.startswith(parquet.MAGIC):
        _read_records(partial(parquet.read_rows, member.stream), "a Parquet table", reading, named)
    elif framing:
        _read_records(partial(otlp.read_messages, member.stream, framing), "OTLP protobuf", reading, named)
    else:
        _read_text(member, reading, named)
    if reading.is_trace and not (reading.runs or reading.parts or has_skips(reading.diagnostics)):
        reading.diagnostics.append(Diagnostic(reading.path, None, NO_CALLS, "note"))
    return reading


def _is_binary(head: bytes) -> bool:
    """Return whether a file starts with binary data. Zeros beside JSON, from a crash or log rotation, do not count."""
    starts_as_json = head.lstrip(b"\0 \r\n").startswith((b'{"', b"[{", b"{\n"))
    return b"\0" in head.lstrip(b"\0") and not starts_as_json


def _read_text(member: Member, reading: Reading, named: bool) -> None:
    """Read a file as CSV or JSON, unless it is empty or binary."""
    stream = as_utf8(member.stream, member.head)
    head = head_of(stream)
    header = csv_rows.find_header(stream)
    if not head:
        _reject(reading, "the file is empty", named)
    elif header:
        _read_records(partial(csv_rows.read_rows, stream, header), "a CSV table", reading, named)
    elif _is_binary(head):
        _reject(reading, "not a trace: binary data", named)
    else:
        _read_records(partial(read_values, stream), JSON, reading, named)


def _read_records(decode: Callable[[Sink], None], shape: str, reading: Reading, named: bool) -> None:
    """Feed the records that `decode` finds to their readers, and keep what each reader made of them."""
    diagnostics = BoundedDiagnostics()
    dispatcher = Dispatcher(reading.path, named, diagnostics)
    stopped = None
    times: list[str] = []
    unreadable_times.set(times)
    try:
        decode(dispatcher)
    except NoRecordsError as stop:
        stopped = stop.line
    except UnreadableTableError as error:
        diagnostics.append(Diagnostic(reading.path, error.line, str(error), "skipped_file"))
    if all(reader.may_be_rotated() for reader in dispatcher.readers.values()):
        reading.edges = dispatcher.outer_lines.edges(list(dispatcher.readers))
    superseded = [field for kind in dispatcher.readers for field in kind.superseded]
    reading.sample = dispatcher.sampler.sample(superseded)
    unsupported = dispatcher.unsupported
    if unsupported and (unsupported.holds_calls or not dispatcher.readers):
        _reject(reading, unsupported.refusal, named or unsupported.holds_calls)
        if not dispatcher.readers:
            return
    if not dispatcher.readers and shape != JSON:
        _explain_no_rows(reading, diagnostics, dispatcher.values, shape, named)
        return
    if not dispatcher.readers:
        _explain_no_trace(reading, diagnostics, dispatcher.values, stopped, named)
        return
    if stopped:
        diagnostics.append(Diagnostic(reading.path, stopped, "too many lines with no record; gave up", "skipped_file"))
    for kind, reader in dispatcher.readers.items():
        try:
            _keep(kind, reader.finish(), reading, diagnostics)
        except Exception as error:  # Other formats in this file, and other files, still count.
            message = f"cannot be read as {kind.title}: {cause_of(error)}"
            diagnostics.append(Diagnostic(reading.path, None, message, "skipped_file"))
    if times:
        message = f"ignored times such as {times[0]!r}; write them as ISO 8601 or as seconds since 1970"
        diagnostics.append(Diagnostic(reading.path, None, message, "note"))
    reading.diagnostics += diagnostics.summary()


def _explain_no_trace(
    reading: Reading, diagnostics: list[Diagnostic], values: int, stopped: int | None, named: bool
) -> None:
    """Say why a file is no trace. JSON that is broken from its first line may have been one, so it is a skip."""
    first = diagnostics[0] if diagnostics else None
    is_broken = first and first.line == 1 and not values and first.message.startswith(BROKEN_JSON)
    if first and (is_broken or first.message.startswith(TOO_LARGE)):
        reading.diagnostics.append(Diagnostic(first.path, first.line, first.message, "skipped_file"))
    elif stopped:
        _reject(reading, f"not a trace: no known record up to line {stopped:,}", named)
    elif values:
        _reject(reading, "not a trace: JSON in no known format", named)
    else:
        _reject(reading, "not a trace: no JSON found", named)


def _explain_no_rows(reading: Reading, diagnostics: list[Diagnostic], values: int, shape: str, named: bool) -> None:
    """Say why a table or a file of protobuf is no trace. If not one row could be decoded, it may have been one."""
    first = diagnostics[0] if diagnostics else None
    if first and not values and (named or first.kind == "skipped_file" or first.line == 1):
        reading.diagnostics.append(Diagnostic(first.path, first.line, first.message, "skipped_file"))
    elif values:
        _reject(reading, f"not a trace: {shape} in no known format; were columns left out or renamed?", named)
    else:
        _reject(reading, f"not a trace: {shape} with no rows or spans", named)


def _read_database(source: Path | Stream, reading: Reading, named: bool) -> None:
    """Offer a SQLite database to every reader."""
    import sqlite3

    diagnostics = BoundedDiagnostics()
    try:
        with sqlite.open_database(source) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master")
            for kind in readers():
                parts = kind.read_database(connection, reading.path, diagnostics)
                if parts is not None:
                    _keep(kind, parts, reading, diagnostics)
    except Exception as error:  # SQLite's errors, and whatever a row made a reader raise.
        what = "damaged SQLite database" if isinstance(error, sqlite3.DatabaseError) else "cannot be read"
        diagnostics.append(Diagnostic(reading.path, None, f"{what}: {cause_of(error)}", "skipped_file"))
    reading.diagnostics = diagnostics.summary()
    if not (reading.is_trace or reading.diagnostics):
        _reject(reading, "not a trace: a SQLite database in no known format", named)


def _keep(kind: Format, parts: Sequence[Any], reading: Reading, diagnostics: list[Diagnostic]) -> None:
    reading.is_trace = True
    if reading.sample:
        reading.sample.traces |= kind.traces_in(parts)
    if not kind.joins_files:
        reading.runs += accept(parts, diagnostics)
    elif parts:
        reading.parts[kind] = [validated(part, diagnostics) if isinstance(part, Run) else part for part in parts]
        reading.parts[kind] += filter(is_valid, kind.runs_within(parts))


def _reject(reading: Reading, cause: str, named: bool) -> None:
    """Report a file that is no trace. That is a loss only if the user named it."""
    reading.diagnostics.append(Diagnostic(reading.path, None, cause, "skipped_file" if named else "unrelated_file"))


class NoRecordsError(BaseException):
    """Ends a file that has gone on too long with no record. No handler for a reader's errors may catch it."""

    def __init__(self, line: int) -> None:
        self.line = line


class Dispatcher:
    """Hands each record of one file to the reader of its format. Formats are told record by record, so they may mix.

    It is the `Sink` of the file's JSON stream.
    """

    def __init__(self, path: str, named: bool, diagnostics: list[Diagnostic]) -> None:
        self.readers: dict[Format, Reader[Any]] = {}
        self.values = 0
        self.sampler = Sampler()
        self.unsupported: Unsupported | None = None
        """The format of the records before the first that a reader took, if we know it."""
        self._path = path
        self._diagnostics = diagnostics
        self.outer_lines = OuterLines()
        self._current: Reader[Any] | None = None
        self._named_format = reader_by_name(path)
        self._after_envelope = False
        self._max_misses = LINES_WITHOUT_RECORD if named else OPENING_LINES
        self._misses = 0
        self._last_miss = 0

    def take_raw(self, raw: bytes, line: int) -> bool:
        """Offer an undecoded line to the current reader, and return whether it took it."""
        self.outer_lines.add(raw, line)
        try:
            is_taken = self._current is not None and self._current.feed_raw(raw, line)
        except Exception:  # The usual path either reads the line or says what is wrong with it.
            return False
        if is_taken:
            self.sampler.take_raw(raw, line)
        return is_taken

    def take(self, value: Any, line: int, text: str = "") -> None:
        """Dispatch a record, or each record in a list."""
        self.values += 1
        if isinstance(value, dict):
            self._take_record(value, line, text)
        elif not isinstance(value, list):
            self.skip(line, "not a JSON object")
        elif _is_conversation(value):  # Only the brackets tell one conversation from the next.
            self._take_record({"messages": value}, line)
        else:
            self._take_items(value, line)

    def skip(self, line: int, cause: str) -> None:
        """Report a line that could not be used."""
        self._diagnostics.append(Diagnostic(self._path, line, cause))
        self.miss(line)

    def miss(self, line: int, weight: int = 1) -> None:
        """Count a line that held nothing of a trace, and raise NoRecordsError after too many in a row."""
        if self._current and line > self._last_miss + 1:
            self._misses = 0
        self._misses += weight
        self._last_miss = line
        if self._misses > self._max_misses:
            raise NoRecordsError(line)

    def has_reader(self) -> bool:
        return bool(self.readers)

    def expects(self, record: Record) -> bool:
        """Return whether a record is of the current reader's format or, before there is one, of any."""
        kind = _format_of(record)
        return kind is not None and (self._current is None or kind is type(self._current))

    def _take_items(self, items: list[Any], line: int) -> None:
        try:
            for item in items:
                self.take(item, line)
        except RecursionError as error:
            self.skip(line, cause_of(error))

    def _take_record(self, record: Record, line: int, text: str = "") -> None:
        """Feed a record to the reader that recognises it, or else to the current one."""
        unsupported = None if self._current else unsupported_format(record)
        if unsupported:
            self.unsupported = self.unsupported or unsupported
            self.miss(line)
            return
        kind = self._named_format or _format_of(record)
        if kind is None:
            may_be_envelope = self._current is None or self._after_envelope
            if may_be_envelope and self._take_envelope(record, line):
                return
        elif kind is not type(self._current) and self._should_switch(record, kind):
            self._switch_to(kind)
        self.sampler.take(record, line)
        reader = self._current
        if reader is None:
            self.miss(line)
            return
        try:
            if reader.message_key:
                reader.message_lines = lines_by_object(reader.message_key, record, text, line) if text else {}
            reader.feed(record, line)
        except Exception as error:  # Whatever a record makes a reader raise, the other records still count.
            self.skip(line, cause_of(error))

    def _take_envelope(self, record: Record, line: int) -> bool:
        """Dispatch the records in an envelope such as `{"data": [...]}`. Return False if it holds none."""
        lists = _lists_of_records(record)
        if not lists:
            return False
        if not self._after_envelope:
            message = "JSON in no known format; only the lists of records inside it were read"
            self._diagnostics.append(Diagnostic(self._path, line, message, "note"))
        self._after_envelope = False
        self._take_items(lists, line)
        self._after_envelope = True
        return True

    def _should_switch(self, record: Record, kind: Format) -> bool:
        return self._current is None or (kind.interrupts(record) and not self._current.keeps(record))

    def _switch_to(self, kind: Format) -> None:
        if kind not in self.readers:
            self.readers[kind] = kind(self._path, self._diagnostics)
        self._current = self.readers[kind]
        self._max_misses = LINES_WITHOUT_RECORD


def _format_of(record: Record) -> Format | None:
    """Return the first format that recognises the record."""
    for kind in readers():
        try:
            if kind.recognises(record):
                return kind
        except Exception:  # A record that breaks a reader's test is not of its format.
            continue
    return None


def _is_conversation(items: list[Any]) -> bool:
    """Return whether a list is a bare list of messages."""
    if not items or not isinstance(items[0], dict) or "role" not in items[0]:
        return False
    return _format_of({"messages": items}) is not None


def _lists_of_records(envelope: Record, depth: int = 2) -> list[list[Any]]:
    """Return the lists, under any key, that have a record of a known format near their start."""
    found = []
    for value in envelope.values():
        if isinstance(value, list) and any(isinstance(item, dict) and _format_of(item) for item in value[:50]):
            found.append(value)
        elif isinstance(value, dict) and depth > 1:
            found += _lists_of_records(value, depth - 1)
    return found
