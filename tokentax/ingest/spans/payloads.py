"""Read the inputs and outputs that spans carry, in whichever framework's shape they were recorded."""

from typing import Any, NamedTuple

from tokentax.ingest.fields import decoded, first, mapping
from tokentax.providers.messages import Message, ToolCall, ToolResult, merge_reply
from tokentax.providers.parse import parse_message, tool_definitions
from tokentax.table.records import ToolDefinition

_LANGCHAIN_ROLES = {"SystemMessage": "system", "HumanMessage": "user", "AIMessage": "assistant", "ToolMessage": "tool"}


class LoggedRequest(NamedTuple):
    messages: list[Message]
    tools: tuple[ToolDefinition, ...] = ()


class LoggedResponse(NamedTuple):
    reply: Message | None = None
    id: str | None = None
    """The provider's id."""
    model: str | None = None
    tier: str | None = None


def read_request(payload: Any, system: Any = None, tools: Any = None) -> LoggedRequest:
    """A list of messages, or a request body that holds one. Some formats log `system` and `tools` apart."""
    payload = decoded(payload)
    if isinstance(payload, dict) and "role" not in payload:
        config = mapping(payload.get("config"))
        system = system or first(payload, "system", "instructions") or config.get("system_instruction")
        tools = tools or payload.get("tools") or config.get("tools")
        payload = first(payload, "messages", "contents", "input", "prompts", "prompt")
    items = _items(payload)
    offered = [item["content"] for item in items if _is_definition(item)]
    messages = [_message(item) for item in items if not _is_definition(item)]
    if system and messages and messages[0].role != "system":
        parts = decoded(system)
        messages.insert(0, _message({"role": "system", "parts": parts if isinstance(parts, list) else [system]}))
    declared = [each for tool in _items(tools) for each in mapping(tool).get("function_declarations") or [tool]]
    return LoggedRequest(messages, tool_definitions([decoded(tool) for tool in declared] or offered))


def read_response(payload: Any) -> LoggedResponse:
    """A reply's text, message or messages, or a response body that holds them."""
    payload = decoded(payload)
    body = details = mapping(payload)
    if body.get("generations"):
        generation = mapping(_items(body["generations"])[0])
        payload = generation.get("message") or generation.get("text")
        details = mapping(body.get("llm_output")) | mapping(_unwrapped(mapping(payload)).get("response_metadata"))
    elif body.get("choices"):
        payload = first(mapping(_items(body["choices"])[0]), "message", "text")
    elif body and "role" not in (message := _unwrapped(body)):
        payload = first(body, "output", "message", "content")
        details = body if "model" in body else {}
    elif body and "model" not in body:  # A framework's message, whose own id is not the provider's.
        details = mapping(message.get("response_metadata"))
    parts = [_message(item) for item in _items(payload)]
    reply = merge_reply(parts) if parts else None
    return LoggedResponse(reply, details.get("id"), first(details, "model_name", "model"), details.get("service_tier"))


def tool_arguments(payload: Any) -> Any:
    """A tool's input, less the wrapping of a Python call."""
    body = mapping(payload)
    return body["kwargs"] if body.get("args") == [] and "kwargs" in body else payload


def tool_result(payload: Any) -> ToolResult:
    """A tool's output, which frameworks may wrap in the message that they will send."""
    body = _unwrapped(mapping(payload))
    if "tool_call_id" in body and "content" in body:
        return ToolResult(str(body["tool_call_id"] or ""), body["content"], body.get("status") == "error")
    return ToolResult("", payload)


def _items(payload: Any) -> list[Any]:
    payload = decoded(payload)
    if not isinstance(payload, list):
        return [payload] if payload else []
    batched = payload and isinstance(payload[0], list) and all(isinstance(item, dict) for item in payload[0])
    return [item for item in (payload[0] if batched else payload) if item]


def _is_definition(item: Any) -> bool:
    """Langfuse's LangChain handler lists the tools on offer as messages at the end of the prompt."""
    if not isinstance(item, dict) or item.get("role") != "tool" or "tool_call_id" in item:
        return False
    return isinstance(item.get("content"), dict) and not item["content"].keys().isdisjoint(("function", "name"))


def _unwrapped(raw: dict[str, Any]) -> dict[str, Any]:
    """A message out of either of LangChain's serialisations."""
    if "lc" in raw and isinstance(raw.get("kwargs"), dict) and isinstance(raw.get("id"), list) and raw["id"]:
        return {"role": _LANGCHAIN_ROLES.get(str(raw["id"][-1]).removesuffix("Chunk")), **raw["kwargs"]}
    if raw.keys() == {"type", "data"} and isinstance(raw["data"], dict):
        return {"role": raw["type"], **raw["data"]}
    return raw


def _message(raw: Any) -> Message:
    if isinstance(raw, list) and len(raw) == 2:
        raw = {"role": raw[0], "content": raw[1]}
    if not isinstance(raw, dict):
        return Message("user", str(raw))
    raw = _unwrapped(raw)
    if "tool_calls" not in raw and (calls := mapping(raw.get("additional_kwargs")).get("tool_calls")):
        raw = {**raw, "tool_calls": calls}
    parts = raw.get("parts") or raw.get("content")
    if not isinstance(parts, list) or "role" not in raw or "tool_call_id" in raw:
        return parse_message(raw)
    found = [_part(part) if isinstance(part, dict) else part for part in parts]
    message = parse_message({**raw, "content": [part for part in found if not isinstance(part, tuple)]})
    message.tool_calls = [part for part in found if isinstance(part, ToolCall)] or message.tool_calls
    message.results = [part for part in found if isinstance(part, ToolResult)] or message.results
    return message


def _part(part: dict[str, Any]) -> Any:
    """A tool call, a result or a content block, from a part in the shape of GenAI, Gemini or Bedrock."""
    kind = part.get("type")
    call = part if kind == "tool_call" else first(part, "function_call", "functionCall", "toolUse")
    if isinstance(call, dict):
        return ToolCall(_call_id(call), str(call.get("name")), first(call, "arguments", "args", "input"))
    result = (
        part if kind == "tool_call_response" else first(part, "function_response", "functionResponse", "toolResult")
    )
    if isinstance(result, dict):
        content = first(result, "response", "result", "content")
        if "toolUseId" in result and isinstance(content, list):
            content = [{"type": "text", **block} if "text" in mapping(block) else block for block in content]
        return ToolResult(_call_id(result), content, result.get("status") == "error")
    if part.get("thought") is True:
        return {"type": "reasoning"}
    return {"type": "text", "text": part["content"]} if kind == "text" and "content" in part else part


def _call_id(part: dict[str, Any]) -> str:
    return str(first(part, "id", "toolUseId") or "")
