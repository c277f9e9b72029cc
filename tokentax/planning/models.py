"""Choose other models for a bill, and price it on them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from tokentax.figures import counted, dollars, tokens
from tokentax.planning.model import Option
from tokentax.prices import Bill, reasoning_caveat
from tokentax.prices.lineups import LINEUPS, lineup_of
from tokentax.table.records import Call, Run, Usage

_YARDSTICK = Usage(input_tokens=10_000, output_tokens=1000)
"""Models are ranked by what they charge for this call."""
_SMALLER = 0.55
"""A model counts as a size smaller if it charges at most this share."""
_WORTH_SAYING = 0.005
"""A caveat in dollars is given from this share of the bill."""
_WHY = "Another model counts tokens differently, takes other steps, and may not do the job as well."

_Costs = Mapping[Call, float]
"""What each priced call costs on the other model."""


def other_models(runs: Sequence[Run], bill: Bill) -> list[Option]:
    """Return the priced calls' bill on up to three rivals of the model that took most of it, cheapest first."""
    calls = _priced_calls(runs, bill)
    if not calls:
        return []
    logged_usd = sum(map(bill.usd, calls))
    options = []
    for model in _rivals(_call_of_main_model(calls, bill), bill):
        costs = {call: bill.cost(call, call.usage, model) for call in calls}
        bill_usd = sum(map(costs.__getitem__, calls))
        option = Option(
            kind="model",
            agent="all",
            value=model,
            summary=f"On {model}, the same tokens cost {dollars(bill_usd)}.",
            usd=logged_usd - bill_usd,
            why=" ".join([_WHY, *_caveats(runs, calls, costs, bill, model)]),
            bill_usd=bill_usd,
        )
        options.append(option)
    return sorted(options, key=lambda option: -option.usd)


def cheaper_model(runs: Sequence[Run], bill: Bill) -> str | None:
    """Return the current model a size below the one that took most of these runs' bill, from the same provider."""
    calls = _priced_calls(runs, bill)
    if not calls:
        return None
    return _smaller(_call_of_main_model(calls, bill), bill)


def _priced_calls(runs: Sequence[Run], bill: Bill) -> list[Call]:
    return [call for run in runs for call in run.billed_calls() if bill.usd(call)]


def _call_of_main_model(calls: list[Call], bill: Bill) -> Call:
    """Return the dearest call of the model that took the most dollars."""
    by_model: dict[str | None, list[Call]] = defaultdict(list)
    for call in calls:
        by_model[bill.logged_name(call)].append(call)
    main = max(by_model.values(), key=lambda own: sum(map(bill.usd, own)))
    return max(main, key=bill.usd)


def _price(call: Call, bill: Bill, model: str | None = None) -> float:
    """Return what the model, or else the call's own, charges for the yardstick at today's standard rates."""
    rate_card = bill.rate_cards[model or bill.priced_name(call), None, None]
    if rate_card is None:
        return bill.cost(call, _YARDSTICK, fees=False)
    return rate_card.rates(None, _YARDSTICK.input_tokens).cost(_YARDSTICK)


def _smaller(call: Call, bill: Bill) -> str | None:
    most = _SMALLER * _price(call, bill)
    lineup = lineup_of(bill.priced_name(call) or "")
    smaller = [model for model in lineup if _price(call, bill, model) <= most]
    return max(smaller, key=lambda model: _price(call, bill, model), default=None)


def _rivals(call: Call, bill: Bill) -> Iterator[str]:
    """Yield the smaller model of the call's provider, and the one nearest in price at each other provider."""
    smaller = _smaller(call, bill)
    if smaller:
        yield smaller
    own_price = _price(call, bill)

    def distance(model: str) -> float:
        price = _price(call, bill, model)
        return abs(price - own_price) / ((price + own_price) or 1)

    book, name = bill.rate_cards.book, bill.priced_name(call) or ""
    for lineup in LINEUPS.values():
        is_own = lineup == lineup_of(name) or book.find(name) in map(book.find, lineup)
        if not is_own:
            yield min(lineup, key=distance)


def _caveats(runs: Sequence[Run], calls: list[Call], costs: _Costs, bill: Bill, model: str) -> Iterator[str]:
    """Yield each known reason why the bill on this model would be another."""
    left_out = sum(not bill.is_priced(call) for run in runs for call in run.billed_calls())
    if left_out:
        yield f"This leaves out {counted(left_out, 'unpriced call')}."
    window = bill.rate_cards.book.require(model).model.context_window
    if window:
        too_long = sum(call.usage.input_tokens > window for call in calls)
        if too_long:
            yield f"Its window of {tokens(window)} tokens is too small for {counted(too_long, 'prompt')}."
    least_usd = _WORTH_SAYING * sum(map(bill.usd, calls))
    write_usd = _missing_writes_usd(calls, costs, bill, model)
    if write_usd > least_usd:
        yield f"It charges for cache writes, which the log does not count: add up to {dollars(write_usd)}."
    long_usd = _other_lifetime_usd(calls, costs, bill, model)
    if long_usd > least_usd:
        yield f"Its long cache lifetime is not the logged one: with its short one, take off up to {dollars(long_usd)}."
    reasoning = reasoning_caveat(runs, bill, model)
    if reasoning:
        yield reasoning


def _missing_writes_usd(calls: list[Call], costs: _Costs, bill: Bill, model: str) -> float:
    """Return what `model` would add for writing the fresh tokens of calls whose own cache is written for free."""
    cached_models = {call.model for call in calls if call.usage.cache_read_tokens}
    writing_models = {call.model for call in calls if call.usage.cache_write_tokens}
    usd = 0.0
    for call in calls:
        if call.model in cached_models and call.model not in writing_models:
            written = replace(call.usage, cache_write_tokens=call.usage.fresh_tokens)
            usd += max(0.0, bill.cost(call, written, model) - costs[call])
    return usd


def _other_lifetime_usd(calls: list[Call], costs: _Costs, bill: Bill, model: str) -> float:
    """Return the premium that `model` charges on long writes, where they would buy another lifetime than they did."""
    usd = 0.0
    for call in calls:
        if not call.usage.long_write_tokens:
            continue
        own, other = bill.cache_terms(call), bill.cache_terms(call, model)
        if own and other and own.long_lifetime_s != other.long_lifetime_s:
            short = replace(call.usage, long_write_tokens=0)
            usd += max(0.0, costs[call] - bill.cost(call, short, model))
    return usd
