"""Split the bill by how deep in its run each call was."""

from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from tokentax.figures import fraction
from tokentax.report.html.axes import Tick, round_step, spaced
from tokentax.report.html.context import PageContext

_MAX_BANDS = 36
_COVERED = 0.98
"""The depths past this share of the bill share a band, so that one endless run does not flatten the chart."""


@dataclass
class Band:
    """The calls at one depth, or at a range of depths."""

    first: int
    last: int
    calls: int = 0
    amount: float = 0.0
    removable: float = 0.0

    @property
    def name(self) -> str:
        return f"{self.first:,}" if self.first == self.last else f"{self.first:,}–{self.last:,}"

    @property
    def width(self) -> int:
        return self.last - self.first + 1

    @property
    def mean(self) -> float:
        return fraction(self.amount, self.calls)


class Column(NamedTuple):
    """A band as one chart draws it."""

    band: Band
    amount: float
    removable: float


class Depth(NamedTuple):
    """What the first, second and later calls of a run cost."""

    bands: list[Band]
    halfway: int
    """Half of the amount is spent by this call."""
    longest: int

    @property
    def width(self) -> int:
        """The depths in a band. The last band may have more or fewer."""
        return self.bands[0].width

    @property
    def means(self) -> list[Column]:
        return [Column(band, band.mean, 0.0) for band in self.bands]

    @property
    def sums(self) -> list[Column]:
        """Each band's amount, scaled to the usual width so that the last one shows no false rise or fall."""
        columns = []
        for band in self.bands:
            scale = self.width / band.width
            columns.append(Column(band, band.amount * scale, band.removable * scale))
        return columns

    @property
    def ticks(self) -> list[Tick]:
        pitch = 100 / len(self.bands)
        return spaced([Tick(round((place + 0.5) * pitch, 2), band.name) for place, band in enumerate(self.bands)])


def depth_of(context: PageContext) -> Depth | None:
    """Split the bill by each call's place in its run. None if there is nothing to draw. Side calls have no depth."""
    longest = max(len(run.calls) for run in context.runs)
    amounts = [0.0] * longest
    for run in context.runs:
        for index, call in enumerate(run.calls):
            amounts[index] += context.amount(call)
    if longest < 2 or not any(amounts):
        return None
    covered = longest if longest <= _MAX_BANDS else _depth_reaching(_COVERED, amounts)
    width = int(round_step(ceil(covered / _MAX_BANDS)))
    bands = [Band(first, first + width - 1) for first in range(1, min(covered + width, longest) + 1, width)]
    bands[-1].last = longest
    for run in context.runs:
        removed = context.analyzer.removed(run)
        for index, call in enumerate(run.calls):
            band = bands[min(index // width, len(bands) - 1)]
            amount = context.amount(call)
            band.calls += 1
            band.amount += amount
            if index in removed:
                band.removable += amount
    return Depth(bands, _depth_reaching(0.5, amounts), longest)


def _depth_reaching(share: float, amounts: list[float]) -> int:
    """Return the depth by which this share of the whole has been spent."""
    goal = sum(amounts) * share
    return next(depth for depth, spent in enumerate(accumulate(amounts), 1) if spent >= goal)
