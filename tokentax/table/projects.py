"""Name the project that a run worked on, and the files in it. All worktrees of a repository are one project."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from posixpath import basename

from tokentax.table.checkouts import Checkout, Checkouts
from tokentax.table.paths import normal_path, upwards
from tokentax.table.records import Run, lineage


class Projects:
    """The projects of some runs, from their logs alone."""

    def __init__(self, runs: Iterable[Run]) -> None:
        runs = list(runs)
        self._by_id = {run.id: run for run in runs}
        self._checkout_around = cache(Checkouts(runs).around)
        self._spellings = {normal_path(run.project): run.project for run in runs if run.project}
        self._places: dict[Run, tuple[str, str]] = {}
        self._files: dict[tuple[str, str], str] = {}
        self._mains = {self._place(run)[1] for run in runs} - {""}
        self._base_names = Counter(map(basename, self._mains))

    def of(self, run: Run) -> str | None:
        """Return the name of the run's project, if its log gives one: the main checkout's folder, where that shows."""
        main = self._place(run)[1]
        return self._spellings.get(main, main) or None

    def file(self, run: Run, path: str) -> str:
        """Return one name for a file, however a run spelled its path and in whichever worktree.

        A file of a project is named from the project's folder on, or from within it if there is only one project.
        """
        key = self._place(run)[0], path
        if key not in self._files:
            self._files[key] = self._file_name(normal_path(path, key[0]))
        return self._files[key]

    def _place(self, run: Run) -> tuple[str, str]:
        """Return the folder in which a run started and its project's, each empty if unknown.

        A subagent is in its parent's project, unless it started in what is known to be a repository.
        """
        if run not in self._places:
            folders = [normal_path(each.project) for each in lineage(run, self._by_id) if each.project] or [""]
            checkout = next(filter(None, map(self._checkout_around, folders)), None)
            self._places[run] = folders[0], checkout.main if checkout else folders[-1]
        return self._places[run]

    def _file_name(self, path: str) -> str:
        checkout = self._checkout_around(path.rpartition("/")[0]) or self._project_around(path)
        if checkout is None:
            return path
        inner, main = path.removeprefix(f"{checkout.folder}/"), checkout.main
        if main not in self._mains or self._base_names[basename(main)] > 1:
            return f"{main}/{inner}"
        return inner if len(self._mains) == 1 else f"{basename(main)}/{inner}"

    def _project_around(self, path: str) -> Checkout | None:
        """Return the innermost project that holds a file, of those that are not known to be repositories."""
        for folder in upwards(path.rpartition("/")[0]):
            if folder in self._mains:
                return Checkout(folder, folder)
        return None
