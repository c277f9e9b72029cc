"""The tail: runs that go on far longer than their agent's others, at the depth where calls cost most."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median_high

from tokentax.advise.fixes import Fix, worded
from tokentax.advise.leak import Leak, Site
from tokentax.figures import counted
from tokentax.mine.agents import Agent
from tokentax.prices import Bill
from tokentax.replay.edits import DropCall
from tokentax.table.records import Run

MIN_RUNS = 5
"""With fewer, there is no telling what is usual."""
MIN_CAP_CALLS = 20
"""No cap is lower than this, or than twice the median run."""
DEARER = 1.1
"""The cost by depth is mentioned if late calls cost this many times the early ones."""


def runaway_runs(agents: Iterable[Agent], bill: Bill) -> Iterator[Leak]:
    """Yield a leak for each agent with a tail of long runs."""
    for agent in agents:
        lengths = {run: len(run.calls) for run in agent.runs if run.calls}
        if len(lengths) < MIN_RUNS:
            continue
        cap = _cap(sorted(lengths.values()))
        past_cap = [run for run in lengths if lengths[run] > cap]
        unattended = [run for run in past_cap if not _is_steered(run, cap)]
        if unattended:
            summary = _summary(list(lengths), unattended, cap, bill, some_steered=unattended != past_cap)
            yield _leak(summary, unattended, cap)


def _cap(lengths: Sequence[int]) -> int:
    """Return a length that spares nine runs in ten, unless that is far beyond what three in four stay within."""
    nine_in_ten = lengths[-1 - len(lengths) // 10]
    three_in_four = lengths[-1 - len(lengths) // 4]
    return max(MIN_CAP_CALLS, 2 * median_high(lengths), min(nine_in_ten, 3 * three_in_four))


def _is_steered(run: Run, cap: int) -> bool:
    """Return whether a person asked for more, making the run long by choice. A run with a verdict was one task."""
    return run.success is None and any(call.user_text is not None for call in run.calls[cap:])


def _leak(summary: str, long: Sequence[Run], cap: int) -> Leak:
    outcomes = Counter(run.success for run in long)
    all_failed = outcomes[False] == len(long)
    if all_failed:
        price = "none of them succeeded"
    elif outcomes[True]:
        price = f"that cuts off {counted(outcomes[True], 'successful run')}"
    else:
        price = "that may cut off runs that succeed"
    key = "maxTurns in a subagent's file" if long[0].parent_id else "--max-turns in print mode"
    wording = Fix(
        f"Stop or escalate a run at {cap:,} calls; {price}.",
        f"{{no_setting}}: stop at {cap:,} calls; {price}.",
        f"Stop at {cap:,} calls with {key}; {price}.",
    )
    sites = [_site(run, cap) for run in long]
    return Leak("runaway_runs", summary, worded(wording, sites), sites, loses_work=not all_failed)


def _summary(runs: Sequence[Run], long: Sequence[Run], cap: int, bill: Bill, some_steered: bool) -> str:
    summary = f"{len(long):,} of {len(runs):,} runs went past {cap:,} calls"
    if some_steered:
        summary += " unattended"
    early = _mean_cost(runs, slice(cap), bill)
    late = _mean_cost(long, slice(cap, None), bill)
    if early > 0 and late > DEARER * early:
        summary += f", where a call costs {late / early:.1f} times an earlier one"
    longest = max(len(run.calls) for run in long)
    return f"{summary}; one made {longest:,}."


def _mean_cost(runs: Iterable[Run], depths: slice, bill: Bill) -> float:
    costs = []
    for run in runs:
        for call in run.calls[depths]:
            costs.append(bill.usd(call) or bill.weight(call, call.usage))
    return fmean(costs)


def _site(run: Run, cap: int) -> Site:
    tail = range(cap, len(run.calls))
    outcome = {True: " and succeeded", False: " and failed", None: ""}[run.success]
    note = f"the run made {counted(len(tail), 'call')} past the cap{outcome}"
    size = sum(call.usage.input_tokens for call in run.calls[cap:])
    return Site(run, cap, list(map(DropCall, tail)), size, note, calls=len(tail))
