import pytest

from tests.ingest.api_logs import session
from tests.ingest.sparse import SONNET, claude, save, tokens
from tokentax.ingest import read_traces

UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"
TRIAL = {"trial_name": "t", "task_name": "fix", "agent_info": {}, "verifier_result": {"rewards": {"reward": 1}}}
NATIVE = [claude(f"m{n}", tokens(100 * n, 5), sessionId=UUID) for n in (1, 2)]


def trajectory(name, prompts=(100, 200), **fields):
    steps = [{"source": "agent", "metrics": {"prompt_tokens": n, "completion_tokens": 5}} for n in prompts]
    return {
        "schema_version": "ATIF-v1.6",
        "session_id": name,
        "agent": {"name": "claude-code", "model_name": SONNET},
        "steps": steps,
        **fields,
    }


def shape(folder, files):
    runs = read_traces([save(folder, files)]).runs
    return sorted((run.harness, len(run.calls), run.task, run.success) for run in runs)


@pytest.mark.parametrize(("name", "native_path"), [(UUID, "agent/sessions/s.jsonl"), ("made-up", "agent/s.jsonl")])
def test_a_native_log_replaces_its_conversion_and_takes_the_outcome(tmp_path, name, native_path):
    files = {"result.json": [TRIAL], "agent/trajectory.json": [trajectory(name)], native_path: NATIVE}
    assert shape(tmp_path, files) == [("claude-code", 2, "fix", True)]


def test_another_trial_with_the_same_counts_is_kept(tmp_path):
    assert len(shape(tmp_path, {"a/trajectory.json": [trajectory("other")], "b/s.jsonl": NATIVE})) == 2


def test_subagents_that_only_the_conversion_shows_are_kept(tmp_path):
    converted = trajectory(UUID, subagent_trajectories=[trajectory("child", [70])])
    runs = read_traces([save(tmp_path, {"a": [converted], "b": NATIVE})]).runs
    assert [(run.parent_id, len(run.calls)) for run in runs] == [(None, 2), (UUID, 1)]


def test_tool_call_ids_match_a_log_that_has_no_response_ids(tmp_path):
    lines = session("a")
    replies = iter(line["response"]["usage"] for line in lines)
    history = [*lines[-1]["request"]["messages"], lines[-1]["response"]["choices"][0]["message"]]
    messages = [m | {"usage": next(replies)} if m["role"] == "assistant" else m for m in history]
    (run,) = read_traces([save(tmp_path, {"a": lines, "b": [{"messages": messages, "success": True}]})]).runs
    assert ([call.usage.input_tokens for call in run.calls], run.success) == ([100, 200, 300], True)
