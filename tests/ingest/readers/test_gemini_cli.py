import pytest

from tests.ingest.readers.harness_logs import CHECK_THEN_TEST, fixture_run, outcomes, run_of, totals, write
from tokentax.ingest import read_traces
from tokentax.table.records import Usage

HEADER = {"sessionId": "s1", "projectHash": "ab12"}


def user(key, text):
    return {"id": key, "timestamp": "2026-06-01T10:00:00Z", "type": "user", "content": [{"text": text}]}


def reply(key, prompt=None, **fields):
    tokens = {"input": prompt, "output": 10} if prompt else None
    return {"id": key, "type": "gemini", "content": "ok", "model": "gemini-2.5-pro", "tokens": tokens} | fields


def response(key, **body):
    return {"functionResponse": {"id": key, "name": "run_shell_command", "response": body}}


def shell(key, *result, status="success"):
    return {"id": key, "name": "run_shell_command", "args": {"command": "ls"}, "status": status, "result": result}


def test_fixture():
    run = fixture_run("gemini-cli")
    assert outcomes(run) == CHECK_THEN_TEST
    assert [call.user_text for call in run.calls] == ["Run the tests.", None, None]
    assert (run.project, run.calls[-1].text) == ("/srv/shop", "The tests pass.")


def test_thoughts_are_billed_as_output_in_a_jsonl_session(tmp_path):
    tokens = {"input": 14918, "output": 60, "cached": 0, "thoughts": 863, "tool": 0, "total": 15841}
    (call,) = run_of(tmp_path / "session-x.jsonl", HEADER, reply("a", tokens=tokens)).calls
    assert call.usage == Usage(14918, 923, reasoning_tokens=863)


def test_usage_that_arrives_in_an_update_and_tool_tokens(tmp_path):
    update = reply("a", tokens={"input": 100, "output": 5, "tool": 20, "cached": 60})
    (call,) = run_of(tmp_path / "log", HEADER, reply("a"), update).calls
    assert (call.usage, call.estimated) == (Usage(120, 5, 60), False)


def test_a_document_resumed_as_jsonl_counts_once(tmp_path):
    history = [user("u", "hi"), reply("a", 100)]
    write(tmp_path / "session.json", HEADER | {"messages": history})
    write(tmp_path / "session.jsonl", HEADER, *history, {"$set": {"messages": history}}, reply("b", 150))
    table = read_traces([tmp_path])
    assert (len(table.runs), totals(table)) == (1, (2, 250, 20, 0))
    assert table.runs[0].calls[1].reset is None


def test_rewound_calls_stay_billed(tmp_path):
    records = [user("u", "one"), reply("a", 100), user("v", "two"), reply("b", 120), {"$rewindTo": "v"}]
    run = run_of(tmp_path / "log", HEADER, *records, user("w", "three"), reply("c", 121))
    assert [(call.user_text, call.reset) for call in run.calls] == [("one", None), ("two", None), ("three", "rewind")]


def test_taking_back_only_a_message_is_no_reset(tmp_path):
    records = [reply("a", 100), user("v", "typo"), {"$rewindTo": "v"}, user("w", "fixed"), reply("b", 120)]
    call = run_of(tmp_path / "log", HEADER, *records).calls[1]
    assert (call.user_text, call.reset) == ("fixed", None)


def test_compression_is_a_reset_and_invents_no_calls(tmp_path):
    compressed = {"$set": {"messages": [user("v", "<state_snapshot>..."), reply("made-up")]}}
    table = read_traces([write(tmp_path / "log", HEADER, reply("a", 100), compressed, reply("b", 90))])
    assert [(call.reset, call.user_text) for call in table.runs[0].calls] == [(None, None), ("compaction", None)]
    assert [call.then_summarised for call in table.runs[0].calls] == [True, False]
    assert [(note.line, note.kind) for note in table.diagnostics] == [(3, "note")]


def test_tool_calls_logged_apart_belong_to_the_reply_before(tmp_path):
    apart = reply("b", content="", toolCalls=[shell("t", response("t", output="Output: x"))])
    (call,) = run_of(tmp_path / "log", HEADER, reply("a", 100), apart).calls
    assert [action.result for action in call.actions] == ["Output: x"]


def test_a_result_in_the_users_role_answers_only_an_action_that_has_none(tmp_path):
    asks = reply("a", 100, toolCalls=[shell("t1", response("t1", output="first")), shell("t2")])
    answers = {"id": "u", "type": "user", "content": [response("t1", output="again"), response("t2", output="second")]}
    first, second = run_of(tmp_path / "log", HEADER, asks, answers, reply("b", 150)).calls
    assert ([action.result for action in first.actions], second.user_text) == (["first", "second"], None)


def test_a_result_is_matched_by_id_among_its_siblings(tmp_path):
    both = response("t1", output="first"), response("t2", output="second")
    (call,) = run_of(
        tmp_path / "log", HEADER, reply("a", 100, toolCalls=[shell("t1", *both), shell("t2", *both)])
    ).calls
    assert [action.result for action in call.actions] == ["first", "second"]


@pytest.mark.parametrize(
    ("body", "status", "expected"),
    [
        ({"output": "Output: Error: only a word"}, "success", (0, False)),
        ({"output": "Command: ls\nOutput: x\nError: (none)\nExit Code: 0\nSignal: (none)"}, "success", (0, False)),
        ({"output": "Output: (empty)\nSignal: 9"}, "success", (None, False)),
        ({"error": "Not allowed."}, "cancelled", (None, True)),
    ],
)
def test_shell_outcomes(tmp_path, body, status, expected):
    run = run_of(
        tmp_path / "log", HEADER, reply("a", 100, toolCalls=[shell("t", response("t", **body), status=status)])
    )
    assert outcomes(run) == [("$ ls", *expected)]


def test_a_subagent_is_named_by_its_folder(tmp_path):
    write(tmp_path / "shop/chats/session.jsonl", HEADER, reply("a", 100))
    write(tmp_path / "shop/chats/s1/s2.jsonl", HEADER | {"sessionId": "s2", "kind": "subagent"}, reply("a", 70))
    runs = read_traces([tmp_path]).runs
    assert [(run.id, run.parent_id, run.project) for run in runs] == [("s1", None, "shop"), ("s2", "s1", "shop")]


def test_one_bad_message_does_not_lose_the_document(tmp_path):
    messages = [reply("a", "many"), reply("b", 100)]
    table = read_traces([write(tmp_path / "log", HEADER | {"messages": messages})])
    assert totals(table) == (1, 100, 10, 0)
    assert "message 1 is malformed: expected a number" in table.diagnostics[0].message


def test_corpus(corpus):
    assert totals(read_traces([corpus / "gemini-cli"])) == (84, 996_198, 23_684, 105_218)
