"""Say, in short sentences, where a bill rests on something other than logged tokens at list price."""

import math
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from tokentax.figures import counted
from tokentax.prices.bill import Bill
from tokentax.prices.book import host_in
from tokentax.prices.charges import Charge, fit_rates
from tokentax.table.records import Call

_MAX_NAMED = 3
_MAX_NAME_CHARS = 60


def unlisted_notes(calls: list[Call], bill: Bill) -> list[str]:
    """About the calls whose model has no price list."""
    notes = []
    unpriced = Counter(call.model or None for call in calls if not bill.is_priced(call))
    if nameless := unpriced.pop(None, 0):
        notes.append(f"No price for {_calls(nameless)} with no logged model: name it with --model.")
    ranked = sorted(unpriced.items(), key=lambda item: (-item[1], item[0]))
    for name, count in ranked[:_MAX_NAMED]:
        close = bill.rate_cards.book.closest(str(name))
        hint = f"; closest known: {', '.join(close)}" if close else ""
        notes.append(f"No price for {_shown(name)} ({_calls(count)}{hint}): use --prices FILE or --model.")
    if rest := ranked[_MAX_NAMED:]:
        notes.append(f"No price for {_calls(sum(count for _, count in rest))} to other models.")
    if logged := Counter(call.model for call in calls if bill.is_priced(call)):
        notes.append(f"The logged cost is used for {_calls(logged.total())} with no list price ({_names(logged)}).")
    return notes


def assumption_notes(calls: list[Call], inferred: set[Call], bill: Bill) -> list[str]:
    """About the calls at list price. `inferred` holds those whose cached share came from their cost."""
    from_cost = uncached = undated = 0
    tiers: Counter[str | None] = Counter()
    for call in calls:
        if not call.cache_logged:
            if call in inferred:
                from_cost += bool(call.usage.cache_read_tokens or call.usage.cache_write_tokens)
            else:
                uncached += bill.cache_terms(call) is not None
        if (call.time is None or call.service_tier) and (rate_card := bill.rate_card(call)):
            undated += call.time is None and rate_card.depends_on_time(call.usage)
            if not rate_card.knows_tier:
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
    """About the calls at list price that somebody other than the model's maker served."""
    hosts: Counter[str | None] = Counter()
    for name, count in Counter(bill.model or call.model for call in calls).items():
        if name and host_in(name) and bill.rate_cards.book.is_bundled(name):
            hosts[host_in(name)] += count
    if not hosts:
        return []
    return [f"The host's own rates ({_names(hosts)}) may differ for {_calls(hosts.total())}: give them with --prices."]


def _calls(count: int) -> str:
    return counted(count, "call")


def _names(counts: Counter[str | None]) -> str:
    names = sorted(map(_shown, counts))
    return ", ".join(names[:_MAX_NAMED]) + (" and others" if len(names) > _MAX_NAMED else "")


def _shown(name: str | None) -> str:
    """A name from a log, cut to one printable line."""
    return "".join(filter(str.isprintable, name[:_MAX_NAME_CHARS])) if name else "no model logged"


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
    return bill.cost(seen, seen.usage) if bill.rate_card(seen) else bill.usd(call)


def _repriced(charges: list[Charge], model: str, bill: Bill) -> bool:
    book = bill.rate_cards.book
    names = {call.model for charge in charges for call in charge.calls}
    return any(book.find(name) is not book.find(model) for name in names if name)


def _agree(ours: float, logged: float) -> bool:
    return abs(ours - logged) <= _TOLERANCE * logged


def _dollars(usd: float) -> str:
    """Enough digits to show a gap of 1%."""
    decimals = 2 if usd >= 1 or usd <= 0 else 2 - math.floor(math.log10(usd))
    return f"${usd:,.{decimals}f}"
