"""Choose the set of links that saves most, net of what their misses and early results cost."""

from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from tokentax.backtest.binder import needs_of
from tokentax.backtest.charges import Charges, Typical
from tokentax.backtest.play import play
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Binder, Link, Matcher, Rule
from tokentax.engine.shell import bare_name
from tokentax.engine.steps import START, USER
from tokentax.mine.candidates import Candidate
from tokentax.mine.options import MIN_USED_SHARE
from tokentax.prices import Bill
from tokentax.replay import worth
from tokentax.rules.identity import sort_key

_MAX_CANDIDATES = 40
_MIN_SHARE_OF_GAIN = 0.01
"""A link that adds less than this share of the whole saving is not worth reading."""
_PRICE_OF_PLAINNESS = 0.05
"""The share of the saving that is given up to have one link in place of several."""
_MIN_UNITS_GAINED = 3


class _Result(NamedTuple):
    """A set of links on one run."""

    worth: float
    removed: int
    made: Counter[Link]
    used: Counter[Link]


def firing_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Sure links before fetches, so that they get the credit, and parallel calls in the order that the model used."""
    return sorted(candidates, key=lambda each: (each.link.prefetch, round(each.position), sort_key(each.identity)))


class Chooser:
    """Works by elimination, which keeps links that pay only together: a call goes only if all its actions do."""

    def __init__(self, timelines: list[tuple[str, Timeline]], typical: Typical, bill: Bill, binder: Binder) -> None:
        self._timelines = timelines
        self._typical = typical
        self._bill = bill
        self._names = [_trigger_names(timeline) for _, timeline in timelines]
        self._results: dict[tuple[int, tuple[Link, ...]], _Result] = {}
        self._binder = binder

    def choose(
        self, candidates: list[Candidate], units: Set[str], min_units: int, given: Sequence[Candidate] = ()
    ) -> list[Candidate]:
        """The candidates that are worth having on these units, on top of those given."""
        ranked = _shortlist(candidates)[::-1]
        if not ranked:
            return []
        runs = [number for number, (unit, _) in enumerate(self._timelines) if unit in units]
        min_units = min(_MIN_UNITS_GAINED, min_units)
        kept = self._eliminate(ranked, given, runs, min_units)
        # A link may have gone only because of rivals that have since gone too, or that it could replace.
        for candidate in reversed(ranked):
            if candidate not in kept and (better := self._with(candidate, kept, given, runs, min_units)):
                kept = self._eliminate(better, given, runs, min_units)
        return kept

    def _with(
        self, candidate: Candidate, kept: list[Candidate], given: Sequence[Candidate], runs: list[int], min_units: int
    ) -> list[Candidate] | None:
        """A better set that has the candidate, in place of the links whose job it does or beside them."""
        now = self._play([*given, *kept], runs)
        rivals = [other for other in kept if len(other.covers & candidate.covers) >= 0.8 * len(other.covers)]
        if rivals:
            swapped = [*(other for other in kept if other not in rivals), candidate]
            total = sum(each.worth for each in now.values())
            gain = sum(each.worth for each in self._play([*given, *swapped], runs).values()) - total
            if gain > abs(total) * (_MIN_SHARE_OF_GAIN if len(rivals) == 1 else -_PRICE_OF_PLAINNESS):
                return swapped
        touched = [number for number in runs if self._timelines[number][1] in candidate.runs]
        within = now | self._play([*given, *kept, candidate], touched)
        return [*kept, candidate] if self._pays(candidate, within, now, min_units) else None

    def _eliminate(
        self, kept: list[Candidate], given: Sequence[Candidate], runs: list[int], min_units: int
    ) -> list[Candidate]:
        now = self._play([*given, *kept], runs)
        before = None
        while before != len(kept):
            before = len(kept)
            for candidate in list(kept):
                rest = [other for other in kept if other is not candidate]
                touched = [number for number in runs if now[number].made[candidate.link]]
                without = now | self._play([*given, *rest], touched)
                if not self._pays(candidate, now, without, min_units):
                    kept, now = rest, without
        return kept

    def _pays(self, candidate: Candidate, within: dict[int, _Result], without: dict[int, _Result], units: int) -> bool:
        link = candidate.link
        made, used = sum(each.made[link] for each in within.values()), sum(each.used[link] for each in within.values())
        total = sum(each.worth for each in within.values())
        gain = total - sum(each.worth for each in without.values())
        helped = {self._timelines[run][0] for run in within if within[run].removed > without[run].removed}
        return used >= MIN_USED_SHARE * made and len(helped) >= units and gain > max(0, _MIN_SHARE_OF_GAIN * total)

    def _play(self, candidates: list[Candidate], runs: list[int]) -> dict[int, _Result]:
        links = [candidate.link for candidate in firing_order(candidates)]
        matcher = Matcher([Rule("", tuple(links))], binder=self._binder)
        charges = Charges(matcher, self._typical)
        results = {}
        for number in runs:
            key = (number, tuple(link for link in links if link.after[0] in self._names[number]))
            if key not in self._results:
                played = play(self._timelines[number][1], matcher)
                self._results[key] = _Result(
                    worth(played.run, (edit for _, edit in charges.edits(played)), self._bill) if played.fetches else 0,
                    len(played.removed),
                    Counter(fetch.match.link for fetch in played.fetches),
                    Counter(fetch.match.link for fetch in played.fetches if fetch.place),
                )
            results[number] = self._results[key]
        return results


def _trigger_names(timeline: Timeline) -> set[str | None]:
    names = {step.name for steps in timeline.steps for step in steps}
    return {USER, START, *names, *map(bare_name, names)}


def _shortlist(candidates: list[Candidate]) -> list[Candidate]:
    """The strongest first, less those that do only what stronger and equally precise ones do already."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=_strength, reverse=True):
        rivals = (other.covers for other in kept if other.precision >= candidate.precision - 0.05)
        if len(candidate.covers.difference(*rivals)) > 0.1 * len(candidate.covers):
            kept.append(candidate)
    return kept[:_MAX_CANDIDATES]


def _strength(candidate: Candidate) -> tuple[float, int, str]:
    """Of two links that do the same job, the surer and plainer one is the stronger."""
    reach = {"nothing": 0, "trigger": 1, "history": 3}[needs_of(candidate.action)]
    intricacy = len(candidate.link.guards) + bool(candidate.action.each) + reach
    intricacy += candidate.link.after == (USER,)  # The start of the run is the narrower trigger.
    score = len(candidate.covers) * candidate.precision * (1 if candidate.link.prefetch else 1.1)
    return score * 0.97**intricacy, len(candidate.link.after[0]), sort_key(candidate.identity)
