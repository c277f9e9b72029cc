"""Put a cost on every call: at list price where the model is known, else from what the log says it cost."""

import math
from collections import defaultdict

from tokentax.prices.bill import Bill
from tokentax.prices.book import PriceBook
from tokentax.prices.fit import TYPICAL, fit_rates
from tokentax.prices.infer import infer_cache
from tokentax.prices.ledger import Charge, logged_charges
from tokentax.prices.meter import CacheTerms
from tokentax.prices.notes import assumption_notes, host_notes, unlisted_notes
from tokentax.prices.reconcile import difference_note
from tokentax.table.records import Call, Run


def make_bill(runs: list[Run], book: PriceBook, model: str | None = None) -> Bill:
    """Price every billed call. The bill is for its own `runs`, in which cached shares may have been inferred.

    `model` reprices every call and keeps its split into cached and fresh tokens.
    """
    if model is not None:
        book.require(model)
    bill = Bill(book, model)
    charges = logged_charges(runs)
    inferred = infer_cache(charges, bill)
    if inferred:
        runs = [run.with_calls(lambda call: inferred.get(call, call)) for run in runs]
        charges = logged_charges(runs)
    bill.runs = runs
    listed: list[Call] = []
    unlisted: list[Call] = []
    for run in runs:
        for call in run.billed_calls():
            if bill.meter(call) is None:
                unlisted.append(call)
            else:
                listed.append(call)
                bill.costs[call] = bill.cost(call, call.usage)
    if unlisted:
        _use_logged_costs(charges, bill)
        _observe_caches(unlisted, bill)
    if charges:
        bill.logged_cost_usd = math.fsum(charge.usd for charge in charges)
    bill.notes += unlisted_notes(unlisted, bill)
    bill.notes += assumption_notes(listed, set(inferred.values()), bill)
    bill.notes += host_notes(listed, bill)
    if difference := difference_note(charges, bill):
        bill.notes.append(difference)
    return bill


def _use_logged_costs(charges: list[Charge], bill: Bill) -> None:
    """Share what is left of each charge, after its calls at list price, between its other calls."""
    by_model: dict[str | None, list[Charge]] = defaultdict(list)
    remainders = []
    for charge in charges:
        unlisted = [call for call in charge.calls if not bill.is_priced(call)]
        usd = charge.usd - sum(bill.usd(call) for call in charge.calls)
        if unlisted and usd > 0:
            remainders.append(Charge(usd, unlisted))
            if all(call.model == unlisted[0].model for call in unlisted):
                by_model[unlisted[0].model].append(remainders[-1])
    bill.fitted_rates = {model: rates for model, own in by_model.items() if (rates := fit_rates(own))}
    for charge in remainders:
        weights = [bill.fitted_rates.get(call.model, TYPICAL).cost(call.usage) for call in charge.calls]
        total = sum(weights)
        for call, weight in zip(charge.calls, weights, strict=True):
            bill.costs[call] = charge.usd * (weight / total if total else 1 / len(weights))


def _observe_caches(unlisted: list[Call], bill: Bill) -> None:
    writers = {call.model for call in unlisted if call.usage.cache_write_tokens}
    readers = {call.model for call in unlisted if call.usage.cache_read_tokens}
    for model in writers | readers:
        rates = bill.fitted_rates.get(model, TYPICAL)
        if rates.cache_read < 0.99 * rates.input:
            charges_writes = model in writers and rates.cache_write > 1.01 * rates.input
            bill.observed_caches[model] = CacheTerms(None, None, charges_writes, 0)
