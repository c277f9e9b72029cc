"""The settings of Codex."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import Any

from tokentax.harnesses.files import SettingsFile, is_plain, merged
from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.harnesses.models import GPT_WINDOW, is_gpt, largest_prompts, window
from tokentax.table.records import Run

_FILE = SettingsFile("Codex", "codex/config.toml", "~/.codex/config.toml", tried_in="0.177.3")
_INSTRUCTIONS = SettingsFile("Codex", "codex/AGENTS.md", "~/.codex/AGENTS.md")
_LEAST_THRESHOLD = 20_000
"""Our own floor, as in every harness but Claude Code and the Anthropic API, whose floors are theirs."""
_TOP_SHARE = 0.9
"""It compacts at this share of the window, whatever higher limit is set."""
_RESULT_TOKENS = 10_000
_LOOSE_CAP = 1.2
_SERVER = re.compile(r"mcp__((?:(?!__)[\w-])+)(?:__(.+))?")
_SWITCHES: dict[str, dict[str, Any]] = {
    "web_search": {"web_search": "disabled"},
    "view_image": {"features": {"view_image": False}},
    "update_plan": {"tools": {"update_plan": {"enabled": False}}},
}
_WAIT_LONGER = "When you wait for a running command, pass yield_time_ms = 120000 so that one poll is enough."
"""No key makes a poll wait longer: `background_terminal_max_timeout` is only a ceiling."""


class Codex(Harness):
    title = _FILE.harness
    shares_settings = True
    has_subscription = True
    instructions_file = "AGENTS.md"
    rules_target = "codex"
    restart_tokens = 3500
    recounts_reasoning = True
    essential_tools = frozenset({"exec", "wait", "exec_command", "write_stdin", "shell", "apply_patch", "tool_search"})

    def __init__(self, runs: Sequence[Run] = ()) -> None:
        super().__init__(runs)
        # Under any other provider, it asks for a summary without the tools that open its other prompts.
        self.caches_summary_call = all(run.provider in (None, "openai") for run in runs)
        tops = []
        for model, largest in largest_prompts(runs).items():
            # A prompt above the known window shows that `model_context_window` was raised.
            tops.append(window(model, largest) or max(GPT_WINDOW, largest))
        self.thresholds = range(_LEAST_THRESHOLD, round(_TOP_SHARE * max(tops, default=GPT_WINDOW)) + 1)

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "compaction", int(tokens) if tokens in self.thresholds:
                return _FILE.setting({"model_auto_compact_token_limit": tokens})
            case (("tools" | "todo_tools"), tuple(tools)) if tools:
                return _switch_off(tools)
            case "result_cap", int(tokens) if 0 < tokens < _RESULT_TOKENS:
                caveat = f"It keeps both ends. MCP and `exec` results are cut at about {_LOOSE_CAP} times this."
                return _FILE.setting({"tool_output_token_limit": tokens}, caveat)
            case "polls", "longer":
                caveat = "It is an instruction, which the model may ignore. No key makes a poll wait longer."
                return _INSTRUCTIONS.setting({"lines": [_WAIT_LONGER]}, caveat)
            case "subagent_model", str(model) if is_gpt(model):
                return _FILE.setting({"agents": {"default_subagent_model": model}})
        return None

    def cut_size(self, tool: str, tokens: int) -> int | None:
        return round(_LOOSE_CAP * tokens) if tool == "exec" or tool.startswith("mcp__") else tokens


def _switch_off(tools: tuple[str, ...]) -> Setting | None:
    switches = []
    caveat = None
    for tool in tools:
        server = _SERVER.fullmatch(tool)
        if tool in _SWITCHES:
            switches.append(_SWITCHES[tool])
        elif server and is_plain(tool):
            keys = {"disabled_tools": [server[2]]} if server[2] else {"enabled": False}
            switches.append({"mcp_servers": {server[1]: keys}})
            caveat = "Put it in the table that defines the server. In a table of its own it stops Codex from starting."
        else:
            return None
    return _FILE.setting(reduce(merged, switches), caveat)
