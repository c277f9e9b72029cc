"""Make bounded actions and calls of logged tool calls, usage objects and provider responses."""

import sys
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from tokentax.effects import classify
from tokentax.engine.output import MAX_TEXT_CHARS, clip
from tokentax.engine.steps import step_name
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import timestamp
from tokentax.providers.messages import ToolCall, parse_arguments
from tokentax.providers.parse import Response, parse_receipt
from tokentax.providers.usage import Receipt, SideUsage
from tokentax.table.records import Action, Call, Diagnostic

UNNAMED_TOOL = "(unnamed)"
ARGUMENT_DEPTH = 64
"""Levels of a tool's arguments that are kept. A record as a whole may nest as far as Python can recurse."""


def new_action(call_id: object, tool: object, arguments: Any) -> Action:
    """Return a tool call with no result yet. `arguments` is an object or its JSON text."""
    args = parse_arguments(arguments)
    tool = sys.intern(tool) if tool and isinstance(tool, str) else UNNAMED_TOOL
    return Action(str(call_id or ""), tool, sys.intern(step_name(tool, args)), _bounded(args), classify(tool, args))


def actions_of(tool_calls: Iterable[ToolCall]) -> tuple[Action, ...]:
    return tuple(new_action(asked.id, asked.name, asked.arguments) for asked in tool_calls)


def _bounded(value: Any, depth: int = ARGUMENT_DEPTH) -> Any:
    """Return a copy of JSON data with its long strings clipped and its deepest levels cut off."""
    if isinstance(value, str):
        return clip(value)
    if not isinstance(value, (dict, list)):
        return value
    if not depth:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [_bounded(item, depth - 1) for item in value]
    for item in value.values():
        if isinstance(item, (dict, list)) or (isinstance(item, str) and len(item) > MAX_TEXT_CHARS):
            return {key: _bounded(item, depth - 1) for key, item in value.items()}
    return value.copy()  # Most arguments are short and flat, and this is quicker.


def with_blocks(call: Call, content: Any, tool_type: str, diagnostics: list[Diagnostic]) -> Call:
    """Return the call with the text and tool calls in its content blocks. It stays in the bill whatever they hold."""
    with skip_if_malformed("the content of a reply", call.path, call.line, diagnostics):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
        call = replace(call, text="\n".join(block["text"] for block in blocks if block["type"] == "text"))
        requests = [block for block in blocks if block["type"] == tool_type]
        actions = tuple(new_action(block.get("id"), block.get("name"), block.get("arguments")) for block in requests)
        return replace(call, actions=actions)
    return call


def response_call(response: Response, path: str, line: int | None) -> Call:
    """Return the call that a provider's response is the answer to."""
    call = Call(
        path,
        line,
        id=response.id,
        model=response.model,
        time=timestamp(response.created),
        text=clip(response.message.text),
        actions=actions_of(response.message.tool_calls),
        purpose=response.purpose,
        requested_model=response.requested_model,
    )
    return _with_receipt(call, response.receipt)


def with_usage(call: Call, usage: dict[str, Any]) -> Call:
    """Return the call with all that a usage object of any API says about its price."""
    return _with_receipt(call, parse_receipt(usage, call.model))


def _with_receipt(call: Call, receipt: Receipt) -> Call:
    return replace(
        call,
        usage=receipt.usage,
        cache_logged=receipt.cache_logged,
        estimated=receipt.incomplete,
        service_tier=receipt.service_tier or call.service_tier,
        region=receipt.region or call.region,
        web_searches=receipt.web_searches or call.web_searches,
        logged_cost_usd=call.logged_cost_usd or receipt.cost_usd,
    )


def side_calls_of(call: Call, side_usage: Iterable[SideUsage]) -> list[Call]:
    """Return a side call for each piece of work that a response bills beside its own counts."""
    return [
        Call(
            call.path,
            call.line,
            id=call.id and f"{call.id}:{side.index}",
            model=side.model or call.model,
            usage=side.usage,
            service_tier=call.service_tier,
            region=call.region,
            time=call.time,
            purpose=side.purpose,
            requested_model=None if side.model else call.requested_model,
        )
        for side in side_usage
    ]
