"""Steps and turns, which make up the history that rules are matched against, and the questions asked of it."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Protocol

from tokentax.engine.output import (
    clip,
    exit_code_in,
    is_empty,
    json_in,
    omits_exit_code,
    reports_failure,
    reports_running,
    stable_lines,
    text_of,
)
from tokentax.engine.shell import bare_name, command_name, command_of
from tokentax.engine.values import NoValue

USER = "@user"
"""The tool name of a step that is a message from the user."""
START = "@start"
"""The trigger name of a run's opening message, which also answers to USER."""
WINDOW = 256
"""How many turns back a rule can see."""
RULE_ID_PREFIX = "tokentax_"
"""Tool-call ids made by a rule are `tokentax_<rule id>_<anything>`. Rule ids hold no underscore."""

_CANONICAL = json.JSONEncoder(sort_keys=True, default=str)
_TRUE = (True, "true")
_INCIDENTAL = frozenset(
    {"description", "justification", "explanation", "summary", "security_risk", "timeout", "timeout_ms"}
    | {"yield_time_ms", "max_output_tokens"}
)


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


def is_rule_turn(calls: Sequence[_Identified]) -> bool:
    """Return whether rules made these tool calls in place of the model."""
    for call in calls:  # The runtime asks this of every turn, and `all` takes three times as long.
        if not call.id.startswith(RULE_ID_PREFIX):
            return False
    return bool(calls)


def essential_args(tool: str, args: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that decide what a call does: no nulls, and no shell tool's captions and time limits."""
    is_shell = tool == "write_stdin" or command_of(tool, args) is not None
    essential = {}
    for name, value in args.items():
        if value is not None and not (is_shell and name in _INCIDENTAL):
            essential[name] = value
    return essential


def asks_for_background(args: Mapping[str, Any]) -> bool:
    """Return whether a call's arguments tell the harness not to wait for it. Models also write the flag as text."""
    return args.get("run_in_background") in _TRUE or args.get("is_background") in _TRUE


def request_key(tool: str, args: Mapping[str, Any]) -> str:
    """Return text that is equal for two calls that ask for the same thing."""
    return tool + _CANONICAL.encode(essential_args(tool, args))


def step_name(tool: str, args: Mapping[str, Any], legacy_naming: bool = False) -> str:
    """Return what a trigger calls this step: the tool's name, or `$ make build` for a shell command."""
    command = command_of(tool, args, legacy_naming)
    name = command and command_name(command, legacy_naming)
    return f"$ {name}" if name else tool


class Step:
    """A tool call with its output, or a user's message (`Step(USER, {}, text)`)."""

    legacy_naming = False
    """Name a shell command as the first release did. It is set for the steps that a rules file of that time sees."""

    def __init__(
        self, tool: str, args: Mapping[str, Any], output: Any, is_error: bool = False, exit_code: int | None = None
    ) -> None:
        self.tool = tool
        self.args = args
        self._output = output
        self._is_error = is_error
        self._exit_code = exit_code

    @property
    def answered(self) -> bool:
        """False while the output is unknown (None). Such a step triggers nothing."""
        return self._output is not None

    @cached_property
    def name(self) -> str:
        return step_name(self.tool, self.args, self.legacy_naming)

    @cached_property
    def key(self) -> str:
        return request_key(self.tool, self.args)

    @cached_property
    def text(self) -> str:
        return clip(text_of(self._output))

    @cached_property
    def data(self) -> Any:
        """The JSON in the output, or else its text."""
        found = json_in(self.text)
        return self.text if found is None else found

    @cached_property
    def exit_code(self) -> int | None:
        return exit_code_in(self.text) if self._exit_code is None else self._exit_code

    @cached_property
    def failed(self) -> bool:
        return self.tool != USER and (self._is_error or reports_failure(self.text, self.exit_code))

    @cached_property
    def running(self) -> bool:
        """True if the call came back before its process had finished, which has then neither failed nor succeeded."""
        if self.tool == USER or self.failed:
            return False
        if asks_for_background(self.args):
            return True
        return self.exit_code is None and reports_running(self.text)

    @cached_property
    def succeeded(self) -> bool:
        """False too for a command whose script did not print how it ended."""
        if self.failed or self.running:
            return False
        return not (omits_exit_code(self.text) and self.exit_code is None and self.name.startswith("$ "))

    @property
    def empty(self) -> bool:
        return is_empty(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return stable_lines(self.text)

    def has_line(self, start: str) -> bool:
        """Return whether one of the output's first or last lines starts with these words."""
        return "\n" not in start and f"\n{start} " in self._marked_lines

    @cached_property
    def _marked_lines(self) -> str:
        return "".join(f"\n{line} " for line in self.lines)


class Turn(NamedTuple):
    """The steps that happened together: one reply's tool calls, or one message from the user."""

    steps: Sequence[Step]
    by_rule: bool = False


History = Sequence[Turn]
"""Turns, oldest first. The runtime converts them lazily, so read from the end, and use the length only to tell one
turn from more."""


class Request:
    """A tool call that a rule wants made."""

    __slots__ = ("args", "key", "tool")

    def __init__(self, tool: str, args: Mapping[str, Any]) -> None:
        self.tool = tool
        self.args = args
        self.key = request_key(tool, args)


class MatchContext(NamedTuple):
    """All that a guard or an argument may look at."""

    history: History
    trigger: Step
    item: Any = None
    """The current item, in an action that has `each`."""


def recent(history: History) -> Iterator[Turn]:
    """Return the turns that a rule can see, newest first."""
    return islice(reversed(history), WINDOW)


def rule_turns(history: History) -> list[Turn]:
    """Return the turns that rules have made since the model or the user last made one."""
    turns = []
    for turn in recent(history):
        if not turn.by_rule:
            break
        turns.append(turn)
    return turns


def triggers(history: History) -> list[tuple[str, Step]]:
    """Return the last turn's steps, each under every trigger name that it has. If any failed, only those count."""
    if not history:
        return []
    answered = [step for step in history[-1].steps if step.answered]
    named = []
    bare_named = []
    for step in [step for step in answered if step.failed] or answered:
        named.append((step.name, step))
        bare = bare_name(step.name)
        if step.legacy_naming:  # A trigger answers to the corrected name too, which is the one that reports show.
            corrected = step_name(step.tool, step.args)
            if corrected not in (step.name, bare):
                named.append((corrected, step))
        if bare:
            bare_named.append((bare, step))
    if len(history) == 1 and answered and answered[0].tool == USER:
        named.insert(0, (START, answered[0]))
    return named + bare_named


def previous_name(history: History) -> str:
    """Return the name of the last action before the last turn, or "" if there has been none."""
    for turn in islice(recent(history), 1, None):
        if turn.steps and turn.steps[-1].tool != USER:
            return turn.steps[-1].name
    return ""


def latest(history: History, name: str) -> Step:
    """Return the newest step of this name, or raise NoValue."""
    for turn in recent(history):
        for step in reversed(turn.steps):
            if step.name == name:
                return step
    raise NoValue(f"no earlier {name}")


def user_messages(history: History) -> list[str]:
    """Return what the user has said, newest first."""
    messages = []
    for turn in recent(history):
        for step in turn.steps:
            if step.tool == USER:
                messages.append(step.text)
    return messages


def is_due(history: History, request: Request, once: bool, limit: int) -> bool:
    """Return False if a `once` request was made before, or if rules have now made it `limit` times in a row."""
    turns: Iterable[Turn]
    if once:
        turns, left = recent(history), 1
    else:
        turns, left = rule_turns(history), limit
    for turn in turns:
        for step in turn.steps:
            if step.tool == request.tool and step.key == request.key:
                left -= 1
                if left <= 0:
                    return False
    return left > 0
