"""Say, in short sentences, where a bill rests on something other than logged tokens at list price."""

from collections import Counter

from tokentax.figures import counted
from tokentax.prices.bill import Bill
from tokentax.prices.names import host_in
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
        close = bill.meters.book.closest(str(name))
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
        if (call.time is None or call.service_tier) and (meter := bill.meter(call)):
            undated += call.time is None and meter.depends_on_time(call.usage)
            if not meter.knows_tier:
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
        if name and host_in(name) and bill.meters.book.is_bundled(name):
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
