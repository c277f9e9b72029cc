"""Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from tokentax.providers.fields import Fields, count, fields_of, joined_texts, listed, object_in
from tokentax.providers.messages import (
    Message,
    ToolCall,
    ToolResult,
    compact_json,
    parse_tool_call,
    paused_by,
    summary_id,
)
from tokentax.providers.usage import SideUsage
from tokentax.table.records import Usage

STREAM_EVENTS = ("message_start", "message_delta", "content_block_start", "content_block_delta")
"""The types of the events that hold a part of the response."""
BLOCKS = ("tool_use", "tool_result", "thinking", "redacted_thinking", "compaction")
"""The types of the content blocks that only this API has, which `add_block` reads."""

_FREE_CATEGORIES = (None, "cyber", "cryptanalysis", "general_harms")
"""The reasons for a refusal that is not billed if it comes before any output."""
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_SIDE_PURPOSES = {"advisor_message": "advisor", "compaction": "compaction"}
_STREAMED_TEXTS = ("text", "thinking", "signature", "content", "encrypted_content", "partial_json")
_NOTE_START, _NOTE_END = "<system-reminder>", "</system-reminder>"


def add_block(message: Message, block: Fields) -> None:
    """Add to a message a content block of one of the types in `BLOCKS`."""
    kind = block["type"]
    if kind == "tool_use":
        message.tool_calls.append(parse_tool_call(block))
        message.pending += paused_by(block)
    elif kind == "tool_result":
        call_id = str(block.get("tool_use_id") or "")
        content, notes = _split_off_notes(block.get("content"))
        message.results.append(ToolResult(call_id, content, block.get("is_error") is True))
        message.add_text(notes)
    elif kind == "compaction":
        message.compaction = summary_id(block.get("content"))
    else:
        message.reasoning = message.signed = True


def _split_off_notes(content: Any) -> tuple[Any, str]:
    """Return a result, and the notes that Claude Code added to its end for the model. No tool wrote those."""
    if isinstance(content, list) and content:
        last = fields_of(content[-1])
        text, notes = _split_off_notes(last.get("text"))
        if not notes:
            return content, ""
        return content[:-1] + ([{**last, "text": text}] if text else []) or "", notes
    notes = ""
    while isinstance(content, str) and content[-40:].rstrip().endswith(_NOTE_END):
        before, start, note = content.rpartition(_NOTE_START)
        if not start or note.count(_NOTE_END) > 1:
            break
        content, notes = before.rstrip("\n"), start + note + notes
    return content, notes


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


def loaded_tools(messages: Sequence[Any]) -> set[str]:
    """Return the deferred tools that a search has shown to the model."""
    loaded = set()
    for message in map(fields_of, messages):
        for block in map(fields_of, listed(message.get("content"))):
            found = block.get("content")
            for reference in map(fields_of, listed(fields_of(found).get("tool_references") or found)):
                if reference.get("type") == "tool_reference":
                    loaded.add(str(reference.get("tool_name")))
    return loaded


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


def count_web_searches(usage: Fields) -> int:
    """Count the searches that the provider made for the request."""
    return count(object_in(usage, "server_tool_use").get("web_search_requests"))


def is_free_refusal(response: Fields) -> bool:
    """Return whether the model declined before any output, for a reason that is not billed."""
    if response.get("stop_reason") != "refusal" or object_in(response, "usage").get("output_tokens"):
        return False
    blocks = listed(response.get("content"))
    has_output = any(fields_of(block).get("type") != "fallback" for block in blocks if block)
    return not has_output and _is_free(response.get("stop_details"))


def _is_free(refusal: Any) -> bool:
    return fields_of(refusal).get("category") in _FREE_CATEGORIES


def side_usage(usage: Fields, content: Any = ()) -> list[SideUsage]:
    """Return the billed work in `usage.iterations` that the top-level counts leave out.

    `content` is the reply's, whose `fallback` blocks say why each model before the last declined.
    """
    iterations = usage.get("iterations")
    if not iterations:
        return []
    declined = _billed_declines(iterations, content)
    found = []
    for index, iteration in enumerate(iterations):
        purpose = "retry" if index in declined else _SIDE_PURPOSES.get(iteration.get("type"))
        if purpose:
            found.append(SideUsage(index, purpose, iteration.get("model") or None, parse_usage(iteration)))
    return found


def _billed_declines(iterations: Sequence[Fields], content: Any) -> list[int]:
    """Return the positions of the iterations of models that declined before a fallback, and that are billed."""
    served = _served_by_fallback(iterations)
    if not served:
        return []
    by_model: dict[str | None, list[int]] = defaultdict(list)
    for index, iteration in enumerate(iterations):
        model = iteration.get("model")
        if iteration.get("type") == "message" and not (model and model == served.get("model")):
            by_model[model].append(index)
    triggers = [block.get("trigger") for block in map(fields_of, listed(content)) if block.get("type") == "fallback"]
    billed: list[int] = []
    for attempt, trigger in zip_longest(by_model.values(), triggers[: len(by_model)]):
        has_output = any(iterations[index].get("output_tokens") for index in attempt)
        if has_output or not (trigger and _is_free(trigger)):
            billed += attempt
    return billed


def _served_by_fallback(iterations: Any) -> Fields:
    """Return the iteration in which a fallback model gave the reply. Empty if none did."""
    for iteration in listed(iterations):
        if iteration.get("type") == "fallback_message":
            return fields_of(iteration)
    return {}


def fallback_model(usage: Fields) -> Any:
    """Return the model that took over from one that declined, if any did. A stream opens with the other's name."""
    return _served_by_fallback(usage.get("iterations")).get("model")


def assemble_stream(events: Sequence[Fields]) -> dict[str, Any]:
    """Return the message that a stream's events add up to. If it was cut short, its output has no count."""
    response: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[int, Fields] = {}
    deltas: dict[int, list[Fields]] = defaultdict(list)
    for event in events:
        kind = event.get("type")
        if kind == "message_start":
            response = {"stop_reason": None, **event["message"]}
            usage = dict(response.get("usage") or {})
        elif kind == "message_delta":
            response |= object_in(event, "delta")
            usage = _updated_usage(usage, event.get("usage") or {}, response.get("stop_reason") == "refusal")
        elif kind == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif kind == "content_block_delta":
            deltas[event["index"]].append(event["delta"])
    if usage and not any(event.get("type") in ("message_delta", "message_stop") for event in events):
        usage["output_tokens"] = None
    if fallback_model(usage):
        response["model"] = fallback_model(usage)
    content = [*listed(response.get("content")), *(_assemble_block(blocks[at], deltas[at]) for at in blocks)]
    return response | {"role": "assistant", "content": content, "usage": usage}


def _updated_usage(usage: dict[str, Any], totals: Fields, refused: bool) -> dict[str, Any]:
    """Return a stream's usage with these running totals. Gateways write 0 for a count that has not changed.

    After a fallback, the stream's first counts are those of the model that declined, and none of them stands.
    """
    usage = usage | {name: value for name, value in totals.items() if value}
    served = _served_by_fallback(totals.get("iterations"))
    if served:
        usage |= {name: totals.get(name) or served.get(name) for name in (*_COUNTS, "cache_creation")}
    elif refused and totals.get("output_tokens") == 0:
        usage["output_tokens"] = 0
    return usage


def _assemble_block(start: Fields, deltas: list[Fields]) -> dict[str, Any]:
    block = {**start, **joined_texts(deltas, _STREAMED_TEXTS)}
    citations = [delta["citation"] for delta in deltas if "citation" in delta]
    if citations:
        block["citations"] = citations
    if "partial_json" in block:
        block["input"] = block.pop("partial_json")
        with suppress(ValueError):  # Arguments that were cut short stay text.
            block["input"] = json.loads(block["input"])
    return block


def forge_reply(model: str, calls: Sequence[ToolCall]) -> dict[str, Any]:
    """Return a message that makes these tool calls and used no tokens."""
    return {
        "id": calls[0].id,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in calls],
        "stop_reason": "tool_use",
        "stop_sequence": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def forge_stream(reply: Fields) -> Iterator[dict[str, Any]]:
    """Yield the events in which a forged reply is streamed."""
    yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None}}
    for index, block in enumerate(reply["content"]):
        delta = {"type": "input_json_delta", "partial_json": compact_json(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": {**block, "input": {}}}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": reply["usage"]}
    yield {"type": "message_stop"}
