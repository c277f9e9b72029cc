"""A setup's cost against its compaction threshold."""

from collections.abc import Iterable

from tokentax.planning.model import Curve, Point
from tokentax.planning.pricer import DOUBLED, EXPECTED, HALVED, Pricer


def curve_of(pricer: Pricer, thresholds: Iterable[int], chosen: int | None) -> Curve:
    """Replay the sample at each threshold, with nothing else changed, and scale it to the setup's bill."""
    setup = pricer.setup
    points = []
    for threshold in sorted(thresholds):
        priced = [pricer.total(setup.sample, {"compaction": threshold}, each) for each in (EXPECTED, HALVED, DOUBLED)]
        costs = [setup.usd - each.usd * setup.sample_scale for each in priced]
        compactions = round(priced[0].compactions * setup.sample_scale)
        points.append(Point(threshold, costs[0], min(costs), max(costs), compactions))
    logged = sum(map(len, pricer.compactions.values()))
    return Curve(setup.name, setup.usd, logged, chosen, tuple(points))
