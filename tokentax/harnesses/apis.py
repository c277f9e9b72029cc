"""The request parameters of an agent that calls a provider's API from its owner's code."""

import re
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from tokentax.harnesses.files import SettingsFile
from tokentax.harnesses.harness import Harness, Lever, Setting, Value
from tokentax.harnesses.models import compacts_on_server, largest_prompts, window
from tokentax.masking import printable
from tokentax.replay.policies import CLEARED_SHARE
from tokentax.table.records import Run

_NAME_CHARS = 80


class OwnAgent(Harness):
    """An agent whose code its owner controls, on an API whose parameters are not known."""

    title = "your agent"
    owns_code = True
    rules_target = "python"
    least_threshold = 0
    """The smallest prompt that its API compacts. 0 if it compacts none."""

    def __init__(self, runs: Sequence[Run] = (), name: str = "agent", model: str | None = None) -> None:
        """`model` stands in for the logged ones, if the bill is repriced."""
        super().__init__(runs)
        self._folder = "agents/" + (re.sub(r"[^A-Za-z0-9]+", "-", printable(name, _NAME_CHARS)).strip("-") or "agent")
        self._request = SettingsFile(self.title, f"{self._folder}/request.json", "the parameters of every request")
        largest = {model: 0} if model else largest_prompts(runs)
        if self.least_threshold and largest and all(map(compacts_on_server, largest)):
            top = max(window(each, tokens) or tokens for each, tokens in largest.items())
            self.thresholds = range(self.least_threshold, top + 1)

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case (("tools" | "todo_tools"), tuple(tools)) if tools:
                names = [printable(tool, _NAME_CHARS) for tool in tools]
                file = SettingsFile(self.title, f"{self._folder}/tools.json", "the `tools` of every request")
                setting = file.setting({"leave_out": names})
                return replace(setting, line=f"leave out {', '.join(names)}", undo="Offer them again.")
        return None


class AnthropicAgent(OwnAgent):
    title = "the Anthropic API"
    least_threshold = 50_000

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "compaction", int(tokens) if tokens in self.thresholds:
                edit = {"type": "compact_20260112", "trigger": _input_tokens(tokens)}
                caveat = (
                    "Call `client.beta.messages`, and send each `compaction` block back. "
                    "The summary's tokens are in `usage.iterations`, not in the top-level usage."
                )
                return self._request.setting(_context_edit("compact-2026-01-12", edit), caveat)
            case (("cache_lifetime" | "subagent_cache_lifetime"), ("5m" | "1h")):
                caveat = "Give the same `ttl` to any `cache_control` that you set on a block."
                return self._request.setting({"cache_control": {"type": "ephemeral", "ttl": value}}, caveat)
            case "clearing", int(tokens):
                edit = {
                    "type": "clear_tool_uses_20250919",
                    "trigger": _input_tokens(tokens),
                    "clear_at_least": _input_tokens(round(CLEARED_SHARE * tokens)),
                }
                caveat = "Call `client.beta.messages`. Without `clear_at_least`, it can break the cache on every call."
                return self._request.setting(_context_edit("context-management-2025-06-27", edit), caveat)
        return super().setting(lever, value)


class OpenAiAgent(OwnAgent):
    title = "the OpenAI API"
    least_threshold = 20_000

    def setting(self, lever: Lever, value: Value) -> Setting | None:
        match lever, value:
            case "compaction", int(tokens) if tokens in self.thresholds:
                keys = {"context_management": [{"type": "compaction", "compact_threshold": tokens}]}
                return self._request.setting(keys, "Only the Responses API has it. Send each `compaction` item back.")
            case (("cache_lifetime" | "subagent_cache_lifetime"), ("30m" | "12h")):
                return self._request.setting({"prompt_cache_options": {"ttl": value}}, "It needs gpt-5.6 or later.")
        return super().setting(lever, value)


def _input_tokens(tokens: int) -> dict[str, Any]:
    return {"type": "input_tokens", "value": tokens}


def _context_edit(beta: str, edit: dict[str, Any]) -> dict[str, Any]:
    return {"betas": [beta], "context_management": {"edits": [edit]}}
