import json

import pytest

from tests.ingest.api_logs import completion, prompts, read, result, results, runs_command, says, system, usage, user
from tokentax.ingest import read_traces
from tokentax.table.records import Usage


def conversation(name="a"):
    return [
        system("You fix builds."),
        user(f"Fix {name}."),
        runs_command("c", "make") | {"usage": usage(100), "cost": 0.5},
        result("c", name),
        says("Done.") | {"usage": usage(200), "cost": 0.25},
    ]


A, B = conversation("a"), conversation("b")


@pytest.mark.parametrize(
    "records",
    [
        pytest.param([A, B], id="arrays"),
        pytest.param([[A, B]], id="array of arrays"),
        pytest.param(A + B, id="a message a line"),
        pytest.param(
            [
                message | {"run_id": name}
                for pair in zip(A, B, strict=True)
                for name, message in zip("ab", pair, strict=True)
            ],
            id="interleaved",
        ),
        pytest.param([{"messages": A}, {"messages": B}], id="a run a line"),
        pytest.param([{"dialogue": A}, {"dialogue": B}], id="any name"),
        pytest.param([{"runs": [{"traj": A}, {"traj": B}]}], id="collection"),
        pytest.param([{"first": A, "second": B}], id="lists by name"),
        pytest.param([{"first": {"messages": A}, "second": {"messages": B}}], id="runs by name"),
        pytest.param([{"messages": A[:3]}, {"messages": A}, {"messages": B[:3]}, {"messages": B}], id="snapshots"),
    ],
)
def test_every_layout_gives_the_same_runs(tmp_path, records):
    table = read(tmp_path, records)
    found = sorted((results(run), prompts(run), run.system, run.calls[0].user_text) for run in table.runs)
    assert found == [([name], [100, 200], "You fix builds.", f"Fix {name}.") for name in "ab"]
    assert all(remark.kind == "note" for remark in table.diagnostics)


def test_runs_inherit_the_settings_of_their_collection(tmp_path):
    info = {
        "user_info": {"llm": "customer"},
        "agent_info": {"llm": "agent"},
        "environment_info": {"policy": "Be kind."},
    }
    simulation = {"id": "s1", "task_id": 3, "reward_info": {"reward": 0.5}, "agent_cost": 0.75, "messages": A[1:]}
    [run] = read(tmp_path, [{"info": info, "simulations": [simulation]}]).runs
    assert (run.id, run.task, run.success, run.system, run.logged_cost_usd) == ("s1", "3", False, "Be kind.", None)
    assert [(call.model, call.logged_cost_usd, call.cache_logged) for call in run.calls] == [
        ("agent", 0.5, False),
        ("agent", 0.25, False),
    ]


def test_a_scripted_greeting_and_a_simulated_user_are_not_the_agent(tmp_path):
    messages = [
        says("How can I help?") | {"cost": 0.0, "usage": None},
        user("My phone is dead.") | {"usage": usage(900), "cost": 9},
        runs_command("c", "check") | {"usage": usage(100)},
        runs_command("u", "reboot") | {"role": "user", "usage": usage(950)},
        result("u", "rebooted") | {"requestor": "user"},
    ]
    [run] = read(tmp_path, [{"messages": messages}]).runs
    assert (prompts(run), results(run)) == ([100], [None])


def test_missing_usage_is_estimated_from_the_text(tmp_path):
    [run] = read(tmp_path, [[user("one two three"), says("four five"), user("six"), says("seven")]]).runs
    assert [call.usage for call in run.calls] == [Usage(7, 6), Usage(18, 5)]  # A token a word, and four a message.
    assert all(call.estimated and not call.cache_logged for call in run.calls)


def test_an_estimate_builds_on_the_last_logged_prompt_and_output(tmp_path):
    [run] = read(tmp_path, [[user("one"), says("two") | {"usage": usage(5000)}, user("three"), says("four")]]).runs
    expected = 5000 + run.calls[0].usage.output_tokens + 5
    assert [(call.usage.input_tokens, call.estimated) for call in run.calls] == [(5000, False), (expected, True)]


def test_a_logged_total_is_shared_between_the_calls(tmp_path):
    messages = [user("one two three"), says("four five"), user("six"), says("seven")]
    [run] = read(tmp_path, [{"messages": messages, "usage": usage(250, 22), "total_cost": 0.5}]).runs
    assert [call.usage for call in run.calls] == [Usage(70, 12), Usage(180, 10)]
    assert run.logged_cost_usd == 0.5 and all(call.estimated for call in run.calls)


def test_the_total_of_the_last_snapshot_stands(tmp_path):
    messages = [user("one two three"), says("four five"), user("six"), says("seven")]
    snapshots = [{"messages": messages[:2], "usage": usage(90, 9)}, {"messages": messages, "usage": usage(250, 22)}]
    [run] = read(tmp_path, snapshots).runs
    assert [call.usage for call in run.calls] == [Usage(70, 12), Usage(180, 10)]


def test_a_reply_that_holds_a_summary_resets_the_next_call(tmp_path):
    summary = says([{"type": "compaction", "content": "So far"}]) | {"usage": usage(100)}
    [run] = read(tmp_path, [[user("Go."), summary, user("On."), says("Done.") | {"usage": usage(90)}]]).runs
    assert [call.reset for call in run.calls] == [None, "compaction"]


def test_the_items_of_one_reply_are_one_call(tmp_path):
    asks = [{"type": "function_call", "call_id": name, "name": "look", "arguments": "{}"} for name in "ab"]
    answers = [{"type": "function_call_output", "call_id": name, "output": name} for name in "ba"]
    [run] = read(tmp_path, [user("Go."), {"type": "reasoning"}, says("Looking."), *asks, *answers, says("Done.")]).runs
    assert ([call.text for call in run.calls], results(run)) == (["Looking.", "Done."], ["a", "b"])


def test_langchain_messages(tmp_path):
    counts = {"input_tokens": 100, "output_tokens": 5, "input_token_details": {"cache_read": 60}}
    reply = {"content": "Hello", "usage_metadata": counts, "response_metadata": {"model_name": "gpt-4.1"}}
    messages = [{"type": "human", "data": {"content": "Hi"}}, {"type": "ai", "data": reply}]
    [call] = read(tmp_path, [{"messages": messages}]).runs[0].calls
    assert (call.model, call.usage, call.user_text) == ("gpt-4.1", Usage(100, 5, 60), "Hi")


def test_responses_without_requests(tmp_path):
    lines = [completion(f"chatcmpl-{step:020}", says("Yes"), 100 * step) for step in (1, 2, 2, 3)]
    assert list(map(prompts, read(tmp_path, lines).runs)) == [[100, 200, 300]]


def test_requests_and_responses_on_alternate_lines(tmp_path):
    lines = [{"messages": A[:2]}, completion("x", A[2], 100), {"messages": A[:4]}, completion("y", A[4], 200)]
    assert [(prompts(run), results(run)) for run in read(tmp_path, lines).runs] == [([100, 200], ["a"])]


def test_message_counters_are_not_taken_for_response_ids(tmp_path):
    runs = [{"messages": [message | {"id": f"msg_{at}"} for at, message in enumerate(run)]} for run in (A, B)]
    assert list(map(prompts, read(tmp_path, runs).runs)) == [[100, 200]] * 2


def test_a_bad_message_and_an_empty_run_are_reported(tmp_path):
    table = read(tmp_path, [{"id": "r1", "messages": [*A[:2], 7, *A[2:]]}, {"id": "r2", "task_id": 2, "messages": []}])
    assert list(map(prompts, table.runs)) == [[100, 200]]
    assert [(skip.line, skip.message) for skip in table.diagnostics] == [
        (1, "message 3 of run r1: expected a message, found int"),
        (2, "run r2 has no reply from a model"),
    ]


@pytest.mark.parametrize("name", ["retail-gemini", "retail-gpt5mini", "tau2-retail", "tau2-airline"])
def test_recorded_support_agents(corpus, name):
    documents = [json.loads(path.read_text()) for path in (corpus / name).iterdir()]
    messages = [
        message for found in documents for run in found.get("simulations", [found]) for message in run["messages"]
    ]
    billed = [message for message in messages if message["role"] == "assistant" and message["usage"]]
    calls = [call for run in read_traces([corpus / name]).runs for call in run.calls]
    assert sorted(call.usage.input_tokens for call in calls) == sorted(
        reply["usage"]["prompt_tokens"] for reply in billed
    )
    assert sum(call.logged_cost_usd for call in calls) == pytest.approx(sum(reply["cost"] for reply in billed))


def test_recorded_runs_without_usage(corpus):
    runs = read_traces([corpus / "tau-airline-no-usage"]).runs
    assert (len(runs), len({run.task for run in runs})) == (200, 50)
    assert sum(call.estimated for run in runs for call in run.calls) == 2454


def test_a_tool_that_failed_is_not_a_run_that_failed(tmp_path):
    assert read(tmp_path, [*A[:3], A[3] | {"success": False}, A[4]]).runs[0].success is None
