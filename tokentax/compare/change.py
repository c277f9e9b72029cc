"""Measure the change in cost per run, with a seeded bootstrap interval."""

from collections.abc import Iterable, Sequence
from math import exp, fsum, log, sqrt
from typing import Literal, NamedTuple

from tokentax.compare.model import Change
from tokentax.compare.pairing import Arm, Pairing, Tries
from tokentax.stats import Z_975, central_interval, resampled_sums, t_quantile

MIN_UNITS = 5
"""The fewest tasks, or failing that runs, on each side that give an interval."""
_MAX_LOG_RATIO = 20.0

_Row = tuple[float, float, float, float]
"""Dollars and weight in the base, and then in the new runs."""


class _Design(NamedTuple):
    unit: Literal["tasks", "runs"]
    strata: list[list[_Row]]
    """Each is resampled apart."""
    smallest: int
    """The size of the smallest sample, whose spread resampling understates most."""
    freedom: int


def measure(pairing: Pairing) -> Change:
    base, new = pairing.base, pairing.new
    before, after = (arm.mean(lambda run: run.cost_usd) for arm in (base, new))
    ratio = after / before if before > 0 and after > 0 else None
    design = _by_tasks(base, new) or _by_runs(base, new)
    interval = _interval(design, ratio) if design and ratio else None
    return Change(
        paired=base.paired,
        shared_tasks=pairing.shared_tasks,
        base_runs=base.runs,
        new_runs=new.runs,
        base_usd=before,
        new_usd=after,
        relative=None if ratio is None else ratio - 1,
        interval=interval,
        resampled=design.unit if design and interval else None,
    )


def _sums(arm: Arm, tries: Tries) -> tuple[float, float]:
    weight = arm.weight(tries) if tries else 0.0
    return fsum(run.cost_usd for run in tries) * weight, len(tries) * weight


def _by_tasks(base: Arm, new: Arm) -> _Design | None:
    """Tries of one task are not independent evidence, so a task is drawn whole, with its tries on both sides."""
    fewest = min(sum(map(bool, arm.tasks)) for arm in (base, new))
    if fewest < MIN_UNITS:
        return None
    strata: dict[tuple[bool, bool], list[_Row]] = {}
    for before, after in zip(base.tasks, new.tasks, strict=True):
        strata.setdefault((bool(before), bool(after)), []).append((*_sums(base, before), *_sums(new, after)))
    groups = list(strata.values())
    if min(map(len, groups)) < MIN_UNITS:  # A stratum of one or two would show no spread.
        groups = [[row for group in groups for row in group]]
    return _Design("tasks", groups, fewest, fewest - 1)


def _by_runs(base: Arm, new: Arm) -> _Design | None:
    """For few tasks with repeated tries, such as a nightly job with one prompt. It speaks for those tasks only."""
    fewest = min(len(tries) for arm in (base, new) for tries in arm.tasks if tries)
    if fewest < 2 or min(base.runs, new.runs) < MIN_UNITS:
        return None
    strata: list[list[_Row]] = []
    for arm in (base, new):
        for tries in filter(None, arm.tasks):
            cells = [(run.cost_usd * arm.weight(tries), arm.weight(tries)) for run in tries]
            strata.append([(*cell, 0.0, 0.0) if arm is base else (0.0, 0.0, *cell) for cell in cells])
    freedom = min(sum(len(tries) - 1 for tries in arm.tasks if tries) for arm in (base, new))
    return _Design("runs", strata, fewest, freedom)


def _interval(design: _Design, ratio: float) -> tuple[float, float]:
    """The percentile interval, stretched about the estimate on a log scale.

    Resamples of n units have (n - 1) / n of the true variance, and percentiles take that variance as known. The
    stretch undoes both, which turns the interval for a normal mean into Student's.
    """
    draws = zip(*(resampled_sums(rows, seed) for seed, rows in enumerate(design.strata)), strict=True)
    low, high = central_interval([shift - log(ratio) for shift in _log_ratios(draws)])
    stretch = sqrt(design.smallest / (design.smallest - 1)) * t_quantile(design.freedom) / Z_975
    return ratio * exp(min(low, 0) * stretch) - 1, ratio * exp(max(high, 0) * stretch) - 1


def _log_ratios(draws: Iterable[Sequence[Sequence[float]]]) -> Iterable[float]:
    for strata in draws:
        base_usd, base_weight, new_usd, new_weight = map(sum, zip(*strata, strict=True))
        if not (base_weight and new_weight):
            continue
        if base_usd and new_usd:
            yield log(new_usd / new_weight) - log(base_usd / base_weight)
        else:
            yield _MAX_LOG_RATIO if new_usd else -_MAX_LOG_RATIO
