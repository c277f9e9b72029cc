import pytest

from tokentax.ingest.build import new_action
from tokentax.ingest.dialogue import Dialogue, unique_id
from tokentax.ingest.drafts import Call, Run
from tokentax.table.records import Usage


@pytest.fixture
def dialogue():
    return Dialogue(Run("run", "test", "log"))


def add(dialogue, **fields):
    dialogue.add(Call("log", 1, **fields))
    return dialogue.run.calls[-1]


def test_a_call_with_no_usage_extends_the_last_logged_prompt(dialogue):
    add(dialogue, usage=Usage(1000, 50), actions=[new_action("a", "bash", {"command": "ls"})])
    dialogue.answer(dialogue.awaiting("a"), "one two three")
    dialogue.say("four five")
    call = add(dialogue, text="six seven")
    assert (call.usage, call.estimated, call.cache_logged) == (Usage(1050 + 7 + 6, 6), True, False)
    assert call.user_text == "four five"


def test_nothing_is_tokenized_while_usage_is_logged(dialogue, monkeypatch):
    monkeypatch.setattr("tokentax.ingest.estimates.count_tokens", None)
    dialogue.say("x" * 5000)
    call = add(dialogue, usage=Usage(10, 1), text="y" * 5000)
    assert (call.estimated, call.user_chars) == (False, 5000)
    assert len(call.text) < 2000


def test_a_turn_made_by_a_rule_gets_no_estimate(dialogue):
    dialogue.say("go")
    call = add(dialogue, actions=[new_action("tokentax_r1_1", "bash", {"command": "ls"})])
    assert (call.usage, call.estimated) == (Usage(), False)


def test_only_the_first_result_of_an_action_counts(dialogue):
    add(dialogue, usage=Usage(10, 1), actions=[new_action("a", "read", {}), new_action("b", "read", {})])
    dialogue.answer(dialogue.awaiting("b"), "text")
    assert dialogue.awaiting("b") is None
    assert dialogue.awaiting().id == "a"


@pytest.mark.parametrize("logged", [None, 7, "chatcmpl-123", "{{message:123456789}}"])
def test_ids_that_may_repeat_are_not_trusted(logged):
    assert unique_id(logged) is None
