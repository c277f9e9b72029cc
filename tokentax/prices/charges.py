"""What the logs say was spent, which calls each figure covers, and the rates that would explain those figures."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeGuard

from msgspec import Struct

from tokentax.prices.rates import FALLBACK_RATES, Rates
from tokentax.prices.schema import RATE_NAMES
from tokentax.stats import least_squares
from tokentax.table.records import Call, Run, lineage

_MAX_SAMPLES = 500
_FIT_TOLERANCE = 0.01


class Charge(Struct, gc=False):
    """A logged amount: one call's, or the total of a run and its subagents."""

    usd: float
    calls: list[Call]


def calls_in(charges: Iterable[Charge]) -> Iterator[Call]:
    for charge in charges:
        yield from charge.calls


def total_usd(charges: Iterable[Charge]) -> float:
    return math.fsum(charge.usd for charge in charges)


def logged_charges(runs: list[Run]) -> list[Charge]:
    """Return every logged dollar once. No call is in two charges."""
    by_id = {run.id: run for run in runs}
    charges = []
    totals: dict[Run, Charge] = {}
    for run in runs:
        total = payer = None
        for payer in lineage(run, by_id):
            if _is_amount(payer.logged_cost_usd):
                total = totals.setdefault(payer, Charge(payer.logged_cost_usd, []))
                break
        for call in run.billed_calls():
            usd = call.logged_cost_usd
            if _is_amount(usd):
                charges.append(Charge(usd, [call]))
                if total and payer is run:
                    total.usd = max(total.usd - usd, 0.0)
            elif total:
                total.calls.append(call)
    return charges + [total for total in totals.values() if total.calls]


def _is_amount(usd: float | None) -> TypeGuard[float]:
    return usd is not None and usd >= 0 and math.isfinite(usd)


def fit_rates(charges: list[Charge]) -> Rates | None:
    """Return the least-squares rates, if the charges determine them and they explain the charges to within 1%."""
    # Sorted, so that the sample does not depend on the order of the files.
    stride = len(charges) // _MAX_SAMPLES + 1
    sample = sorted(charges, key=lambda charge: charge.usd)[::stride]
    total = _tokens_by_rate(calls_in(sample))
    used = [name for name in RATE_NAMES if total[name]]
    if "input" not in used or len(sample) < 2 * len(used):
        return None

    rows = []
    amounts = []
    for charge in sample:
        counts = _tokens_by_rate(charge.calls)
        rows.append([counts[name] for name in used])
        amounts.append(charge.usd)
    solution = least_squares(rows, amounts)
    if solution is None:
        return None
    fitted = dict(zip(used, solution, strict=True))
    if fitted["input"] <= 0 or min(solution) < -_FIT_TOLERANCE * fitted["input"]:
        return None
    scale = fitted["input"] / FALLBACK_RATES.input
    for name in RATE_NAMES:
        rate = fitted.get(name, getattr(FALLBACK_RATES, name) * scale)
        fitted[name] = max(rate, 0.0)
    rates = Rates(**fitted)

    error = sum(abs(_cost_at(rates, charge) - charge.usd) for charge in sample)
    if error > _FIT_TOLERANCE * total_usd(sample):
        return None
    return rates


def _tokens_by_rate(calls: Iterable[Call]) -> dict[str, int]:
    counts = dict.fromkeys(RATE_NAMES, 0)
    for call in calls:
        usage = call.usage
        counts["input"] += usage.fresh_tokens
        counts["output"] += usage.output_tokens
        counts["cache_read"] += usage.cache_read_tokens
        counts["cache_write"] += usage.cache_write_tokens - usage.long_write_tokens
        counts["cache_write_long"] += usage.long_write_tokens
    return counts


def _cost_at(rates: Rates, charge: Charge) -> float:
    return sum(rates.cost(call.usage) for call in charge.calls)
