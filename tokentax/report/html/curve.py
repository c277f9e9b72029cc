"""Lay out cost against the compaction threshold. Positions are percentages of the chart, from its top left."""

from collections.abc import Iterable, Iterator
from math import ceil, floor, log, log10
from typing import NamedTuple

from tokentax.planning.model import Curve, Point

_HEADROOM = 1.3
"""The chart ends this far above the logged cost. Very low thresholds cost many times that, and would flatten it."""
_MAX_LEVELS = 5
_TICK_GAP = 16.0
"""What a label of the threshold takes on a phone."""


class Mark(NamedTuple):
    """A point of the curve, where it is drawn."""

    x: float
    y: float
    point: Point


class Chart(NamedTuple):
    """A curve, ready to draw. Thresholds are on a logarithmic scale, and dollars start at zero."""

    curve: Curve
    line: str
    band: str
    logged_y: float
    marks: list[Mark]
    """The points that fall inside the chart."""
    chosen: Mark | None
    levels: list[tuple[float, float]]
    """Each grid line's height and dollars."""
    ticks: list[tuple[float, int]]
    """Each label's position and tokens."""


def chart_of(curve: Curve) -> Chart | None:
    """Lay out a curve. None if it has too few points to draw."""
    points = curve.points
    if len(points) < 2 or curve.logged_usd <= 0:
        return None
    highest = max(curve.logged_usd, *(point.high_usd for point in points))
    cheapest = min(points, key=lambda point: point.cost_usd)
    reach = min(highest, _HEADROOM * max(curve.logged_usd, cheapest.high_usd))
    step = _round_step(reach / _MAX_LEVELS)
    steps = ceil(reach / step)

    def x(point: Point) -> float:
        return round(100 * log(point.tokens / points[0].tokens, points[-1].tokens / points[0].tokens), 2)

    def y(usd: float) -> float:
        return round(100 - 100 * usd / (steps * step), 2)

    marks = [Mark(x(point), y(point.cost_usd), point) for point in points]
    upper = [(x(point), y(point.high_usd)) for point in points]
    lower = [(x(point), y(point.low_usd)) for point in reversed(points)]
    inside = [mark for mark in marks if mark.y >= 0]
    return Chart(
        curve=curve,
        line=_path((mark.x, mark.y) for mark in marks),
        band=_path(upper + lower),
        logged_y=y(curve.logged_usd),
        marks=inside,
        chosen=next((mark for mark in inside if mark.point.tokens == curve.chosen_tokens), None),
        levels=[(y(number * step), number * step) for number in range(steps + 1)],
        ticks=list(_ticks(marks)),
    )


def _round_step(least: float) -> float:
    """Return the first of 1, 2 or 5 times a power of ten that is this much or more."""
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)


def _path(corners: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in corners)


def _ticks(marks: list[Mark]) -> Iterator[tuple[float, int]]:
    """Yield both ends, and the thresholds between them whose labels do not touch."""
    free_from = 0.0
    for mark in marks:
        if mark is marks[-1] or free_from <= mark.x <= 100 - _TICK_GAP:
            yield mark.x, mark.point.tokens
            free_from = mark.x + _TICK_GAP
