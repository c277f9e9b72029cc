"""Find the files to read: from the paths that a user typed, or where local agents keep their logs."""

import glob
import os
import stat
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tokentax.cache import ENTRIES, combined, digest, file_stamp
from tokentax.errors import TokentaxError
from tokentax.ingest.errors import cause_of, encodable
from tokentax.ingest.io.sqlite import LOG_SUFFIXES
from tokentax.table.records import Diagnostic

STDIN = "-"
_TOOL_FOLDERS = frozenset({".git", ".venv", "node_modules", "__pycache__"})
_DESKTOP_SESSIONS = (
    "local-agent-mode-sessions/*/*/local_*/.claude/projects",
    "local-agent-mode-sessions/*/*/agent/local_*/.claude/projects",
)


class Source(NamedTuple):
    """A file or a pipe to read."""

    path: str
    size: int = 0
    named: bool = True
    """The user named it, so it is expected to be a trace."""
    regular: bool = False
    """A file on disk. Anything else is a pipe, which can be read once, and only by this process."""
    stamp: str | None = None
    """For the cache. None for a pipe, and for a file that is being written."""


def find_sources(paths: Sequence[str | Path], diagnostics: list[Diagnostic]) -> list[Source]:
    """Return each file once, however many paths and links lead to it, in order of path."""
    search = _Search(diagnostics)
    for name in sorted({os.fspath(path) for path in paths}):
        search.add(name)
    return sorted(search.found.values())


def sources_stamp(sources: Sequence[Source], diagnostics: Sequence[Diagnostic]) -> str | None:
    """Return the stamp of all that `find_sources` found and passed over."""
    return combined(digest(sources, diagnostics), *(source.stamp for source in sources))


def _stamp_of(path: str, status: os.stat_result) -> str | None:
    """Return the stamp of a file, with the logs in which a SQLite database keeps its latest changes."""
    stamps = [file_stamp(status)]
    target = os.path.realpath(path) if os.path.islink(path) else path  # noqa: PTH114 (as with `stat` below)
    for suffix in LOG_SUFFIXES:
        with suppress(OSError):
            stamps.append(file_stamp(os.stat(target + suffix)))  # noqa: PTH116
    return combined(*stamps)


class _Search:
    """Collects files by their identity on disk, so that links and repeated paths add nothing."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        self.found: dict[object, Source] = {}
        self._folders: set[object] = set()
        self._diagnostics = diagnostics

    def add(self, name: str) -> None:
        """Add a file, a folder, a glob or standard input. Raise TokentaxError if it names nothing."""
        if name == STDIN:
            self.found[STDIN] = Source(STDIN)
            return
        if not os.path.lexists(name):
            name = os.path.expanduser(name)  # noqa: PTH111 (Path would raise for an unknown user)
        if os.path.lexists(name):
            self._visit(name, named=True)
            return
        if not glob.has_magic(name):
            raise TokentaxError(f"{encodable(name)}: no such file or folder")
        # Unlike the glob module, pathlib does not follow links under `**`, so a loop of them cannot trap it.
        anchor = Path(name).anchor
        try:
            pattern = str(Path(name).relative_to(anchor))
            matches = [str(match) for match in Path(anchor).glob(pattern) if ENTRIES not in match.parts]
        except (ValueError, OSError) as error:
            raise TokentaxError(f"{encodable(name)}: {cause_of(error)}") from None
        if not matches:
            raise TokentaxError(f"{encodable(name)}: no file matches this pattern")
        for match in sorted(matches):
            self._visit(match, named=False)

    def _visit(self, start: str, named: bool) -> None:
        """Add a file, or every file below a folder. Only a path that the user named is an error if unreadable."""
        pending = [start]
        while pending:
            path = pending.pop()
            is_named = named and path == start
            try:
                pending += self._look_at(path, is_named)
            except OSError as error:
                if is_named:
                    raise TokentaxError(f"{encodable(path)}: {cause_of(error)}") from None
                if isinstance(error, PermissionError):
                    self._diagnostics.append(Diagnostic(encodable(path), None, cause_of(error), "skipped_file"))
                else:
                    self._pass_over(path, cause_of(error))

    def _look_at(self, path: str, named: bool) -> list[str]:
        """Record a file, or return a folder's entries."""
        status = os.stat(path)  # noqa: PTH116 (several times faster than Path on large trees)
        identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
        regular = stat.S_ISREG(status.st_mode)
        if stat.S_ISDIR(status.st_mode):
            return self._entries(path, identity, named)
        if not (regular or named):
            self._pass_over(path, "not a regular file")
        elif identity not in self.found or (named and not self.found[identity].named):
            file = Source(path, status.st_size, named, regular=True, stamp=_stamp_of(path, status))
            self.found[identity] = file if regular else Source(path)
        return []

    def _entries(self, folder: str, identity: object, named: bool) -> list[str]:
        """Return the paths in a folder, last first, or none if it is not to be searched (again)."""
        if not named and Path(folder).name in _TOOL_FOLDERS:
            self._pass_over(folder, "a development tool's folder, not searched")
            return []
        if identity in self._folders or Path(folder).name == ENTRIES:
            return []
        self._folders.add(identity)
        with os.scandir(folder) as entries:
            # Links come after the rest, so that a file is met under its own name before any link to it.
            ordered = sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name))
        return [entry.path for entry in reversed(ordered)]

    def _pass_over(self, path: str, why: str) -> None:
        self._diagnostics.append(Diagnostic(encodable(path), None, why, "unrelated_file"))


class Location(NamedTuple):
    """A place where a harness writes traces."""

    harness: str
    path: Path
    exists: bool


def discover(home: Path, environ: Mapping[str, str]) -> list[Location]:
    """Return every place where local agents keep logs. Where a pattern matches nothing, the pattern stands for it.

    Only folders of traces are named, never those with settings or credentials.
    """

    def folder(variable: str, default: str) -> Path:
        return _expand_home(environ.get(variable) or f"~/{default}", home)

    configured = environ.get("CLAUDE_CONFIG_DIR", "").split(",")
    claude_roots = [_expand_home(path, home) for path in configured if path.strip()]
    if not claude_roots:
        claude_roots = [home / ".claude", folder("XDG_CONFIG_HOME", ".config") / "claude"]
    codex = folder("CODEX_HOME", ".codex")
    opencode = folder("XDG_DATA_HOME", ".local/share") / "opencode"

    locations = []
    for root in claude_roots:
        locations += _locations("claude-code", root, "projects")
    desktop = [
        home / "Library/Application Support/Claude",
        folder("APPDATA", "AppData/Roaming") / "Claude",
        *_matches(folder("LOCALAPPDATA", "AppData/Local"), "Packages/*Claude*/LocalCache/Roaming/Claude"),
        folder("XDG_CONFIG_HOME", ".config") / "Claude",
    ]
    locations += _desktop_locations(desktop)
    locations += _locations("codex", codex, "sessions")
    locations += _locations("codex", codex, "archived_sessions")
    locations += _locations("gemini-cli", folder("GEMINI_CLI_HOME", "") / ".gemini", "tmp/*/chats")
    locations += _locations("pi", folder("PI_CODING_AGENT_DIR", ".pi/agent"), "sessions")
    for pattern in ("opencode*.db", "storage/session", "storage/message", "storage/part"):
        locations += _locations("opencode", opencode, pattern)
    locations += _locations("deepseek-harness", folder("DSH_HOME", ".dsh"), "sessions")
    locations += _locations("copilot-cli", folder("COPILOT_HOME", ".copilot"), "session-state/*/events.jsonl")
    qwen = folder("QWEN_RUNTIME_DIR" if environ.get("QWEN_RUNTIME_DIR") else "QWEN_HOME", ".qwen")
    for pattern in ("projects/*/chats", "projects/*/subagents"):
        locations += _locations("qwen-code", qwen, pattern)
    return locations


def _expand_home(path: str, home: Path) -> Path:
    path = path.strip()
    if path == "~" or path.startswith("~/"):
        return home / path[2:]
    return Path(path)


def _desktop_locations(roots: list[Path]) -> list[Location]:
    """Return the transcripts of Claude Desktop's agent sessions, or else where this system would keep them.

    Each session has a Claude Code folder of its own, beside the user's files, which are never searched.
    """
    found = []
    for root in roots:
        for pattern in _DESKTOP_SESSIONS:
            found += _matches(root, pattern)
    if found:
        return [Location("claude-code", path, exists=True) for path in found]
    usual = {"darwin": roots[0], "win32": roots[1]}.get(sys.platform, roots[-1])
    return [Location("claude-code", usual / _DESKTOP_SESSIONS[0], exists=False)]


def _matches(root: Path, pattern: str) -> list[Path]:
    try:
        return sorted(root.glob(pattern))
    except OSError:
        return []


def _locations(harness: str, root: Path, pattern: str) -> list[Location]:
    found = _matches(root, pattern)
    if not found:
        return [Location(harness, root / pattern, exists=False)]
    return [Location(harness, path, exists=True) for path in found]
