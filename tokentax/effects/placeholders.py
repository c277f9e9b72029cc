"""Judge the effect of a call whose arguments are only partly known before it runs."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from tokentax.effects.judges import strongest
from tokentax.effects.overrides import Overrides
from tokentax.effects.tools import classify
from tokentax.engine.rules import Effect, RuleAction
from tokentax.engine.shell import command_key, command_of
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.engine.steps import step_name
from tokentax.table.records import Action, Call, Run


class Placeholder(Enum):
    """A value that is filled in later. Each has a harmless and a hostile stand-in, and is judged by both."""

    NUMBER = ("1", "1")
    WORD = ("$value", "x.y")
    """What `as_shell_word` lets through."""
    ANYTHING = ("$value", "delete")


class PartialText(tuple[str | Placeholder, ...]):
    """A string with placeholders in it."""


# Where even a plain word is more than data: in an option's name, a variable's name, or a variable such as PAGER or CC.
_STEERS = re.compile(r"""(?:(?:^|[\s;&|('"])(?:-[\w-]*|[A-Z_][A-Z0-9_]*\+?=\S*)|\$\{?\w*)['"]*\Z""")
_SECOND_STATEMENT = "; delete from t; '; delete from t"
"""One of the two is outside quotes, wherever the placeholder is."""


def outline_effect(action: RuleAction) -> Effect:
    """Return the effect of a rule's action, over every value that could fill its placeholders."""
    return stand_in_action(action.tool, with_placeholders(action.args)).effect


def with_placeholders(source: Source) -> Any:
    """Return the argument, with a placeholder for each value that comes from the history."""
    match source:
        case Const(value):
            return value
        case Ref():
            return Placeholder.ANYTHING
        case Template(parts, shell):
            return PartialText(part if isinstance(part, str) else _placeholder(part, shell) for part in parts)
        case Fields(fields):
            return {name: with_placeholders(inner) for name, inner in fields}
        case Items(items):
            return [with_placeholders(inner) for inner in items]


def _placeholder(ref: Ref, checked: bool) -> Placeholder:
    if not checked:
        return Placeholder.ANYTHING
    return Placeholder.NUMBER if ref.integer else Placeholder.WORD


def stand_in_action(tool: str, args: Mapping[str, Any]) -> Action:
    """Return an action that stands for every call of this form.

    Its effect is `unknown` at best if what fills a placeholder could change it.
    """
    plain = _filled(args, hostile=False)
    hostile = _filled(args, hostile=True)
    if command_of(tool, plain) is None:
        effect = classify(tool, plain)
        if classify(tool, hostile) != effect:
            effect = strongest([effect, "unknown"])
        return Action("", tool, tool, plain, effect)
    key = command_key(args)
    if holds_only_data(args.get(key)) and holds_only_data(args.get("args")):
        effect = strongest([classify(tool, plain), classify(tool, hostile)])
    else:
        plain[key] = f"$value\n{command_of(tool, plain)}"  # Such a placeholder can add any command.
        effect = classify(tool, plain)
    return Action("", tool, step_name(tool, plain), plain, effect)


def override(actions: Iterable[Action], overrides: Overrides) -> tuple[list[Action], list[str]]:
    """Return the actions with their effects corrected, and a warning for each glob that matched nothing."""
    runs = [Run("", "", "", calls=(Call("", None, actions=tuple(actions)),))]
    return list(overrides.apply(runs)[0].all_actions()), overrides.unmatched(runs)


def holds_only_data(command: Any) -> bool:
    """Return whether nothing that fills this command's placeholders can act as shell syntax or as an option."""
    if isinstance(command, list):
        return all(map(holds_only_data, command))
    before = ""
    for part in _parts(command):
        if part is Placeholder.ANYTHING or (part is Placeholder.WORD and _STEERS.search(before[-200:])):
            return False
        before += part if isinstance(part, str) else "x"
    return True


def _parts(value: Any) -> Iterable[str | Placeholder]:
    if isinstance(value, PartialText):
        return value
    if isinstance(value, Placeholder):
        return [value]
    return []


def _filled(value: Any, hostile: bool) -> Any:
    """Return the value with each placeholder replaced by its harmless or its hostile stand-in."""
    if isinstance(value, Placeholder):
        harmless_text, hostile_text = value.value
        return hostile_text if hostile else harmless_text
    if isinstance(value, PartialText):
        text = ""
        for part in value:
            text += _filled(part, hostile)
            if hostile and part is Placeholder.ANYTHING:
                text += _SECOND_STATEMENT
        return text
    if isinstance(value, Mapping):
        return {name: _filled(inner, hostile) for name, inner in value.items()}
    if isinstance(value, list):
        return [_filled(inner, hostile) for inner in value]
    return value
