import pytest

from tests.ingest.readers.harness_logs import CHECK_THEN_TEST, fixture_run, outcomes, run_of, totals, write
from tokentax.ingest import read_traces
from tokentax.table.records import Usage

HEADER = {"type": "session", "version": 3, "id": "s1", "timestamp": "2026-06-01T10:00:00Z", "cwd": "/srv/shop"}


def entry(key, parent, kind="message", minute=0, **fields):
    return {"type": kind, "id": key, "parentId": parent, "timestamp": f"2026-06-01T10:{minute:02}:00Z", **fields}


def user(key, parent, text):
    return entry(key, parent, message={"role": "user", "content": text})


def answer(prompt=100, **fields):
    message = {"role": "assistant", "model": "gpt-5", "content": [{"type": "text", "text": "ok"}]}
    return message | {"usage": {"input": prompt, "output": 10}, "timestamp": 1780307999000} | fields


def reply(key, parent, prompt=100, minute=0, **fields):
    return entry(key, parent, minute=minute, message=answer(prompt, **fields))


def test_fixture():
    run = fixture_run("pi")
    first = run.calls[0]
    assert outcomes(run) == CHECK_THEN_TEST
    assert (run.project, first.user_text, first.duration_s) == ("/srv/shop", "Run the tests.", 1)
    assert (first.id, first.logged_cost_usd) == ("msg_synthetic_pi_0002", 0.00813)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"input": 900, "output": 10, "cacheRead": 800, "totalTokens": 1710}, Usage(1700, 10, 800)),
        ({"input": 900, "output": 10, "cacheRead": 800, "totalTokens": 910}, Usage(900, 10, 800)),
        ({"output": 9, "cacheWrite": 1_000_000, "cacheWrite1h": 400_000}, Usage(1_000_000, 9, 0, 1_000_000, 400_000)),
    ],
)
def test_cache_conventions(tmp_path, usage, expected):
    assert run_of(tmp_path / "log", HEADER, reply("a", None, usage=usage)).calls[0].usage == expected


def test_an_abandoned_branch_is_billed_and_does_not_lead_to_the_next(tmp_path):
    trunk = user("u", None, "one"), reply("a", "u")
    run = run_of(
        tmp_path / "log",
        HEADER,
        *trunk,
        user("v", "a", "two"),
        reply("b", "v"),
        user("w", "a", "three"),
        reply("c", "w"),
    )
    assert [(call.user_text, call.reset) for call in run.calls] == [("one", None), ("two", None), ("three", "rewind")]


def test_a_reworded_prompt_keeps_the_context(tmp_path):
    run = run_of(
        tmp_path / "log", HEADER, reply("a", None), user("u", "a", "typo"), user("v", "a", "fixed"), reply("b", "v")
    )
    assert (run.calls[1].user_text, run.calls[1].reset) == ("fixed", None)


def test_a_fork_repeats_entries_but_a_short_id_alone_is_no_copy(tmp_path):
    write(tmp_path / "parent", HEADER, reply("a", None))
    write(tmp_path / "fork", HEADER | {"id": "s2"}, reply("a", None), reply("b", "a", 150, minute=1))
    write(tmp_path / "other", HEADER | {"id": "s3"}, reply("a", None, 70, minute=2))
    assert totals(read_traces([tmp_path])) == (3, 320, 30, 0)


def test_compaction_is_a_side_call_and_its_retained_tail_is_not(tmp_path):
    compaction = entry(
        "c", "a", "compaction", tokensBefore=100, usage={"input": 80, "output": 30}, retainedTail=[answer()]
    )
    run = run_of(tmp_path / "log", HEADER, reply("a", None), compaction, reply("b", "c", 90))
    assert [(call.purpose, call.model, call.usage) for call in run.side_calls] == [
        ("compaction", "gpt-5", Usage(80, 30))
    ]
    assert [call.reset for call in run.calls] == [None, "compaction"]


def test_a_summary_that_an_extension_supplied_took_no_call(tmp_path):
    supplied = entry("c", "a", "compaction", tokensBefore=100, fromHook=True)
    written = entry("d", "b", "compaction", tokensBefore=90)
    table = read_traces([write(tmp_path / "log", HEADER, reply("a", None), supplied, reply("b", "c", 90), written)])
    assert [call.then_summarised for call in table.runs[0].calls] == [False, True]


def test_failed_and_interrupted_requests(tmp_path):
    run = run_of(
        tmp_path / "log",
        HEADER,
        reply("a", None, stopReason="error", usage={}, content=[]),
        reply("b", "a", 100, stopReason="error"),
        reply("c", "b", 100),
        reply("d", "c", stopReason="aborted", usage={"input": 0, "output": 0}),
    )
    assert [(call.usage, call.estimated) for call in run.calls] == [(Usage(100, 10), False), (Usage(110, 1 + 4), True)]
    assert [call.purpose for call in run.side_calls] == ["retry"]


def test_json_mode_prints_a_reply_many_times(tmp_path):
    events = [{"type": kind, "message": answer()} for kind in ("message_start", "message_end", "turn_end")]
    table = read_traces([write(tmp_path / "log", HEADER, *events, {"type": "agent_end", "messages": [answer()]})])
    assert totals(table) == (1, 100, 10, 0)


def test_corpus(corpus):
    assert totals(read_traces([corpus / "pi"])) == (60, 428_400, 3_386, 173_056)
