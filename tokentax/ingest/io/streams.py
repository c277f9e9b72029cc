"""Open byte streams that report progress, or that are decompressed or recoded as they are read."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MIB = 1 << 20
CHUNK_BYTES = 1 << 18
_HEAD_BYTES = 4096

Stream = io.BufferedReader
Chunks = Iterator[bytes]


class _CountedFile(io.FileIO):
    """A file that tells `advance` the size of each read."""

    def __init__(self, path: str, advance: Callable[[int], None]) -> None:
        super().__init__(path)
        self._advance = advance

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        size = super().readinto(buffer) or 0
        self._advance(size)
        return size


class _ChunkReader(io.RawIOBase):
    """A raw stream over an iterator of chunks."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        """Fill the buffer unless the chunks end, so that one `peek` sees enough to tell what the stream is."""
        view = memoryview(buffer)
        filled = 0
        while filled < len(view):
            self._rest = self._rest or memoryview(next(self._chunks, b""))
            size = min(len(self._rest), len(view) - filled)
            if not size:
                break
            view[filled : filled + size] = self._rest[:size]
            self._rest = self._rest[size:]
            filled += size
        return filled


def open_file(path: str, advance: Callable[[int], None]) -> Stream:
    """Open a regular file as a stream that tells `advance` the size of each read."""
    return Stream(_CountedFile(path, advance), CHUNK_BYTES)


def from_chunks(chunks: Chunks) -> Stream:
    """Return a stream of the chunks' bytes."""
    return Stream(_ChunkReader(chunks), CHUNK_BYTES)


def head_of(stream: Stream) -> bytes:
    """Return enough of a stream's first bytes to tell what it is, without consuming them."""
    return stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]


@contextmanager
def seekable(stream: Stream) -> Iterator[IO[bytes]]:
    """Yield the stream, or a temporary copy of one that cannot seek, for a format whose index is at its end."""
    if stream.seekable():
        yield stream
        return
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as file:
        shutil.copyfileobj(stream, file)
        file.seek(0)
        yield file


def chunks_of(stream: IO[bytes] | io.BufferedIOBase) -> Chunks:
    """Yield a stream's bytes. `read1` hands over what it decoded before a damaged end, where `read` would lose it."""
    read = getattr(stream, "read1", stream.read)
    return iter(partial(read, CHUNK_BYTES), b"")


def read_varint(stream: IO[bytes]) -> int:
    """Read a number as protobuf and Thrift write it, seven bits to a byte. Raises ValueError."""
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)
        if not byte:
            raise ValueError("cut short: the data ends within a number")
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number
    raise ValueError("damaged data, so the rest was not read: a number is too long")


def decompressed(stream: Stream, head: bytes) -> Chunks | None:
    """Return the contents of a compressed stream that starts with `head`, or None if it is not compressed."""
    if head.startswith(b"\x1f\x8b"):
        import gzip

        return chunks_of(gzip.GzipFile(fileobj=stream, mode="rb"))
    skippable_zstd_frame = head[1:4] == b"\x2a\x4d\x18" and head[0] >> 4 == 5
    if head.startswith(b"\x28\xb5\x2f\xfd") or skippable_zstd_frame:
        return _zstd_frames(stream)
    if head.startswith(b"BZh") and head[4:10] == b"1AY&SY":
        import bz2

        return chunks_of(bz2.BZ2File(stream))
    if head.startswith(b"\xfd7zXZ\0"):
        import lzma

        return chunks_of(lzma.LZMAFile(stream))
    return None


def _zstd_frames(stream: Stream) -> Chunks:
    """Decompress frame by frame, since zstandard's own stream reader cannot tell a cut frame from a whole one."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << 31)
    frame = None
    while data := stream.read(1024):  # Small, because one byte can unpack to 32 kB.
        while data:
            frame = frame or decompressor.decompressobj()
            yield frame.decompress(data)
            if not frame.eof:
                break
            data = frame.unused_data
            frame = None
    if frame:
        raise EOFError


def as_utf8(stream: Stream, head: bytes) -> Stream:
    """Return the same text in UTF-8 with no byte order mark."""
    encoding = json.detect_encoding(head)
    # Log rotation leaves zeros at the start. Those of a wide encoding go on between the characters.
    rotated = head.startswith(b"\0") and b"\0" not in head.lstrip(b"\0")[:4]
    if encoding == "utf-8" or rotated:
        return stream
    texts = codecs.iterdecode(chunks_of(stream), encoding, "replace")
    return from_chunks(text.encode() for text in texts)
