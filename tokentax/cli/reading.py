"""Read a command's traces, with progress and warnings on stderr.

Imports are late, since they would be most of the time that an answer from the cache takes.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from tokentax.analysis.settings import Settings
from tokentax.analysis.stamps import unread_traces_stamp
from tokentax.cache import Cache
from tokentax.cli.output import warn
from tokentax.cli.overwriting import protect_traces, trace_files
from tokentax.errors import TokentaxError
from tokentax.figures import location
from tokentax.files import bundled
from tokentax.ingest import discover, is_skip
from tokentax.table.records import Diagnostic

if TYPE_CHECKING:
    from tokentax.analysis.analyzer import Analyzer
    from tokentax.analysis.traces import PricedTraces, Progress
    from tokentax.profile.groups import Group, Groups

_LONG_READ_BYTES = 20_000_000
_SHOWN_SKIPS = 5
_SHOWN_PLACES = 6

Result = TypeVar("Result")


@dataclass
class Input:
    """A command's traces: the paths, the samples, or else the local agent logs. They are read when first needed.

    `output` is the file that the command will write, which must not be one of its traces.
    """

    paths: Sequence[str] | None
    settings: Settings
    cache: Cache
    sample: bool = False
    output: Path | None = None
    all_warnings: bool = False
    _warnings: list[str] = field(default_factory=list, init=False)

    @cached_property
    def traces(self) -> "PricedTraces":
        from tokentax.analysis.traces import load_traces

        with _progress_bar() as progress:
            traces = load_traces(self._sources, self.settings, progress, self.cache)
        self._check(traces.table.diagnostics)
        self._warn(traces.warnings)
        return traces

    @cached_property
    def analyzer(self) -> "Analyzer":
        from tokentax.analysis.analyzer import Analyzer

        return Analyzer(self.traces)

    @cached_property
    def groups(self) -> "Groups":
        from tokentax.profile.groups import Groups
        from tokentax.report.quoting import label_text

        return Groups(self.traces, label_text)

    def groups_by(self, keys: Sequence[str] | None) -> dict[str, tuple["Group", ...]]:
        """Split the bill by each key of `--by`, and warn of those that no call has."""
        from tokentax.masking import printable

        self._warn(self.groups.check(keys or ()))
        return {printable(key): self.groups.by(key) for key in keys or ()}

    def files(self) -> Iterator[str | int]:
        """Yield the path or descriptor of every trace that was read."""
        return trace_files(self._sources, self.traces.table.diagnostics)

    def answer(self, work: Callable[[], Result], *options: object) -> Result:
        """Return what `work` makes of the traces. `options` are all else that it depends on.

        If nothing has changed, it comes from the cache with its warnings, and no trace is read.
        """
        if not self.cache.is_on:
            return work()
        slot = [os.path.abspath(source) for source in self._sources], self.settings, options  # noqa: PTH100
        content = self.cache.load(slot, unread_traces_stamp(self._sources, self.settings))
        answer: Result
        if content is not None:
            answer, diagnostics, warnings = pickle.loads(content)
            self._check(diagnostics)
            self._warn(warnings)
            return answer
        answer = work()
        self.cache.save(slot, self.traces.stamp, pickle.dumps((answer, self.traces.table.diagnostics, self._warnings)))
        return answer

    @cached_property
    def _sources(self) -> list[str]:
        sources = list(self.paths or ())
        if self.sample:
            sources += _sample_paths()
        return sources or _local_logs()

    def _check(self, diagnostics: Sequence[Diagnostic]) -> None:
        protect_traces(self.output, self._sources, diagnostics)
        _report_diagnostics(diagnostics, self.all_warnings)

    def _warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self._warnings.append(warning)
            warn(warning)


def _report_diagnostics(diagnostics: Iterable[Diagnostic], everything: bool) -> None:
    """Print the first few skips, or every diagnostic."""
    if everything:
        shown, hidden = list(diagnostics), 0
    else:
        skips = [each for each in diagnostics if is_skip(each)]
        shown, hidden = skips[:_SHOWN_SKIPS], len(skips[_SHOWN_SKIPS:])
    for each in shown:
        label = "warning" if is_skip(each) else "note"
        warn(f"{location(each.path, each.line)}: {each.message}", label)
    if hidden:
        warn(f"and {hidden:,} more; `tokentax analyze --all` lists them")


def _sample_paths() -> list[str]:
    folder = bundled("sample_logs")
    if folder.is_relative_to(Path.cwd()):
        folder = folder.relative_to(Path.cwd())
    return [str(path) for path in sorted(folder.iterdir()) if path.suffix != ".md"]


def _local_logs() -> list[str]:
    """Return the places where local agents keep logs, and say on stderr where it looked."""
    found, listing = [], []
    for harness, group in groupby(discover(Path.home(), os.environ), attrgetter("harness")):
        places = list(group)
        found += [str(place.path) for place in places if place.exists]
        for place in places[:_SHOWN_PLACES]:
            listing.append(f"{harness}: {place.path}" if place.exists else f"{harness}: {place.path} (not there)")
        if places[_SHOWN_PLACES:]:
            listing.append(f"{harness}: and {len(places) - _SHOWN_PLACES:,} more")
    if not found:
        advice = "Name your traces, or try `tokentax analyze --sample`."
        raise TokentaxError("\n".join(["no path was given, and no agent logs are in these places:", *listing, advice]))
    warn("\n".join(["no path was given, so looking in:", *listing]), "note")
    return found


@contextmanager
def _progress_bar() -> Iterator["Progress | None"]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("Reading"), progress.BarColumn(), progress.DownloadColumn())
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
