"""Share the reading of many files between processes.

Workers are plain child interpreters. Unlike multiprocessing's, they never import the caller's main module and do not
depend on a start method. This process reads too: first its own share, then the others' from the far end. So a worker
that is slow to start, or that dies, costs time and nothing else.
"""

import gc
import heapq
import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from threading import Condition, Thread
from typing import IO

from tokentax.ingest.files import Reading, read_source
from tokentax.ingest.io.sources import Source
from tokentax.ingest.io.streams import MIB

_BYTES_PER_PROCESS = 12 * MIB
_FILE_OVERHEAD_BYTES = 20_000
_MAX_PROCESSES = 8
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


@contextmanager
def rare_collections() -> Iterator[None]:
    """Reading makes millions of objects and hardly any cycles, so frequent garbage collection only wastes time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(500_000, 50, 1000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def read_all(
    sources: list[Source], processes: int | None, advance: Callable[[int], None], stdin: IO[bytes] | None
) -> list[Reading]:
    """What the sources hold, in their order. `advance` is told of bytes as they are done."""
    files = [source for source in sources if source.regular]
    own, *others = _shares(files, processes or _worthwhile(files))
    done: dict[Source, list[Reading]] = {}
    with ExitStack() as stack:
        workers = [stack.enter_context(_Worker(share)) for share in others]

        def collect() -> None:
            for worker in workers:
                for source, readings in worker.deliveries():
                    if source not in done:
                        done[source] = readings
                        advance(source.size)

        def read_here(source: Source) -> None:
            with _counting(source, advance) as counted:
                done[source] = read_source(source, counted, stdin)
            collect()

        for source in (*own, *(source for source in sources if not source.regular)):
            read_here(source)
        while busy := [worker for worker in workers if worker.outstanding]:
            if spare := max(busy, key=lambda worker: len(worker.outstanding)).take_back():
                read_here(spare)
            collect()
    return [reading for source in sources for reading in done[source]]


@contextmanager
def _counting(source: Source, advance: Callable[[int], None]) -> Iterator[Callable[[int], None]]:
    """Report exactly a file's size, though it may be left early, read twice, or still growing."""
    left = source.size

    def counted(size: int) -> None:
        nonlocal left
        if size := min(size, left):
            left -= size
            advance(size)

    yield counted
    counted(left)


def _weight(source: Source) -> int:
    return source.size + _FILE_OVERHEAD_BYTES


def _worthwhile(files: list[Source]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_PROCESSES, sum(map(_weight, files)) // _BYTES_PER_PROCESS)


def _shares(files: list[Source], processes: int) -> list[list[Source]]:
    """Lists of about equal weight, each with its largest files first."""
    shares: list[list[Source]] = [[] for _ in range(max(1, min(processes, len(files))))]
    loads = [(0, index) for index in range(len(shares))]
    for file in sorted(files, key=_weight, reverse=True):
        load, index = loads[0]
        shares[index].append(file)
        heapq.heapreplace(loads, (load + _weight(file), index))
    return shares


class _Worker:
    """A child process that reads a list of files in order."""

    def __init__(self, share: list[Source]) -> None:
        self.outstanding = deque(share)
        self._delivered: deque[list[Reading]] = deque()
        self._news = Condition()
        self._alive = False
        self._process: subprocess.Popen[bytes] | None = None
        self._listener = Thread(target=self._listen, args=(share,), daemon=True)

    def __enter__(self) -> "_Worker":
        if sys.executable and not getattr(sys, "frozen", False):
            with suppress(OSError):
                # Ctrl-C may stop a child with a traceback, which nobody should see.
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _START, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
                self._alive = True
                self._listener.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._process:
            self._process.terminate()
            self._listener.join()
            self._process.wait()

    def deliveries(self) -> Iterator[tuple[Source, list[Reading]]]:
        while self._delivered and self.outstanding:
            yield self.outstanding.popleft(), self._delivered.popleft()

    def take_back(self) -> Source | None:
        """The last file of the list. If the worker is reading that one, wait for news and return None."""
        with self._news:
            if self._delivered:
                return None
            if self._alive and len(self.outstanding) == 1:
                self._news.wait(1)
                return None
        return self.outstanding.pop()

    def _listen(self, share: list[Source]) -> None:
        assert self._process and self._process.stdin and self._process.stdout
        # However the stream ends, whatever has not arrived is read by this process.
        with suppress(Exception), self._process.stdout as results:
            with self._process.stdin as orders:
                pickle.dump(share, orders)
            for _ in share:
                readings = pickle.load(results)
                with self._news:
                    self._delivered.append(readings)
                    self._news.notify()
        with self._news:
            self._alive = False
            self._news.notify()


def serve() -> None:
    """A worker's main function. A thread does the writing, so that reading never waits for the parent."""
    results, sys.stdout = sys.stdout.buffer, sys.stderr

    def send(data: bytes) -> None:
        try:
            results.write(data)
            results.flush()
        except OSError:  # The parent is gone.
            os._exit(1)

    with rare_collections(), ThreadPoolExecutor(1) as writer:
        for source in pickle.load(sys.stdin.buffer):
            writer.submit(send, pickle.dumps(read_source(source), pickle.HIGHEST_PROTOCOL))
