"""Read many sources: from the cache, or else on several cores if the input repays starting them."""

import gc
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from tokentax.cache import Cache
from tokentax.ingest.errors import blames_machine
from tokentax.ingest.files import Reading, read_source
from tokentax.ingest.io.sources import Source
from tokentax.ingest.io.streams import MIB
from tokentax.parallel import RARE_COLLECTIONS, can_fork, parallel_map, usable_cores

_FILE_OVERHEAD_BYTES = 20_000
_MIN_CACHED_BYTES = 8000
"""A smaller file is read about as quickly as its entry."""


@contextmanager
def rare_collections() -> Iterator[None]:
    """Collect garbage rarely within the block. Reading makes millions of objects and hardly any cycles."""
    thresholds = gc.get_threshold()
    if thresholds == RARE_COLLECTIONS:  # Whoever set that, such as another thread, will put them back.
        yield
        return
    gc.set_threshold(*RARE_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def read_all(
    sources: list[Source],
    processes: int | None,
    advance: Callable[[int], None],
    stdin: IO[bytes] | None,
    cache: Cache,
) -> dict[Source, list[Reading]]:
    """Return what each source holds, in their order.

    By default, `processes` follows the size of the input. `advance` is told of bytes as they are done: exactly each
    file's size, though the file may be left early, read twice, or still growing.
    """
    unreported = {source: source.size for source in sources if source.regular}

    def report(file: Source, size: int) -> None:
        size = min(size, unreported[file])
        if size:
            unreported[file] -= size
            advance(size)

    by_file: dict[Source, list[Reading]] = {}
    for file in unreported:
        content = cache.load(_slot(file), _stamp(file))
        if content is not None:
            by_file[file] = pickle.loads(content)
            report(file, file.size)

    files = [file for file in unreported if file not in by_file]
    files.sort(key=_weight, reverse=True)  # So that no large file is left for the end.
    processes = min(len(files), processes or min(usable_cores(), sum(map(_weight, files)) // _bytes_per_process()))
    contents = parallel_map(_read_pickled, files, processes) if processes > 1 else [None] * len(files)
    for file, content in zip(files, contents, strict=True):
        readings = pickle.loads(content) if content else read_source(file, partial(report, file))
        if cache.is_on and _stamp(file) and not any(blames_machine(each.diagnostics) for each in readings):
            content = content or _pickled(readings)
            if content:
                cache.save(_slot(file), _stamp(file), content)
        by_file[file] = readings
        report(file, file.size)
    return {source: by_file[source] if source.regular else read_source(source, stdin=stdin) for source in sources}


def _read_pickled(file: Source) -> bytes | None:
    return _pickled(read_source(file))


def _pickled(readings: list[Reading]) -> bytes | None:
    """Return the readings as bytes, or None if a record in them is nested too deeply for that."""
    try:
        return pickle.dumps(readings)
    except RecursionError:
        return None


def _slot(file: Source) -> tuple[str, str, bool]:
    """Readings hold the path as it was typed, and a file that was named is judged more strictly."""
    return os.path.abspath(file.path), file.path, file.named  # noqa: PTH100 - no link need be followed.


def _stamp(file: Source) -> str | None:
    return file.stamp if file.size >= _MIN_CACHED_BYTES else None


def _weight(file: Source) -> int:
    return file.size + _FILE_OVERHEAD_BYTES


def _bytes_per_process() -> int:
    """Return how much input repays starting a process."""
    return MIB if can_fork() else 32 * MIB
