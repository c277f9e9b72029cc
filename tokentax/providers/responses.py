"""OpenAI's Responses API. Its usage differs from that of Chat Completions only in names, so `chat` parses both."""

import time
from collections.abc import Sequence
from typing import Any

from tokentax.providers.fields import Fields, fields_of, name_in
from tokentax.providers.messages import Message, ToolCall, ToolResult, compact_json, paused_by, summary_id

_ARGUMENT_FIELDS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
}
"""The items that the harness must answer, each with the field that holds its arguments."""


def parse_item(item: Fields) -> Message:
    """Parse an item that has no role. One of an unknown type gets the role `other`."""
    kind = str(item.get("type"))
    call_id = str(item.get("call_id") or item.get("id") or "")
    if kind in _ARGUMENT_FIELDS:
        name = str(item.get("name") or kind.removesuffix("_call"))
        return Message("assistant", "", [ToolCall(call_id, name, _arguments(kind, item))], pending=paused_by(item))
    if kind == "shell_call_output" and isinstance(item.get("output"), list):
        return Message("tool", results=[_shell_result(call_id, item["output"])])
    if kind.removesuffix("_output") in _ARGUMENT_FIELDS:
        return Message("tool", results=[ToolResult(call_id, item.get("output"), item.get("status") == "failed")])
    if kind == "compaction":
        return Message("assistant", compaction=summary_id(item.get("encrypted_content")))
    if kind == "reasoning":
        return Message("assistant", reasoning=True)
    if kind == "mcp_list_tools" or kind.endswith("_call"):
        return Message("assistant")
    if kind in ("compaction_trigger", "mcp_approval_response"):
        return Message("other", pending=(kind,))
    return Message("other")


def _arguments(kind: str, item: Fields) -> Any:
    arguments = item.get(_ARGUMENT_FIELDS[kind])
    if hasattr(arguments, "model_dump"):  # The SDK has a class for each built-in tool's action.
        arguments = arguments.model_dump(exclude_unset=True)  # type: ignore[union-attr]
    if kind == "shell_call" and isinstance(arguments, dict):
        return {"command": "\n".join(arguments.get("commands") or ())}
    return arguments


def _shell_result(call_id: str, outputs: list[Any]) -> ToolResult:
    """Join the outputs of a shell call's commands. The exit code is the first that is not 0, if there is one."""
    texts = []
    timed_out = False
    exit_code = None
    for output in map(fields_of, outputs):
        texts += [output[stream] for stream in ("stdout", "stderr") if output.get(stream)]
        outcome = fields_of(output.get("outcome"))
        if outcome.get("type") == "timeout":
            timed_out = True
        if not exit_code and isinstance(outcome.get("exit_code"), int):
            exit_code = outcome["exit_code"]
    return ToolResult(call_id, "\n".join(texts), timed_out, exit_code)


def count_web_searches(response: Fields) -> int:
    """Count the searches that have a fee. Opening or reading a page is logged as a search call too, but has none."""
    searches = 0
    for item in response.get("output") or ():
        if isinstance(item, dict) and item.get("type") == "web_search_call":
            action = item.get("action") or {}
            if action.get("type") in (None, "search"):
                searches += 1
    return searches


def stored_history(request: Fields, response: Fields) -> tuple[str | None, str | None]:
    """Return the ids of the response and of the conversation that a request continues, if the server holds them."""
    previous_id = name_in(request, "previous_response_id") or name_in(response, "previous_response_id")
    conversation = request.get("conversation") or response.get("conversation")
    if not isinstance(conversation, dict):
        conversation = {"id": conversation}
    return previous_id, name_in(conversation, "id")


def assemble_stream(events: Sequence[Fields]) -> dict[str, Any]:
    """Return the response that a stream's events add up to."""
    response: dict[str, Any] = {}
    items = []
    for event in events:
        response = event.get("response") or response
        if event.get("type") == "response.output_item.done":
            items.append(event["item"])
    return response | {"object": "response", "status": None, "output": response.get("output") or items}


def forge_reply(model: str, calls: Sequence[ToolCall]) -> dict[str, Any]:
    """Return a response that makes these tool calls and used no tokens.

    Its items have no `id`: the API refuses one that it cannot pair with a reasoning item.
    """
    items = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": compact_json(call.arguments)}
        for call in calls
    ]
    return {
        "id": calls[0].id,
        "object": "response",
        "created_at": int(time.time()),
        "model": model,
        "status": "completed",
        "output": items,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 0,
            "output_tokens": 0,
            "total_tokens": 0,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
