"""What stands beside the headline saving: its interval, its ceiling and its projection."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from tokentax.analysis.totals import Totals
from tokentax.analysis.traces import PricedTraces
from tokentax.backtest.score import Outcome
from tokentax.mine.ceiling import calls_on_hand
from tokentax.mine.findings import AgentFindings
from tokentax.prices import Bill
from tokentax.replay import Savings, savings
from tokentax.replay.edits import DropCall
from tokentax.stats import central_interval, resampled_sums

DAYS_PER_MONTH = 30


class Interval(Struct, frozen=True):
    """Where the saving would lie, 19 times in 20, on another sample of tasks with the same bill."""

    calls: tuple[int, int]
    usd: tuple[float, float]


class Projection(Struct, frozen=True):
    runs_per_day: float
    daily_usd_before: float
    daily_usd_after: float
    monthly_usd_before: float
    monthly_usd_after: float


def interval_of(agents: Sequence[AgentFindings], totals: Totals, bill: Bill) -> Interval | None:
    """Resamples whole tasks, and scales each resample's saved share to the real bill."""
    if not any(agent.outcomes for agent in agents):
        return None
    rows: dict[tuple[str, str], list[float]] = defaultdict(lambda: [0.0] * 4)
    for found in agents:
        for run in found.agent.runs:
            row = rows[found.agent.name, found.units.get(run.id, "")]
            row[0] += len(run.calls) + len(run.side_calls)
            row[1] += bill.run_usd(run)
        for outcome in found.outcomes:
            row, saved = rows[found.agent.name, outcome.task], outcome.savings
            row[2] += saved.calls
            row[3] += saved.usd
    sums = list(resampled_sums([rows[key] for key in sorted(rows)]))
    low, high = central_interval([totals.calls * removed / calls if calls else 0 for calls, _, removed, _ in sums])
    usd = central_interval([totals.cost_usd * saved / cost if cost else 0.0 for _, cost, _, saved in sums])
    return Interval((round(low), round(high)), usd)


def ceiling_of(traces: PricedTraces, outcomes: dict[str, Outcome]) -> Savings:
    """The saving if every call that needed nothing new were gone too, with no misfire and nothing fetched early."""
    total = Savings()
    for run in traces.runs:
        gone = {*calls_on_hand(run), *(outcomes[run.id].played.removed if run.id in outcomes else ())}
        if gone:
            total += savings(run, map(DropCall, gone), traces.bill)
    return total


def project(totals: Totals, saved: Savings, runs_per_day: float) -> Projection:
    before = totals.cost_usd / totals.runs * runs_per_day
    after = (totals.cost_usd - saved.usd) / totals.runs * runs_per_day
    return Projection(runs_per_day, before, after, before * DAYS_PER_MONTH, after * DAYS_PER_MONTH)
