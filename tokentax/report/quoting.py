"""Quote a trace's names, requests and texts in a report: masked and shortened, or not at all."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from tokentax.engine.shell import command_of
from tokentax.engine.steps import essential_args
from tokentax.masking import mask, mask_value, printable
from tokentax.table.records import Action, Call

NOTE_CHARS = 200
"""The limit for the note on a cited call."""
_NAME_CHARS = 80
_LABEL_CHARS = 200
_REQUEST_CHARS = 400
_ODD_SPACE = re.compile(r"[^\S\n]")


@lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    """Return the name of a tool, step, model, agent or rule, masked and short enough for a table."""
    return printable(name, _NAME_CHARS)


@lru_cache(maxsize=65_536)
def label_text(name: str) -> str:
    """Return the name of a part of the bill, such as a file or a tag's value, masked and long enough to tell apart."""
    return printable(name, _LABEL_CHARS)


def request_text(tool: str, args: Mapping[str, Any], limit: int) -> str:
    """Return a tool call on one line, as `$ command` or `tool(name=value)`."""
    command = command_of(tool, args)
    if command:
        return printable(f"$ {command}", limit)
    shown = mask_value(essential_args(tool, args))
    listed = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False, default=str)}" for name, value in shown.items())
    return printable(f"{tool}({listed})", limit)


def reply_text(call: Call, limit: int = 120) -> str:
    """Return what the model did with a call, on one line: its first action and how many more, or its words."""
    if not call.actions:
        return printable(f"reply: {call.text}" if call.text else "reply", limit)
    first, *others = call.actions
    more = f" (+{len(others)})" if others else ""
    return request_text(first.tool, first.args, limit - len(more)) + more


def _clipped(masked: str, limit: int) -> str:
    """Cut a text that is masked already to `limit` characters, ending it with an ellipsis."""
    if len(masked) <= limit:
        return masked
    return masked[: limit - 1] + "…"


class Quoter:
    """The one way by which a trace's words reach a view of its runs.

    It masks each text whole, since a secret that has been cut short may no longer look like one.
    """

    shows_content = True

    def line(self, text: str, limit: int = 300) -> str:
        """Quote a text on one line."""
        return printable(text, limit)

    def name(self, text: str) -> str:
        """Quote a short label."""
        return self.line(text, _NAME_CHARS)

    def block(self, text: str, limit: int) -> str:
        """Quote a text with its line breaks and indentation, unless it holds control characters."""
        if not "".join(text.split()).isprintable():
            return printable(text, limit)
        masked = mask(text).replace("\r\n", "\n").strip("\n").rstrip()
        return _ODD_SPACE.sub(" ", _clipped(masked, limit))

    def sentence(self, text: str, limit: int) -> str:
        """Pass on one of our own sentences, which quotes a trace only between backticks."""
        return printable(text, limit)

    def request(self, tool: str, args: Mapping[str, Any]) -> str:
        """Quote a tool call."""
        return request_text(tool, args, _REQUEST_CHARS)

    def step(self, action: Action) -> str:
        """Return the name to group an action under. It is not yet masked."""
        return action.name

    def rule(self, rule_id: str) -> str:
        """Return the name to show for a rule."""
        return name_text(rule_id)


class Redactor(Quoter):
    """Lets only the names of tools through. Rules get numbers, since their ids are made from commands."""

    shows_content = False

    def __init__(self, rule_ids: Iterable[str]) -> None:
        self._names = {rule_id: f"rule-{number}" for number, rule_id in enumerate(dict.fromkeys(rule_ids), 1)}

    def line(self, text: str, limit: int = 300) -> str:
        return ""

    def block(self, text: str, limit: int) -> str:
        return ""

    def sentence(self, text: str, limit: int) -> str:
        if text.count("`") % 2:
            return ""  # There is no telling which parts are quotations.
        own_words = text.split("`")[::2]
        return printable("`…`".join(own_words), limit)

    def request(self, tool: str, args: Mapping[str, Any]) -> str:
        return name_text(tool)

    def step(self, action: Action) -> str:
        return action.tool

    def rule(self, rule_id: str) -> str:
        return self._names[rule_id]
