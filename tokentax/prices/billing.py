"""Put a cost on every call: at list price where the model is known, else from what the log says it cost."""

from collections import defaultdict
from itertools import chain, pairwise

from msgspec import Struct
from msgspec.structs import replace

from tokentax.prices.bill import Bill
from tokentax.prices.book import LOCAL, PriceBook
from tokentax.prices.charges import Charge, fit_rates, logged_charges, total_usd
from tokentax.prices.differences import difference_notes
from tokentax.prices.notes import (
    age_notes,
    assumption_notes,
    host_notes,
    local_notes,
    renaming_notes,
    repricing_notes,
    tier_notes,
    unlisted_notes,
)
from tokentax.prices.rates import FALLBACK_RATES, Rates
from tokentax.prompts.terms import CacheTerms, reread_tokens
from tokentax.table.records import Call, Run, Usage

_ROUNDING = 1e-4
"""How far a logged cost may be from ours, as a share, and still be the same figure."""


def make_bill(runs: list[Run], book: PriceBook, model: str | None = None) -> Bill:
    """Price every billed call. The bill is for its own `runs`, in which cached shares may have been inferred.

    `model` reprices every call and keeps its split into cached and fresh tokens.
    """
    if model is not None:
        book.require(model)
    bill = Bill(book, model)
    charges = logged_charges(runs)
    inferred = _infer_cache(charges, bill)
    if inferred:
        runs = [run.with_calls(lambda call: inferred.get(call, call)) for run in runs]
        charges = logged_charges(runs)
    bill.runs = list(runs)
    listed: list[Call] = []
    unlisted: list[Call] = []
    for run in runs:
        for call in run.billed_calls():
            rate_card = bill.rate_card(call)
            if rate_card is None:
                unlisted.append(call)
                continue
            listed.append(call)
            bill.bands[call] = rate_card.bands(call.time)
            bill.costs[call] = bill.cost(call, call.usage)
            if rate_card.model is LOCAL.model:
                bill.local_calls.add(call)
            terms = rate_card.unlisted(call.time)
            if terms:
                bill.unlisted_terms[call] = terms
    if unlisted:
        _use_logged_costs(charges, bill)
        _observe_caches(unlisted, bill)
    if charges:
        bill.logged_cost_usd = total_usd(charges)
    bill.notes += unlisted_notes(unlisted, bill)
    bill.notes += local_notes(bill)
    bill.notes += assumption_notes(listed, set(inferred.values()), bill)
    bill.notes += renaming_notes(listed, bill)
    bill.notes += host_notes(listed, bill)
    bill.notes += difference_notes(charges, bill)
    bill.notes += repricing_notes(bill)
    bill.notes += tier_notes(bill)
    bill.notes += age_notes(listed, unlisted, bill)
    return bill


def _use_logged_costs(charges: list[Charge], bill: Bill) -> None:
    """Share what is left of each charge, after its calls at list price, between its other calls."""
    by_model: dict[str | None, list[Charge]] = defaultdict(list)
    remainders = []
    for charge in charges:
        unlisted = [call for call in charge.calls if not bill.is_priced(call)]
        usd = charge.usd - bill.charge_usd(charge)
        if unlisted and usd > 0:
            remainders.append(Charge(usd, unlisted))
            if all(call.model == unlisted[0].model for call in unlisted):
                by_model[unlisted[0].model].append(remainders[-1])
    for model, own in by_model.items():
        rates = fit_rates(own)
        if rates:
            bill.fitted_rates[model] = rates
    for charge in remainders:
        _share(charge, bill)


def _share(charge: Charge, bill: Bill) -> None:
    """Split a logged amount between its calls by what their tokens weigh, or evenly if they have none."""
    weights = [bill.fitted_rates.get(call.model, FALLBACK_RATES).cost(call.usage) for call in charge.calls]
    if not sum(weights):
        weights = [1.0] * len(weights)
    total = sum(weights)
    for call, weight in zip(charge.calls, weights, strict=True):
        bill.costs[call] = charge.usd * (weight / total)


def _observe_caches(unlisted: list[Call], bill: Bill) -> None:
    """Record which models with no price list were seen to use a cache that gives a discount."""
    writers, readers = set(), set()
    for call in unlisted:
        if call.usage.cache_write_tokens:
            writers.add(call.model)
        if call.usage.cache_read_tokens:
            readers.add(call.model)
    for model in writers | readers:
        rates = bill.fitted_rates.get(model, FALLBACK_RATES)
        if rates.cache_read < 0.99 * rates.input:
            charges_writes = model in writers and rates.cache_write > 1.01 * rates.input
            bill.observed_caches[model] = CacheTerms(None, None, charges_writes, 0)


class _UndetailedPrompt(Struct, gc=False):
    """A call whose log has no cache detail."""

    call: Call
    rates: Rates
    terms: CacheTerms | None

    def usage(self, cached: float) -> Usage:
        """Return the usage with this much read from the cache, as far as the model's terms allow."""
        logged = self.call.usage
        if self.terms is None:
            return logged
        return self.terms.storing(logged, logged.input_tokens, round(cached))

    def cost(self, cached: int) -> float:
        return self.rates.cost(self.usage(cached), self.call.web_searches)


def _infer_cache(charges: list[Charge], bill: Bill) -> dict[Call, Call]:
    """Recover the cached share of prompts from their logged cost, where the log has no cache detail.

    Maps each call whose cost can be explained to the call with the usage that explains it. If most of a model's
    charges cannot be explained, its rates are not the ones that were billed, and the few that fit do so by chance.
    """
    by_model: dict[str | None, list[list[tuple[Call, Usage]] | None]] = defaultdict(list)
    for charge in charges:
        if charge.usd and not all(call.cache_logged for call in charge.calls):
            by_model[charge.calls[0].model].append(_explain_charge(charge, bill))
    settled = {}
    for attempts in by_model.values():
        explained = [attempt for attempt in attempts if attempt is not None]
        if 2 * len(explained) <= len(attempts):
            continue
        for call, usage in chain.from_iterable(explained):
            if usage == call.usage:
                settled[call] = call
            else:
                settled[call] = replace(call, usage=usage, estimated=True)
    return settled


def _explain_charge(charge: Charge, bill: Bill) -> list[tuple[Call, Usage]] | None:
    """Return the usage that gives the logged cost at the logged model's rates, or None if no cached share does."""
    prompts = []
    target = charge.usd
    as_logged = 0.0
    for call in charge.calls:
        rate_card = bill.rate_card(call, bill.logged_name(call))
        if rate_card is None:
            return None
        size = call.usage.input_tokens
        rates, terms = rate_card.rates(call.time, size), rate_card.cache_terms(call.time)
        cost = rates.cost(call.usage, call.web_searches)
        if call.cache_logged:
            target -= cost
        else:
            as_logged += cost
            prompts.append(_UndetailedPrompt(call, rates, terms))
    slack = _ROUNDING * charge.usd
    if abs(as_logged - target) <= slack:
        return [(prompt.call, prompt.call.usage) for prompt in prompts]
    cached = _cached_tokens(prompts, target, slack)
    if cached is None:
        return None
    return [(prompt.call, prompt.usage(n)) for prompt, n in zip(prompts, cached, strict=True)]


def _cached_tokens(prompts: list[_UndetailedPrompt], target: float, slack: float) -> list[float] | None:
    """Return the cached tokens of each prompt that make them cost `target` together, or None.

    What repeats the previous prompt is taken to be cached before anything new is.
    """
    calls = [prompt.call for prompt in prompts]
    stages = [[0] * len(calls), list(reread_tokens(calls)), [call.usage.input_tokens for call in calls]]
    costs = [sum(map(_UndetailedPrompt.cost, prompts, stage)) for stage in stages]
    for (fewer, dear), (more, cheap) in pairwise(zip(stages, costs, strict=True)):
        if dear > cheap and cheap - slack <= target <= dear + slack:
            share = min(max((dear - target) / (dear - cheap), 0.0), 1.0)
            return [low + share * (high - low) for low, high in zip(fewer, more, strict=True)]
    return None
