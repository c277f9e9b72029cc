import pytest
from msgspec.structs import replace

from tokentax.engine.attach import Attached, attach
from tokentax.prompts.segments import prefix_tokens
from tokentax.table.growth import follows_summary, opening_tokens, resent_tokens, result_tokens, rule_call_tokens
from tokentax.table.records import Action, Call, Run, Usage


def action(chars):
    return Action("", "lookup", "lookup", {}, "read", "x", chars)


def run_of(actions, next_prompt, reset=None, **fields):
    """The first call reads 100 tokens and writes 30, of which 20 are reasoning."""
    first = Call("log", 1, usage=Usage(100, 30, reasoning_tokens=20), actions=actions)
    return Run("r", "test", "log", calls=(first, Call("log", 2, usage=Usage(next_prompt), reset=reset)), **fields)


def test_results_share_what_the_reply_leaves_of_the_growth():
    small, large = action(99), action(299)
    run = run_of((small, large), 150)
    assert resent_tokens(run, 0) == 10
    assert result_tokens(run) == {small: 10, large: 30}


def test_reasoning_is_resent_only_where_the_harness_keeps_it():
    assert resent_tokens(run_of((), 150, carries_reasoning=True), 0) == 30


@pytest.mark.parametrize(("next_prompt", "reset"), [(150, "compaction"), (90, None)])
def test_without_growth_a_result_is_sized_by_its_characters(next_prompt, reset):
    only = action(399)
    run = run_of((only,), next_prompt, reset)
    assert (resent_tokens(run, 0), result_tokens(run)[only]) == (0, 100)


def by_rule(forged):
    """Return a rule's action with a result of 100 tokens, and all that it adds to a prompt."""
    if forged:
        return Action("tokentax_r_1", "lookup", "lookup", {}, "read", "x" * 399, 399), 110
    chars = len(attach("", [Attached("r", "lookup", {}, "x" * 399)]))
    return Action("tokentax_r_attached", "lookup", "lookup", {}, "read", "x" * 399, chars), round((chars + 1) / 4)


@pytest.mark.parametrize("forged", [True, False])
@pytest.mark.parametrize("place", ["after its trigger", "at the start", "after a reset"])
def test_a_rules_result_is_as_large_as_if_the_model_had_asked(forged, place):
    trigger, (made, added) = action(199), by_rule(forged)
    first, second = run_of((trigger,), 160 + added, "compaction" if place == "after a reset" else None).calls
    calls = (first, replace(second, rule_turns=((made,),)))
    if place == "at the start":
        calls = (replace(first, rule_turns=((made,),)),)
    run = Run("r", "test", "log", calls=calls)
    assert result_tokens(run) == {trigger: 50, made: 100}
    assert rule_call_tokens(run, len(calls) - 1) == {made: added}


def test_hidden_reasoning_is_not_taken_for_part_of_a_forged_request():
    trigger, (made, added) = action(3999), by_rule(forged=True)
    first = Call("log", 1, usage=Usage(100, 900), actions=(trigger,))
    second = Call("log", 2, usage=Usage(2000 + added), rule_turns=((made,),))
    assert result_tokens(Run("r", "test", "log", calls=(first, second)))[made] == pytest.approx(100, abs=5)


def test_records_are_frozen():
    with pytest.raises(AttributeError):
        run_of((), 1).calls[0].usage = Usage()


@pytest.mark.parametrize(
    ("next_prompt", "logged", "expected"), [(60, False, True), (70, False, False), (90, True, True), (0, True, False)]
)
def test_a_summary_is_told_by_the_log_and_else_by_what_is_left(next_prompt, logged, expected):
    run = run_of((), next_prompt, "compaction")
    first, second = run.calls
    assert follows_summary(replace(run, calls=(replace(first, then_summarised=logged), second)), 1) == expected


def test_what_rules_fetched_at_the_start_is_no_part_of_the_prefix():
    fetched, size = by_rule(forged=False)
    first = Call("log", 1, usage=Usage(1000 + 10 + size), user_chars=40, rule_turns=((fetched,),))
    run = Run("r", "test", "log", calls=(first,))
    assert opening_tokens(run) == prefix_tokens(run) == 1000
