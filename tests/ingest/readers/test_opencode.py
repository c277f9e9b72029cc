import json
import sqlite3
from contextlib import closing

import pytest

from tests.ingest.readers.harness_logs import CHECK_THEN_TEST, FIXTURES, fixture_run, outcomes, run_of, totals, write
from tokentax.errors import TokentaxError
from tokentax.ingest import read_traces
from tokentax.table.records import Usage

EXPORT = json.loads((FIXTURES / "opencode/synthetic.json").read_text())
EXPORT_TOTALS = (3, 12_265, 100, 8_100)
SESSION = EXPORT["info"]["id"]
START = 1780308000000
SCHEMA_1 = """
    CREATE TABLE session (id, parent_id, directory, time_created);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, session_id, data);
"""
SCHEMA_2 = """
    CREATE TABLE session_v2 (
        id, parent_id, fork_session_id, directory, cost, tokens_input, tokens_output, time_created
    );
    CREATE TABLE session_message (id, session_id, type, seq, time_created, data);
"""


def store(path, schema, **tables):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript(schema)
        for table, rows in tables.items():
            connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
    return path


def data(record):
    return json.dumps({name: value for name, value in record.items() if name not in ("id", "sessionID", "messageID")})


def old_rows():
    messages = EXPORT["messages"]
    return {
        "session": [(SESSION, None, "/srv/shop", START)],
        "message": [(m["info"]["id"], SESSION, m["info"]["time"]["created"], data(m["info"])) for m in messages],
        "part": [(part["id"], part["messageID"], SESSION, data(part)) for m in messages for part in m["parts"]],
    }


def new_message(second, prompt, **fields):
    usage = {"tokens": {"input": prompt, "output": 10}, "cost": prompt / 1000}
    return {"time": {"created": START + second * 1000}, "model": {"id": "gpt-5"}, "content": []} | usage | fields


def new_row(session, seq, message, kind="assistant"):
    return f"msg_{session}{seq}", session, kind, seq, message["time"]["created"], json.dumps(message)


def export(*messages):
    return {"info": {"id": "ses_1", "time": {"created": START}}, "messages": messages}


def old_message(second, role="assistant", parts=(), **fields):
    info = {"id": f"msg_{second}", "role": role, "time": {"created": START + second * 1000}}
    return {"info": info | fields, "parts": parts}


def test_fixture():
    run = fixture_run("opencode")
    assert outcomes(run) == CHECK_THEN_TEST
    assert (run.project, run.calls[0].user_text, run.calls[0].logged_cost_usd) == (
        "/srv/shop",
        "Run the tests.",
        0.015915,
    )


def test_the_json_files_the_store_and_an_export_hold_one_session(tmp_path):
    write(tmp_path / f"storage/session/global/{SESSION}.json", EXPORT["info"])
    for message in EXPORT["messages"]:
        write(tmp_path / f"storage/message/{SESSION}/{message['info']['id']}.json", message["info"])
        for part in message["parts"]:
            write(tmp_path / f"storage/part/{part['messageID']}/{part['id']}.json", part)
    database = store(tmp_path / "opencode.db", SCHEMA_1, **old_rows())
    write(tmp_path / "export.json", EXPORT)
    for path in (tmp_path / "storage", database, tmp_path):
        table = read_traces([path])
        assert (totals(table), table.diagnostics) == (EXPORT_TOTALS, [])
        assert [(run.project, outcomes(run)) for run in table.runs] == [("/srv/shop", CHECK_THEN_TEST)]


def test_a_session_that_goes_on_after_the_upgrade(tmp_path):
    copy = (EXPORT["messages"][1]["info"]["id"], *new_row(SESSION, 1, new_message(6, 5))[1:])
    rows = [copy, new_row(SESSION, 2, new_message(60, 5000))]
    table = read_traces([store(tmp_path / "opencode.db", SCHEMA_1 + SCHEMA_2, **old_rows(), session_message=rows)])
    assert (len(table.runs), totals(table)) == (1, (4, 17_265, 110, 8_100))


def test_forks_subagents_and_the_title_in_a_new_store(tmp_path):
    sessions = [
        ("ses_a", None, None, "/srv", 0.13, 130, 14, START),
        ("ses_b", None, "ses_a", "/srv", 0.15, 150, 10, START + 5000),
        ("ses_c", "ses_b", None, "/srv", 0.07, 70, 10, START + 7000),
    ]
    rows = [new_row(name, 1, new_message(1, 100)) for name in ("ses_a", "ses_b")]
    rows += [new_row("ses_b", 2, new_message(6, 150)), new_row("ses_c", 1, new_message(8, 70))]
    table = read_traces([store(tmp_path / "opencode.db", SCHEMA_2, session_v2=sessions, session_message=rows)])
    assert totals(table) == (4, 350, 34, 0)
    assert [run.parent_id for run in table.runs if run.id == "ses_c"] == ["ses_b"]
    (title,) = (call for run in table.runs for call in run.side_calls)
    assert (title.purpose, title.usage, title.logged_cost_usd) == ("unlogged", Usage(30, 4), pytest.approx(0.03))


def test_reasoning_that_output_includes_leaves_nothing_over_in_the_total(tmp_path):
    log = export(old_message(1, tokens={"input": 100, "output": 50, "reasoning": 20}))
    log["info"]["tokens"] = {"input": 130, "output": 54, "reasoning": 20}
    assert [call.usage for call in run_of(tmp_path / "log", log).side_calls] == [Usage(30, 4)]


def test_a_printed_reply_has_the_time_of_its_first_event(tmp_path):
    parts = EXPORT["messages"][1]["parts"]
    events = [{"timestamp": START + 1000 * n, "sessionID": SESSION, "part": part} for n, part in enumerate(parts)]
    assert len(events) > 1
    assert run_of(tmp_path / "events", *events).calls[0].time == START / 1000


def test_a_damaged_row_is_named_and_the_rest_is_read(tmp_path):
    rows = old_rows()
    rows["message"].append(("msg_bad", SESSION, START, "{"))
    table = read_traces([store(tmp_path / "opencode.db", SCHEMA_1, **rows)])
    assert totals(table) == EXPORT_TOTALS
    assert table.diagnostics[0].message.startswith("row msg_bad of `message` is malformed")


def test_another_database_is_no_trace(tmp_path):
    with pytest.raises(TokentaxError, match="no known format"):
        read_traces([store(tmp_path / "other.db", "CREATE TABLE message (id);")])


def test_printed_events_alone_and_beside_an_export(tmp_path):
    parts = [part for message in EXPORT["messages"][1:] for part in message["parts"]]
    events = [{"timestamp": START + n, "sessionID": SESSION, "part": part} for n, part in enumerate(parts)]
    assert totals(read_traces([write(tmp_path / "events", *events)])) == EXPORT_TOTALS
    write(tmp_path / "export.json", EXPORT)
    table = read_traces([tmp_path])
    assert (totals(table), table.runs[0].calls[0].model) == (EXPORT_TOTALS, "claude-sonnet-4-5")


@pytest.mark.parametrize(
    ("tokens", "output"),
    [
        ({"reasoning": 20, "total": 170}, 70),
        ({"reasoning": 20, "total": 150}, 50),
        ({"reasoning": 20}, 50),
        ({"reasoning": 80}, 130),
    ],
)
def test_reasoning_is_counted_once_in_every_version(tmp_path, tokens, output):
    run = run_of(tmp_path / "log", export(old_message(1, tokens={"input": 100, "output": 50} | tokens)))
    assert run.calls[0].usage.output_tokens == output


def test_each_step_of_a_message_is_a_call(tmp_path):
    steps = [{"type": "step-finish", "tokens": {"input": prompt, "output": 5}} for prompt in (100, 120)]
    run = run_of(
        tmp_path / "log",
        export(old_message(1, parts=[*steps, {"type": "text", "text": "ok"}], tokens=steps[1]["tokens"])),
    )
    assert [call.usage for call in run.calls] == [Usage(100, 5), Usage(120, 5)]


def test_compaction_is_a_side_call_and_its_prompt_is_no_person(tmp_path):
    tokens = {"input": 100, "output": 5}
    nudge = old_message(3, "user", [{"type": "text", "text": "Continue.", "synthetic": True}])
    messages = (
        old_message(1, tokens=tokens),
        old_message(2, summary=True, tokens=tokens),
        nudge,
        old_message(4, tokens=tokens),
    )
    run = run_of(tmp_path / "log", export(*messages))
    assert [call.purpose for call in run.side_calls] == ["compaction"]
    assert [(call.reset, call.user_text) for call in run.calls] == [(None, None), ("compaction", None)]


@pytest.mark.parametrize(
    ("tool", "state", "expected"),
    [
        ("shell", {"content": [{"type": "text", "text": "no"}], "metadata": {"exit": 2}}, ("$ ls", 2, True)),
        ("shell", {"status": "error", "error": {"message": "Denied"}}, ("$ ls", None, True)),
        ("shell", {"status": "running"}, ("$ ls", None, False)),
        ("invalid", {"output": "No such tool"}, ("invalid", None, True)),
    ],
)
def test_outcomes_in_a_new_export(tmp_path, tool, state, expected):
    block = {
        "type": "tool",
        "id": "c",
        "name": tool,
        "state": {"status": "completed", "input": {"command": "ls"}} | state,
    }
    run = run_of(tmp_path / "log", export(new_message(1, 100, id="msg_1", type="assistant", content=[block])))
    assert outcomes(run) == [expected]
