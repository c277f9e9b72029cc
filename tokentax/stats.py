"""The statistics that tokentax needs, which are too few to justify SciPy."""

from collections.abc import Iterable, Iterator, Sequence
from math import exp, fsum, lgamma, sqrt
from operator import mul
from random import Random
from statistics import NormalDist

Z_95 = 1.645
"""The normal quantile for a one-sided 95% bound."""
Z_99 = 2.326
"""The same for a one-sided 99% bound."""
Z_975 = NormalDist().inv_cdf(0.975)
"""The normal quantile for a two-sided 95% interval."""
RESAMPLES = 1000
_LEVEL = 0.95
_MAX_ROWS = 500
"""More rows are pooled at random into this many, which leaves the spread of their sum as it was."""


def wilson(rate: float, size: int, z: float) -> tuple[float, float]:
    """Return Wilson's lower and upper bound on a rate seen in a sample of this size."""
    weight = z**2 / size
    centre = rate + weight / 2
    spread = sqrt(weight * rate * (1 - rate) + weight**2 / 4)
    return max(0.0, (centre - spread) / (1 + weight)), min(1.0, (centre + spread) / (1 + weight))


def fisher_exact(drawn_hits: int, drawn: int, hits: int, total: int) -> float:
    """Return the chance of `drawn_hits` or more among `drawn` of `total` items, of which `hits` are hits.

    This is Fisher's exact test, one-sided.
    """
    chances = []
    for count in range(drawn_hits, min(drawn, hits) + 1):
        ways = _log_choose(hits, count) + _log_choose(total - hits, drawn - count)
        chances.append(exp(ways - _log_choose(total, drawn)))
    return sum(chances)


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def t_quantile(freedom: int) -> float:
    """Return Student's 97.5th percentile by the Cornish-Fisher series: within 0.2% from 3 degrees of freedom."""
    z = Z_975
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + fsum(term / freedom**power for power, term in enumerate(terms, 1))


def column_sums(rows: Iterable[Sequence[float]]) -> list[float]:
    return list(map(sum, zip(*rows, strict=True)))


def resampled_sums(rows: Sequence[Sequence[float]], seed: int = 0) -> Iterator[list[float]]:
    """Yield the column sums of each bootstrap resample of the rows."""
    random = Random(seed)
    if len(rows) > _MAX_ROWS:
        shuffled = random.sample(rows, len(rows))
        rows = [column_sums(shuffled[start::_MAX_ROWS]) for start in range(_MAX_ROWS)]
    for _ in range(RESAMPLES):
        yield column_sums(random.choices(rows, k=len(rows)))


def central_interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the lowest and highest of the middle 95% of the values."""
    ranked = sorted(values)
    tail = int(len(ranked) * (1 - _LEVEL) / 2)
    return ranked[tail], ranked[-1 - tail]


def least_squares(rows: Sequence[Sequence[float]], targets: Sequence[float]) -> list[float] | None:
    """Return the weights of the columns that best give the targets, or None if one column follows from the others.

    The normal equations are solved by elimination.
    """
    size = len(rows[0])
    columns = [*zip(*rows, strict=True), targets]
    system = []
    for column in columns[:size]:
        system.append([_dot(column, other) for other in columns])
    norms = [system[i][i] for i in range(size)]
    for i in range(size):
        pivot = system[i][i]
        if pivot <= 1e-9 * norms[i]:
            return None
        system[i] = [value / pivot for value in system[i]]
        for other in range(size):
            if other != i:
                factor = system[other][i]
                system[other] = [value - factor * own for value, own in zip(system[other], system[i], strict=True)]
    return [row[size] for row in system]


def _dot(left: Sequence[float], right: Sequence[float]) -> float:
    return float(sum(map(mul, left, right)))
