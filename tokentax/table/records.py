"""The records of the call table: frozen, and holding what was logged. Everything after ingest reads only these.

Costs are in `prices.Bill` and token growth in `table.growth`. Calls and actions compare and hash by identity, so that
such figures can be kept in dicts beside them.
"""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from tokentax.engine.rules import Effect
from tokentax.engine.steps import Step

HARMLESS = ("read", "safe")
"""The effects that a rule may have without review."""

NOT_LOGGED = "not logged"
"""How the `arguments` of an action begin, if the log has none."""

ResetKind = Literal["compaction", "rewind", "gap"]
"""Why a prompt does not extend the one before it.

- `compaction`: the history was summarised, trimmed or cleared.
- `rewind`: the conversation went back to an earlier point and took another way.
- `gap`: the calls in between are missing, because they were not logged, were copies or lie outside the period.
"""

Tags = tuple[tuple[str, str], ...]
"""Names in order, each with one value."""
HOLDOUT_TAG = "holdout"
"""The tag that is `true` in a conversation that was left without rules, and `false` in the others."""


class Usage(Struct, frozen=True, gc=False, array_like=True):
    """One call's tokens. Every count is inclusive, whatever the log's own convention."""

    input_tokens: int = 0
    """The whole prompt, cache reads and writes included."""
    output_tokens: int = 0
    """Reasoning included."""
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    """Writes of every lifetime."""
    long_write_tokens: int = 0
    """The writes with the provider's longer lifetime: an hour at Anthropic, twelve at OpenAI."""
    reasoning_tokens: int = 0

    @property
    def fresh_tokens(self) -> int:
        return self.input_tokens - self.cache_read_tokens - self.cache_write_tokens


class Action(Struct, frozen=True, eq=False, gc=False, array_like=True):
    """A tool call and its result."""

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

    def step(self) -> Step:
        """This action as a rule sees it."""
        step = Step(self.tool, self.args, self.result, self.failed, self.exit_code)
        step.name, step.failed = self.name, self.failed
        return step


class RequestTerms(Struct, frozen=True, gc=False, array_like=True):
    """What a logged request shows of whether rules could have answered it."""

    obstacles: tuple[str, ...]
    """Names of `providers.obstacles.Obstacle`."""
    tools: tuple[str, ...] | None
    """The tools that a rule could have called. None if the log leaves the tools out."""


class Call(Struct, frozen=True, eq=False, gc=False, array_like=True):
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
    actions: tuple[Action, ...] = ()
    reset: ResetKind | None = None
    """None if the prompt extends the previous call's."""
    purpose: str | None = None
    """Why a side call was made: `compaction`, `advisor`, `retry`, `unlogged` and so on."""
    rule_turns: tuple[tuple[Action, ...], ...] = ()
    """Turns that the tokentax runtime made just before this call, in place of the model."""
    then_summarised: bool = False
    """A harness's log says that a model summarised the history after this call. A trim or a clearing does not count."""
    terms: RequestTerms | None = None
    """None if the log does not hold the request's options."""
    tags: Tags = ()
    """What the log labels it with, such as its user or tenant."""
    requested_model: str | None = None

    def rule_actions(self) -> list[Action]:
        """Return the actions of the rule turns, in order."""
        return [action for turn in self.rule_turns for action in turn]

    def with_actions(self, change: Callable[[Action], Action]) -> "Call":
        """Return a copy in which each action, those of rule turns too, is what `change` makes of it."""
        rule_turns = tuple(tuple(map(change, turn)) for turn in self.rule_turns)
        return replace(self, actions=tuple(map(change, self.actions)), rule_turns=rule_turns)


class ToolDefinition(Struct, frozen=True, gc=False, array_like=True):
    """A tool that was offered to the model."""

    name: str
    chars: int = 0
    """The size of its schema and description. 0 if the log has only the name."""
    effect: Effect | None = None
    """What its MCP annotations declare."""
    deferred: bool = False
    """Only its name is in the prompt, until the model loads it."""
    built_in: bool = False
    """The request only names a kind of tool. The provider defines it, and may run it with no action in the log."""


class Run(Struct, frozen=True, eq=False, array_like=True, weakref=True):
    """One conversation between a harness and a model. A subagent's conversation is a run of its own."""

    id: str
    harness: str
    path: str
    line: int | None = None
    calls: tuple[Call, ...] = ()
    """The conversation, in order."""
    side_calls: tuple[Call, ...] = ()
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
    provider: str | None = None
    """The name under which the harness's settings list the API that it called, where the log gives one."""
    repository: str | None = None
    """The remote of the git repository that `project` is in, as `host/owner/name`."""
    worktrees: tuple[tuple[str, str], ...] = ()
    """The folder of each git worktree that it entered, with the folder from which it did."""

    def tools_in_prompt(self) -> list[ToolDefinition]:
        """Return the tools on offer that are not deferred."""
        return [tool for tool in self.tools if not tool.deferred]

    def billed_calls(self) -> Iterator[Call]:
        """Return the conversation's calls, then the side calls."""
        return chain(self.calls, self.side_calls)

    def all_actions(self) -> Iterator[Action]:
        """Yield every action of every billed call, each call's rule turns first."""
        for call in self.billed_calls():
            for turn in call.rule_turns:
                yield from turn
            yield from call.actions

    def with_calls(self, change: Callable[[Call], Call]) -> "Run":
        """Return a copy in which each billed call is what `change` makes of it."""
        return replace(self, calls=tuple(map(change, self.calls)), side_calls=tuple(map(change, self.side_calls)))


def lineage(run: Run, by_id: dict[str, Run]) -> list[Run]:
    """Return the run and its ancestors, nearest first. A log whose parents form a loop still ends."""
    found = [run]
    while run.parent_id in by_id and by_id[run.parent_id] not in found:
        run = by_id[run.parent_id]
        found.append(run)
    return found


class Diagnostic(Struct, frozen=True, gc=False):
    """Something about the input that the user should know."""

    path: str
    line: int | None
    message: str
    kind: Literal["skipped_record", "skipped_file", "misread", "unrelated_file", "note"] = "skipped_record"
    """`misread` is for input that was read, but not all of whose usage, tool calls or replies were understood."""


class CallTable(Struct, frozen=True):
    """Everything that was read."""

    runs: list[Run]
    diagnostics: list[Diagnostic] = field(default_factory=list)
    files: int = 0
    """Files that held a trace."""
    duplicate_calls: int = 0
    """Copies of calls that were counted once."""
    stamp: str | None = None
    """That of the files, for the cache. None if the same files might give another table."""
