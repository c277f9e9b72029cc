"""Get the results of independent pieces of analysis: from the cache, or else on several cores where that pays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from tokentax.cache import Cache
from tokentax.parallel import affordable_forks, parallel_map
from tokentax.table.pickling import RunPickler
from tokentax.table.records import Run

Result = TypeVar("Result")

_MIN_SHARED_CALLS = 500
"""Workers are started only if they would take jobs of this many calls off this process."""


@dataclass(frozen=True)
class Job(Generic[Result]):
    """A function of no arguments that changes nothing."""

    work: Callable[[], Result]
    runs: Sequence[Run]
    """The runs that it works on, to which its result may refer."""
    stamp: str | None
    """That of all that the result depends on, these runs included. It is also the result's slot."""

    def pickled_result(self) -> bytes:
        return RunPickler(self.runs).dumps(self.work())


def results_of(
    jobs: Sequence[Job[Result]], cache: Cache, meanwhile: Callable[[], object] | None = None
) -> list[Result]:
    """Return each job's result, and keep the new ones in the cache. `meanwhile` is as for `parallel_map`."""
    contents = {number: cache.load(job.stamp, job.stamp) for number, job in enumerate(jobs)}
    missing = [number for number, content in contents.items() if content is None]
    sizes = sorted(sum(len(run.calls) for run in jobs[number].runs) for number in missing)
    shared_calls = sum(sizes if meanwhile else sizes[:-1])
    if shared_calls >= _MIN_SHARED_CALLS and (forks := affordable_forks()) > 1:
        processes = min(len(missing), forks)
        outputs = parallel_map(Job.pickled_result, [jobs[number] for number in missing], processes, meanwhile)
        contents |= dict(zip(missing, outputs, strict=True))

    results = []
    for number, job in enumerate(jobs):
        pickler, content = RunPickler(job.runs), contents[number]
        results.append(job.work() if content is None else pickler.loads(content))
        if number in missing and job.stamp:
            cache.save(job.stamp, job.stamp, content or pickler.dumps(results[-1]))
    return results
