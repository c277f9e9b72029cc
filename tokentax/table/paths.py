"""Spell the paths of any machine in one way, without asking the file system."""

import posixpath
import re
from collections.abc import Iterator

HOME = r"(?:/home/[^/]+|(?:[A-Z]:)?/Users/[^/]+|/root)"

_HOME = re.compile(rf"{HOME}(?=/|$)")
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\|//")
_DRIVE = re.compile(r"(?://\?/)?([A-Za-z]):(?=/)")
_SHELL_DRIVE = re.compile(r"(?:/mnt)?/([A-Za-z]):?(?=/)")


def normal_path(path: str, folder: str = "") -> str:
    """Return a path with forward slashes and a capital drive letter, as seen from a folder that is spelled so."""
    on_windows = _WINDOWS.match(folder)
    if on_windows or _WINDOWS.match(path):
        path = path.replace("\\", "/")
    drive = _DRIVE.match(path) or (on_windows and _SHELL_DRIVE.match(path))
    if drive:
        return f"{drive[1].upper()}:{posixpath.normpath(path[drive.end() :])}"
    if path.startswith("~/"):
        return posixpath.normpath((home_of(folder) or "~") + path[1:])
    return posixpath.normpath(posixpath.join(folder, path))


def home_of(path: str) -> str | None:
    """Return the home folder that a path is or lies in."""
    home = _HOME.match(path)
    return home[0] if home else None


def upwards(path: str) -> Iterator[str]:
    """Yield a path and the folders above it, nearest first, without the root."""
    while path:
        yield path
        path = path.rpartition("/")[0]
