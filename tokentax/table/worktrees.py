"""Tell from a folder's path that it is a git worktree, and name a repository by its URL."""

import re
from typing import NamedTuple

from tokentax.table.paths import HOME, home_of

_BRANCH = r"(?:(?:feat|feature|fix|bugfix|hotfix|chore|refactor|release)/)?[^/]+"
"""A worktree's name. That of a branch such as `fix/login` makes two folders."""
_POOLED = (
    re.compile(r"(?P<pool>.*/\.codex/worktrees)/[^/]+/(?P<name>[^/]+)"),
    re.compile(r"(?P<pool>.*/(?:\.cursor/worktrees|\.windsurf/worktrees|conductor/workspaces))/(?P<name>[^/]+)/[^/]+"),
    re.compile(rf"(?P<pool>{HOME}/\.(?:claude-)?worktrees)/(?P<name>[^/]+)/[^/]+"),
)
_INSIDE = re.compile(r"(.+)/(?:\.(?:claude|gemini)/worktrees|\.claude-worktrees|\.conductor)/[^/]+")
_BESIDE = re.compile(rf"(.*[^/])\.worktrees/{_BRANCH}")
_INSIDE_OR_AMONG = re.compile(rf"(.+)/\.worktrees/{_BRANCH}")
_BY_HABIT = re.compile(rf"(.*[^/_])(?:/worktrees|(?:-|__?)(?:worktrees|wt))/{_BRANCH}")
_URL = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]+)(?::\d+(?=/))?[:/]+([^?#]+?)(?:\.git)?/*(?:[?#].*)?")


class Worktree(NamedTuple):
    """What a worktree's path shows of its repository."""

    main: str
    """The main checkout or, if `pooled`, a made-up folder with the same base name."""
    pooled: bool = False
    """It lies where a tool keeps the worktrees of all repositories."""


class Layouts:
    """The places where tools and people put worktrees. The folders in which runs started settle the doubtful ones."""

    def __init__(self, folders: set[str]) -> None:
        self._folders = folders
        self._containers = {folder.rpartition("/")[0] for folder in folders} - folders

    def worktree_at(self, folder: str) -> Worktree | None:
        """Return the worktree whose top folder this is, if its path shows one."""
        if not any(hint in folder for hint in ("worktrees/", "conductor/", "wt/")):
            return None
        if folder.rpartition("/")[0] in self._folders:  # A run started there, so this is inside a worktree.
            return None
        for layout in _POOLED:
            found = layout.fullmatch(folder)
            if found:
                return Worktree(f"{found['pool']}/{found['name']}", pooled=True)
        main = self._main_of(folder)
        return Worktree(main) if main and main != home_of(main) else None

    def _main_of(self, folder: str) -> str | None:
        found = _INSIDE.fullmatch(folder) or _BESIDE.fullmatch(folder)
        if found:
            return found[1]
        found = _INSIDE_OR_AMONG.fullmatch(folder)
        if found and found[1] not in self._containers:
            return found[1]
        found = _BY_HABIT.fullmatch(folder)
        if found and found[1] in self._folders:
            return found[1]
        return None


def repository_name(url: object) -> str | None:
    """Return a remote's URL as `host/owner/name`, whatever its protocol, and without the credentials in it."""
    found = _URL.fullmatch(url[:500]) if isinstance(url, str) else None
    return f"{found[1]}/{found[2]}".lower() if found else None
