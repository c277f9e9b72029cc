"""Apply a function to many items on several cores.

The executor is loky's. Unlike the standard library's, it neither forks nor imports the caller's main module, so a
script needs no `__main__` guard on any platform.
"""

import gc
import os
import pickle
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

MAX_PROCESSES = 8
_CHUNKS_PER_PROCESS = 200
_NO_WORKERS = (BrokenExecutor, OSError, NotImplementedError, AssertionError)
"""A worker died, the system has no semaphores, or this is a daemon process, which may have no children."""
_SAFE_PATH = "PYTHONSAFEPATH"
"""Keeps a new interpreter from importing a module of the current folder, which may hold a stranger's traces."""


def usable_cores() -> int:
    """Return the number of cores that this process may use, up to MAX_PROCESSES."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_PROCESSES)


def parallel_map(function: Callable[[Item], Output], items: Sequence[Item], processes: int) -> Iterator[Output]:
    """Yield `function(item)` for each item in order, computed by worker processes. What they cannot do is done here."""
    from loky import ProcessPoolExecutor
    from loky.backend.process import LokyProcess

    LokyProcess.kill = LokyProcess.terminate  # loky 3.7 calls `kill` where `pgrep` is missing, but does not define it.
    warnings.filterwarnings("ignore", module="loky")  # It warns of that, and when it replaces a worker that has grown.
    size = 1 + len(items) // (processes * _CHUNKS_PER_PROCESS)
    chunks = [items[start : start + size] for start in range(0, len(items), size)]
    done = 0
    with suppress(*_NO_WORKERS), ExitStack() as stack:
        with _settings_to_inherit():
            settings = os.getpid(), gc.get_threshold()
            executor = ProcessPoolExecutor(processes, initializer=_prepare, initargs=settings, env={_SAFE_PATH: "1"})
            stack.callback(lambda: executor.shutdown(kill_workers=done < len(items)))
            # `executor.map` would cancel its futures on Ctrl-C, after which loky fails to kill the workers.
            futures = deque(executor.submit(_pickled_outputs, function, chunk) for chunk in chunks)
        while futures:
            outputs = pickle.loads(futures.popleft().result())
            done += len(outputs)
            yield from outputs
    yield from map(function, items[done:])


@contextmanager
def _settings_to_inherit() -> Iterator[None]:
    """Give the processes that start in the block, loky's own too, a safe import path and deafness to Ctrl-C."""
    with ExitStack() as stack:
        if not os.environ.get(_SAFE_PATH):
            os.environ[_SAFE_PATH] = "1"
            stack.callback(os.environ.pop, _SAFE_PATH, None)
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _prepare(parent: int, gc_thresholds: tuple[int, int, int]) -> None:
    """Make a worker collect garbage as its parent does, leave Ctrl-C to it, and exit if it is killed."""

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    gc.set_threshold(*gc_thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # Elsewhere, an orphan keeps its parent's id.
        threading.Thread(target=exit_with_parent, daemon=True).start()


def _pickled_outputs(function: Callable[[Item], Output], items: Sequence[Item]) -> bytes:
    """Return the outputs as bytes. loky's own pickler is several times slower on many small records."""
    return pickle.dumps(list(map(function, items)))
