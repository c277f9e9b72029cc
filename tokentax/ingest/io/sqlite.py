"""Open a SQLite store without touching it.

Even a read-only connection creates or changes `-shm` and `-wal` files beside a database in WAL mode. So a database at
rest is opened as immutable, and one with a live log is copied, with the log, to a private folder.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tokentax.ingest.io.streams import Stream

if TYPE_CHECKING:
    from sqlite3 import Connection

MAGIC = b"SQLite format 3\0"
LOG_MAGICS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
LOG_SUFFIXES = ("-wal", "-journal")


@contextmanager
def open_database(source: Path | Stream) -> Iterator["Connection"]:
    """Yield a connection that only reads. A stream is a database that came out of a pipe or a container."""
    import sqlite3
    import tempfile

    with ExitStack() as stack:
        if isinstance(source, Path):
            source = source.resolve()
        if isinstance(source, Path) and not _has_live_log(source):
            uri = f"{source.as_uri()}?mode=ro&immutable=1"
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tokentax-"))
            copy = Path(folder, "copy.db")
            _copy(source, copy)
            uri = copy.resolve().as_uri()
        connection = stack.enter_context(closing(sqlite3.connect(uri, uri=True)))
        connection.text_factory = lambda raw: raw.decode(errors="replace")
        connection.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")
        yield connection


def _copy(source: Path | Stream, copy: Path) -> None:
    """Copy a database, with its logs if it is on disk."""
    import shutil
    import sqlite3

    if not isinstance(source, Path):
        with copy.open("wb") as file:
            shutil.copyfileobj(source, file)
        return
    for _ in range(3):  # A checkpoint during the copy moves pages out of the log and into the database.
        changed = source.stat().st_mtime_ns
        for suffix in ("", *LOG_SUFFIXES):
            Path(f"{copy}{suffix}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{source}{suffix}", f"{copy}{suffix}")
        if source.stat().st_mtime_ns == changed:
            return
    raise sqlite3.OperationalError("it kept changing while it was read; try again")


def _has_live_log(database: Path) -> bool:
    for suffix in LOG_SUFFIXES:
        with suppress(OSError):
            if Path(f"{database}{suffix}").stat().st_size:
                return True
    return False
