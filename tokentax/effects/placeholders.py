"""Judge the effect of a call whose arguments are only partly known before it runs."""

import re
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from tokentax.effects.syntax import MARK, SOME_WORD, SOME_WORDS
from tokentax.effects.tools import classify
from tokentax.engine.rules import Effect, RuleAction
from tokentax.engine.shell import command_key, command_of
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.engine.steps import step_name
from tokentax.table.records import Action


class Placeholder(StrEnum):
    """A value that is filled in later, as the text that stands for it when its call is judged."""

    NUMBER = "1"
    WORD = SOME_WORD
    """What `as_shell_word` lets through."""
    ANYTHING = SOME_WORDS


# Even a plain word is more than data in an option's or a variable's name, in a variable such as CC, and in a heredoc.
_STEERS = re.compile(
    rf"""{SOME_WORDS}|(?:(?<![^\s;&|('"])(?:-[\w-]*|[A-Z_]+=\S*)|\$\{{?\w*|<<[\s\S]*)['"]*{SOME_WORD}"""
)


def outline_effect(action: RuleAction) -> Effect:
    """Return the effect of a rule's action, over every value that could fill its placeholders."""
    return stand_in_action(action.tool, with_placeholders(action.args)).effect


def with_placeholders(source: Source) -> Any:
    """Return the argument, with a placeholder for each value that comes from the history."""
    match source:
        case Const(value):
            return value
        case Ref():
            return _placeholder(source, checked=False)
        case Template(parts, shell):
            return "".join(part if isinstance(part, str) else _placeholder(part, shell) for part in parts)
        case Fields(fields):
            return {name: with_placeholders(inner) for name, inner in fields}
        case Items(items):
            return [with_placeholders(inner) for inner in items]


def _placeholder(ref: Ref, checked: bool) -> Placeholder:
    if ref.integer:
        return Placeholder.NUMBER
    return Placeholder.WORD if checked else Placeholder.ANYTHING


def stand_in_action(tool: str, args: Mapping[str, Any]) -> Action:
    """Return an action that stands for every call of this form, with the strongest effect among them."""
    filled = dict(args)
    command = command_of(tool, filled)
    key = command_key(args)
    if command is not None and not (holds_only_data(args.get(key)) and holds_only_data(args.get("args"))):
        filled[key] = f"{SOME_WORDS}\n{command}"  # Such a placeholder can add any command.
    return Action("", tool, MARK.sub("$value", step_name(tool, filled)), filled, classify(tool, filled))


def holds_only_data(command: Any) -> bool:
    """Return whether nothing that fills this command's placeholders can act as shell syntax or as an option."""
    if isinstance(command, list):
        return all(map(holds_only_data, command))
    return not _STEERS.search(str(command))
