"""Say where a bill rests on something other than logged tokens at list price, and why it differs from the logs'."""

import math
from collections import Counter
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from tokentax.figures import counted, dollars, tokens
from tokentax.prices.bill import Bill
from tokentax.prices.book import host_in
from tokentax.prices.charges import Charge, calls_in, fit_rates, total_usd
from tokentax.table.records import Call, Run

_MAX_NAMED = 3
_MAX_NAME_CHARS = 60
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


def unlisted_notes(calls: list[Call], bill: Bill) -> list[str]:
    """Describe the calls whose model has no price list."""
    notes = []
    logged: Counter[str | None] = Counter()
    unpriced: Counter[str | None] = Counter()
    for call in calls:
        if bill.is_priced(call):
            logged[call.model] += 1
        else:
            unpriced[call.model or None] += 1
    nameless = unpriced.pop(None, 0)
    if nameless:
        notes.append(f"No price for {_calls(nameless)} with no logged model: name it with --model.")
    ranked = sorted(unpriced.items(), key=lambda item: (-item[1], item[0]))
    for name, count in ranked[:_MAX_NAMED]:
        close = bill.rate_cards.book.closest(str(name))
        hint = f"; closest known: {', '.join(close)}" if close else ""
        notes.append(f"No price for {_shown(name)} ({_calls(count)}{hint}): use --prices FILE or --model.")
    others = sum(count for _, count in ranked[_MAX_NAMED:])
    if others:
        notes.append(f"No price for {_calls(others)} to other models.")
    if logged:
        notes.append(f"The logged cost is used for {_calls(logged.total())} with no list price ({_names(logged)}).")
    return notes


def assumption_notes(calls: list[Call], inferred: set[Call], bill: Bill) -> list[str]:
    """Describe what was assumed about calls at list price. The `inferred` got their cached share from their cost."""
    from_cost = uncached = undated = 0
    tiers: Counter[str | None] = Counter()
    for call in calls:
        if not call.cache_logged:
            if call in inferred:
                if call.usage.cache_read_tokens or call.usage.cache_write_tokens:
                    from_cost += 1
            elif bill.cache_terms(call):
                uncached += 1
        if call.time is not None and not call.service_tier:
            continue
        rate_card = bill.rate_card(call)
        if rate_card and call.time is None and rate_card.depends_on_time(call.usage):
            undated += 1
        if rate_card and not rate_card.knows_tier:
            tiers[call.service_tier] += 1
    sentences = [
        (from_cost, "The cached share of {} is inferred from the logged cost."),
        (uncached, "No caching is assumed for {} with no cache detail, so the real bill may be lower."),
        (undated, "Today's standard rates are used for {} with no timestamp; the model's price varies with time."),
    ]
    notes = [sentence.format(_calls(count)) for count, sentence in sentences if count]
    if tiers:
        notes.append(f"Standard rates are used for {_calls(tiers.total())} at an unlisted tier ({_names(tiers)}).")
    return notes


def host_notes(calls: list[Call], bill: Bill) -> list[str]:
    """Describe the calls at list price that somebody other than the model's maker served."""
    hosts: Counter[str | None] = Counter()
    for name, count in Counter(bill.model or call.model for call in calls).items():
        if name and host_in(name) and bill.rate_cards.book.is_bundled(name):
            hosts[host_in(name)] += count
    if not hosts:
        return []
    return [f"The host's own rates ({_names(hosts)}) may differ for {_calls(hosts.total())}: give them with --prices."]


def repricing_notes(bill: Bill) -> list[str]:
    """Describe what a bill on another model charges for, and that model would not."""
    caveat = bill.model and reasoning_caveat(bill.runs, bill, bill.model)
    return [caveat] if caveat else []


def reasoning_caveat(runs: Iterable[Run], bill: Bill, model: str) -> str | None:
    """Say how much reasoning the priced calls would be charged for on `model`, if that model does not reason."""
    listing = bill.rate_cards.book.require(model)
    if listing.model.reasoning:
        return None
    count, usd = 0, 0.0
    for run in runs:
        for call in run.billed_calls():
            usage = call.usage
            if usage.reasoning_tokens and bill.is_priced(call):
                without = replace(usage, output_tokens=usage.output_tokens - usage.reasoning_tokens)
                count += usage.reasoning_tokens
                usd += bill.cost(call, usage, model) - bill.cost(call, without, model)
    if not count:
        return None
    return (
        f"{_shown(listing.name)} does not reason, yet {dollars(usd)} of its figure is for"
        f" {tokens(count)} logged reasoning tokens."
    )


def difference_notes(charges: list[Charge], bill: Bill) -> list[str]:
    """Give our total and the logs' if they are over 1% apart, with the reason if one reproduces the logged figure."""
    priced = [charge for charge in charges if all(map(bill.is_priced, charge.calls))]
    logged = total_usd(priced)
    ours = math.fsum(map(bill.usd, calls_in(priced)))
    if _agree(ours, logged):
        return []
    figures = f"The logs say {_dollars(logged)}; the same calls come to {_dollars(ours)}"
    if bill.model and _is_repriced(priced, bill.model, bill):
        return [f"{figures} repriced as {bill.model}."]
    for cause, as_seen in _CAUSES.items():
        if _agree(_total_as_seen(as_seen, priced, bill), logged):
            return [f"{figures} at list price. The logged figure matches ours {cause}."]
    return [f"{figures} at list price.{_other_rates(priced, bill)}"]


def _models_in(charges: list[Charge]) -> set[str | None]:
    return {call.model for call in calls_in(charges)}


def _is_repriced(charges: list[Charge], model: str, bill: Bill) -> bool:
    book = bill.rate_cards.book
    return any(book.find(name) is not book.find(model) for name in _models_in(charges) if name)


def _total_as_seen(as_seen: Callable[[Call], Call], charges: list[Charge], bill: Bill) -> float:
    """Price the charges as a harness may have seen their calls.

    Logs of several harnesses may be mixed, so charges that already agree are left alone.
    """
    total = 0.0
    for charge in charges:
        ours = bill.charge_usd(charge)
        if not _agree(ours, charge.usd):
            ours = sum(_cost_as(as_seen(call), call, bill) for call in charge.calls)
        total += ours
    return total


def _cost_as(seen: Call, call: Call, bill: Bill) -> float:
    """Return the list price of `seen`. A call with no list price keeps its logged cost."""
    return bill.cost(seen, seen.usage) if bill.rate_card(seen) else bill.usd(call)


def _other_rates(charges: list[Charge], bill: Bill) -> str:
    """Name the rates that the log was priced at, if one model accounts for the gap and some rates fit it."""
    models = _models_in([charge for charge in charges if not _agree(bill.charge_usd(charge), charge.usd)])
    if len(models) != 1:
        return ""
    rates = fit_rates([charge for charge in charges if _models_in([charge]) == models])
    if not rates:
        return ""
    return (
        f" The logged costs fit ${rates.input * 1e6:.3g} input and ${rates.output * 1e6:.3g} output per million tokens:"
        " if you pay those rates, give them with --prices."
    )


def _agree(ours: float, logged: float) -> bool:
    return abs(ours - logged) <= _TOLERANCE * logged


def _calls(count: int) -> str:
    return counted(count, "call")


def _names(counts: Counter[str | None]) -> str:
    names = sorted(map(_shown, counts))
    listed = ", ".join(names[:_MAX_NAMED])
    if len(names) > _MAX_NAMED:
        return f"{listed} and others"
    return listed


def _shown(name: str | None) -> str:
    """Cut a name from a log to one printable line."""
    if not name:
        return "no model logged"
    return "".join(filter(str.isprintable, name[:_MAX_NAME_CHARS]))


def _dollars(usd: float) -> str:
    """Write dollars with enough digits to show a gap of 1%."""
    decimals = 2
    if 0 < usd < 1:
        decimals -= math.floor(math.log10(usd))
    return f"${usd:,.{decimals}f}"
