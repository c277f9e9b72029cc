"""Judge a proposed action by its trials, and make a candidate link of each way in which it holds up."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from statistics import mean
from typing import Any

from tokentax.backtest.spelling import joins_stderr
from tokentax.backtest.timeline import Timeline
from tokentax.effects import Overrides, strongest
from tokentax.effects.placeholders import stand_in_action, with_placeholders
from tokentax.engine.guards import Failed, Guard
from tokentax.engine.rules import MAX_RULE_TURNS, Effect, Kind, Link, RuleAction
from tokentax.engine.shell import command_of
from tokentax.engine.steps import essential_args
from tokentax.masking import looks_secret
from tokentax.mine.guards import Bar, learn_guards
from tokentax.mine.index import argument_scope
from tokentax.mine.thresholds import Thresholds
from tokentax.mine.trials import Tally, Trial, count_tasks
from tokentax.rules.identity import sort_key
from tokentax.rules.objections import objection_to
from tokentax.table.records import HARMLESS, Action

_MIN_POLLS = 10

Identity = tuple[tuple[str, ...], tuple[Guard, ...], RuleAction]
Job = tuple[tuple[Guard, ...], RuleAction, bool]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A link with one trigger and one action, and its record in the runs that it was learned from."""

    link: Link
    kind: Kind
    effect: Effect
    counted: bool
    """It needs no review, so its saving may be in the headline."""
    guessed: bool
    """It is taken for harmless only because of its tool's name."""
    covers: frozenset[Action]
    """The logged actions that it stood in for."""
    fires: int
    fired_in: frozenset[Timeline]
    hit_in: frozenset[Timeline]
    position: float
    """Where the action tends to stand among parallel calls."""
    incidental_args: dict[str, Any]
    """Captions and time limits that the model always passed, and that the harness may therefore require."""
    joins_stderr: bool
    """The model mostly ended the command in `2>&1`, which the harness may therefore need in order to show errors."""

    @property
    def trigger(self) -> str:
        return self.link.after[0]

    @property
    def action(self) -> RuleAction:
        return self.link.actions[0]

    @property
    def precision(self) -> float:
        return len(self.covers) / self.fires

    @property
    def usual_spelling(self) -> int:
        """How many of the actions that it stood in for have its action's name, such as `$ python` or `$ python3`."""
        return sum(logged.name == self.action.name for logged in self.covers)

    @property
    def identity(self) -> Identity:
        """Equal for the same link learned from other tasks."""
        return self.link.after, self.link.guards, self.action

    @cached_property
    def tie_break(self) -> str:
        """A sort key that depends only on what the link does."""
        return sort_key(self.identity)

    @property
    def job(self) -> Job:
        """Equal for links that differ only in their trigger."""
        return self.link.guards, self.action, self.link.prefetch

    def does_work_of(self, other: "Candidate") -> bool:
        """Return whether this covers most of the logged actions that the other does."""
        return len(self.covers & other.covers) >= Thresholds.SAME_WORK_OVERLAP * len(other.covers)


def firing_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Sort next actions before prefetches, so that they get the credit, and parallel calls as the model made them."""
    return sorted(candidates, key=lambda each: (each.link.prefetch, round(each.position), each.tie_break))


def judge(
    trigger: str, action: RuleAction, trials: list[Trial], thresholds: Thresholds, overrides: Overrides
) -> Iterator[Candidate]:
    """Yield a candidate for each set of guards under which the action holds up, as the next action or a prefetch."""
    yield from judge_as_next(trigger, action, trials, Bar(thresholds.min_tasks, thresholds.next_precision), overrides)
    if not thresholds.fixed_only:
        yield from _judge_as_prefetch(trigger, action, trials, thresholds, overrides)


def judge_as_next(
    trigger: str, action: RuleAction, trials: list[Trial], bar: Bar, overrides: Overrides
) -> Iterator[Candidate]:
    """Yield the candidates that predict the model's next action, polls and retries included."""
    tally = Tally.of(trials, is_hit=lambda trial: trial.next)
    # A read that the model seldom repeats is made only once.
    repeats = len(tally.hits) - sum(map(_is_first_read, tally.hits))
    once = repeats <= len(tally.hits) / 5
    # The link's limit stops it after the longest streak, so the trials beyond that are no misses.
    longest = max((trial.streak + 1 for trial in tally.hits), default=1)
    due = tally.where(lambda trial: trial.streak < longest and (trial.new or not once))
    for guards, passed in learn_guards(due, bar):
        limit = 1
        if not once:
            gave_up = any(trial.streak >= longest and trial.context.trigger.failed for trial in tally.misses)
            limit = _repeat_limit(passed, guards, gave_up)
        yield _candidate(Link((trigger,), guards, (action,), once=once, limit=limit), passed, overrides)


def _judge_as_prefetch(
    trigger: str, action: RuleAction, trials: list[Trial], thresholds: Thresholds, overrides: Overrides
) -> Iterator[Candidate]:
    """Yield the candidates that make a read which the model wants at some later point.

    A tool of unknown effect may be a read, unless the user has said that it is safe, and so more than a read.
    """

    def is_hit(trial: Trial) -> bool:
        return trial.later is not None and (trial.later.effect == "read" or not overrides.marks_safe(trial.later))

    tally = Tally.of(trials, is_hit).where(lambda trial: trial.new)
    bar = Bar(thresholds.min_tasks, _used_share_needed(action, tally, thresholds))
    for guards, passed in learn_guards(tally, bar):
        if passed.precision >= _used_share_needed(action, passed, thresholds):
            yield _candidate(Link((trigger,), guards, (action,), prefetch=True, once=True), passed, overrides)


def _used_share_needed(action: RuleAction, tally: Tally, thresholds: Thresholds) -> float:
    """Return the share of a prefetch's results that must be used.

    One that takes nothing from the run has no evidence but its frequency, which must be clear of chance.
    """
    share = Thresholds.MIN_USED_SHARE
    if argument_scope(action) != "nothing" or not tally:
        return share
    standard_error = sqrt(share * (1 - share) / count_tasks(tally.hits + tally.misses))
    return min(thresholds.min_precision, share + Thresholds.CONSTANT_PREFETCH_Z * standard_error)


def _is_first_read(hit: Trial) -> bool:
    return hit.new and hit.next is not None and hit.next.effect == "read"


def _repeat_limit(tally: Tally, guards: tuple[Guard, ...], gave_up: bool) -> int:
    """Return how often in a row a link may make one request.

    Retries stop where the model's did. A poll that the model never gave up on gets room to run longer.
    """
    repeats = [trial for trial in tally.hits if trial.streak]
    if count_tasks(repeats) < 2:
        return 1
    limit = max(trial.streak for trial in repeats) + 1
    if not gave_up and Failed() not in guards:
        limit = max(_MIN_POLLS, 2 * limit)
    return min(MAX_RULE_TURNS, limit)


def _candidate(link: Link, tally: Tally, overrides: Overrides) -> Candidate:
    actions = []
    hit_in = set()
    for trial in tally.hits:
        hit_in.add(trial.occurrence.timeline)
        action = trial.later if link.prefetch else trial.next
        assert action  # That is what made it a hit.
        actions.append(action)
    (made,) = link.actions
    stand_in = overrides.correct(stand_in_action(made.tool, with_placeholders(made.args)))
    effect = strongest(each.effect for each in [*actions, stand_in])
    # The rule's own spelling is enough, as that is the one that will run.
    is_marked_safe = overrides.marks_safe(stand_in) or all(map(overrides.marks_safe, actions))
    missed_in = {trial.occurrence.timeline for trial in tally.misses}
    return Candidate(
        link,
        _kind(link, tally),
        effect,
        counted=(effect in HARMLESS or is_marked_safe) and not objection_to([link]),
        guessed=any(map(overrides.leaves_a_guess, actions)),
        covers=frozenset(actions),
        fires=len(tally),
        fired_in=frozenset(hit_in | missed_in),
        hit_in=frozenset(hit_in),
        position=mean(trial.position for trial in tally.hits),
        incidental_args=_incidental_args(actions),
        joins_stderr=sum(map(_joins_stderr, actions)) > len(actions) / 2,
    )


def _joins_stderr(action: Action) -> bool:
    return joins_stderr(command_of(action.tool, action.args) or "")


def _kind(link: Link, tally: Tally) -> Kind:
    if link.prefetch:
        return "prefetch"
    return "likely" if tally.misses else "fixed"


def _incidental_args(actions: list[Action]) -> dict[str, Any]:
    """Return the commonest value of each argument that does not change what the actions do, if all have it."""
    first = actions[0]
    usual = {}
    for name in first.args.keys() - essential_args(first.tool, first.args).keys():
        values = [action.args.get(name) for action in actions]
        if all(isinstance(value, str | int | float) for value in values):
            value = Counter(values).most_common(1)[0][0]
            if not looks_secret(value, name):
                usual[name] = value
    return usual
