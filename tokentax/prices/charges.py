"""What the logs say was spent, and which calls each figure covers."""

import math
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple

from tokentax.prices.rates import Rates
from tokentax.stats import least_squares
from tokentax.table.records import Call, Run


class Charge(Struct, gc=False):
    """A logged amount: one call's, or the total of a run and its subagents."""

    usd: float
    calls: list[Call]


def logged_charges(runs: list[Run]) -> list[Charge]:
    """Every logged dollar once. No call is in two charges."""
    by_id = {run.id: run for run in runs}
    charges = []
    totals: dict[int, Charge] = {}
    for run in runs:
        total = None
        for payer in _lineage(run, by_id):
            if (usd := _amount(payer.logged_cost_usd)) is not None:
                total = totals.setdefault(id(payer), Charge(usd, []))
                break
        for call in run.billed_calls():
            if (usd := _amount(call.logged_cost_usd)) is not None:
                charges.append(Charge(usd, [call]))
                if total and payer is run:
                    total.usd = max(total.usd - usd, 0.0)
            elif total:
                total.calls.append(call)
    return [*charges, *(total for total in totals.values() if total.calls)]


def _lineage(run: Run, by_id: dict[str, Run]) -> Iterator[Run]:
    """The run and its ancestors, nearest first. A log whose parents form a loop still ends."""
    seen = set()
    current: Run | None = run
    while current and current.id not in seen:
        yield current
        seen.add(current.id)
        current = by_id.get(current.parent_id) if current.parent_id else None


def _amount(usd: float | None) -> float | None:
    return usd if usd is not None and 0 <= usd < math.inf else None


FALLBACK_RATES = Rates(input=3e-6, output=15e-6, cache_read=0.3e-6, cache_write=3.75e-6, cache_write_long=6e-6)
"""Stands in where only the proportions between kinds of token matter."""

_MAX_SAMPLES = 500
_FIT_TOLERANCE = 0.01


def fit_rates(charges: list[Charge]) -> Rates | None:
    """The least-squares rates, if the charges determine them and they explain the charges to within 1%."""
    # Sorted, so that the sample does not depend on the order of the files.
    sample = sorted(charges, key=lambda charge: charge.usd)[:: len(charges) // _MAX_SAMPLES + 1]
    rows = [_tokens_by_kind(charge) for charge in sample]
    used = [kind for kind in range(5) if any(row[kind] for row in rows)]
    if 0 not in used or len(rows) < 2 * len(used):
        return None
    solution = least_squares([[row[kind] for kind in used] for row in rows], [charge.usd for charge in sample])
    if solution is None or solution[0] <= 0 or min(solution) < -_FIT_TOLERANCE * solution[0]:
        return None
    scale = solution[0] / FALLBACK_RATES.input
    typical = astuple(FALLBACK_RATES)[:5]
    fitted = dict(zip(used, solution, strict=True))
    rates = Rates(*(max(fitted.get(kind, rate * scale), 0.0) for kind, rate in enumerate(typical)))
    error = sum(abs(sum(rates.cost(call.usage) for call in charge.calls) - charge.usd) for charge in sample)
    return rates if error <= _FIT_TOLERANCE * sum(charge.usd for charge in sample) else None


def _tokens_by_kind(charge: Charge) -> list[int]:
    """In the order of the fields of `Rates`."""
    counts = [
        (
            usage.fresh_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens - usage.long_write_tokens,
            usage.long_write_tokens,
        )
        for usage in (call.usage for call in charge.calls)
    ]
    return [sum(column) for column in zip(*counts, strict=True)]
