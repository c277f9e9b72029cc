import json

import pytest
import zstandard

from tests.ingest.readers.codex.logs import (
    command,
    counted,
    event,
    item,
    line,
    message,
    output,
    recorded,
    rollout,
    tokens,
)
from tests.ingest.readers.jsonl import read_logs, totals
from tokentax.ingest import read_traces
from tokentax.ingest.building.estimates import FRAME_TOKENS
from tokentax.table.records import Usage

PARENT = (counted(100, 100), counted(250, 150))


@pytest.fixture
def run_of(tmp_path):
    return lambda *lines: read_logs(tmp_path, log=rollout("t", *lines)).runs[0]


def test_the_provider_is_kept(tmp_path):
    assert read_logs(tmp_path, log=rollout("t", counted(100, 100), model_provider="azure")).runs[0].provider == "azure"


def prompts(table):
    return {run.id: [call.usage.input_tokens for call in run.calls] for run in table.runs}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([counted(100, 100), counted(100, 100), event("token_count", info=None), counted(250, 150)], [100, 150]),
        ([counted(100, None), counted(250, None), counted(40, None)], [100, 150, 40]),
        ([*PARENT, counted(100, 100)], [100, 150, 100]),
        ([counted(100, 100), counted(200, 100)], [100, 100]),
        ([recorded("r1", 120), counted(620, 120)], [120]),
        ([counted(620, 120), recorded("r1", 120)], [120]),
        (
            [counted(90, 90), recorded("r1", 120), counted(210, 120), recorded("r2", 120), counted(330, 120)],
            [90, 120, 120],
        ),
    ],
    ids=["repeated", "no last", "reset", "equal calls", "record first", "count first", "upgraded"],
)
def test_each_call_counts_once(run_of, lines, expected):
    assert [call.usage.input_tokens for call in run_of(*lines).calls] == expected


def test_cache_and_reasoning_are_inside_the_counts(run_of):
    logged = tokens(1000, 200, cached_input_tokens=600, cache_write_input_tokens=300, reasoning_output_tokens=150)
    tier = event("thread_settings_applied", thread_settings={"service_tier": "priority"})
    [call] = run_of(tier, counted(logged | {"total_tokens": 1200}, logged)).calls
    assert (call.usage, call.model, call.service_tier) == (Usage(1000, 200, 600, 300, 0, 150), "gpt-5.4", "priority")


def test_compaction_is_a_side_call(run_of):
    compacted = line("compacted", compaction_response_id="r2", latest_token_usage_record=recorded("r1", 500)["payload"])
    run = run_of(counted(500, 500), recorded("r2", 400), compacted, counted(500, 0), counted(950, 450))
    assert [(call.usage.input_tokens, call.reset) for call in run.calls] == [(500, None), (450, "compaction")]
    assert [(call.usage.input_tokens, call.purpose) for call in run.side_calls] == [(400, "compaction")]


def test_a_rollback_is_a_rewind(run_of):
    run = run_of(PARENT[0], event("thread_rolled_back"), PARENT[1])
    assert [call.reset for call in run.calls] == [None, "rewind"]


def test_replies_that_share_one_usage_are_one_call(run_of):
    first = message("assistant", "Looking"), command("a", "ls"), output("a", "A")
    [call] = run_of(*first, message("user", "And test"), command("b", "make"), output("b", "B"), PARENT[0]).calls
    assert (call.text, call.user_text, [action.result for action in call.actions]) == (
        "Looking",
        "And test",
        ["A", "B"],
    )


def test_an_older_compaction_is_known_by_its_summary(run_of):
    run = run_of(PARENT[0], message("assistant", "So far"), PARENT[1], line("compacted", message="Summary:\nSo far"))
    assert [call.purpose for call in run.billed_calls()] == [None, "compaction"]


@pytest.mark.parametrize("position", [0, 1, 2])
def test_usage_may_come_before_between_or_after_a_call_and_its_output(run_of, position):
    first = [command("a", "ls"), output("a", "x")]
    first.insert(position, PARENT[0])
    run = run_of(*first, line("turn_context"), message("assistant", "One file"), PARENT[1])
    assert [([a.result for a in call.actions], call.text) for call in run.calls] == [(["x"], ""), ([], "One file")]


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 2\nOutput:\nno", (2, True)),
        (f"Command: {'x' * 400}\nWall time: 0 seconds\nProcess exited with code 0\nOutput:\nExit code: 1", (0, False)),
        ("Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\nExit code: 1", (None, False)),
        ("Exit code: 127\nWall time: 0 seconds\nOutput:\n", (127, True)),
        (json.dumps({"output": "x" * 500, "metadata": {"exit_code": 1, "duration_seconds": 0.1}}), (1, True)),
        ([{"type": "input_text", "text": "Script failed\nWall time 0.2 seconds\nOutput:\n"}], (None, True)),
    ],
)
def test_outcomes(run_of, text, outcome):
    [action] = run_of(command("a", "make"), PARENT[0], output("a", text)).calls[0].actions
    assert (action.exit_code, action.failed) == outcome


def test_kinds_of_tool_call(run_of):
    [call] = run_of(
        item("local_shell_call", call_id="a", action={"type": "exec", "command": ["bash", "-lc", "git status"]}),
        item("custom_tool_call", call_id="b", name="apply_patch", input="*** Begin Patch"),
        item("function_call", call_id="c", namespace="mcp__docs__", name="find", arguments="{}"),
        item("web_search_call", action={"type": "search"}),
        item("web_search_call", action={"type": "open_page"}),
        item("web_search_call", action={"type": "other"}),
        PARENT[0],
    ).calls
    assert [action.name for action in call.actions] == ["$ git status", "apply_patch", "mcp__docs__find"]
    assert call.web_searches == 1


@pytest.mark.parametrize(
    "stated",
    [
        [],
        [event("user_message", message="Fix it")],
        [event("item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": "Fix it"}]})],
    ],
)
def test_only_what_a_person_typed_is_user_text(run_of, stated):
    injected = ["# AGENTS.md instructions for /src", "<environment_context>\n</environment_context>"]
    run = run_of(*(message("user", text) for text in [*injected, "Fix it"]), *stated, *PARENT)
    assert [call.user_text for call in run.calls] == ["Fix it", None]


def test_an_interrupted_reply_is_reported_and_not_given_to_the_next_call(tmp_path):
    lines = rollout(
        "t", message("user", "One"), command("a", "ls"), event("turn_aborted"), message("user", "Two"), *PARENT
    )
    table = read_logs(tmp_path, log=lines)
    call = table.runs[0].calls[0]
    assert (call.user_text, call.actions) == ("One\nTwo", ())
    assert [(found.kind, found.line) for found in table.diagnostics] == [("note", 4)]


@pytest.mark.parametrize("together", [False, True])
def test_a_fork_owns_only_its_new_calls(tmp_path, together):
    parent = rollout("p", *PARENT)
    child = rollout("c", line("session_meta", id="p"), *PARENT, counted(300, 50), forked_from_id="p", minute=9)
    table = read_logs(tmp_path, **({"a": child + parent} if together else {"a": child, "b": parent}))
    assert prompts(table) == {"p": [100, 150], "c": [50]}


def test_siblings_drop_the_replay_and_keep_their_equal_calls(tmp_path):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "p"}}}
    children = {name: rollout(name, PARENT[0], counted(150, 50), source=source, minute=1) for name in "ab"}
    table = read_logs(tmp_path, p=rollout("p", PARENT[0]), **children)
    assert prompts(table) == {"p": [100], "a": [50], "b": [50]}
    assert [run.parent_id for run in table.runs] == [None, "p", "p"]


@pytest.mark.parametrize("prefix", ["00000000-0000-7000-8000-", "00000000000070008000"])
def test_forks_of_a_missing_parent_share_its_turns(tmp_path, prefix):
    def turn(digit):
        return event("task_started", turn_id=f"{prefix}{digit:0>12}")

    forks = {f"f{n}": rollout(n, turn("0"), PARENT[0], turn(n), counted(150, 50), forked_from_id="p") for n in "12"}
    assert totals(read_logs(tmp_path, **forks)) == (3, 200, 0)


def test_threads_whose_turn_ids_are_counters_keep_their_equal_calls(tmp_path):
    turn = event("task_started", turn_id="external-import-turn-3")
    table = read_logs(tmp_path, **{name: rollout(name, turn, PARENT[0]) for name in "ab"})
    assert prompts(table) == {"a": [100], "b": [100]}


def test_a_fork_forgets_the_turns_that_were_copied_without_their_usage(tmp_path):
    copied = message("user", "Old"), message("assistant", "Done")
    lines = rollout("c", *copied, event("task_started"), message("user", "New"), PARENT[0], forked_from_id="p")
    table = read_logs(tmp_path, log=lines)
    assert ([(call.user_text, call.text) for call in table.runs[0].calls], table.diagnostics) == ([("New", "")], [])


def test_lines_before_a_subagent_s_own_history_are_its_parent_s(tmp_path):
    lines = rollout("c", command("a", "ls"), PARENT[0], counted(150, None), subagent_history_start_ordinal=4)
    [call] = read_logs(tmp_path, log=lines).runs[0].calls
    assert (call.usage.input_tokens, call.actions) == (50, ())


def test_a_compressed_copy_is_the_same_thread(tmp_path):
    lines = rollout("t", *PARENT)
    (tmp_path / "rollout-x.jsonl.zst").write_bytes(zstandard.compress("\n".join(map(json.dumps, lines)).encode()))
    assert totals(read_traces([tmp_path])) == totals(read_logs(tmp_path, plain=lines)) == (2, 250, 0)


def test_the_first_format_has_no_usage_so_it_is_estimated(tmp_path):
    items = [message("user", "one two"), command("a", "ls"), output("a", "one"), message("assistant", "one two three")]
    header = [{"id": "t", "timestamp": "2025-08-01T10:00:00Z", "instructions": None}, {"record_type": "state"}]
    first, second = read_logs(tmp_path, log=header + [found["payload"] for found in items]).runs[0].calls
    assert (first.usage.input_tokens, first.user_text, first.estimated, first.cache_logged) == (
        FRAME_TOKENS + 2,
        "one two",
        True,
        False,
    )
    assert second.usage == Usage(
        first.usage.input_tokens + first.usage.output_tokens + FRAME_TOKENS + 1, FRAME_TOKENS + 3
    )


def test_real_rollouts_add_up_to_their_distinct_running_totals(corpus):
    calls = {}
    for path in (corpus / "codex").rglob("*.jsonl"):
        turn = previous = None
        for raw in path.read_bytes().splitlines():
            record = json.loads(raw)
            payload = record["payload"]
            previous = None if record["type"] == "session_meta" else previous
            turn = payload.get("turn_id", turn)
            if (info := payload.get("info")) and info["total_token_usage"] != previous:
                previous = info["total_token_usage"]
                calls[turn, previous["total_tokens"]] = info["last_token_usage"]
    sums = (sum(usage[name] for usage in calls.values()) for name in ("input_tokens", "output_tokens"))
    assert totals(read_traces([corpus / "codex"])) == (len(calls), *sums)


def test_an_apps_tools_are_listed_one_by_one_under_the_names_of_their_actions(tmp_path):
    app = {"type": "namespace", "name": "app", "tools": [{"name": "open"}, {"name": "pin", "deferLoading": True}]}
    server = {"type": "namespace", "name": "mcp__db", "tools": [{"name": "query"}]}
    [run] = read_logs(tmp_path, log=rollout("t", *PARENT, dynamic_tools=[app, server, {"name": "ask"}])).runs
    assert [(tool.name, tool.chars, tool.deferred) for tool in run.tools] == [
        ("open", 15, False),
        ("pin", 34, True),
        ("mcp__db__query", 16, False),
        ("ask", 14, False),
    ]
