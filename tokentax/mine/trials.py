"""Try a proposed action after every occurrence of its trigger, and note what the model did in fact."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice

from tokentax.backtest.timeline import Timeline, may_be_read
from tokentax.engine.guards import Guard, ItemIs
from tokentax.engine.rules import Binder, RuleAction
from tokentax.engine.steps import MatchContext, Request, is_due
from tokentax.mine.features import field_guards, guards_that_hold
from tokentax.mine.thresholds import Thresholds
from tokentax.table.records import Action

_MAX_CALLS_PER_REPEAT = 2
"""A poll or a retry may have one other call in between, such as a sleep."""


@dataclass(eq=False)
class Occurrence:
    """A step that could trigger a rule, just before the call at position `call` of its run."""

    task: str
    timeline: Timeline
    call: int
    context: MatchContext

    @cached_property
    def guards(self) -> list[Guard]:
        """The distinct guards that hold here."""
        return list(dict.fromkeys(guards_that_hold(self.context)))


@dataclass(slots=True, eq=False)
class Trial:
    """One request that an action would have made at one occurrence of its trigger."""

    occurrence: Occurrence
    context: MatchContext
    """The occurrence's, with the item if the action is made for each of several."""
    next: Action | None
    """The same request in the model's next call."""
    position: int
    """Where in that call it stood, or -1."""
    later: Action | None
    """The same read at some point before it would have gone stale, and not again while it was fresh."""
    new: bool
    """The history did not hold this request yet."""
    streak: int
    """How many times in a row the same step has just led to this same request."""
    _item_guards: list[Guard] | None = None

    def guards(self) -> list[Guard]:
        """Return the guards that hold here, for the trigger and for the item."""
        if not isinstance(self.context.item, dict):
            return self.occurrence.guards
        if self._item_guards is None:
            self._item_guards = list(field_guards(ItemIs, self.context.item))
        return self.occurrence.guards + self._item_guards


@dataclass(frozen=True, slots=True)
class Tally:
    """Trials sorted into hits and misses."""

    hits: list[Trial]
    misses: list[Trial]

    @classmethod
    def of(cls, trials: list[Trial], is_hit: Callable[[Trial], object]) -> "Tally":
        """Sort trials by a test for a hit."""
        return cls(list(filter(is_hit, trials)), list(filterfalse(is_hit, trials)))

    def __len__(self) -> int:
        return len(self.hits) + len(self.misses)

    @property
    def hit_tasks(self) -> int:
        """The number of distinct tasks with a hit."""
        return count_tasks(self.hits)

    @property
    def precision(self) -> float:
        """The hit rate, or if lower the rate with each task's weight capped."""
        if not self.hits:
            return 0.0
        hits = Counter(trial.occurrence.task for trial in self.hits)
        trials = Counter(trial.occurrence.task for trial in self.misses) + hits
        weighted_hits = 0.0
        total_weight = 0
        for task, count in trials.items():
            weight = min(count, Thresholds.MAX_TASK_WEIGHT)
            weighted_hits += weight * hits[task] / count
            total_weight += weight
        rate = min(len(self.hits) / len(self), weighted_hits / total_weight)
        return rate + 1e-9  # So that rounding does not put a rate that is exactly at a bar below it.

    def where(self, test: Callable[[Trial], object]) -> "Tally":
        """Return the trials that pass a test."""
        return Tally(list(filter(test, self.hits)), list(filter(test, self.misses)))

    def split(self, guard: Guard) -> tuple["Tally", "Tally"]:
        """Return the trials that a guard lets through, and those that it stops."""
        passed_hits, stopped_hits = _split(self.hits, guard)
        passed_misses, stopped_misses = _split(self.misses, guard)
        return Tally(passed_hits, passed_misses), Tally(stopped_hits, stopped_misses)


def _split(trials: list[Trial], guard: Guard) -> tuple[list[Trial], list[Trial]]:
    passed = []
    stopped = []
    for trial in trials:
        if guard.holds(trial.context):
            passed.append(trial)
        else:
            stopped.append(trial)
    return passed, stopped


def count_tasks(trials: Iterable[Trial]) -> int:
    return len({trial.occurrence.task for trial in trials})


def run_trials(action: RuleAction, occurrences: Iterable[Occurrence], binder: Binder) -> Iterator[Trial]:
    """Yield a trial for each distinct request that the action would have made before each call."""
    tried: set[tuple[Timeline, int, str]] = set()
    last_hits: dict[tuple[Timeline, str, str], Trial] = {}
    for occurrence in occurrences:
        timeline, call, context = occurrence.timeline, occurrence.call, occurrence.context
        for request, item in binder(action, context):
            if (timeline, call, request.key) in tried:
                continue
            tried.add((timeline, call, request.key))
            loop = (timeline, context.trigger.key, request.key)
            place = timeline.find_in_call(request, call)
            trial = Trial(
                occurrence,
                context if item is None else context._replace(item=item),
                next=timeline.action_at(place) if place else None,
                position=place[1] if place else -1,
                later=_only_later_read(request, occurrence),
                new=is_due(context.history, request, once=True, limit=1),
                streak=_streak(occurrence, last_hits.pop(loop, None)),
            )
            if trial.next:
                last_hits[loop] = trial
            yield trial


def _only_later_read(request: Request, occurrence: Occurrence) -> Action | None:
    timeline = occurrence.timeline
    places = list(islice(timeline.find_while_fresh(request, occurrence.call), 2))
    if len(places) != 1:
        return None
    action = timeline.action_at(places[0])
    return action if may_be_read(action) else None


def _streak(occurrence: Occurrence, last_hit: Trial | None) -> int:
    """Return the length of the streak that an occurrence continues. A message from the user ends one."""
    if last_hit is None or occurrence.timeline.turns_before(occurrence.call):
        return 0
    if occurrence.call - last_hit.occurrence.call > _MAX_CALLS_PER_REPEAT:
        return 0
    return last_hit.streak + 1
