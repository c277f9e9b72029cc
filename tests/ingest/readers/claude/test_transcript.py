import json

import pytest

from tests.ingest.readers.claude.logs import MODEL, bash, output, reply, text, transcript, usage, user
from tests.ingest.readers.jsonl import read_logs, totals
from tokentax.ingest import read_traces
from tokentax.ingest.readers.claude.reader import ClaudeReader
from tokentax.table.records import Usage


@pytest.fixture
def run_of(tmp_path):
    def read(*lines):
        table = read_logs(tmp_path, log=transcript(*lines))
        assert table.diagnostics == []
        [run] = table.runs
        return run

    return read


def test_the_lines_of_a_reply_are_one_call_with_the_fullest_usage(run_of):
    [call] = run_of(
        user("Build it"),
        reply("m1", usage(100, 9), text("Building.")),
        reply("m1", usage(100, 9), bash("a", "make")),
        output("a", "Exit code 2\nno rule", is_error=True),
        reply("m1", usage(100, 159), bash("b", "ls")),
        output("b", [text("Makefile")]),
    ).calls
    assert (call.usage, call.user_text, call.text) == (Usage(100, 159), "Build it", "Building.")
    assert (call.line, call.duration_s) == (2, 4)
    assert [(a.name, a.failed, a.exit_code) for a in call.actions] == [("$ make", True, 2), ("$ ls", False, None)]
    assert call.actions[1].result == "Makefile"


@pytest.mark.parametrize("requests", [(None, None), ("r1", "r2")])
def test_copies_count_once_whatever_their_request_ids(run_of, requests):
    run = run_of(*(reply("m1", usage(100, 5), bash("a", "ls"), requestId=request) for request in requests))
    assert [(call.usage.input_tokens, len(call.actions)) for call in run.calls] == [(100, 1)]


def test_a_placeholder_id_does_not_merge_different_calls(run_of):
    run = run_of(
        reply("msg_0", usage(100, 5), bash("a", "ls")),
        output("a", "x"),
        reply("msg_0", usage(150, 2), text("One file.")),
        reply("msg_0", usage(150, 7), text("Done.")),
    )
    assert [call.usage for call in run.calls] == [Usage(100, 5), Usage(150, 7)]


def test_an_advisor_is_billed_at_its_own_model(run_of):
    advisor = {"type": "advisor_message", "model": "claude-opus-4-6", **usage(900, 700)}
    iterations = [{"type": "message", **usage(40, 20)}, advisor, {"type": "message", **usage(60, 30)}]
    line = reply("m1", usage(100, 50, iterations=iterations))
    billed = [(call.model, call.usage.output_tokens, call.purpose) for call in run_of(line, line).billed_calls()]
    assert billed == [(MODEL, 50, None), ("claude-opus-4-6", 700, "advisor")]


def test_cache_lifetime_tier_region_and_searches_reach_the_call(run_of):
    tokens = usage(3, 5, 700, 300, cache_creation={"ephemeral_1h_input_tokens": 200}, speed="fast", inference_geo="us")
    search = {"type": "tool_use", "id": "a", "name": "WebSearch", "input": {"query": "q"}}
    found = output("a", "links", toolUseResult={"searchCount": 2})
    [call] = run_of(reply("m1", tokens, search, costUSD=0.5), found, found).calls
    assert call.usage == Usage(1003, 5, 700, 300, 200)
    assert (call.service_tier, call.region, call.web_searches, call.logged_cost_usd) == ("fast", "us", 2, 0.5)


def test_the_harness_s_own_replies_are_no_calls(run_of):
    run = run_of(
        reply("m0", usage(0, 0), text("No response requested."), model="<synthetic>"),
        reply("m1", usage(0, 0), text("API Error"), isApiErrorMessage=True),
        reply("m2", usage(10, 1)),
    )
    assert [call.id for call in run.calls] == ["m2"]


def test_only_what_a_person_typed_is_user_text(run_of):
    run = run_of(
        user("<command-name>/clear</command-name>"),
        user("<local-command-stdout></local-command-stdout>"),
        user([text("<ide_opened_file>a.py</ide_opened_file>"), text("Fix it")]),
        reply("m1", usage(10, 1)),
        user("<task-notification>done</task-notification>"),
        user("Skill text", isMeta=True),
        user([text("[Request interrupted by user]")]),
        reply("m2", usage(20, 1)),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And test", "commandMode": "prompt"}},
        user("<command-message>x</command-message><command-name>/ship</command-name><command-args>now</command-args>"),
        reply("m3", usage(30, 1)),
    )
    assert [call.user_text for call in run.calls] == ["Fix it", None, "And test\n/ship now"]


def test_compaction_and_rewinds_are_resets(run_of):
    run = run_of(
        reply("m1", usage(100, 1), uuid="first"),
        reply("m2", usage(110, 1)),
        user("Try again", parentUuid="first"),
        reply("m3", usage(120, 1)),
        reply("m4", usage(130, 1), parentUuid="on a lost line"),
        {"type": "system", "subtype": "compact_boundary", "parentUuid": None},
        user("Summary", isCompactSummary=True),
        reply("m5", usage(140, 1)),
        user("From the top", parentUuid=None),
        reply("m6", usage(100, 1)),
    )
    assert [call.reset for call in run.calls] == [None, None, "rewind", None, "compaction", "rewind"]
    assert run.calls[4].user_text is None


def test_a_history_with_no_link_is_no_reset_if_its_final_prompt_grew(run_of):
    run = run_of(reply("m1", usage(100, 1)), reply("m2", None, parentUuid=None), reply("m2", usage(110, 1)))
    assert [call.reset for call in run.calls] == [None, None]


def test_a_command_that_the_harness_answered_counts_only_if_nothing_else_was_said(run_of):
    answered = user("<command-name>/model</command-name>"), user("<local-command-stdout>Set</local-command-stdout>")
    run = run_of(
        *answered,
        reply("m1", usage(10, 1)),
        user("Go on"),
        *answered,
        reply("m2", usage(20, 1)),
        user("<command-name>/ship</command-name>"),
        user("<system-reminder>Be brief</system-reminder>Today"),
        reply("m3", usage(30, 1)),
    )
    assert [call.user_text for call in run.calls] == ["/model", "Go on", "/ship\nToday"]


def test_missing_usage_is_estimated_without_the_tokenizer(run_of, monkeypatch):
    monkeypatch.setattr("tokentax.ingest.building.estimates.count_tokens", None)
    run = run_of(
        reply("m1", usage(100, 10), bash("a", "ls")), output("a", "x" * 400), reply("m2", None, text("y" * 80))
    )
    call = run.calls[1]
    assert (call.usage, call.estimated, call.cache_logged) == (Usage(100 + 10 + 104, 20), True, False)


def test_newer_versions_log_the_prompt_the_tools_and_a_running_cost(run_of):
    snapshot = {
        "type": "prompt_snapshot",
        "systemPrompt": ["Be", "brief"],
        "tools": [{"name": "Bash", "schema": "abc"}],
    }
    run = run_of(
        {"type": "attachment", "attachment": snapshot},
        {"type": "cost-state", "totalCostUSD": 0.1},
        reply("m1", usage(10, 1)),
        {"type": "cost-state", "totalCostUSD": 0.3},
    )
    assert (run.system, [(t.name, t.chars) for t in run.tools], run.logged_cost_usd) == (
        "Be\nbrief",
        [("Bash", 5)],
        0.3,
    )


def test_each_agent_has_the_tools_of_its_first_request_and_those_that_were_deferred(tmp_path):
    def shape(*tools, **fields):
        return {"type": "api-request-shape", "sessionId": "s", "shape": {"system": "Be brief", "tools": tools}} | fields

    def announce(*names):
        return {"type": "attachment", "attachment": {"type": "deferred_tools_delta", "addedNames": names}}

    shell = {"name": "Bash", "description": "Runs a command"}
    placeholder = {"name": "DeferredToolPlaceholder", "defer_loading": True}
    main = transcript(announce("WebFetch"), reply("m1", usage(10, 1)), announce("mcp__db__query", "WebFetch", "Bash"))
    main.insert(1, shape(shell, placeholder))
    main.append(shape(shell, {"name": "Later"}))
    subagent = transcript(reply("m2", usage(10, 1)), isSidechain=True, agentId="a1")
    table = read_logs(tmp_path, main=main, subagent=[shape({"name": "Read"}, agentId="a1"), *subagent])
    assert {run.id: [(tool.name, tool.chars, tool.deferred) for tool in run.tools] for run in table.runs} == {
        "s": [("WebFetch", 0, True), ("Bash", 46, False), ("mcp__db__query", 0, True)],
        "s/a1": [("Read", 15, False)],
    }
    assert {run.system for run in table.runs} == {"Be brief"}


def test_a_fork_and_a_side_question_own_only_their_new_calls(tmp_path):
    shared = [user("Hello"), reply("m1", usage(100, 5))]
    table = read_logs(
        tmp_path,
        aside=transcript(*shared, reply("m3", usage(130, 7)), isSidechain=True, agentId="btw"),
        fork=transcript(*shared, reply("m2", usage(120, 6)), session="fork", minute=5),
        main=transcript(*shared),
    )
    assert {run.id: [call.id for call in run.calls] for run in table.runs} == {
        "s": ["m1"],
        "s/btw": ["m3"],
        "fork": ["m2"],
    }


def test_inline_subagents_without_ids_are_told_apart_by_their_links(tmp_path):
    lines = transcript(
        reply("m1", usage(100, 5)),
        user("Look left", uuid="left", parentUuid=None, isSidechain=True),
        user("Look right", uuid="right", parentUuid=None, isSidechain=True),
        reply("m2", usage(10, 1), parentUuid="left", isSidechain=True),
        reply("m3", usage(20, 1), parentUuid="right", isSidechain=True),
    )
    runs = read_logs(tmp_path, log=lines).runs
    assert [(run.parent_id, run.calls[0].user_text) for run in runs] == [
        (None, None),
        ("s", "Look left"),
        ("s", "Look right"),
    ]


@pytest.mark.parametrize("own_file", [False, True])
def test_a_subagent_nested_in_progress_lines_is_one_run(tmp_path, own_file):
    steps = [user("Look"), reply("m2", usage(10, 4), bash("a", "ls")), output("a", "x")]
    nested = [{"type": "progress", "data": {"type": "agent_progress", "agentId": "x", "message": s}} for s in steps]
    own = transcript(*steps, reply("m3", usage(20, 2), text("One")), minute=1, isSidechain=True, agentId="x")
    table = read_logs(tmp_path, main=transcript(reply("m1", usage(100, 5)), *nested), agent=own if own_file else [])
    _, subagent = table.runs
    assert (subagent.id, subagent.parent_id, subagent.calls[0].actions[0].result) == ("s/x", "s", "x")
    assert totals(table) == ((3, 130, 11) if own_file else (2, 110, 9))


def test_a_malformed_line_is_located_and_the_rest_is_read(tmp_path):
    lines = transcript(reply("m1", usage(10, 1)), reply("m2", usage("many", 1)), user(7), reply("m3", usage("30", 1)))
    table = read_logs(tmp_path, log=lines)
    assert totals(table) == (2, 40, 2)
    assert [found.line for found in table.diagnostics] == [2, 3]


def test_the_fast_path_agrees_with_the_slow_one_and_declines_other_lines():
    lines = transcript(user("Go"), reply("m1", usage(9, 1), bash("a", "ls")), output("a", "x", toolUseResult="Error"))
    fast, slow = ClaudeReader("log", []), ClaudeReader("log", [])
    for number, line in enumerate(lines):
        assert fast.feed_raw(json.dumps(line).encode(), number)
        slow.feed(line, number)
    for raw in (b"", b"{", b"[]", b'{"type": "user", "session_id": "s", "uuid": "u"}', b'{"uuid": "\xff"}'):
        assert not fast.feed_raw(raw, 9)
    assert repr(fast.finish()) == repr(slow.finish())


def test_real_transcripts(corpus):
    table = read_traces([corpus / "claude-code"])
    assert totals(table) == (553, 33_778_331, 193_146)
    assert not [found for found in table.diagnostics if found.kind == "skipped_record"]
