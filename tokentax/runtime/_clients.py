"""What the OpenAI and Anthropic adapters share: a copy of a client whose request methods go through the runtime."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from inspect import iscoroutinefunction
from operator import attrgetter
from typing import Any, NamedTuple

from tokentax.providers.fields import fields_of, listed
from tokentax.providers.messages import ToolCall
from tokentax.providers.parse import callable_tools
from tokentax.runtime._cap import charge_caps, check_caps
from tokentax.runtime._charges import charge_for
from tokentax.runtime._core import ModelRequest, Runtime

Options = Mapping[str, Any]
_RAW_HEADER = "X-Stainless-Raw-Response"
"""How both libraries ask `create` for the HTTP response, in `with_raw_response` and `with_streaming_response`."""


class Endpoint(NamedTuple):
    """One API of a client."""

    resource: str
    """Its path from the client, such as `chat.completions`."""
    history: str
    """The option that holds the messages."""
    forge: Callable[[str, list[ToolCall]], dict[str, Any]]
    """The API's `forge_reply`."""
    construct: Callable[[dict[str, Any]], Any]
    """Makes the SDK's response object of a forged reply."""
    stores: bool = False
    """The server keeps responses unless it is told not to."""


def attach(client: Any, runtime: Runtime, endpoints: Sequence[Endpoint], **options: Any) -> Any:
    """Return a copy of the client that has its class and connections. Its own copies have the rules too."""
    copy = type(client).copy(client, **options)
    for endpoint in endpoints:
        resource = attrgetter(endpoint.resource)(copy)
        for name in ("create", "parse", "stream"):
            method = getattr(resource, name, None)
            if method is None:
                continue
            gate = _Gate(runtime, endpoint, name)
            awaited = name != "stream" and iscoroutinefunction(copy.close)
            gated = gate.around_async(method) if awaited else gate.around(method)
            setattr(resource, name, wraps(method)(gated))
    copy.copy = copy.with_options = partial(attach, copy, runtime, endpoints)
    return copy


class _Gate(NamedTuple):
    """Wraps one request method: caps and rules come before it, and its response is charged after it."""

    runtime: Runtime
    endpoint: Endpoint
    method: str

    def around(self, send: Callable[..., Any]) -> Callable[..., Any]:
        def call(**options: Any) -> Any:
            return self._before(options) or self._after(options, send(**options))

        return call

    def around_async(self, send: Callable[..., Any]) -> Callable[..., Any]:
        async def call(**options: Any) -> Any:
            return self._before(options) or self._after(options, await send(**options))

        return call

    def _before(self, options: Options) -> Any:
        """Return the rules' response, or None if the request is to be sent."""
        raw = _RAW_HEADER in (options.get("extra_headers") or ())
        streamed = self.method == "stream" or options.get("stream")
        check_caps(countable=not (raw or streamed))
        if raw:
            self.runtime._decline("it is made with a raw response")
            return None
        if self.method != "create":
            self.runtime._decline(f"it is made with `{self.method}`")
            return None
        return self.runtime._answer(partial(self._describe, options), partial(self._forge, options))

    def _after(self, options: Options, response: Any) -> Any:
        charge_caps(partial(charge_for, fields_of(response), options.get("model") or None))
        return response

    def _forge(self, options: Options, calls: list[ToolCall]) -> Any:
        return self.endpoint.construct(self.endpoint.forge(options["model"], calls))

    def _describe(self, options: Options) -> ModelRequest:
        given = options.get(self.endpoint.history)
        if given and not listed(given):
            raise TypeError(f"`{self.endpoint.history}` must be a list or a tuple for rules to read it")
        tools = callable_tools(options.get("tools"), listed(given))
        return ModelRequest(listed(given), tools, options, options.get("model") or "", stores=self.endpoint.stores)
