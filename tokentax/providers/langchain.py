"""LangChain's own form of usage, `usage_metadata`. It puts a service tier before the names of its details."""

from typing import Any

from tokentax.providers.fields import Fields, count, count_in, object_in
from tokentax.providers.usage import inclusive
from tokentax.table.records import Usage

_TIERS = ("priority", "flex")
_NAMES = ("cache_read", "cache_creation", "ephemeral_", "reasoning", *_TIERS)
"""How the names of its details begin."""
_REALTIME_READ = "cached_tokens"
"""OpenAI's Realtime API has the same two objects of details, with other names in them."""


def is_usage(usage: Fields) -> bool:
    """Return whether this is LangChain's usage with details. Without any, it reads like that of Responses."""
    details = _details(usage)
    return bool(details) and _REALTIME_READ not in details and any(name.startswith(_NAMES) for name in details)


def parse_usage(usage: Fields) -> Usage:
    """Parse usage. Where it lists cache writes by their lifetimes, it may give 0 for their sum."""
    tier = tier_in(usage)
    counts = {name.removeprefix(f"{tier}_"): value for name, value in _details(usage).items() if value}
    long_write = count(counts.get("ephemeral_1h_input_tokens"))
    short_write = count(counts.get("ephemeral_5m_input_tokens"))
    logged = Usage(
        count_in(usage, "input_tokens", "prompt_tokens"),
        count_in(usage, "output_tokens", "completion_tokens"),
        count(counts.get("cache_read")),
        max(count(counts.get("cache_creation")), long_write + short_write),
        long_write,
        count(counts.get("reasoning")),
    )
    return inclusive(logged, count(usage.get("total_tokens")))


def tier_in(usage: Fields) -> str | None:
    """Return the tier that the details name, if any."""
    for name in _details(usage):
        tier = name.partition("_")[0]
        if tier in _TIERS:
            return tier
    return None


def _details(usage: Fields) -> dict[str, Any]:
    if "input_token_details" not in usage and "output_token_details" not in usage:
        return {}
    return object_in(usage, "input_token_details") | object_in(usage, "output_token_details")
