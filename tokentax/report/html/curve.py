"""Lay out cost against the compaction threshold. Positions are percentages of the chart, from its top left."""

from collections.abc import Iterable
from math import ceil, log
from typing import NamedTuple

from tokentax import figures
from tokentax.planning.model import Curve, Point
from tokentax.report.html.axes import Tick, round_step, spaced

_HEADROOM = 1.3
"""The chart ends this far above the logged cost. Very low thresholds cost many times that, and would flatten it."""
_MAX_LEVELS = 5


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
    ticks: list[Tick]


def chart_of(curve: Curve) -> Chart | None:
    """Lay out a curve. None if it has too few points to draw."""
    points = curve.points
    if len(points) < 2 or curve.logged_usd <= 0:
        return None
    highest = max(curve.logged_usd, *(point.high_usd for point in points))
    cheapest = min(points, key=lambda point: point.cost_usd)
    reach = min(highest, _HEADROOM * max(curve.logged_usd, cheapest.high_usd))
    step = round_step(reach / _MAX_LEVELS)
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
        ticks=spaced([Tick(mark.x, figures.tokens(mark.point.tokens)) for mark in marks]),
    )


def _path(corners: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in corners)
