"""What mining knows about each kind of guard: which hold at a trigger, which are plainer, and which are no good."""

from collections import Counter
from collections.abc import Iterator, Set
from itertools import islice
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


def guards_that_hold(context: MatchContext) -> Iterator[Guard]:
    """Yield the guards that hold for a trigger, other than its success or failure. Some may repeat."""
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
    if isinstance(step.data, str):
        for line in step.lines:
            yield from _line_guards(line)
    else:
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


def may_negate(guard: Guard) -> bool:
    """Return whether a guard's opposite is worth trying. "Any step but this one came before" is not."""
    return not isinstance(guard, Previous)


def is_private(guard: Guard) -> bool:
    """Return whether a guard holds a secret, or names one person or record."""
    field_name = str(guard.path[-1]) if guard.path else ""
    return looks_secret(guard.value, field_name) or bool(identifiers_in_guard(guard))


def without_identifying(guards: list[Guard], seen: Set[Guard], trials: int) -> list[Guard]:
    """Drop the guards on fields with so many values that they tell whose record this is, not what state it is in.

    `seen` holds every guard that held in any of the trials.
    """
    values = Counter((guard.kind, guard.path) for guard in seen if isinstance(guard, Comparison))
    max_values = max(_MAX_STATES, trials / 10)
    return [guard for guard in guards if values[guard.kind, guard.path] <= max_values]


def _line_guards(line: str) -> Iterator[Guard]:
    """Yield guards for the line's first one to four words, and for all of it."""
    words = line.split()
    for count in {1, 2, 3, 4, len(words)}:
        start = " ".join(words[:count])
        if len(start) <= _MAX_LINE_CHARS and sum(map(str.isalpha, start)) > 1:
            yield LineStarts(start)


def _leaves(data: Any, path: JsonPath) -> Iterator[tuple[JsonPath, Any]]:
    if isinstance(data, dict) and data and len(path) < _MAX_FIELD_DEPTH:
        for key, value in data.items():
            if not is_id_key(key, value):
                yield from _leaves(value, (*path, key))
    elif path:
        yield path, data
