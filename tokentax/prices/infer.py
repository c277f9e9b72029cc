"""Recover the cached share of prompts from a logged cost, where the log has no cache detail."""

from collections import defaultdict
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from tokentax.prices.bill import Bill
from tokentax.prices.ledger import Charge
from tokentax.prices.meter import Rates
from tokentax.table.records import Call, Usage

_ROUNDING = 1e-4
"""How far a logged cost may be from ours, as a share, and still be the same figure."""


class _Prompt(Struct, gc=False):
    call: Call
    rates: Rates
    cacheable: int

    def usage(self, cached: float) -> Usage:
        """Where writes cost extra, a caching agent writes whatever it does not read."""
        usage, read = self.call.usage, round(cached)
        written = self.cacheable - read if self.rates.cache_write > self.rates.input else 0
        return replace(usage, cache_read_tokens=read, cache_write_tokens=written, long_write_tokens=0)

    def cost(self, cached: int) -> float:
        return self.rates.cost(self.usage(cached), self.call.web_searches)


def infer_cache(charges: list[Charge], bill: Bill) -> dict[Call, Call]:
    """Map each call whose logged cost can be explained to the call with the usage that explains it.

    If most of a model's charges cannot be explained, its rates are not the ones that were billed, and the few that
    fit do so by chance.
    """
    by_model: dict[str | None, list[list[tuple[Call, Usage]] | None]] = defaultdict(list)
    for charge in charges:
        if charge.usd and not all(call.cache_logged for call in charge.calls):
            by_model[charge.calls[0].model].append(_explain(charge, bill))
    settled = {}
    for attempts in by_model.values():
        explained = [attempt for attempt in attempts if attempt is not None]
        if 2 * len(explained) <= len(attempts):
            continue
        for call, usage in (pair for attempt in explained for pair in attempt):
            settled[call] = call if usage == call.usage else replace(call, usage=usage, estimated=True)
    return settled


def _explain(charge: Charge, bill: Bill) -> list[tuple[Call, Usage]] | None:
    """The usage that gives the logged cost at the logged model's rates, or None if no cached share does."""
    prompts, target, as_logged = [], charge.usd, 0.0
    for call in charge.calls:
        meter = bill.meter(call, call.model)
        if meter is None:
            return None
        size = call.usage.input_tokens
        rates, terms = meter.rates(call.time, size), meter.cache_terms(call.time)
        cost = rates.cost(call.usage, call.web_searches)
        if call.cache_logged:
            target -= cost
        else:
            as_logged += cost
            prompts.append(_Prompt(call, rates, size if terms and size >= terms.min_prefix_tokens else 0))
    slack = _ROUNDING * charge.usd
    if abs(as_logged - target) <= slack:
        return [(prompt.call, prompt.call.usage) for prompt in prompts]
    cached = _solve(prompts, target, slack)
    if cached is None:
        return None
    return [(prompt.call, prompt.usage(n)) for prompt, n in zip(prompts, cached, strict=True)]


def _solve(prompts: list[_Prompt], target: float, slack: float) -> list[float] | None:
    """Cached tokens for each prompt. What repeats the previous prompt is taken to be cached before anything new is."""
    repeated = [0] + [
        0 if after.call.reset else min(before.cacheable, after.cacheable) for before, after in pairwise(prompts)
    ]
    stages = [[0] * len(prompts), repeated, [prompt.cacheable for prompt in prompts]]
    costs = [sum(map(_Prompt.cost, prompts, stage)) for stage in stages]
    for (fewer, dear), (more, cheap) in pairwise(zip(stages, costs, strict=True)):
        if dear > cheap and cheap - slack <= target <= dear + slack:
            share = min(max((dear - target) / (dear - cheap), 0.0), 1.0)
            return [low + share * (high - low) for low, high in zip(fewer, more, strict=True)]
    return None
