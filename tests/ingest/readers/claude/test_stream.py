import json

import pytest

from tests.ingest.readers.claude.logs import (
    MODEL,
    bash,
    output,
    reply,
    result,
    stream,
    text,
    transcript,
    usage,
)
from tests.ingest.readers.jsonl import read_logs, totals
from tokentax.ingest import read_traces
from tokentax.ingest.readers.claude.reader import ClaudeReader
from tokentax.table.records import Usage

TWO_CALLS = (reply("m1", usage(100, 1), bash("a", "ls")), output("a", "x"), reply("m2", usage(120, 1), text("y" * 900)))


def test_output_is_spread_from_the_result_by_size(tmp_path):
    init = {"type": "system", "subtype": "init", "cwd": "/src", "tools": ["Bash"]}
    [run] = read_logs(tmp_path, log=stream(init, *TWO_CALLS, result("r", usage(220, 300), 0.25))).runs
    short, long = (call.usage.output_tokens for call in run.calls)
    assert short + long == 300 and long > 5 * short
    assert all(call.estimated and call.user_text is None for call in run.calls)
    assert (run.harness, run.project, run.tools[0].name, run.logged_cost_usd) == ("claude-stream", "/src", "Bash", 0.25)


@pytest.mark.parametrize("opening", [[], [{"type": "system", "subtype": "init", "tools": ["Bash"]}]])
def test_a_stream_with_no_session_id_is_still_a_stream(tmp_path, opening):
    [run] = read_logs(tmp_path, log=[*opening, *TWO_CALLS, result("r", usage(220, 300), 0.25)]).runs
    assert (run.harness, len(run.calls), run.logged_cost_usd) == ("claude-stream", 2, 0.25)
    assert sum(call.usage.output_tokens for call in run.billed_calls()) == 300


def test_partial_messages_give_exact_output(tmp_path):
    lines = stream(
        {"type": "stream_event", "event": {"type": "message_start", "message": {"id": "m1"}}},
        reply("m1", usage(100, 1), text("Hi")),
        {"type": "stream_event", "event": {"type": "message_delta", "usage": {"output_tokens": 40}}},
        result("r", usage(100, 40)),
    )
    [call] = read_logs(tmp_path, log=lines).runs[0].billed_calls()
    assert (call.usage, call.estimated) == (Usage(100, 40), False)


def test_lost_calls_are_recovered_from_the_total(tmp_path):
    table = read_logs(tmp_path, log=stream(*TWO_CALLS, result("r", usage(440, 300))))
    assert totals(table) == (4, 440, 300)
    assert [(call.purpose, call.usage.input_tokens) for call in table.runs[0].side_calls] == [("unlogged", 110)] * 2


def test_subagents_and_side_models_are_settled_from_the_totals_by_model(tmp_path):
    models = {f"{MODEL}[1m]": (220, 300), "claude-haiku-4-5": (50, 80), "claude-opus-4-6[1m]": (30, 7)}
    subagent = reply("m3", usage(50, 1), text("Found"), model="claude-haiku-4-5-20251001", parent_tool_use_id="a")
    table = read_logs(tmp_path, log=stream(*TWO_CALLS, subagent, result("r", usage(220, 300), models=models)))
    main, child = table.runs
    assert totals(table) == (4, 300, 387)
    assert (child.parent_id, child.calls[0].usage) == ("s", Usage(50, 80))
    assert [call.model for call in main.side_calls] == ["claude-opus-4-6"]


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(("running", "cost"), [((370, 340), 0.3), ((150, 40), 0.1)], ids=["carried", "reset"])
def test_running_totals_count_once_across_turns_and_resumes(tmp_path, running, cost, apart):
    first = stream(*TWO_CALLS, result("r1", usage(220, 300), 0.2))
    second = stream(reply("m3", usage(150, 1)), result("r2", usage(150, 40), cost, {MODEL: running}))
    table = read_logs(tmp_path, **({"b": first, "a": second} if apart else {"a": first + second}))
    assert totals(table) == (3, 370, 340)
    assert sum(run.logged_cost_usd for run in table.runs) == pytest.approx(0.3)


def test_copies_change_nothing(tmp_path):
    lines = stream(*TWO_CALLS, result("r", usage(440, 300), 0.2))
    table = read_logs(tmp_path, once=lines, twice=lines + lines)
    assert (totals(table), [run.logged_cost_usd for run in table.runs]) == ((4, 440, 300), [0.2])


def test_combining_twice_gives_the_same_runs():
    reader = ClaudeReader("log", [])
    for number, line in enumerate(stream(*TWO_CALLS, result("r", usage(440, 300), 0.2))):
        reader.feed(line, number)
    parts = reader.finish()
    before = repr(parts)
    first = repr(ClaudeReader.combine(parts, []))
    [run] = ClaudeReader.combine(parts, [])
    assert (run.logged_cost_usd, len(run.side_calls)) == (0.2, 2)
    assert (repr([run]), repr(parts)) == (first, before)


def test_searches_that_only_the_totals_show_go_to_the_last_call(tmp_path):
    last = result("r", usage(220, 300))
    last["modelUsage"][MODEL]["webSearchRequests"] = 3
    table = read_logs(tmp_path, log=stream(*TWO_CALLS, last))
    assert [call.web_searches for call in table.runs[0].calls] == [0, 3]
    assert totals(table) == (2, 220, 300)


def test_a_stream_that_stops_early_is_estimated_and_says_so(tmp_path):
    table = read_logs(tmp_path, log=stream(*TWO_CALLS))
    last = table.runs[0].calls[-1]
    assert (last.usage.output_tokens, last.estimated) == (225, True)
    assert [found.kind for found in table.diagnostics] == ["note"]


@pytest.mark.parametrize("verbose", [False, True])
def test_json_output_is_one_object_or_an_array(tmp_path, verbose):
    lines = stream(*TWO_CALLS, result("r", usage(220, 300), 0.2, num_turns=2))
    (tmp_path / "out.json").write_text(json.dumps(lines if verbose else lines[-1], indent=2))
    table = read_traces([tmp_path])
    assert totals(table) == (2, 220, 300)
    assert {call.model for call in table.runs[0].billed_calls()} == {MODEL}


@pytest.mark.parametrize("shown", [TWO_CALLS, ()])
def test_a_transcript_of_the_same_session_wins(tmp_path, shown):
    exact = transcript(reply("m1", usage(100, 200), bash("a", "ls")), reply("m2", usage(120, 100)))
    table = read_logs(tmp_path, printed=stream(*shown, result("r", usage(220, 300))), saved=exact)
    assert [call.usage for run in table.runs for call in run.billed_calls()] == [Usage(100, 200), Usage(120, 100)]


@pytest.mark.parametrize("name", ["browser", "github-cli", "github-mcp"])
def test_real_streams_add_up_to_their_result_lines(corpus, name):
    folder = corpus / f"claude-stream-{name}"
    results = [json.loads(path.read_bytes().splitlines()[-1]) for path in folder.iterdir()]
    models = [model for found in results for model in found["modelUsage"].values()]
    prompts = sum(m["inputTokens"] + m["cacheReadInputTokens"] + m["cacheCreationInputTokens"] for m in models)
    table = read_traces([folder])
    assert totals(table)[1:] == (prompts, sum(model["outputTokens"] for model in models))
    assert sum(run.logged_cost_usd for run in table.runs) == pytest.approx(sum(r["total_cost_usd"] for r in results))
    assert name != "browser" or totals(table)[0] == 503
