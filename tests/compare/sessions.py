"""Synthetic coding sessions under given settings, as sides of a comparison."""

import msgspec

from tests.prices.builders import BOOK
from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import PricedTraces
from tokentax.compare.side import SavedPlan, side_of
from tokentax.effects import Overrides
from tokentax.prices import make_bill
from tokentax.report.build import build_report
from tokentax.table.records import Action, Call, CallTable, Run, ToolDefinition, Usage


def session(
    number,
    steps=12,
    opening=10_000,
    compact_at=None,
    by_hand=(),
    hour=False,
    model="claude-sonnet-4-6",
    tools=("Bash", "Workflow"),
    result_tokens=10_000,
    cap=None,
    parent=None,
    harness="claude-code",
):
    """Each step runs one command. A compaction, at the threshold or before a step in `by_hand`, starts again."""
    calls, prompt, cached = [], opening, 0
    for step in range(steps):
        reset = None
        if step in by_hand or (compact_at and prompt >= compact_at):
            prompt, cached, reset = opening, 0, "compaction"
        text, size = "ok", result_tokens
        if cap and size > cap:
            text, size = f"Warning: truncated output (original token count: {size})", cap
        action = Action(f"{number}-{step}", "Bash", f"$ job{number}x{step}", {}, "unknown", text, 4 * size)
        usage = Usage(prompt, 100, cached, prompt - cached, prompt - cached if hour else 0)
        calls.append(Call("log", step, model=model, usage=usage, time=1.79e9 + step, actions=(action,), reset=reset))
        prompt, cached = prompt + 100 + size, prompt
    name = f"sub-{number}" if parent else f"run-{number}"
    offered = tuple(map(ToolDefinition, tools))
    return Run(name, harness, "log", calls=tuple(calls), parent_id=parent, task=f"task-{number}", tools=offered)


def sessions(count=5, first=0, **settings):
    return [session(number, **settings) for number in range(first, first + count)]


def subagents(count=5, **settings):
    return [session(number, steps=2, parent=f"run-{number}", **settings) for number in range(count)]


def side(runs):
    """Return the runs as a side with no plan of its own."""
    bill = make_bill(runs, BOOK)
    tasks = {run.id: run.task for run in runs}
    traces = PricedTraces(CallTable(bill.runs), bill, Settings(), Overrides((), (), ()), tasks, [])
    return msgspec.structs.replace(side_of(build_report(Analyzer(traces))), plan=None)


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
