"""Read and price traces: all that a command needs before it looks for savings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from tokentax.analysis.settings import Settings
from tokentax.analysis.stamps import prices_stamp, traces_stamp
from tokentax.cache import NO_CACHE, Cache
from tokentax.effects import Overrides
from tokentax.errors import TokentaxError
from tokentax.figures import location
from tokentax.ingest import has_skips, is_skip, read_traces
from tokentax.mine.tasks import root_ids, task_keys
from tokentax.prices import Bill, load_prices, make_bill
from tokentax.table.records import HOLDOUT_TAG, CallTable, Run

Progress = Callable[[int, int], None]
_SHOWN_SKIPS = 10


@dataclass
class PricedTraces:
    """The runs that were read, with their bill, their tasks and the settings that they were read with."""

    table: CallTable
    bill: Bill
    settings: Settings
    overrides: Overrides
    tasks: dict[str, str]
    """By run id."""
    warnings: list[str]
    """Options that had no effect."""
    cache: Cache = NO_CACHE
    stamp: str | None = None
    """That of the files, the settings and the prices."""
    prices_stamp: str | None = None

    @property
    def runs(self) -> list[Run]:
        return self.table.runs

    @cached_property
    def roots(self) -> dict[str, str]:
        """Map each run's id to that of the run that a person or a job started, which a subagent's cost belongs to."""
        return root_ids(self.runs)

    @cached_property
    def holdout_marks(self) -> dict[str, list[bool]]:
        """Map each root run that has any to the `holdout` marks of its conversations' calls, its own first."""
        marks: dict[str, list[bool]] = {}
        for run in sorted(self.runs, key=lambda run: self.roots[run.id] != run.id):
            for call in run.calls:
                for name, value in call.tags:
                    if name == HOLDOUT_TAG and value.lower() in ("true", "false"):
                        marks.setdefault(self.roots[run.id], []).append(value.lower() == "true")
        return marks


def load_traces(
    paths: Sequence[str | Path], settings: Settings, progress: Progress | None = None, cache: Cache = NO_CACHE
) -> PricedTraces:
    """Read, select and price the traces at these paths."""
    prices = prices_stamp(settings)  # First, so that a change while they are read gives a newer stamp.
    book = load_prices(settings.prices)
    for model in filter(None, (settings.model, settings.cheap_model)):
        book.require(model)  # Fail before a long read.
    selection = settings.selection()
    table = read_traces(paths, selection=selection, progress=progress, cache=cache)
    if settings.strict and has_skips(table.diagnostics):
        skips = [each for each in table.diagnostics if is_skip(each)]
        lines = ["--strict is set, and some input was skipped or not understood:"]
        for skip in skips[:_SHOWN_SKIPS]:
            lines.append(f"  {location(skip.path, skip.line or None)}: {skip.message}")
        raise TokentaxError("\n".join(lines))
    overrides = Overrides(settings.safe, settings.read, settings.write)
    warnings = overrides.unmatched(action for run in table.runs for action in run.all_actions())
    tasks = task_keys(table.runs, settings.task_from)
    bill = make_bill(overrides.apply(table.runs), book, settings.model)
    stamp = traces_stamp(table.stamp, prices, settings, selection)
    table = replace(table, runs=bill.runs)
    return PricedTraces(table, bill, settings, overrides, tasks, warnings, cache, stamp, prices)
