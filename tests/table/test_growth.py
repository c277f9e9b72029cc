import pytest

from tokentax.table.growth import resent_tokens, result_tokens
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


def test_records_are_frozen():
    with pytest.raises(AttributeError):
        run_of((), 1).calls[0].usage = Usage()
