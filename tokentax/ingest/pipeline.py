"""From paths to the call table: find, read, join, count once, finish, select."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from tokentax.errors import TokentaxError
from tokentax.ingest.building.finishing import finish
from tokentax.ingest.dedupe import count_once
from tokentax.ingest.errors import BoundedDiagnostics, cause_of, encodable
from tokentax.ingest.files import NO_CALLS, Format, Reading, accept
from tokentax.ingest.io.sources import find_sources
from tokentax.ingest.readers import readers
from tokentax.ingest.selection import Selection, select
from tokentax.ingest.workers import rare_collections, read_all
from tokentax.table.records import CallTable, Diagnostic, Run

_SHOWN_DIAGNOSTICS = 5


def read_traces(
    paths: Sequence[str | Path],
    *,
    stdin: BinaryIO | None = None,
    selection: Selection | None = None,
    progress: Callable[[int, int], None] | None = None,
    workers: int | None = None,
) -> CallTable:
    """Read files, folders, globs and `-` (standard input, or `stdin`), in any mix of supported formats.

    `progress` gets the bytes done and their total, which leaves out pipes. `workers` is the number of processes that
    read, this one included; by default it follows the size of the input. Bad records and files become diagnostics.
    Raises TokentaxError if a path does not exist, nothing can be read or nothing is selected.
    """
    diagnostics: list[Diagnostic] = []
    sources = find_sources(paths, diagnostics)
    total, done = sum(source.size for source in sources), 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    with rare_collections():
        readings = read_all(sources, workers, advance, stdin)
        diagnostics += [diagnostic for reading in readings for diagnostic in reading.diagnostics]
        runs = [run for reading in readings for run in reading.runs] + _joined(readings, diagnostics)
        files = sum(reading.is_trace for reading in readings)
        readings.clear()  # The parts can be as large as the runs.
        if not runs:
            raise TokentaxError(_nothing_readable(paths, _ordered(diagnostics)))
        runs, duplicates = count_once(runs, diagnostics)
        runs = list(map(finish, runs))
        if selection:
            runs = select(runs, selection, diagnostics)
    return CallTable(runs, _ordered(diagnostics), files, duplicates)


def _joined(readings: list[Reading], diagnostics: list[Diagnostic]) -> list[Run]:
    """The runs of the formats whose runs span files."""
    holders: defaultdict[Format, list[Reading]] = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: reading.path):
        for kind in reading.parts:
            holders[kind].append(reading)
    runs: list[Run] = []
    problems = BoundedDiagnostics()
    for kind in islice(filter(holders.__contains__, readers()), len(holders)):  # Stops before it imports the rest.
        runs += _combine(kind, holders[kind], problems)
    diagnostics += problems.summary()
    return runs


def _combine(kind: Format, readings: list[Reading], diagnostics: list[Diagnostic]) -> list[Run]:
    """If a file breaks the join, halve the list until that file alone is lost."""
    problems: list[Diagnostic] = []
    try:
        parts = [part for reading in readings for part in reading.parts[kind]]
        joined = kind.combine(parts, problems)
        # A part that is a run was validated with its file, where workers could share the work.
        runs = accept(joined, problems, {part for part in parts if isinstance(part, Run)})
    except Exception as error:
        if half := len(readings) // 2:
            return _combine(kind, readings[:half], diagnostics) + _combine(kind, readings[half:], diagnostics)
        message = f"cannot be read as {kind.title}: {cause_of(error)}"
        diagnostics.append(Diagnostic(readings[0].path, None, message, "skipped_file"))
        return []
    # Where there are runs, a file with no call of its own may still have given them results or settings.
    empty = {run.path for run in joined} if runs else {reading.path for reading in readings}
    empty -= {call.path for run in runs for call in run.billed_calls()} | {run.path for run in runs}
    for problem in (*problems, *(Diagnostic(path, None, NO_CALLS, "note") for path in empty)):
        diagnostics.append(problem)
    return runs


def _ordered(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """By file and line. Messages can quote the log, so they are made safe to encode."""
    diagnostics = sorted(diagnostics, key=lambda item: (item.path, item.line is None, item.line or 0))
    return [item if item.message.isascii() else replace(item, message=encodable(item.message)) for item in diagnostics]


def _nothing_readable(paths: Sequence[str | Path], diagnostics: list[Diagnostic]) -> str:
    where = "standard input" if list(paths) == ["-"] else ", ".join(encodable(str(path)) for path in paths[:3])
    lines = [f"no model calls found in {where or 'an empty list of paths'}{' and others' if len(paths) > 3 else ''}"]
    for item in sorted(diagnostics, key=lambda item: item.kind == "unrelated_file")[:_SHOWN_DIAGNOSTICS]:
        lines.append(f"  {item.path}{f':{item.line}' if item.line else ''}: {item.message}")
    if len(diagnostics) > _SHOWN_DIAGNOSTICS:
        lines.append(f"  and {len(diagnostics) - _SHOWN_DIAGNOSTICS:,} more")
    return "\n".join([*lines, "Supported formats:", *(f"  {kind.title}" for kind in readers())])
