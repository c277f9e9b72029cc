from tokentax.ingest.building.finishing import finish
from tokentax.table.records import Action, Call, Run, ToolDefinition, Usage


def finished(*calls, **fields):
    return finish(Run("r", "h", "f", calls=calls, **fields)).calls


def call(prompt=0, **fields):
    return Call("f", 1, **{"usage": Usage(prompt, 10), **fields})


def test_an_input_below_its_cached_part_is_repaired():
    calls = finished(call(usage=Usage(5, 1, 900, 100)), call(usage=Usage(1000, 1, 900, 100)))
    assert [item.usage.input_tokens for item in calls] == [1005, 1000]


def test_a_prompt_that_shrinks_by_over_half_was_compacted():
    assert [item.reset for item in finished(call(1000), call(500), call(249))] == [None, None, "compaction"]


def test_a_logged_reset_keeps_its_kind():
    assert finished(call(1000), call(100, reset="rewind"))[1].reset == "rewind"


def test_a_prompt_of_unknown_size_does_not_make_the_next_look_like_growth():
    assert [item.reset for item in finished(call(1000), call(0), call(1200))] == [None, None, "gap"]


def test_durations_come_from_gaps_in_which_nobody_spoke():
    calls = [call(1, time=10.0), call(1, time=14.0), call(1, time=60.0, user_text=""), call(1, time=9000.0)]
    calls += [call(1, time=8000.0), call(1, time=8009.0, duration_s=2.0)]
    assert [item.duration_s for item in finished(*calls)] == [None, 4.0, None, None, None, 2.0]


def test_declared_effects_apply():
    actions = tuple(Action("t", tool, tool, {}, "unknown") for tool in ("lookup", "other"))
    tools = (ToolDefinition("lookup", effect="read"), ToolDefinition("other"))
    [only] = finished(call(100, actions=actions), tools=tools)
    assert [item.effect for item in only.actions] == ["read", "unknown"]
