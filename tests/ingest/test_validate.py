from tests.ingest.api_logs import completion, read, says
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.validate import is_valid, validated
from tokentax.table.records import Call, Run, Usage


def test_records_are_made_to_fit_their_types():
    deep = {}
    for _ in range(400):
        deep = {"a": deep}
    actions = (new_action("a", "lookup", {"q\ud83d": "\ud83d", "n": 10**30}), new_action("b", "lookup", deep))
    call = Call("f", 1, model={"x": 1}, time=1e15, actions=actions, rule_turns=(actions,))
    notes = []
    run = validated(Run("r", "h", "f", calls=(call,), task=7), notes)
    [call] = run.calls
    assert (run.task, call.model, call.time) == ("7", None, None)
    assert call.actions[0].args == call.rule_turns[0][0].args == {"q\ufffd": "\ufffd", "n": str(10**30)}
    assert str(call.actions[1].args).count("{") == 64
    assert [item.message for item in notes] == ["ignored values of the wrong type for model"]


def test_a_prompt_of_unknown_size_is_noted():
    notes = []
    validated(Run("r", "h", "f", calls=(Call("f", 1, usage=Usage(0, 10)),)), notes)
    assert [item.message for item in notes] == [
        "a call has output tokens but no input tokens, so its cost is understated"
    ]


def test_a_run_that_is_changed_when_files_are_joined_is_noted_once(tmp_path):
    nameless = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"arguments": "{}"}}]}
    placeholder = "chatcmpl-00000000000000000"
    table = read(tmp_path, [completion(placeholder, nameless, 100), completion(placeholder, says("Done."), 200)])
    assert [item.message for item in table.diagnostics] == ["a tool call has no name"]


def test_a_run_is_valid_only_if_validation_would_neither_change_nor_note_anything():
    def run_of(**fields):
        return Run("r", "h", "p", calls=(Call("p", 1, **fields),))

    assert is_valid(run_of(usage=Usage(5, 1), time=1e9))
    assert not is_valid(run_of(text="\ud83d"))
    assert not is_valid(run_of(time=5.0))
    assert not is_valid(run_of(usage=Usage(0, 1)))
