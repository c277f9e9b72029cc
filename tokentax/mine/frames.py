"""Cut an action's arguments into a fixed frame and slots, each of which needs a source, and put them back together."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from msgspec import Struct

from tokentax.engine.shell import command_of
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.table.records import Action

LEVELS = range(5)
"""Ever finer cuts: whole arguments, the leaves inside them, words, parts of paths, and runs of letters and digits."""
WHOLE_ARGUMENTS, LEAVES, WORDS, PATH_PARTS, ALPHANUMERICS = LEVELS
_SLOT_PATTERNS = {
    WORDS: re.compile(r"""[^\s'"=;&|()<>,]+"""),
    PATH_PARTS: re.compile(r"[\w-]+"),
    ALPHANUMERICS: re.compile(r"[^\W_]+"),
}
_COMMAND_NAMES = ("command", "cmd")
_MAX_SLOTS_PER_VALUE = 32
_MAX_TEXT_CHARS = 400


class Slot(Struct, frozen=True, gc=False):
    """A value that has been cut out of an action's arguments."""

    value: Any
    key: str
    """Equal for equal JSON values."""
    argument: str
    """The name of the argument or field that holds it."""
    is_command: bool = False
    """It is a whole shell command."""
    in_text: bool = False
    """It is part of a string, so a number will do."""


class Frame(Struct, frozen=True, gc=False, cache_hash=True):
    """What is left when the slots are cut out. Actions must share it for one rule to cover them."""

    kind: Literal["slot", "text", "shell", "object", "array"]
    parts: tuple[Any, ...] = ()
    """The text around the slots, an object's (name, frame) pairs, or an array's frames."""


_WHOLE = Frame("slot")
_ALWAYS_WHOLE = (_WHOLE,) * len(LEVELS)


class Cuts:
    """An action's arguments at each of the `LEVELS`. Few frames are shared widely enough for their slots to matter."""

    __slots__ = ("_action", "_frames", "_slots")

    def __init__(self, action: Action) -> None:
        self._action = action
        self._frames: Sequence[Frame] = ()
        self._slots: dict[int, list[Slot]] = {}

    def frames(self) -> Sequence[Frame]:
        """Return the frame at each level. Two that are equal have the same slots too."""
        if not self._frames:
            self._frames = _object_frames(self._action.args, self._is_shell())
        return self._frames

    def slots(self, level: int) -> list[Slot]:
        """Return the slots of the frame at a level, in order."""
        if level not in self._slots:
            self._slots[level] = list(self._cut(self.frames()[level], "", self._action.args, level))
        return self._slots[level]

    def _is_shell(self) -> bool:
        return command_of(self._action.tool, self._action.args) is not None

    def _cut(self, frame: Frame, name: str, value: Any, level: int) -> Iterator[Slot]:
        if frame.kind == "slot":
            yield Slot(value, _value_key(value), name, is_command=name in _COMMAND_NAMES and self._is_shell())
        elif frame.kind == "object":
            for field, inner in frame.parts:
                yield from self._cut(inner, field, value[field], level)
        elif frame.kind == "array":
            for inner, item in zip(frame.parts, value, strict=True):
                yield from self._cut(inner, name, item, level)
        else:
            for word in _SLOT_PATTERNS[level].findall(value):
                yield Slot(word, _value_key(word), name, in_text=True)


def _object_frames(fields: dict[str, Any], is_shell: bool) -> list[Frame]:
    """Return an object's frame at each level."""
    by_level: list[list[tuple[str, Frame]]] = [[] for _ in LEVELS]
    for name in sorted(fields):
        for parts, frame in zip(by_level, _value_frames(name, fields[name], is_shell), strict=True):
            parts.append((name, frame))
    return [Frame("object", tuple(parts)) for parts in by_level]


def _value_frames(name: str, value: Any, is_shell: bool) -> Sequence[Frame]:
    """Return the frame of an argument or a field at each level."""
    if isinstance(value, str) and len(value) <= _MAX_TEXT_CHARS:
        kind: Literal["shell", "text"] = "shell" if is_shell and name in _COMMAND_NAMES else "text"
        frames = [_WHOLE] * len(LEVELS)
        for level, pattern in _SLOT_PATTERNS.items():
            around = pattern.split(value, _MAX_SLOTS_PER_VALUE + 1)
            if 0 < len(around) - 1 <= _MAX_SLOTS_PER_VALUE:
                frames[level] = Frame(kind, tuple(around))
        return frames
    if isinstance(value, dict):
        return [_WHOLE, *_object_frames(value, is_shell)[LEAVES:]]
    if isinstance(value, list) and len(value) <= _MAX_SLOTS_PER_VALUE:
        items = [_value_frames(name, item, is_shell) for item in value]
        return [_WHOLE] + [Frame("array", tuple(item[level] for item in items)) for level in LEVELS[LEAVES:]]
    return _ALWAYS_WHOLE


def _value_key(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}'
    return json.dumps(value, sort_keys=True, default=str)


def fill(frame: Frame, sources: Iterator[Source]) -> Source:
    """Put one source into each of a frame's slots, in the order that `Cuts.slots` gave them."""
    if frame.kind == "slot":
        return next(sources)
    if frame.kind == "object":
        return Fields(tuple((name, fill(inner, sources)) for name, inner in frame.parts))
    if frame.kind == "array":
        return Items(tuple(fill(inner, sources) for inner in frame.parts))
    return _fill_text(frame, sources)


def _fill_text(frame: Frame, sources: Iterator[Source]) -> Source:
    """Return a template in which constant slots have become text, or a constant if all of them have."""
    parts: list[str | Ref] = []
    text = frame.parts[0]
    for following in frame.parts[1:]:
        source = next(sources)
        if isinstance(source, Const):
            text += f"{source.value}{following}"
            continue
        assert isinstance(source, Ref)  # A word is a constant or is copied whole.
        parts += [text, source]
        text = following
    if not parts:
        return Const(text)
    parts.append(text)
    return Template(tuple(filter(None, parts)), shell=frame.kind == "shell")
