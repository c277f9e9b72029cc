"""Rates for a model that has no price list, worked out from what its calls were charged."""

from tokentax.prices.ledger import Charge
from tokentax.prices.meter import Rates
from tokentax.stats import least_squares

TYPICAL = Rates(input=3e-6, output=15e-6, cache_read=0.3e-6, cache_write=3.75e-6, cache_write_long=6e-6)
"""Stands in where only the proportions between kinds of token matter."""

_MAX_SAMPLES = 500
_TOLERANCE = 0.01


def fit_rates(charges: list[Charge]) -> Rates | None:
    """The least-squares rates, if the charges determine them and they explain the charges to within 1%."""
    # Sorted, so that the sample does not depend on the order of the files.
    sample = sorted(charges, key=lambda charge: charge.usd)[:: len(charges) // _MAX_SAMPLES + 1]
    rows = [_tokens_by_kind(charge) for charge in sample]
    used = [kind for kind in range(5) if any(row[kind] for row in rows)]
    if 0 not in used or len(rows) < 2 * len(used):
        return None
    solution = least_squares([[row[kind] for kind in used] for row in rows], [charge.usd for charge in sample])
    if solution is None or solution[0] <= 0 or min(solution) < -_TOLERANCE * solution[0]:
        return None
    scale = solution[0] / TYPICAL.input
    typical = (TYPICAL.input, TYPICAL.output, TYPICAL.cache_read, TYPICAL.cache_write, TYPICAL.cache_write_long)
    fitted = dict(zip(used, solution, strict=True))
    rates = Rates(*(max(fitted.get(kind, rate * scale), 0.0) for kind, rate in enumerate(typical)))
    error = sum(abs(sum(rates.cost(call.usage) for call in charge.calls) - charge.usd) for charge in sample)
    return rates if error <= _TOLERANCE * sum(charge.usd for charge in sample) else None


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
