"""The remainder: what is taken off the rules' held-out savings, so that the headline is no more than they deliver.

Each rule's figure comes from the folds' versions of it. Two other plays of the same runs may save less: those versions
with the links that are in no written rule and lost money, and the written rules themselves. The headline is the least.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import astuple

from tokentax.backtest.score import Outcome
from tokentax.prices import Bill
from tokentax.replay import Savings, worth


class Remainder(NamedTuple):
    """What the headline holds beside its rules."""

    savings: Savings
    """No part of it is above zero."""
    outcomes: Sequence[Outcome]
    """The play that saved least. Empty if none saved less than the rules' own."""


NO_REMAINDER = Remainder(Savings(), ())


def remainder_of(own: list[Outcome], other_plays: list[list[Outcome]], bill: Bill) -> Remainder:
    """Return by how much other plays of the same runs fall short of the rules' own."""
    others = [outcomes for outcomes in other_plays if outcomes != own]
    if not others:
        return NO_REMAINDER
    plays = [own, *others]
    totals = [_total(outcomes) for outcomes in plays]
    least = Savings(*map(min, *map(astuple, totals)))
    worth_of = cache(partial(worth, bill=bill))  # In most runs, the plays make the same edits.
    cheapest = min(plays, key=lambda outcomes: sum(worth_of(each.played.run, tuple(each.edits)) for each in outcomes))
    return Remainder(least - totals[0], () if cheapest is own else cheapest)


def _total(outcomes: list[Outcome]) -> Savings:
    return sum((outcome.savings for outcome in outcomes), Savings())
