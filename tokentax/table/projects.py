"""Name the project that a run worked on, and the files in it."""

import posixpath
from collections.abc import Iterable

from tokentax.table.records import Run


class Projects:
    """The projects of some runs."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._names = {run.project for run in runs if run.project}

    def of(self, run: Run) -> str | None:
        """Return the name of the run's project, if its log gives one."""
        return run.project

    def file(self, run: Run, path: str) -> str:
        """Return one name for a file, however a run spelled its path.

        A file of a project is named from the project's folder on, or from within it if there is only one project.
        """
        folder = run.project or "."
        path = posixpath.normpath(posixpath.join(folder, path))
        if not path.startswith(f"{folder}/"):
            return path
        inner = path.removeprefix(f"{folder}/")
        return inner if len(self._names) == 1 else f"{posixpath.basename(folder)}/{inner}"
