"""Find the places in the history that a value could have been copied from, by a path or by a pattern."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from tokentax.engine.output import json_in
from tokentax.engine.rules import RuleAction, bind
from tokentax.engine.sources import Fields, Origin, Ref, Source, Template
from tokentax.engine.steps import USER, MatchContext, Step, recent, user_messages
from tokentax.engine.values import EACH, KEYS, JsonPath, dig_all
from tokentax.mine.frames import Slot
from tokentax.mine.patterns import suggest_patterns
from tokentax.rules.misfires import misfires_of_pattern
from tokentax.rules.patterns import GIVEN_NAMES, NAMES

_EARLIER_TURNS = 8
_MAX_VALUE_CHARS = 2000
_MAX_PICKED_CHARS = 200
_MAX_DEPTH = 8
_MAX_LOCATIONS = 6
_ESCAPABLE = re.compile(r"[^\w .:#@-]", re.ASCII)

# A source's plainness is the product of these. A whole value of the trigger, found first, has 1.
_FROM_EARLIER_STEP = 0.85
_FROM_USER = 0.75
_BY_PATTERN = 0.9
_IN_LOOP = 0.95
_MISFIRING = 0.5
_PER_EARLIER_FIND = 0.99


class ValueSource(NamedTuple):
    """Where a value may have come from. With `each`, the action is made for each item of that."""

    ref: Ref
    each: Ref | None = None


class _JsonLocation(NamedTuple):
    """Where JSON holds a value, or text with the value in it."""

    path: JsonPath
    wildcard_path: JsonPath
    """The same, with `EACH` for every list index and record id."""
    content: Any


def find_sources(slot: Slot, contexts: Sequence[MatchContext], trigger_only: bool) -> dict[ValueSource, float]:
    """Return the possible sources of a slot's value, each with its plainness. `gives` says whether one really works."""
    value = slot.value
    if isinstance(value, bool) or value in (None, "", [], {}):
        return {}
    if isinstance(value, str) and len(value) > _MAX_VALUE_CHARS:
        return {}
    found: dict[ValueSource, float] = {}
    for nearness, in_message, sources in _search(slot, contexts, trigger_only):
        for number, source in enumerate(sources):
            # A whole command may repeat one of the model's own, and never comes out of a result.
            if slot.is_command and not _is_earlier_command(source.ref):
                continue
            found.setdefault(source, _plainness(source, nearness, in_message) * _PER_EARLIER_FIND**number)
    return found


def gives(source: ValueSource, slot: Slot, contexts: Sequence[MatchContext]) -> bool:
    """Return whether the rule engine gets the slot's value from this source, in any of the contexts."""
    argument: Source = Template((source.ref,)) if slot.in_text else source.ref
    action = RuleAction("", "", Fields((("value", argument),)), source.each)
    for context in contexts:
        for request, _ in bind(action, context):
            if request.args["value"] == slot.value:
                return True
    return False


def is_id_key(key: str, value: Any) -> bool:
    """Return whether an object's key names one record among others, rather than a field."""
    return isinstance(value, dict) and not key.isalpha() and sum(map(str.isdigit, key)) > 1


def _is_earlier_command(ref: Ref) -> bool:
    return ref.origin == "args" and ref.path in (("command",), ("cmd",)) and not ref.pattern


def _plainness(source: ValueSource, nearness: float, in_message: bool) -> float:
    plainness = nearness
    pattern = (source.each or source.ref).pattern
    if pattern:
        plainness *= _BY_PATTERN
    if pattern and in_message and misfires_of_pattern(pattern):
        plainness *= _MISFIRING
    if source.each:
        plainness *= _IN_LOOP
    return plainness


def _search(
    slot: Slot, contexts: Sequence[MatchContext], trigger_only: bool
) -> Iterator[tuple[float, bool, Iterator[ValueSource]]]:
    """Yield the sources in each trigger, then in earlier steps, then in the user's messages.

    With them comes how near they are, and whether they are in a message.
    """
    for context in contexts:
        yield 1, context.trigger.tool == USER, _in_step(slot, context.trigger, None)
    if trigger_only:
        return
    latest = contexts[-1]
    seen = {USER, latest.trigger.name}
    for turn in islice(recent(latest.history), _EARLIER_TURNS):
        for step in reversed(turn.steps):
            if step.name not in seen:
                seen.add(step.name)
                yield _FROM_EARLIER_STEP, False, _in_step(slot, step, step.name)
    for message in user_messages(latest.history)[:_EARLIER_TURNS]:
        yield _FROM_USER, True, _in_text(slot, message, Ref("user"), in_message=True)


def _in_step(slot: Slot, step: Step, name: str | None) -> Iterator[ValueSource]:
    """Yield the sources in a step's arguments and result. `name` is None for the trigger."""
    value = slot.value
    yield from _in_json(slot, step.args, "args", name)
    if isinstance(value, str | int):
        # JSON may escape quotes, slashes and letters beyond ASCII, so only a plain part of a value is looked for.
        plain_part = max(_ESCAPABLE.split(str(value)), key=len)
        if plain_part not in step.text:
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
