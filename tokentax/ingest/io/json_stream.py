"""Split UTF-8 text into JSON values, each with its line."""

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

from tokentax.ingest.io.streams import CHUNK_BYTES, MIB, Stream

RECORD_BYTES = 256 * MIB
"""The limit for one line, one document, or one item of a top-level array."""

WINDOW_CHARS = 1 << 16
TOO_LARGE = f"larger than the limit of {RECORD_BYTES // MIB} MiB for one record"

_DECODER = json.JSONDecoder()
_FILLER = re.compile(r"(?:[\s,\0\x1e\ufeff]+|\x1b\[[\d;]*[mK])*+")
_OPENING = re.compile(r'[^"{\n]{0,300}?(?=\{\s*(?:["}]|$)|\[\s*(?:[\[{]|$))')
_LOG_PREFIX = re.compile(r"\d\d:\d\d|(?:^|[:|\]>\d]|\x1b\[[\d;]*m)[\s\0\x1e\ufeff]*$")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


class Sink(Protocol):
    """Where decoded values go."""

    def take(self, value: Any, line: int, text: str = "") -> None: ...

    def take_raw(self, raw: bytes, line: int) -> bool: ...

    def skip(self, line: int, cause: str) -> None: ...

    def miss(self, line: int, weight: int = 1) -> None: ...


def json_start(text: str, start: int = 0) -> int | None:
    """Where an object or array opens on this line, after any prefix that a logger or CI put there."""
    found = _OPENING.match(text, start)
    return found.end() if found and _LOG_PREFIX.search(found[0]) else None


def loads(text: str) -> Any:
    """Decode what msgspec refuses: NaN, huge numbers, and lone surrogates, which become U+FFFD."""
    if _SURROGATE.search(text):
        text = _ESCAPE.sub(lambda escape: "\\ufffd" if escape[1] else escape[0], text)
    return _DECODER.decode(text)


class Scanner:
    """Slides a window over text, and holds one document or one item of an array at a time."""

    def __init__(self, chunks: Iterator[str], line: int, sink: Sink) -> None:
        self._chunks = chunks
        self._returned: deque[str] = deque()
        self._sink = sink
        self._text = ""
        self._at = 0
        self._line = line
        self._array_line: int | None = None

    def scan(self) -> None:
        while self._find_value():
            char = self._text[self._at]
            if char == "]":
                self._array_line = None
                self._at += 1
            elif self._array_line is not None:
                self._decode()
            else:
                self._open()
        if self._array_line is not None:
            self._sink.skip(self._line, f"cut short: the array from line {self._array_line} is not closed")

    def _find_value(self) -> bool:
        """Move past spaces and commas. False at the end of the text."""
        while True:
            filler = _FILLER.match(self._text, self._at)
            self._move(filler.end() if filler else self._at)
            if len(self._text) - self._at > 512 or not self._extend(1):
                return self._at < len(self._text)

    def _open(self) -> None:
        """Outside any array: start a document or an array, or pass over a line of text."""
        start = self._at if self._text[self._at] == "{" else json_start(self._text, self._at)
        if start is None:
            self._sink.skip(self._line, "not JSON")
            self._skip_to(re.compile("\n"))
        elif self._text[start] == "[":
            self._at, self._array_line = start + 1, self._line
        else:
            self._at = start
            self._decode()

    def _decode(self) -> None:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if _SURROGATE.search(self._text, self._at, end):
                    value = loads(self._text[self._at : end])
                break
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated string") or error.pos > len(self._text) - 16
                size = len(self._text) - self._at
                if cut and size > RECORD_BYTES:
                    return self._abandon(TOO_LARGE)
                if not (cut and self._extend(min(3 * size, RECORD_BYTES + 1 - size))):
                    return self._abandon(self._describe(error))
            except RecursionError:
                return self._abandon("nested too deeply")
            except ValueError:
                return self._abandon("invalid JSON: a number is too long")
        indented = self._text.find("\n", self._at, end) >= 0
        self._sink.take(value, self._line, self._text[self._at : end] if indented else "")
        return self._move(end)

    def _describe(self, error: json.JSONDecodeError) -> str:
        if error.msg.startswith("Unterminated string") or not self._text[error.pos : error.pos + 16].strip():
            return "cut short: the JSON does not end"
        line = self._line + self._text.count("\n", self._at, error.pos)
        place = f"column {error.colno}" if line == self._line else f"line {line}"
        return f"invalid JSON at {place}: {error.msg.removesuffix(' at').lower()}"

    def _abandon(self, cause: str) -> None:
        """Give up this value, and go on at the next line that opens one and is indented no further."""
        before = self._text[self._text.rfind("\n", 0, self._at) + 1 : self._at]
        indent = len(before) if len(before) < 40 else 0
        if self._array_line is not None and before.strip("[, \t"):
            cause += "; the array's other items on this line were not read"
        self._sink.skip(self._line, cause)
        self._array_line = None
        self._skip_to(re.compile(rf"\n(?=[ \t]{{0,{indent}}}[\[{{])"))
        # Each error costs time in proportion to the window, so shrink one that a large value has grown.
        if len(self._text) > 4 * WINDOW_CHARS:
            starts = range(self._at, len(self._text), WINDOW_CHARS)
            self._returned.extendleft(self._text[start : start + WINDOW_CHARS] for start in reversed(starts))
            self._text, self._at = "", 0

    def _skip_to(self, pattern: re.Pattern[str]) -> None:
        while not (found := pattern.search(self._text, self._at)):
            self._move(max(self._at, len(self._text) - 64))
            if not self._extend(1):
                self._at = len(self._text)
                return
        self._move(found.end())

    def _move(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _extend(self, chars: int) -> bool:
        """Drop what has been read, bar a little for `_abandon`, and add at least this much. False if there is none."""
        more = []
        while chars > 0 and (chunk := self._returned.popleft() if self._returned else next(self._chunks, "")):
            more.append(chunk)
            chars -= len(chunk)
        if more:
            kept = min(self._at, 64)
            self._text, self._at = "".join([self._text[self._at - kept :], *more]), kept
        return bool(more)


_BLOCK_BYTES = 8 * MIB
_UNDECODABLE = (ValueError, RecursionError, msgspec.DecodeError)
_decode = msgspec.json.Decoder().decode


def read_values(stream: Stream, sink: Sink) -> None:
    """Give the sink every value with its line, and tell it of everything else."""
    for line, raw in enumerate(iter(partial(stream.readline, _BLOCK_BYTES), b""), 1):
        if len(raw) == _BLOCK_BYTES and not raw.endswith(b"\n"):
            raw = _long_line(raw, stream, line, sink)
        if sink.take_raw(raw, line):
            continue
        try:
            value = _decode(raw)
        except _UNDECODABLE:
            _odd_line(raw, stream, line, sink)
        else:
            sink.take(value, line)


def _long_line(raw: bytes, stream: Stream, line: int, sink: Sink) -> bytes:
    """The whole of a line that is longer than a block, or nothing if it has been dealt with here."""
    while raw.startswith(b"\0"):  # Log rotation leaves a hole where the old lines were.
        sink.miss(line, len(raw) // 1024)
        raw = b"" if raw == bytes(len(raw)) else raw.lstrip(b"\0")  # Comparing is far quicker than stripping.
        raw += b"" if raw.endswith(b"\n") else stream.readline(_BLOCK_BYTES)
    head = raw[:1024].decode(errors="replace")
    start = json_start(head)
    if start is not None and head[start] == "[":
        _scan_rest(raw, stream, line, sink)
        return b""
    pieces, size = [raw], len(raw)
    while not raw.endswith(b"\n") and (raw := stream.readline(_BLOCK_BYTES)):
        size += len(raw)
        if start is None or size > RECORD_BYTES:
            pieces.clear()
            sink.miss(line, len(raw) // 1024 if start is None else 0)
        else:
            pieces.append(raw)
    if not pieces:
        sink.skip(line, "not JSON" if start is None else TOO_LARGE)
    return b"".join(pieces)


def _odd_line(raw: bytes, stream: Stream, line: int, sink: Sink) -> None:
    text = raw.decode(errors="replace").strip(" \t\r\n\0\x1a\ufeff")
    if not text:
        sink.miss(line)
        return
    start = json_start(text)
    if start is None:
        sink.skip(line, "invalid JSON" if text.startswith("{") else "not JSON")
        return
    body = text[start:]
    if start and sink.take_raw(body.encode(), line):
        return
    for decode in (_decode, loads) if start else (loads,):
        try:
            value = decode(body)
        except _UNDECODABLE:
            continue
        sink.take(value, line)
        return
    if body.endswith(("{", "[", ",")) or (body.startswith("[") and body.endswith("}")):
        _scan_rest(body.encode() + b"\n", stream, line, sink, prefix=text[:start])
    else:
        Scanner(iter([body]), line, sink).scan()


def _scan_rest(first: bytes, stream: Stream, line: int, sink: Sink, prefix: str = "") -> None:
    """Read to the end of a stream in which a value runs over several lines."""
    block = first + stream.read(_BLOCK_BYTES)
    if block.startswith(b"{") and not stream.peek(1):
        try:
            value = _decode(block)
        except _UNDECODABLE:
            pass
        else:
            sink.take(value, line, block.decode(errors="replace"))
            return
    raw_chunks = chain(_whole_lines(io.BytesIO(block + stream.readline(CHUNK_BYTES))), _whole_lines(stream))
    chunks: Iterator[str] = codecs.iterdecode(raw_chunks, "utf-8", "replace")
    if prefix.strip():
        alike = re.compile("^" + re.sub(r"\d+", r"\\d+", re.escape(prefix.rstrip())) + " ?", re.MULTILINE)
        chunks = filter(None, (alike.sub("", chunk) for chunk in chunks))
    Scanner(chunks, line, sink).scan()


def _whole_lines(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Chunks that end with a line where they can, so that no prefix is cut in two."""
    while chunk := stream.read(WINDOW_CHARS):
        yield chunk + stream.readline(WINDOW_CHARS)


def lines_by_object(key: str, document: Any, text: str, line: int) -> dict[int, int]:
    """The line of `key` in each object that has it, by the object's identity. `text` begins at `line`.

    Quotes within strings are escaped, so the key's appearances in the text are those in the document, in order.
    """
    lines, position = [], 0
    for found in re.finditer(rf'"{key}"\s*:', text):
        line += text.count("\n", position, found.start())
        position = found.start()
        lines.append(line)
    owners: list[int] = []
    _collect(key, document, owners)
    return dict(zip(owners, lines, strict=True)) if len(owners) == len(lines) else {}


def _collect(key: str, value: Any, owners: list[int]) -> None:
    for name, item in value.items() if type(value) is dict else enumerate(value):
        if name == key:
            owners.append(id(value))
        if type(item) in (dict, list):
            _collect(key, item, owners)
