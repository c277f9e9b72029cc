"""Run programs against a harness's tools. This is copied into generated code, so it uses only what can go with it."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FunctionType
from typing import Any

from tokentax.engine.attach import Attached, attach
from tokentax.engine.output import http_status_in
from tokentax.engine.rules import MAX_RULE_TURNS
from tokentax.engine.shell import bare_name
from tokentax.engine.steps import USER, Request, Step, Turn, is_due, latest, previous_name, triggers, user_messages
from tokentax.engine.values import NoValue, pick, present
from tokentax.export.program.helpers import MISSING, items_at, matches_at, or_missing, value_helpers
from tokentax.export.standalone import Result, RunTool, _as_result

MAX_CALLS = 200
"""How many calls programs may make before the model is asked."""
MAX_ARGUMENT_CHARS = 100_000


class Name(str):
    """A step's name. That of `$ tool word` is also equal to `$ tool`, where a trigger would answer to both."""

    def __eq__(self, other: object) -> bool:
        return other is not None and other in (str(self), bare_name(self))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class Outcome:
    """What a program can see of a step. `step` is None for a call that was not made."""

    def __init__(self, step: Step | None, on_read: Callable[[Any], None] | None = None, **facts: Any) -> None:
        self._on_read = on_read
        self._facts = {
            "made": step is not None,
            "succeeded": step is not None and not step.failed,
            "failed": step is not None and step.failed,
            "empty": step is not None and step.empty,
            "name": Name(step.name) if step else MISSING,
            "args": step.args if step else MISSING,
            "text": step.text.strip() if step else MISSING,
            "data": step.data if step else MISSING,
            "exit_code": step.exit_code if step else MISSING,
            "http_status": http_status_in(step.text) if step else MISSING,
            "has_line": step.has_line if step else lambda start: False,
            "previous": MISSING,
            "turn": 0,
            **facts,
        }

    def __getattr__(self, name: str) -> Any:
        if name not in self._facts:
            raise AttributeError(name)
        if self._on_read:
            self._on_read(self)
        return self._facts[name]


class Tool:
    """What `tool("name")` gives a program."""

    def __init__(self, request: Callable[[dict[str, Any], bool, int], Outcome]) -> None:
        self._request = request

    def __call__(self, /, **args: Any) -> Outcome:
        return self._request(args, False, 1)

    def once(self, /, **args: Any) -> Outcome:
        return self._request(args, True, 1)

    def at_most(self, times: int, /, **args: Any) -> Outcome:
        return self._request(args, False, times)


class Programs:
    """Follows one conversation, and applies each function whose only parameter is `trigger`.

    `source` is executed, so pass only what `tokentax check` accepts.
    """

    def __init__(self, source: str, run_tool: RunTool) -> None:
        self._run_tool = run_tool
        self._history: list[Turn] = []
        self._made: list[tuple[Attached, Outcome]] = []
        self._running = ""
        self._cause = Outcome(None)
        """The step that the running program looked at last. A call is taken to follow from it."""
        names: dict[str, Any] = {"__builtins__": self._vocabulary()}
        exec(compile(source, "programs", "exec"), names)
        self._programs = {name: found for name, found in names.items() if _takes_trigger(found)}

    def call(self, tool: str, args: dict[str, Any]) -> str:
        """The composite tool: make the model's call, and return its output with those of its follow-ups."""
        result = _as_result(self._run_tool(tool, args))
        return f"{result.output}{self.after_tools([(tool, args, result)])}"

    def after_user(self, message: str) -> str:
        """Run what is due, and return text to add to the message."""
        return self._follow([Step(USER, {}, message)])

    def after_tools(self, calls: Iterable[tuple[str, dict[str, Any], Any]]) -> str:
        """The same for the tool, arguments and output or Result of each call in one reply."""
        return self._follow([Step(tool, args, *_as_result(output)) for tool, args, output in calls])

    def _follow(self, steps: list[Step]) -> str:
        self._history.append(Turn(steps))
        self._made = []
        previous = previous_name(self._history)
        waiting: list[tuple[Outcome, set[str]]] = [
            (Outcome(step, self._look_at, name=Name(name), previous=previous), set())
            for name, step in triggers(self._history)
            if name != bare_name(step.name)
        ]
        while waiting:
            trigger, ancestors = waiting.pop(0)
            for name in [name for name in self._programs if name not in ancestors]:
                waiting += [(outcome, ancestors | {name}) for outcome in self._apply(name, trigger)]
        calls = sorted((call for call, _ in self._made), key=lambda call: call.turn)
        return "\n\n" + attach("", calls) if calls else ""

    def _apply(self, name: str, trigger: Outcome) -> list[Outcome]:
        before = len(self._made)
        self._running, self._cause = name, trigger
        try:
            self._programs[name](trigger)
        except Exception:  # What it has done so far is reported, and the model goes on from there.
            logging.getLogger("tokentax").exception("The program %s stopped", name)
        return [outcome for _, outcome in self._made[before:]]

    def _request(self, tool: str, args: dict[str, Any], once: bool, limit: int) -> Outcome:
        written, turn, cause = json.dumps(args, ensure_ascii=False), self._cause.turn + 1, self._cause.name
        whole = MISSING not in written and len(written) <= MAX_ARGUMENT_CHARS
        in_bounds = turn <= MAX_RULE_TURNS and len(self._made) < MAX_CALLS
        if not (whole and in_bounds and is_due(self._history, Request(tool, args), once, limit)):
            return Outcome(None)
        try:
            result = _as_result(self._run_tool(tool, json.loads(written)))
        except Exception as error:  # The model is told, and decides what to do.
            result = Result(f"{type(error).__name__}: {error}", is_error=True)
        step = Step(tool, args, *result)
        previous = self._cause.previous if cause.startswith("@") else str(cause)
        outcome = Outcome(step, self._look_at, previous=previous, turn=turn)
        rule = re.sub(r"[^a-z0-9]", "-", self._running.lower().removeprefix("rule_"))
        self._made.append((Attached(rule, tool, args, result.output, step.failed, step.exit_code, turn), outcome))
        self._history.append(Turn([step], by_rule=True))
        return outcome

    def _look_at(self, outcome: Outcome) -> None:
        self._cause = outcome

    def _looping(self, items: Callable[..., list[Any]]) -> Callable[..., Iterator[Any]]:
        def loop(*given: Any) -> Iterator[Any]:
            cause = self._cause
            for item in items(*given):
                self._cause = cause
                yield item

        return loop

    def _last(self, name: str) -> Outcome:
        try:
            return Outcome(latest(self._history, name))
        except NoValue:
            return Outcome(None)

    def _vocabulary(self) -> dict[str, Any]:
        return value_helpers() | {
            "range": range,
            "tool": lambda name: Tool(partial(self._request, name)),
            "last": self._last,
            "said": or_missing(lambda pattern: present(pick(pattern, *user_messages(self._history)))),
            "each": self._looping(items_at),
            "each_match": self._looping(matches_at),
            "each_said": self._looping(lambda pattern: matches_at(pattern, user_messages(self._history), "*")),
        }


def _takes_trigger(found: object) -> bool:
    return isinstance(found, FunctionType) and found.__code__.co_varnames[: found.__code__.co_argcount] == ("trigger",)
