"""Work out from the logs which folders are checkouts of one repository."""

from collections import defaultdict
from posixpath import basename
from typing import NamedTuple

from tokentax.table.paths import home_of, normal_path, upwards
from tokentax.table.records import Run
from tokentax.table.worktrees import Layouts


class Checkout(NamedTuple):
    """A copy of a repository."""

    folder: str
    main: str
    """The main checkout's folder. If no log shows it, a name that ends as it does."""


class Checkouts:
    """The checkouts that some runs give evidence of: by their paths, their logged worktrees and their remotes."""

    def __init__(self, runs: list[Run]) -> None:
        remotes: dict[str, set[str]] = {}
        origins: dict[str, str] = {}
        for run in runs:
            origins.update({normal_path(folder): normal_path(origin) for folder, origin in run.worktrees})
            if run.project:
                remotes.setdefault(normal_path(run.project), set()).update(filter(None, [run.repository]))
        folders = {*remotes, *origins, *origins.values()}
        self._layouts = Layouts(folders)
        self._origins: dict[str, str] = {}
        """For each checkout, the one that it is a worktree of, or else itself."""
        self._pooled: dict[str, str] = {}
        """For each pooled worktree, the name that its path gives the repository."""
        self._remotes: dict[str, set[str]] = defaultdict(set)
        """By main checkout."""
        for folder in sorted(folders):
            self._add_by_path(folder)
        for folder, origin in sorted(origins.items()):
            self._add_logged(folder, origin)
        for folder in sorted(remotes, key=lambda folder: (len(folder), folder)):
            if remotes[folder] and folder != home_of(folder):
                self._add_by_remote(folder, remotes[folder])
        self._join_by_remote()
        self._join_by_name(folders)
        self._join_unvisited()

    def around(self, path: str) -> Checkout | None:
        """Return the innermost checkout that a path is or lies in, though no run may have started there."""
        for folder in upwards(path):
            if folder in self._origins:
                return Checkout(folder, self._main(folder))
            worktree = self._layouts.worktree_at(folder)
            if worktree:
                return Checkout(folder, self._main(worktree.main))
        return None

    def _main(self, folder: str) -> str:
        while self._origins.get(folder, folder) != folder:
            folder = self._origins[folder]
        return folder

    def _join(self, folder: str, origin: str) -> None:
        """Make one checkout a worktree of another. Linking to the main one keeps out loops."""
        main = self._main(origin)
        self._origins[main] = self._origins[folder] = main

    def _add_by_path(self, path: str) -> None:
        for folder in upwards(path):
            worktree = self._layouts.worktree_at(folder)
            if worktree and worktree.pooled:
                self._pooled[folder] = worktree.main
                self._origins.setdefault(folder, folder)
            elif worktree:
                self._join(folder, worktree.main)

    def _add_logged(self, folder: str, origin: str) -> None:
        """Add a worktree that a session made from a folder. That may be a subfolder, so a telling path comes first."""
        if self._main(folder) == folder and origin != home_of(origin):
            outer = self.around(origin)
            self._join(folder, outer.main if outer else origin)

    def _add_by_remote(self, folder: str, remotes: set[str]) -> None:
        """Add a folder that is somewhere in a checkout of these remotes. One inside another repository stays apart."""
        outer = self.around(folder)
        if outer and (not self._remotes[outer.main] or self._remotes[outer.main] & remotes):
            self._remotes[outer.main] |= remotes
            return
        top = _top_of(folder, remotes)
        if outer and len(top) <= len(outer.folder):
            top = folder
        self._origins[top] = top
        self._remotes[top] |= remotes

    def _join_by_remote(self) -> None:
        """Join the checkouts of each remote. A folder that has held several repositories joins no other."""
        clones = defaultdict(list)
        for folder, remotes in self._remotes.items():
            for remote in remotes:
                clones[remote].append(folder)
        for remote, folders in sorted(clones.items()):
            main = min(folders, key=lambda folder: self._rank(folder, remote))
            for folder in folders:
                if len(self._remotes[folder]) == 1:
                    self._join(folder, main)

    def _rank(self, folder: str, remote: str) -> tuple[bool, bool, int, int, str]:
        """Order a remote's checkouts so that the likeliest main one is first."""
        is_renamed = not _is_named_after(folder, {remote})
        return folder in self._pooled, is_renamed, len(self._remotes[folder]), len(folder), folder

    def _join_by_name(self, folders: set[str]) -> None:
        """Join each remaining pooled worktree to the checkout that it is named after, unless there is a doubt."""
        namesakes = defaultdict(set)
        for folder in folders:
            outer = self.around(folder)
            main = outer.main if outer else folder
            if main not in self._pooled and "/" in main:
                namesakes[basename(main)].add(main)
        strays = {folder: name for folder, name in self._pooled.items() if self._main(folder) == folder}
        pooled_remotes: dict[str, set[str]] = defaultdict(set)
        for folder, name in strays.items():
            pooled_remotes[basename(name)] |= self._remotes[folder]
        for folder, name in strays.items():
            remotes = self._remotes[folder]
            mains = [main for main in namesakes[basename(name)] if home_of(main) in (None, home_of(folder))]
            if remotes:  # A checkout with the same remote was joined already.
                mains = [main for main in mains if not self._remotes[main]]
            is_clear = len(mains) == 1 and len(pooled_remotes[basename(name)]) <= 1
            self._join(folder, mains[0] if is_clear else min(remotes, default=name))

    def _join_unvisited(self) -> None:
        """Give the pooled worktrees in which no run started the main checkout that all their namesakes have."""
        mains_by_name = defaultdict(set)
        for folder, name in self._pooled.items():
            mains_by_name[name].add(self._main(folder))
        for name, found in mains_by_name.items():
            if len(found) == 1:
                self._join(name, found.pop())


def _top_of(folder: str, remotes: set[str]) -> str:
    """Return the folder at or above this one that is named after its repository, or else this one."""
    for outer in upwards(folder):
        if outer == home_of(outer):
            break
        if _is_named_after(outer, remotes):
            return outer
    return folder


def _is_named_after(folder: str, remotes: set[str]) -> bool:
    return basename(folder).lower() in map(basename, remotes)
