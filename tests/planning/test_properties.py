"""What holds for any run: no change gives the logged bill, and changes add up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sessions import analyzer_for, session
from tokentax.planning.request import Request
from tokentax.prompts.prompt import Prompt
from tokentax.prompts.segments import extensions
from tokentax.replay import replay, savings
from tokentax.replay.edits import ResizePrefix, SetLifetime
from tokentax.replay.policies import CapResults, ClearResults, Compact, CompactionCosts, Refetching
from tokentax.table.records import Action, Call, Run, Usage

NEVER = 10**9
COSTS = CompactionCosts(1400, 1.0, 1000, 10_000, 5000, 0.0, 8000, 4000, 2, 100)
"""Those of a session in Claude Code under `ASSUMED`."""
ASSUMED = {
    "summary_tokens": 1000,
    "restart_tokens": 5000,
    "cached_tokens": 8000,
    "reorientation_tokens": 4000,
    "reorientation_calls": 2,
}


@st.composite
def any_run(draw):
    """Its prompts grow, shrink and miss the cache at will."""
    calls, time, hour = [], 1.79e9, draw(st.booleans())
    for step in range(draw(st.integers(1, 12))):
        size = draw(st.integers(0, 300_000))
        read = draw(st.integers(0, size))
        written = draw(st.integers(0, size - read))
        time += draw(st.sampled_from([1, 400, 4000]))
        call = Call(
            "log",
            step,
            model="claude-sonnet-4-6",
            usage=Usage(size, draw(st.integers(0, 5000)), read, written, written * hour),
            time=time,
            actions=(Action(str(step), "Bash", "$ job", {}, "read", "ok", draw(st.integers(0, 90_000))),),
            reset=draw(st.sampled_from([None, None, None, "compaction", "rewind", "gap"])),
        )
        calls.append(call)
    return Run("run", "claude-code", "log", calls=tuple(calls), task="task")


@st.composite
def some_sessions(draw):
    hour = draw(st.booleans())
    runs = []
    for number in range(draw(st.integers(1, 4))):
        results = draw(st.lists(st.integers(0, 30_000), min_size=1, max_size=20))
        runs.append(session(number, result_tokens=results, hour=hour, pauses=draw(st.sets(st.integers(1, 20)))))
    return runs


def policies(cap=NEVER, clear_at=NEVER, compact_at=NEVER, rate=0):
    refetching = Refetching(rate, 100)
    return [CapResults(cap, refetching), ClearResults(clear_at, refetching), Compact(compact_at, COSTS)]


@given(any_run())
def test_the_segments_of_each_prompt_add_up_to_its_logged_size(run):
    prompt = Prompt()
    for call, extension in zip(run.calls, extensions(run), strict=True):
        prompt.extend(extension, call.usage.input_tokens)
        assert sum(prompt.sizes) == call.usage.input_tokens
        assert min(prompt.sizes) >= 0


@given(any_run())
def test_policies_that_never_act_give_the_logged_bill_exactly(run):
    bill = analyzer_for([run]).traces.bill
    assert replay(run, [], bill, policies()) == [(call.usage, bill.usd(call)) for call in run.calls]


@given(some_sessions())
def test_asking_for_what_the_runs_already_have_saves_nothing(runs):
    lifetime = "1h" if runs[0].calls[0].usage.long_write_tokens else "5m"
    request = Request(cache_ttl=lifetime, compact_at=NEVER, cap_results=NEVER, clear_at=NEVER)
    plan = analyzer_for(runs).plan_for(request)
    assert (plan.usd, plan.low_usd, plan.high_usd) == (0, 0, 0)


sizes = st.integers(1000, 200_000)


@given(any_run(), sizes, sizes, sizes, st.floats(0, 1), st.sampled_from([300, 3600]))
def test_any_policies_leave_possible_usage(run, cap, clear_at, compact_at, rate, lifetime_s):
    bill = analyzer_for([run]).traces.bill
    for usage, cost in replay(run, [SetLifetime(lifetime_s)], bill, policies(cap, clear_at, compact_at, rate)):
        assert min(cost, usage.fresh_tokens, usage.cache_read_tokens, usage.long_write_tokens) >= 0
        assert usage.long_write_tokens <= usage.cache_write_tokens


@given(some_sessions(), sizes, sizes, sizes, st.sampled_from([("5m", 300), ("1h", 3600)]))
def test_given_changes_add_up_to_one_replay_with_all_of_them(runs, cap, clear_at, compact_at, lifetime):
    analyzer = analyzer_for(runs)
    request = Request(
        compact_at=compact_at,
        cache_ttl=lifetime[0],
        without_tool=("Workflow",),
        cap_results=cap,
        clear_at=clear_at,
        assume=ASSUMED,
    )
    plan = analyzer.plan_for(request)
    edits = [ResizePrefix(-1432), SetLifetime(lifetime[1])]
    together = sum(savings(run, edits, analyzer.traces.bill, policies(cap, clear_at, compact_at)).usd for run in runs)
    assert sum(change.usd for change in plan.changes) == pytest.approx(together) == plan.usd


@given(some_sessions())
def test_a_search_counts_only_gains_that_it_hands_over(runs):
    analyzer = analyzer_for(runs)
    plan = analyzer.plan
    assert all(change.usd > 0 and change.setting for change in plan.changes)
    assert sum(change.usd for change in plan.changes) == pytest.approx(plan.usd)
    assert plan.low_usd <= plan.usd <= plan.high_usd < analyzer.totals.cost_usd
