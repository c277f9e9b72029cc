"""Learn the plainest conditions under which a proposed action is what the model does."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from tokentax.engine.guards import Failed, Guard, Running, Succeeded
from tokentax.engine.steps import USER
from tokentax.mine.features import Feature, guard_of, is_private, may_negate, plainness_rank, without_identifying
from tokentax.mine.thresholds import Thresholds
from tokentax.mine.trials import Tally, Trial, count_tasks, passing
from tokentax.stats import fisher_exact

_MAX_ALTERNATIVES = 3
_MAX_GUARDS_TESTED = 30


class Bar(NamedTuple):
    """What the trials that a link's guards let through must show."""

    min_tasks: int
    min_precision: float

    def is_met_by(self, tally: Tally) -> bool:
        return tally.hit_tasks >= self.min_tasks and tally.precision >= self.min_precision

    def may_be_met(self, hits: int, misses: int) -> bool:
        """Return whether it can be met by so many hits and misses, whatever their tasks."""
        return hits >= self.min_tasks and hits >= self.min_precision * (hits + misses)

    def score(self, hits: int, misses: int) -> int:
        """Return the worth of letting these through. A miss weighs more where the bar is high."""
        miss_weight = 1 if self.min_precision <= 0.75 else 3
        return hits - miss_weight * misses


class Guarded(NamedTuple):
    """A set of guards, and the trials that it lets through."""

    guards: tuple[Guard, ...]
    passed: Tally


def learn_guards(tally: Tally, bar: Bar) -> list[Guarded]:
    """Return each set of guards under which an action meets the bar. Each outcome is judged apart."""
    if tally.hit_tasks < bar.min_tasks:
        return []
    if tally.hits[0].context.trigger.tool == USER:
        return _refine((), tally, bar)
    successes = tally.where(lambda trial: trial.context.trigger.succeeded)
    failures = tally.where(lambda trial: trial.context.trigger.failed)
    running = tally.where(lambda trial: trial.context.trigger.running)
    unguarded_bar = Bar(
        min(Thresholds.MIN_UNGUARDED_TASKS, bar.min_tasks),
        max(Thresholds.MIN_UNGUARDED_PRECISION, bar.min_precision),
    )
    if all(map(unguarded_bar.is_met_by, (failures, successes, tally))):
        return [Guarded((), tally)]
    guarded = []
    for guard, trials in ((Succeeded(), successes), (Failed(), failures), (Running(), running)):
        guarded += _refine((guard,), trials, bar)
    return guarded


def _refine(base: tuple[Guard, ...], tally: Tally, bar: Bar) -> list[Guarded]:
    """Return the base guards with one more where that is needed, or where it clearly helps."""
    if tally.hit_tasks < bar.min_tasks:
        return []
    if not tally.misses:
        return [Guarded(base, tally)]
    alternatives = _alternatives(base, tally, bar)
    if tally.precision < bar.min_precision:
        return list(islice(alternatives, _MAX_ALTERNATIVES))
    # It will do as it is, so a guard has to shed most misses and keep nearly every hit.
    best = next(alternatives, None)
    if best:
        keeps_hits = len(best.passed.hits) >= Thresholds.MIN_HITS_KEPT * len(tally.hits)
        sheds_misses = len(best.passed.misses) <= len(tally.misses) / 2
        if keeps_hits and sheds_misses:
            return [best]
    return [Guarded(base, tally)]


def _alternatives(base: tuple[Guard, ...], tally: Tally, bar: Bar) -> Iterator[Guarded]:
    """Yield the base with the best guard, then with the best for the trials which that stops, and so on."""
    left = tally
    while left.hit_tasks >= bar.min_tasks:
        best = _best_guard(left, bar)
        if best is None:
            return
        guard, passed = best
        passed_of_all = passed if left is tally else tally.passing(guard)
        if passed_of_all.precision < bar.min_precision:
            return
        yield Guarded((*base, guard), passed_of_all)
        left = left.without(passed)


def _best_guard(tally: Tally, bar: Bar) -> tuple[Guard, Tally] | None:
    """Return the plainest of the best guards that meet the bar and are unlikely to do so by luck, and its trials."""
    promising, guards_tried = _promising_guards(tally, bar)
    passed_by = {}
    scores = {}
    for guard in promising[:_MAX_GUARDS_TESTED]:
        hits = passing(tally.hits, guard)  # Misses are many, and often the hits show that it is no good.
        if count_tasks(hits) >= bar.min_tasks:
            misses = passing(tally.misses, guard)
            passed_by[guard] = Tally(hits, misses)
            scores[guard] = bar.score(len(hits), len(misses))

    @cache
    def holds_up(guard: Guard) -> bool:
        passed = passed_by[guard]
        if not bar.is_met_by(passed):
            return False
        significant = _p_value(passed, tally.without(passed)) * guards_tried < Thresholds.GUARD_SIGNIFICANCE
        return significant and not is_private(guard)

    strongest = next(filter(holds_up, sorted(scores, key=scores.__getitem__, reverse=True)), None)
    if strongest is None:
        return None
    top = scores[strongest]
    near_top = [guard for guard, score in scores.items() if score >= top - abs(top) / 20]
    best = next(filter(holds_up, sorted(near_top, key=plainness_rank)))
    return best, passed_by[best]


def _promising_guards(tally: Tally, bar: Bar) -> tuple[list[Guard], int]:
    """Return the guards that may meet the bar, best first, and the number of all that split the trials.

    This goes by counts alone, which cost less than running each guard and say nothing of tasks.
    """
    in_hits = _count_features(tally.hits)
    in_misses = _count_features(tally.misses)
    trials = len(tally)
    guards_tried = 0
    scores = {}
    for feature, negated, hits, misses in _counts(in_hits, in_misses, tally, bar):
        if 0 < hits + misses < trials:
            guards_tried += 1
        if bar.may_be_met(hits, misses):
            guard = guard_of(feature)
            scores[guard.opposite() if negated else guard] = bar.score(hits, misses)
    if not scores:
        return [], guards_tried
    promising = without_identifying(list(scores), in_hits.keys() | in_misses.keys(), trials)
    promising.sort(key=lambda guard: (-scores[guard], plainness_rank(guard)))
    return promising, guards_tried


def _counts(
    in_hits: Counter[Feature], in_misses: Counter[Feature], tally: Tally, bar: Bar
) -> Iterator[tuple[Feature, bool, int, int]]:
    """Yield each feature that is tried, whether it is negated, and the hits and misses that it then lets through."""
    for feature, hits in in_hits.items():
        if hits >= bar.min_tasks:
            yield feature, False, hits, in_misses.get(feature, 0)
    min_misses = min(Thresholds.MIN_NEGATED_MISSES, bar.min_tasks)
    for feature, misses in in_misses.items():
        if misses >= min_misses and may_negate(feature):
            yield feature, True, len(tally.hits) - in_hits.get(feature, 0), len(tally.misses) - misses


def _count_features(trials: list[Trial]) -> Counter[Feature]:
    return Counter(chain.from_iterable(map(Trial.features, trials)))


def _p_value(passed: Tally, stopped: Tally) -> float:
    """Return the chance of so good a split by luck. A task counts once in each cell, however often it was there."""
    passed_hits, stopped_hits = passed.hit_tasks, stopped.hit_tasks
    drawn = passed_hits + count_tasks(passed.misses)
    total = drawn + stopped_hits + count_tasks(stopped.misses)
    return fisher_exact(passed_hits, drawn, passed_hits + stopped_hits, total)
