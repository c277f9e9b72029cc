"""Runs, calls and actions while they are being read. `freeze` makes the call table's records of them."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict, astuple

from tokentax.table import records
from tokentax.table.records import Effect, ToolDefinition, Usage


class Action(Struct, gc=False, array_like=True):
    """A tool call and its result. Readers make it with `ingest.build.new_action` and `set_result`."""

    id: str
    tool: str
    name: str
    """The trigger name: the tool, or `$ make build` for a shell command."""
    args: dict[str, Any]
    """Long strings are clipped."""
    effect: Effect
    result: str | None = None
    """A bounded extract. None if the log has no result."""
    result_chars: int = 0
    """The size of the whole result."""
    failed: bool = False
    exit_code: int | None = None


class Call(Struct, gc=False, array_like=True):
    """One billed request to a model."""

    path: str
    line: int | None
    id: str | None = None
    """Unique across all files, such as the provider's response id. Calls that share it are counted once."""
    model: str | None = None
    usage: Usage = Usage()
    estimated: bool = False
    """Some of `usage` is our estimate."""
    cache_logged: bool = True
    """False if the log does not say how much of the prompt was cached."""
    logged_cost_usd: float | None = None
    service_tier: str | None = None
    """`batch`, `flex`, `priority`, `fast` and so on. None is standard."""
    region: str | None = None
    """Where inference was pinned, if that changes the price."""
    web_searches: int = 0
    time: float | None = None
    """Seconds since the epoch."""
    duration_s: float | None = None
    """How long the model took, logged or from the gap between timestamps."""
    user_text: str | None = None
    """An extract of what a person said since the previous call. None if nobody spoke."""
    user_chars: int = 0
    text: str = ""
    """An extract of the reply's visible text."""
    actions: list[Action] = field(default_factory=list)
    new_context: bool = False
    """The prompt does not extend the previous call's: the history was compacted, cleared or rewound."""
    purpose: str | None = None
    """Why a side call was made: `compaction`, `advisor`, `retry`, `unlogged` and so on."""
    rule_turns: tuple[list[Action], ...] = ()
    """Turns that the tokentax runtime made just before this call, in place of the model. Set after reading."""


class Run(Struct, gc=False, array_like=True):
    """One conversation between a harness and a model. A subagent's conversation is a run of its own."""

    id: str
    harness: str
    path: str
    line: int | None = None
    calls: list[Call] = field(default_factory=list)
    """The conversation, in order."""
    side_calls: list[Call] = field(default_factory=list)
    """Billed calls outside the conversation, each with a `purpose`. No rule removes them."""
    parent_id: str | None = None
    """For a subagent, the run that started it."""
    task: str | None = None
    """The logged task id."""
    success: bool | None = None
    project: str | None = None
    """The working directory or project name."""
    system: str = ""
    """An extract of the system prompt."""
    system_chars: int = 0
    tools: tuple[ToolDefinition, ...] = ()
    carries_reasoning: bool = False
    """Reasoning tokens are sent back with later prompts."""
    logged_cost_usd: float | None = None
    """Only where the log has a total and no cost per call. It includes subagents that log none of their own."""

    converted: bool = False
    """The log was made from the harness's own, which replaces it if both are read."""

    def billed_calls(self) -> Iterator[Call]:
        yield from self.calls
        yield from self.side_calls


def freeze(run: Run) -> records.Run:
    calls = tuple(map(_frozen_call, run.calls))
    fields: dict[str, Any] = asdict(run) | {"calls": calls, "side_calls": tuple(map(_frozen_call, run.side_calls))}
    return records.Run(**fields)


def _frozen_call(call: Call) -> records.Call:
    fields = asdict(call)
    fields["reset"] = "compaction" if fields.pop("new_context") else None
    fields["actions"] = _frozen_turn(call.actions)
    fields["rule_turns"] = tuple(map(_frozen_turn, call.rule_turns))
    return records.Call(**fields)


def _frozen_turn(actions: list[Action]) -> tuple[records.Action, ...]:
    return tuple(
        records.Action(*astuple(action)[:-1], action.exit_code if abs(action.exit_code or 0) < 1 << 32 else None)  # type: ignore[call-arg]
        for action in actions
    )
