"""Find the places in the history that a value could have been copied from, by a path or by a pattern."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from tokentax.engine.output import json_in
from tokentax.engine.rules import RuleAction, bind
from tokentax.engine.sources import Fields, Origin, Ref, Source, Template
from tokentax.engine.steps import USER, MatchContext, Step, recent, user_messages
from tokentax.engine.values import EACH, KEYS, JsonPath, dig_all
from tokentax.mine.frames import Slot
from tokentax.rules.patterns import FILE, KNOWN, LINE, LINE_START, NAMES, PATH, WORD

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
_PER_EARLIER_FIND = 0.99

_CHARACTER_GROUP = re.compile(r"\d+|[a-z]+|[A-Z]+|.", re.DOTALL)
_PREFIXED_ID = re.compile(r"(\W?[A-Za-z]{1,10}[_-]|\W[A-Za-z]{0,4}|[A-Z]{1,4}(?=\d+$))([A-Za-z0-9]+)")
_LABEL = re.compile(r"(?:\b([A-Za-z]{2,20}) )?(\b[A-Za-z_]{2,20}\b)?([^\w\n]{1,4})$")
"""Up to two words, and the spaces or punctuation between them and a value."""
_CHARS_BEFORE = 48
_CHARS_AFTER = 24
_MAX_OCCURRENCES = 20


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
    for nearness, sources in _search(value, contexts, trigger_only):
        for number, source in enumerate(sources):
            # A whole command may repeat one of the model's own, and never comes out of a result.
            if slot.is_command and not _is_earlier_command(source.ref):
                continue
            found.setdefault(source, _plainness(source, nearness) * _PER_EARLIER_FIND**number)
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


def _plainness(source: ValueSource, nearness: float) -> float:
    plainness = nearness
    if source.ref.pattern or (source.each and source.each.pattern):
        plainness *= _BY_PATTERN
    if source.each:
        plainness *= _IN_LOOP
    return plainness


def _search(
    value: Any, contexts: Sequence[MatchContext], trigger_only: bool
) -> Iterator[tuple[float, Iterator[ValueSource]]]:
    """Yield the sources in each trigger, then in earlier steps, then in the user's messages, with how near each is."""
    for context in contexts:
        yield 1, _in_step(value, context.trigger, None)
    if trigger_only:
        return
    latest = contexts[-1]
    seen = {USER, latest.trigger.name}
    for turn in islice(recent(latest.history), _EARLIER_TURNS):
        for step in reversed(turn.steps):
            if step.name not in seen:
                seen.add(step.name)
                yield _FROM_EARLIER_STEP, _in_step(value, step, step.name)
    for message in user_messages(latest.history)[:_EARLIER_TURNS]:
        yield _FROM_USER, _in_text(value, message, Ref("user"))


def _in_step(value: Any, step: Step, name: str | None) -> Iterator[ValueSource]:
    """Yield the sources in a step's arguments and result. `name` is None for the trigger."""
    yield from _in_json(value, step.args, "args", name)
    if isinstance(value, str | int):
        # JSON may escape quotes, slashes and letters beyond ASCII, so only a plain part of a value is looked for.
        plain_part = max(_ESCAPABLE.split(str(value)), key=len)
        if plain_part not in step.text:
            return
    if not isinstance(step.data, str):
        yield from _in_json(value, step.data, "result", name)
    elif step.text.strip() == value:
        yield ValueSource(Ref("result", step=name))
    elif isinstance(value, int) and step.text.strip() == str(value):
        yield ValueSource(Ref("result", step=name, integer=True))
    else:
        yield from _in_text(value, step.text, Ref("result", step=name))


def _in_text(value: Any, text: str, ref: Ref) -> Iterator[ValueSource]:
    """Yield the sources that pick the value out of the text at `ref`: as a pattern's first match, or as any match."""
    if not isinstance(value, str | int):
        return
    written = str(value)
    if len(written) > _MAX_PICKED_CHARS or written not in text:
        return
    integer = isinstance(value, int)
    for pattern in _suggest_patterns(written, text):
        yield ValueSource(Ref(ref.origin, ref.path, pattern, ref.step, integer))
        if pattern not in NAMES:
            yield ValueSource(Ref("item", integer=integer), each=Ref(ref.origin, ref.path, pattern, ref.step))


def _in_json(value: Any, data: Any, origin: Origin, step: str | None) -> Iterator[ValueSource]:
    """Yield the sources that reach the value by a path: to that one place, or to each item of the innermost list."""
    for path, wildcard_path, content in islice(_locate(value, data, (), ()), _MAX_LOCATIONS):
        if isinstance(content, str) and content != str(value):
            yield from _in_text(value, content, Ref(origin, path, step=step))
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


def _suggest_patterns(value: str, text: str) -> list[str]:
    """Return regular expressions that may pick this value, and others of its kind, out of text. The best come first."""
    start = _find_alone(value, text)
    if start < 0:
        return []
    end = start + len(value)
    before = text[max(0, start - _CHARS_BEFORE) : start]
    after = text[end : end + _CHARS_AFTER]
    patterns: list[str] = []
    if value.istitle():
        patterns += NAMES
    patterns += _by_shape(value)
    patterns += _by_neighbours(value, before, after)
    patterns += _by_place(value, before, after)
    return patterns


def _find_alone(value: str, text: str) -> int:
    """Return where the value first stands on its own, rather than inside a longer word or number, or -1."""
    start = text.find(value)
    for _ in range(_MAX_OCCURRENCES):
        if start < 0:
            break
        end = start + len(value)
        previous = text[start - 1 : start]
        inside_number = previous.isdigit() and value[0].isdigit()
        inside_word = previous.isalpha() and value[0].isalpha()
        if not (inside_number or inside_word or text[end : end + 1].isalnum()):
            return start
        start = text.find(value, end)
    return -1


def _escape(text: str) -> str:
    """Escape only what must be. People read these patterns, and `re.escape` also escapes spaces and dashes."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


@lru_cache(maxsize=4096)
def _by_shape(value: str) -> tuple[str, ...]:
    """Return the patterns that go by what the value looks like."""
    known = [pattern for pattern in KNOWN if re.fullmatch(pattern, value)]
    if known or len(value) > _MAX_PICKED_CHARS or " " in value:
        return tuple(known)
    boundary = r"\b" if value[0].isalnum() else ""
    patterns = [rf"{boundary}({shape})\b" for shape in _id_shapes(value)]
    file_name = re.fullmatch(r"[\w./-]+\.([a-z]{1,5})", value)
    if file_name:
        patterns.append(FILE.format(extension=file_name[1]))
    return tuple(patterns)


def _id_shapes(value: str) -> Iterator[str]:
    """Yield the shapes of an id: a prefix with a tail, groups of letters and digits, or a code of fixed length."""
    prefixed = _PREFIXED_ID.fullmatch(value)
    if prefixed:
        prefix, tail = _escape(prefixed[1]), prefixed[2]
        if tail.isdigit():
            yield rf"{prefix}\d{{{len(tail)}}}"
            yield rf"{prefix}\d+"
        yield f"{prefix}[A-Za-z0-9]+"

    groups = _CHARACTER_GROUP.findall(value)
    if len(groups) <= 7 and len(value) >= 4 and any(map(str.isdigit, groups)):
        yield "".join(_group_shape(group, count_digits=True) for group in groups)
        if len(groups) > 1:
            yield "".join(_group_shape(group, count_digits=False) for group in groups)

    for alphabet in ("[0-9a-f]", "[A-Z0-9]"):
        if len(value) >= 5 and re.fullmatch(f"{alphabet}+", value):
            yield f"{alphabet}{{{len(value)}}}"


def _group_shape(group: str, count_digits: bool) -> str:
    if group.isdigit():
        return rf"\d{{{len(group)}}}" if count_digits else r"\d+"
    if group.islower():
        return "[a-z]+"
    if group.isupper():
        return "[A-Z]+"
    return _escape(group)


def _by_neighbours(value: str, before: str, after: str) -> Iterator[str]:
    """Yield the patterns that go by the quotes or words next to the value."""
    quote = before[-1:]
    if quote in ("'", '"', "`") and after.startswith(quote):
        yield rf"{quote}([^{quote}\n]+){quote}"
    if not re.fullmatch(WORD, value):
        return

    captures = []
    if value.isdigit():
        captures.append(r"(\d+)")
    if re.match(r"[#@/.+-]*\w", after):
        captures.append(r"([\w-]+)")  # WORD would run on into what follows.
    else:
        captures.append(WORD)
    for label in _labels(before):
        for capture in captures:
            yield label + capture

    next_word = re.match(r"[ .][A-Za-z]{2,20}\b", after)
    if next_word:
        yield rf"(?<![\w-])([\w-]+){_escape(next_word[0])}\b"


def _labels(before: str) -> Iterator[str]:
    """Yield patterns for what leads up to a value: two words, one word, and the punctuation alone."""
    label = _LABEL.search(before)
    if not label:
        return
    first, second, gap = label.groups()
    if first and second:
        yield rf"\b{first} {second}{_escape(gap)}"
    if second:
        yield rf"\b{second}{_escape(gap)}"
    if gap.strip():
        yield _escape(gap)


def _by_place(value: str, before: str, after: str) -> Iterator[str]:
    """Yield the loosest patterns: any path, the start of a line, or a whole line."""
    if "/" in value:
        yield PATH
    if before[-1:] in ("", "\n"):
        yield LINE_START
        if after[:1] in ("", "\n", "\r"):
            yield LINE
