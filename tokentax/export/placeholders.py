"""Judge the effect of a call whose arguments are only partly known before it runs."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from tokentax.effects import Overrides, classify, strongest
from tokentax.engine.shell import command_of
from tokentax.engine.steps import step_name
from tokentax.table.records import Action, Call, Run


class Hole(Enum):
    """A value that is filled in later. Each has a harmless and a hostile stand-in, and is judged by both."""

    NUMBER = ("1", "1")
    WORD = ("$value", "x.y")
    """What `as_shell_word` lets through."""
    ANYTHING = ("$value", "delete")


class Text(tuple[str | Hole, ...]):
    """A string with holes in it."""


# Where even a plain word is more than data: in an option's name, a variable's name, or a variable such as PAGER or CC.
_STEERS = re.compile(r"""(?:(?:^|[\s;&|('"])(?:-[\w-]*|[A-Z_][A-Z0-9_]*\+?=\S*)|\$\{?\w*)['"]*\Z""")
_SECOND_STATEMENT = "; delete from t; '; delete from t"
"""One of the two is outside quotes, wherever the hole is."""


def open_action(tool: str, args: Mapping[str, Any]) -> Action:
    """A stand-in for every call of this form. It is `unknown` at best if what fills a hole could change its effect."""
    plain = _filled(args, hostile=False)
    if command_of(tool, plain) is None:
        effect = classify(tool, plain)
        steered = classify(tool, _filled(args, hostile=True)) != effect
        return Action("", tool, tool, plain, strongest([effect, "unknown"]) if steered else effect)
    key = "command" if "command" in args else "cmd"
    if all(holds_only_data(args.get(name)) for name in (key, "args")):
        effect = strongest(classify(tool, probe) for probe in (plain, _filled(args, hostile=True)))
    else:
        plain[key] = f"$value\n{command_of(tool, plain)}"  # Such a hole can add any command.
        effect = classify(tool, plain)
    return Action("", tool, step_name(tool, plain), plain, effect)


def override(actions: Iterable[Action], overrides: Overrides) -> tuple[list[Action], list[str]]:
    """Return the actions with their effects corrected, and a warning for each glob that matched nothing."""
    runs = [Run("", "", "", calls=(Call("", None, actions=tuple(actions)),))]
    return list(overrides.apply(runs)[0].all_actions()), overrides.unmatched(runs)


def holds_only_data(command: Any) -> bool:
    """Whether nothing that fills this command's holes can act as shell syntax or as an option."""
    if isinstance(command, list):
        return all(map(holds_only_data, command))
    before = ""
    for part in _parts(command):
        if part is Hole.ANYTHING or (part is Hole.WORD and _STEERS.search(before[-200:])):
            return False
        before += part if isinstance(part, str) else "x"
    return True


def _parts(value: Any) -> Iterable[str | Hole]:
    return value if isinstance(value, Text) else [value] if isinstance(value, Hole) else []


def _filled(value: Any, hostile: bool) -> Any:
    if isinstance(value, Hole):
        return value.value[hostile]
    if isinstance(value, Text):
        tail = _SECOND_STATEMENT if hostile else ""
        return "".join(_filled(part, hostile) + (tail if part is Hole.ANYTHING else "") for part in value)
    if isinstance(value, Mapping):
        return {name: _filled(inner, hostile) for name, inner in value.items()}
    return [_filled(inner, hostile) for inner in value] if isinstance(value, list) else value
