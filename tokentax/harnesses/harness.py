"""What a harness lets its user change, and the setting that changes it."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal

from msgspec import Struct

from tokentax.table.records import Run

Lever = Literal[
    "rules",
    "compaction",
    "cache_lifetime",
    "subagent_cache_lifetime",
    "tools",
    "result_cap",
    "clearing",
    "todo_tools",
    "polls",
    "subagent_model",
]
Value = int | str | tuple[str, ...]
"""Tokens for a threshold or a cap, a lifetime such as `1h`, a model's name, or the names of tools."""


class Setting(Struct, frozen=True):
    """How to make one change in one harness."""

    harness: str
    line: str
    """What to paste, on one line."""
    where: str
    """Where it goes, such as `~/.claude/settings.json`."""
    undo: str
    tried: bool
    """It was seen to work in the real client."""
    file: str
    """The file under `plan -o DIR` that holds it."""
    keys: dict[str, Any]
    """The same setting as data, to be merged with the others of its file."""
    caveat: str | None = None
    version: str | None = None
    """That of the client in which it was tried."""


class Harness:
    """A harness with no known settings. Each one that has some is a subclass."""

    title = "your harness"
    shares_settings = False
    """One file governs all of its agents, so they get the same values."""
    has_subscription = False
    """It can be paid for by the month, and not by the token."""
    owns_code = False
    """Its user can change its loop and its tools."""
    instructions_file = "your instructions"
    """Where its user tells the model how to work."""
    rules_target: str | None = None
    """The target that runs rules in it, if there is one."""
    thresholds = range(0)
    """The prompt sizes at which it can be told to compact, up to what the largest window of the runs allows."""
    instruction_tokens = 0
    """What its request for a summary adds to the prompt."""
    restart_tokens = 9000
    """How far above a run's first prompt it starts again after a compaction."""
    recounts_reasoning = False
    """It adds the reasoning from before the user last spoke to the prompt's size, when it checks the threshold."""
    kept_share = 0.0
    """The share of the history that a compaction keeps word for word, on top of `restart_tokens`."""
    caches_summary_call = True
    """Its request for a summary extends the conversation, so it is read from the cache."""
    tool_tokens: Mapping[str, int] = MappingProxyType({})
    """The size of the definitions that it sends with every prompt, for logs that have only their names."""
    essential_tools: frozenset[str] = frozenset()
    """Tools that no plan removes, whether or not the logged runs used them."""

    def __init__(self, runs: Sequence[Run] = ()) -> None:
        self.runs = runs

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        """Return the setting that gives a lever this value, or None if the harness has none.

        For tools it is None unless all of them can be removed, so ask about each one first.
        """
        return None

    def cap_on(self, tool: str, tokens: int) -> Setting | None:
        """Return the part of the `result_cap` setting that caps one tool, or None if no part does."""
        return self.setting("result_cap", tokens)

    def cut_size(self, tool: str, tokens: int) -> int | None:
        """Return the size to which a `result_cap` setting really cuts a tool's results, or None if it cuts none."""
        return tokens if self.cap_on(tool, tokens) else None
