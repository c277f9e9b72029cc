"""Apply a function to many items on several cores.

The executor is loky's. Unlike the standard library's, it neither forks nor imports the caller's main module, so a
script needs no `__main__` guard on any platform.
"""

import gc
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Batch = list[int]
"""The positions of items that go to one process together."""

MAX_PROCESSES = 8
_BATCHES_PER_PROCESS = 50

_CHILD_ENVIRONMENT = {
    "PYTHONSAFEPATH": "1",  # Or a `random.py` in the current folder would be imported while a child starts.
    "PYTHONWARNINGS": "ignore",
}


def usable_cores() -> int:
    """Return the number of cores that this process may use, up to MAX_PROCESSES."""
    if hasattr(os, "sched_getaffinity"):
        return min(len(os.sched_getaffinity(0)), MAX_PROCESSES)
    return min(os.cpu_count() or 1, MAX_PROCESSES)


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    processes: int,
    weight: Callable[[Item], float] = lambda item: 1,
    on_done: Callable[[Item], None] = lambda item: None,
    local_function: Callable[[Item], Result] | None = None,
) -> list[Result]:
    """Return `[function(item) for item in items]`, computed by `processes` processes, of which this is one.

    The function, items and results must be picklable. `weight` estimates an item's share of the work. `on_done` is
    called in this thread for each finished item. This process calls `local_function`, if given, in place of `function`.

    Whatever a worker fails to deliver is computed here. So a worker that dies or cannot start costs only time, an
    exception is raised as it would be with one process, and the function must be safe to call twice on an item.
    """
    results: dict[int, Result] = {}
    submitted: deque[tuple[Batch, Future[Path]]] = deque()

    def compute(batch: Batch) -> None:
        for index in batch:
            results[index] = (local_function or function)(items[index])
            on_done(items[index])

    def receive(batch: Batch, future: Future[Path]) -> None:
        if future.exception():
            compute(batch)
            return
        for index, result in zip(batch, _load_results(future.result()), strict=True):
            results[index] = result
            on_done(items[index])

    processes = min(processes, len(items))
    own, shared = _share_out([weight(item) for item in items], processes)
    with ExitStack() as stack:
        if shared:
            with suppress(Exception):  # No semaphores, no temporary folder, or a daemon, which may have no children.
                executor, folder = stack.enter_context(_worker_pool(processes - 1))
                for batch in shared:
                    path = folder / str(batch[0])
                    future = executor.submit(_save_results, function, [items[index] for index in batch], path)
                    submitted.append((batch, future))
        own += shared[len(submitted) :]

        for batch in own:
            compute(batch)
            while submitted and submitted[0][1].done():
                receive(*submitted.popleft())
        while submitted and submitted[-1][1].cancel():  # Take back what no worker has begun.
            batch, _ = submitted.pop()
            compute(batch)
        while submitted:
            receive(*submitted.popleft())
    return [results[index] for index in range(len(items))]


def _share_out(weights: list[float], processes: int) -> tuple[list[Batch], list[Batch]]:
    """Return the batches for this process and those for the workers, so that each process gets about equal weight."""
    if processes <= 1:
        return [list(range(len(weights)))], []
    own: list[Batch] = []
    shared: list[Batch] = []
    own_weight = weight_per_worker = 0.0
    for batch in _batches(weights, sum(weights) / (processes * _BATCHES_PER_PROCESS)):
        batch_weight = sum(weights[index] for index in batch)
        if own_weight <= weight_per_worker:
            own.append(batch)
            own_weight += batch_weight
        else:
            shared.append(batch)
            weight_per_worker += batch_weight / (processes - 1)
    return own, shared


def _batches(weights: list[float], least_weight: float) -> Iterator[Batch]:
    """Yield the items, heaviest first, with light ones grouped so that they share the cost of a message."""
    batch: Batch = []
    batch_weight = 0.0
    for index in sorted(range(len(weights)), key=weights.__getitem__, reverse=True):
        batch.append(index)
        batch_weight += weights[index]
        if batch_weight >= least_weight:
            yield batch
            batch, batch_weight = [], 0.0
    if batch:
        yield batch


def _save_results(function: Callable[[Item], Result], items: list[Item], path: Path) -> Path:
    """Compute a batch in a worker, and write the results to a file.

    Large results do not go through the executor's pipe: it waits for ever on a message whose sender was killed half-way
    through, and it drains slowly while the main process is busy.
    """
    with path.open("wb") as file:
        pickle.dump([function(item) for item in items], file, pickle.HIGHEST_PROTOCOL)
    return path


def _load_results(path: Path) -> Any:
    results = pickle.loads(path.read_bytes())
    path.unlink()
    return results


@contextmanager
def _worker_pool(workers: int) -> Iterator[tuple[Executor, Path]]:
    """Yield a running executor and a private folder for its results. An exception ends the workers at once."""
    from multiprocessing import Pipe

    from loky import ProcessPoolExecutor
    from loky.backend import get_context
    from loky.backend.process import LokyProcess

    LokyProcess.kill = LokyProcess.terminate  # loky 3.7 calls `kill` where `pgrep` is missing, but never implements it.
    if getattr(sys, "frozen", False):
        raise RuntimeError("a frozen program has no interpreter to start")
    worker_end, parent_end = Pipe(duplex=False)
    with worker_end, parent_end, tempfile.TemporaryDirectory(prefix="tokentax-") as folder, ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="loky")  # It warns of restarted workers, and if `pgrep` is missing.
        with _settings_for_children():
            executor = ProcessPoolExecutor(
                workers,
                context=get_context("loky"),
                initializer=_prepare_worker,
                initargs=(worker_end, folder, gc.get_threshold()),
                env=_CHILD_ENVIRONMENT,
            )
            stack.callback(executor.shutdown)
            executor.submit(int)  # The first task starts the processes.
        try:
            yield executor, Path(folder)
        except BaseException:
            parent_end.close()
            raise


@contextmanager
def _settings_for_children() -> Iterator[None]:
    """Set what new processes must inherit from their first instruction: their environment, and deafness to Ctrl-C.

    The executor's own `env` does not reach the resource trackers that it starts beside the workers. This process is
    deaf too, for the moment that the block takes.
    """
    with ExitStack() as stack:
        for name, value in _CHILD_ENVIRONMENT.items():
            if name in os.environ:
                stack.callback(os.environ.update, {name: os.environ[name]})
            else:
                stack.callback(os.environ.pop, name, None)
            os.environ[name] = value
        handler = signal.getsignal(signal.SIGINT)
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def _prepare_worker(pipe: Any, folder: str, gc_thresholds: tuple[int, int, int]) -> None:
    """Make a worker leave Ctrl-C to its parent, and exit when the parent closes the pipe or is killed."""
    from multiprocessing.connection import wait

    def exit_with_parent() -> None:
        wait([pipe])
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not pass this on from the parent.
    gc.set_threshold(*gc_thresholds)
    threading.Thread(target=exit_with_parent, daemon=True).start()
