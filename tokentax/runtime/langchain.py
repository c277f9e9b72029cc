"""Rules for LangChain's `create_agent`, which runs on LangGraph: sync, async and streamed.

A cap misses what LangChain drops: from Claude's streams the tier, speed, region, cache lifetimes, searches and side
calls, and from OpenAI's streams and Responses the cache lifetimes.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langgraph import errors
from langgraph.types import Command

from tokentax.providers import langchain
from tokentax.providers.fields import fields_of, listed, object_in
from tokentax.providers.messages import Message, ToolCall, ToolResult
from tokentax.providers.parse import callable_tools, parse_message, parse_usage
from tokentax.runtime import _core
from tokentax.runtime._cap import charge_caps, check_caps
from tokentax.runtime._charges import CapCharge, charge_for, usage_fields
from tokentax.runtime._core import Runtime
from tokentax.runtime._failures import is_rule_call, report_failure

__all__ = ["RulesMiddleware"]

_ToolOutcome = ToolMessage | Command[Any]
_MODEL_OPTIONS = (
    *("n", "max_tokens", "thinking", "reasoning", "reasoning_effort", "extra_body"),
    *("service_tier", "inference_geo", "prompt_cache_options"),
)


class RulesMiddleware(AgentMiddleware[Any, Any, Any]):
    """Asks the rules before the model. Put it last in `middleware`, to see the request as the model would."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__()
        self._runtime = runtime

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return self._answer(request) or _charged(request, handler(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return self._answer(request) or _charged(request, await handler(request))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolOutcome]
    ) -> _ToolOutcome:
        try:
            return handler(request)
        except Exception as error:
            if not _is_rule_failure(request, error):
                raise
            return _failed_result(request, error)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolOutcome]]
    ) -> _ToolOutcome:
        try:
            return await handler(request)
        except Exception as error:
            if not _is_rule_failure(request, error):
                raise
            return _failed_result(request, error)

    def _answer(self, request: ModelRequest[Any]) -> ModelResponse[Any] | None:
        check_caps()
        return self._runtime._answer(partial(_describe, request), _forge)


def _describe(request: ModelRequest[Any]) -> _core.ModelRequest:
    offered = []
    for tool in request.tools:
        if isinstance(tool, dict):
            offered.append(tool)
        elif not tool.return_direct:  # A call of such a tool would end the run.
            offered.append({**(tool.extras or {}), "name": tool.name})
    settings = _settings(request)
    tools = callable_tools(offered, request.messages)
    return _core.ModelRequest(request.messages, tools, settings, settings["model"] or "", _parse)


def _settings(request: ModelRequest[Any]) -> dict[str, Any]:
    """Return the request's options and its `model`, gathered from the places where LangChain keeps them."""
    wrapper = fields_of(request.model)
    model = wrapper.get("bound") or request.model  # `bind` wraps a model and keeps its options beside it.
    options = fields_of(model)
    settings = {name: options.get(name) for name in _MODEL_OPTIONS}
    settings["model"] = _model_name(model)
    settings["previous_response_id"] = options.get("use_previous_response_id")
    settings.update(options.get("model_kwargs") or {})
    settings.update(wrapper.get("kwargs") or {})
    settings.update(request.model_settings)
    settings["tool_choice"] = request.tool_choice or settings.get("tool_choice")
    return settings


def _model_name(source: Any) -> str | None:
    """Return the name that a chat model or a reply's metadata holds. Each integration has its own field for it."""
    fields = fields_of(source)
    for key in ("model_name", "model", "model_id"):
        name = fields.get(key)
        if isinstance(name, str):
            return name
    return None


def _parse(message: BaseMessage) -> Message:
    if isinstance(message, ToolMessage):
        return Message("tool", results=[ToolResult(message.tool_call_id, message.content, message.status == "error")])
    if isinstance(message, HumanMessage):
        return parse_message({"role": "user", "content": message.content})
    if not isinstance(message, AIMessage):
        return Message("other")
    # The provider's own fields show signed reasoning and compactions. LangChain has the calls in one form.
    reply = parse_message({**message.additional_kwargs, "role": "assistant", "content": message.content})
    reply.tool_calls = [ToolCall(call["id"] or "", call["name"], call["args"]) for call in message.tool_calls]
    return reply


def _forge(calls: list[ToolCall]) -> ModelResponse[Any]:
    message = AIMessage(
        "",
        tool_calls=[{"id": call.id, "name": call.name, "args": call.arguments} for call in calls],
        usage_metadata={"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
    )
    return ModelResponse([message])


def _is_rule_failure(request: ToolCallRequest, error: Exception) -> bool:
    """Return whether a rule's call failed. An interrupt is no failure, and nor is a wrong answer to one."""
    is_invalid_resume = getattr(errors, "is_invalid_resume", None)  # Older versions of LangGraph lack it.
    if isinstance(error, errors.GraphBubbleUp) or (is_invalid_resume and is_invalid_resume(error)):
        return False
    return is_rule_call(request.tool_call["id"])


def _failed_result(request: ToolCallRequest, error: Exception) -> ToolMessage:
    call = request.tool_call
    return ToolMessage(report_failure(call["name"], error), tool_call_id=call["id"], name=call["name"], status="error")


def _charged(request: ModelRequest[Any], response: ModelResponse[Any]) -> ModelResponse[Any]:
    charge_caps(partial(_charge, request, response))
    return response


def _charge(request: ModelRequest[Any], response: ModelResponse[Any]) -> CapCharge:
    reply = next(message for message in response.result if isinstance(message, AIMessage))
    metadata = reply.response_metadata
    settings = _settings(request)
    own_usage = fields_of(reply.usage_metadata)
    counts = langchain.parse_usage(own_usage)
    # The provider's own usage says more than LangChain's, but a stream drops it, and some integrations abridge it.
    usage = object_in(metadata, "token_usage", "usage")
    reported = parse_usage(usage)
    if reported.input_tokens < counts.input_tokens or reported.cache_read_tokens < counts.cache_read_tokens:
        usage = usage_fields(counts, settings)
    tier = langchain.tier_in(own_usage) or metadata.get("service_tier")
    billed = {"model": _model_name(metadata), "usage": usage, "service_tier": tier, "output": listed(reply.content)}
    return charge_for({**metadata, **billed, "content": reply.content}, settings["model"], settings)
