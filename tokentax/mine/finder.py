"""Search the evidence for candidates, on all tasks and then fold by fold."""

import dataclasses
from collections.abc import Iterator, Set

import msgspec

from tokentax.engine.rules import Binder, Link, RuleAction
from tokentax.mine.candidates import Candidate, Identity, judge, judge_as_next
from tokentax.mine.evidence import Evidence, Pair
from tokentax.mine.options import MIN_USED_SHARE, MiningOptions
from tokentax.mine.propose import propose_constants, propose_copies
from tokentax.mine.screen import worth_searching
from tokentax.mine.trials import Trial, run_trials

_NEAR_MISS = 0.75
_TWIN_SLACK = 0.05

_Found = tuple[Pair, RuleAction, list[Candidate]]


class Finder:
    """Learns from all of the evidence, and then from any part of it."""

    def __init__(self, evidence: Evidence, options: MiningOptions, binder: Binder) -> None:
        self._evidence = evidence
        self._options = options
        self._binder = binder
        self._searched = worth_searching(evidence, options.min_tasks)
        self._trials: dict[tuple[str, RuleAction], list[Trial]] = {}
        self._hopeless: set[tuple[str, RuleAction]] = set()
        self._pairs = list(evidence.examples)

    def from_all(self, units: Set[str]) -> list[Candidate]:
        """Also sets aside what no part of the evidence could accept, so that the folds need not try it again."""
        found = list(self._search(units, self._options.min_tasks))
        passed = {(pair.trigger, action) for pair, action, candidates in found if candidates}
        self._hopeless = {key for key, trials in self._trials.items() if key not in passed and not self._near(trials)}
        self._pairs = list(dict.fromkeys(pair for pair, do, _ in found if (pair.trigger, do) not in self._hopeless))
        return self._with_twins(found, units, self._options.min_tasks)

    def from_part(self, units: Set[str], min_units: int) -> list[Candidate]:
        return self._with_twins(list(self._search(units, min_units)), units, min_units)

    def _with_twins(self, found: list[_Found], units: Set[str], min_units: int) -> list[Candidate]:
        """Add the triggers that fall just short alone, where they join a sure link and the two pass together."""
        distinct: dict[Identity, Candidate] = {}
        for each in (each for _, _, candidates in found for each in candidates):
            if _can_be_written(each.link):
                distinct.setdefault(each.identity, each)
        sure = {each.action: each for each in distinct.values() if not each.link.prefetch}
        bar = self._options.min_precision
        lenient = dataclasses.replace(self._options, min_precision=bar - _TWIN_SLACK)
        for trigger, action in dict.fromkeys((pair.trigger, action) for pair, action, _ in found if action in sure):
            twin = sure[action]
            if self._options.fixed_only or twin.link.after == (trigger,):
                continue
            trials = [trial for trial in self._trials[trigger, action] if trial.unit in units]
            for each in judge_as_next(trigger, action, trials, min_units, lenient):
                hits, fires = len(each.covers) + len(twin.covers), each.fires + twin.fires
                if each.link._replace(after=twin.link.after) == twin.link and hits >= bar * fires:
                    distinct.setdefault(each.identity, each)
        return list(distinct.values())

    def _near(self, trials: list[Trial]) -> bool:
        """Whether an action misses the bar so narrowly that a fold might take it, and should then pay for that."""
        as_next, as_fetch = sum(bool(each.next) for each in trials), sum(bool(each.later) for each in trials)
        bar = self._options.min_precision
        return max(as_next / bar, as_fetch / MIN_USED_SHARE) >= _NEAR_MISS * len(trials) > 0

    def _search(self, units: Set[str], min_units: int) -> Iterator[_Found]:
        judged: dict[tuple[str, RuleAction], list[Candidate]] = {key: [] for key in self._hopeless}
        for pair in self._pairs:
            anchors = self._evidence.anchors[pair.trigger]
            for action in self._proposals(pair, len(anchors), units, min_units):
                key = (pair.trigger, action)
                if key not in self._trials:
                    self._trials[key] = list(run_trials(action, anchors, self._binder))
                if key not in judged:
                    trials = [trial for trial in self._trials[key] if trial.unit in units]
                    judged[key] = list(judge(pair.trigger, action, trials, min_units, self._options))
                yield pair, action, judged[key]

    def _proposals(self, pair: Pair, anchors: int, units: Set[str], min_units: int) -> Iterator[RuleAction]:
        examples = [example for example in self._evidence.examples[pair] if example.unit in units]
        if len(examples) >= min_units:
            yield from propose_constants(pair, examples, anchors, min_units)
            if pair in self._searched:
                yield from propose_copies(pair, examples, min_units)


def _can_be_written(link: Link) -> bool:
    """JSON inside a result can spell half of a surrogate pair, which no file can hold."""
    try:
        msgspec.json.encode(link)
    except UnicodeEncodeError:
        return False
    return True
