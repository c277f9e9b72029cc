"""Lay out spending by day, with a column for every day of the calendar."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from tokentax.profile.groups import Group
from tokentax.report.profile.outline import size_of

_MAX_DAYS = 366


class Day(NamedTuple):
    """A day with some spending."""

    name: str
    column: int
    """From 0."""
    amount: float
    calls: int


class Days(NamedTuple):
    """The last year of a bill."""

    days: list[Day]
    columns: int
    earlier: float
    undated: float


def days_of(groups: Sequence[Group], priced: bool) -> Days | None:
    """Return the chart of the groups by day. None if there are not two days to compare."""
    dated = {date.fromisoformat(group.name).toordinal(): group for group in groups if not group.other}
    last = max(dated, default=0)
    shown = [number for number in dated if number > last - _MAX_DAYS]
    days = []
    for number in shown:
        group = dated.pop(number)
        days.append(Day(group.name, number - shown[0], size_of(group, priced), group.calls))
    if len(days) < 2 or not any(day.amount for day in days):
        return None
    earlier = sum(size_of(group, priced) for group in dated.values())
    undated = sum(size_of(group, priced) for group in groups if group.other)
    return Days(days, days[-1].column + 1, earlier, undated)
