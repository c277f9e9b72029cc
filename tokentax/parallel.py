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
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Output = TypeVar("Output")

MAX_PROCESSES = 8
RARE_COLLECTIONS = (500_000, 50, 1000)
"""Thresholds for the garbage collector, which workers take over. Millions of rows live to the end."""
_CHUNKS_PER_PROCESS = 200
_NO_WORKERS = (EOFError, OSError, RuntimeError, AssertionError)
"""A worker died, the system has no semaphores, Python is exiting, or this is a daemon, which may have no children."""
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
    size = 1 + len(items) // (processes * _CHUNKS_PER_PROCESS)
    chunks = [slice(start, start + size) for start in range(0, len(items), size)]
    start_workers = _forked_workers if can_fork() else _fresh_workers
    done = 0
    with suppress(*_NO_WORKERS), ExitStack() as stack:
        with _settings_to_inherit():
            settings = os.getpid(), gc.get_threshold(), function, items
            results = stack.enter_context(start_workers(processes, settings, chunks))
        if meanwhile:
            meanwhile()
        for result in results:
            outputs = pickle.loads(result)
            done += len(outputs)
            yield from outputs
    yield from map(function, items[done:])


@contextmanager
def _forked_workers(processes: int, settings: tuple[Any, ...], chunks: list[slice]) -> Iterator[Iterator[bytes]]:
    """Start workers on the chunks, and give their results in order.

    Each has a pipe of its own. The standard executor shares one, and hangs if a worker dies while it writes.
    """
    import multiprocessing

    context = multiprocessing.get_context("fork")
    with ExitStack() as stack:
        busy = {}
        for number, chunk in enumerate(chunks[:processes]):
            ours, theirs = context.Pipe()
            stack.enter_context(ours)
            with theirs:
                worker = context.Process(target=_serve, args=(theirs, settings), daemon=True)
                worker.start()
            stack.callback(worker.join)
            stack.callback(worker.kill)
            ours.send(chunk)
            busy[ours] = number
        yield _dealt(chunks, busy)


def _dealt(chunks: list[slice], busy: dict[Any, int]) -> Iterator[bytes]:
    """Yield each chunk's result, and deal the next to whichever worker is free. `busy` has each pipe's first chunk."""
    from multiprocessing.connection import wait

    waiting = deque(range(len(busy), len(chunks)))
    results: dict[int, bytes] = {}
    for number in range(len(chunks)):
        while number not in results:
            pipe: Any = wait(busy)[0]
            results[busy.pop(pipe)] = pipe.recv_bytes()
            if waiting:
                busy[pipe] = waiting.popleft()
                pipe.send(chunks[busy[pipe]])
        yield results.pop(number)


def _serve(pipe: "Connection", settings: tuple[Any, ...]) -> None:
    """Work on chunks until killed. After an error the parent does the work, and meets the error itself."""
    _prepare(*settings)
    with suppress(Exception):
        while True:
            pipe.send_bytes(_pickled_outputs(pipe.recv()))


@contextmanager
def _fresh_workers(processes: int, settings: tuple[Any, ...], chunks: list[slice]) -> Iterator[Iterator[bytes]]:
    """Do the same with workers that are new interpreters."""
    from loky import ProcessPoolExecutor
    from loky.backend.process import LokyProcess

    LokyProcess.kill = LokyProcess.terminate  # loky 3.7 calls `kill` where `pgrep` is missing, but does not define it.
    warnings.filterwarnings("ignore", module="loky")  # It warns of that, and when it replaces a worker that has grown.
    executor = ProcessPoolExecutor(processes, initializer=_prepare, initargs=settings, env={_SAFE_PATH: "1"})
    futures: deque[Any] = deque()

    def results() -> Iterator[bytes]:
        while futures:
            yield futures[0].result()
            futures.popleft()

    try:
        # `executor.map` would cancel its futures on Ctrl-C, after which loky fails to kill the workers.
        futures.extend(executor.submit(_pickled_outputs, chunk) for chunk in chunks)
        yield results()
    finally:
        executor.shutdown(kill_workers=bool(futures))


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
