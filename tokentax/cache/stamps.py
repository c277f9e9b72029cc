"""Stamps: short texts that change whenever a file, or the program itself, does."""

import hashlib
import os
import sys
import time
from functools import cache
from pathlib import Path

import msgspec

from tokentax.files import bundled

_SECOND_NS = 10**9
_FINE_TICK_NS = 20_000_000
"""A file's times may stand still this long while it is written."""
_COARSE_TICK_NS = 2 * _SECOND_NS
"""The same, on a file system that keeps only whole seconds."""


def digest(*parts: object) -> str:
    """Return a hash of bytes, and of values whose `repr` holds all that there is to them."""
    hashed = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else ascii(part).encode()
        hashed.update(b"%d:" % len(content))
        hashed.update(content)
    return hashed.hexdigest()


def combined(*stamps: str | None) -> str | None:
    """Return the stamp of something that is made from several things, or None if one of them has none."""
    return None if None in stamps else digest(stamps)


def file_stamp(status: os.stat_result) -> str | None:
    """Return a file's stamp, or None if it was written so lately that it could change again and keep this one.

    It holds the time of the last change of status, which no program can set, so a file that is replaced by another of
    the same size and date gets a new stamp. On Windows that is the time of creation.
    """
    now = time.time_ns()
    for moment in (status.st_mtime_ns, status.st_ctime_ns):
        tick = _FINE_TICK_NS if moment % _SECOND_NS else _COARSE_TICK_NS
        if abs(now - moment) < tick:
            return None
    return _identity(status)


@cache
def program_stamp() -> str:
    """Return the stamp of tokentax's code and bundled prices, of Python, and of the packages that are installed.

    A version number would miss a pull or an edit in a clone. Installing a package changes the folder that holds it.
    """
    stamps = [sys.version, _identity(Path(msgspec.__file__).parent.parent.stat())]
    folders = [str(Path(__file__).parent.parent), str(bundled("pricing"))]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if not entry.is_dir():
                    stamps.append(f"{entry.name} {_identity(entry.stat())}")
                elif entry.name != "__pycache__":
                    folders.append(entry.path)
    return digest(sorted(stamps))


def _identity(status: os.stat_result) -> str:
    return f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
