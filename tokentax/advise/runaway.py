"""The tail: runs that go on far longer than their agent's others, at the depth where calls cost most."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, median_high

from tokentax.advise.leak import Leak, Site
from tokentax.figures import counted
from tokentax.mine.agents import Agent
from tokentax.prices import Bill
from tokentax.replay.edits import DropCall
from tokentax.table.records import Call, Run

MIN_RUNS = 5
"""With fewer, there is no telling what is usual."""
MIN_CAP_CALLS = 20
DEARER = 1.1
"""The cost by depth is mentioned if late calls cost this many times the early ones."""


def runaway_runs(agents: Iterable[Agent], bill: Bill) -> Iterator[Leak]:
    """One leak for each agent with a tail."""
    for agent in agents:
        runs = [run for run in agent.runs if run.calls]
        if len(runs) < MIN_RUNS:
            continue
        cap = _cap(sorted(len(run.calls) for run in runs))
        if long := [run for run in runs if len(run.calls) > cap and not _is_steered(run, cap)]:
            yield _leak(runs, long, cap, bill)


def _cap(lengths: Sequence[int]) -> int:
    """It spares nine runs in ten, unless that is far beyond the length that three in four stay within."""
    nine_in_ten, three_in_four = lengths[-1 - len(lengths) // 10], lengths[-1 - len(lengths) // 4]
    return max(MIN_CAP_CALLS, 2 * median_high(lengths), min(nine_in_ten, 3 * three_in_four))


def _is_steered(run: Run, cap: int) -> bool:
    """A session in which a person asks for more is long by choice. A run with a verdict was one task."""
    return run.success is None and any(call.user_text is not None for call in run.calls[cap:])


def _leak(runs: Sequence[Run], long: Sequence[Run], cap: int, bill: Bill) -> Leak:
    early = _mean_cost((call for run in runs for call in run.calls[:cap]), bill)
    late = _mean_cost((call for run in long for call in run.calls[cap:]), bill)
    longest = max(len(run.calls) for run in long)
    depth = f", where a call costs {late / early:.1f} times an earlier one" if 0 < DEARER * early < late else ""
    alone = " unattended" if len(long) < sum(len(run.calls) > cap for run in runs) else ""
    summary = f"{len(long):,} of {len(runs):,} runs went past {cap:,} calls{alone}{depth}; one made {longest:,}."
    succeeded = sum(run.success is True for run in long)
    failed = sum(run.success is False for run in long)
    if failed == len(long):
        price = "none of them succeeded"
    elif succeeded:
        price = f"that cuts off {counted(succeeded, 'successful run')}"
    else:
        price = "that may cut off runs that succeed"
    fix = f"Stop or escalate a run at {cap:,} calls; {price}."
    return Leak("runaway_runs", summary, fix, [_site(run, cap) for run in long], loses_work=failed < len(long))


def _mean_cost(calls: Iterable[Call], bill: Bill) -> float:
    return fmean([bill.usd(call) or bill.weight(call, call.usage) for call in calls])


def _site(run: Run, cap: int) -> Site:
    tail = range(cap, len(run.calls))
    outcome = {True: " and succeeded", False: " and failed", None: ""}[run.success]
    note = f"the run made {counted(len(tail), 'call')} past the cap{outcome}"
    size = sum(call.usage.input_tokens for call in run.calls[cap:])
    return Site(run, cap, [DropCall(index) for index in tail], size, note, calls=len(tail))
