"""Each lever, worked out on paper, where it pays and where it loses.

Figures are in millionths of a dollar. A token costs 0.30 to read from the cache, 3.75 to write for five minutes, 6 to
write for an hour, and 15 as output. Unless a test says otherwise, prompts are 10k, 20k, 30k and so on.
"""

import pytest
from msgspec.structs import replace

from tests.sessions import analyzer_for, session, sessions
from tokentax.errors import TokentaxError
from tokentax.planning.request import Request
from tokentax.table.records import ToolDefinition

ASSUMED = {
    "summary_tokens": 1000,
    "restart_tokens": 5000,
    "cached_tokens": 10_000,
    "reorientation_tokens": 4000,
    "reorientation_calls": 2,
}


def run_of(steps=3, result_tokens=9900, **settings):
    return session(0, steps, result_tokens=result_tokens, **settings)


def priced(*runs, **request):
    return analyzer_for(runs).plan_for(Request(**request))


def micro(amount):
    return pytest.approx(amount / 1e6)


def bill(read=0, written=0, output=0):
    return 0.3 * read + 3.75 * written + 15 * output


# Compaction at 70k. The summary call reads 60k and writes 10k with Claude Code's instruction of 1,400. Two calls of
# re-orientation follow, with prompts of 15k and 17k, and the seventh call's prompt is 19k.
COMPACTION = bill(read=60_000 + 10_000 + 15_000 + 17_000, written=11_400 + 5000 + 2000 + 2000, output=1000 + 200)
SEVENTH_CALL = bill(read=60_000, written=10_000)


def test_a_compaction_just_before_the_end_loses():
    plan = priced(run_of(7), compact_at=70_000, assume=ASSUMED)
    assert plan.usd == micro(SEVENTH_CALL - COMPACTION) == micro(-69_600)


def test_a_compaction_pays_once_enough_calls_read_the_shorter_prompt():
    plan = priced(run_of(12), compact_at=70_000, assume=ASSUMED)
    assert plan.usd == micro(-69_600 + 5 * bill(read=51_000)) == micro(6900)
    [change] = plan.changes
    assert change.summary == "Compact at 70k tokens: 1.0 more compactions a run, and 1 at most."
    assert (change.more_compactions, change.setting.keys) == (1, {"autoCompactWindow": 103_000})


def test_the_range_halves_and_doubles_reorientation():
    plan = priced(run_of(8), compact_at=70_000, assume=ASSUMED)
    assert plan.usd == micro(-69_600 + bill(read=51_000))
    # Halved: the call of 17k is not made, and the eighth reads 2k less. Doubled: calls of 19k and 21k are made too.
    assert plan.high_usd - plan.usd == micro(bill(read=17_000 + 2000, written=2000, output=100))
    assert plan.usd - plan.low_usd == micro(bill(read=19_000 + 21_000 + 4000, written=4000, output=200))


def test_the_summary_call_writes_for_five_minutes_only():
    """Of the 20,400 tokens that are written in place of 10,000, the 9,000 after the summary call are kept an hour."""
    plan = priced(run_of(7, hour=True), compact_at=70_000, assume=ASSUMED)
    assert plan.usd == micro(-69_600 + (10_000 - 9000) * (6 - 3.75))


def test_codex_on_another_provider_reads_nothing_from_the_cache_for_a_summary():
    def saved(provider):
        return priced(replace(run_of(7, harness="codex"), provider=provider), compact_at=70_000, assume=ASSUMED).usd

    assert saved("openai") - saved("azure") == micro(bill(written=60_000) - bill(read=60_000))


@pytest.mark.parametrize(("harness", "compactions"), [("codex", 1), ("claude-code", 0)])
def test_codex_counts_the_reasoning_of_earlier_turns_towards_the_threshold(harness, compactions):
    """The seventh prompt has 70,000 tokens, and follows 600 of reasoning and a message from the user."""
    run = run_of(7, harness=harness)
    calls = [replace(call, usage=replace(call.usage, reasoning_tokens=100)) for call in run.calls]
    calls[6] = replace(calls[6], user_text="Go on.")
    assert priced(replace(run, calls=tuple(calls)), compact_at=70_500).changes[0].more_compactions == compactions


def test_a_subagents_compactions_count_with_the_run_that_started_it():
    runs = run_of(7), session(1, 7, result_tokens=9900, parent="run-0")
    summary = priced(*runs, compact_at=70_000).changes[0].summary
    assert summary.endswith("2.0 more compactions a run, and 2 at most.")


@pytest.mark.parametrize(("first_message", "restart"), [("Fix it.", 55_000), (None, 15_000)])
def test_a_compaction_removes_a_resumed_history_and_not_a_long_prefix(first_message, restart):
    """Beside runs that open at 10k, one opens at 50k. Its fourth call reads the prompt that the compaction left."""

    def saved(steps):
        run = session(9, steps, opening=50_000, result_tokens=9900)
        run = replace(run, calls=(replace(run.calls[0], user_text=first_message), *run.calls[1:]))
        assumed = ASSUMED | {"reorientation_tokens": 0, "reorientation_calls": 0}
        return priced(run, *sessions(3, steps=1), compact_at=70_000, assume=assumed).usd

    assert saved(4) - saved(3) == micro(bill(read=70_000 - restart))


def test_the_threshold_is_held_against_the_edited_prompt():
    """Capped, the prompts grow by 4k and end at 54k."""
    capped = priced(run_of(12), cap_results=3900)
    both = priced(run_of(12), cap_results=3900, compact_at=70_000, assume=ASSUMED)
    assert both.usd == pytest.approx(capped.usd)


def test_a_higher_threshold_undoes_a_logged_compaction():
    """The log has prompts of 10k to 60k, then 10k and 20k. Undone, the last two are 70k and 80k."""
    assumed = ASSUMED | {"reorientation_tokens": 0, "reorientation_calls": 0}
    plan = priced(run_of(8, compact_at=70_000), compact_at=150_000, assume=assumed)
    assert plan.usd == micro(bill(read=10_000) - bill(read=60_000 + 70_000))
    assert plan.changes[0].summary.endswith("1.0 fewer compactions a run.")


def test_a_threshold_that_the_harness_cannot_have_is_priced_without_a_setting():
    plan = priced(run_of(12), compact_at=40_000)
    assert plan.changes[0].setting is None
    assert plan.changes[0].summary.endswith("No setting for it is known in Claude Code.")
    assert plan.notes == ("With these runs' models, Claude Code can only be told to compact from 67k to 167k tokens.",)


@pytest.mark.parametrize(("hour", "asked", "sign"), [(True, "5m", 1), (False, "1h", -1)])
def test_without_pauses_the_short_lifetime_is_cheaper(hour, asked, sign):
    assert priced(run_of(hour=hour), cache_ttl=asked).usd == micro(sign * 30_000 * (6 - 3.75))


@pytest.mark.parametrize(("hour", "asked", "sign"), [(True, "5m", -1), (False, "1h", 1)])
def test_with_pauses_the_long_lifetime_is_cheaper(hour, asked, sign):
    short, long = bill(written=10_000 + 20_000 + 30_000), 30_000 * 6 + bill(read=10_000 + 20_000)
    assert priced(run_of(hour=hour, pauses={1, 2}), cache_ttl=asked).usd == micro(sign * (short - long))


def test_a_tool_is_written_once_and_then_read():
    run = run_of(tools=["Bash", ToolDefinition("mcp__wiki__find", 8000), ToolDefinition("mcp__wiki__edit", 4000)])
    assert priced(run, without_tool=("mcp__wiki__find",)).usd == micro(bill(written=2000, read=2 * 2000))
    assert priced(run, without_tool=("mcp__wiki",)).usd == micro(bill(written=3000, read=2 * 3000))


def test_a_deferred_tool_saves_nothing():
    assert priced(run_of(tools=[ToolDefinition("wiki", 8000, deferred=True)]), without_tool=("wiki",)).usd == 0


def test_a_tool_that_kept_the_prompt_large_enough_to_cache_was_worth_having():
    """Prompts of 4,200 to 4,600 tokens fall by 1,000, under this model's 4,096. Its rates are a third of the others."""
    run = run_of(5, 0, opening=4200, model="claude-haiku-4-5", tools=[ToolDefinition("wiki", 4000)])
    logged = bill(written=4600, read=4200 + 4300 + 4400 + 4500) / 3
    assert priced(run, without_tool=("wiki",)).usd == micro(logged - 5 * 3400) == micro(-9510)


def test_removing_a_tool_that_is_in_use_is_priced_with_a_warning():
    assert "The runs did call it" in priced(run_of(), without_tool=("Bash",)).changes[0].summary


def test_a_tool_that_was_never_offered_is_refused():
    with pytest.raises(TokentaxError, match=r"--without-tool Wrokflow: .* they list Bash, Workflow"):
        priced(run_of(), without_tool=("Wrokflow",))


CAPPED = bill(written=2 * 6000, read=6000)
# Each result comes back in an extra call with a reply of 100: prompts of 14k, 20.1k, 24.1k and 30.2k follow the first.
REFETCHED = bill(written=20_000, read=30_000) - bill(written=20_200, read=68_200, output=200)


@pytest.mark.parametrize(("rate", "saved"), [(0, CAPPED), (1, REFETCHED)])
def test_a_cap_pays_unless_the_results_are_fetched_again(rate, saved):
    plan = priced(run_of(), cap_results=3900, assume={"refetch_rate": rate})
    assert plan.usd == micro(saved)
    assert plan.changes[0].break_even == pytest.approx(CAPPED / (CAPPED - REFETCHED))


def test_a_given_cap_says_what_its_setting_does_not_cut():
    plan = priced(run_of(uses={0: "WebFetch"}), cap_results=3900)
    assert plan.usd == micro(CAPPED)
    assert "That includes `WebFetch`, which the setting does not cut. This is its best case" in plan.changes[0].summary


# Prompts of 10k, 25k, 29k, 32k and 36k. The fifth loses the first result, and so all that the cache had after it.
OLD_RESULT = [14_900, 3900, 2900, 3900, 0]
CLEARING = bill(read=32_000, written=4000) - bill(read=10_100, written=11_000)


def test_clearing_an_old_result_breaks_the_cache_and_loses():
    plan = priced(run_of(result_tokens=OLD_RESULT), clear_at=33_000)
    assert plan.usd == micro(CLEARING) == micro(-19_680)
    assert plan.changes[0].break_even == 0


def test_clearing_pays_once_enough_calls_read_the_shorter_prompt():
    plan = priced(run_of(result_tokens=OLD_RESULT + [0] * 10), clear_at=33_000)
    assert plan.usd == micro(CLEARING + 10 * bill(read=14_900))


def test_changes_that_go_after_the_same_tokens_are_not_counted_twice():
    """The tool's 1,432 tokens were written for an hour. Once they are gone, a cheaper write saves nothing on them."""
    plan = priced(run_of(hour=True), without_tool=("Workflow",), cache_ttl="5m")
    assert {change.kind: change.usd for change in plan.changes} == {
        "tools": micro(1432 * 6 + bill(read=2 * 1432)),
        "cache_lifetime": micro((30_000 - 1432) * (6 - 3.75)),
    }
