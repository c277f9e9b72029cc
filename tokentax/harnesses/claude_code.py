"""The settings of Claude Code."""

from collections.abc import Sequence
from functools import reduce
from types import MappingProxyType
from typing import Any

from tokentax.harnesses.files import SettingsFile, is_plain, merged
from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.harnesses.models import CLAUDE_WINDOW, is_claude, windows
from tokentax.table.records import Run
from tokentax.tokens import CHARS_PER_TOKEN

_FILE = SettingsFile("Claude Code", "claude-code/settings.json", "~/.claude/settings.json", tried_in="2.1.358")
_HEADROOM_TOKENS = 33_000
"""It compacts this far below `autoCompactWindow`."""
_LEAST_WINDOW = 100_000
"""A smaller `autoCompactWindow` is ignored without a message."""
_BASH_CHARS = 30_000
_LEAST_BASH_KEY_CHARS = 4000
_READ_TOKENS = 25_000
_CAP_CAVEAT = (
    "The Bash cap is a cliff: one character over leaves the first 2,000, so a test run's verdict is lost. "
    "A Read of a range, or an MCP result, that is over the cap comes back with no content."
)
_TODO_TOOLS = ("TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TodoWrite")
"""Denied together, since one kind stands in for the other."""


class ClaudeCode(Harness):
    title = _FILE.harness
    shares_settings = True
    has_subscription = True
    instructions_file = "CLAUDE.md"
    rules_target = "claude-code"
    instruction_tokens = 1400
    tool_tokens = MappingProxyType(
        {
            "Agent": 1341,
            "Task": 1341,
            "Workflow": 1432,
            "ScheduleWakeup": 1167,
            "ReportFindings": 627,
            "ListAgents": 490,
        }
    )
    # Without Skill, the Workflow definition grows by 4,500 tokens. Without ToolSearch, no tool is deferred.
    essential_tools = frozenset(
        {"Bash", "Read", "Edit", "Write", "Grep", "Glob", "Skill", "ToolSearch", "DeferredToolPlaceholder"}
        | {"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "StructuredOutput", "TaskOutput", "TaskStop"}
    )

    def __init__(self, runs: Sequence[Run] = ()) -> None:
        super().__init__(runs)
        window = max(filter(None, windows(runs)), default=CLAUDE_WINDOW)
        self.thresholds = range(_LEAST_WINDOW - _HEADROOM_TOKENS, window - _HEADROOM_TOKENS + 1)

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "compaction", int(tokens) if tokens in self.thresholds:
                caveat = (
                    f"It compacts {_HEADROOM_TOKENS:,} tokens below this number. "
                    "CLAUDE_CODE_AUTO_COMPACT_WINDOW overrides it."
                )
                return _FILE.setting({"autoCompactWindow": tokens + _HEADROOM_TOKENS}, caveat)
            case "cache_lifetime", "5m" | "1h":
                caveat = "CLAUDE_CODE_PROMPT_CACHE_TTL and FORCE_PROMPT_CACHING_5M override it."
                return _FILE.setting({"promptCacheTtl": value}, caveat)
            case "subagent_cache_lifetime", "5m" | "1h":
                return _FILE.setting({"subagentPromptCacheTtl": value})
            case "tools", tuple(tools) if tools and all(map(is_plain, tools)):
                return _deny(tools)
            case "todo_tools", tuple(tools) if set(tools) & set(_TODO_TOOLS):
                return _deny(_TODO_TOOLS)
            case "result_cap", int(tokens) if 0 < tokens < _READ_TOKENS:
                return _FILE.setting(reduce(merged, _caps(tokens).values()), _CAP_CAVEAT)
            case "subagent_model", str(model) if is_claude(model):
                variables = {"CLAUDE_CODE_SUBAGENT_MODEL": model, "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}
                return _FILE.setting({"env": variables}, "It also moves Explore, and subagents that name a model.")
        return None

    def cap_on(self, tool: str, tokens: int) -> Setting | None:
        keys = _caps(tokens).get(tool.partition("__")[0])
        return _FILE.setting(keys, _CAP_CAVEAT) if keys else None


def _deny(tools: tuple[str, ...]) -> Setting:
    caveat = "Add the names to the list that you have."
    if "Skill" in tools and "Workflow" not in tools:
        caveat += " Denying Skill adds 4,500 tokens to Workflow's definition, so deny Workflow too."
    return _FILE.setting({"permissions": {"deny": list(tools)}}, caveat)


def _caps(tokens: int) -> dict[str, dict[str, Any]]:
    """Return the keys that cap Bash, Read and MCP results. Bash's is left alone where it is lower already."""
    caps: dict[str, dict[str, Any]] = {}
    chars = tokens * CHARS_PER_TOKEN
    if chars < _LEAST_BASH_KEY_CHARS:
        caps["Bash"] = {"env": {"BASH_MAX_OUTPUT_LENGTH": str(chars)}}
    elif chars < _BASH_CHARS:
        caps["Bash"] = {"bashOutputMaxChars": chars}
    caps["Read"] = {"env": {"CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS": str(tokens)}}
    caps["mcp"] = {"env": {"MAX_MCP_OUTPUT_TOKENS": str(tokens)}}
    return caps
