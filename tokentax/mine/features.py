"""What mining knows about each kind of guard: which hold at a trigger, which are plainer, and which are no good."""

from collections import Counter
from collections.abc import Iterator, Set
from functools import lru_cache
from itertools import compress, count, islice
from typing import Any

from tokentax.engine.guards import ArgIs, Comparison, Empty, ExitCode, FieldIs, Guard, HttpStatus, LineStarts, Previous
from tokentax.engine.output import http_status_in
from tokentax.engine.steps import USER, MatchContext, previous_name
from tokentax.engine.values import JsonPath
from tokentax.masking import looks_secret
from tokentax.mine.sources import is_id_key
from tokentax.rules.identifiers import identifiers_in_guard
from tokentax.rules.identity import sort_key

_PLAINEST_FIRST = ("exit_code", "http_status", "empty", "field", "item", "arg", "line", "previous")
_MAX_FIELDS = 60
_MAX_FIELD_DEPTH = 3
_MAX_FIELD_CHARS = 60
_MAX_LINE_CHARS = 80
_MAX_STATES = 8
"""A field may take this many values, or one for every ten trials, and still describe a state."""


Feature = Guard | str
"""A guard that holds. Most are `LineStarts`, for which the text stands, as that is quicker to make and to count."""


def features_of(context: MatchContext) -> list[Feature]:
    """Return the distinct guards that hold for a trigger, other than its success or failure."""
    step = context.trigger
    features: list[Feature] = list(dict.fromkeys(guards_that_hold(context)))
    if step.tool != USER and isinstance(step.data, str):
        features += set().union(*map(_line_starts, step.lines))
    return features


def guard_of(feature: Feature) -> Guard:
    return LineStarts(feature) if isinstance(feature, str) else feature


def guards_that_hold(context: MatchContext) -> Iterator[Guard]:
    """Yield the guards that hold for a trigger, other than its success or failure and those on its lines."""
    step = context.trigger
    yield Previous(previous_name(context.history))
    if step.tool == USER:
        return
    if step.exit_code:
        yield ExitCode(step.exit_code)
    status = http_status_in(step.text)
    if status:
        yield HttpStatus(status)
    if step.empty:
        yield Empty()
    yield from field_guards(ArgIs, step.args)
    if not isinstance(step.data, str):
        yield from field_guards(FieldIs, step.data)


def field_guards(kind: type[Comparison], data: Any) -> Iterator[Guard]:
    """Yield a guard for each short value in a result, in the arguments or in a loop's item."""
    for path, value in islice(_leaves(data, ()), _MAX_FIELDS):
        if kind is FieldIs and value in (None, "", [], {}):
            yield Empty(path=path)
        elif isinstance(value, int) or (isinstance(value, str) and len(value) <= _MAX_FIELD_CHARS):
            yield kind(value, path)


def plainness_rank(guard: Guard) -> tuple[bool, int, int, int, str]:
    """Return a sort key for guards that do equally well: the plainer kind comes first, and then the fuller line."""
    negated = guard.negated and guard.kind != "empty"
    line_chars = len(str(guard.value)) if guard.kind == "line" else 0
    return negated, _PLAINEST_FIRST.index(guard.kind), len(guard.path), -line_chars, sort_key(guard)


def may_negate(feature: Feature) -> bool:
    """Return whether a guard's opposite is worth trying. "Any step but this one came before" is not."""
    return not isinstance(feature, Previous)


def is_private(guard: Guard) -> bool:
    """Return whether a guard holds a secret, or names one person or record."""
    field_name = str(guard.path[-1]) if guard.path else ""
    return looks_secret(guard.value, field_name) or bool(identifiers_in_guard(guard))


def without_identifying(guards: list[Guard], seen: Set[Feature], trials: int) -> list[Guard]:
    """Drop the guards on fields with so many values that they tell whose record this is, not what state it is in.

    `seen` holds every guard that held in any of the trials.
    """
    values = Counter((guard.kind, guard.path) for guard in seen if isinstance(guard, Comparison))
    max_values = max(_MAX_STATES, trials / 10)
    return [guard for guard in guards if values[guard.kind, guard.path] <= max_values]


@lru_cache(maxsize=4096)
def _line_starts(line: str) -> tuple[str, ...]:
    """Return the line's first one to four words, and all of it, where those are short and have two letters."""
    words = line.split()
    starts = [" ".join(words[:size]) for size in (1, 2, 3, 4, len(words))]
    second_letter = next(islice(compress(count(), map(str.isalpha, starts[-1])), 1, None), _MAX_LINE_CHARS)
    return tuple(start for start in starts if second_letter < len(start) <= _MAX_LINE_CHARS)


def _leaves(data: Any, path: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    if isinstance(data, dict) and data and len(path) < _MAX_FIELD_DEPTH:
        for key, value in data.items():
            if not is_id_key(key, value):
                yield from _leaves(value, (*path, key))
    elif path:
        yield path, data
