"""Parse a message, request, usage object, response or stream without knowing which API it is of.

Logs seldom say, and gateways and frameworks mix the APIs' fields in one object, so each value is told by its shape.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.engine.rules import Effect
from tokentax.engine.steps import is_rule_turn
from tokentax.providers import anthropic, bedrock, chat, gemini, langchain, price_terms, responses
from tokentax.providers.fields import Fields, fields_of, first_of, listed, name_in, number, without_placeholders
from tokentax.providers.messages import Message, Role, definition_chars, merge_reply
from tokentax.providers.obstacles import sent_options
from tokentax.providers.usage import Receipt, SideUsage
from tokentax.table.records import ToolDefinition, Usage

PROMPT_FIELDS = ("messages", "input", "prompt", "inputText")
FREE_REFUSAL = "refusal"
"""The purpose of a call that was declined and not billed."""

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_MEDIA = frozenset({"image", "image_url", "input_image", "input_audio", "document", "file", "input_file"})
_CLIENT_TOOL_TYPES = ("function", "bash_", "text_editor_", "memory_")
_RESPONSE_OBJECTS = ("chat.completion", "text_completion", "response", "response.compaction")
_PURPOSES = {"response.compaction": "compaction", "list": "embedding"}
_PRINTED_REPLY = re.compile(r"(?:Parsed|Beta)*(?:ChatCompletionMessage|Message|Response[A-Z]\w+)(?:\[.*?\])?\(\w+=")
"""How an SDK's reply begins if a logger wrote the object as text."""
_BILLING_LINE = "x-anthropic-billing-header:"
"""Claude Code opens each system prompt with a line for the provider, which differs between conversations."""
_BILLING_FIELDS = frozenset(
    {"id", "type", "role", "model", "usage", "stop_reason", "created", "timestamp", "run_id", "session_id"}
)


# Messages


def parse_message(raw: Any) -> Message:
    """Parse one message or item, given as JSON or as an SDK's object.

    A bare string is the user's, and an item of an unknown type has the role `other`.
    """
    if not isinstance(raw, dict):
        if isinstance(raw, str):
            return Message("assistant" if _PRINTED_REPLY.match(raw) else "user", raw)
        if raw is None or isinstance(raw, (int, float, list)):
            raise ValueError(f"expected a message, found {type(raw).__name__}")
        raw = fields_of(raw)
    name = raw.get("role") or raw.get("type")
    if not isinstance(name, str):
        return responses.parse_item(raw)
    role = _ROLES.get(name) or _ROLES.get(name.lower())
    if role is None:
        return responses.parse_item(raw)
    if role == "tool" and "parts" not in raw:
        return chat.parse_tool_message(raw)
    message = Message(role)
    content = raw.get("content") or raw.get("refusal")
    if content is None and "content" not in raw:
        content = raw.get("parts")
    if isinstance(content, str):
        message.text = content
    elif isinstance(content, (list, tuple)):
        for block in content:
            _add_block(message, block)
    elif content:
        _add_block(message, content)
    chat.add_fields(message, raw)
    return message


def _add_block(message: Message, block: Any) -> None:
    if not isinstance(block, dict):
        if isinstance(block, str):
            message.add_text(block)
            return
        block = fields_of(block)
    kind = block.get("type")
    if kind is None and (gemini.add_part(message, block) or bedrock.add_block(message, block)):
        return
    if kind in anthropic.BLOCKS:
        anthropic.add_block(message, block)
    elif kind in (
        "function_call",
        responses.COMPACTION_TRIGGER,
        "mcp_approval_response",
    ):  # LangChain's form of an item.
        message.pending += responses.parse_item(block).pending
    elif kind == "reasoning":
        message.reasoning = True
    elif kind in _MEDIA:
        message.media += 1
    else:
        text = block.get("text") or block.get("refusal")
        if isinstance(text, str):
            message.add_text(text)
        else:
            anthropic.track_server_tool(message, block)


# Requests


def common_request(request: dict[str, Any]) -> dict[str, Any]:
    """Return a logged request with the names that the functions below look for, and without placeholders."""
    request = without_placeholders(request)
    if request.get("contents") is not None and "messages" not in request:
        return gemini.common_request(request)
    if bedrock.is_request(request):
        return bedrock.common_request(request)
    return request


def messages_in(request: Fields) -> list[Any]:
    """Return a request's history, still unparsed: most callers need only its end."""
    messages = first_of(request, *PROMPT_FIELDS)
    if messages is None:
        return []
    if isinstance(messages, str | dict):
        return [messages]
    if not isinstance(messages, list):
        raise ValueError(f"expected a list of messages, found {type(messages).__name__}")
    return messages


def system_in(request: Fields) -> str:
    """Return the system prompt that a request gives outside its messages."""
    text = text_of(first_of(request, "system", "instructions") or None)
    if text.startswith(_BILLING_LINE):
        return text.partition("\n")[2]
    return text


def tools_in(request: Fields) -> Any:
    """Return the tools that a request offers, still unparsed."""
    return first_of(request, "tools", "functions")


def tool_definitions(tools: Any) -> tuple[ToolDefinition, ...]:
    """Parse the tools of a request, or of an MCP listing."""
    if not isinstance(tools, list):
        return ()
    return tuple(_tool_definition(tool) for tool in tools if isinstance(tool, dict))


def _tool_definition(tool: dict[str, Any]) -> ToolDefinition:
    body = tool["function"] if isinstance(tool.get("function"), dict) else tool
    name = str(body.get("name") or tool.get("server_label") or tool.get("type"))
    effect = _declared_effect(tool.get("annotations") or body.get("annotations"))
    built_in = tool.get("type") not in (None, "function", "custom") or not body.get("name")
    return ToolDefinition(name, definition_chars(tool), effect, bool(tool.get("defer_loading")), built_in)


def _declared_effect(annotations: Any) -> Effect | None:
    if not isinstance(annotations, dict):
        return None
    if annotations.get("readOnlyHint") is True:
        return "read"
    if annotations.get("readOnlyHint") is False or annotations.get("destructiveHint") is True:
        return "write"
    return None


class Address(NamedTuple):
    """How a reply names a tool."""

    name: str
    namespace: str


def callable_tools(tools: Any, messages: Sequence[Any] = ()) -> Iterator[str]:
    """Yield the tools that a forged reply may call by name alone. Nothing is read until the first is asked for."""
    for name, address in tool_addresses(tools, messages).items():
        if not address.namespace:
            yield name


def may_load_tools(tools: Any) -> bool:
    """Return whether the history of a request with these tools can make more of them callable."""
    definitions = list(map(fields_of, listed(tools)))
    return not definitions or any(
        tool.get("defer_loading") or tool.get("type") == "tool_search" for tool in definitions
    )


def tool_addresses(tools: Any, messages: Sequence[Any] = ()) -> dict[str, Address]:
    """Return the tools that a forged reply may call, by the name that rules use. `tools` holds definitions or names.

    Those take JSON arguments, are run by the harness, and are shown to the model at the end of `messages` for it to
    call directly.
    """
    offered = list(responses.in_namespaces(listed(tools)))
    loaded = anthropic.loaded_tools(messages) if any(tool.get("defer_loading") for _, tool in offered) else set()
    for namespace, tool in responses.in_namespaces(responses.added_tools(messages)):
        offered.append((namespace, {**tool, "defer_loading": False}))
    withdrawn = anthropic.withdrawn_tools(messages)
    addresses: dict[str, Address] = {}
    for namespace, tool in offered:
        address = Address(str(fields_of(tool.get("function") or tool).get("name")), namespace)
        kind = str(tool.get("type") or "function")
        takes_json = kind.startswith(_CLIENT_TOOL_TYPES) or tool.get("input_schema") is not None
        direct = "direct" in listed(tool.get("allowed_callers") or "direct")
        if takes_json and direct and (not tool.get("defer_loading") or address.name in loaded):
            addresses[responses.tool_name(*address)] = address
    return {name: address for name, address in addresses.items() if name not in withdrawn}


# Usage


def has_counts(usage: object) -> bool:
    """Return whether this is a usage object that holds token counts."""
    if not isinstance(usage, dict):
        return False
    return _has_common_counts(usage) or gemini.is_usage(usage) or bedrock.is_usage(usage)


def _has_common_counts(usage: Fields) -> bool:
    return first_of(usage, "prompt_tokens", "completion_tokens", "input_tokens", "output_tokens") is not None


def parse_usage(usage: Fields) -> Usage:
    """Parse the token counts of a usage object. Its field names tell whether the prompt's count includes the cache."""
    inclusive = "prompt_tokens" in usage or "input_tokens_details" in usage
    exclusive = "cache_read_input_tokens" in usage or "cache_creation_input_tokens" in usage
    if exclusive and not inclusive:
        return anthropic.parse_usage(usage)
    if not _has_common_counts(usage):
        if gemini.is_usage(usage):
            return gemini.parse_usage(usage)
        if bedrock.is_usage(usage):
            return bedrock.parse_usage(usage)
    if langchain.is_usage(usage):
        return langchain.parse_usage(usage)
    return chat.parse_usage(usage)


def parse_receipt(usage: Fields, model: str | None = None) -> Receipt:
    """Parse all that a usage object says about the price of a call to this model."""
    return _with_terms(_counted(usage, model), {"usage": usage}, {})


def _counted(usage: Fields, model: str | None) -> Receipt:
    """Return a receipt with the counts of a usage object, and what it lacks."""
    counts = parse_usage(usage)
    if not _has_common_counts(usage):
        if gemini.is_usage(usage):
            return Receipt(counts, cache_logged=True, incomplete=not counts.input_tokens)
        if bedrock.is_usage(usage):
            return Receipt(counts, cache_logged=True, incomplete=bedrock.lacks_output(usage))
    incomplete = _lacks_a_count(counts, usage)
    if model and "gemini" in model and not counts.reasoning_tokens:
        counts = chat.with_hidden_reasoning(counts, usage)
    return Receipt(counts, chat.logs_cache(usage), incomplete)


def _with_terms(receipt: Receipt, response: Fields, request: Fields) -> Receipt:
    usage = fields_of(response.get("usage"))
    return replace(
        receipt,
        service_tier=price_terms.tier_in(response, request),
        region=price_terms.region_in(response, request),
        web_searches=anthropic.count_web_searches(usage) or responses.count_web_searches(response),
        cost_usd=price_terms.cost_in(response),
    )


def _lacks_a_count(counts: Usage, usage: Fields) -> bool:
    """Return whether the prompt's size is missing or the output's is null. A logged 0 is taken at its word."""
    if counts.fresh_tokens and counts.output_tokens:
        return False
    if not counts.fresh_tokens and number(first_of(usage, "prompt_tokens", "input_tokens")) is None:
        return True
    names_output = "completion_tokens" in usage or "output_tokens" in usage
    return names_output and number(first_of(usage, "completion_tokens", "output_tokens")) is None


# Responses


class Response(Struct, frozen=True, gc=False):
    """A whole response. One that rules made has no id and an empty receipt, which is complete."""

    message: Message
    model: str | None
    created: Any
    """Its time, as it was written."""
    id: str | None = None
    purpose: str | None = None
    """Set if it is no turn of a conversation: `compaction`, `embedding` or `refusal`."""
    receipt: Receipt = Receipt()
    side_usage: Sequence[SideUsage] = ()
    requested_model: str | None = None
    """The request's name for the model, if it is another."""


def is_response(value: Any) -> bool:
    """Return whether this is a whole response."""
    if not isinstance(value, dict):
        return False
    if "object" in value:
        return value["object"] in _RESPONSE_OBJECTS
    choices = value.get("choices")
    if isinstance(choices, list) and choices and isinstance(choices[0], dict):
        return "message" in choices[0]
    if gemini.is_response(value) or bedrock.is_response(value):
        return True
    has_body = isinstance(value.get("output", value.get("content")), list)
    billed = "model" in value and has_counts(value.get("usage"))
    if not has_body:  # Some logs keep nothing but what is billed.
        return billed and value.keys() <= _BILLING_FIELDS
    return billed or "stop_reason" in value


def common_response(response: dict[str, Any]) -> dict[str, Any]:
    """Return a response with `id`, `model`, `usage` and its reply under the names that most APIs share."""
    if gemini.is_response(response):
        return gemini.common_response(response)
    return bedrock.common_response(response)


def is_unanswered(response: Fields) -> bool:
    """Return whether a response only says that its request failed, or is still running."""
    if response.get("usage"):
        return False
    has_output = response.get("choices") or response.get("output")
    return response.get("status") in responses.RUNNING or bool(response.get("error") and not has_output)


def says_it_calls_tools(response: Fields) -> bool:
    """Return whether a response holds a reply, and gives tool calls as the reason why that ended."""
    for choice in map(fields_of, listed(response.get("choices"))[:1]):
        return choice.get("finish_reason") == "tool_calls" and bool(choice.get("message"))
    return response.get("stop_reason") == "tool_use" and bool(response.get("content"))


def parse_response(response: dict[str, Any], model: object = None, request: Fields | None = None) -> Response:
    """Parse a response, or an assistant's message with usage beside it. Pass its request, or else just the model."""
    message = _reply_in(response)
    billed = parse_billing(response, request or {"model": model})
    if is_rule_turn(message.tool_calls):
        return Response(message, billed.model, billed.created, receipt=Receipt(cache_logged=True))
    return replace(billed, message=message)


def parse_billing(response: Fields, request: Fields) -> Response:
    """Parse all of a response but its reply, which is left empty. The bill, the cap and the proxy all start here."""
    request = sent_options(request)
    model, requested_model = price_terms.model_names(response, request)
    created = response.get("created") or response.get("created_at")
    response_id = response.get("id")
    if not response_id or not isinstance(response_id, str):
        response_id = None
    receipt = receipt_in(response, model, request)
    purpose = FREE_REFUSAL if receipt.free else _PURPOSES.get(str(response.get("object")))
    side_usage: Sequence[SideUsage] = ()
    if has_counts(response.get("usage")):
        side_usage = anthropic.side_usage(response["usage"], response.get("content"))
    return Response(Message("assistant"), model, created, response_id, purpose, receipt, side_usage, requested_model)


def _reply_in(response: dict[str, Any]) -> Message:
    if "choices" in response:
        return parse_message(chat.reply_in(response))
    if isinstance(response.get("output"), list):
        items = map(parse_message, response["output"])
        return merge_reply(item for item in items if item.role == "assistant")
    if "role" in response or "type" in response:
        return parse_message(response)
    return parse_message({**response, "role": "assistant"})


def receipt_in(response: Fields, model: str | None, request: Fields | None = None) -> Receipt:
    """Parse all that a response and its request say about the price."""
    request = request or {}
    usage: Any = response.get("usage")
    if not has_counts(usage):
        return _with_terms(Receipt(incomplete=True), response, request)
    receipt = _counted(usage, model)
    counts = receipt.usage
    if not counts.output_tokens and anthropic.is_free_refusal(response):
        receipt = Receipt(cache_logged=True, free=True)
    elif not (counts.input_tokens or counts.output_tokens or usage.get("iterations")):
        # No request has an empty prompt: all zeros stand for usage that the client never received.
        receipt = replace(receipt, incomplete=True)
    elif bedrock.implies_long_writes(usage, request):
        receipt = replace(receipt, usage=replace(counts, long_write_tokens=counts.cache_write_tokens))
    return _with_terms(receipt, response, request)


def billing_fields(response: Fields) -> dict[str, Any]:
    """Return a response without its reply, for when that is malformed. It was billed all the same."""
    kept = {name: response[name] for name in _BILLING_FIELDS | {"service_tier", "tool_usage"} if name in response}
    return kept | {"role": "assistant", "content": []}


# Streams


def is_stream_event(value: Any) -> bool:
    """Return whether this is a chunk or an event of a streamed response."""
    if not isinstance(value, dict):
        return False
    if value.get("object") == "chat.completion.chunk" or gemini.is_response(value) or bedrock.is_stream_event(value):
        return True
    kind = value.get("type")
    return kind in anthropic.STREAM_EVENTS or (isinstance(kind, str) and kind.startswith("response."))


def stream_id(event: Fields) -> str | None:
    """Return the id of the response that an event is a part of, in the APIs whose events all have it."""
    return gemini.response_id(event) or name_in(event, "id")


def starts_stream(event: Fields) -> bool:
    """Return whether an event is the first of a stream whose other events do not name it."""
    return event.get("type") in ("message_start", "response.created") or "messageStart" in event


def ends_stream(event: Fields) -> bool:
    """Return whether an event is known to be the last of its stream."""
    if gemini.is_response(event):
        return gemini.ends_stream(event)
    if event.get("type") == "response.completed" or bedrock.ends_stream(event):
        return True
    return bool(stream_id(event) and chat.is_usage_chunk(event))


def stream_events(body: str) -> list[dict[str, Any]]:
    """Return the events in a body of server-sent events. The last one may be cut short, and is then left out."""
    lines = [line.removeprefix("data:").strip() for line in body.split("\n") if line.startswith("data:")]
    events = [json.loads(line) for line in lines[:-1] if line.startswith("{")]
    if lines:
        with suppress(ValueError):
            events.append(json.loads(lines[-1]))
    return events


def assemble_stream(events: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the response that a stream adds up to, or as much of it as the events hold, with the stream's `error`."""
    events = list(map(bedrock.unwrapped, events))
    response = _assembled(events) | bedrock.metrics_in(events)
    for event in events:
        if event.get("error") or event.get("type") == "error" or any(name.endswith("Exception") for name in event):
            return response | {"error": event.get("error") or event}
    return response


def _assembled(events: list[dict[str, Any]]) -> dict[str, Any]:
    kinds = {str(event.get("type")) for event in events}
    if "message_start" in kinds:
        return anthropic.assemble_stream(events)
    if any(kind.startswith("response.") for kind in kinds):
        return responses.assemble_stream(events)
    if any("choices" in event for event in events):
        return chat.assemble_stream(events)
    if any(map(gemini.is_response, events)):
        return gemini.assemble_stream(events)
    if any(map(bedrock.is_stream_event, events)):
        return bedrock.assemble_stream(events)
    return bedrock.assemble_text(events)
