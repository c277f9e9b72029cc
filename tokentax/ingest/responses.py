"""Turn a provider's parsed response into calls."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from tokentax.engine.output import clip
from tokentax.ingest.build import new_action
from tokentax.ingest.drafts import Call
from tokentax.ingest.fields import timestamp
from tokentax.providers import anthropic
from tokentax.providers.messages import Message
from tokentax.providers.parse import parse_receipt, parse_response
from tokentax.providers.usage import Receipt, SideUsage

SHORTEST_RESPONSE_ID = 20
"""A shorter id may be a counter or a placeholder."""


class Reply(NamedTuple):
    message: Message
    call: Call
    side_calls: list[Call]
    needs_estimate: bool
    """A model wrote it, and the log has no usage for it."""


def read_response(raw: dict[str, Any], path: str, line: int | None, model: object = None) -> Reply:
    """Read a response, or an assistant's message with usage beside it. `model` serves if the response names none."""
    response = parse_response(raw, model)
    message = response.message
    call = Call(path, line, id=response.id, model=response.model, text=clip(message.text), purpose=response.purpose)
    call.actions = [new_action(asked.id, asked.name, asked.arguments) for asked in message.tool_calls]
    call.time = timestamp(response.created)
    _set_receipt(call, response.receipt)
    return Reply(message, call, _side_calls(call, response.side_usage), response.receipt.incomplete)


def set_usage(call: Call, usage: dict[str, Any]) -> None:
    """Fill in all that a usage object of any API says about a call's price."""
    _set_receipt(call, parse_receipt(usage, call.model))


def side_iterations(call: Call, usage: dict[str, Any]) -> list[Call]:
    """Return the work in Anthropic's `usage.iterations` that the top-level counts leave out, as side calls."""
    return _side_calls(call, anthropic.side_usage(usage))


def _set_receipt(call: Call, receipt: Receipt) -> None:
    call.usage, call.cache_logged, call.estimated = receipt.usage, receipt.cache_logged, receipt.incomplete
    call.service_tier = receipt.service_tier or call.service_tier
    call.region = receipt.region or call.region
    call.web_searches = receipt.web_searches or call.web_searches


def _side_calls(call: Call, side_usage: Iterable[SideUsage]) -> list[Call]:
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
        )
        for side in side_usage
    ]
