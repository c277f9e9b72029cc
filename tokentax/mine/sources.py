"""Find the places in one step that a value could have been copied from, by a path or by a pattern."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from msgspec import Struct

from tokentax.engine.output import json_in
from tokentax.engine.rules import values_by_item
from tokentax.engine.sources import Origin, Ref, Template
from tokentax.engine.steps import USER, MatchContext, Step
from tokentax.engine.values import EACH, KEYS, JsonPath, dig_all
from tokentax.mine.frames import Slot
from tokentax.mine.patterns import suggest_patterns
from tokentax.rules.patterns import GIVEN_NAMES, NAMES
from tokentax.rules.syntax import reads_command

_MAX_VALUE_CHARS = 2000
_MAX_PICKED_CHARS = 200
_MAX_DEPTH = 8
_MAX_LOCATIONS = 6
_ESCAPABLE = re.compile(r"[^\w .:#@-]", re.ASCII)


class ValueSource(Struct, frozen=True, gc=False, cache_hash=True):
    """Where a value may have come from. With `each`, the action is made for each item of that."""

    ref: Ref
    each: Ref | None = None

    def values(self, context: MatchContext, in_text: bool) -> list[Any]:
        """Return what the rule engine gets from it, for a whole argument or for a part of a string."""
        source = Template((self.ref,)) if in_text else self.ref
        return [value for value, _ in values_by_item(source, self.each, context)]

    def is_earlier_command(self) -> bool:
        """Return whether it is a whole one. A rules file may also run one word of it, which mining never proposes."""
        return reads_command(self.ref) and len(self.ref.path) == 1


class _JsonLocation(NamedTuple):
    """Where JSON holds a value, or text with the value in it."""

    path: JsonPath
    wildcard_path: JsonPath
    """The same, with `EACH` for every list index and record id."""
    content: Any


def has_no_source(value: Any) -> bool:
    """Return whether a value is too trivial or too long to look for."""
    if isinstance(value, str):
        return not 0 < len(value) <= _MAX_VALUE_CHARS
    return isinstance(value, bool) or value in (None, [], {})


def plain_part(written: str) -> str:
    """Return the longest part of a value that JSON leaves alone. It may escape quotes, slashes and other letters."""
    return max(_ESCAPABLE.split(written), key=len)


def is_id_key(key: str, value: Any) -> bool:
    """Return whether an object's key names one record among others, rather than a field."""
    return isinstance(value, dict) and not key.isalpha() and sum(map(str.isdigit, key)) > 1


def sources_in_message(slot: Slot, message: str) -> Iterator[ValueSource]:
    """Yield the sources in one of the user's messages, as a rule reads them after any trigger."""
    return _in_text(slot, message, Ref("user"), in_message=True)


def sources_in_step(slot: Slot, step: Step, name: str | None) -> Iterator[ValueSource]:
    """Yield the sources in a step's arguments and result. `name` is None for the trigger."""
    value = slot.value
    yield from _in_json(slot, step.args, "args", name)
    if isinstance(value, str | int) and plain_part(str(value)) not in step.text:
        return
    if not isinstance(step.data, str):
        yield from _in_json(slot, step.data, "result", name)
    elif step.text.strip() == value:
        yield ValueSource(Ref("result", step=name))
    elif isinstance(value, int) and step.text.strip() == str(value):
        yield ValueSource(Ref("result", step=name, integer=True))
    else:
        yield from _in_text(slot, step.text, Ref("result", step=name), in_message=step.tool == USER)


def _in_text(slot: Slot, text: str, ref: Ref, in_message: bool = False) -> Iterator[ValueSource]:
    """Yield the sources that pick the value out of the text at `ref`: as a pattern's first match, or as any match."""
    value = slot.value
    if not isinstance(value, str | int):
        return
    written = str(value)
    if len(written) > _MAX_PICKED_CHARS or written not in text:
        return
    integer = isinstance(value, int)
    for pattern in suggest_patterns(written, text, slot.argument, in_message):
        yield ValueSource(Ref(ref.origin, ref.path, pattern, ref.step, integer))
        if pattern not in NAMES and pattern not in GIVEN_NAMES:
            yield ValueSource(Ref("item", integer=integer), each=Ref(ref.origin, ref.path, pattern, ref.step))


def _in_json(slot: Slot, data: Any, origin: Origin, step: str | None) -> Iterator[ValueSource]:
    """Yield the sources that reach the value by a path: to that one place, or to each item of the innermost list."""
    value = slot.value
    for path, wildcard_path, content in islice(_locate(value, data, (), ()), _MAX_LOCATIONS):
        if isinstance(content, str) and content != str(value):
            yield from _in_text(slot, content, Ref(origin, path, step=step))
            continue
        integer = isinstance(value, int) and isinstance(content, str)
        if KEYS not in path:
            yield ValueSource(Ref(origin, path, step=step, integer=integer))
            from_end = _counted_from_end(path, data)
            if from_end != path:
                yield ValueSource(Ref(origin, from_end, step=step, integer=integer))
        wildcards = [depth for depth, part in enumerate(wildcard_path) if part in (EACH, KEYS)]
        if wildcards:
            split = wildcards[-1] + 1
            items = Ref(origin, wildcard_path[:split], step=step)
            yield ValueSource(Ref("item", wildcard_path[split:], integer=integer), each=items)


def _counted_from_end(path: JsonPath, data: Any) -> JsonPath:
    """Return the same path, with the last item of any list as -1."""
    parts = list(path)
    for depth, part in enumerate(path):
        if isinstance(part, int) and part == len(dig_all(data, *path[:depth], EACH)) - 1:
            parts[depth] = -1
    return tuple(parts)


def _locate(value: Any, data: Any, path: JsonPath, wildcard_path: JsonPath) -> Iterator[_JsonLocation]:
    """Yield where the data holds the value, or text with it. JSON inside a string is searched too."""
    if isinstance(data, str):
        if isinstance(value, dict | list) or str(value) not in data:
            return
        inner = json_in(data) if data != value else None
        if inner is None:
            yield _JsonLocation(path, wildcard_path, data)
            return
        data = inner
    equal = data == value or (isinstance(data, int) and str(data) == value)
    if equal and path and not isinstance(data, bool):
        yield _JsonLocation(path, wildcard_path, data)
    elif len(path) >= _MAX_DEPTH:
        return
    elif isinstance(data, list):
        for index, item in enumerate(data):
            yield from _locate(value, item, (*path, index), (*wildcard_path, EACH))
    elif isinstance(data, dict):
        if isinstance(value, str) and value in data:
            yield _JsonLocation((*path, KEYS), (*wildcard_path, KEYS), value)
        for key, item in data.items():
            if key not in (EACH, KEYS):
                wildcard = EACH if is_id_key(key, item) else key
                yield from _locate(value, item, (*path, key), (*wildcard_path, wildcard))
