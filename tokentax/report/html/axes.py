"""Choose what the axes of a chart show. Positions are percentages of the chart."""

from collections.abc import Sequence
from math import floor, log10
from typing import NamedTuple

_CHARACTER = 3.0
"""The width that a character of a label takes on a phone."""


class Tick(NamedTuple):
    """A label under a chart."""

    x: float
    text: str

    @property
    def half_width(self) -> float:
        return _CHARACTER * len(self.text) / 2


def round_step(least: float) -> float:
    """Return the first of 1, 2 or 5 times a power of ten that is this much or more."""
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def spaced(ticks: Sequence[Tick]) -> list[Tick]:
    """Return both ends, and those of the ticks between them that do not touch on a phone."""
    first, *between, last = ticks
    kept = [first]
    for tick in between:
        if _apart(kept[-1], tick) and _apart(tick, last):
            kept.append(tick)
    return [*kept, last]


def _apart(left: Tick, right: Tick) -> bool:
    return right.x - left.x >= left.half_width + right.half_width + 2 * _CHARACTER
