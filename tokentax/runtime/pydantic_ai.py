"""Rules for Pydantic AI: `run`, `run_sync` and the streamed runs.

A cap misses what the library drops: OpenAI's cache lifetimes, and Claude's tier, its default region and its side calls
other than compaction.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydantic_ai import RunContext, exceptions
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    RetryFeedbackPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset

from tokentax.providers.messages import Message, ToolCall, ToolResult
from tokentax.providers.parse import parse_message, parse_usage
from tokentax.providers.pydantic_ai import billed_fields, parse_reply
from tokentax.runtime._cap import charge_caps, check_caps
from tokentax.runtime._charges import CapCharge, charge_for, usage_fields
from tokentax.runtime._core import ModelRequest, Runtime
from tokentax.runtime._failures import is_rule_call, report_failure

__all__ = ["RulesCapability"]

_SIGNALS = (
    *(exceptions.ApprovalRequired, exceptions.CallDeferred, exceptions.RunCancelled),
    *(exceptions.SkipToolValidation, exceptions.SkipToolExecution, exceptions.ToolFailed, exceptions.ToolFailedError),
)
"""The exceptions that steer a run, or that already stand for a failed result."""


class RulesCapability(AbstractCapability[Any]):
    """Asks the rules before the model. Put it last in `capabilities`, to see the request as the model would."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__()
        self._runtime = runtime

    @classmethod
    def get_serialization_name(cls) -> None:
        """Return no name, since a runtime cannot be written in an agent spec."""

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        check_caps()
        forged = self._runtime._answer(partial(_describe, request_context), partial(_forge, request_context))
        if forged:
            raise exceptions.SkipModelRequest(forged)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        charge_caps(partial(_charge, request_context, response))
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: Any,
        handler: Callable[[Any], Awaitable[Any]],
    ) -> Any:
        with _failing_as_result(call.tool_name, call.tool_call_id, Exception):
            return await handler(args)

    wrap_tool_validate = wrap_tool_execute

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _RetrySparingToolset(toolset)


class _RetrySparingToolset(WrapperToolset[Any]):
    """Catches a tool's `ModelRetry`, or its timeout, which counts against its retries before any hook sees it."""

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        with _failing_as_result(name, ctx.tool_call_id, exceptions.ModelRetry):
            return await super().call_tool(name, tool_args, ctx, tool)


@contextmanager
def _failing_as_result(tool: str, call_id: str | None, caught: type[Exception]) -> Iterator[None]:
    """Turn an exception in a rule's call into `ToolFailed`, which neither ends the run nor uses up a retry."""
    try:
        yield
    except caught as error:
        signal = getattr(error, "deferral", error)  # A validator's deferral travels inside a private exception.
        if isinstance(signal, _SIGNALS) or not is_rule_call(call_id):
            raise
        raise exceptions.ToolFailed(report_failure(tool, error)) from error


def _describe(context: ModelRequestContext) -> ModelRequest:
    tools = (tool.name for tool in context.model_request_parameters.declared_function_tools)
    return ModelRequest(context.messages, tools, _settings(context), context.model.model_name, _parse)


def _settings(context: ModelRequestContext) -> dict[str, Any]:
    """Return the request's options under the APIs' names. A provider's own setting wins over the unified one."""
    given = {**(context.model.settings or {}), **(context.model_settings or {})}
    settings = dict(given)
    for name, value in given.items():
        if name.startswith(("openai_", "anthropic_")):
            settings[name.partition("_")[2]] = value
    if settings.get("transport") == "websocket":  # It continues from the last response unless told otherwise.
        settings.setdefault("previous_response_id", "auto")
    return settings


def _parse(message: ModelMessage) -> Message:
    if isinstance(message, ModelResponse):
        return parse_reply(vars(message))
    parsed = Message("user")
    for part in message.parts:
        if isinstance(part, ToolReturnPart):
            content = part.model_response_str(wrap_if_error=False)
            parsed.results.append(ToolResult(part.tool_call_id, content, part.outcome != "success"))
        elif isinstance(part, UserPromptPart | RetryFeedbackPart):
            parsed.add_text(parse_message({"role": "user", "content": part.content}).text)
    return parsed


def _forge(context: ModelRequestContext, calls: list[ToolCall]) -> ModelResponse:
    parts = [ToolCallPart(call.name, call.arguments, call.id) for call in calls]
    return ModelResponse(parts, model_name=context.model.model_name, finish_reason="tool_call")


def _charge(context: ModelRequestContext, response: ModelResponse) -> CapCharge:
    billed, settings = billed_fields(vars(response)), _settings(context)
    billed["usage"] |= usage_fields(parse_usage(billed["usage"]), settings)
    return charge_for(billed, context.model.model_name, settings)
