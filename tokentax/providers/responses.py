"""OpenAI's Responses API. Its usage differs from that of Chat Completions only in names, so `chat` parses both."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from tokentax.engine.steps import RULE_ID_PREFIX
from tokentax.providers.fields import Fields, count, fields_of, joined_texts, listed, name_in, object_in
from tokentax.providers.messages import Message, ToolCall, ToolResult, compact_json, paused_by, summary_id

COMPACTION_TRIGGER = "compaction_trigger"
"""The item with which a request asks for a summary of its history."""
RUNNING = ("queued", "in_progress")
"""The statuses of a response that has not ended."""

_ARGUMENT_FIELDS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
}
"""The items that the harness must answer, each with the field that holds its arguments."""
_TOOL_LISTS = ("additional_tools", "tool_search_output")
"""The items that show further tools to the model."""
_NO_ID = re.compile(r"[<(]|^(?:None|null|undefined)$")
_MCP = "mcp__"
_ITEM_ID_PREFIX = "fc_"


def parse_item(item: Fields) -> Message:
    """Parse an item that has no role. One of an unknown type gets the role `other`."""
    kind = str(item.get("type"))
    call_id = str(item.get("call_id") or item.get("id") or "")
    if kind in _ARGUMENT_FIELDS:
        name = tool_name(str(item.get("name") or kind.removesuffix("_call")), str(item.get("namespace") or ""))
        return Message("assistant", "", [ToolCall(call_id, name, _arguments(kind, item))], pending=paused_by(item))
    if kind == "shell_call_output" and isinstance(item.get("output"), list):
        return Message("tool", results=[_shell_result(call_id, item["output"])])
    if kind.removesuffix("_output") in _ARGUMENT_FIELDS:
        return Message("tool", results=[ToolResult(call_id, item.get("output"), item.get("status") == "failed")])
    if kind == "compaction":
        return Message("assistant", compaction=summary_id(item.get("encrypted_content")))
    if kind == "reasoning":
        return Message("assistant", reasoning=True)
    if kind in ("mcp_list_tools", "item_reference") or kind.endswith("_call"):
        return Message("assistant")
    if kind in (COMPACTION_TRIGGER, "mcp_approval_response"):
        return Message("other", pending=(kind,))
    return Message("other")


def tool_name(name: str, namespace: str) -> str:
    """Return a tool's name, after that of its server if it is an MCP tool."""
    if namespace.startswith(_MCP) and not name.startswith(namespace):
        return f"{namespace.rstrip('_')}__{name.lstrip('_')}"
    return name


def added_tools(items: Sequence[Any]) -> list[Any]:
    """Return the tools that the history shows to the model, such as those that a search found."""
    tools: list[Any] = []
    for item in map(fields_of, items):
        if item.get("type") in _TOOL_LISTS:
            tools += listed(item.get("tools"))
    return tools


def in_namespaces(tools: Sequence[Any]) -> Iterator[tuple[str, Fields]]:
    """Yield each tool with the namespace of its MCP server, which is empty for most. `tools` may hold names.

    Other namespaces are not opened: a rule does not say which of them it means.
    """
    for raw in tools:
        tool = {"name": raw} if isinstance(raw, str) else fields_of(raw)
        if tool.get("type") == "namespace" and str(tool.get("name")).startswith(_MCP):
            for member in listed(tool.get("tools")):
                yield str(tool.get("name")), fields_of(member)
        else:
            yield "", tool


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


def has_search_fee(item: Fields) -> bool:
    """Return whether a web search item is charged. Opening or reading a page is logged as one too, but is not."""
    return object_in(item, "action").get("type") in (None, "search")


def count_web_searches(response: Fields) -> int:
    """Count the searches that have a fee."""
    billable = object_in(object_in(response, "tool_usage"), "web_search").get("num_requests")
    if billable is not None:
        return count(billable)
    searches = 0
    for item in response.get("output") or ():
        if isinstance(item, dict) and item.get("type") == "web_search_call" and has_search_fee(item):
            searches += 1
    return searches


def stored_history(request: Fields, response: Fields) -> tuple[str | None, str | None]:
    """Return the ids of the response and of the conversation that a request continues, if the server holds them."""
    previous_id = _id_in(request, "previous_response_id") or _id_in(response, "previous_response_id")
    conversation = request.get("conversation") or response.get("conversation")
    if not isinstance(conversation, dict):
        conversation = {"id": conversation}
    return previous_id, _id_in(conversation, "id")


def _id_in(fields: Fields, name: str) -> str | None:
    """Return an id, unless a logger wrote some other value as text."""
    found = name_in(fields, name)
    return None if not found or _NO_ID.search(found) else found


def assemble_stream(events: Sequence[Fields]) -> dict[str, Any]:
    """Return the response that a stream's events add up to. One that was cut short is `incomplete`."""
    response: dict[str, Any] = {}
    items = []
    unfinished: list[Fields] = []
    for event in events:
        response = event.get("response") or response
        if event.get("type") == "response.output_item.done":
            items.append(event["item"])
            unfinished = []
        else:
            unfinished.append(event)
    items += _cut_item(unfinished)
    if response.get("status") in RUNNING:
        response = response | {"status": "incomplete"}
    return response | {"object": "response", "output": response.get("output") or items}


def _cut_item(events: list[Fields]) -> Iterator[dict[str, Any]]:
    """Yield the message or function call that these events began, as far as it came."""

    def text_of(kind: str) -> str:
        return joined_texts([event for event in events if event.get("type") == kind], ["delta"]).get("delta", "")

    text, arguments = text_of("response.output_text.delta"), text_of("response.function_call_arguments.delta")
    if text:
        yield {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    for event in events:
        if arguments and fields_of(event.get("item")).get("type") == "function_call":
            yield {**event["item"], "arguments": arguments}
            return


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


def with_item_ids(reply: dict[str, Any]) -> dict[str, Any]:
    """Return a forged reply whose items have ids, as streams and strict clients need. See `without_item_ids`."""
    items = [{**item, "id": _ITEM_ID_PREFIX + item["call_id"], "status": "completed"} for item in reply["output"]]
    return reply | {"output": items}


def without_item_ids(items: Sequence[Any]) -> list[Any] | None:
    """Return a history without the ids that `with_item_ids` made up, or None if it has none."""
    cleaned = None
    for index, item in enumerate(items):
        if str(fields_of(item).get("id")).startswith(_ITEM_ID_PREFIX + RULE_ID_PREFIX):
            cleaned = cleaned or list(items)
            sent = item if isinstance(item, dict) else item.model_dump(exclude_unset=True, exclude={"parsed_arguments"})
            cleaned[index] = {name: value for name, value in sent.items() if name != "id"}
    return cleaned


def forge_stream(reply: Fields) -> Iterator[dict[str, Any]]:
    """Yield the events in which a forged reply is streamed. Its items must have ids."""
    opening: Fields = {**reply, "status": "in_progress", "output": [], "usage": None}
    events: list[dict[str, Any]] = [{"type": "response.created", "response": opening}]
    for index, item in enumerate(reply["output"]):
        empty = {**item, "arguments": "", "status": "in_progress"}
        place = {"output_index": index, "item_id": item["id"]}
        whole = {"name": item["name"], "arguments": item["arguments"]}
        events += [
            {"type": "response.output_item.added", "output_index": index, "item": empty},
            {"type": "response.function_call_arguments.delta", **place, "delta": item["arguments"]},
            {"type": "response.function_call_arguments.done", **place, **whole},
            {"type": "response.output_item.done", "output_index": index, "item": item},
        ]
    events.append({"type": "response.completed", "response": reply})
    for number, event in enumerate(events):
        yield event | {"sequence_number": number}
