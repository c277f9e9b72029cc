import pytest

from tokentax.engine.attach import Attached, attach
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.building.estimates import sized_by_length, tokens_by_length
from tokentax.ingest.building.events import (
    Reply,
    Reset,
    UsageTotal,
    harness_text,
    message_inputs,
    system_text,
    tool_output,
    user_role_text,
)
from tokentax.providers.messages import Message, ToolResult
from tokentax.table.records import Call, Run, Usage
from tokentax.tokens import count_tokens


def builder_of(*events, **options):
    builder = RunBuilder(Run("run", "test", "log"), **options)
    builder.add(*events)
    return builder


def calls_of(*events, **options):
    return builder_of(*events, **options).build().calls


def reply(prompt=0, *ids, output=10, **fields):
    actions = tuple(new_action(name, "read", {}) for name in ids)
    return Reply(Call("log", 1, usage=Usage(prompt, output if prompt else 0), actions=actions, **fields))


def results(call):
    return [action.result for action in call.actions]


def test_results_find_their_actions_by_id_and_only_the_first_counts():
    outputs = tool_output("b", "B"), tool_output("b", "again"), tool_output("unknown", "?")
    first, second = calls_of(reply(10, "a", "b"), *outputs, reply(20, "c"), tool_output("a", "late"))
    assert (results(first), results(second)) == (["late", "B"], [None])


def test_an_id_that_is_used_again_means_its_latest_action():
    calls = calls_of(reply(10, "a"), reply(20, "a", "a"), tool_output("a", "one"), tool_output("a", "two"))
    assert list(map(results, calls)) == [[None], ["one", "two"]]


def test_a_message_with_a_rewritten_id_answers_the_action_that_no_id_does():
    message = Message("tool", results=[ToolResult("rewritten", "B"), ToolResult("a", "A")])
    assert results(calls_of(reply(10, "a", "b"), *message_inputs(message))[0]) == ["A", "B"]


def test_a_call_gets_what_a_person_said_and_not_what_the_harness_did():
    said = [*user_role_text("One<system-reminder>x</system-reminder>"), harness_text("note"), *user_role_text("Two")]
    unsaid = user_role_text("<system-reminder>x</system-reminder>")
    calls = calls_of(*said, reply(5, purpose="title"), reply(10), *unsaid, reply(20))
    assert [(call.user_text, call.user_chars) for call in calls] == [("One\nTwo", 6), (None, 0)]


def test_a_reset_falls_on_the_next_call_and_may_take_back_what_was_said():
    events = [Reset("compaction"), reply(10), *user_role_text("Typo"), Reset(None, retracts=True), reply(20)]
    calls = calls_of(*events, Reset("rewind"), *user_role_text("Again"), reply(15))
    assert [(call.reset, call.user_text) for call in calls] == [(None, None), (None, None), ("rewind", "Again")]


def test_a_duration_is_counted_from_the_last_input():
    calls = calls_of(reply(10, "a", time=100.0), tool_output("a", "", time=160.0), reply(20, time=163.0))
    assert [call.duration_s for call in calls] == [None, 3.0]


def test_rule_turns_move_into_the_next_call_with_what_the_user_said():
    turns = [
        *user_role_text("Hi"),
        reply(0, "tokentax_a_1"),
        tool_output("tokentax_a_1", "A"),
        reply(0, "tokentax_b_1"),
    ]
    [call] = calls_of(*turns, *user_role_text("Go"), reply(100), reply(0, "tokentax_a_2"))
    assert [[action.result for action in turn] for turn in call.rule_turns] == [["A"], [None]]
    assert (call.user_text, call.estimated) == ("Hi\nGo", False)


def test_a_billed_call_is_never_a_rule_turn():
    assert len(calls_of(reply(100, "tokentax_a_1"))) == 1


@pytest.mark.parametrize("by_hook", [False, True])
def test_attached_results_become_rule_turns(by_hook):
    made = [Attached("r", "read", {}, "x" * 5000), Attached("r", "read", {}, "then", turn=2)]
    outputs = [tool_output("a", attach("own", made))]
    outputs *= 2  # A log may repeat a line.
    if by_hook:
        outputs = [tool_output("a", "own"), harness_text(attach("", made))]
    first, second = calls_of(reply(10, "a"), *outputs, reply(20))
    assert (results(first), first.actions[0].result_chars) == (["own"], 3)
    assert [action.result_chars for [action] in second.rule_turns] == [len(attach("", [each])) for each in made]


def test_a_call_with_no_usage_extends_the_last_logged_prompt():
    events = [reply(1000, "a", output=50), tool_output("a", "one two three"), *user_role_text("four five")]
    call = calls_of(*events, reply(text="six seven"))[-1]
    assert (call.usage, call.estimated, call.cache_logged) == (Usage(1050 + 7 + 6, 6), True, False)


def test_an_estimate_counts_whole_texts_and_the_builder_keeps_only_extracts():
    text = "word " * 400 + "x7!q" * 2000 + " word" * 400
    builder = builder_of(system_text(text), reply(text=text))
    assert builder.build().calls[0].usage == Usage(count_tokens(text) + 4, count_tokens(text) + 4)
    assert len(repr(builder.events)) < len(text) / 2


def test_a_result_may_be_estimated_by_its_length():
    output = sized_by_length(tool_output("a", "x7!q" * 2000))
    assert output.whole == ""
    assert calls_of(reply(1000, "a"), output, reply(text="b"))[1].usage.input_tokens == 1010 + 2000 + 4


def test_nothing_is_tokenized_while_usage_is_logged(monkeypatch):
    monkeypatch.setattr("tokentax.ingest.building.estimates.count_tokens", None)
    [call] = calls_of(*user_role_text("x" * 5000), reply(10, text="y" * 5000))
    assert (call.estimated, call.user_chars) == (False, 5000)
    assert len(call.text) < 2000


def test_usage_may_come_after_the_content(monkeypatch):
    monkeypatch.setattr("tokentax.ingest.building.estimates.count_tokens", None)
    late = reply(0, "a")
    builder = builder_of(*user_role_text("z" * 5000), late, tool_output("a", "A"), late_usage=True)
    late.update(usage=Usage(70, 7))
    assert [(call.usage, results(call)) for call in builder.build().calls] == [(Usage(70, 7), ["A"])]


def test_an_estimate_by_length_needs_no_tokenizer(monkeypatch):
    monkeypatch.setattr("tokentax.ingest.building.estimates.count_tokens", None)
    [call] = calls_of(*user_role_text("q" * 400), reply(text="r" * 80), count=tokens_by_length)
    assert call.usage == Usage(104, 24)


def test_a_total_is_shared_between_the_replies_that_lack_usage():
    events = [*user_role_text("go"), reply(text="a"), reply(text="b"), UsageTotal(Usage(400, 20))]
    calls = calls_of(*events, reply(777))
    assert [call.usage for call in calls] == [Usage(133, 10), Usage(267, 10), Usage(777, 10)]


def test_a_hidden_opening_is_the_same_in_every_prompt():
    calls = calls_of(reply(text="a"), reply(text="b"), UsageTotal(Usage(2005, 10), hides_opening=True))
    assert [call.usage.input_tokens for call in calls] == [1000, 1005]


def test_prompts_with_a_hidden_opening_grow_by_the_logged_output():
    calls = calls_of(reply(text="a"), reply(text="b"), UsageTotal(Usage(2300, 600), hides_opening=True))
    assert [call.usage for call in calls] == [Usage(1000, 300), Usage(1300, 300)]


def test_a_total_leaves_no_prompt_empty():
    calls = calls_of(reply(text="a"), reply(text="b"), UsageTotal(Usage(2005, 10)))
    assert [call.usage.input_tokens for call in calls] == [1000, 1005]


def test_building_changes_nothing():
    builder = builder_of(*user_role_text("go"), reply(0, "a"), tool_output("a", "A"), reply(text="b"))
    assert repr(builder.build()) == repr(builder.build())
