"""Compare our bill with the logged one, and test the usual reasons for a gap."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from tokentax.prices.bill import Bill
from tokentax.prices.fit import fit_rates
from tokentax.prices.ledger import Charge
from tokentax.table.records import Call

_TOLERANCE = 0.01

_CAUSES: dict[str, Callable[[Call], Call]] = {
    "with 1-hour cache writes at the 5-minute rate": lambda call: replace(
        call, usage=replace(call.usage, long_write_tokens=0)
    ),
    "with no cache rates": lambda call: replace(
        call, usage=replace(call.usage, cache_read_tokens=0, cache_write_tokens=0, long_write_tokens=0)
    ),
    "without web search fees": lambda call: replace(call, web_searches=0),
    "at the standard service tier and region": lambda call: replace(call, service_tier=None, region=None),
    "at the model's first listed prices": lambda call: replace(call, time=0.0),
}
"""Ways in which a harness may have priced a call differently, each as the call that it would have seen."""


def difference_note(charges: list[Charge], bill: Bill) -> str | None:
    """Both totals if they are over 1% apart, with the reason if one reproduces the logged figure."""
    priced = [charge for charge in charges if all(bill.is_priced(call) for call in charge.calls)]
    logged = math.fsum(charge.usd for charge in priced)
    ours = math.fsum(bill.usd(call) for charge in priced for call in charge.calls)
    if _agree(ours, logged):
        return None
    figures = f"The logs say {_dollars(logged)}; the same calls come to {_dollars(ours)}"
    if bill.model and _repriced(priced, bill.model, bill):
        return f"{figures} repriced as {bill.model}."
    for cause, as_seen in _CAUSES.items():
        if _explains(as_seen, priced, logged, bill):
            return f"{figures} at list price. The logged figure matches ours {cause}."
    return f"{figures} at list price.{_other_rates(priced, bill)}"


def _other_rates(charges: list[Charge], bill: Bill) -> str:
    """The rates that the log was priced at, if one model accounts for the gap and some rates fit it."""
    differing = [one for one in charges if not _agree(sum(bill.usd(call) for call in one.calls), one.usd)]
    models = {call.model for charge in differing for call in charge.calls}
    if len(models) != 1:
        return ""
    own = [charge for charge in charges if all(call.model in models for call in charge.calls)]
    if not (rates := fit_rates(own)):
        return ""
    return (
        f" The logged costs fit ${rates.input * 1e6:.3g} input and ${rates.output * 1e6:.3g} output per million tokens:"
        " if you pay those rates, give them with --prices."
    )


def _explains(as_seen: Callable[[Call], Call], charges: list[Charge], logged: float, bill: Bill) -> bool:
    """Whether the gap closes. Logs of several harnesses may be mixed, so charges that already agree are left alone."""
    total = 0.0
    for charge in charges:
        ours = sum(bill.usd(call) for call in charge.calls)
        if not _agree(ours, charge.usd):
            ours = sum(_cost_as(as_seen(call), call, bill) for call in charge.calls)
        total += ours
    return _agree(total, logged)


def _cost_as(seen: Call, call: Call, bill: Bill) -> float:
    """Return the list price of `seen`. A call with no list price keeps its logged cost."""
    return bill.cost(seen, seen.usage) if bill.meter(seen) else bill.usd(call)


def _repriced(charges: list[Charge], model: str, bill: Bill) -> bool:
    book = bill.meters.book
    names = {call.model for charge in charges for call in charge.calls}
    return any(book.find(name) is not book.find(model) for name in names if name)


def _agree(ours: float, logged: float) -> bool:
    return abs(ours - logged) <= _TOLERANCE * logged


def _dollars(usd: float) -> str:
    """Enough digits to show a gap of 1%."""
    decimals = 2 if usd >= 1 or usd <= 0 else 2 - math.floor(math.log10(usd))
    return f"${usd:,.{decimals}f}"
