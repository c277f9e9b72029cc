"""Make the calls that are due, turn after turn, for code that runs tools itself: generated Python, programs, hooks."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

from tokentax.engine.awaiting import settled
from tokentax.engine.rules import MAX_RULE_TURNS
from tokentax.engine.steps import History, Request, Step, Turn, is_due, rule_turns, triggers


class ToolCall(NamedTuple):
    """A call that a rule wants made: never again if `once`, else at most `limit` times before the model is asked."""

    tool: str
    args: dict[str, Any]
    once: bool = False
    limit: int = 1
    prefetch: bool = False
    """The model wants the result at some later point, rather than next."""


DueCall = tuple[str, ToolCall]
"""A rule's id, and a call that it wants made now."""
RuleFunction = Callable[[str, Step, History], Iterable[ToolCall]]
"""A rule written as Python. It takes a trigger's name, the trigger and the history."""


async def make_due_calls(
    history: list[Turn],
    find_due: Callable[[History], list[DueCall]],
    make: Callable[[str, ToolCall, int], Step | Awaitable[Step | None] | None],
) -> None:
    """Add rule turns to the history until no call is made.

    `make` takes a rule's id, its call and the turn's number from 1. It returns the step, or None to skip the call.
    """
    for number in count(1):
        steps = []
        for rule_id, call in find_due(history):
            step = await settled(make(rule_id, call, number))
            if step is not None:
                steps.append(step)
        if not steps:
            return
        history.append(Turn(steps, by_rule=True))


def due_calls(rules: Mapping[str, RuleFunction], history: History) -> list[DueCall]:
    """Return what `Matcher.match` would, for rules that are written as functions."""
    if len(rule_turns(history)) >= MAX_RULE_TURNS:
        return []
    found: dict[str, DueCall] = {}
    for trigger, step in triggers(history):
        for rule_id, rule in rules.items():
            for call in rule(trigger, step, history):
                request = Request(call.tool, call.args)
                if is_due(history, request, call.once, call.limit):
                    found.setdefault(request.key, (rule_id, call))
    return list(found.values())
