"""What sets of links do in the indexed runs. Selection asks about many sets, and in any one run most play alike."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tokentax.backtest.play import play
from tokentax.backtest.score import Charges, MedianSizes
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Link, Rule
from tokentax.engine.shell import bare_name
from tokentax.engine.steps import START, USER
from tokentax.mine.matcher import RememberingMatcher, Wanted
from tokentax.prices import Bill
from tokentax.replay import worth
from tokentax.replay.edits import Edit

_MAX_PLAYS_KEPT = 16
"""For each run, to compare a new set of links with."""

_Lineup = dict[int, str]
"""Links in firing order: the number that stands for each, and its trigger."""


class Payoff(NamedTuple):
    """What a set of links does in one run."""

    worth: float
    """The dollars saved, for ranking only."""
    removed_calls: int
    made: Mapping[Link, int]
    """The requests that each link made."""
    used: Mapping[Link, int]
    """Those that the model went on to make too."""


_NO_PAYOFF = Payoff(0, 0, {}, {})


class _Play(NamedTuple):
    """A play of one run, with what it takes to tell that other links would have the same payoff."""

    lineup: _Lineup
    fired: set[int]
    trigger_names: set[str]
    """All that its steps answer to, those that rules made included."""
    wasted: dict[tuple[str, str], int]
    """The tokens charged for the unwanted calls of each name and tool. Links that never fired may add to them."""
    payoff: Payoff

    def stands_for(self, lineup: _Lineup, charges: Charges) -> bool:
        """Return True if the lineup only leaves out links that never fired, or adds some whose trigger never came."""
        if not self.fired <= lineup.keys():
            return False
        in_order = iter(self.lineup)
        for number, trigger in lineup.items():
            if trigger in self.trigger_names and number not in in_order:
                return False
        return all(charges.wasted_tokens(*call) == tokens for call, tokens in self.wasted.items())


class Payoffs:
    """Plays links that have one trigger and one action each, and remembers what they did."""

    def __init__(self, timelines: Iterable[Timeline], sizes: MedianSizes, bill: Bill) -> None:
        self._sizes = sizes
        self._bill = bill
        self._model_triggers = {timeline: _model_triggers(timeline) for timeline in timelines}
        self._logged_triggers = {
            timeline: names | _rule_triggers(timeline) for timeline, names in self._model_triggers.items()
        }
        self._wanted: Wanted = defaultdict(dict)
        self._numbers: dict[Link, int] = {}
        self._known: dict[tuple[Link, ...], dict[Timeline, Payoff]] = defaultdict(dict)
        self._plays: dict[Timeline, deque[_Play]] = defaultdict(lambda: deque(maxlen=_MAX_PLAYS_KEPT))
        self._worths: dict[tuple[Timeline, tuple[Edit, ...]], float] = {}

    def of(self, links: Sequence[Link], timelines: Iterable[Timeline]) -> dict[Timeline, Payoff]:
        """Return what the links, in this firing order, do in each run.

        A run is played with just the links that could fire in it, so sets that differ in the others share the result.
        """
        trigger_names = frozenset(link.after[0] for link in links)
        by_triggers: dict[frozenset[str], list[Timeline]] = defaultdict(list)
        for timeline in timelines:
            by_triggers[trigger_names & self._model_triggers[timeline]].append(timeline)
        payoffs: dict[Timeline, Payoff] = {}
        for present, group in by_triggers.items():
            reachable = _reachable_links(links, present)
            if not reachable:
                payoffs.update(dict.fromkeys(group, _NO_PAYOFF))
                continue
            known = self._known[reachable]
            lineup = {self._numbers.setdefault(link, len(self._numbers)): link.after[0] for link in reachable}
            charges = Charges(RememberingMatcher([Rule("", reachable)], self._wanted), self._sizes)
            for timeline in group:
                if timeline not in known:
                    known[timeline] = self._payoff(timeline, lineup, charges)
                payoffs[timeline] = known[timeline]
        return payoffs

    def _payoff(self, timeline: Timeline, lineup: _Lineup, charges: Charges) -> Payoff:
        plays = self._plays[timeline]
        for earlier in plays:
            if earlier.stands_for(lineup, charges):
                return earlier.payoff
        plays.appendleft(self._play(timeline, lineup, charges))
        return plays[0].payoff

    def _play(self, timeline: Timeline, lineup: _Lineup, charges: Charges) -> _Play:
        played = play(timeline, charges.matcher)
        trigger_names = self._logged_triggers[timeline]
        if not played.fetches:
            return _Play(lineup, set(), trigger_names, {}, _NO_PAYOFF)
        made: dict[Link, int] = defaultdict(int)
        used: dict[Link, int] = defaultdict(int)
        wasted = {}
        for fetch in played.fetches:
            made[fetch.match.link] += 1
            if fetch.place:
                used[fetch.match.link] += 1
            else:
                call = (fetch.name, fetch.match.request.tool)
                wasted[call] = charges.wasted_tokens(*call)
        edits = tuple(edit for _, edit in charges.edits(played))
        if (timeline, edits) not in self._worths:
            self._worths[timeline, edits] = worth(played.run, edits, self._bill)
        payoff = Payoff(self._worths[timeline, edits], len(played.removed), made, used)
        fired = {self._numbers[link] for link in made}
        made_names = _with_bare_names({fetch.name for fetch in played.fetches})
        return _Play(lineup, fired, trigger_names | made_names, wasted, payoff)


def _model_triggers(timeline: Timeline) -> set[str]:
    """Return every name that the steps of the model and the user answer to."""
    names = set()
    for steps in timeline.steps:
        for step in steps:
            names.add(step.name)
    return {USER, START} | _with_bare_names(names)


def _rule_triggers(timeline: Timeline) -> set[str]:
    """Return every name that the steps of deployed rules answer to."""
    names: set[str] = set()
    for call in timeline.run.calls:
        for actions in call.rule_turns:
            names.update(action.name for action in actions)
    return _with_bare_names(names)


def _with_bare_names(names: set[str]) -> set[str]:
    return names | set(filter(None, map(bare_name, names)))


def _reachable_links(links: Sequence[Link], trigger_names: frozenset[str]) -> tuple[Link, ...]:
    """Return the links that these triggers set off, directly or through the actions of other links.

    They are sorted by trigger, since the firing order matters only among the links of one.
    """
    names = set(trigger_names)
    while True:
        reached = [link for link in links if link.after[0] in names]
        made = _with_bare_names({link.actions[0].name for link in reached})
        if made <= names:
            return tuple(sorted(reached, key=lambda link: link.after[0]))
        names |= made
