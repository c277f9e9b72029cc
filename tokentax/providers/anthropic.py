"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import Any

from tokentax.providers.fields import Fields, count, fields_of, listed, object_in
from tokentax.providers.messages import Message, ToolCall, ToolResult, parse_tool_call, paused_by, summary_id
from tokentax.providers.usage import SideUsage
from tokentax.table.records import Usage

STREAM_EVENTS = ("message_start", "message_delta", "content_block_start", "content_block_delta")
"""The types of the events that hold a part of the response."""
BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "compaction")
"""The types of the content blocks that only this API has, which `add_block` reads."""

_DEFAULT_REGIONS = ("", "global", "not_available")
_SIDE_PURPOSES = {"advisor_message": "advisor", "compaction": "compaction"}


def add_block(message: Message, block: Fields) -> None:
    """Add to a message a content block of one of the types in `BLOCKS`."""
    kind = block["type"]
    if kind == "tool_use":
        message.tool_calls.append(parse_tool_call(block))
        message.pending += paused_by(block)
    elif kind == "tool_result":
        call_id = str(block.get("tool_use_id") or "")
        message.results.append(ToolResult(call_id, block.get("content"), block.get("is_error") is True))
    elif kind == "compaction":
        message.compaction = summary_id(block.get("content"))
    else:
        message.reasoning = message.signed = True


def track_server_tool(message: Message, block: Fields) -> None:
    """Keep in `pending` the server tools that a reply starts and has no result for. LangChain renames the blocks."""
    answered = block.get("tool_use_id") or block.get("tool_call_id")
    if answered:
        message.pending = tuple(call_id for call_id in message.pending if call_id != answered)
    elif block.get("type") in ("server_tool_use", "mcp_tool_use", "server_tool_call"):
        message.pending += (str(block.get("id")),)


def withdrawn_tools(messages: Sequence[Any]) -> set[str]:
    """Return the tools that system messages have taken away in the course of the conversation, and not given back."""
    withdrawn: set[str] = set()
    for message in map(fields_of, messages):
        if message.get("role") != "system":
            continue
        for block in map(fields_of, listed(message.get("content"))):
            name = str(fields_of(block.get("tool")).get("name"))
            if block.get("type") == "tool_removal":
                withdrawn.add(name)
            elif block.get("type") == "tool_addition":
                withdrawn.discard(name)
    return withdrawn


def parse_usage(usage: Fields) -> Usage:
    """Parse Messages usage, whose `input_tokens` leaves the cache out."""
    read = count(usage.get("cache_read_input_tokens"))
    lifetimes = object_in(usage, "cache_creation")
    long_write = count(lifetimes.get("ephemeral_1h_input_tokens"))
    short_write = count(lifetimes.get("ephemeral_5m_input_tokens"))
    write = max(count(usage.get("cache_creation_input_tokens")), long_write + short_write)
    output = count(usage.get("output_tokens"))
    reasoning = min(output, count(object_in(usage, "output_tokens_details").get("thinking_tokens")))
    return Usage(count(usage.get("input_tokens")) + read + write, output, read, write, long_write, reasoning)


def region_in(usage: Fields) -> str | None:
    """Return the region that the request was held to, or None for the default."""
    region = usage.get("inference_geo")
    if isinstance(region, str) and region not in _DEFAULT_REGIONS:
        return region
    return None


def count_web_searches(usage: Fields) -> int:
    """Count the searches that the provider made for the request."""
    return count(object_in(usage, "server_tool_use").get("web_search_requests"))


def side_usage(usage: Fields) -> list[SideUsage]:
    """Return the work in `usage.iterations` that the top-level counts leave out."""
    iterations = usage.get("iterations")
    if not iterations:
        return []
    purposes = _SIDE_PURPOSES
    if any(iteration.get("type") == "fallback_message" for iteration in iterations):
        purposes = purposes | {"message": "retry"}
    found = []
    for index, iteration in enumerate(iterations):
        purpose = purposes.get(iteration.get("type"))
        if purpose:
            found.append(SideUsage(index, purpose, iteration.get("model") or None, parse_usage(iteration)))
    return found


def assemble_stream(events: Sequence[Fields]) -> dict[str, Any]:
    """Return the message that a stream's events add up to."""
    response: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[int, dict[str, Any]] = {}
    pieces: dict[int, list[str]] = {}
    for event in events:
        kind = event.get("type")
        if kind == "message_start":
            response = event["message"]
            usage = dict(response.get("usage") or {})
        elif kind == "message_delta":
            running_totals = event.get("usage") or {}
            usage |= {name: value for name, value in running_totals.items() if value}
        elif kind == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif kind == "content_block_delta":
            delta = event["delta"]
            pieces.setdefault(event["index"], []).append(delta.get("text") or delta.get("partial_json") or "")
    for index, block in blocks.items():
        whole = "".join(pieces.get(index, ()))
        if whole:
            field = "text" if block.get("type") == "text" else "input"
            block[field] = whole
    return response | {"role": "assistant", "content": list(blocks.values()), "stop_reason": None, "usage": usage}


def forge_reply(model: str, calls: Sequence[ToolCall]) -> dict[str, Any]:
    """Return a message that makes these tool calls and used no tokens."""
    return {
        "id": calls[0].id,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in calls],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
