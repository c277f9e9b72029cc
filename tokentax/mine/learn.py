"""Learn links from a set of training runs: propose actions, judge them, and select the set that saves most."""

from collections.abc import Iterable, Iterator, Sequence, Set
from typing import NamedTuple

import msgspec

from tokentax.backtest.timeline import Timeline
from tokentax.effects import Overrides
from tokentax.engine.rules import RuleAction
from tokentax.mine.candidates import Candidate, Identity, judge, judge_as_next
from tokentax.mine.examples import TriggerPair, span_tasks
from tokentax.mine.guards import Bar
from tokentax.mine.index import Index
from tokentax.mine.propose import propose_constants, propose_copies
from tokentax.mine.screen import Proposal, SearchSpace
from tokentax.mine.select import select
from tokentax.mine.thresholds import Thresholds
from tokentax.mine.trials import Trial
from tokentax.table.records import Run


class Learned(NamedTuple):
    """The links that were learned from some runs. `merge` makes rules of them."""

    counted: list[Candidate]
    for_review: list[Candidate]
    """Those that need review. They were selected on top of the counted ones."""
    proposals: list[Proposal]
    """Everything that was tried."""

    @property
    def links(self) -> list[Candidate]:
        return self.counted + self.for_review


def learn(
    training: Sequence[Run], index: Index, space: SearchSpace, thresholds: Thresholds, overrides: Overrides
) -> Learned:
    """Return the links that the training runs support. No example, trial or payoff of any other run is looked at."""
    timelines = index.timelines_of(training)
    visible = set(timelines)
    proposals = list(_search(visible, index, space, thresholds, overrides))
    candidates = _distinct(_writable_candidates(proposals))
    if not thresholds.fixed_only:
        second_triggers = _second_triggers(candidates, proposals, visible, index, thresholds, overrides)
        candidates = _distinct([*candidates, *second_triggers])

    harmless = [candidate for candidate in candidates if candidate.counted]
    others = [candidate for candidate in candidates if not candidate.counted]
    counted = select(harmless, timelines, index, thresholds)
    for_review = select(others, timelines, index, thresholds, given=counted)
    return Learned(counted, for_review, proposals)


def _search(
    training: Set[Timeline], index: Index, space: SearchSpace, thresholds: Thresholds, overrides: Overrides
) -> Iterator[Proposal]:
    """Yield every proposal with its candidates. An action that several pairs propose for a trigger is judged once."""
    judged: dict[tuple[str, RuleAction], list[Candidate]] = {key: [] for key in space.ruled_out}
    for pair in space.pairs:
        for action in _propose(pair, training, index, space, thresholds.min_tasks):
            key = (pair.trigger, action)
            if key not in judged:
                trials = _training_trials(pair.trigger, action, training, index)
                judged[key] = list(judge(pair.trigger, action, trials, thresholds, overrides))
            yield Proposal(pair, action, judged[key])


def _propose(
    pair: TriggerPair, training: Set[Timeline], index: Index, space: SearchSpace, min_tasks: int
) -> Iterator[RuleAction]:
    examples = [example for example in index.examples[pair] if example.timeline in training]
    if not span_tasks(examples, min_tasks):
        return
    yield from propose_constants(pair, examples, space.pairs[pair], min_tasks)
    if pair in space.traced:
        yield from propose_copies(pair, examples, index.finder, min_tasks)


def _training_trials(trigger: str, action: RuleAction, training: Set[Timeline], index: Index) -> list[Trial]:
    return [trial for trial in index.trials(trigger, action) if trial.occurrence.timeline in training]


def _second_triggers(
    candidates: list[Candidate],
    proposals: list[Proposal],
    training: Set[Timeline],
    index: Index,
    thresholds: Thresholds,
    overrides: Overrides,
) -> Iterator[Candidate]:
    """Yield the links that fall just short alone, but pass together with a candidate that differs only in trigger."""
    by_action = {candidate.action: candidate for candidate in candidates if not candidate.link.prefetch}
    lenient = Bar(thresholds.min_tasks, thresholds.min_precision - Thresholds.SECOND_TRIGGER_SLACK)
    proposed = dict.fromkeys((proposal.pair.trigger, proposal.action) for proposal in proposals)
    for trigger, action in proposed:
        first = by_action.get(action)
        if first is None or first.trigger == trigger:
            continue
        trials = _training_trials(trigger, action, training, index)
        for second in judge_as_next(trigger, action, trials, lenient, overrides):
            same_but_for_trigger = second.link._replace(after=first.link.after) == first.link
            hits = len(first.covers) + len(second.covers)
            if same_but_for_trigger and hits >= thresholds.min_precision * (first.fires + second.fires):
                yield second


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the first candidate of each identity."""
    by_identity: dict[Identity, Candidate] = {}
    for candidate in candidates:
        by_identity.setdefault(candidate.identity, candidate)
    return list(by_identity.values())


def _writable_candidates(proposals: list[Proposal]) -> Iterator[Candidate]:
    """Yield the candidates that a file can hold. JSON inside a result can spell half of a surrogate pair."""
    for proposal in proposals:
        for candidate in proposal.candidates:
            try:
                msgspec.json.encode(candidate.link)
            except UnicodeEncodeError:
                continue
            yield candidate
