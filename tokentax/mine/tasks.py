"""Decide which runs are tries of the same task, since those are not independent evidence, and pick runs by task."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from hashlib import blake2b

from msgspec.structs import replace

from tokentax.errors import TokentaxError
from tokentax.mine.thresholds import Thresholds
from tokentax.table.records import Run, lineage


def task_keys(runs: Sequence[Run], task_from: str | None = None) -> dict[str, str]:
    """Return each run's task, by run id.

    It is what `task_from` finds in the path, else the logged task, else the first message, else the run itself.
    A subagent works on its parent's task.
    """
    pattern = None
    if task_from:
        pattern = _compile(task_from)
        if not any(pattern.search(run.path) for run in runs):
            raise TokentaxError(f"--task-from {task_from!r} matches no trace's path, such as {runs[0].path}")
    own_keys = {run.id: _own_key(run, pattern) for run in runs}
    return {run_id: own_keys[root_id] for run_id, root_id in root_ids(runs).items()}


def root_ids(runs: Sequence[Run]) -> dict[str, str]:
    """Return each run's furthest ancestor among the runs, by run id. That is itself unless it is a subagent."""
    by_id = {run.id: run for run in runs}
    return {run.id: lineage(run, by_id)[-1].id for run in runs}


def stable_order(key: str) -> bytes:
    """Return a sort key that gives an arbitrary order, the same on every machine."""
    return blake2b(key.encode("utf-8", "replace"), digest_size=8).digest()


def split_by_task(runs: Sequence[Run], task_of: Mapping[str, str]) -> Iterator[tuple[list[Run], list[Run]]]:
    """Deal the tasks into folds. Yield, for each fold, the runs of all other tasks and the runs of its own."""
    tasks = sorted({task_of[run.id] for run in runs}, key=stable_order)
    for fold in range(min(Thresholds.FOLDS, len(tasks))):
        held_out_tasks = set(tasks[fold :: Thresholds.FOLDS])
        training = []
        held_out = []
        for run in runs:
            if task_of[run.id] in held_out_tasks:
                held_out.append(run)
            else:
                training.append(run)
        yield training, held_out


def count_calls(runs: Sequence[Run]) -> int:
    return sum(len(run.calls) for run in runs)


def sample_runs(runs: Sequence[Run], task_of: Mapping[str, str]) -> list[Run]:
    """Return the runs to learn from: all of them, or for a large agent the starts of as many as fit in the sample.

    Their order owes nothing to file names: the first run of each task, then the second, and so on.
    """
    tries: Counter[str] = Counter()
    ranks = {}
    for run in runs:
        task = task_of[run.id]
        ranks[run.id] = (tries[task], stable_order(task))
        tries[task] += 1
    ranked = sorted(runs, key=lambda run: ranks[run.id])
    room = Thresholds.SAMPLE_CALLS
    if count_calls(runs) <= room:
        return ranked

    calls_per_run = max(Thresholds.SAMPLE_CALLS_PER_RUN, room // len(runs))
    sample = []
    for run in ranked:
        if room <= 0:
            break
        start = replace(run, calls=run.calls[:calls_per_run])
        sample.append(start)
        room -= len(start.calls)
    return sample


def _compile(task_from: str) -> re.Pattern[str]:
    try:
        return re.compile(task_from)
    except re.error as error:
        raise TokentaxError(f"--task-from {task_from!r} is not a regular expression: {error}") from None


def _own_key(run: Run, pattern: re.Pattern[str] | None) -> str:
    if pattern and (found := pattern.search(run.path)):
        return "/".join(found.groups(default="")) or found[0]
    if run.task is not None:
        return run.task
    for call in run.calls:
        words = (call.user_text or "").split()
        if words:
            return f"prompt-{stable_order(' '.join(words)).hex()}"
    return f"run-{run.id}"
