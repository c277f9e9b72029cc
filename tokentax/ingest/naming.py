"""Give every run a unique id, and keep subagents pointing at their parents."""

import re
from collections import Counter, defaultdict
from itertools import takewhile
from pathlib import PurePath

from tokentax.ingest.drafts import Run

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def label(run: Run) -> str:
    """The run's id less any part that a reader took from the file's name, which a copy of the file would not share."""
    path = PurePath(run.path)
    pieces = path.name.split(".")
    stems = (".".join(pieces[:end]) for end in range(len(pieces), 0, -1))
    for name in (run.path, *stems, path.parent.name):
        if name and name in run.id:
            return run.id.partition(name)[2]
    return run.id


class RunNames:
    """Remembers which runs were merged into others."""

    def __init__(self) -> None:
        self._merged: list[Run] = []
        self._heirs: dict[int, Run] = {}

    def replace(self, run: Run, heir: Run) -> None:
        self._merged.append(run)
        self._heirs[id(run)] = heir

    def current(self, run: Run) -> Run:
        """The run that now holds this one's calls."""
        return self._heirs.get(id(run), run)

    def settle(self, runs: list[Run]) -> None:
        """Number the ids that repeat, as `id~2`, `id~3` and so on."""
        namesakes: defaultdict[str | None, list[Run]] = defaultdict(list)
        for run in (*runs, *self._merged):
            namesakes[run.id].append(run)
        family = [(run, _nearest(run, namesakes[run.parent_id])) for run in runs if run.parent_id in namesakes]
        uses: Counter[str] = Counter()
        for run in runs:
            base = run.id
            uses[base] += 1
            while uses[base] > 1 and (run.id == base or run.id in namesakes):
                uses[base] += run.id != base
                run.id = f"{base}~{uses[base]}"
        for child, logged_parent in family:
            parent = self.current(logged_parent)
            child.parent_id = None if parent is child else parent.id


def _nearest(child: Run, candidates: list[Run]) -> Run:
    """Of several runs with the parent's id, the one whose file is closest to the child's."""
    if len(candidates) == 1:
        return candidates[0]

    def closeness(run: Run) -> tuple[bool, int]:
        pairs = zip(run.path, child.path, strict=False)
        return run is not child, sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

    return max(candidates, key=closeness)
