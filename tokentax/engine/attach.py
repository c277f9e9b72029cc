"""Attach the result of a rule's call to the result that triggered it, and find such results again in a log."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

ATTACH_MARK = "[tokentax rule "
ATTACHED_ID_SUFFIX = "_attached"
"""Ends the id of an action that was read from a mark, and so was never a turn of its own."""

_ATTACH_END = "\n[tokentax end]"
_ATTACH_HEAD = re.compile(
    r"\[tokentax rule ([a-z0-9-]+), step (\d{1,4}): already called (\"[^\n]*?\") with (\{[^\n]*\})\. "
    r"It (succeeded|failed)(?: with exit code (-?\d{1,10}))?\. Its output follows\.\]\n"
)


class Attached(NamedTuple):
    """A call that a rule made, with its result."""

    rule: str
    tool: str
    args: Mapping[str, Any]
    output: str
    failed: bool = False
    exit_code: int | None = None
    turn: int = 1
    """Calls that were made together share a number. One that they set off has the next."""


def attach(result: str, calls: Sequence[Attached]) -> str:
    """Return the trigger's result, then each call as a statement of fact. Pass "" for the statements alone."""
    return "\n\n".join(filter(None, [result, *map(_attachment, calls)]))


def _attachment(call: Attached) -> str:
    request = f"{json.dumps(call.tool)} with {json.dumps(dict(call.args), ensure_ascii=False, default=str)}"
    outcome = "failed" if call.failed else "succeeded"
    if call.exit_code is not None:
        outcome += f" with exit code {call.exit_code}"
    output = call.output.replace("[tokentax ", "[ tokentax ")  # An output cannot pose as another call's.
    head = f"{ATTACH_MARK}{call.rule}, step {call.turn}: already called {request}. It {outcome}. Its output follows.]"
    return f"{head}\n{output}{_ATTACH_END}"


def detach(text: str) -> tuple[str, list[Attached]]:
    """Split text into the trigger's result and the attached calls. A mark that is damaged or cut short stays text."""
    rest = []
    calls = []
    position = 0
    for head in _ATTACH_HEAD.finditer(text):
        end = text.find(_ATTACH_END, head.end())
        if end < 0:
            break
        rule, turn, tool, args, outcome, code = head.groups()
        try:
            tool, args = json.loads(tool), json.loads(args)
        except (ValueError, RecursionError):
            continue
        if head.start() >= position:
            exit_code = None if code is None else int(code)
            calls.append(Attached(rule, tool, args, text[head.end() : end], outcome == "failed", exit_code, int(turn)))
            rest.append(text[position : head.start()].removesuffix("\n\n"))
            position = end + len(_ATTACH_END)
    return "".join([*rest, text[position:]]), calls
