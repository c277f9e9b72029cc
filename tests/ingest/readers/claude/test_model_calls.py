"""Synthetic `model-calls` records, in the shape that Claude Code 2.1.358 writes."""

import shutil

import pytest

from tests.ingest.readers.claude.logs import MODEL, reply, result, stream, transcript, usage, user
from tests.ingest.readers.jsonl import read_logs, totals
from tokentax.ingest import Selection, read_traces
from tokentax.table.records import Usage

BOUNDARY = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}


def model_call(request_id, tokens, *agents, source="compact", model=MODEL):
    """`agents` are those whose lines the request was made from. By default it is the main conversation's."""
    stretches = [{"agentId": agent} if agent else {} for agent in (*(agents or [None]), "model-calls")]
    sent = {"type": "model_call", "source": source, "sent": {"model": model, "from": {"runs": stretches}}}
    came = {"type": "model_call", "source": source, "came": {"requestId": request_id, "usage": tokens}}
    return [
        {"type": "attachment", "attachment": sent, "parentUuid": None},
        user("Summarise", isMeta=True),
        {"type": "attachment", "attachment": came},
    ]


def record(*lines, minute=1):
    return transcript(*lines, minute=minute, isSidechain=True, agentId="model-calls")


def session():
    before = transcript(user("Build it"), reply("m1", usage(9000, 5)))
    after = transcript(BOUNDARY, reply("m2", usage(5000, 7)), {"type": "cost-state", "totalCostUSD": 0.5}, minute=2)
    return before + after


def compaction():
    return record(*model_call("r1", usage(3, 400, read=9000, write=500)))


def side_calls(table):
    return {run.id: [(call.purpose, call.usage.input_tokens) for call in run.side_calls] for run in table.runs}


def test_a_compaction_is_a_side_call_of_its_session(tmp_path):
    table = read_logs(tmp_path, main=session(), record=compaction())
    [run] = table.runs
    [call] = run.side_calls
    assert (call.purpose, call.model, call.usage) == ("compaction", MODEL, Usage(9503, 400, 9000, 500))
    assert run.calls[0].time < call.time < run.calls[1].time
    assert (call.duration_s, call.line, run.calls[1].reset) == (2, 3, "compaction")
    assert (run.logged_cost_usd, table.diagnostics) == (0.5, [])


@pytest.mark.parametrize("history", [("a1",), (None, "a1")])
def test_overlapping_calls_each_go_to_the_agent_that_made_them(tmp_path, history):
    lines = record(*model_call("r1", usage(9500, 40)), *model_call("r2", usage(700, 30), *history))
    subagent = transcript(reply("m3", usage(600, 5)), isSidechain=True, agentId="a1")
    interleaved = [lines[index] for index in (0, 3, 1, 4, 5, 2)]
    table = read_logs(tmp_path, main=session(), subagent=subagent, record=interleaved)
    assert side_calls(table) == {"s": [("compaction", 9500)], "s/a1": [("compaction", 700)]}


def test_copies_archives_and_cut_transcripts_add_nothing(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    read_logs(logs, a_cut=session()[:2], main=session(), record=compaction())
    shutil.make_archive(str(tmp_path / "backup"), "zip", logs)
    table = read_traces([tmp_path])
    assert side_calls(table) == {"s": [("compaction", 9503)]}
    assert (totals(table), table.runs[0].logged_cost_usd) == ((3, 23_503, 412), 0.5)


def test_a_date_filter_goes_by_the_time_of_the_side_call(tmp_path):
    read_logs(tmp_path, main=session(), record=compaction())
    assert totals(read_traces([tmp_path], selection=Selection.parse(since="2026-04-01T10:01")))[0] == 2
    assert totals(read_traces([tmp_path], selection=Selection.parse(since="2026-04-01T10:02")))[0] == 1


def test_a_record_is_billed_without_its_transcript(tmp_path):
    assert side_calls(read_logs(tmp_path, record=compaction())) == {"s": [("compaction", 9503)]}


def test_a_record_adds_nothing_to_the_totals_of_a_stream(tmp_path):
    printed = stream(result("done", usage(14_000, 12), models={MODEL: (23_503, 412)}, num_turns=2))
    assert totals(read_logs(tmp_path, printed=printed, record=compaction()))[1:] == (23_503, 412)
    assert totals(read_logs(tmp_path, main=session())) == (3, 23_503, 412)


def test_a_request_log_does_not_bill_the_summary_call_again(tmp_path):
    message = reply("msg_summary", usage(3, 400, read=9000, write=500))["message"] | {"type": "message"}
    exchange = {"request": {"model": MODEL, "messages": [user("Summarise")["message"]]}, "response": message}
    assert totals(read_logs(tmp_path, requests=[exchange])) == (1, 9503, 400)
    table = read_logs(tmp_path, main=session(), record=compaction())
    assert (totals(table), table.duplicate_calls) == ((3, 23_503, 412), 1)


def test_another_source_is_billed_unless_the_transcript_has_the_call(tmp_path):
    lines = record(*model_call("r1", usage(80, 9), source="title"), *model_call("r2", usage(9000, 5), source="main"))
    assert side_calls(read_logs(tmp_path, main=session(), record=lines)) == {"s": [("title", 80)]}


def test_a_call_that_brought_no_usage_is_not_billed(tmp_path):
    lines = record(*model_call("r1", None), *model_call("r2", usage(1, 1))[:2])
    assert side_calls(read_logs(tmp_path, main=session(), record=lines)) == {"s": []}


def test_a_malformed_call_is_reported_with_its_line(tmp_path):
    [problem] = read_logs(tmp_path, main=session(), record=compaction() + record(*model_call("r2", "many"))).diagnostics
    assert problem.line == 6
    assert "came.usage" in problem.message
