"""Judge whether a rule is now wrong more often than chance can explain."""

from typing import NamedTuple

from tokentax.backtest.score import Score
from tokentax.mine.options import MIN_USED_SHARE
from tokentax.rules.store import StoredRule
from tokentax.stats import wilson

_Z_99 = 2.326  # One-sided. A file holds many rules, and any one of them can fail a build.
_REQUIRED_PRECISION = 0.9


class Drift(NamedTuple):
    expected: float
    """The least hit rate that the rule is held to."""
    upper_bound: float
    """The most that its hit rate can be on these runs."""

    @property
    def drifted(self) -> bool:
        return self.upper_bound < self.expected


def judge(stored: StoredRule, score: Score) -> Drift:
    """Both sides get the benefit of the doubt. The sample size is the number of tasks, not of fires."""
    expected = MIN_USED_SHARE if any(link.prefetch for link in stored.rule.links) else _REQUIRED_PRECISION
    if (evidence := stored.evidence) and evidence.fired:
        rate = evidence.hits / evidence.fired
        lower_bound = 1 - _upper_bound(1 - rate, max(1, min(evidence.tasks, evidence.fired)))
        expected = max(lower_bound, min(rate, expected))
    return Drift(expected, _upper_bound(score.hits / score.fired, len(score.tasks)) if score.fired else 1.0)


def _upper_bound(rate: float, size: int) -> float:
    """Wilson's, with the continuity correction that small samples need."""
    return wilson(min(1.0, rate + 1 / (2 * size)), size, _Z_99)[1]
