"""Add up the bill: as a whole, by what was re-read, and by model, day, project or harness."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from msgspec import Struct

from tokentax.analysis.traces import PricedTraces
from tokentax.table.records import Call, Run


class Totals(Struct, frozen=True):
    runs: int
    """A subagent counts with the run that started it."""
    calls: int
    input_tokens: int
    """Whole prompts, cache included."""
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    """Reasoning included."""
    cost_usd: float
    logged_cost_usd: float | None
    unpriced_calls: int
    estimated_calls: int
    tool_calls: int
    reread_tokens: int
    """Input that the previous call of the run had already read."""
    reread_usd: float
    calls_with_logged_cost: int
    """The calls that `logged_cost_usd` covers."""


class Slice(Struct, frozen=True):
    """One row of a breakdown."""

    key: str
    runs: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float


def totals_of(traces: PricedTraces) -> Totals:
    calls = [call for run in traces.runs for call in run.billed_calls()]
    rereads = [
        (call, tokens) for run in traces.runs for call, tokens in zip(run.calls, reread_tokens(run), strict=True)
    ]
    return Totals(
        runs=len(set(traces.roots.values())),
        calls=len(calls),
        input_tokens=sum(call.usage.input_tokens for call in calls),
        cache_read_tokens=sum(call.usage.cache_read_tokens for call in calls),
        cache_write_tokens=sum(call.usage.cache_write_tokens for call in calls),
        output_tokens=sum(call.usage.output_tokens for call in calls),
        cost_usd=sum((traces.bill.usd(call) for call in calls), 0.0),
        logged_cost_usd=traces.bill.logged_cost_usd,
        calls_with_logged_cost=_calls_with_logged_cost(traces),
        unpriced_calls=sum(not traces.bill.is_priced(call) for call in calls),
        estimated_calls=sum(call.estimated for call in calls),
        tool_calls=sum(len(call.actions) + sum(map(len, call.rule_turns)) for call in calls),
        reread_tokens=sum(tokens for _, tokens in rereads),
        reread_usd=sum((traces.bill.parts(call).up_to(tokens, call.usage) for call, tokens in rereads if tokens), 0.0),
    )


def _calls_with_logged_cost(traces: PricedTraces) -> int:
    totalled = {run.id for run in traces.runs if run.logged_cost_usd is not None}
    return sum(
        call.logged_cost_usd is not None or run.id in totalled or traces.roots[run.id] in totalled
        for run in traces.runs
        for call in run.billed_calls()
    )


def reread_tokens(run: Run) -> Iterator[int]:
    """For each call, how much of its prompt the call before it had read too."""
    before = 0
    for call in run.calls:
        yield 0 if call.reset else min(before, call.usage.input_tokens)
        before = call.usage.input_tokens


def _day(call: Call) -> str | None:
    return None if call.time is None else datetime.fromtimestamp(call.time, UTC).date().isoformat()


_DIMENSIONS: dict[str, Callable[[Run, Call], str | None]] = {
    "model": lambda _, call: call.model,
    "day": lambda _, call: _day(call),
    "project": lambda run, _: run.project,
    "harness": lambda run, _: run.harness,
}


def breakdown(traces: PricedTraces, dimension: str) -> list[Slice]:
    """Days (UTC) in order, and anything else dearest first."""
    calls: dict[str, list[Call]] = defaultdict(list)
    runs: dict[str, set[str]] = defaultdict(set)
    for run in traces.runs:
        for call in run.billed_calls():
            key = _DIMENSIONS[dimension](run, call) or "unknown"
            calls[key].append(call)
            runs[key].add(traces.roots[run.id])
    slices = [
        Slice(
            key,
            len(runs[key]),
            len(group),
            sum(call.usage.input_tokens for call in group),
            sum(call.usage.output_tokens for call in group),
            sum((traces.bill.usd(call) for call in group), 0.0),
        )
        for key, group in sorted(calls.items())
    ]
    return slices if dimension == "day" else sorted(slices, key=lambda row: -row.cost_usd)
