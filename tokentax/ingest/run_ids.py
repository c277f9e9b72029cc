"""Give every run a unique id, and keep subagents pointing at their parents."""

import re
from collections import defaultdict
from itertools import takewhile
from pathlib import PurePath

from msgspec.structs import replace

from tokentax.table.records import Run

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def id_without_file_name(run: Run) -> str:
    """Return the run's id less any part that a reader took from the file's name, which a copy would not share."""
    path = PurePath(run.path)
    pieces = path.name.split(".")
    stems = [".".join(pieces[:end]) for end in range(len(pieces), 0, -1)]
    for name in (run.path, *stems, path.parent.name):
        if name and name in run.id:
            return run.id.partition(name)[2]
    return run.id


def with_unique_ids(runs: list[Run], merged: dict[Run, Run]) -> list[Run]:
    """Number the ids that repeat, as `id~2`, `id~3` and so on.

    `merged` maps each run that was dropped to the one that holds its calls, which takes over its subagents.
    """
    namesakes: dict[str, list[Run]] = defaultdict(list)
    for run in (*runs, *merged):
        namesakes[run.id].append(run)
    ids = _numbered_ids(runs, set(namesakes))
    renamed = []
    for run in runs:
        parent_id = run.parent_id
        if parent_id in namesakes:
            logged_parent = _nearest(run, namesakes[parent_id])
            parent = merged.get(logged_parent, logged_parent)
            parent_id = None if parent is run else ids[parent]
        renamed.append(replace(run, id=ids[run], parent_id=parent_id))
    return renamed


def _numbered_ids(runs: list[Run], logged_ids: set[str]) -> dict[Run, str]:
    ids = {}
    uses: dict[str, int] = defaultdict(int)
    for run in runs:
        uses[run.id] += 1
        if uses[run.id] == 1:
            ids[run] = run.id
            continue
        while f"{run.id}~{uses[run.id]}" in logged_ids:
            uses[run.id] += 1
        ids[run] = f"{run.id}~{uses[run.id]}"
    return ids


def _nearest(child: Run, candidates: list[Run]) -> Run:
    """Return, of the runs with the parent's id, the one whose file is closest to the child's."""
    return max(candidates, key=lambda run: (run is not child, _shared_chars(run.path, child.path)))


def _shared_chars(one: str, other: str) -> int:
    """Count the characters with which two paths open alike."""
    return len(list(takewhile(bool, map(str.__eq__, one, other))))
