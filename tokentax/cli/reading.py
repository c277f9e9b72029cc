"""Read a command's traces, with progress and warnings on stderr."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import PricedTraces, Progress, load_traces
from tokentax.bundled import bundled
from tokentax.cli.output import warn
from tokentax.errors import TokentaxError
from tokentax.figures import location
from tokentax.ingest import discover, has_skips

_LONG_READ_BYTES = 20_000_000
_SHOWN_SKIPS = 5


def read_input(
    paths: Sequence[str] | None,
    settings: Settings,
    sample: bool = False,
    output: Path | None = None,
    all_warnings: bool = False,
) -> PricedTraces:
    """`output` is the file that the command will write, which must not be one of its traces."""
    sources = [*(paths or ()), *(_sample_paths() if sample else ())] or _local_logs()
    with _progress_bar() as progress:
        traces = load_traces(sources, settings, progress)
    if output is not None and output.is_file():
        _refuse_to_overwrite(output, traces)
    diagnostics = [each for each in traces.table.diagnostics if all_warnings or has_skips([each])]
    shown = diagnostics if all_warnings else diagnostics[:_SHOWN_SKIPS]
    for each in shown:
        warn(f"{location(each.path, each.line)}: {each.message}", "warning" if has_skips([each]) else "note")
    if len(shown) < len(diagnostics):
        warn(f"and {len(diagnostics) - len(shown):,} more; `tokentax analyze --all` lists them")
    for warning in traces.warnings:
        warn(warning)
    return traces


def _sample_paths() -> list[str]:
    folder = bundled("sample_logs")
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    return [str(path) for path in sorted(folder.iterdir()) if path.suffix != ".md"]


def _local_logs() -> list[str]:
    places = discover(Path.home(), os.environ)
    listing = [f"{place.harness}: {place.path}{'' if place.exists else ' (not there)'}" for place in places]
    if not any(place.exists for place in places):
        advice = "Name your traces, or try `tokentax analyze --sample`."
        raise TokentaxError("\n".join(["no path was given, and no agent logs are in these places:", *listing, advice]))
    warn("\n".join(["no path was given, so looking in:", *listing]), "note")
    return [str(place.path) for place in places if place.exists]


def _refuse_to_overwrite(output: Path, traces: PricedTraces) -> None:
    """A member of an archive is named by the archive's path and more, so the start of a path is enough."""
    for path in {call.path for run in traces.runs for call in run.billed_calls()}:
        if output.name in path and output.resolve() in map(Path.resolve, (Path(path), *Path(path).parents)):
            raise TokentaxError(f"{output} is one of the traces; choose another output file")


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("Reading"), progress.BarColumn(), progress.DownloadColumn())
    # No refresh thread: reading forks workers.
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    task = bar.add_task("")

    def advance(done: int, total: int) -> None:
        if total >= _LONG_READ_BYTES and done - bar.tasks[0].completed >= total / 100:
            bar.start()
            bar.update(task, completed=done, total=total, refresh=True)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
