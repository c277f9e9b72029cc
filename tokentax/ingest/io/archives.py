"""Open compression and archives, in any nesting, down to the files inside. Nothing is extracted under its own name."""

from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, NamedTuple

from tokentax.ingest.errors import cause_of, encodable
from tokentax.ingest.io.streams import MIB, Chunks, Stream, chunks_of, decompressed, from_chunks, head_of, seekable
from tokentax.table.records import Diagnostic

if TYPE_CHECKING:
    from zipfile import ZipInfo

_ZIP_STORED = 0
_ZIP_ZSTD = 93

CONTAINER_DEPTH = 8
"""The most layers of compression and archives that are opened."""

UNPACKED_BYTES = 1024 * MIB
UNPACKED_RATIO = 1000
"""A file may unpack to UNPACKED_BYTES plus this many times its own size."""

FILLER_BYTES = 256 * MIB
"""How much of that may be filler: one short piece, such as a zero or a blank line, over and over."""
_PIECE_BYTES = 4096


class Member(NamedTuple):
    """A file that is no container. Its stream is valid until the next member is asked for."""

    path: str
    stream: Stream
    head: bytes


class Unpacker:
    """Opens one input. Damage is reported and ends the stream, so whatever came before it is still read."""

    def __init__(self, size: int, diagnostics: list[Diagnostic]) -> None:
        self._allowance = UNPACKED_BYTES + UNPACKED_RATIO * size
        self._filler = 0
        self._diagnostics = diagnostics

    def piped(self, pipe: IO[bytes]) -> Stream:
        """Wrap a stream of unknown size, so that the allowance for unpacking grows as its bytes arrive."""

        def arriving() -> Chunks:
            for chunk in chunks_of(pipe):
                self._allowance += UNPACKED_RATIO * len(chunk)
                yield chunk

        return from_chunks(arriving())

    def members(self, path: str, stream: Stream, depth: int = 0) -> Iterator[Member]:
        """Yield the files in a stream. One inside an archive has a path like `logs.zip/run.jsonl`."""
        if depth > CONTAINER_DEPTH:
            self._refuse(path, f"more than {CONTAINER_DEPTH} layers of compression and archives")
            return
        head = head_of(stream)
        chunks = decompressed(stream, head)
        if chunks is not None:
            yield from self.members(path, from_chunks(self._guarded(path, chunks)), depth + 1)
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self._archive(path, self._zip_entries(path, stream), depth)
        elif head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
            yield from self._archive(path, _tar_entries(stream), depth)
        else:
            yield Member(path, stream, head)

    def _archive(self, path: str, entries: Iterator[tuple[str, IO[bytes]]], depth: int) -> Iterator[Member]:
        """Yield the files in an archive's entries, which may be containers themselves."""
        try:
            for name, file in entries:
                inner = f"{path}/{encodable(name).removeprefix('./').lstrip('/')}"
                stream = from_chunks(self._guarded(inner, chunks_of(file)))
                yield from self.members(inner, stream, depth + 1)
                if self._excess():
                    return
        except Exception as error:  # The archive modules raise a dozen types on damaged input.
            self._refuse(path, f"damaged archive: {cause_of(error)}")

    def _zip_entries(self, path: str, stream: Stream) -> Iterator[tuple[str, IO[bytes]]]:
        import zipfile

        with seekable(stream) as file, zipfile.ZipFile(file) as archive:
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
                if entry.is_dir():
                    continue
                try:
                    yield entry.filename, archive.open(_as_stored_if_zstd(entry))
                except (RuntimeError, zipfile.BadZipFile) as error:
                    encrypted = entry.flag_bits & 1
                    cause = "it is encrypted" if encrypted else cause_of(error)
                    self._refuse(f"{path}/{encodable(entry.filename)}", f"cannot be unpacked: {cause}")

    def _guarded(self, path: str, chunks: Chunks) -> Chunks:
        """Pass unpacked chunks on until they end, are damaged or exceed the allowance, and report the last two."""
        held: list[tuple[bytes, int]] = []  # Filler is slow to parse, so it waits until it is known to end in time.
        try:
            for chunk in filter(None, chunks):
                self._allowance -= len(chunk)
                piece = _repeated_piece(chunk)
                if piece:
                    self._filler += len(chunk)
                    held.append((piece, len(chunk)))
                limit = self._excess()
                if limit:
                    self._refuse(path, f"unpacks to more than {limit}, so the rest was not read; unpack it first")
                    return
                if not piece:
                    yield from _released(held)
                    yield chunk
        except EOFError:
            self._refuse(path, "the compressed data is cut short; it was read as far as it goes")
        except Exception as error:  # Each codec has its own error types.
            self._refuse(path, f"damaged data, so the rest was not read: {cause_of(error)}")
        yield from _released(held)

    def _excess(self) -> str | None:
        """Return the limit that the input has passed, if any."""
        if self._allowance < 0:
            return unpacked_limit()
        if self._filler > FILLER_BYTES:
            return f"{FILLER_BYTES // MIB:,} MiB of the same few bytes over and over"
        return None

    def _refuse(self, path: str, cause: str) -> None:
        self._diagnostics.append(Diagnostic(path, None, cause, "skipped_file"))


def unpacked_limit() -> str:
    return f"{UNPACKED_BYTES // MIB:,} MiB plus {UNPACKED_RATIO:,} times its size"


def _repeated_piece(chunk: bytes) -> bytes:
    """Return the short piece that a chunk repeats from start to end, or nothing."""
    opening = chunk[: min(len(chunk) // 2, _PIECE_BYTES)]
    size = chunk.find(opening, 1, 2 * _PIECE_BYTES)
    if size > 0 and chunk.startswith(memoryview(chunk)[size:]):
        return chunk[:size]
    return b""


def _released(held: list[tuple[bytes, int]]) -> Chunks:
    """Yield the chunks that these pieces and sizes stand for, and forget them."""
    for piece, size in held:
        yield (piece * (size // len(piece) + 1))[:size]
    held.clear()


def _as_stored_if_zstd(entry: "ZipInfo") -> "ZipInfo":
    """Have zipfile hand over a zstd entry still compressed, as it cannot unpack one before Python 3.14."""
    if entry.compress_type == _ZIP_ZSTD:
        entry.compress_type, entry.file_size = _ZIP_STORED, entry.compress_size
        del entry.CRC
    return entry


def _tar_entries(stream: Stream) -> Iterator[tuple[str, IO[bytes]]]:
    import tarfile

    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            if not entry.isfile():
                continue
            file = archive.extractfile(entry)
            if file:
                yield entry.name, file
