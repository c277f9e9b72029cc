"""Synthetic coding sessions under given settings. Each step runs one command, with a reply of 100 tokens."""

from tests.prices.builders import BOOK
from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import PricedTraces
from tokentax.effects import Overrides
from tokentax.prices import make_bill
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
    pauses=(),
    uses=(),
):
    """A compaction, at the threshold or before a step in `by_hand`, starts again from the opening.

    Ten minutes pass before each step in `pauses`. `uses` maps steps to the tool that they call in place of Bash.
    `result_tokens` may be a list, with one size for each step.
    """
    calls, prompt, cached, time = [], opening, 0, 1.79e9
    sizes = result_tokens if isinstance(result_tokens, list) else [result_tokens] * steps
    for step, size in enumerate(sizes):
        reset = None
        if step in by_hand or (compact_at and prompt >= compact_at):
            prompt, cached, reset = opening, 0, "compaction"
        if step in pauses:
            time, cached = time + 600, cached if hour else 0
        text = "ok"
        if cap and size > cap:
            text, size = f"Warning: truncated output (original token count: {size})", cap
        action = Action(f"{number}-{step}", "Bash", f"$ job{number}x{step}", {}, "unknown", text, 4 * size)
        if step in uses:
            action = Action(action.id, uses[step], uses[step], {"step": action.id}, "safe", text, 4 * size)
        usage = Usage(prompt, 100, cached, prompt - cached, prompt - cached if hour else 0)
        calls.append(Call("log", step, model=model, usage=usage, time=time + step, actions=(action,), reset=reset))
        prompt, cached = prompt + 100 + size, prompt
    name = f"sub-{number}" if parent else f"run-{number}"
    offered = tuple(ToolDefinition(tool) if isinstance(tool, str) else tool for tool in tools)
    return Run(name, harness, "log", calls=tuple(calls), parent_id=parent, task=f"task-{number}", tools=offered)


def sessions(count=5, first=0, **settings):
    return [session(number, **settings) for number in range(first, first + count)]


def subagents(count=5, steps=2, **settings):
    return [session(number, steps, parent=f"run-{number}", **settings) for number in range(count)]


def analyzer_for(runs):
    bill = make_bill(runs, BOOK)
    tasks = {run.id: run.task for run in runs}
    return Analyzer(PricedTraces(CallTable(bill.runs), bill, Settings(), Overrides((), (), ()), tasks, []))
