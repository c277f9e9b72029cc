"""What stands beside the headline saving: its interval, its ceiling and its projection."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple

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
    """The bill at a given number of runs a day."""

    runs_per_day: float
    daily_usd_before: float
    daily_usd_after: float
    monthly_usd_before: float
    monthly_usd_after: float


class _TaskSums(Struct):
    calls: float = 0.0
    usd: float = 0.0
    saved_calls: float = 0.0
    saved_usd: float = 0.0


def interval_of(agents: Sequence[AgentFindings], totals: Totals, bill: Bill) -> Interval | None:
    """Bootstrap the headline: resample whole tasks, and scale each resample's saved share to the real bill."""
    if not any(agent.outcomes for agent in agents):
        return None
    tasks: dict[tuple[str, str], _TaskSums] = defaultdict(_TaskSums)
    for found in agents:
        for run in found.agent.runs:
            task = tasks[found.agent.name, found.units.get(run.id, "")]
            task.calls += len(run.calls) + len(run.side_calls)
            task.usd += bill.run_usd(run)
        for outcome in found.outcomes:
            task, saved = tasks[found.agent.name, outcome.task], outcome.savings
            task.saved_calls += saved.calls
            task.saved_usd += saved.usd
    saved_calls, saved_usd = [], []
    for sums in resampled_sums([astuple(tasks[key]) for key in sorted(tasks)]):
        drawn = _TaskSums(*sums)
        saved_calls.append(_scaled(totals.calls, drawn.saved_calls, drawn.calls))
        saved_usd.append(_scaled(totals.cost_usd, drawn.saved_usd, drawn.usd))
    low, high = central_interval(saved_calls)
    return Interval((round(low), round(high)), central_interval(saved_usd))


def _scaled(total: float, part: float, whole: float) -> float:
    return total * part / whole if whole else 0.0


def ceiling_of(traces: PricedTraces, outcomes: dict[str, Outcome]) -> Savings:
    """Return the saving if every call that needed nothing new were gone too, with no misfire and no early fetch."""
    total = Savings()
    for run in traces.runs:
        gone = set(calls_on_hand(run))
        if run.id in outcomes:
            gone.update(outcomes[run.id].played.removed)
        if gone:
            total += savings(run, map(DropCall, gone), traces.bill)
    return total


def project(totals: Totals, saved: Savings, runs_per_day: float) -> Projection:
    """Scale the mean run's cost, before and after the saving, to a day and a month."""
    before = totals.cost_usd / totals.runs * runs_per_day
    after = (totals.cost_usd - saved.usd) / totals.runs * runs_per_day
    return Projection(runs_per_day, before, after, before * DAYS_PER_MONTH, after * DAYS_PER_MONTH)
