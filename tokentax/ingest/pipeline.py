"""From paths to the call table: find, read, join, count once, finish, select."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from tokentax.cache import NO_CACHE, Cache
from tokentax.errors import TokentaxError
from tokentax.figures import location
from tokentax.ingest.audit.check import audit
from tokentax.ingest.building.finishing import finish
from tokentax.ingest.dedupe import count_once
from tokentax.ingest.errors import BoundedDiagnostics, blames_machine, cause_of, encodable, is_skip
from tokentax.ingest.files import NO_CALLS, Format, Reading, accept
from tokentax.ingest.io.sources import find_sources, sources_stamp
from tokentax.ingest.readers import readers
from tokentax.ingest.rotation.joining import RotatedLogs
from tokentax.ingest.selection import Selection, select
from tokentax.ingest.workers import rare_collections, read_all
from tokentax.table.records import CallTable, Diagnostic, Run

_SHOWN_DIAGNOSTICS = 5
_SHOWN_PATHS = 3


def read_traces(
    paths: Sequence[str | Path],
    *,
    stdin: BinaryIO | None = None,
    selection: Selection | None = None,
    progress: Callable[[int, int], None] | None = None,
    workers: int | None = None,
    cache: Cache = NO_CACHE,
) -> CallTable:
    """Read files, folders, globs and `-` (standard input, or `stdin`), in any mix of supported formats.

    `progress` gets the bytes done and their total, which leaves out pipes. `workers` is the number of processes that
    read; by default it follows the size of the input. Bad records and files become diagnostics.
    Raises TokentaxError if a path does not exist, nothing can be read or nothing is selected.
    """
    diagnostics: list[Diagnostic] = []
    sources = find_sources(paths, diagnostics)
    stamp = sources_stamp(sources, diagnostics) if cache.is_on else None
    passed_over = len(diagnostics)
    total, done = sum(source.size for source in sources), 0

    def advance(size: int) -> None:
        nonlocal done
        done += size
        if progress:
            progress(done, total)

    with rare_collections():
        rotated = RotatedLogs()
        readings = rotated.join(read_all(sources, workers, advance, stdin, cache))
        runs: list[Run] = []
        for reading in readings:
            diagnostics += reading.diagnostics
            runs += reading.runs
        runs += _joined(readings, diagnostics)
        diagnostics += _audited(readings, runs, diagnostics)
        files = sum(reading.is_trace for reading in readings)
        readings.clear()  # The parts can be as large as the runs.
        if not runs:
            raise TokentaxError(_nothing_readable(paths, _ordered(list(map(rotated.located, diagnostics)))))
        runs, duplicates = count_once(runs, diagnostics)
        runs = [finish(rotated.trace_back(run)) for run in runs]
        diagnostics = list(map(rotated.located, diagnostics))
        if selection:
            runs = select(runs, selection, diagnostics)
    if blames_machine(diagnostics[passed_over:]):
        stamp = None
    return CallTable(runs, _ordered(diagnostics), files, duplicates, stamp)


def _audited(readings: list[Reading], runs: list[Run], known: list[Diagnostic]) -> list[Diagnostic]:
    """Return what the audit finds, except at a line or in a file whose loss is already reported."""
    lost = {(each.path, None if each.kind == "skipped_file" else each.line) for each in known if is_skip(each)}
    traces = {each.path: each.sample for each in readings if each.sample and each.is_trace}
    others = {each.path: each.sample for each in readings if each.sample and not each.is_trace}
    return [
        each for each in audit(traces, others, runs) if lost.isdisjoint([(each.path, each.line), (each.path, None)])
    ]


def _joined(readings: list[Reading], diagnostics: list[Diagnostic]) -> list[Run]:
    """Return the runs of the formats whose runs span files."""
    holders: defaultdict[Format, list[Reading]] = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: reading.path):
        for kind in reading.parts:
            holders[kind].append(reading)
    runs: list[Run] = []
    problems = BoundedDiagnostics()
    for kind in readers():
        if kind in holders:
            runs += _combine(kind, holders.pop(kind), problems)
        if not holders:
            break  # The remaining readers need not be imported.
    diagnostics += problems.summary()
    return runs


def _combine(kind: Format, readings: list[Reading], diagnostics: list[Diagnostic]) -> list[Run]:
    """Join one format's parts into runs. If a file breaks the join, halve the list until that file alone is lost."""
    problems: list[Diagnostic] = []
    try:
        parts = list(chain.from_iterable(reading.parts[kind] for reading in readings))
        joined = kind.combine(parts, problems)
        # A part that is a run was validated with its file, where workers could share the work.
        runs = accept(joined, problems, {part for part in parts if isinstance(part, Run)})
    except Exception as error:
        half = len(readings) // 2
        if half:
            return _combine(kind, readings[:half], diagnostics) + _combine(kind, readings[half:], diagnostics)
        message = f"cannot be read as {kind.title}: {cause_of(error)}"
        diagnostics.append(Diagnostic(readings[0].path, None, message, "skipped_file"))
        return []
    for path in _paths_with_no_calls(readings, joined, runs):
        problems.append(Diagnostic(path, None, NO_CALLS, "note"))
    # A run that the join changed was validated again, which repeats its notes.
    reported = set(chain.from_iterable(reading.diagnostics for reading in readings))
    for problem in problems:
        if problem not in reported:
            diagnostics.append(problem)
    return runs


def _paths_with_no_calls(readings: list[Reading], joined: list[Run], accepted: list[Run]) -> set[str]:
    """Return the files that gave nothing. Where there are runs, a file may have given them only results or settings."""
    if not accepted:
        return {reading.path for reading in readings}
    paths = {run.path for run in joined}
    for run in accepted:
        paths.discard(run.path)
        paths.difference_update(call.path for call in run.billed_calls())
    return paths


def _ordered(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    """Return the diagnostics by file and line. Messages can quote the log, so they are made safe to encode."""
    diagnostics = sorted(diagnostics, key=lambda item: (item.path, item.line is None, item.line or 0))
    return [replace(item, message=encodable(item.message)) for item in diagnostics]


def _nothing_readable(paths: Sequence[str | Path], diagnostics: list[Diagnostic]) -> str:
    """Return the message for input with no model call: where we looked, what was wrong, and what we can read."""
    lines = [f"no model calls found in {_described(paths)}"]
    for item in sorted(diagnostics, key=lambda item: item.kind == "unrelated_file")[:_SHOWN_DIAGNOSTICS]:
        lines.append(f"  {location(item.path, item.line)}: {item.message}")
    if len(diagnostics) > _SHOWN_DIAGNOSTICS:
        lines.append(f"  and {len(diagnostics) - _SHOWN_DIAGNOSTICS:,} more")
    lines.append("Supported formats:")
    lines += [f"  {kind.title}" for kind in readers()]
    return "\n".join(lines)


def _described(paths: Sequence[str | Path]) -> str:
    if list(paths) == ["-"]:
        return "standard input"
    shown = encodable(", ".join(map(str, paths[:_SHOWN_PATHS])))
    if len(paths) > _SHOWN_PATHS:
        return f"{shown} and others"
    return shown or "an empty list of paths"
