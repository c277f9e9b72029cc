"""Learn the plainest conditions under which a proposed action is what the model does."""

from collections import Counter
from collections.abc import Iterator, Set
from itertools import chain, islice
from typing import Any

from tokentax.engine.guards import (
    ArgIs,
    Comparison,
    Empty,
    ExitCode,
    Failed,
    FieldIs,
    Guard,
    HttpStatus,
    ItemIs,
    LineStarts,
    Previous,
    Succeeded,
)
from tokentax.engine.output import http_status_in
from tokentax.engine.steps import USER, History, Step, previous_name
from tokentax.engine.values import JsonPath
from tokentax.masking import looks_secret
from tokentax.mine.sources import is_id_key
from tokentax.mine.trials import Judged, Trial, hit_units, precision
from tokentax.rules.identity import sort_key
from tokentax.stats import fisher_exact

_SIGNIFICANCE = 0.01
"""The accepted chance that any of all the guards tried separates hits from misses by luck."""
_MAX_ALTERNATIVES = 3
_MAX_FIELDS = 60
_MAX_STATES = 8
_PLAINEST_FIRST = ("exit_code", "http_status", "empty", "field", "item", "arg", "line", "previous")
_SUCCEEDED, _FAILED = Succeeded(), Failed()

Guarded = tuple[tuple[Guard, ...], Judged]


def learn_guards(judged: Judged, min_units: int, min_precision: float) -> list[Guarded]:
    """Sets of guards, each with the trials that it lets through. Success and failure are judged apart."""
    if hit_units(judged) < min_units:
        return []
    if judged[0][0].scene.trigger.tool == USER:
        return _refine((), judged, min_units, min_precision)
    failures = [(trial, hit) for trial, hit in judged if trial.scene.trigger.failed]
    successes = [(trial, hit) for trial, hit in judged if not trial.scene.trigger.failed]
    sides = (failures, successes)
    if all(hit_units(side) >= min(3, min_units) and precision(side) >= max(0.9, min_precision) for side in sides):
        return [((), judged)]
    return [
        *_refine((_SUCCEEDED,), successes, min_units, min_precision),
        *_refine((_FAILED,), failures, min_units, min_precision),
    ]


def _refine(base: tuple[Guard, ...], judged: Judged, min_units: int, min_precision: float) -> list[Guarded]:
    hits = sum(hit for _, hit in judged)
    if hit_units(judged) < min_units:
        return []
    if hits == len(judged):
        return [(base, judged)]
    found = list(islice(_alternatives(judged, min_units, min_precision), _MAX_ALTERNATIVES))
    if precision(judged) < min_precision:
        return [((*base, guard), passed) for guard, passed in found]
    # It will do as it is, so a guard has to shed most misses and keep nearly every hit.
    for guard, passed in found[:1]:
        kept = sum(hit for _, hit in passed)
        if kept >= 0.95 * hits and len(passed) - kept <= (len(judged) - hits) / 2:
            return [((*base, guard), passed)]
    return [(base, judged)]


def _alternatives(judged: Judged, min_units: int, min_precision: float) -> Iterator[tuple[Guard, Judged]]:
    """The best guard, then the best for the trials that it turns away, and so on."""
    left = judged
    while hit_units(left) >= min_units and (guard := _best(left, min_units, min_precision)):
        passed = _through(guard, judged)
        if precision(passed) < min_precision:
            return
        yield guard, passed
        left = [(trial, hit) for trial, hit in left if not guard.holds(trial.scene)]


def _through(guard: Guard, judged: Judged) -> Judged:
    return [(trial, hit) for trial, hit in judged if guard.holds(trial.scene)]


def _best(judged: Judged, min_units: int, min_precision: float) -> Guard | None:
    in_hits = Counter(chain.from_iterable(_features(trial) for trial, hit in judged if hit))
    in_misses = Counter(chain.from_iterable(_features(trial) for trial, hit in judged if not hit))
    hits = sum(hit for _, hit in judged)
    misses = len(judged) - hits
    counts = {guard: (count, in_misses[guard]) for guard, count in in_hits.items() if count >= min_units}
    for guard, count in in_misses.items():
        if count >= min(3, min_units) and not isinstance(guard, Previous):
            counts[guard.opposite()] = (hits - in_hits[guard], misses - count)
    tried = sum(1 for good, bad in counts.values() if 0 < good + bad < len(judged))
    promising = [guard for guard, (good, bad) in counts.items() if good >= max(min_units, min_precision * (good + bad))]
    identifying = _identifying(in_hits.keys() | in_misses.keys(), len(judged)) if promising else set()
    promising = [guard for guard in promising if (guard.kind, guard.path) not in identifying]
    miss_weight = 1 if min_precision <= 0.75 else 3

    scores: dict[Guard, float] = {}
    for guard in sorted(promising, key=lambda each: (counts[each][1] * miss_weight - counts[each][0], _rank(each)))[
        :30
    ]:
        passed = _through(guard, judged)
        sound = hit_units(passed) >= min_units and precision(passed) >= min_precision
        if sound and _luck(passed, judged) * tried < _SIGNIFICANCE and not _holds_secret(guard):
            scores[guard] = sum(1 if hit else -miss_weight for _, hit in passed)
    top = max(scores.values(), default=0)
    return min((guard for guard, score in scores.items() if score >= top - abs(top) / 20), key=_rank, default=None)


def _identifying(guards: Set[Guard], trials: int) -> set[tuple[str, JsonPath]]:
    """Fields with so many values that they tell whose record this is, rather than what state it is in."""
    values = Counter((guard.kind, guard.path) for guard in guards if isinstance(guard, Comparison))
    return {place for place, count in values.items() if count > max(_MAX_STATES, trials / 10)}


def _rank(guard: Guard) -> tuple[Any, ...]:
    """Among guards that do as well, the plainer kind wins, and then the fuller line."""
    longer = -len(str(guard.value)) if guard.kind == "line" else 0
    negated = guard.negated and guard.kind != "empty"
    return negated, _PLAINEST_FIRST.index(guard.kind), len(guard.path), longer, sort_key(guard)


def _holds_secret(guard: Guard) -> bool:
    return looks_secret(guard.value, str(guard.path[-1]) if guard.path else "")


def _luck(passed: Judged, judged: Judged) -> float:
    """Fisher's exact test, one-sided. A unit counts once in each cell, however often it was there."""
    inside = {trial for trial, _ in passed}
    cells = Counter((within, hit) for _, within, hit in {(t.unit, t in inside, hit) for t, hit in judged})
    drawn, hits, total = cells[True, True] + cells[True, False], cells[True, True] + cells[False, True], cells.total()
    return fisher_exact(cells[True, True], drawn, hits, total)


def _features(trial: Trial) -> list[Guard]:
    history, step, item = trial.scene
    if not trial.features:
        trial.features += dict.fromkeys(_true_of(history, step))
    return [*trial.features, *_fields(ItemIs, item)] if isinstance(item, dict) else trial.features


def _true_of(history: History, step: Step) -> Iterator[Guard]:
    yield Previous(previous_name(history))
    if step.tool == USER:
        return
    if step.exit_code:
        yield ExitCode(step.exit_code)
    if status := http_status_in(step.text):
        yield HttpStatus(status)
    if step.empty:
        yield Empty()
    yield from _fields(ArgIs, step.args)
    if not isinstance(step.data, str):
        yield from _fields(FieldIs, step.data)
        return
    for line in step.lines:
        words = line.split()
        starts = (" ".join(words[:count]) for count in {1, 2, 3, 4, len(words)})
        yield from (LineStarts(start) for start in starts if len(start) <= 80 and sum(map(str.isalpha, start)) > 1)


def _fields(kind: type[Comparison], data: Any) -> Iterator[Guard]:
    for path, value in islice(_leaves(data, ()), _MAX_FIELDS):
        if kind is FieldIs and value in (None, "", [], {}):
            yield Empty(path=path)
        elif isinstance(value, int) or (isinstance(value, str) and len(value) <= 60):
            yield kind(value, path)


def _leaves(data: Any, path: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    if isinstance(data, dict) and data and len(path) < 3:
        for key, value in data.items():
            if not is_id_key(key, value):
                yield from _leaves(value, (*path, key))
    elif path:
        yield path, data
