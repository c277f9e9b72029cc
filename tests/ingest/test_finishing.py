from tokentax.ingest.conform import conform
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.files import accept
from tokentax.ingest.finishing import finish, fold_rule_turns
from tokentax.table.records import ToolDefinition, Usage


def action(call_id="t", tool="lookup", args=None):
    return Action(call_id, tool, tool, args or {}, "unknown", "ok", 2)


def run_of(*calls, **fields):
    return Run("r", "h", "f", calls=list(calls), **fields)


def call(prompt=0, **fields):
    return Call("f", 1, **{"usage": Usage(prompt, 10 if prompt else 0), **fields})


def test_rule_turns_move_into_the_next_call_with_what_the_user_said():
    first, second = action("tokentax_a_1"), action("tokentax_b_1")
    turns = [call(actions=[first], user_text="Hi", user_chars=2), call(actions=[second])]
    run = run_of(*turns, call(100, user_text="Go", user_chars=2), call(actions=[action("tokentax_a_2")]))
    fold_rule_turns(run)
    assert [(c.rule_turns, c.user_text, c.user_chars) for c in run.calls] == [(([first], [second]), "Hi\nGo", 4)]


def test_a_billed_call_is_never_folded():
    run = run_of(call(100, actions=[action("tokentax_a_1")]))
    fold_rule_turns(run)
    assert len(run.calls) == 1


def test_an_input_below_its_cached_part_is_repaired():
    run = run_of(call(usage=Usage(5, 1, 900, 100)), call(usage=Usage(1000, 1, 900, 100)))
    finish(run)
    assert [item.usage.input_tokens for item in run.calls] == [1005, 1000]


def test_a_prompt_that_shrinks_by_over_half_is_a_new_context():
    run = run_of(call(1000), call(500), call(249))
    finish(run)
    assert [item.new_context for item in run.calls] == [False, False, True]


def test_a_prompt_of_unknown_size_is_noted_and_does_not_make_the_next_look_like_growth():
    notes = []
    [run] = accept([run_of(call(1000), call(usage=Usage(0, 10)), call(1200))], notes)
    finish(run)
    assert [item.new_context for item in run.calls] == [False, False, True]
    assert [item.message for item in notes] == [
        "a call has output tokens but no input tokens, so its cost is understated"
    ]


def test_durations_come_from_gaps_in_which_nobody_spoke():
    calls = [call(1, time=10.0), call(1, time=14.0), call(1, time=60.0, user_text=""), call(1, time=9000.0)]
    run = run_of(*calls, call(1, time=8000.0), call(1, time=8009.0, duration_s=2.0))
    finish(run)
    assert [item.duration_s for item in run.calls] == [None, 4.0, None, None, None, 2.0]


def test_declared_effects_apply():
    run = run_of(call(100, actions=[action(), action(tool="other")]), call(150))
    run.tools = (ToolDefinition("lookup", effect="read"), ToolDefinition("other"))
    finish(run)
    assert [item.effect for item in run.calls[0].actions] == ["read", "unknown"]


def test_rows_are_made_to_fit_their_types():
    deep = {}
    for _ in range(400):
        deep = {"a": deep}
    actions = [action(args={"q\ud83d": "\ud83d", "n": 10**30}), action(args=deep)]
    notes = []
    run = conform(run_of(call(1, model={"x": 1}, time=1e15, actions=actions), task=7), notes)
    assert (run.task, run.calls[0].model, run.calls[0].time) == ("7", None, None)
    assert run.calls[0].actions[0].args == {"q\ufffd": "\ufffd", "n": str(10**30)}
    assert str(run.calls[0].actions[1].args).count("{") == 64
    assert [item.message for item in notes] == ["ignored values of the wrong type for model"]
