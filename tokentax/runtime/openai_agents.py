"""Rules for the OpenAI Agents SDK: `Runner.run`, `run_sync` and `run_streamed`.

Except in streamed Responses the library drops the tier, so a cap misses a downgrade or a project's default tier.
Predicted savings do not allow for the tools that are not prefetched because they may raise.
"""

from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any, TypeVar

from agents import (
    FunctionTool,
    Model,
    ModelProvider,
    ModelResponse,
    ModelSettings,
    MultiProvider,
    OpenAIResponsesModel,
    Usage,
)
from agents.items import TResponseStreamEvent
from agents.tool import default_tool_error_function, resolve_function_tool_failure_error_function
from openai.types.responses import Response, ResponseCompletedEvent, ResponseOutputItemDoneEvent

from tokentax.engine.rules import Match
from tokentax.providers.fields import first_of, listed
from tokentax.providers.messages import ToolCall
from tokentax.providers.parse import callable_tools
from tokentax.providers.responses import forge_reply
from tokentax.runtime._cap import charge_caps, check_caps, open_caps
from tokentax.runtime._charges import CapCharge, charge_for
from tokentax.runtime._core import ModelRequest, Runtime

__all__ = ["RulesModel", "RulesProvider"]

_Reply = TypeVar("_Reply")
_PARAMETERS = list(signature(Model.get_response).parameters)[1:]
_HOOKS = [name for name in vars(Model) if not name.startswith("__") and name not in Model.__abstractmethods__]


class RulesModel(Model):
    """A model that asks the rules first, for an agent that is given a `Model` object."""

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._model = model
        self._runtime = runtime
        self._name = str(getattr(model, "model", ""))
        for hook in _HOOKS:  # Default settings, retry advice and closing stay the real model's.
            setattr(self, hook, getattr(model, hook))

    def __getattr__(self, name: str) -> Any:
        """Return the real model's attribute. The runner looks for optional ones, such as for prompt cache keys."""
        return getattr(object.__getattribute__(self, "_model"), name)

    async def get_response(self, *args: Any, **kwargs: Any) -> ModelResponse:
        call = dict(zip(_PARAMETERS, args, strict=False), **kwargs)
        forged = self._answer(call)
        if forged:
            return ModelResponse(forged.output, Usage(), response_id=None)
        reply = await _keeping_usage(self._model.get_response, args, kwargs)
        charge_caps(partial(self._charge, call, reply))
        return reply

    async def stream_response(self, *args: Any, **kwargs: Any) -> AsyncIterator[TResponseStreamEvent]:
        call = dict(zip(_PARAMETERS, args, strict=False), **kwargs)
        forged = self._answer(call)
        if forged:
            for index, item in enumerate(forged.output):
                yield ResponseOutputItemDoneEvent(
                    type="response.output_item.done", item=item, output_index=index, sequence_number=index
                )
            yield ResponseCompletedEvent(type="response.completed", response=forged, sequence_number=len(forged.output))
            return
        async for event in _keeping_usage(self._model.stream_response, args, kwargs):
            if isinstance(event, ResponseCompletedEvent):
                charge_caps(partial(self._charge, call, event.response))
            yield event

    def _answer(self, call: dict[str, Any]) -> Response | None:
        check_caps()
        return self._runtime._answer(partial(self._describe, call), self._forge)

    def _forge(self, calls: list[ToolCall]) -> Response:
        return Response.model_validate(forge_reply(self._name, calls))

    def _describe(self, call: dict[str, Any]) -> ModelRequest:
        tools = {tool.qualified_name: tool for tool in call["tools"] if isinstance(tool, FunctionTool)}
        offered = [
            {"name": name, "defer_loading": tool.defer_loading, "allowed_callers": tool.allowed_callers}
            for name, tool in tools.items()
        ]
        return ModelRequest(
            listed(call["input"]),
            callable_tools(offered, listed(call["input"])),
            _settings(call),
            self._name,
            stores=isinstance(self._model, OpenAIResponsesModel),
            may_end_run=partial(_may_end_run, tools),
        )

    def _charge(self, call: dict[str, Any], reply: ModelResponse | Response) -> CapCharge:
        fields = vars(reply)
        billed = {**fields, "usage": first_of(fields, "raw_usage", "_agents_sdk_raw_usage", "usage")}
        return charge_for(billed, self._name, _settings(call))


def _settings(call: dict[str, Any]) -> dict[str, Any]:
    """Return the request's options, gathered from the places where the library keeps them."""
    given = call["model_settings"]
    return {**vars(given), **call, **(given.extra_args or {})}


def _keeping_usage(send: Callable[..., _Reply], args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Reply:
    """Send a request. Under a cap, have the model keep the provider's own usage, which says more than the library's."""

    def keeping(value: Any) -> Any:
        if isinstance(value, ModelSettings) and open_caps():
            return replace(value, preserve_raw_usage=True)
        return value

    return send(*map(keeping, args), **{name: keeping(value) for name, value in kwargs.items()})


def _may_end_run(tools: dict[str, FunctionTool], match: Match) -> bool:
    """Return whether a call's exception could reach the runner. A model does not run tools, so it cannot catch one."""
    tool = tools[match.request.tool]
    if not hasattr(tool.on_invoke_tool, "__agents_bind_function_tool__"):  # Built by hand, with no error handling.
        return True
    if tool.timeout_seconds is not None and tool.timeout_behavior == "raise_exception":
        return True
    # The user's own handlers may raise what they do not expect.
    on_error = resolve_function_tool_failure_error_function(tool)
    return on_error is not default_tool_error_function or tool.timeout_error_function is not None


class RulesProvider(ModelProvider):
    """Gives the rules to every agent that names its model with a string. Pass it as `RunConfig.model_provider`."""

    def __init__(self, runtime: Runtime, provider: ModelProvider | None = None) -> None:
        self._runtime = runtime
        self._provider = provider or MultiProvider()

    def get_model(self, model_name: str | None) -> Model:
        return RulesModel(self._provider.get_model(model_name), self._runtime)

    async def aclose(self) -> None:
        await self._provider.aclose()
