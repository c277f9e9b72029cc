"""Read what Inspect logs of the price of a call, and of a sample's or a log's totals."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from tokentax.ingest.building.totals import (
    ASSUMED_PROMPT_TOKENS,
    MOST_UNLOGGED_CALLS,
    share_total,
    sum_usage,
    usage_beyond,
)
from tokentax.ingest.errors import MALFORMED
from tokentax.ingest.fields import cost_in
from tokentax.ingest.reader import Record
from tokentax.providers.fields import count, name_in, object_in
from tokentax.providers.obstacles import sent_options
from tokentax.providers.parse import receipt_in
from tokentax.providers.usage import inclusive
from tokentax.table.records import Call, Usage

_IN_PROCESS = re.compile(r"^(?:hf|transformer_lens|nnterp|llama-cpp-python)/")
"""The providers that run a model on the same machine, under names that do not say so."""


def parse_usage(usage: Record) -> Usage:
    """Parse a `ModelUsage`. Its input leaves out the cache, except in older versions, as its total shows."""
    read, write = count(usage.get("input_tokens_cache_read")), count(usage.get("input_tokens_cache_write"))
    prompt, output = count(usage.get("input_tokens")), count(usage.get("output_tokens"))
    total = count(usage.get("total_tokens")) or prompt + read + write + output
    return inclusive(Usage(prompt, output, read, write, 0, count(usage.get("reasoning_tokens"))), total)


def requested_name(model: str | None) -> str | None:
    """Return a model's name with its provider, as the prices know it."""
    return model and _IN_PROCESS.sub("local/", model)


def with_price(call: Call, event: Record) -> Call:
    """Return the call with a model event's model and usage. Only the provider's own exchange has the tier."""
    output = object_in(event, "output")
    usage = object_in(output, "usage")
    call = replace(
        call,
        model=name_in(output, "model") or name_in(event, "model"),
        requested_model=requested_name(name_in(event, "model")),
        usage=parse_usage(usage),
        logged_cost_usd=cost_in(usage, "total_cost"),
    )
    with suppress(*MALFORMED):
        sent = object_in(event, "call")
        receipt = receipt_in(object_in(sent, "response"), call.model, sent_options(object_in(sent, "request")))
        long_write = min(receipt.usage.long_write_tokens, call.usage.cache_write_tokens)
        call = replace(call, usage=replace(call.usage, long_write_tokens=long_write), region=receipt.region)
        call = replace(call, service_tier=receipt.service_tier, web_searches=receipt.web_searches)
    return replace(call, service_tier="batch") if object_in(event, "config").get("batch") else call


def totals_in(fields: Record) -> dict[str, Usage]:
    """Return the totals by model of a sample, or of a log's statistics."""
    return {model: parse_usage(usage) for model, usage in object_in(fields, "model_usage").items()}


def unlogged_calls(totals: dict[str, Usage], calls: Iterable[Call], place: Call) -> list[Call]:
    """Return calls for what the totals by model hold beyond these. `place` is an empty call with a line and a time."""
    calls = list(calls)
    # A model may go by another name in the totals.
    if sum_usage(totals.values()).input_tokens <= sum(call.usage.input_tokens for call in calls):
        return []
    unlogged = []
    for model, total in totals.items():
        name = requested_name(model)
        own = [call for call in calls if call.requested_model == name]
        rest = usage_beyond(total, sum_usage(call.usage for call in own))
        pieces = min(math.ceil(rest.input_tokens / ASSUMED_PROMPT_TOKENS), MOST_UNLOGGED_CALLS)
        if pieces:
            blank = replace(place, model=own[0].model if own else model, requested_model=name, purpose="unlogged")
            unlogged += share_total(rest, [blank] * pieces, cache_logged=True)
    return unlogged
