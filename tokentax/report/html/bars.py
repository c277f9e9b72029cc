"""The tables of bars, each of which splits the whole bill one way."""

from collections.abc import Mapping
from typing import NamedTuple

from tokentax.report.quoting import name_text

ROWS = 7


class SplitBar(NamedTuple):
    """One row of a split."""

    name: str
    amount: float
    tone: str = ""
    """`removable`, `rest` or nothing."""
    href: str = ""


class Split(NamedTuple):
    """The whole bill, divided one way."""

    title: str
    bars: list[SplitBar]
    note: str = ""
    wide: bool = False
    """Its names are long, so it takes the page's whole width."""


def largest(amounts: Mapping[str, float], rows: int = ROWS) -> list[SplitBar]:
    """Return a bar for each of the largest amounts, and one for the rest."""
    bars = [SplitBar(name, amount) for name, amount in amounts.items() if amount]
    bars.sort(key=lambda bar: (-bar.amount, bar.name))
    shown = [SplitBar(name_text(bar.name), bar.amount) for bar in bars[:rows]]
    return shown + rest([bar.amount for bar in bars[rows:]])


def rest(amounts: list[float]) -> list[SplitBar]:
    if not amounts:
        return []
    return [SplitBar(f"{len(amounts):,} more", sum(amounts), "rest")]
