"""Find the places in the history that a value could have been copied from."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from tokentax.engine.output import json_in
from tokentax.engine.rules import RuleAction, bind
from tokentax.engine.sources import Fields, Origin, Ref, Template
from tokentax.engine.steps import USER, MatchContext, Step, recent, user_messages
from tokentax.engine.values import EACH, KEYS, JsonPath, dig_all
from tokentax.mine.patterns import suggest
from tokentax.rules.patterns import NAMES

_EARLIER_TURNS = 8
_ESCAPABLE = re.compile(r"[^\w .:#@-]", re.ASCII)
_MAX_DEPTH = 8
_MAX_PLACES = 6


class Option(NamedTuple):
    """A source for a value, which may need the action to be made for each item of something."""

    ref: Ref
    each: Ref | None = None


def options_for(value: Any, scenes: list[MatchContext], near: bool) -> dict[Option, float]:
    """Possible sources, each with how plain it is, from 1 down. `gives` says whether one really works.

    `near` looks at the trigger alone.
    """
    if isinstance(value, bool) or value in (None, "", [], {}) or (isinstance(value, str) and len(value) > 2000):
        return {}
    found: dict[Option, float] = {}
    for nearness, options in islice(_searches(value, scenes), len(scenes) if near else None):
        for number, option in enumerate(options):
            picked = option.ref.pattern or (option.each and option.each.pattern)
            plainness = nearness * (0.9 if picked else 1) * (0.95 if option.each else 1) * 0.99**number
            found.setdefault(option, plainness)
    return found


def gives(option: Option, value: Any, in_text: bool, scenes: list[MatchContext]) -> bool:
    action = RuleAction("", "", Fields((("value", Template((option.ref,)) if in_text else option.ref),)), option.each)
    return any(request.args["value"] == value for scene in scenes for request, _ in bind(action, scene))


def _searches(value: Any, scenes: list[MatchContext]) -> Iterator[tuple[float, Iterator[Option]]]:
    for scene in scenes:
        yield 1, _in_step(value, scene.trigger, None)
    history, trigger, _ = scenes[-1]
    seen = {USER, trigger.name}
    for turn in islice(recent(history), _EARLIER_TURNS):
        for step in reversed(turn.steps):
            if step.name not in seen:
                seen.add(step.name)
                yield 0.85, _in_step(value, step, step.name)
    for message in user_messages(history)[:_EARLIER_TURNS]:
        yield 0.75, _in_text(value, message, Ref("user"))


def _in_step(value: Any, step: Step, name: str | None) -> Iterator[Option]:
    yield from _in_json(value, step.args, "args", name)
    # JSON may escape quotes, slashes and letters beyond ASCII, so only a plain part of a value is looked for.
    if isinstance(value, str | int) and max(_ESCAPABLE.split(str(value)), key=len) not in step.text:
        return
    if not isinstance(step.data, str):
        yield from _in_json(value, step.data, "result", name)
    elif step.text.strip() == value:
        yield Option(Ref("result", step=name))
    elif isinstance(value, int) and step.text.strip() == str(value):
        yield Option(Ref("result", step=name, integer=True))
    else:
        yield from _in_text(value, step.text, Ref("result", step=name))


def _in_text(value: Any, text: str, ref: Ref) -> Iterator[Option]:
    integer = isinstance(value, int)
    if (integer or isinstance(value, str)) and len(str(value)) <= 200 and str(value) in text:
        for pattern in suggest(str(value), text):
            yield Option(Ref(ref.origin, ref.path, pattern, ref.step, integer))
            if pattern not in NAMES:
                yield Option(Ref("item", integer=integer), each=Ref(ref.origin, ref.path, pattern, ref.step))


def _in_json(value: Any, data: Any, origin: Origin, step: str | None) -> Iterator[Option]:
    for path, general, held in islice(_places(value, data, (), ()), _MAX_PLACES):
        integer = isinstance(value, int) and isinstance(held, str)
        if isinstance(held, str) and held != str(value):
            yield from _in_text(value, held, Ref(origin, path, step=step))
            continue
        if KEYS not in path:
            for exact in dict.fromkeys((path, _from_the_end(path, data))):
                yield Option(Ref(origin, exact, step=step, integer=integer))
        loops = [number for number, part in enumerate(general) if part in (EACH, KEYS)]
        if loops:
            inner = loops[-1] + 1
            yield Option(Ref("item", general[inner:], integer=integer), each=Ref(origin, general[:inner], step=step))


def _from_the_end(path: JsonPath, data: Any) -> JsonPath:
    """The same place, with the last item of any list as -1."""
    return tuple(
        -1 if isinstance(part, int) and part == len(dig_all(data, *path[:depth], EACH)) - 1 else part
        for depth, part in enumerate(path)
    )


def _places(value: Any, data: Any, path: JsonPath, general: JsonPath) -> Iterator[tuple[JsonPath, JsonPath, Any]]:
    """Where the data holds the value, or text with it: the exact path, the path with wildcards, and what is there."""
    if isinstance(data, str):
        if isinstance(value, dict | list) or str(value) not in data:
            return
        inner = json_in(data) if data != value else None
        if inner is None:
            yield path, general, data
            return
        data = inner
    if path and not isinstance(data, bool) and (data == value or (isinstance(data, int) and str(data) == value)):
        yield path, general, data
    elif len(path) >= _MAX_DEPTH:
        return
    elif isinstance(data, list):
        for index, item in enumerate(data):
            yield from _places(value, item, (*path, index), (*general, EACH))
    elif isinstance(data, dict):
        if isinstance(value, str) and value in data:
            yield (*path, KEYS), (*general, KEYS), value
        for key, item in data.items():
            if key not in (EACH, KEYS):
                yield from _places(value, item, (*path, key), (*general, EACH if is_id_key(key, item) else key))


def is_id_key(key: str, value: Any) -> bool:
    """Whether an object's key names one record among others, rather than a field."""
    return isinstance(value, dict) and not key.isalpha() and sum(map(str.isdigit, key)) > 1
