"""Read the table of known programs, `programs.ini`, whose header explains its notation."""

import re
from configparser import ConfigParser, ExtendedInterpolation
from functools import cache
from itertools import product
from pathlib import Path

from tokentax.effects.order import EFFECTS
from tokentax.engine.rules import Effect

Option = tuple[str, str]
"""The sign after an option's name (`=`, `?`, `!` or none), and the kind of its value."""


class Usage:
    """What may follow a program or a subcommand, and the effect if nothing else does."""

    def __init__(self, effect: Effect, text: str, branches: dict[str, str]) -> None:
        self.effect = effect
        self.branches = branches
        """The name of the usage that takes over at each subcommand, and at some options."""
        self.operands: list[str] = re.findall(r"<(\S+)>(?!\.)", text)
        self.required = text.count(">!")
        self.further = "".join(re.findall(r"<(\S+)>\.\.\.", text)) or "unknown"
        self.options: dict[str, Option] = {}
        """By name, or by letter for those that can be grouped."""
        whole = "whole:" in text
        for name, sign, kind in re.findall(r"(?<!\S)(-[^\s=?!]*)([=?!]?)(\S*)", text):
            option = sign, kind or ("any" if self.further == "any" else "data")
            self.options |= dict.fromkeys([name] if whole or name.startswith("--") else name[1:], option)


@cache
def usage_of(name: str) -> Usage:
    """Return the usage of a program or one of its branches, such as `git status`. That of "" has every program."""
    entries, branches = _usages()
    effect, text = entries.get(name, ("unknown", ""))
    parent, _, last = name.rpartition(" ")
    if last.startswith("-") and parent in entries:
        inherited = entries[parent][1]
        text = f"{re.sub('<.*', '', inherited) if '<' in text else inherited} {text}"
    return Usage(effect, text, branches.get(name, {}))


@cache
def pattern_of(kind: str) -> re.Pattern[str]:
    """Return the pattern that a value of this kind must fit. A kind that has no name is its own pattern."""
    return re.compile(_table().get("kinds", kind, raw=True, fallback=kind).replace("\n", ""))


@cache
def _usages() -> tuple[dict[str, tuple[Effect, str]], dict[str, dict[str, str]]]:
    entries = {}
    branches: dict[str, dict[str, str]] = {}
    for effect in EFFECTS:
        for key, text in _table().items(effect):
            for phrase in key.split(","):
                for words in product(*(word.split("|") for word in phrase.split())):
                    entries[" ".join(words)] = effect, text
                    for index, word in enumerate(words):
                        branches.setdefault(" ".join(words[:index]), {})[word] = " ".join(words[: index + 1])
    return entries, branches


@cache
def _table() -> ConfigParser:
    table = ConfigParser(delimiters=["="], interpolation=ExtendedInterpolation())
    table.optionxform = str  # type: ignore[assignment, method-assign]
    table.read_string(Path(__file__).with_suffix(".ini").read_text(encoding="utf-8"))
    return table
