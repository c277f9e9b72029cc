"""OpenAI's Chat Completions, with the additions of the servers and libraries that imitate it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from tokentax.providers.fields import (
    Fields,
    count,
    count_in,
    fields_of,
    first_of,
    is_placeholder,
    joined_texts,
    object_in,
)
from tokentax.providers.messages import Message, ToolCall, ToolResult, compact_json, parse_tool_call
from tokentax.providers.usage import inclusive
from tokentax.table.records import Usage

_READS = (
    "cache_read_input_tokens",
    "prompt_cache_hit_tokens",
    "cached_input_tokens",
    "cache_read_tokens",
    "cached_tokens",
)
_WRITES = ("cache_creation_input_tokens", "cache_write_input_tokens", "cache_write_tokens", "cache_creation_tokens")
_PROMPT_DETAILS = ("prompt_tokens_details", "input_tokens_details", "input_token_details")
_OUTPUT_DETAILS = ("completion_tokens_details", "output_tokens_details", "output_token_details")
_RESPONSE_FIELDS = ("id", "model", "created", "service_tier", "system_fingerprint", "provider", "usage", "timings")
_STREAMED_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")
_STREAMED_LISTS = ("content", "annotations", "reasoning_details", "thinking_blocks")
_PLAIN_ROLES = ("assistant", "tool", "user", "system", "developer")
_PLAIN_FIELDS = frozenset(
    {"role", "name", "content", "tool_calls", "tool_call_id", "refusal", "function_call", "annotations", "audio"}
)
_TEXT = (str, type(None))


def add_fields(message: Message, raw: Fields) -> None:
    """Add to a message the tool calls and reasoning that stand beside its content."""
    if raw.get("thinking_blocks") or raw.get("reasoning_details"):
        message.reasoning = message.signed = True
    elif raw.get("reasoning_content"):
        message.signed = True
    if message.tool_calls:  # Some frameworks list the same calls among the blocks and beside them.
        return
    calls = raw.get("tool_calls") or raw.get("function_call")
    if not calls or is_placeholder(calls):
        return
    if not isinstance(calls, (list, tuple)):
        calls = [calls]
    for call in calls:
        fields = fields_of(call)
        message.tool_calls.append(parse_tool_call(fields))
        if fields.get("extra_content"):  # Where Gemini keeps its thought signature.
            message.signed = True


def may_call(raw: Any, tool: str) -> bool:
    """Return False for a plain message of this API that does not call the tool. It is far quicker than parsing."""
    if type(raw) is not dict or not raw.keys() <= _PLAIN_FIELDS or raw.get("role") not in _PLAIN_ROLES:
        return True
    if not isinstance(raw.get("content"), _TEXT) or raw.get("refusal") or raw.get("function_call"):
        return True
    try:
        for call in raw.get("tool_calls") or ():
            if call["function"]["name"] == tool:
                return True
    except (TypeError, KeyError):
        return True
    return False


def parse_tool_message(raw: Fields) -> Message:
    """Parse a message of the role `tool`, or of the legacy role `function`."""
    call_id = str(raw.get("tool_call_id") or raw.get("tool_use_id") or raw.get("id") or "")
    failed = raw.get("is_error") is True or raw.get("error") is True or raw.get("status") == "error"
    return Message("tool", "", [], [ToolResult(call_id, raw.get("content"), failed)])


def reply_in(response: Fields) -> dict[str, Any]:
    """Return the first choice of a completion as an assistant's message, still unparsed."""
    choice = (response["choices"] or [{}])[0]
    message = choice.get("message") or {"content": choice.get("text")}
    return {**message, "role": "assistant"}


def parse_usage(usage: Fields) -> Usage:
    """Parse Chat Completions or Responses usage, with the additions of DeepSeek, LiteLLM and OpenRouter."""
    total = count(usage.get("total_tokens"))
    output = count_in(usage, "completion_tokens", "output_tokens")
    prompt = count_in(usage, "prompt_tokens", "input_tokens") or max(0, total - output)
    read, write, long_write = _cache_counts(usage)
    reasoning = count_in(object_in(usage, *_OUTPUT_DETAILS), "reasoning_tokens")
    reasoning = reasoning or count_in(usage, "reasoning_tokens", "reasoning_output_tokens")
    if read <= prompt < read + write and total < prompt + read + write + output:
        # Older LiteLLM counted reads in the prompt and the total, but not writes.
        prompt += write
        total += write
    return inclusive(Usage(prompt, output, read, write, long_write, reasoning), total)


def _cache_counts(usage: Fields) -> tuple[int, int, int]:
    """Return the tokens read from the cache, those written to it, and those written with the longer lifetime."""
    details = object_in(usage, *_PROMPT_DETAILS)
    read = count_in(details, "cached_tokens") or count_in(usage, *_READS)
    write = count_in(details, *_WRITES) or count_in(usage, *_WRITES)
    lifetimes = object_in(details, "cache_creation_token_details") or object_in(usage, "cache_creation")
    long_write = (
        count_in(object_in(details, "cache_write_tokens_details"), "ttl_12h_tokens")
        or count_in(object_in(usage, "cache_write_tokens_details"), "ttl_12h_tokens")
        or count_in(lifetimes, "ephemeral_1h_input_tokens")
    )
    return read, max(write, long_write), long_write


def logs_cache(usage: Fields) -> bool:
    """Return whether usage of any API says how much was cached. Details that name no cache mean that nothing was."""
    return first_of(usage, *_READS, *_WRITES) is not None or bool(object_in(usage, *_PROMPT_DETAILS))


def with_hidden_reasoning(usage: Usage, raw: Fields) -> Usage:
    """Add to the output the tokens that show only in the total. Gemini's endpoint reports its thoughts in that way."""
    hidden = count(raw.get("total_tokens")) - usage.input_tokens - usage.output_tokens
    if hidden <= 0:
        return usage
    return replace(usage, output_tokens=usage.output_tokens + hidden, reasoning_tokens=usage.reasoning_tokens + hidden)


def assemble_stream(chunks: Sequence[Fields]) -> dict[str, Any]:
    """Return the completion that a stream's chunks add up to."""
    response: dict[str, Any] = {}
    pieces: dict[int, list[Fields]] = defaultdict(list)
    for chunk in chunks:
        for name in _RESPONSE_FIELDS:
            if chunk.get(name):
                response[name] = chunk[name]
        for choice in chunk.get("choices") or ():
            pieces[choice.get("index") or 0].append(choice)
    choices = [_assemble_choice(index, pieces[index]) for index in sorted(pieces)]
    return response | {"object": "chat.completion", "choices": choices}


def _assemble_choice(index: int, pieces: list[Fields]) -> dict[str, Any]:
    deltas = [piece.get("delta") or {"content": piece.get("text")} for piece in pieces]
    message: dict[str, Any] = {"role": "assistant", "content": None}
    for name in _STREAMED_LISTS:
        items = _items_of(deltas, name)
        if items:
            message[name] = items
    message |= joined_texts(deltas, _STREAMED_TEXTS)
    calls = _assemble_tool_calls(_items_of(deltas, "tool_calls"))
    if calls:
        message["tool_calls"] = calls
    legacy = [delta["function_call"] for delta in deltas if delta.get("function_call")]
    if legacy:
        message["function_call"] = _assemble_function(legacy)
    reasons = [piece["finish_reason"] for piece in pieces if piece.get("finish_reason")]
    return {"index": index, "message": message, "finish_reason": reasons[-1] if reasons else None}


def _items_of(deltas: list[Fields], name: str) -> list[Any]:
    return [item for delta in deltas if isinstance(delta.get(name), list) for item in delta[name]]


def _assemble_tool_calls(pieces: list[Fields]) -> list[dict[str, Any]]:
    calls: list[list[Fields]] = []
    by_index: dict[object, list[Fields]] = {}
    for piece in pieces:
        call = by_index.get(piece.get("index"))
        # Some servers give every call the same index, so a new id starts a new call too.
        if call is None or (piece.get("id") and piece["id"] != call[0].get("id")):
            call = by_index[piece.get("index")] = []
            calls.append(call)
        call.append(piece)
    return list(map(_assemble_tool_call, calls))


def _assemble_tool_call(pieces: list[Fields]) -> dict[str, Any]:
    kind = "custom" if pieces[0].get("custom") else "function"
    call = {
        "id": pieces[0].get("id"),
        "type": kind,
        kind: _assemble_function([object_in(each, kind) for each in pieces]),
    }
    for piece in pieces:
        if piece.get("extra_content"):
            call["extra_content"] = piece["extra_content"]
    return call


def _assemble_function(pieces: Sequence[Fields]) -> dict[str, Any]:
    names = [piece["name"] for piece in pieces if piece.get("name")]
    arguments = joined_texts(pieces, ("arguments", "input")) or {"arguments": ""}
    return {"name": names[-1] if names else None, **arguments}


def forge_reply(model: str, calls: Sequence[ToolCall]) -> dict[str, Any]:
    """Return a completion that makes these tool calls and used no tokens."""
    tool_calls = []
    for call in calls:
        function = {"name": call.name, "arguments": compact_json(call.arguments)}
        tool_calls.append({"id": call.id, "type": "function", "function": function})
    message = {"role": "assistant", "content": None, "tool_calls": tool_calls}
    return {
        "id": calls[0].id,
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [{"index": 0, "finish_reason": "tool_calls", "message": message}],
        "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    }


def forge_stream(reply: Fields) -> Iterator[dict[str, Any]]:
    """Yield the chunks in which a forged reply is streamed. The last, with the usage, is sent only on request."""
    (choice,) = reply["choices"]
    calls = [{"index": index, **call} for index, call in enumerate(choice["message"]["tool_calls"])]
    chunk = {**reply, "object": "chat.completion.chunk", "usage": None}
    delta = {**choice["message"], "tool_calls": calls}
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield chunk | {"choices": [], "usage": reply["usage"]}


def asks_for_usage(request: Fields) -> bool:
    """Return whether a stream is to end with its usage."""
    return bool(fields_of(request.get("stream_options")).get("include_usage"))


def is_usage_chunk(chunk: Fields) -> bool:
    """Return whether a chunk holds nothing but the usage. A client that did not ask for it may fail on it."""
    return bool(chunk.get("usage")) and not chunk.get("choices")
