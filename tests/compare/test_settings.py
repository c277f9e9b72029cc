import pytest
from msgspec.structs import replace

from tests.compare.sides import side
from tests.sessions import session, sessions, subagents
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import load_traces
from tokentax.compare.settings import setting_changes


def changes(base, new):
    return [(each.kind, each.subagents, each.base, each.new) for each in setting_changes(side(base), side(new))]


def summaries(base, new):
    return [each.summary for each in setting_changes(side(base), side(new))]


def test_other_tasks_under_the_same_settings_show_no_change():
    assert changes(sessions(steps=4, result_tokens=500), sessions(first=5, steps=30)) == []


def test_a_threshold_is_named_in_both_directions():
    # The last prompt before each compaction has 50,400 tokens, and the next would have had 60,500.
    plain, compacting = sessions(1), sessions(1, compact_at=55_000)
    assert summaries(plain, compacting) == ["Compaction: no threshold seen up to 121k tokens → at about 55k tokens."]
    assert changes(compacting, plain) == [("compaction", False, 55_450, None)]
    assert changes(sessions(2, compact_at=95_000), compacting) == [("compaction", False, 95_850, 55_450)]


def test_runs_that_stay_below_the_threshold_show_no_change():
    assert changes(sessions(compact_at=55_000), sessions(steps=5)) == []


def test_compactions_by_hand_are_no_threshold():
    long = sessions(steps=30)
    assert changes(long, [session(0, by_hand=[8])]) == []
    assert changes(long, [*sessions(3, by_hand=[4, 8]), session(3)]) == []


def test_the_lifetimes_of_subagents_are_apart():
    base = sessions(1) + subagents(1)
    assert changes(base, sessions(1, hour=True) + subagents(1)) == [("cache_lifetime", False, ("5m",), ("1h",))]
    assert changes(base, sessions(1) + subagents(1, hour=True)) == [("cache_lifetime", True, ("5m",), ("1h",))]


def test_tools_that_went_and_came_stand_in_for_the_opening_prompt():
    new = sessions(tools=("Bash", "Grep"), opening=9000)
    assert summaries(sessions(), new) == ["No longer offered: `Workflow`.", "Newly offered: `Grep`."]


def test_the_opening_prompt_stands_in_for_tools_that_are_not_logged():
    assert changes(sessions(tools=()), sessions(tools=(), opening=9000)) == [("opening", False, 10_000, 9000)]
    assert changes(sessions(4, tools=()), sessions(4, tools=(), opening=9000)) == []
    varied = [session(number, tools=(), opening=7000 + 800 * number) for number in range(5)]
    assert changes(sessions(tools=()), varied) == []


def test_tools_that_few_runs_log_are_not_compared():
    unlisted = sessions(4, first=1, tools=())
    assert changes([session(0), *unlisted], [session(0, tools=("Bash",)), *unlisted]) == []


def test_a_cap_is_named_only_where_it_bites():
    assert summaries(sessions(1), sessions(1, cap=2000)) == [
        "Results of `Bash`: up to 10k tokens → up to 2,000 tokens, with 12 cut short."
    ]
    assert changes(sessions(), sessions(result_tokens=1500, cap=2000)) == []


def test_a_cut_of_results_larger_than_any_on_the_other_side_is_no_new_cap():
    assert changes(sessions(result_tokens=5000), sessions(result_tokens=20_000, cap=500)) == []


def test_a_model_is_named_by_its_listing():
    assert changes(sessions(1), sessions(1, model="anthropic/claude-sonnet-4.6")) == []
    assert summaries(sessions(1), sessions(1, model="claude-opus-4-6")) == [
        "Model: `claude-sonnet-4-6` → `claude-opus-4-6`."
    ]


def test_a_mix_of_models_is_no_change_but_a_switch_with_a_straggler_is():
    def mix(sonnet, opus):
        return sessions(sonnet, steps=2) + sessions(opus, first=sonnet, steps=2, model="claude-opus-4-6")

    assert changes(mix(7, 3), mix(3, 7)) == []
    assert [kind for kind, *_ in changes(mix(10, 0), mix(1, 9))] == ["model"]


def test_the_model_of_subagents_takes_more_runs():
    def with_subagents(count, **settings):
        return sessions(steps=2) + subagents(count, **settings)

    moved = ("model", True, ("claude-sonnet-4-6",), ("claude-haiku-4-5",))
    assert changes(with_subagents(4), with_subagents(4, model="claude-haiku-4-5")) == [moved]
    assert changes(with_subagents(3), with_subagents(3, model="claude-haiku-4-5")) == []


def test_harnesses_are_not_compared_with_each_other():
    assert changes(sessions(), sessions(harness="pi", hour=True)) == []


def test_a_report_saved_without_settings_shows_no_change():
    assert setting_changes(replace(side(sessions()), observations=()), side(sessions(hour=True))) == []


@pytest.mark.parametrize("folder", ["long-claude-200k", "long-codex", "claude-stream-github-mcp"])
def test_two_halves_of_real_traces_show_no_change(corpus, folder):
    traces = load_traces([corpus / folder], Settings())
    first = set(sorted(set(traces.roots.values()))[::2])
    halves = {True: [], False: []}
    for run in traces.runs:
        halves[traces.roots[run.id] in first].append(replace(run, task=traces.tasks[run.id]))
    assert changes(*halves.values()) == []
