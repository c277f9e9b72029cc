"""Apply rules that are written as functions. Like `steps`, this is copied into generated code."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from tokentax.engine.attach import Attached, attach
from tokentax.engine.output import text_of
from tokentax.engine.rules import MAX_RULE_TURNS
from tokentax.engine.steps import USER, History, Request, Step, Turn, is_due, rule_turns, triggers

logger = logging.getLogger(__name__)


class ToolCall(NamedTuple):
    """A call that a rule wants made: never again if `once`, else at most `limit` times before the model is asked."""

    tool: str
    args: dict[str, Any]
    once: bool = False
    limit: int = 1


class Result(NamedTuple):
    """A tool's output, for harnesses that know the outcome apart from the text."""

    output: Any
    is_error: bool = False
    exit_code: int | None = None


RuleFunction = Callable[[str, Step, History], Iterator[ToolCall]]
RunTool = Callable[[str, dict[str, Any]], Any]
"""Runs a tool by name, and returns its output or a Result."""


def due_calls(rules: Mapping[str, RuleFunction], history: History) -> list[tuple[str, ToolCall]]:
    """The next calls with their rule ids, each distinct call once. Empty when the turn is the model's."""
    found: dict[str, tuple[str, ToolCall]] = {}
    for trigger, step in triggers(history):
        for rule_id, rule in rules.items():
            for call in rule(trigger, step, history):
                request = Request(call.tool, call.args)
                if is_due(history, request, call.once, call.limit):
                    found.setdefault(request.key, (rule_id, call))
    return list(found.values()) if len(rule_turns(history)) < MAX_RULE_TURNS else []


class Shortcuts:
    """Follows one conversation. Both methods run what is due, and return text to add to the last message."""

    def __init__(self, rules: Mapping[str, RuleFunction], run_tool: RunTool) -> None:
        self._rules = rules
        self._run_tool = run_tool
        self._history: list[Turn] = []

    def after_user(self, message: str) -> str:
        return self._follow(Turn([Step(USER, {}, message)]))

    def after_tools(self, calls: Iterable[tuple[str, dict[str, Any], Any]]) -> str:
        """`calls` holds the tool, the arguments and the output or Result of each call in one reply."""
        return self._follow(Turn([Step(tool, args, *_as_result(output)) for tool, args, output in calls]))

    def _follow(self, turn: Turn) -> str:
        self._history.append(turn)
        made: list[Attached] = []
        while due := due_calls(self._rules, self._history):
            number = made[-1].turn + 1 if made else 1
            steps = []
            for rule_id, call in due:
                result = self._run(call)
                step = Step(call.tool, call.args, *result)
                steps.append(step)
                made.append(Attached(rule_id, call.tool, call.args, result.output, step.failed, step.exit_code, number))
            self._history.append(Turn(steps, by_rule=True))
        return "\n\n" + attach("", made) if made else ""

    def _run(self, call: ToolCall) -> Result:
        try:
            return _as_result(self._run_tool(call.tool, call.args))
        except Exception as error:  # The model is told, and decides what to do.
            logger.exception("A rule's call of %s failed", call.tool)
            return Result(f"{type(error).__name__}: {error}", is_error=True)


def _as_result(output: Any) -> Result:
    result = output if isinstance(output, Result) else Result(output)
    return result._replace(output=text_of(result.output))
