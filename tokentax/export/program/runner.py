"""Run programs against a harness's tools. This is copied beside them, so it uses only the engine."""

import ast
import json
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from tokentax.engine.attach import Attached
from tokentax.engine.awaiting import settled
from tokentax.engine.driver import ToolCall
from tokentax.engine.follower import Follower, Result, RunTool
from tokentax.engine.output import http_status_in
from tokentax.engine.rules import MAX_RULE_TURNS
from tokentax.engine.shadow import log
from tokentax.engine.shell import bare_name
from tokentax.engine.steps import Request, Step, Turn, is_due, latest, previous_name, triggers, user_messages
from tokentax.engine.values import (
    NoValue,
    as_integer,
    as_shell_word,
    as_text,
    dig,
    dig_all,
    few,
    is_blank,
    pick,
    pick_all,
    present,
)

MAX_CALLS = 200
"""How many calls programs may make before the model is asked."""
MAX_ARGUMENT_CHARS = 100_000
NAMING_MARK = "# tokentax naming: 2"
"""A line that says that a file's shell names are not those of the first release."""


class Missing(str):
    """A value that is not there. It is false, and neither equal nor unequal to anything.

    It is a string so that it shows through an f-string or a list: a call that holds it anywhere is not made.
    """

    def __bool__(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return False

    def __ne__(self, other: object) -> bool:
        return False

    __hash__ = str.__hash__


MISSING = Missing("\ufdd0missing\ufdd0")


class StepName(str):
    """A step's name. That of `$ tool word` is also equal to `$ tool`, where a trigger would answer to both."""

    def __eq__(self, other: object) -> bool:
        return other is not None and other in (str(self), bare_name(self))

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


class StepView:
    """What a program can see of a step. `step` is None for a call that was not made."""

    def __init__(self, step: Step | None, on_read: Callable[[Any], None] | None = None, **facts: Any) -> None:
        self._on_read = on_read
        self._facts = {"previous": MISSING, "turn": 0, **_facts_of(step), **facts}

    def __getattr__(self, name: str) -> Any:
        if name not in self._facts:
            raise AttributeError(name)
        if self._on_read:
            self._on_read(self)
        return self._facts[name]


def _facts_of(step: Step | None) -> dict[str, Any]:
    if step is None:
        return {
            **dict.fromkeys(("made", "succeeded", "failed", "empty"), False),
            **dict.fromkeys(("name", "args", "text", "data", "exit_code", "http_status"), MISSING),
            "has_line": lambda start: False,
        }
    return {
        "made": True,
        "succeeded": step.succeeded,
        "failed": step.failed,
        "empty": step.empty,
        "name": StepName(step.name),
        "args": step.args,
        "text": step.text.strip(),
        "data": step.data,
        "exit_code": step.exit_code,
        "http_status": http_status_in(step.text),
        "has_line": step.has_line,
    }


class ToolHandle:
    """What `tool("name")` gives a program."""

    def __init__(self, name: str, request: Callable[[ToolCall], Awaitable[StepView]]) -> None:
        self._name = name
        self._request = request

    def __call__(self, /, **args: Any) -> Awaitable[StepView]:
        return self._request(ToolCall(self._name, args))

    def once(self, /, **args: Any) -> Awaitable[StepView]:
        """Make a call unless the conversation holds it. This is also how the language writes a prefetch."""
        return self._request(ToolCall(self._name, args, once=True, prefetch=True))

    def at_most(self, times: int, /, **args: Any) -> Awaitable[StepView]:
        return self._request(ToolCall(self._name, args, limit=times))


class _AwaitEveryCall(ast.NodeTransformer):
    """Turns each function into a coroutine, so that a program can wait for an async tool."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(ast.AsyncFunctionDef(**dict(ast.iter_fields(node))), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(ast.Await(ast.Call(ast.Name("__settled", ast.Load()), [node], [])), node)


class _Application:
    """One program at work on one trigger."""

    def __init__(self, name: str, trigger: StepView, made: list[Attached]) -> None:
        self.name = name
        self.cause = trigger
        """The step that the program looked at last. A call is taken to follow from it."""
        self.made = made
        """The calls of all programs since the model's turn."""
        self.results: list[StepView] = []
        self.held_back = False


class Programs(Follower):
    """Follows one conversation, and applies each function whose only parameter is `trigger`.

    A program uses each result as it arrives, so its calls are made one at a time rather than turn by turn.
    `source` is executed, so pass only what `tokentax check` accepts.
    """

    def __init__(self, source: str, run_tool: RunTool) -> None:
        super().__init__(run_tool)
        self._legacy_naming = NAMING_MARK not in source.splitlines()
        self._running = _Application("", StepView(None), [])
        names: dict[str, Any] = {"__builtins__": self._vocabulary(), "__settled": settled}
        exec(_compiled(source), names)
        self._programs = {name: found for name, found in names.items() if _takes_trigger(found)}

    def call(self, tool: str, args: dict[str, Any]) -> Any:
        """Make the model's call, and return its output with those of its follow-ups. This is the composite tool."""
        return self._answer(self._call(tool, args))

    async def _call(self, tool: str, args: dict[str, Any]) -> str:
        result = await self._run(tool, args)
        follow_ups = await self._follow([(tool, args, result)])
        return f"{result.output}{follow_ups}"

    async def _make_calls(self, made: list[Attached]) -> None:
        """Offer each step to every program, except those whose calls led to it."""
        previous = previous_name(self._history)
        waiting: list[tuple[StepView, set[str]]] = []
        for name, step in triggers(self._history):
            if name != bare_name(step.name):
                waiting.append((StepView(step, self._look_at, name=StepName(name), previous=previous), set()))
        while waiting:
            trigger, ancestors = waiting.pop(0)
            for name in self._programs:
                if name not in ancestors:
                    results = await self._apply(name, trigger, made)
                    waiting += [(result, ancestors | {name}) for result in results]

    async def _apply(self, name: str, trigger: StepView, made: list[Attached]) -> list[StepView]:
        running = self._running = _Application(name, trigger, made)
        try:
            await self._programs[name](trigger)
        except Exception:  # What it has done so far is reported, and the model goes on from there.
            if not running.held_back:  # Or else it only lacks the result of a call that was not made.
                log.exception("The program %s stopped", name)
        return running.results

    async def _request(self, call: ToolCall) -> StepView:
        running = self._running
        written = json.dumps(call.args, ensure_ascii=False)
        turn = running.cause.turn + 1
        whole = MISSING not in written and len(written) <= MAX_ARGUMENT_CHARS
        in_bounds = turn <= MAX_RULE_TURNS and len(running.made) < MAX_CALLS
        if not (whole and in_bounds and is_due(self._history, Request(call.tool, call.args), call.once, call.limit)):
            return StepView(None)
        rule_id = re.sub(r"[^a-z0-9]", "-", running.name.lower().removeprefix("rule_"))
        step = await self._make(running.made, rule_id, call, turn)
        self._running = running  # Another of the model's calls may have been followed up in the meantime.
        if step is None:
            running.held_back = True
            return StepView(None)
        self._history.append(Turn([step], by_rule=True))
        cause = running.cause.name
        previous = running.cause.previous if cause.startswith("@") else str(cause)
        running.results.append(StepView(step, self._look_at, previous=previous, turn=turn))
        return running.results[-1]

    def _arguments(self, call: ToolCall) -> Any:
        """Give the tool a copy in plain JSON types, so that it cannot change values that the program still holds."""
        return json.loads(json.dumps(call.args))

    def _step(self, tool: str, args: dict[str, Any], result: Result) -> Step:
        step = super()._step(tool, args, result)
        step.legacy_naming = self._legacy_naming
        return step

    def _look_at(self, view: StepView) -> None:
        self._running.cause = view

    def _looping(self, items: Callable[..., list[Any]]) -> Callable[..., Iterator[Any]]:
        """Wrap a helper that gives a list, so that each round follows from the step that the loop did."""

        def loop(*given: Any) -> Iterator[Any]:
            cause = self._running.cause
            for item in items(*given):
                self._running.cause = cause
                yield item

        return loop

    def _last(self, name: str) -> StepView:
        try:
            return StepView(latest(self._history, name))
        except NoValue:
            return StepView(None)

    def _vocabulary(self) -> dict[str, Any]:
        return {
            "range": range,
            "tool": partial(ToolHandle, request=self._request),
            "last": self._last,
            "field": _or_missing(dig),
            "need": _or_missing(lambda value, *path: present(dig(value, *path))),
            "blank": _or_missing(lambda value, *path: is_blank(value, path)),
            "filled": _or_missing(lambda value, *path: is_blank(value, path, negate=True)),
            "pick": _or_missing(lambda pattern, value, *path: present(pick(pattern, dig(value, *path)))),
            "said": _or_missing(lambda pattern: present(pick(pattern, *user_messages(self._history)))),
            "integer": _or_missing(as_integer),
            "text": _or_missing(as_text),
            "word": _or_missing(as_shell_word),
            "each": self._looping(_items_at),
            "each_match": self._looping(_matches_at),
            "each_said": self._looping(lambda pattern: _matches_at(pattern, user_messages(self._history), "*")),
        }


def _compiled(source: str) -> CodeType:
    module = ast.parse(source, "programs")
    for index, node in enumerate(module.body):
        if isinstance(node, ast.FunctionDef):
            module.body[index] = _AwaitEveryCall().visit(node)
    return compile(ast.fix_missing_locations(module), "programs", "exec")


def _takes_trigger(found: object) -> bool:
    return isinstance(found, FunctionType) and found.__code__.co_varnames[: found.__code__.co_argcount] == ("trigger",)


def _or_missing(helper: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a helper so that it gives MISSING when it is given that, or finds no value."""

    def lenient(*given: Any) -> Any:
        if any(value is MISSING for value in given):
            return MISSING
        try:
            return helper(*given)
        except NoValue:
            return MISSING

    return lenient


def _items_at(value: Any, *path: str | int) -> list[Any]:
    """Return everything at a path. An item that is not fit to be an argument is replaced by MISSING."""
    if value is MISSING:
        return []
    return list(map(_or_missing(present), few(dig_all(value, *path))))


def _matches_at(pattern: str, value: Any, *path: str | int) -> list[Any]:
    if value is MISSING:
        return []
    return _items_at(pick_all(pattern, *dig_all(value, *path)), "*")
