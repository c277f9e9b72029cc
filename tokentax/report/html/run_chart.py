"""Give the viewer the figures for a run's chart, which covers all of its calls however few the file keeps."""

from collections.abc import Iterable, Sequence
from math import ceil

from msgspec import Struct

from tokentax.replay import Replayed
from tokentax.report.run_view import RunView

_MAX_COLUMNS = 2000


class Series(Struct, frozen=True):
    """The largest prompt and the highest cost in each column."""

    tokens: list[int]
    usd: list[float]


class RunChart(Struct, frozen=True):
    """A run's calls as columns, and the columns to mark, counted from 0."""

    calls_per_column: int
    before: Series
    after: Series | None
    """None if the rules change nothing."""
    compactions: list[int]
    pauses: list[int]
    misses: list[int]


def run_chart(view: RunView) -> RunChart:
    """Return a column for each call, or for each few calls of a very long run."""
    width = max(1, ceil(len(view.calls) / _MAX_COLUMNS))
    compactions = [index for index, reset in view.resets.items() if reset == "compaction"]
    return RunChart(
        calls_per_column=width,
        before=_series(view.before, width),
        after=_series(view.after, width) if view.after != view.before else None,
        compactions=_columns(compactions, width),
        pauses=_columns(view.pauses, width),
        misses=_columns(view.misses, width),
    )


def _series(calls: Sequence[Replayed], width: int) -> Series:
    tokens, usd = [], []
    for start in range(0, len(calls), width):
        column = calls[start : start + width]
        tokens.append(max(call.usage.input_tokens if call.usage else 0 for call in column))
        usd.append(max(call.cost_usd for call in column))
    return Series(tokens, usd)


def _columns(indices: Iterable[int], width: int) -> list[int]:
    return sorted({index // width for index in indices})
