"""Time a command, and find the most memory that it and its children hold at once."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from typing import NamedTuple

_SAMPLE_SECONDS = 0.05


class Command(NamedTuple):
    words: Sequence[str | Path]
    home: Path
    """Its HOME and working directory. Of our environment it gets only the PATH, so no real log or setting is read."""
    cache: Path | None = None
    """The folder of tokentax's cache. With none, it is off."""
    prepare: Callable[[], object] = lambda: None
    """Puts the files and the cache in the state that is to be measured."""

    def environment(self) -> dict[str, str]:
        return {"HOME": str(self.home), "PATH": os.environ["PATH"], "TOKENTAX_CACHE": str(self.cache or "off")}

    def with_empty_cache(self, cache: Path) -> "Command":
        return self._replace(cache=cache, prepare=lambda: shutil.rmtree(cache, ignore_errors=True))

    def run(self) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(self.words, cwd=self.home, env=self.environment(), capture_output=True)
        if done.returncode:
            raise SystemExit(f"{self.words[0]} exited with {done.returncode}:\n{done.stderr.decode()}")
        return done


def tokentax_command(home: Path, *words: str | Path) -> Command:
    return Command([sys.executable, "-m", "tokentax", *words], home)


class Measurement(NamedTuple):
    seconds: float
    peak_bytes: int
    output: bytes


def measure(commands: Sequence[Command], repeats: int) -> list[Measurement]:
    """The median wall time of each. They take turns, so that a change in the machine's speed affects them alike.

    Watching memory takes time, so it is done in a first, untimed run, which also warms the page cache.
    """
    peaks = [peak_bytes(command) for command in commands]
    rounds = [[_timed(command) for command in commands] for _ in range(repeats)]
    return [
        Measurement(median(seconds for seconds, _ in tries), peak, tries[0][1])
        for peak, tries in zip(peaks, zip(*rounds, strict=True), strict=True)
    ]


def peak_bytes(command: Command) -> int:
    """The largest sampled sum of resident memory. Pages that processes share count once for each."""
    command.prepare()
    peak = 0
    with (
        TemporaryFile() as sink,
        subprocess.Popen(command.words, cwd=command.home, env=command.environment(), stdout=sink, stderr=sink) as child,
    ):
        while child.poll() is None:
            peak = max(peak, resident_bytes(child.pid))
            time.sleep(_SAMPLE_SECONDS)
    return peak


def _timed(command: Command) -> tuple[float, bytes]:
    command.prepare()
    start = time.perf_counter()
    output = command.run().stdout
    return time.perf_counter() - start, output


def resident_bytes(root: int) -> int:
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
    processes = [tuple(map(int, row.split())) for row in listing.splitlines()]
    family = [root]
    for member in family:
        family += [pid for pid, parent, _ in processes if parent == member]
    return 1024 * sum(kibibytes for pid, _, kibibytes in processes if pid in family)
