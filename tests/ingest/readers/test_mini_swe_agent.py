import pytest

from tests.ingest.readers.harness_logs import CHECK_THEN_TEST, fixture_run, outcomes, run_of, totals, write
from tokentax.ingest import read_traces
from tokentax.table.records import Usage

RESPONSE = {"id": "mock", "model": "gpt-5", "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def trajectory(*messages, **stats):
    opening = {"role": "system", "content": "one two"}, {"role": "user", "content": "three"}
    info = {"model_stats": stats, "config": {"model": {"model_name": "gpt-5"}}}
    return {"trajectory_format": "mini-swe-agent-1", "info": info, "messages": [*opening, *messages]}


def reply(text):
    return {"role": "assistant", "content": text, "extra": {"response": RESPONSE}}


def test_text_actions_run_only_one_at_a_time():
    run = fixture_run("mini-swe-agent-v1")
    assert outcomes(run) == CHECK_THEN_TEST
    assert [(len(call.actions), call.user_text) for call in run.calls] == [(0, "Run the tests."), (1, None), (1, None)]
    assert (run.task, run.project, run.logged_cost_usd) == ("shop-1", "/srv/shop", 0.0008)


def test_tool_calls_with_a_cost_each():
    run = fixture_run("mini-swe-agent-v2")
    assert outcomes(run) == CHECK_THEN_TEST
    assert [(call.logged_cost_usd, call.duration_s) for call in run.calls] == [(0.0004, None), (0.0001, 3)]
    assert run.logged_cost_usd is None


def test_a_timeout_is_a_failure_and_a_new_task_is_a_person(tmp_path):
    timeout = {"role": "user", "content": "The last command <command>sleep 99</command> timed out"}
    task = {"role": "user", "content": "The user added a new task: lint"}
    run = run_of(tmp_path / "log", trajectory(reply("```bash\nsleep 99\n```"), timeout, task, reply("ok")))
    assert outcomes(run) == [("$ sleep", None, True)]
    assert run.calls[1].user_text == task["content"]


def test_a_reply_that_could_not_be_parsed_is_billed(tmp_path):
    error = {"role": "user", "content": "Bad format.", "extra": {"interrupt_type": "FormatError", "response": RESPONSE}}
    run = run_of(tmp_path / "log", trajectory(error, reply("ok")))
    assert [(call.purpose, call.usage) for call in run.billed_calls()] == [
        (None, Usage(100, 10)),
        ("retry", Usage(100, 10)),
    ]
    assert run.calls[0].user_text == "three"


def test_a_model_on_the_responses_api(tmp_path):
    request = {"type": "function_call", "call_id": "c", "name": "bash", "arguments": '{"command": "ls"}'}
    usage = {"input_tokens": 100, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 60}}
    result = {"type": "function_call_output", "call_id": "c", "output": "no", "extra": {"returncode": 1}}
    run = run_of(tmp_path / "log", trajectory({"object": "response", "output": [request], "usage": usage}, result))
    assert (run.calls[0].usage, outcomes(run)) == (Usage(100, 10, 60), [("$ ls", 1, True)])


def test_missing_usage_is_estimated_and_missing_replies_are_noted(tmp_path):
    table = read_traces([write(tmp_path / "log", trajectory({"role": "assistant", "content": "four"}, api_calls=2))])
    (call,) = table.runs[0].calls
    assert (call.usage, call.estimated, call.model) == (Usage(3 + 2 * 4, 1 + 4), True, "gpt-5")
    assert "1 of 2 requests" in table.diagnostics[0].message


@pytest.mark.parametrize(
    ("folder", "expected", "cost"),
    [
        ("mini-swe-v1", (2001, 31_771_949, 548_638, 26_537_658), 22.35977),
        ("mini-swe-v2", (968, 21_980_752, 202_776, 21_347_200), 0.860282),
    ],
)
def test_corpus(corpus, folder, expected, cost):
    table = read_traces([corpus / folder])
    assert totals(table) == expected
    assert sum(call.logged_cost_usd or 0 for run in table.runs for call in run.calls) == pytest.approx(cost, abs=1e-6)


def test_an_extra_that_is_no_object_is_reported(tmp_path):
    write(tmp_path / "log", trajectory(reply("ok"), {"role": "exit", "content": "", "extra": "Submitted"}))
    [problem] = read_traces([tmp_path]).diagnostics
    assert "message 4" in problem.message and "`extra` is not an object" in problem.message
