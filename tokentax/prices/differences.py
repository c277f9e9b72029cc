"""Say why the logs' own costs differ from the bill. A cause is named only if it reproduces the logged figures."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from difflib import SequenceMatcher
from functools import partial

from msgspec.structs import replace

from tokentax.figures import counted, dollars
from tokentax.prices.bill import Bill
from tokentax.prices.charges import Charge, calls_in, fit_rates, total_usd
from tokentax.prices.notes import MAX_NAMED, shown
from tokentax.prices.rates import RateCard
from tokentax.table.records import Call, Usage

Pricing = Callable[[Call], float]
"""What a harness may have made of a call."""

_TOLERANCE = 0.01
_EXACT = 1e-4
"""Among hundreds of price lists some would fit within 1% by chance, so one must fit each charge this closely."""
_ROUNDING_USD = 5e-7
"""A log may round each cost to a millionth of a dollar."""
_MAX_CALLS = 500
"""How many calls of a model the other price lists are tried on."""
_LEAST_FOR_A_FACTOR = 3


def _counting(call: Call, **counts: int) -> Call:
    return replace(call, usage=replace(call.usage, **counts))


def _cached_tokens(call: Call) -> int:
    return call.usage.input_tokens - call.usage.fresh_tokens


_CAUSES: dict[str, Callable[[Call], Call]] = {
    "with 1-hour cache writes at the 5-minute rate": lambda call: _counting(call, long_write_tokens=0),
    "with no cache rates": lambda call: replace(call, usage=Usage(call.usage.input_tokens, call.usage.output_tokens)),
    "without web search fees": lambda call: replace(call, web_searches=0),
    "at the standard service tier and region": lambda call: replace(call, service_tier=None, region=None),
    "at the model's first listed prices": lambda call: replace(call, time=0.0),
    "with cache writes at the input rate": lambda call: _counting(call, cache_write_tokens=0, long_write_tokens=0),
    "with cache reads at the input rate": lambda call: _counting(call, cache_read_tokens=0),
    "with every cache write at the 1-hour rate": lambda call: _counting(
        call, long_write_tokens=call.usage.cache_write_tokens
    ),
    "with cached tokens left out": lambda call: replace(
        call, usage=Usage(call.usage.fresh_tokens, call.usage.output_tokens)
    ),
    "with cached tokens charged as input too": lambda call: _counting(
        call, input_tokens=call.usage.input_tokens + _cached_tokens(call)
    ),
    "with reasoning tokens charged twice": lambda call: _counting(
        call, output_tokens=call.usage.output_tokens + call.usage.reasoning_tokens
    ),
    "with reasoning tokens left out": lambda call: _counting(
        call, output_tokens=call.usage.output_tokens - call.usage.reasoning_tokens
    ),
}
"""Ways in which a harness may have priced a call differently, each as the call that it would have seen."""


def difference_notes(charges: list[Charge], bill: Bill) -> list[str]:
    """Give our total and the logs' if they are over 1% apart, with the cause if the numbers show one."""
    priced = [charge for charge in charges if all(map(bill.is_priced, charge.calls))]
    logged = total_usd(priced)
    ours = math.fsum(map(bill.usd, calls_in(priced)))
    if _agree(ours, logged):
        return []
    figures = f"The logs say {dollars(logged)}; the same calls come to {dollars(ours)}"
    if bill.model and _is_repriced(priced, bill.model, bill):
        return [f"{figures} repriced as {bill.model}."]
    return [" ".join([f"{figures} at list price.", *_causes(priced, bill)])]


def _is_repriced(charges: list[Charge], model: str, bill: Bill) -> bool:
    book = bill.rate_cards.book
    names = set(map(bill.logged_name, calls_in(charges)))
    return any(book.match(name) != book.match(model) for name in names if name)


def _causes(charges: list[Charge], bill: Bill) -> Iterator[str]:
    """Yield one cause for the whole gap, or else one for each model whose gap has its own.

    Logs of several harnesses may be mixed, so charges that already agree are left alone.
    """
    differing = [charge for charge in charges if not _agree(bill.charge_usd(charge), charge.usd)]
    logged = total_usd(differing)
    if not logged:
        yield "The logs give a cost of 0, as a harness does for a model that it cannot price, or on a subscription."
        return
    # A cause that fails on some of the charges is not worth pricing on them all.
    some = sorted(differing, key=lambda charge: charge.usd)[:: len(differing) // _MAX_CALLS + 1]
    for cause, as_seen in _CAUSES.items():
        pricing = partial(_cost_as, as_seen, bill)
        if all(_agree(sum(map(pricing, calls_in(tried))), total_usd(tried)) for tried in (some, differing)):
            yield f"The logged figure matches ours {cause}."
            return
    for name, own in _by_model(differing, bill)[:MAX_NAMED]:
        cause_of_model = _cause_for(name, own, bill)
        if cause_of_model:
            yield cause_of_model


def _cost_as(as_seen: Callable[[Call], Call], bill: Bill, call: Call) -> float:
    """Return the list price of the call as it was seen. A call with no list price keeps its logged cost."""
    seen = as_seen(call)
    return bill.cost(seen, seen.usage) if bill.rate_card(seen) else bill.usd(call)


def _by_model(charges: list[Charge], bill: Bill) -> list[tuple[str, list[Charge]]]:
    """Return each listed model with the charges that cover it, the largest gap first."""
    by_name: dict[str, list[Charge]] = defaultdict(list)
    gaps: dict[str, float] = defaultdict(float)
    for charge in charges:
        for name in {bill.priced_name(call) for call in charge.calls if bill.rate_card(call)}:
            by_name[str(name)].append(charge)
            gaps[str(name)] += abs(charge.usd - bill.charge_usd(charge))
    return sorted(by_name.items(), key=lambda item: (-gaps[item[0]], item[0]))


def _cause_for(name: str, charges: list[Charge], bill: Bill) -> str | None:
    """Say how the logs priced one model, taking the other models in its charges to be at list price."""
    own = [_part_of(charge, name, bill) for charge in charges]
    subject = f"The logged costs of {shown(name)}"
    if own[0].calls[0] in bill.local_calls:
        return f"The logs put a price on {shown(name)}, which was served locally."
    if not total_usd(own):
        return f"{subject} are 0."
    sample = _sample(own)
    for cause, pricing in _variants(name, bill):
        if _reproduces(pricing, sample):
            return f"{subject} match ours {cause}."
    others = _models_that_reproduce(name, sample, bill)
    if others:
        more = f" (and {counted(len(others) - 1, 'other model')})" if others[1:] else ""
        return f"{subject} match the rates of {shown(others[0])}{more}."
    factor = _common_factor(own, bill)
    if factor:
        return f"{subject} are {factor:.3g} times ours throughout, as with a discount or a markup."
    rates = fit_rates(own)
    if rates is None:
        return None
    fitted = f"${rates.input * 1e6:.3g} input and ${rates.output * 1e6:.3g} output per million tokens"
    if any(call.usage.cache_read_tokens for call in calls_in(own)):
        fitted += f", with cache reads at ${rates.cache_read * 1e6:.3g}"
    return f"{subject} fit {fitted}: if you pay those rates, give them with --prices."


def _part_of(charge: Charge, name: str, bill: Bill) -> Charge:
    part = Charge(charge.usd, [])
    for call in charge.calls:
        if bill.priced_name(call) == name:
            part.calls.append(call)
        else:
            part.usd -= bill.usd(call)
    return part


def _sample(charges: list[Charge]) -> list[Charge]:
    """Return the dearest charges that fit within the limit on calls. Rounding in the log affects them least."""
    sample, room = [], _MAX_CALLS
    for charge in sorted(charges, key=lambda charge: -charge.usd):
        if len(charge.calls) <= room:
            sample.append(charge)
            room -= len(charge.calls)
    return sample


def _variants(name: str, bill: Bill) -> Iterator[tuple[str, Pricing]]:
    """Yield the other ways to price a model from its own listing."""
    for cause, as_seen in _CAUSES.items():
        yield cause, partial(_cost_as, as_seen, bill)
    yield "without the rates for long prompts", partial(_cost_if_short, bill)
    model = bill.rate_cards.book.require(name).model
    yield "at standard rates", partial(_cost_on, RateCard(model))
    _, latest = model.history()[-1]
    for tier in latest.service_tiers:
        yield f"at the rates of the tier {shown(tier)}", partial(_cost_on, RateCard(model, tier))
    for region in model.regions:
        yield f"at the rates of the region {shown(region)}", partial(_cost_on, RateCard(model, None, region))


def _cost_on(rate_card: RateCard, call: Call) -> float:
    return rate_card.rates(call.time, call.usage.input_tokens).cost(call.usage, call.web_searches)


def _cost_if_short(bill: Bill, call: Call) -> float:
    rate_card = bill.rate_card(call)
    return rate_card.rates(call.time, 0).cost(call.usage, call.web_searches) if rate_card else bill.usd(call)


def _models_that_reproduce(name: str, charges: list[Charge], bill: Bill) -> list[str]:
    """Return the models at whose rates the charges were logged: a requested one first, then the nearest in name."""
    book = bill.rate_cards.book
    requested = [book.find(asked) for asked in {call.requested_model for call in calls_in(charges)} if asked]
    ranks = {}
    for listing in book.listings():
        if _reproduces(partial(_cost_on, RateCard(listing.model)), charges):
            likeness = SequenceMatcher(None, name, listing.name).ratio()
            ranks[listing.name] = (listing in requested, likeness, listing.name)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _reproduces(pricing: Pricing, charges: list[Charge]) -> bool:
    for charge in charges:
        if not math.isclose(sum(map(pricing, charge.calls)), charge.usd, rel_tol=_EXACT, abs_tol=_ROUNDING_USD):
            return False
    return bool(charges)


def _common_factor(charges: Iterable[Charge], bill: Bill) -> float | None:
    """Return the ratio of logged costs to ours, if several unlike charges all have the same."""
    pairs = {(charge.usd, bill.charge_usd(charge)) for charge in charges}
    ours = math.fsum(usd for _, usd in pairs)
    if len(pairs) < _LEAST_FOR_A_FACTOR or not ours:
        return None
    factor = math.fsum(logged for logged, _ in pairs) / ours
    if all(math.isclose(logged, factor * usd, rel_tol=_EXACT, abs_tol=_ROUNDING_USD) for logged, usd in pairs):
        return factor
    return None


def _agree(ours: float, logged: float) -> bool:
    return abs(ours - logged) <= _TOLERANCE * logged
