"""The payloads follow what LiteLLM 1.114 wrote when it called a mock server."""

import base64

from tests.ingest.api_logs import completion, prompts, read, result, results, runs_command, says, usage, user
from tokentax.table.records import Usage

ASK = runs_command("call_000000000001", "make")
HISTORY = [user("Build."), ASK, result("call_000000000001", "ok")]


def payload(name, messages, reply, prompt, **fields):
    return {
        "id": name,
        "trace_id": f"trace-{name}",
        "session_id": "",
        "call_type": "acompletion",
        "status": "success",
        "cache_hit": None,
        "startTime": 1780000000.0 + prompt,
        "endTime": 1780000002.5 + prompt,
        "model": "claude-sonnet-4-5",
        "model_group": "smart",
        "response_cost": 0.25,
        "messages": messages,
        "response": completion(name, reply, prompt),
        **usage(prompt),
        **fields,
    }


def test_calls_chain_although_each_has_a_trace_id_of_its_own(tmp_path):
    [run] = read(tmp_path, [payload("a", HISTORY[:1], ASK, 100), payload("b", HISTORY, says("Done."), 200)]).runs
    assert (run.harness, results(run)) == ("litellm", ["ok"])
    assert [(call.model, call.logged_cost_usd, call.duration_s) for call in run.calls] == [
        ("claude-sonnet-4-5", 0.25, 2.5)
    ] * 2


def test_cache_reads_and_writes_are_inside_the_prompt(tmp_path):
    counts = usage(12307, 550) | {"cache_creation_input_tokens": 12304, "cache_read_input_tokens": 0}
    [run] = read(tmp_path, [payload("a", HISTORY[:1], ASK, 12307, metadata={"usage_object": counts})]).runs
    assert run.calls[0].usage == Usage(12307, 550, 0, 12304)
    assert run.calls[0].usage.fresh_tokens == 3


def test_cache_hits_and_failures_are_not_billed(tmp_path):
    first = payload("a", HISTORY[:1], ASK, 100)
    failed = first | {"id": "c", "status": "failure", "response_cost": 0.0, "response": {}}
    table = read(tmp_path, [first, first | {"id": "b", "cache_hit": True}, failed])
    assert list(map(prompts, table.runs)) == [[100]]
    assert [(note.kind, note.line) for note in table.diagnostics] == [("note", 2), ("note", 3)]


def test_redacted_calls_are_grouped_by_session(tmp_path):
    hidden = "redacted-by-litellm"
    lines = [
        payload(f"{name}{size}", [user(hidden)], says(hidden), size, trace_id=name)
        for size in (100, 200)
        for name in "ab"
    ]
    runs = read(tmp_path, lines).runs
    assert [(run.id, prompts(run), run.calls[0].user_text) for run in runs] == [
        (name, [100, 200], None) for name in "ab"
    ]


def test_wrapped_response_ids_still_chain(tmp_path):
    wrapped = (
        "resp_" + base64.b64encode(b"litellm:custom_llm_provider:openai;model_id:None;response_id:resp_1").decode()
    )
    follows = {"call_type": "aresponses", "model_parameters": {"previous_response_id": "resp_1"}}
    [run] = read(
        tmp_path, [payload(wrapped, "Build.", ASK, 100), payload("resp_2", HISTORY[2:], says("Done."), 200, **follows)]
    ).runs
    assert ([call.id for call in run.calls], results(run)) == (["resp_1", "resp_2"], ["ok"])


def test_embeddings_are_side_calls(tmp_path):
    lines = [payload(name, [[1, 2]], None, 8, call_type="aembedding", response={"data": []}) for name in "ab"]
    [run] = read(tmp_path, lines).runs
    assert (run.calls, [(call.purpose, call.usage.input_tokens) for call in run.side_calls]) == (
        (),
        [("embedding", 8)] * 2,
    )
