"""Find what a message holds that was not understood: tool calls of an unknown shape, and replies in unknown roles."""

import re
from collections.abc import Iterator

from tokentax.ingest.audit.names import names_tool_call
from tokentax.ingest.reader import Record
from tokentax.providers.fields import listed, object_in
from tokentax.providers.messages import Message

_MODEL_ROLE = re.compile(r"agent|assistant|bot|gpt|llm|model", re.IGNORECASE)


def doubt_about(raw: Record, message: Message) -> str | None:
    """Return what was lost when a raw message was parsed into this one, if anything was."""
    role = raw.get("role")
    if message.role == "other" and isinstance(role, str) and _MODEL_ROLE.search(role):
        return f"a message with the `role` {role[:40]!r} looks like a reply, and was not counted as a call"
    if message.role != "assistant" or message.tool_calls:
        return None
    fields = list(dict.fromkeys(_tool_call_fields(raw)))
    if fields:
        return f"the tool calls in {', '.join(fields)} were not understood"
    return None


def _tool_call_fields(raw: Record) -> Iterator[str]:
    """Yield the places in a reply whose names say that they hold a tool call."""
    for nest, fields in (("", raw), ("additional_kwargs.", object_in(raw, "additional_kwargs"))):
        for name, value in fields.items():
            if value and isinstance(value, dict | list) and names_tool_call(name):
                yield f"`{nest}{name}`"
    for holder in ("content", "parts"):
        for block in listed(raw.get(holder)):
            if isinstance(block, dict):
                names = [str(block.get("type")), *(name for name, value in block.items() if value)]
                yield from (f"`{holder}.{name}`" for name in names if names_tool_call(name))
