"""Judge a proposed action by its trials, and make a link of each way in which it holds up."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import sqrt
from statistics import mean
from typing import Any

from tokentax.backtest.binder import needs_of
from tokentax.backtest.timeline import Timeline
from tokentax.effects import strongest
from tokentax.engine.guards import Failed, Guard
from tokentax.engine.rules import MAX_RULE_TURNS, Kind, Link, RuleAction
from tokentax.engine.steps import essential_args
from tokentax.masking import looks_secret
from tokentax.mine.guards import learn_guards
from tokentax.mine.options import MIN_USED_SHARE, MiningOptions
from tokentax.mine.trials import Judged, Trial, hit_units, precision
from tokentax.table.records import HARMLESS, Action, Effect

_MIN_POLLS = 10
_Z_999 = 3.09

Identity = tuple[tuple[str, ...], tuple[Guard, ...], RuleAction]


@dataclass(frozen=True, eq=False)
class Candidate:
    """A link with one trigger and one action."""

    link: Link
    kind: Kind
    effect: Effect
    counted: bool
    covers: frozenset[int]
    """The identities of the logged actions that it stood in for."""
    fires: int
    runs: frozenset[Timeline]
    """Where it fired."""
    backing: frozenset[Timeline]
    """Where it hit."""
    position: float
    """Where the action tends to stand among parallel calls."""
    incidental: dict[str, Any]
    """Captions and time limits that the model always passed, and that the harness may therefore require."""

    @property
    def action(self) -> RuleAction:
        return self.link.actions[0]

    @property
    def precision(self) -> float:
        return len(self.covers) / self.fires

    @property
    def job(self) -> tuple[tuple[Guard, ...], RuleAction, bool]:
        """Equal for twins: links that differ only in their trigger."""
        return self.link.guards, self.action, self.link.prefetch

    @property
    def identity(self) -> Identity:
        """Equal for the same link learned from other tasks."""
        return self.link.after, self.link.guards, self.action


def judge(
    trigger: str, action: RuleAction, trials: list[Trial], min_units: int, options: MiningOptions
) -> Iterator[Candidate]:
    yield from judge_as_next(trigger, action, trials, min_units, options)
    if not options.fixed_only:
        yield from _judge_as_fetch(trigger, action, trials, min_units, options)


def judge_as_next(
    trigger: str, action: RuleAction, trials: list[Trial], min_units: int, options: MiningOptions
) -> Iterator[Candidate]:
    followed = [trial for trial in trials if trial.next]
    repeats = sum(not trial.new or (trial.next is not None and trial.next.effect != "read") for trial in followed)
    once = repeats <= len(followed) / 5
    longest = max((trial.streak + 1 for trial in followed), default=1)
    judged = [(t, t.next is not None) for t in trials if t.streak < longest and (t.new or not once)]
    for guards, passed in learn_guards(judged, min_units, 1 if options.fixed_only else options.min_precision):
        gave_up = any(trial.streak >= longest for trial in trials if trial.scene.trigger.failed)
        link = Link((trigger,), guards, (action,), once=once, limit=1 if once else _limit(passed, guards, gave_up))
        yield _candidate(link, passed, options, [trial.next for trial, _ in passed if trial.next])


def _judge_as_fetch(
    trigger: str, action: RuleAction, trials: list[Trial], min_units: int, options: MiningOptions
) -> Iterator[Candidate]:
    judged = [(trial, trial.later is not None) for trial in trials if trial.new]

    def needed(among: Judged) -> float:
        """A fetch that takes nothing from the run has no evidence but its frequency, which must be clear of chance."""
        if needs_of(action) != "nothing" or not among:
            return MIN_USED_SHARE
        spread = sqrt(MIN_USED_SHARE * (1 - MIN_USED_SHARE) / len({trial.unit for trial, _ in among}))
        return min(options.min_precision, MIN_USED_SHARE + _Z_999 * spread)

    for guards, passed in learn_guards(judged, min_units, needed(judged)):
        if precision(passed) >= needed(passed):
            link = Link((trigger,), guards, (action,), prefetch=True, once=True)
            yield _candidate(link, passed, options, [trial.later for trial, _ in passed if trial.later])


def _candidate(link: Link, judged: Judged, options: MiningOptions, made: list[Action]) -> Candidate:
    effect = strongest(action.effect for action in made)
    if len({action.name for action in made}) > 1 and not _takes_operand(made):
        effect = strongest([effect, "unknown"])
    marks_safe = options.overrides.marks_safe
    counted = effect in HARMLESS or all(marks_safe(action) for action in made)
    kind: Kind = "prefetch" if link.prefetch else "fixed" if len(made) == len(judged) else "likely"
    return Candidate(
        link,
        kind,
        effect,
        counted,
        covers=frozenset(map(id, made)),
        fires=len(judged),
        runs=frozenset(trial.timeline for trial, _ in judged),
        backing=frozenset(trial.timeline for trial, hit in judged if hit),
        position=mean(trial.position for trial, hit in judged if hit),
        incidental=_incidental(made),
    )


def _takes_operand(made: list[Action]) -> bool:
    """Whether commands with differing names differ in an operand. A varying subcommand could be anything."""
    return len({action.name for action in made}) > len(made) / 2


def _limit(judged: Judged, guards: tuple[Guard, ...], gave_up: bool) -> int:
    """Retries stop where the model's did. A poll that the model never gave up on gets room to run longer."""
    looping = [(trial, hit) for trial, hit in judged if trial.streak]
    if hit_units(looping) < 2:
        return 1
    longest = max(trial.streak + 1 for trial, hit in looping if hit)
    return min(MAX_RULE_TURNS, longest if gave_up or Failed() in guards else max(_MIN_POLLS, 2 * longest))


def _incidental(made: list[Action]) -> dict[str, Any]:
    first = made[0]
    usual = {}
    for name in first.args.keys() - essential_args(first.tool, first.args).keys():
        values = [action.args.get(name) for action in made]
        if all(isinstance(value, str | int | float) for value in values):
            value = Counter(values).most_common(1)[0][0]
            if not looks_secret(value, name):
                usual[name] = value
    return usual
