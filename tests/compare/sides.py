"""Synthetic sides of a comparison, and plans for them."""

import msgspec

from tests.sessions import analyzer_for
from tokentax.compare.side import SavedPlan, side_of
from tokentax.report.build import build_report


def side(runs):
    """Return the runs as a side with no plan of its own."""
    return msgspec.structs.replace(side_of(build_report(analyzer_for(runs))), plan=None)


def plan_data(cost_usd, calls, *changes, spread=0.0):
    """Each change is a kind, a value, the share of the bill that it saves, and perhaps an agent."""
    rows = []
    for kind, value, share, *agent in changes:
        name = agent[0] if agent else "claude-code"
        rows.append({"kind": kind, "agent": name, "value": value, "summary": f"Set {kind}.", "usd": share * cost_usd})
    usd = sum(row["usd"] for row in rows)
    plan = {"usd": usd, "low_usd": usd - spread * cost_usd, "high_usd": usd + spread * cost_usd, "changes": rows}
    return {"totals": {"cost_usd": cost_usd, "calls": calls}, "plan": plan}


def plan_for(base, *changes, spread=0.0):
    cost_usd = sum(run.cost_usd for run in base.runs)
    return msgspec.convert(plan_data(cost_usd, base.totals.calls, *changes, spread=spread), SavedPlan)
