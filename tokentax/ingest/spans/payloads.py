"""Read the inputs and outputs that spans carry, in whichever framework's shape they were recorded."""

from typing import Any, NamedTuple

from tokentax.ingest.fields import decoded, first, mapping
from tokentax.providers.fields import Fields
from tokentax.providers.messages import Message, ToolCall, ToolResult, merge_reply
from tokentax.providers.parse import common_response, parse_message, tool_definitions
from tokentax.table.records import ToolDefinition

_NO_FIELDS: Fields = {}
_LANGCHAIN_ROLES = {"SystemMessage": "system", "HumanMessage": "user", "AIMessage": "assistant", "ToolMessage": "tool"}
_OPTION_NESTS = ("extra_body", "model_kwargs", "ls_invocation_params", "invocation_params")
_PRICE_OPTIONS = {
    **{name: name for name in ("service_tier", "speed", "inference_geo", "background_options")},
    **dict.fromkeys(("serviceTier", "ls_service_tier"), "service_tier"),
    "ls_provider": "provider",
}


class LoggedRequest(NamedTuple):
    """What a span shows of a request."""

    messages: list[Message]
    tools: tuple[ToolDefinition, ...] = ()
    options: Fields = _NO_FIELDS
    """The request's other fields, such as its model and tier."""

    def with_terms(self, *sources: Any) -> "LoggedRequest":
        """Return the request with what sets its price in a tracer's parameters or metadata. The first wins."""
        terms: dict[str, Any] = {}
        for source in map(mapping, sources):
            for fields in (source, *(mapping(source.get(name)) for name in _OPTION_NESTS)):
                for name, option in _PRICE_OPTIONS.items():
                    if fields.get(name) and fields[name] != "auto":
                        terms.setdefault(option, decoded(fields[name]))
        return self._replace(options={**self.options, **terms})


class LoggedResponse(NamedTuple):
    """What a span shows of a response."""

    reply: Message | None = None
    id: str | None = None
    """The provider's id."""
    model: str | None = None
    body: Fields = _NO_FIELDS
    """The fields that the provider gave with the reply, such as its usage."""


def read_request(payload: Any, system: Any = None, tools: Any = None) -> LoggedRequest:
    """Read a list of messages, or a request body that holds one. Some formats log `system` and `tools` apart."""
    payload, options = decoded(payload), {}
    if isinstance(payload, dict) and "role" not in payload:
        options = payload
        config = mapping(payload.get("config"))
        system = system or first(payload, "system", "instructions") or config.get("system_instruction")
        tools = tools or payload.get("tools") or config.get("tools")
        payload = first(payload, "messages", "contents", "input", "prompts", "prompt")
    messages, listed_tools = [], []
    for item in _items(payload):
        if _is_definition(item):
            listed_tools.append(item["content"])
        else:
            messages.append(_message(item))
    if system and messages and messages[0].role != "system":
        parts = decoded(system)
        messages.insert(0, _message({"role": "system", "parts": parts if isinstance(parts, list) else [system]}))
    declared_tools: list[Any] = []
    for tool in _items(tools):
        declared_tools += map(decoded, mapping(tool).get("function_declarations") or [tool])
    return LoggedRequest(messages, tool_definitions(declared_tools or listed_tools), options)


def read_response(payload: Any) -> LoggedResponse:
    """Read a reply's text, message or messages, or a response body that holds them."""
    content, details = _reply_and_details(decoded(payload))
    parts = list(map(_message, _items(content)))
    reply = merge_reply(parts) if parts else None
    model = first(details, "model_name", "model")
    return LoggedResponse(reply, details.get("id"), model, details)


def _reply_and_details(payload: Any) -> tuple[Any, dict[str, Any]]:
    """Return the part of a payload that is the reply, and the fields that the provider gave with it."""
    body = mapping(payload)
    if not body:
        return payload, {}
    if body.get("generations"):
        generation = mapping(_items(body["generations"])[0])
        reply = generation.get("message") or generation.get("text")
        return reply, _langchain_details(_unwrapped(mapping(reply)), mapping(body.get("llm_output")))
    if "candidates" in body or "message" in mapping(body.get("output")):
        common = common_response(body)
        if "role" in common:
            return common, common
    if body.get("choices"):
        return first(mapping(_items(body["choices"])[0]), "message", "text"), body
    message = _unwrapped(body)
    if "role" not in message:
        return first(body, "output", "message", "content"), body if "model" in body else {}
    if "model" in body:
        return payload, body
    return payload, _langchain_details(message, {})


def _langchain_details(message: dict[str, Any], output: dict[str, Any]) -> dict[str, Any]:
    """Return the provider's fields in a framework's message, whose own id is not one of them."""
    details = output | mapping(message.get("response_metadata"))
    return details | {"usage": details.get("usage") or details.get("token_usage") or message.get("usage_metadata")}


def tool_arguments(payload: Any) -> Any:
    """Return a tool's input, less the wrapping of a Python call."""
    body = mapping(payload)
    return body["kwargs"] if body.get("args") == [] and "kwargs" in body else payload


def tool_result(payload: Any) -> ToolResult:
    """Return a tool's output, which frameworks may wrap in the message that they will send."""
    body = _unwrapped(mapping(payload))
    if "tool_call_id" in body and "content" in body:
        return ToolResult(str(body["tool_call_id"] or ""), body["content"], body.get("status") == "error")
    if body.get("type") == "tool-result":
        return _ai_sdk_result(body)
    return ToolResult("", payload)


def _items(payload: Any) -> list[Any]:
    """Return a payload as a list. LangChain wraps a prompt's messages in a batch of one."""
    payload = decoded(payload)
    if not isinstance(payload, list):
        return [payload] if payload else []
    if payload and isinstance(payload[0], list) and all(isinstance(item, dict) for item in payload[0]):
        payload = payload[0]
    return list(filter(None, payload))


def _is_definition(item: Any) -> bool:
    """Return whether a message is a tool on offer, as Langfuse's LangChain handler lists them after the prompt."""
    if not isinstance(item, dict) or item.get("role") != "tool" or "tool_call_id" in item:
        return False
    return isinstance(item.get("content"), dict) and not item["content"].keys().isdisjoint(("function", "name"))


def _unwrapped(raw: dict[str, Any]) -> dict[str, Any]:
    """Return a message out of either of LangChain's serialisations."""
    if "lc" in raw and isinstance(raw.get("kwargs"), dict) and isinstance(raw.get("id"), list) and raw["id"]:
        return {"role": _LANGCHAIN_ROLES.get(str(raw["id"][-1]).removesuffix("Chunk")), **raw["kwargs"]}
    if raw.keys() == {"type", "data"} and isinstance(raw["data"], dict):
        return {"role": raw["type"], **raw["data"]}
    return raw


def _message(raw: Any) -> Message:
    """Parse a message in a provider's shape, LangChain's, or one whose parts hold tool calls and results."""
    if isinstance(raw, list) and len(raw) == 2:
        raw = {"role": raw[0], "content": raw[1]}
    if not isinstance(raw, dict):
        return Message("user", str(raw))
    raw = _unwrapped(raw)
    hidden_calls = mapping(raw.get("additional_kwargs")).get("tool_calls")
    if hidden_calls and "tool_calls" not in raw:
        raw = {**raw, "tool_calls": hidden_calls}
    if raw.get("tool_calls"):
        raw = {**raw, "tool_calls": list(map(_listed_call, _items(raw["tool_calls"])))}
    parts = raw.get("parts") or raw.get("content")
    if not isinstance(parts, list) or "role" not in raw or "tool_call_id" in raw:
        return parse_message(raw)
    calls, results, blocks = [], [], []
    for part in map(_part, parts):
        if isinstance(part, ToolCall):
            calls.append(part)
        elif isinstance(part, ToolResult):
            results.append(part)
        else:
            blocks.append(part)
    message = parse_message({**raw, "content": blocks, "parts": blocks})
    if message.role == "tool" and not (results or message.results):  # The blocks are the result itself.
        message = parse_message({**raw, "content": blocks})
    message.tool_calls = calls or message.tool_calls
    message.results = results or message.results
    return message


def _listed_call(call: Any) -> Any:
    """Return an entry of `tool_calls` in a provider's shape. The AI SDK and the Responses API name its id otherwise."""
    call = decoded(call)
    if not isinstance(call, dict):
        return call
    return call | {"id": first(call, "toolCallId", "call_id", "id"), "name": first(call, "toolName", "name")}


def _part(part: Any) -> Any:
    """Return a tool call, a result or a content block, from a part of GenAI or the AI SDK. Any other part stays."""
    if not isinstance(part, dict):
        return part
    kind = part.get("type")
    if part.get("providerExecuted"):
        return {}
    if kind == "tool-result":
        return _ai_sdk_result(part)
    if kind in ("tool_call", "tool-call"):
        name = str(first(part, "name", "toolName") or "")
        return ToolCall(_call_id(part), name, first(part, "arguments", "args", "input"))
    if kind == "tool_call_response":
        return ToolResult(_call_id(part), first(part, "response", "result", "content"), part.get("status") == "error")
    if kind == "text" and "content" in part:
        return {"type": "text", "text": part["content"]}
    return part


def _ai_sdk_result(part: dict[str, Any]) -> ToolResult:
    """Return a result of Vercel's AI SDK, which from version 5 on wraps the value with its type."""
    content = first(part, "output", "result")
    kind = content.get("type") if isinstance(content, dict) and "output" in part else None
    failed = part.get("isError") is True or kind in ("error-text", "error-json", "execution-denied")
    if failed or kind in ("text", "json", "content"):
        content = first(content, "value", "reason") if kind else content
    return ToolResult(_call_id(part), content, failed)


def _call_id(part: dict[str, Any]) -> str:
    return str(first(part, "toolCallId", "id") or "")
