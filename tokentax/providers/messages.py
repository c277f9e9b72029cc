"""A message, a tool call and a tool's result, in one form for every API."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from tokentax.providers.fields import Fields, fields_of

Role = Literal["system", "user", "assistant", "tool", "other"]

_SUMMARY_ID_CHARS = 64
_COMPACT_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_HARNESS_NOTE = re.compile(
    r"<(system-reminder|environment_context|user_instructions|task-notification|local-command-[a-z]+)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_PROJECT_INSTRUCTIONS = "# AGENTS.md instructions"
_TOOL_LOADED = "Tool loaded."
"""What Claude Code says after a search for a deferred tool."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A request to run a tool.

    Keep the `id` of a call that a rule made in the history: it is how the runtime and the analysis know the turn.
    """

    id: str
    name: str
    arguments: Any
    """A dict, if a rule made the call. A parsed call has them as they were written: see `parse_arguments`."""


class ToolResult(Struct, frozen=True, gc=False):
    """What a tool returned."""

    id: str
    """The id of the call that it answers. Empty if the log has none."""
    content: Any
    is_error: bool = False
    exit_code: int | None = None


class Message(Struct, gc=False):
    """A message of Chat Completions or Anthropic Messages, or an item of Responses."""

    role: Role
    text: str = ""
    tool_calls: list[ToolCall] = []
    """Tools that the provider runs itself are left out, since no harness could run them instead."""
    results: list[ToolResult] = []
    reasoning: bool = False
    """It holds reasoning in a form that can be sent back to the model."""
    media: int = 0
    """How many images and documents it holds, outside the results."""
    compaction: str = ""
    """Identifies the summary with which the provider replaced the history, if this holds one."""
    signed: bool = False
    """It holds reasoning that the provider signs, or wants back with every tool call."""
    pending: tuple[str, ...] = ()
    """The ids of work that the provider takes up with the next request, such as a paused server tool or program."""

    def add_text(self, text: str) -> None:
        """Append a block of text, on a new line."""
        if self.text and text:
            self.text = f"{self.text}\n{text}"
        elif text:
            self.text = text


def merge_reply(parts: Iterable[Message]) -> Message:
    """Join the items of one reply into a single message."""
    reply = Message("assistant")
    for part in parts:
        reply.add_text(part.text)
        reply.tool_calls += part.tool_calls
        reply.reasoning |= part.reasoning
        reply.signed |= part.signed
        reply.compaction = part.compaction or reply.compaction
    return reply


def summary_id(summary: object) -> str:
    """Return the value of `Message.compaction` for a provider's summary of the history. It is never empty."""
    return str(summary or None)[-_SUMMARY_ID_CHARS:]


def spoken_text(text: str, injected: re.Pattern[str] | None = None) -> str:
    """Return what a person said in a text of the user's role, less what the harness put there. It may be empty.

    `injected` matches the start of the texts that one particular harness writes whole.
    """
    if text.startswith(_PROJECT_INSTRUCTIONS) or (injected and injected.match(text)):
        return ""
    if "<" in text:
        spoken, notes = _HARNESS_NOTE.subn("", text)
        text = spoken.strip() if notes else spoken
    return "" if text == _TOOL_LOADED else text


def parse_tool_call(call: Fields) -> ToolCall:
    """Parse an entry of `tool_calls`, a legacy `function_call`, a `tool_use` block or LangChain's form of them.

    One of a wrong shape gets no name, which ingest reports. Raising would lose the billed call with it.
    """
    nested = call.get("function") or call.get("custom")
    body = (nested and fields_of(nested)) or call
    name = body.get("name") or nested  # Evaluation frameworks write the name itself under `function`.
    if not isinstance(name, str):
        name = ""
    arguments = body["arguments"] if "arguments" in body else body.get("input", body.get("args"))
    return ToolCall(str(call.get("id") or ""), name, arguments)


def paused_by(call: Fields) -> tuple[str, ...]:
    """Return a tool call's id, for `Message.pending`, if code at the provider made it and waits for its result."""
    caller = call.get("caller")
    if caller and fields_of(caller).get("type") != "direct":
        return (str(call.get("call_id") or call.get("id")),)
    return ()


def parse_arguments(arguments: Any) -> dict[str, Any]:
    """Return a tool call's arguments, given as an object or as its JSON text. Anything else is kept under `input`."""
    parsed = arguments
    if isinstance(arguments, str):
        if not arguments.strip():
            return {}
        try:
            parsed = json.loads(arguments)
        except (ValueError, RecursionError):
            return {"input": arguments}
    if isinstance(parsed, dict):
        return parsed
    if parsed is None:
        return {}
    return {"input": arguments}


def compact_json(value: Any) -> str:
    """Return JSON text as the providers write it, with no spaces and no escapes for non-ASCII text."""
    return _COMPACT_JSON.encode(value)


def definition_chars(tool: Any) -> int:
    """Return the size of a tool's definition, whatever the spacing and the escapes with which it was logged."""
    return len(compact_json(tool))
