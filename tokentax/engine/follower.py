"""Follow a conversation in a loop of the user's own, and run rules' calls with that loop's `run_tool`."""

import inspect
import sys
from collections.abc import Callable, Coroutine, Generator, Iterable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

from tokentax.engine.attach import Attached, attach
from tokentax.engine.awaiting import eagerly, is_pending, pause, settled
from tokentax.engine.driver import RuleFunction, ToolCall, due_calls, make_due_calls
from tokentax.engine.output import text_of
from tokentax.engine.rules import switch_mode
from tokentax.engine.shadow import Shadow, ShadowStats, log
from tokentax.engine.steps import USER, History, Step, Turn

RunTool = Callable[[str, dict[str, Any]], Any]
"""Runs a tool by name, and returns its output or a Result, or something to await for one."""


class Result(NamedTuple):
    """A tool's output, for harnesses that know the outcome apart from the text."""

    output: Any
    is_error: bool = False
    exit_code: int | None = None


class _AwaitableText(str):
    """Text for a caller that may await it: a lambda does not show whether it is async until it is called."""

    def __await__(self) -> Generator[Any, None, Any]:
        return settled(str(self)).__await__()


class Follower:
    """Follows one conversation, runs rules' calls with the harness's `run_tool`, and reports them as text.

    If `run_tool` is async, await that text. A subclass says which calls to make.
    """

    def __init__(self, run_tool: RunTool) -> None:
        self._run_tool = run_tool
        self._is_async = inspect.iscoroutinefunction(run_tool) or inspect.iscoroutinefunction(type(run_tool).__call__)
        self._history: list[Turn] = []
        self._shadow = Shadow()

    def after_user(self, message: str) -> Any:
        """Run what is due after the user's message, and return text to add to that message."""
        return self._answer(self._follow([(USER, {}, message)]))

    def after_tools(self, calls: Iterable[tuple[str, dict[str, Any], Any]]) -> Any:
        """Run what is due after one reply's calls, and return text to add to the last output.

        `calls` holds the tool, the arguments and the output or Result of each.
        """
        return self._answer(self._follow([(tool, args, output) for tool, args, output in calls]))

    def stats(self) -> dict[str, ShadowStats]:
        """Return, by rule id, how often a rule would have fired in shadow mode and how often the model agreed."""
        return self._shadow.stats()

    async def _make_calls(self, made: list[Attached]) -> None:
        """Make, through `_make`, every call that follows from the last turn."""
        raise NotImplementedError

    def _answer(self, work: Coroutine[Any, Any, str]) -> Any:
        """Return the text of some work or, for an async `run_tool`, something to await for it."""
        if self._is_async:
            return work
        answer = eagerly(work)
        if isinstance(answer, str) and _in_event_loop():
            return _AwaitableText(answer)
        return answer

    async def _follow(self, calls: list[tuple[str, dict[str, Any], Any]]) -> str:
        made: list[Attached] = []
        try:
            steps = [self._step(tool, args, as_result(output)) for tool, args, output in calls]
            self._history.append(Turn(steps))
            self._shadow.confirm(steps)
            if switch_mode(_warn_once) != "off":
                await self._make_calls(made)
        except Exception:
            log.exception("Checking the rules failed")
        if not made:
            return ""
        return "\n\n" + attach("", sorted(made, key=lambda call: call.turn))

    async def _make(self, made: list[Attached], rule_id: str, call: ToolCall, turn: int) -> Step | None:
        """Make a rule's call and add it to `made`. Return None if the switch holds it back."""
        mode = switch_mode(_warn_once)
        if mode == "shadow":
            self._shadow.predict(rule_id, call)
        if mode != "on":
            return None
        try:
            result = await self._run(call.tool, self._arguments(call))
        except Exception as error:  # The model is told, and decides what to do.
            log.exception("A rule's call of %s failed", call.tool)
            result = Result(f"{type(error).__name__}: {error}", is_error=True)
        step = self._step(call.tool, call.args, result)
        made.append(Attached(rule_id, call.tool, call.args, result.output, step.failed, step.exit_code, turn))
        return step

    async def _run(self, tool: str, args: dict[str, Any]) -> Result:
        result = _wrapped(self._run_tool(tool, args))
        if is_pending(result.output):
            if not self._is_async:
                self._is_async = True
                await pause()
            output = await settled(result.output)
            result = output if _is_result(output) else result._replace(output=output)
        return as_result(result)

    def _arguments(self, call: ToolCall) -> dict[str, Any]:
        return call.args

    def _step(self, tool: str, args: dict[str, Any], result: Result) -> Step:
        return Step(tool, args, *result)


class Shortcuts(Follower):
    """Follows one conversation, and applies rules that are written as functions."""

    def __init__(self, rules: Mapping[str, RuleFunction], run_tool: RunTool) -> None:
        super().__init__(run_tool)
        self._rules = rules

    async def _make_calls(self, made: list[Attached]) -> None:
        rules = {rule_id: partial(self._calls_of, rule_id) for rule_id in self._rules}
        await make_due_calls(self._history, partial(due_calls, rules), partial(self._make, made))

    def _calls_of(self, rule_id: str, trigger: str, step: Step, history: History) -> list[ToolCall]:
        """Return a rule's calls. One that raises makes none, and does not stop the others."""
        try:
            return list(self._rules[rule_id](trigger, step, history))
        except Exception:
            log.exception("The rule %s failed", rule_id)
            return []


def as_result(output: Any) -> Result:
    """Return what a tool gave as a Result whose output is text."""
    result = _wrapped(output)
    return result._replace(output=text_of(result.output))


def _wrapped(output: Any) -> Result:
    return Result(*output) if _is_result(output) else Result(output)


def _is_result(output: Any) -> bool:
    """Return whether this is a Result of any copy of the engine. Each generated module loads its own."""
    return isinstance(output, tuple) and getattr(output, "_fields", None) == Result._fields


def _in_event_loop() -> bool:
    asyncio = sys.modules.get("asyncio")  # It is slow to import, and no loop runs unless someone has.
    return asyncio is not None and asyncio._get_running_loop() is not None


@cache
def _warn_once(reason: str) -> None:
    log.warning("tokentax leaves every turn to the model when %s.", reason)
