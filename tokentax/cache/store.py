"""The entries on disk: one file to a slot, replaced whole, and checked before it is believed.

There are no locks. Runs that race write the same slot, and whichever entry stays is right for its own stamp.
"""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from tokentax.cache.stamps import digest, program_stamp
from tokentax.errors import TokentaxError
from tokentax.files import write_atomically

ENTRIES = "tokentax-cache-entries"
"""The name of the folder that holds the entries and nothing else."""
MAX_BYTES = 10**9
MAX_IDLE_S = 30 * 86_400
"""So that the text of a deleted log does not stay for ever."""

_STAMP_BYTES = 64
_CHECKSUM_BYTES = 4
_PRIVATE = 0o700


class Cache:
    """Bytes by slot and stamp. Whatever goes wrong is a miss. With no folder, or for a stamp of None, all is a miss."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._written = 0

    @classmethod
    def at(cls, parent: Path) -> "Cache":
        """Return the cache in a folder, or none if its entries cannot be kept from other users."""
        folder = parent / ENTRIES
        try:
            program_stamp()
            folder.mkdir(_PRIVATE, parents=True, exist_ok=True)
            if folder.is_symlink() or not _is_ours(folder.stat()):
                return NO_CACHE
            folder.chmod(_PRIVATE)
        except OSError:
            return NO_CACHE
        return cls(folder)

    @property
    def is_on(self) -> bool:
        return self._folder is not None

    def load(self, slot: object, stamp: str | None) -> bytes | None:
        """Return what was saved in the slot, if that was with this stamp and by this program."""
        if self._folder is None or stamp is None:
            return None
        path = self._folder / digest(slot)
        with suppress(OSError), path.open("rb") as file:
            # Entries are pickles, which can run code.
            if _is_ours(os.fstat(file.fileno())) and file.read(_STAMP_BYTES) == _heading(slot, stamp):
                checksum = file.read(_CHECKSUM_BYTES)
                content = file.read()
                if checksum == _checksum(content):
                    os.utime(path)
                    return content
        return None

    def save(self, slot: object, stamp: str | None, content: bytes) -> None:
        """Replace the slot's entry. One command writes no more than the cache may hold."""
        if self._folder is None or stamp is None or self._written + len(content) > MAX_BYTES:
            return
        self._written += len(content)
        entry = b"".join([_heading(slot, stamp), _checksum(content), content])
        with suppress(TokentaxError):
            write_atomically(self._folder / digest(slot), entry, private=True)

    def trim(self) -> None:
        """Delete the entries that are idle, and the least lately used that do not fit. A killed run's drafts go too."""
        if self._folder is None or not self._written:
            return
        files = []
        with suppress(OSError):
            for path in self._folder.iterdir():
                with suppress(OSError):
                    status = path.lstat()
                    files.append((status.st_mtime, status.st_size, path))
        oldest = time.time() - MAX_IDLE_S
        total = 0
        for used, size, path in sorted(files, reverse=True):
            total += size
            if total > MAX_BYTES or used < oldest:
                with suppress(OSError):
                    path.unlink()


NO_CACHE = Cache()


def _heading(slot: object, stamp: str) -> bytes:
    return digest(slot, stamp, program_stamp()).encode()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def _is_ours(status: os.stat_result) -> bool:
    """Return whether this user owns a file. On Windows, the user's profile keeps others out."""
    return not hasattr(os, "geteuid") or status.st_uid == os.geteuid()
