"""Cut an action's arguments into a fixed frame and slots, each of which needs a source."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from tokentax.engine.shell import command_of
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.engine.steps import essential_args
from tokentax.table.records import Action

_CUTS = (None, None, re.compile(r"""([^\s'"=;&|()<>,]+)"""), re.compile(r"([\w-]+)"), re.compile(r"([^\W_]+)"))
LEVELS = range(len(_CUTS))
"""Ever finer cuts: whole arguments, the leaves inside them, words, parts of paths, and runs of letters and digits."""
FINE = 3
"""The first level that cuts inside words."""
_MAX_WORDS = 32
_MAX_TEXT_CHARS = 400


class Slot(NamedTuple):
    value: Any
    is_command: bool = False
    """It is a whole shell command."""
    in_text: bool = False
    """It is part of a string, so a number will do."""


class Frame(NamedTuple):
    """What actions must share for one rule to cover them."""

    kind: str
    """`slot`, `text`, `shell`, `object` or `array`."""
    parts: tuple[Any, ...] = ()
    """The text around the slots, (name, frame) pairs, or frames."""


def cut(action: Action, level: int) -> tuple[Frame, list[Slot]]:
    slots: list[Slot] = []
    shell = command_of(action.tool, action.args) is not None

    def frame(name: str, value: Any) -> Frame:
        command = shell and name in ("command", "cmd")
        if level and isinstance(value, dict):
            return Frame("object", tuple((key, frame(key, value[key])) for key in sorted(value)))
        if level and isinstance(value, list) and len(value) <= _MAX_WORDS:
            return Frame("array", tuple(frame(name, item) for item in value))
        cutter = _CUTS[level]
        pieces = cutter.split(value) if cutter and isinstance(value, str) and len(value) <= _MAX_TEXT_CHARS else []
        if 1 < len(pieces) <= 2 * _MAX_WORDS + 1:
            slots.extend(Slot(word, in_text=True) for word in pieces[1::2])
            return Frame("shell" if command else "text", tuple(pieces[::2]))
        slots.append(Slot(value, command))
        return Frame("slot")

    args = essential_args(action.tool, action.args)
    return Frame("object", tuple((name, frame(name, args[name])) for name in sorted(args))), slots


def fill(frame: Frame, sources: Iterator[Source]) -> Source:
    """Put one source into each slot, in the order that `cut` gave."""
    if frame.kind == "slot":
        return next(sources)
    if frame.kind == "object":
        return Fields(tuple((name, fill(inner, sources)) for name, inner in frame.parts))
    if frame.kind == "array":
        return Items(tuple(fill(inner, sources) for inner in frame.parts))
    pieces: list[Any] = [frame.parts[0]]
    for text in frame.parts[1:]:
        source = next(sources)
        pieces += [source.value if isinstance(source, Const) else source, text]
    parts: list[str | Ref] = []
    for literal, group in groupby(filter(None, pieces), key=lambda piece: isinstance(piece, str)):
        run = list(group)
        parts += ["".join(run)] if literal else run
    if len(parts) == 1 and isinstance(parts[0], str):
        return Const(parts[0])
    return Template(tuple(parts), shell=frame.kind == "shell")
