"""Make the calls that are due, turn after turn, for code that runs tools itself: generated Python, programs, hooks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from tokentax.engine.attach import Attached, attach
from tokentax.engine.output import text_of
from tokentax.engine.rules import MAX_RULE_TURNS
from tokentax.engine.steps import USER, History, Request, Step, Turn, is_due, rule_turns, triggers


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


DueCall = tuple[str, ToolCall]
"""A rule's id, and a call that it wants made now."""
RuleFunction = Callable[[str, Step, History], Iterator[ToolCall]]
"""A rule written as Python. It takes a trigger's name, the trigger and the history."""
RunTool = Callable[[str, dict[str, Any]], Any]
"""Runs a tool by name, and returns its output or a Result."""


def make_due_calls(
    history: list[Turn],
    find_due: Callable[[History], list[DueCall]],
    make: Callable[[str, ToolCall, int], Step | None],
) -> None:
    """Add rule turns to the history until no call is made.

    `make` takes a rule's id, its call and the turn's number from 1. It returns the step, or None to skip the call.
    """
    for number in count(1):
        steps = []
        for rule_id, call in find_due(history):
            step = make(rule_id, call, number)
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


class Follower:
    """Follows one conversation, runs rules' calls with the harness's `run_tool`, and reports them as text.

    A subclass says which calls to make.
    """

    def __init__(self, run_tool: RunTool) -> None:
        self._run_tool = run_tool
        self._history: list[Turn] = []
        self._made: list[Attached] = []

    def after_user(self, message: str) -> str:
        """Run what is due after the user's message, and return text to add to that message."""
        return self._follow([Step(USER, {}, message)])

    def after_tools(self, calls: Iterable[tuple[str, dict[str, Any], Any]]) -> str:
        """Run what is due after one reply's calls, and return text to add to the last output.

        `calls` holds the tool, the arguments and the output or Result of each.
        """
        return self._follow([self._step(tool, args, as_result(output)) for tool, args, output in calls])

    def _make_calls(self) -> None:
        """Make, through `_make`, every call that follows from the last turn."""
        raise NotImplementedError

    def _follow(self, steps: list[Step]) -> str:
        self._history.append(Turn(steps))
        self._made = []
        self._make_calls()
        if not self._made:
            return ""
        return "\n\n" + attach("", sorted(self._made, key=lambda call: call.turn))

    def _make(self, rule_id: str, call: ToolCall, turn: int) -> Step:
        try:
            result = as_result(self._run(call))
        except Exception as error:  # The model is told, and decides what to do.
            log_exception(f"A rule's call of {call.tool} failed")
            result = Result(f"{type(error).__name__}: {error}", is_error=True)
        step = self._step(call.tool, call.args, result)
        self._made.append(Attached(rule_id, call.tool, call.args, result.output, step.failed, step.exit_code, turn))
        return step

    def _run(self, call: ToolCall) -> Any:
        return self._run_tool(call.tool, call.args)

    def _step(self, tool: str, args: dict[str, Any], result: Result) -> Step:
        return Step(tool, args, *result)


class Shortcuts(Follower):
    """Follows one conversation, and applies rules that are written as functions."""

    def __init__(self, rules: Mapping[str, RuleFunction], run_tool: RunTool) -> None:
        super().__init__(run_tool)
        self._rules = rules

    def _make_calls(self) -> None:
        make_due_calls(self._history, lambda history: due_calls(self._rules, history), self._make)


def as_result(output: Any) -> Result:
    """Return what a tool gave as a Result whose output is text."""
    result = output if isinstance(output, Result) else Result(output)
    return result._replace(output=text_of(result.output))


def log_exception(message: str) -> None:
    """Log the exception that is being handled."""
    import logging  # It is slow to import, and a hook never needs it.

    logging.getLogger("tokentax").exception(message)
