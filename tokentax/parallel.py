"""Apply a function to many items on several cores.

Where that is safe, workers are forked, which is quick and lets them see this process's data. Elsewhere the executor is
loky's, which does not import the caller's main module. So a script needs no `__main__` guard on any platform.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")
Output = TypeVar("Output")

MAX_PROCESSES = 8
_CHUNKS_PER_PROCESS = 200
_MAX_COPIED_BYTES = 10**9
"""Forked workers come to hold their own copies of the memory that they read."""
_SAFE_PATH = "PYTHONSAFEPATH"
"""Keeps a new interpreter from importing a module of the current folder, which may hold a stranger's traces."""

_job: tuple[Callable[[Any], Any], Sequence[Any]]
"""In a worker, the function and all the items."""


def usable_cores() -> int:
    """Return the number of cores that this process may use, up to MAX_PROCESSES."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_PROCESSES)


def can_fork() -> bool:
    """Return whether this is Linux, and there is no other thread, not even a library's own, that might hold a lock."""
    with suppress(OSError):
        return sys.platform == "linux" and len(list(Path("/proc/self/task").iterdir())) == 1
    return False


def affordable_forks() -> int:
    """Return how many workers may share the data that this process holds. Fewer than two means none."""
    if not can_fork():
        return 0
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    return min(usable_cores(), _MAX_COPIED_BYTES // (resident_pages * os.sysconf("SC_PAGE_SIZE")))


def parallel_map(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    processes: int,
    meanwhile: Callable[[], object] | None = None,
) -> Iterator[Output]:
    """Yield `function(item)` for each item in order, computed by worker processes. What they cannot do is done here.

    `meanwhile` is work that this process gets ahead with if the workers start. The caller must not count on it.
    """
    from concurrent.futures import BrokenExecutor

    size = 1 + len(items) // (processes * _CHUNKS_PER_PROCESS)
    chunks = [slice(start, start + size) for start in range(0, len(items), size)]
    start_workers = _forked_workers if can_fork() else _fresh_workers
    done = 0
    # A worker died, the system has no semaphores, or this is a daemon process, which may have no children.
    with suppress(BrokenExecutor, OSError, NotImplementedError, AssertionError), ExitStack() as stack:
        with _settings_to_inherit():
            executor, stop = start_workers(processes, (os.getpid(), gc.get_threshold(), function, items))
            stack.callback(lambda: stop(done < len(items)))
            # `executor.map` would cancel its futures on Ctrl-C, after which loky fails to kill the workers.
            futures = deque(executor.submit(_pickled_outputs, chunk) for chunk in chunks)
        if meanwhile:
            meanwhile()
        while futures:
            outputs = pickle.loads(futures.popleft().result())
            done += len(outputs)
            yield from outputs
    yield from map(function, items[done:])


def _forked_workers(processes: int, settings: tuple[Any, ...]) -> tuple["Executor", Callable[[bool], None]]:
    """Return an executor, and the function that shuts it down, by force if that is asked."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = multiprocessing.active_children()
    executor = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _prepare, settings)

    def stop(kill: bool) -> None:
        for child in multiprocessing.active_children():
            if kill and child not in others:
                child.kill()
        executor.shutdown()

    return executor, stop


def _fresh_workers(processes: int, settings: tuple[Any, ...]) -> tuple["Executor", Callable[[bool], None]]:
    """Return the same for workers that are new interpreters."""
    from loky import ProcessPoolExecutor
    from loky.backend.process import LokyProcess

    LokyProcess.kill = LokyProcess.terminate  # loky 3.7 calls `kill` where `pgrep` is missing, but does not define it.
    warnings.filterwarnings("ignore", module="loky")  # It warns of that, and when it replaces a worker that has grown.
    executor = ProcessPoolExecutor(processes, initializer=_prepare, initargs=settings, env={_SAFE_PATH: "1"})
    return executor, lambda kill: executor.shutdown(kill_workers=kill)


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


def _prepare(
    parent: int, gc_thresholds: tuple[int, int, int], function: Callable[[Item], Output], items: Sequence[Item]
) -> None:
    """Give a worker its job. Make it collect garbage as its parent does, leave Ctrl-C to it, and exit with it."""
    global _job
    _job = function, items

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    gc.set_threshold(*gc_thresholds)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # Elsewhere, an orphan keeps its parent's id.
        threading.Thread(target=exit_with_parent, daemon=True).start()


def _pickled_outputs(chunk: slice) -> bytes:
    """Return the outputs as bytes. loky's own pickler is several times slower on many small records."""
    function, items = _job
    return pickle.dumps(list(map(function, items[chunk])))
