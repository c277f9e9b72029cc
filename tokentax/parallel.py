"""Apply a function to many items on several cores.

The executor is loky's. Unlike the standard library's, it neither forks nor imports the caller's main module, so a
script needs no `__main__` guard on any platform.
"""

import gc
import os
import pickle
import signal
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

MAX_PROCESSES = 8
_CHUNKS_PER_PROCESS = 200
_IDLE_S = 10
"""A worker with nothing to do for so long exits, as it must if its parent was killed."""
_NO_WORKERS = (BrokenExecutor, OSError, NotImplementedError, AssertionError)
"""A worker died, the system has no semaphores, or this is a daemon process, which may have no children."""


def usable_cores() -> int:
    """Return the number of cores that this process may use, up to MAX_PROCESSES."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_PROCESSES)


def parallel_map(function: Callable[[Item], Output], items: Sequence[Item], processes: int) -> Iterator[Output]:
    """Yield `function(item)` for each item in order, computed by worker processes. What they cannot do is done here."""
    from loky import ProcessPoolExecutor
    from loky.backend.process import LokyProcess

    LokyProcess.kill = LokyProcess.terminate  # loky 3.7 calls `kill` where `pgrep` is missing, but does not define it.
    warnings.filterwarnings("ignore", module="loky")  # It warns of that, and when it replaces an idle worker.
    done = 0
    chunk_size = 1 + len(items) // (processes * _CHUNKS_PER_PROCESS)
    with suppress(*_NO_WORKERS), _safe_import_path():
        executor = ProcessPoolExecutor(processes, timeout=_IDLE_S, initializer=_prepare, initargs=gc.get_threshold())
        try:
            # `executor.map` would cancel its futures on Ctrl-C, after which loky fails to kill the workers.
            chunks = (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))
            futures = deque(executor.submit(_pickled_outputs, function, chunk) for chunk in chunks)
            while futures:
                outputs = pickle.loads(futures.popleft().result())
                done += len(outputs)
                yield from outputs
        finally:
            executor.shutdown(kill_workers=done < len(items))
    yield from map(function, items[done:])


@contextmanager
def _safe_import_path() -> Iterator[None]:
    """Keep processes that start in the block from importing a module of the current folder, which may hold traces."""
    before = os.environ.get("PYTHONSAFEPATH")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHONSAFEPATH"]
        else:
            os.environ["PYTHONSAFEPATH"] = before


def _prepare(*gc_thresholds: int) -> None:
    """Make a worker collect garbage as its parent does, and leave Ctrl-C to the parent."""
    gc.set_threshold(*gc_thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _pickled_outputs(function: Callable[[Item], Output], items: Sequence[Item]) -> bytes:
    """Return the outputs as bytes. loky's own pickler is several times slower on many small records."""
    return pickle.dumps(list(map(function, items)))
