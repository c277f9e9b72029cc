"""What a search counts, what it offers as an option, and what it leaves alone."""

import pytest
from msgspec.structs import replace

from tests.sessions import analyzer_for, session, sessions, subagents
from tokentax.planning.request import Request
from tokentax.providers.parse import tool_definitions
from tokentax.table.records import ToolDefinition, Usage

ONLY_BASH = {"tools": ["Bash"]}
LONG = {"steps": 150, "result_tokens": 1900, **ONLY_BASH}
"""Prompts grow to 308k."""
SHORT = {"steps": 6, "result_tokens": 900, **ONLY_BASH}


def plan_of(runs, **request):
    return analyzer_for(runs).plan_for(Request(**request))


def values(changes):
    return {(change.kind, change.agent): change.value for change in changes}


def option(plan, kind):
    [found] = [each for each in plan.options if each.kind == kind and each.bill_usd is None]
    return found


def test_long_sessions_get_the_threshold_that_does_best_with_reorientation_doubled():
    runs = sessions(**LONG)
    plan = plan_of(runs)
    [change], [curve] = plan.changes, plan.curves
    assert change.value == curve.chosen_tokens == min(curve.points, key=lambda point: point.high_usd).tokens
    assert change.value > min(curve.points, key=lambda point: point.cost_usd).tokens
    assert change.setting.keys == {"autoCompactWindow": change.value + 33_000}
    assert 0 < plan.low_usd < plan.usd < plan.high_usd
    assert plan.usd == pytest.approx(plan_of(runs, compact_at=change.value).usd)


@pytest.mark.parametrize(("harness", "lowest"), [("claude-code", 70_000), ("codex", 30_000)])
def test_only_thresholds_that_the_harness_allows_are_tried(harness, lowest):
    free = {"reorientation_tokens": 0, "reorientation_calls": 0}
    [curve] = plan_of(sessions(harness=harness, **LONG), assume=free).curves
    assert curve.points[0].tokens == lowest


def test_compaction_is_left_alone_where_runs_end_soon_after_it():
    plan = plan_of(sessions(steps=12, **ONLY_BASH))
    assert (plan.changes, plan.usd) == ((), 0)
    assert all(point.cost_usd > plan.curves[0].logged_usd for point in plan.curves[0].points)
    assert any(note.startswith("Leave compaction as it is") for note in plan.notes)


def test_the_main_conversation_and_subagents_get_lifetimes_of_their_own():
    runs = sessions(pauses={2, 3, 4}, **SHORT) + subagents(hour=True, **SHORT)
    plan = plan_of(runs)
    assert values(plan.changes) == {
        ("cache_lifetime", "claude-code"): "1h",
        ("cache_lifetime", "claude-code subagent"): "5m",
    }
    after = sessions(pauses={2, 3, 4}, hour=True, **SHORT) + subagents(**SHORT)
    assert plan.usd == pytest.approx(analyzer_for(runs).totals.cost_usd - analyzer_for(after).totals.cost_usd)


def test_no_lifetime_is_tried_on_a_log_without_times():
    runs = sessions(hour=True, **SHORT)
    untimed = [replace(run, calls=tuple(replace(call, time=None) for call in run.calls)) for run in runs]
    assert plan_of(runs).changes
    assert not plan_of(untimed).changes


def test_a_change_that_pays_only_with_another_is_found_and_says_so():
    """A pause costs a write of the whole prompt, which a compaction makes short."""
    runs = sessions(hour=True, pauses={140}, **LONG)
    alone = plan_of(runs, cache_ttl="5m").usd
    plan = plan_of(runs)
    compaction, lifetime = plan.changes
    assert (compaction.kind, lifetime.value) == ("compaction", "5m")
    assert alone < 0 < lifetime.usd
    assert lifetime.summary.endswith(f"Without the other changes it costs ${-alone:.2f} more.")
    assert plan.usd - compaction.marginal_usd == pytest.approx(alone)


def test_a_saving_that_one_task_alone_shows_is_not_counted():
    runs = [*sessions(4, **SHORT), session(4, steps=30, pauses=range(30), result_tokens=900, **ONLY_BASH)]
    plan = plan_of(runs)
    assert not plan.changes
    found = option(plan, "cache_lifetime")
    assert found.usd == pytest.approx(plan_of(runs, cache_ttl="1h").usd)
    assert found.usd > 0
    assert found.why == "It saved nothing on the tasks that had no part in choosing it."


def test_no_more_is_counted_than_the_value_that_is_handed_over_saves():
    """The folds choose lower thresholds than all tasks do, which at the expected charge save more."""
    runs = [session(number, steps, result_tokens=1900, **ONLY_BASH) for number, steps in enumerate([130, 240, 230])]
    plan = plan_of(runs)
    assert plan.usd == pytest.approx(plan_of(runs, compact_at=plan.changes[0].value).usd)


def test_one_task_gives_an_option_and_no_change():
    plan = plan_of(sessions(1, **LONG))
    assert not plan.changes
    assert "one task" in option(plan, "compaction").why


def test_a_lever_without_a_setting_is_an_option():
    plan = plan_of(sessions(harness="openhands", **LONG))
    assert not plan.changes
    assert option(plan, "compaction").why.startswith("No setting for it is known")


WIKI = [ToolDefinition("Bash", 4000), *(ToolDefinition(f"mcp__wiki__{name}", 4000) for name in ("find", "edit"))]


def test_an_unused_server_goes_whole_and_an_essential_tool_stays():
    [change] = plan_of(sessions(steps=3, tools=[*WIKI, ToolDefinition("Grep", 4000)])).changes
    assert change.setting.keys == {"permissions": {"deny": ["mcp__wiki"]}}
    assert change.usd == pytest.approx(5 * 2000 * (3.75 + 2 * 0.3) / 1e6)


@pytest.mark.parametrize(
    "tool",
    [
        {"type": "web_search_20250305", "name": "web_search"},
        {"type": "mcp", "server_label": "wiki"},
        {"googleSearch": {}},
    ],
)
def test_a_tool_that_the_provider_runs_is_never_taken_for_unused(tool):
    tools = tool_definitions([tool, {"name": "spare", "description": "x" * 4000}])
    [change] = plan_of(sessions(steps=3, tools=tools, harness="api-log")).changes
    assert change.value == ("spare",)


def test_a_run_that_needs_a_tool_which_the_other_tasks_would_remove_earns_nothing():
    runs = [*sessions(4, steps=3, tools=WIKI), session(4, steps=3, tools=WIKI, uses={1: "mcp__wiki__find"})]
    [change] = plan_of(runs).changes
    assert change.value == ("mcp__wiki__edit",)
    assert change.usd == pytest.approx(4 * 1000 * (3.75 + 2 * 0.3) / 1e6)


def test_options_are_priced_on_top_of_the_changes_and_are_in_no_total():
    runs = sessions(steps=60, result_tokens=5900, **ONLY_BASH)
    plan = plan_of(runs)
    [change] = plan.changes
    cap = option(plan, "result_cap")
    assert plan.usd == change.usd
    assert plan.usd + cap.usd == pytest.approx(plan_of(runs, compact_at=change.value, cap_results=cap.value).usd)
    assert option(plan, "clearing").why.startswith("No setting for it is known in Claude Code.")


@pytest.mark.parametrize(
    ("harness", "uses", "cut"), [("claude-code", {1: "WebFetch"}, (5900, 0)), ("codex", {0: "exec"}, (5100, 5900))]
)
def test_a_cap_is_offered_for_what_its_setting_cuts(harness, uses, cut):
    """The first result is written and read once, and the second only written."""
    plan = plan_of(sessions(steps=3, result_tokens=9900, harness=harness, uses=uses, **ONLY_BASH))
    assert option(plan, "result_cap").usd == pytest.approx(5 * (sum(cut) * 3.75 + cut[0] * 0.3) / 1e6)


def test_runs_that_use_no_cache_are_told_to_turn_it_on_first():
    def uncached(run):
        calls = (replace(call, usage=Usage(call.usage.input_tokens, 100)) for call in run.calls)
        return replace(run, calls=tuple(calls))

    cached = sessions(**LONG)
    runs = list(map(uncached, cached))
    plan = plan_of(runs)
    difference = analyzer_for(runs).totals.cost_usd - analyzer_for(cached).totals.cost_usd
    assert option(plan, "cache_lifetime").usd == pytest.approx(difference)
    assert plan.changes[0].summary.endswith("These runs use no cache: turn that on first, and plan again.")


def test_dropping_the_to_do_tools_takes_out_their_calls():
    """Of prompts of 10k, 11k and 12k the second goes, with a reply of 100 that the third no longer has to write."""
    plan = plan_of(sessions(steps=3, result_tokens=900, uses={1: "TodoWrite"}, **ONLY_BASH))
    assert option(plan, "tools").usd == pytest.approx(5 * (11_000 * 0.3 + 100 * 15 + 100 * 3.75) / 1e6)


def test_a_cheaper_model_is_priced_for_the_subagents_alone():
    found = option(plan_of(sessions(**SHORT) + subagents(**SHORT)), "model")
    before, after = (analyzer_for(subagents(model=name, **SHORT)) for name in ("claude-sonnet-4-6", found.value))
    assert found.usd == pytest.approx(before.totals.cost_usd - after.totals.cost_usd)


@pytest.mark.parametrize(("count", "source", "tokens"), [(9, "reference", 12_000), (10, "measured", 6000)])
def test_reorientation_is_measured_from_ten_compactions(count, source, tokens):
    """The two results after the compaction are 3,000 tokens larger than the rest."""
    results = [1900] * 40 + [4900] * 2 + [1900] * 30
    plan = plan_of(sessions(count, result_tokens=results, by_hand={40}, **ONLY_BASH))
    [found] = [each for each in plan.assumptions if each.name == "reorientation_tokens"]
    assert (found.source, found.value) == (source, tokens)
