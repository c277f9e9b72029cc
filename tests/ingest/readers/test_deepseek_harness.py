import pytest
import zstandard

from tests.ingest.readers.harness_logs import CHECK_THEN_TEST, fixture_run, outcomes, run_of, totals, write
from tokentax.ingest import read_traces


def header(version, **fields):
    return {"type": "session", "version": version, "id": "s1", "createdAt": 1780308000000} | fields


def event(kind, seq=None, **data):
    return {"type": kind, "data": data} | ({} if seq is None else {"seq": seq})


def usage(prompt):
    return {"inputTokens": prompt, "outputTokens": 10}


def reply(prompt, seq=None, content=({"type": "text", "text": "ok"},), **fields):
    message = {"role": "assistant", "content": content, "source": {"model": "deepseek-v4-flash"}} | fields
    return event("assistant/message", seq, message=message, usage=usage(prompt))


def stream(prompt):
    chunks = {"type": "usage", "usage": usage(prompt)}, {"type": "finish"}
    return [event("assistant/chunk", chunk=chunk) for chunk in chunks]


def side_calls(run):
    return [(call.purpose, call.usage.input_tokens) for call in run.side_calls]


def test_fixture():
    run = fixture_run("deepseek-harness")
    assert outcomes(run) == CHECK_THEN_TEST
    assert (run.system, [tool.name for tool in run.tools]) == ("You are a coding agent.", ["bash"])
    assert (run.calls[0].user_text, run.calls[0].duration_s) == ("Run the tests.", 1)


@pytest.mark.parametrize("older", [{}, {"session.jsonl": 0}, {"session.jsonl": 0, "session.v2.jsonl": 2}])
def test_only_the_highest_version_counts(tmp_path, older):
    for name, version in (older | {"session.v3.jsonl": 3}).items():
        plain = write(tmp_path / name, header(version), reply(100 + version))
        frames = map(zstandard.compress, plain.read_bytes().splitlines(keepends=True))
        plain.with_suffix(".jsonl.zstd").write_bytes(b"".join(frames))
        plain.unlink()
    assert totals(read_traces([tmp_path])) == (1, 103, 10, 0)


def test_placeholder_ids_do_not_merge_sessions(tmp_path):
    for version in (0, 3):
        write(
            tmp_path / f"{version}/log", header(version, id="{{sessionId}}"), reply(100 + version, id="{{message:1}}")
        )
    assert totals(read_traces([tmp_path])) == (2, 203, 20, 0)


def test_streamed_usage_counts_only_for_a_failed_try(tmp_path):
    run = run_of(tmp_path / "log", header(0), *stream(99), *stream(100), reply(100))
    assert (len(run.calls), side_calls(run)) == (1, [("retry", 99)])


def test_attempts_and_compactions_are_side_calls(tmp_path):
    attempt = event("assistant/attempt", stream=[{"chunk": {"type": "usage", "usage": usage(99)}}])
    run = run_of(
        tmp_path / "log", header(2), attempt, reply(100), event("compaction/summary", usage=usage(80)), reply(90)
    )
    assert side_calls(run) == [("retry", 99), ("compaction", 80)]
    assert [call.reset for call in run.calls] == [None, "compaction"]


@pytest.mark.parametrize(
    "records",
    [
        [header(1, seedLength=2), reply(100, 0), reply(110, 1), reply(120, 2)],
        [header(3), reply(110), event("session/end-seed", inherited=True), reply(120), event("session/end-seed")],
    ],
)
def test_a_fork_is_not_billed_for_its_seed(tmp_path, records):
    assert [call.usage.input_tokens for call in run_of(tmp_path / "log", *records).calls] == [120]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda result: {"callId": "t"} | result,
        lambda result: {"message": {"content": [{"type": "tool-result", "toolCallId": "t"} | result]}},
        lambda result: {"message": {"toolCallId": "t"} | result},
    ],
)
def test_results_of_every_version(tmp_path, wrap):
    request = {"type": "tool-call", "id": "t", "name": "bash", "arguments": '{"command": "ls"}'}
    result = wrap({"content": [{"type": "text", "text": "no\n[exit code: 2]"}], "isError": False})
    run = run_of(tmp_path / "log", header(0), reply(100, content=[request]), event("tool/result", **result))
    assert outcomes(run) == [("$ ls", 2, True)]


def test_a_subagent_has_a_parent_and_a_plain_fork_has_none(tmp_path):
    write(tmp_path / "a", header(4, id="fork", parentSession="s1"), reply(100))
    write(tmp_path / "b", header(4, id="helper", parentSession="s1", origin="subagent"), reply(50))
    assert {run.id: run.parent_id for run in read_traces([tmp_path]).runs} == {"fork": None, "helper": "s1"}


def test_corpus(corpus):
    table = read_traces([corpus / "deepseek-harness"])
    assert (totals(table), table.diagnostics) == ((127, 700_344, 12_866, 528_512), [])


@pytest.mark.parametrize("kind", [["tool/result"], {"name": "tool/result"}])
def test_a_type_that_is_no_string_is_reported(tmp_path, kind):
    write(tmp_path / "log", header(4), reply(100), event(kind))
    [problem] = read_traces([tmp_path]).diagnostics
    assert (problem.line, problem.message) == (3, "the event's type is not a string")
