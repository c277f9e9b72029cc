"""Parse in one step the usage object that nearly every call to Anthropic has: whole counts on standard terms."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from tokentax.providers.fields import MAX_COUNT
from tokentax.providers.usage import Receipt
from tokentax.table.records import Usage

_Count = Annotated[int, msgspec.Meta(ge=0, lt=MAX_COUNT)]


class _Lifetimes(Struct, frozen=True, gc=False):
    ephemeral_5m_input_tokens: _Count = 0
    ephemeral_1h_input_tokens: _Count = 0


class _OutputDetails(Struct, frozen=True, gc=False):
    thinking_tokens: _Count = 0


class _ServerTools(Struct, frozen=True, gc=False):
    web_search_requests: _Count = 0


class _PlainUsage(Struct, gc=False, forbid_unknown_fields=True):
    input_tokens: _Count
    output_tokens: _Count
    cache_read_input_tokens: _Count
    cache_creation_input_tokens: _Count = 0
    cache_creation: _Lifetimes = _Lifetimes()
    output_tokens_details: _OutputDetails = _OutputDetails()
    server_tool_use: _ServerTools = _ServerTools()
    service_tier: Literal["standard"] | None = None
    speed: Literal["standard"] | None = None
    inference_geo: Literal["", "not_available", "global"] | None = None
    iterations: Any = None


def plain_receipt(usage: object) -> Receipt | None:
    """Return what `parse_receipt` would work out field by field, or None if the usage holds anything unusual."""
    if type(usage) is not dict or "cache_read_input_tokens" not in usage:
        return None
    try:
        plain = msgspec.convert(usage, _PlainUsage)
    except (ValueError, msgspec.ValidationError):
        return None
    read, output = plain.cache_read_input_tokens, plain.output_tokens
    long_write = plain.cache_creation.ephemeral_1h_input_tokens
    write = max(plain.cache_creation_input_tokens, long_write + plain.cache_creation.ephemeral_5m_input_tokens)
    reasoning = min(output, plain.output_tokens_details.thinking_tokens)
    counts = Usage(plain.input_tokens + read + write, output, read, write, long_write, reasoning)
    return Receipt(counts, cache_logged=True, web_searches=plain.server_tool_use.web_search_requests)
