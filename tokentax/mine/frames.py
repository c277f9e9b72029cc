"""Cut an action's arguments into a fixed frame and slots, each of which needs a source, and put them back together."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from tokentax.engine.shell import command_of
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.table.records import Action

LEVELS = range(5)
"""Ever finer cuts: whole arguments, the leaves inside them, words, parts of paths, and runs of letters and digits."""
WHOLE_ARGUMENTS, LEAVES, WORDS, PATH_PARTS, ALPHANUMERICS = LEVELS
_SLOT_PATTERNS = {
    WORDS: re.compile(r"""([^\s'"=;&|()<>,]+)"""),
    PATH_PARTS: re.compile(r"([\w-]+)"),
    ALPHANUMERICS: re.compile(r"([^\W_]+)"),
}
_MAX_SLOTS_PER_VALUE = 32
_MAX_TEXT_CHARS = 400


class Slot(NamedTuple):
    """A value that has been cut out of an action's arguments."""

    value: Any
    argument: str
    """The name of the argument or field that holds it."""
    is_command: bool = False
    """It is a whole shell command."""
    in_text: bool = False
    """It is part of a string, so a number will do."""


class Frame(NamedTuple):
    """What is left when the slots are cut out. Actions must share it for one rule to cover them."""

    kind: Literal["slot", "text", "shell", "object", "array"]
    parts: tuple[Any, ...] = ()
    """The text around the slots, an object's (name, frame) pairs, or an array's frames."""


def cut(action: Action, level: int) -> tuple[Frame, list[Slot]]:
    """Return the frame of an action's arguments at one of the `LEVELS`, and its slots in order."""
    slots: list[Slot] = []
    is_shell = command_of(action.tool, action.args) is not None

    def cut_object(fields: dict[str, Any]) -> Frame:
        parts = [(name, cut_value(name, fields[name])) for name in sorted(fields)]
        return Frame("object", tuple(parts))

    def cut_value(name: str, value: Any) -> Frame:
        if level >= LEAVES and isinstance(value, dict):
            return cut_object(value)
        if level >= LEAVES and isinstance(value, list) and len(value) <= _MAX_SLOTS_PER_VALUE:
            return Frame("array", tuple(cut_value(name, item) for item in value))
        is_command = is_shell and name in ("command", "cmd")
        if level >= WORDS and isinstance(value, str) and len(value) <= _MAX_TEXT_CHARS:
            pieces = _SLOT_PATTERNS[level].split(value)
            around, words = pieces[::2], pieces[1::2]
            if words and len(words) <= _MAX_SLOTS_PER_VALUE:
                for word in words:
                    slots.append(Slot(word, name, in_text=True))
                return Frame("shell" if is_command else "text", tuple(around))
        slots.append(Slot(value, name, is_command))
        return Frame("slot")

    return cut_object(action.args), slots


def fill(frame: Frame, sources: Iterator[Source]) -> Source:
    """Put one source into each of a frame's slots, in the order that `cut` gave them."""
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
