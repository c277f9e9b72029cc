"""Try a proposed action after every occurrence of its trigger, and note what the model did in fact."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse, islice
from operator import attrgetter

from msgspec import Struct

from tokentax.backtest.timeline import may_be_read
from tokentax.engine.guards import Guard, ItemIs
from tokentax.engine.rules import RuleAction, values_by_item
from tokentax.engine.steps import MatchContext, Request
from tokentax.mine.features import Feature, features_of, field_guards
from tokentax.mine.keyed import KeyedTimeline
from tokentax.mine.thresholds import Thresholds
from tokentax.table.records import Action

_MAX_CALLS_PER_REPEAT = 2
"""A poll or a retry may have one other call in between, such as a sleep."""
_task_of = attrgetter("occurrence.task")


class Occurrence(Struct, eq=False, gc=False):
    """A step that could trigger a rule, just before the call at position `call` of its run."""

    task: str
    timeline: KeyedTimeline
    call: int
    context: MatchContext
    verdicts: dict[Guard, bool] = {}
    """Whether each guard holds, of those that were tested here. msgspec gives each occurrence its own."""
    _features: list[Feature] | None = None

    def features(self) -> list[Feature]:
        """Return the distinct guards that hold here."""
        if self._features is None:
            self._features = features_of(self.context)
        return self._features


class Trial(Struct, eq=False, gc=False):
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
    _item_guards: list[Feature] | None = None

    def features(self) -> list[Feature]:
        """Return the guards that hold here, for the trigger and for the item."""
        if not isinstance(self.context.item, dict):
            return self.occurrence.features()
        if self._item_guards is None:
            self._item_guards = list(field_guards(ItemIs, self.context.item))
        return self.occurrence.features() + self._item_guards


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
        hits = Counter(map(_task_of, self.hits))
        trials = Counter(map(_task_of, chain(self.misses, self.hits)))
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

    def passing(self, guard: Guard) -> "Tally":
        """Return the trials that a guard lets through."""
        return Tally(passing(self.hits, guard), passing(self.misses, guard))

    def without(self, part: "Tally") -> "Tally":
        """Return the trials that are not in a part of these."""
        is_taken = {*part.hits, *part.misses}.__contains__
        return Tally(list(filterfalse(is_taken, self.hits)), list(filterfalse(is_taken, self.misses)))


def passing(trials: list[Trial], guard: Guard) -> list[Trial]:
    """Return the trials that a guard lets through."""
    if "item" in guard.reads:
        return [trial for trial in trials if guard.holds(trial.context)]
    passed = []
    for trial in trials:
        verdicts = trial.occurrence.verdicts
        holds = verdicts.get(guard)
        if holds is None:
            holds = verdicts[guard] = guard.holds(trial.context)
        if holds:
            passed.append(trial)
    return passed


def count_tasks(trials: Iterable[Trial]) -> int:
    return len({trial.occurrence.task for trial in trials})


def run_trials(action: RuleAction, occurrences: Iterable[Occurrence]) -> Iterator[Trial]:
    """Yield a trial for each distinct request that the action would have made before each call."""
    requests: dict[str, Request] = {}  # Most come up many times, and a key takes longer to make than a `repr`.
    tried: set[tuple[KeyedTimeline, int, str]] = set()
    last_hits: dict[tuple[KeyedTimeline, str], dict[str, Trial]] = {}
    for occurrence in occurrences:
        timeline, call, context = occurrence.timeline, occurrence.call, occurrence.context
        for args, item in values_by_item(action.args, action.each, context):
            written = repr(args)
            if written not in requests:
                requests[written] = Request(action.tool, args)
            request = requests[written]
            if (timeline, call, request.key) in tried:
                continue
            tried.add((timeline, call, request.key))
            is_ahead = timeline.is_ahead(request, call)
            place = timeline.find_in_call(request, call) if is_ahead else None
            loops = last_hits.get((timeline, request.key))
            trial = Trial(
                occurrence,
                context if item is None else MatchContext(context.history, context.trigger, item),
                next=timeline.action_at(place) if place else None,
                position=place[1] if place else -1,
                later=_only_later_read(request, occurrence) if is_ahead else None,
                new=timeline.is_new(request, context),
                streak=_streak(occurrence, loops.pop(context.trigger.key, None)) if loops else 0,
            )
            if trial.next:
                last_hits.setdefault((timeline, request.key), {})[context.trigger.key] = trial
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
