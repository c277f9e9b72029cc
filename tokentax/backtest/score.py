"""Add up what rules did over many runs, and credit each saving to exactly one rule."""

from collections import defaultdict
from dataclasses import dataclass, field

from tokentax.backtest.charges import Charges
from tokentax.backtest.play import Fetch, Played
from tokentax.prices import Bill
from tokentax.replay import Savings, savings
from tokentax.replay.edits import Edit
from tokentax.stats import Z_95, wilson


@dataclass(slots=True)
class Score:
    """One rule's record. A fire is one turn of actions, or one fetch of a prefetch."""

    fired: int = 0
    hits: int = 0
    savings: Savings = field(default_factory=Savings)
    model_seconds: float | None = None
    """The model time of the removed calls. None if the log has no timing for them."""
    tasks: set[str] = field(default_factory=set)
    """The tasks in which it fired."""

    def add(self, other: "Score") -> None:
        """Add another record to this one."""
        self.fired += other.fired
        self.hits += other.hits
        self.savings += other.savings
        self.tasks |= other.tasks
        if other.model_seconds is not None:
            self.model_seconds = (self.model_seconds or 0.0) + other.model_seconds

    @property
    def lower_bound(self) -> float:
        """The hit rate's 95% Wilson lower bound. The sample size is the number of tasks, not of fires."""
        if not self.fired:
            return 0.0
        return wilson(self.hits / self.fired, len(self.tasks), Z_95)[0]


@dataclass(slots=True)
class Outcome:
    """One run with the rules applied."""

    played: Played
    task: str
    edits: list[Edit]
    scores: dict[str, Score]
    """By rule id. Their savings add up to the saving from all of `edits`."""

    @property
    def savings(self) -> Savings:
        """What all rules saved together."""
        return sum((score.savings for score in self.scores.values()), Savings())


def score_run(played: Played, task: str, charges: Charges, bill: Bill) -> Outcome:
    """Price what rules did in a run.

    Each rule, in the order in which they first fired, is credited with what it adds to those before it.
    """
    fetches_by_rule: dict[str, list[Fetch]] = defaultdict(list)
    for fetch in played.fetches:
        fetches_by_rule[fetch.match.rule.id].append(fetch)
    edits_by_rule: dict[str, list[Edit]] = defaultdict(list)
    for fetch, edit in charges.edits(played):
        edits_by_rule[fetch.match.rule.id].append(edit)

    scores = {}
    edits: list[Edit] = []
    saved_before = Savings()
    for rule_id, fetches in fetches_by_rule.items():
        edits += edits_by_rule[rule_id]
        saved = savings(played.run, edits, bill)
        fires = _fires(fetches)
        seconds = _model_seconds(played, fetches)
        scores[rule_id] = Score(len(fires), sum(fires), saved - saved_before, seconds, {task})
        saved_before = saved
    return Outcome(played, task, edits, scores)


def total_scores(outcomes: list[Outcome]) -> dict[str, Score]:
    """Add up the scores by rule id. A rule that never fired gets an empty score when it is looked up."""
    totals: dict[str, Score] = defaultdict(Score)
    for outcome in outcomes:
        for rule_id, score in outcome.scores.items():
            totals[rule_id].add(score)
    return totals


def _fires(fetches: list[Fetch]) -> list[bool]:
    """Return, for each of one rule's fires, whether it was a hit. A turn is one if all of its actions are."""
    prefetches = []
    turns: dict[int, bool] = {}
    for fetch in fetches:
        if fetch.assumed:
            continue  # The log cannot judge it. It is charged all the same.
        if fetch.match.link.prefetch:
            prefetches.append(fetch.hit)
        else:
            turns[fetch.turn] = turns.get(fetch.turn, True) and fetch.hit
    return [*prefetches, *turns.values()]


def _model_seconds(played: Played, fetches: list[Fetch]) -> float | None:
    """Return the model time of the calls that the fetches removed, or None if the log times none of them."""
    total = None
    for fetch in fetches:
        if fetch.removes is None:
            continue
        seconds = played.run.calls[fetch.removes].duration_s
        if seconds is not None:
            total = (total or 0.0) + seconds
    return total
