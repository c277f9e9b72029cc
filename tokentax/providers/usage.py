"""What a response says that it used, in one form for every API."""

from msgspec import Struct
from msgspec.structs import replace

from tokentax.providers.fields import is_placeholder
from tokentax.table.records import Usage

_STANDARD_TIERS = (None, "", "default", "standard", "standard_only", "auto", "on_demand")


class Receipt(Struct, frozen=True, gc=False):
    """All that a response and its request say about the price."""

    usage: Usage = Usage()
    cache_logged: bool = False
    """It says how much of the prompt was cached."""
    incomplete: bool = False
    """The size of the prompt or of the output is missing, and is 0 in `usage`."""
    service_tier: str | None = None
    """None for the standard tier."""
    region: str | None = None
    """None for the default region."""
    web_searches: int = 0
    cost_usd: float | None = None
    """What it says was charged."""
    free: bool = False
    """It is a refusal that the provider does not bill. `usage` is empty, whatever it reports."""


class SideUsage(Struct, frozen=True, gc=False):
    """Work that the provider did for a request, and billed beside the request's own counts."""

    index: int
    """Its position among the response's iterations."""
    purpose: str
    model: str | None
    """None if it is the request's."""
    usage: Usage


def service_tier(name: object) -> str | None:
    """Return a logged tier, or None for any name of the standard one."""
    if isinstance(name, str) and name not in _STANDARD_TIERS and not is_placeholder(name):
        return name
    return None


def inclusive(usage: Usage, total: int = 0) -> Usage:
    """Add the cache to the prompt, or reasoning to the output, where the figures show that it was left out.

    `total` is the logged sum of all the tokens, if there is one.
    """
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    reasoning = usage.reasoning_tokens
    beyond = total - usage.input_tokens - usage.output_tokens
    if cached > usage.input_tokens or (cached and beyond in (cached, cached + reasoning)):
        usage = replace(usage, input_tokens=usage.input_tokens + cached)
        beyond -= cached
    if reasoning > usage.output_tokens or (reasoning and beyond == reasoning):
        usage = replace(usage, output_tokens=usage.output_tokens + reasoning)
    return usage
