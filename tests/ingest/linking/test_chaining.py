"""Which calls of a request log form a run."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.api_logs import (
    exchange,
    prompts,
    read,
    result,
    results,
    runs_command,
    says,
    session,
    system,
    user,
    write,
)
from tokentax.ingest import read_traces
from tokentax.ingest.linking import fingerprints
from tokentax.providers.parse import parse_message

THREE_RUNS = [[f"{name} {step}" for step in range(3)] for name in "abc"]


def histories(lines):
    return [line["request"]["messages"] for line in lines]


@given(order=st.permutations(range(12)))
def test_runs_with_one_prompt_are_told_apart_in_any_order(tmp_path, order):
    lines = [line for name in "abc" for line in session(name, 3)]
    table = read(tmp_path, [lines[at] for at in order])
    assert sorted(map(results, table.runs)) == THREE_RUNS
    assert all(prompts(run) == [100, 200, 300, 400] and not run.side_calls for run in table.runs)


@pytest.mark.parametrize("call_id", ["call_{step}", "call_0", ""])
def test_concurrent_runs_without_unique_tool_ids(tmp_path, call_id):
    sessions = [session(name, 3, call_id) for name in "abc"]
    table = read(tmp_path, [line for step in zip(*sessions, strict=True) for line in step])
    assert sorted(map(results, table.runs)) == THREE_RUNS


def test_a_run_with_one_file_per_call(tmp_path):
    for number, line in enumerate(reversed(session("a", 5))):
        flat = {"messages": line["request"]["messages"], "response": line["response"], "cost": 0.5}
        (tmp_path / f"{number}.json").write_text(json.dumps(flat, indent=1))
    [run] = read_traces([tmp_path]).runs
    assert results(run) == [f"a {step}" for step in range(5)]
    assert [call.logged_cost_usd for call in run.calls] == [0.5] * 6


def mark_the_cache(history, step):
    history[-1]["content"] = [{"type": "text", "text": history[-1]["content"], "cache_control": {"type": "ephemeral"}}]


def reserialise(history, step):
    for message in history[1::2]:
        function = message["tool_calls"][0]["function"]
        function["arguments"], message["content"] = json.dumps(json.loads(function["arguments"]), indent=2), ""


def stamp_the_system_prompt(history, step):
    history.insert(0, system(f"It is {step} o'clock."))


def rename_tool_ids(history, step):
    for number, (reply, answer) in enumerate(zip(history[1::2], history[2::2], strict=True)):
        reply["tool_calls"][0]["id"] = answer["tool_call_id"] = f"own-{number}"


def mask_old_results(history, step):
    for message in history[2:-1:2]:
        message["content"] = "[omitted]"


@pytest.mark.parametrize("call_id", ["call_{step:020}", "c{step}"])
@pytest.mark.parametrize(
    "edit", [mark_the_cache, reserialise, stamp_the_system_prompt, rename_tool_ids, mask_old_results]
)
def test_the_chain_survives_edits_to_the_history(tmp_path, edit, call_id):
    lines = json.loads(json.dumps(session("a", 3, call_id)))
    for step, history in enumerate(histories(lines)):
        edit(history, step)
    [run] = read(tmp_path, lines).runs
    assert results(run) == THREE_RUNS[0]
    assert not any(call.reset for call in run.calls)


@pytest.mark.parametrize("call_id", ["call_{step:020}", "c{step}"])
def test_a_trimmed_history_is_a_compaction(tmp_path, call_id):
    lines = session("a", 3, call_id)
    del histories(lines)[3][1:3]
    [run] = read(tmp_path, lines).runs
    assert [call.reset for call in run.calls] == [None, None, None, "compaction"]
    assert results(run) == THREE_RUNS[0]


def test_a_lost_line_does_not_split_the_run(tmp_path):
    lines = session("a", 3)
    [run] = read(tmp_path, [lines[0], *lines[2:]]).runs
    assert results(run) == ["a 0", "a 2"]
    assert [call.reset for call in run.calls] == [None, "gap", None]


def test_a_discarded_reply_is_a_billed_retry(tmp_path):
    lines = session("a")
    lines.insert(1, exchange("chatcmpl-discarded", histories(lines)[1], says("Gibberish"), 200))
    [run] = read(tmp_path, lines).runs
    assert prompts(run) == [100, 200, 300]
    assert [(call.purpose, call.id) for call in run.side_calls] == [("retry", "chatcmpl-discarded")]


def test_a_branch_is_a_run_that_does_not_repeat_the_trunk(tmp_path):
    trunk = session("a", 4)
    branch = session("b", 1, opening=[*histories(trunk)[1], user("Try another way.")])
    main, other = sorted(read(tmp_path, trunk + branch).runs, key=results)
    assert (len(main.calls), results(other), other.calls[0].user_text) == (5, ["b 0"], "Try another way.")


def test_examples_in_a_prompt_are_no_calls_and_join_no_runs(tmp_path):
    shots = [user("great"), says("positive")]
    lines = [exchange(f"chatcmpl-{text}", [*shots, user(text)], says("positive")) for text in ("good", "fine", "nice")]
    assert [[call.user_text for call in run.calls] for run in read(tmp_path, lines).runs] == [
        ["good"],
        ["fine"],
        ["nice"],
    ]


def test_polling_with_a_sliding_window_makes_no_cycle(tmp_path):
    poll, pending = runs_command("c", "status"), result("c", "pending")
    lines = [exchange(f"chatcmpl-{step}", [user("Wait."), poll, pending, poll, pending], poll) for step in range(5)]
    assert [len(run.calls) for run in read(tmp_path, lines).runs] == [5]


def stored(name, items, output, prompt, **request):
    response = {"id": name, "object": "response", "model": "gpt-5", "output": output}
    if prompt:
        response["usage"] = {
            "input_tokens": prompt,
            "output_tokens": 30,
            "output_tokens_details": {"reasoning_tokens": 20},
        }
    return {"request": {"model": "gpt-5", "input": items, **request}, "response": response}


@pytest.mark.parametrize("by_conversation", [False, True])
def test_a_history_that_the_server_keeps(tmp_path, by_conversation):
    ask = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": '{"command": "make"}'}
    firsts, seconds = [], []
    for name in "ab":
        thread = {"conversation": {"id": f"conv_{name}"}} if by_conversation else {}
        firsts.append(stored(f"resp_{name}1", "Build.", [ask], 100, **thread))
        answer = {"type": "function_call_output", "call_id": "c", "output": name}
        seconds.append(
            stored(
                f"resp_{name}2", [answer], [says("Done.")], 200, **thread or {"previous_response_id": f"resp_{name}1"}
            )
        )
    runs = read(tmp_path, firsts + seconds).runs
    assert [(results(run), prompts(run), run.carries_reasoning) for run in runs] == [
        ([name], [100, 200], True) for name in "ab"
    ]


def test_an_estimate_includes_the_stored_history(tmp_path):
    lines = [
        stored("r1", "Hi", [says("Hello")], 100),
        stored("r2", "Bye", [says("Bye")], None, previous_response_id="r1"),
    ]
    assert prompts(read(tmp_path, lines).runs[0]) == [100, 100 + 30 + 5]


def test_a_compaction_is_a_side_call_and_a_reset(tmp_path):
    summary = {"type": "compaction", "encrypted_content": "opaque"}
    compact = stored("r2", [], [user("Hi"), summary], 130, previous_response_id="r1")
    compact["response"]["object"] = "response.compaction"
    lines = [
        stored("r1", "Hi", [says("Hello")], 100),
        compact,
        stored("r3", [summary, user("More")], [says("Yes")], 90),
    ]
    [run] = read(tmp_path, lines).runs
    assert [(call.reset, call.user_text) for call in run.calls] == [(None, "Hi"), ("compaction", "More")]
    assert [call.purpose for call in run.side_calls] == ["compaction"]


@pytest.mark.parametrize("logged", [False, True])
def test_turns_made_by_a_rule_are_no_calls(tmp_path, logged):
    first, ruled, last = session("a")
    turn = runs_command("tokentax_r1_0", "make test")
    histories([last])[0][3:] = [turn, result("tokentax_r1_0", "passed")]
    ruled = exchange("chatcmpl-forged", histories([ruled])[0], turn, None)
    [run] = read(tmp_path, [first, ruled, last] if logged else [first, last]).runs
    assert (prompts(run), results(run), run.calls[1].reset) == ([100, 300], ["a 0"], None)
    assert [action.result for action in run.calls[1].rule_turns[0]] == ["passed"]


def test_a_run_id_gathers_restarts_subagents_and_side_calls(tmp_path):
    lines = session("a", 3, opening=[system("Main."), user("Go.")], run_id="r")
    lines += [exchange("chatcmpl-title", [system("Name it."), user("Go.")], says("Build"), run_id="r")]
    lines += session("b", 1, opening=[system("Scout."), user("Look.")], run_id="r")
    lines += session("c", 1, opening=[system("Main."), user("Summary so far.")], run_id="r")
    main, scout = read(tmp_path, lines).runs
    assert results(main) == ["a 0", "a 1", "a 2", "c 0"]
    assert [call.reset for call in main.calls] == [None] * 4 + ["compaction", None]
    assert [call.purpose for call in main.side_calls] == ["side"]
    assert (main.id, scout.parent_id, results(scout)) == ("r", "r", ["b 0"])


def test_repeated_lines_and_files_count_once(tmp_path):
    lines = session("a")
    write(tmp_path / "one.jsonl", [*lines[:2], *lines[1:]])
    write(tmp_path / "two.jsonl", lines[:2])
    table = read_traces([tmp_path])
    assert [(prompts(run), run.side_calls) for run in table.runs] == [([100, 200, 300], ())]
    assert table.duplicate_calls == 3


def test_a_placeholder_response_id_merges_nothing(tmp_path):
    lines = copy.deepcopy(session("a") + session("b"))
    for line in lines:
        line["response"]["id"] = "chatcmpl-123"
    assert [prompts(run) for run in read(tmp_path, lines).runs] == [[100, 200, 300]] * 2


def test_the_work_for_a_line_does_not_grow_with_its_history(tmp_path, monkeypatch):
    parsed = []
    monkeypatch.setattr(fingerprints, "parse_message", lambda raw: parsed.append(1) or parse_message(raw))
    assert len(read(tmp_path, session("a", 99)).runs[0].calls) == 100
    assert 0 < len(parsed) <= 100 * 10


def test_runs_that_count_their_ids_from_zero_keep_their_first_calls(tmp_path):
    lines = [line for name in "ab" for line in session(name, call_id="call_{step}")]
    for number, line in enumerate(lines):
        line["response"]["id"] = f"chatcmpl-{number % 3}"
    assert [prompts(run) for run in read(tmp_path, lines).runs] == [[100, 200, 300]] * 2
