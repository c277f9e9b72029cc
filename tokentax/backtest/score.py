"""Add up what rules did over many runs, and credit each saving to exactly one rule."""

from collections import defaultdict
from dataclasses import dataclass, field

from tokentax.backtest.charges import Charges
from tokentax.backtest.play import Played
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
        self.fired += other.fired
        self.hits += other.hits
        self.savings += other.savings
        self.tasks |= other.tasks
        if other.model_seconds is not None:
            self.model_seconds = (self.model_seconds or 0.0) + other.model_seconds

    @property
    def lower_bound(self) -> float:
        """The hit rate's 95% Wilson lower bound. The sample size is the number of tasks, not of fires."""
        return wilson(self.hits / self.fired, len(self.tasks), Z_95)[0] if self.fired else 0.0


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
        return sum((score.savings for score in self.scores.values()), Savings())


def score_run(played: Played, task: str, charges: Charges, bill: Bill) -> Outcome:
    """Each rule, in the order in which they first fired, is credited with what it adds to those before it."""
    scores: dict[str, Score] = {}
    fires: dict[tuple[str, int], bool] = {}
    for number, fetch in enumerate(played.fetches):
        rule = fetch.match.rule.id
        score = scores.setdefault(rule, Score(tasks={task}))
        fire = (rule, -number if fetch.match.link.prefetch else fetch.turn)
        if not fetch.assumed:  # The log cannot judge it. It is charged all the same.
            fires[fire] = fires.get(fire, True) and fetch.hit
        if fetch.removes is not None and (seconds := played.run.calls[fetch.removes].duration_s) is not None:
            score.model_seconds = (score.model_seconds or 0.0) + seconds
    for (rule, _), hit in fires.items():
        scores[rule].fired += 1
        scores[rule].hits += hit

    by_rule: dict[str, list[Edit]] = defaultdict(list)
    for fetch, edit in charges.edits(played):
        by_rule[fetch.match.rule.id].append(edit)
    edits: list[Edit] = []
    before = Savings()
    for rule, score in scores.items():
        edits += by_rule[rule]
        after = savings(played.run, edits, bill)
        score.savings, before = after - before, after
    return Outcome(played, task, edits, scores)


def total_scores(outcomes: list[Outcome]) -> dict[str, Score]:
    totals: dict[str, Score] = defaultdict(Score)
    for outcome in outcomes:
        for rule, score in outcome.scores.items():
            totals[rule].add(score)
    return totals
