"""Split UTF-8 text into JSON values, each with its line, and report whatever is not JSON.

One value to a line is the fast case. A scanner takes over for indented documents and for arrays of any size.
"""

import codecs
import io
import json
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, Protocol

import msgspec

from tokentax.ingest.io.splices import Splices
from tokentax.ingest.io.streams import CHUNK_BYTES, MIB, Stream

RECORD_BYTES = 256 * MIB
"""The limit for one line, one document, or one item of a top-level array."""

BROKEN_JSON = ("cut short", "invalid JSON at", "larger than", "nested too deeply")
"""How the causes begin that are given for text which did start as JSON."""

TOO_LARGE = f"larger than the limit of {RECORD_BYTES // MIB} MiB for one record"
_BLOCK_BYTES = 8 * MIB
_WINDOW_CHARS = 1 << 16
_LOOKBEHIND_CHARS = 64
_BYTES_PER_LINE = 1024
"""A very long line with no record counts as one line for each this many bytes."""

_NESTED = frozenset({dict, list})
_UNDECODABLE = (ValueError, RecursionError, msgspec.DecodeError)
_decode = msgspec.json.Decoder().decode
_DECODER = json.JSONDecoder()

_FILLER = re.compile(r"(?:[\s,\0\x1e\ufeff]+|\x1b\[[\d;]*[mK])*+")
_OPENING = re.compile(r'[^"{\n]{0,300}?(?=\{\s*(?:["}]|$)|\[\s*(?:[\[{]|$))')
_LOG_PREFIX = re.compile(r"\d\d:\d\d|(?:^|[:|\]>\d]|\x1b\[[\d;]*m)[\s\0\x1e\ufeff]*$")
_NEXT_KEY = re.compile(r'[\]} ]*, ?"[^"\n]*" ?:')
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<lone>\\ud[89a-f]..)", re.IGNORECASE)


class Sink(Protocol):
    """Receives the values of a stream. It may raise to stop the reading."""

    def take_raw(self, raw: bytes, line: int) -> bool:
        """Take a line undecoded, or return False to have it decoded."""

    def take(self, value: Any, line: int, text: str = "") -> None:
        """Take a decoded line, document or item of an array. `text` is its source, if that has several lines."""

    def skip(self, line: int, cause: str) -> None:
        """Report text that could not be decoded."""

    def miss(self, line: int, weight: int = 1) -> None:
        """Count a line that held no value, as `weight` lines."""

    def has_reader(self) -> bool:
        """Return whether any value so far was a record of a known format."""

    def expects(self, record: dict[str, Any]) -> bool:
        """Return whether an object is a record of the format that is being read."""


def read_values(stream: Stream, sink: Sink) -> None:
    """Give the sink every value with its line, and tell it of everything else."""
    splices = Splices(_decode_at, sink.expects)
    remember = splices.recent.append
    for line, raw in enumerate(iter(partial(stream.readline, _BLOCK_BYTES), b""), 1):
        if len(raw) == _BLOCK_BYTES and not raw.endswith(b"\n"):
            raw = _read_long_line(raw, stream, line, sink, splices)
        if not sink.take_raw(raw, line):
            try:
                value = _decode(raw)
            except _UNDECODABLE:
                _read_irregular_line(raw, stream, line, sink, splices)
                continue
            sink.take(value, line)
        if len(raw) < _BLOCK_BYTES:
            remember(raw)


def _read_long_line(raw: bytes, stream: Stream, line: int, sink: Sink, splices: Splices) -> bytes:
    """Return the whole of a line that is longer than a block, or nothing if it was scanned or skipped here."""
    while raw.startswith(b"\0"):  # Log rotation leaves zeros where the old lines were.
        sink.miss(line, len(raw) // _BYTES_PER_LINE)
        only_zeros = raw == bytes(len(raw))  # Comparing is far quicker than stripping.
        raw = b"" if only_zeros else raw.lstrip(b"\0")
        if not raw.endswith(b"\n"):
            raw += stream.readline(_BLOCK_BYTES)

    head = raw[:1024].decode(errors="replace")
    start = _json_start(head)
    if start is None:
        if raw.endswith(b"\n") or not stream.peek(1):  # What followed the zeros is an ordinary line.
            return raw
        for block in _rest_of_line(raw, stream):
            sink.miss(line, len(block) // _BYTES_PER_LINE)
        sink.skip(line, "not JSON")
        return b""
    if head[start] == "[":
        _scan_rest(raw, stream, line, sink, splices)
        return b""

    blocks = [raw]
    size = len(raw)
    for block in _rest_of_line(raw, stream):
        if block == bytes(_BLOCK_BYTES):  # A crash leaves zeros between two records.
            sink.miss(line, len(block) // _BYTES_PER_LINE)
            block = b"\0"
        size += len(block)
        if size > RECORD_BYTES:
            blocks.clear()
        else:
            blocks.append(block)
    if not blocks:
        sink.skip(line, TOO_LARGE)
    return b"".join(blocks)


def _rest_of_line(block: bytes, stream: Stream) -> Iterator[bytes]:
    """Yield the blocks that follow this one, up to the end of its line."""
    while not block.endswith(b"\n"):
        block = stream.readline(_BLOCK_BYTES)
        if not block:
            return
        yield block


def _read_irregular_line(raw: bytes, stream: Stream, line: int, sink: Sink, splices: Splices) -> None:
    """Read a line that is not plain JSON: it is blank, prefixed, damaged, or the start of a longer value."""
    text = raw.decode(errors="replace").strip(" \t\r\n\0\x1a\ufeff")
    if not text:
        sink.miss(line)
        return
    start = _json_start(text)
    if start is None:
        _salvage(text, line, "invalid JSON" if text.startswith("{") else "not JSON", sink, splices)
        return
    prefix, body = text[:start], text[start:]
    if prefix and sink.take_raw(body.encode(), line):
        return
    decoders = (_decode, _decode_leniently) if prefix else (_decode_leniently,)
    for decode in decoders:
        try:
            value = decode(body)
        except _UNDECODABLE:
            continue
        sink.take(value, line)
        return
    continues = body.endswith(("{", "[", ",")) or (body.startswith("[") and body.endswith("}"))
    if continues:
        _scan_rest(body.encode() + b"\n", stream, line, sink, splices, prefix)
    else:
        _Scanner(iter([body]), line, sink, splices).scan()


def _salvage(text: str, line: int, cause: str, sink: Sink, splices: Splices) -> None:
    """Report a line that starts with damage, and take any whole records that come after that."""
    pieces = list(splices.pieces(text))[1:] if "{" in text else []
    if not any(pieces):
        sink.skip(line, cause)
        return
    for piece in (None, *pieces):
        if piece is None:
            sink.skip(line, "cut short: a torn record; the whole ones on its line were read")
        else:
            sink.take(piece, line)


def _scan_rest(first: bytes, stream: Stream, line: int, sink: Sink, splices: Splices, prefix: str = "") -> None:
    """Read to the end of a stream in which a value runs over several lines, each perhaps with a prefix like this."""
    block = first + stream.read(_BLOCK_BYTES)
    if block.startswith(b"{") and not stream.peek(1):  # Most often the file is one small document.
        try:
            value = _decode(block)
        except _UNDECODABLE:
            pass
        else:
            sink.take(value, line, block.decode(errors="replace"))
            return
    already_read = io.BytesIO(block + stream.readline(CHUNK_BYTES))
    raw_chunks = chain(_whole_lines(already_read), _whole_lines(stream))
    chunks: Iterator[str] = codecs.iterdecode(raw_chunks, "utf-8", "replace")
    if prefix.strip():
        chunks = _without_prefixes(chunks, prefix)
    _Scanner(chunks, line, sink, splices).scan()


def _whole_lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield chunks that end with a line where they can, so that no prefix is cut in two."""
    while chunk := stream.read(_WINDOW_CHARS):
        yield chunk + stream.readline(_WINDOW_CHARS)


def _without_prefixes(chunks: Iterator[str], prefix: str) -> Iterator[str]:
    """Remove from each line a prefix that differs from this one only in its numbers."""
    with_any_numbers = re.sub(r"\d+", r"\\d+", re.escape(prefix.rstrip()))
    pattern = re.compile(f"^{with_any_numbers} ?", re.MULTILINE)
    for chunk in chunks:
        rest = pattern.sub("", chunk)
        if rest:
            yield rest


def _json_start(text: str, start: int = 0) -> int | None:
    """Return where an object or array opens on this line, after any prefix that a logger or CI put there."""
    prefix = _OPENING.match(text, start)
    if prefix and _LOG_PREFIX.search(prefix[0]):
        return prefix.end()
    return None


def decode_value(raw: bytes) -> Any:
    """Decode one whole value as a log's line is decoded. Raises ValueError or RecursionError."""
    try:
        return _decode(raw)
    except _UNDECODABLE:
        return _decode_leniently(raw.decode())


def _decode_leniently(text: str) -> Any:
    """Decode what msgspec refuses: NaN, huge numbers, and lone surrogates, which become U+FFFD."""
    if _SURROGATE.search(text):
        text = _ESCAPE.sub(lambda escape: "\\ufffd" if escape["lone"] else escape[0], text)
    return _DECODER.decode(text)


def _decode_at(text: str, at: int) -> tuple[Any, int]:
    """Return the value that starts at a position, and its end."""
    value, end = _DECODER.raw_decode(text, at)
    if _SURROGATE.search(text, at, end):
        value = _decode_leniently(text[at:end])
    return value, end


def _is_cut(text: str) -> bool:
    """Return whether text ends within its first value. Nothing is built, so this is quick and takes no memory."""
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except _UNDECODABLE as error:
        return "truncated" in str(error)
    return False


class _Scanner:
    """Slides a window over text, and holds one document or one item of an array at a time."""

    def __init__(self, chunks: Iterator[str], line: int, sink: Sink, splices: Splices) -> None:
        self._chunks = chunks
        self._put_back: deque[str] = deque()
        self._sink = sink
        self._splices = splices
        self._text = ""
        self._at = 0
        self._line = line
        self._array_line: int | None = None
        """Where the top-level array that is being read began."""

    def scan(self) -> None:
        """Give the sink every document, and every item of a top-level array, to the end of the text."""
        while self._find_value():
            if self._text[self._at] == "]":
                self._array_line = None
                self._at += 1
            elif self._array_line is not None:
                self._read_value()
            else:
                self._read_top_level()
        if self._array_line is not None:
            self._sink.skip(self._line, f"cut short: the array from line {self._array_line} is not closed")

    def _find_value(self) -> bool:
        """Move past spaces and commas. Return False at the end of the text."""
        while True:
            filler = _FILLER.match(self._text, self._at)
            if filler:
                self._move(filler.end())
            if len(self._text) - self._at > 512 or not self._extend(1):
                return self._at < len(self._text)

    def _read_top_level(self) -> None:
        """Read a document, enter an array, or pass over a line of other text."""
        start = self._at if self._text[self._at] == "{" else _json_start(self._text, self._at)
        if start is None:
            _salvage(self._rest_of_line(), self._line, "not JSON", self._sink, self._splices)
            self._skip_to(re.compile("\n"))
        elif self._text[start] == "[":
            self._at = start + 1
            self._array_line = self._line
        else:
            self._at = start
            self._read_value()

    def _read_value(self) -> None:
        """Decode the value that starts here, widening the window until it fits."""
        while True:
            try:
                value, end = _decode_at(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                cut_by_window = error.msg.startswith("Unterminated string") or error.pos > len(self._text) - 16
                size = len(self._text) - self._at
                if cut_by_window and not self._widen():
                    cause = TOO_LARGE
                elif len(self._text) - self._at > size:
                    continue
                else:
                    cause = self._describe(error)
            except RecursionError:
                cause = "nested too deeply"
            except ValueError:
                cause = "invalid JSON: a number is too long"
            self._skip_value(cause)
            return
        if self._array_line is None and _NEXT_KEY.match(self._text, end):
            self._skip_value("cut short: the record's beginning is missing")
            return
        if isinstance(value, dict):
            self._splices.recent.append(list(value))
        indented = self._text.find("\n", self._at, end) >= 0
        self._sink.take(value, self._line, self._text[self._at : end] if indented else "")
        self._move(end)

    def _widen(self) -> bool:
        """Add text until the value that starts here may end in it. Return False if it is too large."""
        while (size := len(self._text) - self._at) <= RECORD_BYTES:
            if not self._extend(min(3 * size, RECORD_BYTES + 1 - size)) or not _is_cut(self._text[self._at :]):
                return True
        return False

    def _describe(self, error: json.JSONDecodeError) -> str:
        if error.msg.startswith("Unterminated string") or not self._text[error.pos : error.pos + 16].strip():
            return "cut short: the JSON does not end"
        line = self._line + self._text.count("\n", self._at, error.pos)
        place = f"column {error.colno}" if line == self._line else f"line {line}"
        return f"invalid JSON at {place}: {error.msg.removesuffix(' at').lower()}"

    def _skip_value(self, cause: str) -> None:
        """Report this value, and go on at the next line that opens one and is indented no further."""
        line_start = self._text.rfind("\n", 0, self._at) + 1
        before = self._text[line_start : self._at]
        indent = len(before) if len(before) < 40 else 0
        if self._array_line is not None and before.strip("[, \t"):
            cause += "; the array's other items on this line were not read"
        if self._array_line is None and cause != TOO_LARGE:
            _salvage(self._rest_of_line(), self._line, cause, self._sink, self._splices)
        else:
            self._sink.skip(self._line, cause)
        self._array_line = None
        self._skip_to(re.compile(rf"\n(?=[ \t]{{0,{indent}}}[\[{{])"))
        # Each error costs time in proportion to the window, so shrink one that a large value has grown.
        if len(self._text) > 4 * _WINDOW_CHARS:
            for start in reversed(range(self._at, len(self._text), _WINDOW_CHARS)):
                self._put_back.appendleft(self._text[start : start + _WINDOW_CHARS])
            self._text, self._at = "", 0

    def _rest_of_line(self) -> str:
        """Return the text from here to the end of the line, or nothing if that is longer than a record may be."""
        while (end := self._text.find("\n", self._at)) < 0:
            size = len(self._text) - self._at
            if size > RECORD_BYTES:
                return ""
            if not self._extend(min(size, RECORD_BYTES - size) + 1):
                return self._text[self._at :]
        return self._text[self._at : end]

    def _skip_to(self, pattern: re.Pattern[str]) -> None:
        """Move past the next match, or to the end of the text."""
        while not (found := pattern.search(self._text, self._at)):
            self._move(max(self._at, len(self._text) - _LOOKBEHIND_CHARS))
            if not self._extend(1):
                self._at = len(self._text)
                return
        self._move(found.end())

    def _move(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _extend(self, chars: int) -> bool:
        """Add at least this much text, and drop what has been read. Return False if there is no more.

        A little is kept, from which `_skip_value` tells the indentation.
        """
        more = []
        while chars > 0:
            chunk = self._put_back.popleft() if self._put_back else next(self._chunks, "")
            if not chunk:
                break
            more.append(chunk)
            chars -= len(chunk)
        if not more:
            return False
        kept = min(self._at, _LOOKBEHIND_CHARS)
        self._text = "".join([self._text[self._at - kept :], *more])
        self._at = kept
        return True


def lines_by_object(key: str, document: Any, text: str, line: int) -> dict[int, int]:
    """Return the line of `key` in each object that has it, by the object's `id`. A JSON decoder keeps no lines.

    `text` is the document's source, and begins at `line`. Quotes within strings are escaped, so the key's appearances
    in the text are those in the document, in order.
    """
    lines = []
    position = 0
    for found in re.finditer(rf'"{key}"\s*:', text):
        line += text.count("\n", position, found.start())
        position = found.start()
        lines.append(line)
    owners: list[int] = []
    _collect_owners(key, document, owners)
    if len(owners) != len(lines):
        return {}
    return dict(zip(owners, lines, strict=True))


def _collect_owners(key: str, value: Any, owners: list[int]) -> None:
    entries = value.items() if type(value) is dict else enumerate(value)
    for name, item in entries:
        if name == key:
            owners.append(id(value))
        if type(item) in _NESTED:
            _collect_owners(key, item, owners)
