import json

from tests.ingest.readers.telemetry import ASK, DONE, asks, outcomes, prompts, read, sums
from tokentax.ingest import read_traces


def response_id(number):
    return f"chatcmpl-synthetic-{number}"


def event(kind, source="agent", **fields):
    return {"kind": kind, "source": source, **fields}


def acts(number, command):
    tool_call = {"name": "terminal", "arguments": json.dumps({"command": command})}
    ids = {"tool_call_id": command, "llm_response_id": response_id(number)}
    return event("ActionEvent", tool_name="terminal", tool_call=tool_call, **ids)


def sees(command, code):
    observation = {"content": [{"type": "text", "text": "out"}], "exit_code": code}
    return event("ObservationEvent", "environment", tool_call_id=command, observation=observation)


def metrics_of(tokens):
    entries = [{"response_id": response_id(n), "prompt_tokens": size, "completion_tokens": 10} for n, size in tokens]
    return {"model_name": "gpt-4o", "token_usages": entries}


def numbered(*events):
    return [{"id": n, "timestamp": f"2026-05-01T10:00:{n:02}", **each} for n, each in enumerate(events)]


def save(folder, events, **metrics):
    (folder / "events").mkdir(parents=True)
    for each in numbered(*events):
        (folder / "events" / f"{each['id']}.json").write_text(json.dumps(each))
    if metrics:
        (folder / "base_state.json").write_text(json.dumps({"id": folder.name, "stats": {"usage_to_metrics": metrics}}))


def test_parallel_actions_are_one_call_and_a_running_command_has_not_failed(tmp_path):
    save(tmp_path, [acts(1, "make"), acts(1, "ls"), sees("make", -1), sees("ls", 2)], agent=metrics_of([(1, 100)]))
    table = read_traces([tmp_path])
    assert prompts(table) == [[100]]
    assert outcomes(table.runs[0]) == [("$ make", "out", False), ("$ ls", "out", True)]


def test_events_are_in_order_of_number(tmp_path):
    save(tmp_path, [acts(n, "ls") for n in range(12)], agent=metrics_of([(n, 100 + n) for n in range(12)]))
    assert prompts(read_traces([tmp_path])) == [list(range(100, 112))]


def test_condensation_and_calls_with_no_event_are_side_calls(tmp_path):
    events = [acts(1, "make"), event("Condensation", "environment", llm_response_id=response_id(2)), acts(3, "ls")]
    save(tmp_path, events, agent=metrics_of([(1, 900), (3, 200), (4, 50)]), condenser=metrics_of([(2, 700)]))
    [run] = read_traces([tmp_path]).runs
    assert [call.reset for call in run.calls] == [None, "compaction"]
    assert {call.purpose: call.usage.input_tokens for call in run.side_calls} == {"compaction": 700, "unlogged": 50}


def test_a_subagent_keeps_the_calls_that_its_parent_also_lists(tmp_path):
    save(tmp_path / "main", [acts(1, "make")], agent=metrics_of([(1, 100)]), delegate=metrics_of([(2, 40)]))
    save(tmp_path / "main" / "subagents" / "child", [acts(2, "ls")], agent=metrics_of([(2, 40)]))
    table = read_traces([tmp_path])
    assert (sums(table), {run.id: run.parent_id for run in table.runs}) == (
        (2, 140, 20),
        {"main": None, "child": "main"},
    )


def test_events_without_their_state_are_estimated(tmp_path):
    save(tmp_path, [event("MessageEvent", "user", llm_message=ASK), event("MessageEvent", llm_message=DONE)])
    table = read_traces([tmp_path])
    assert (sums(table), table.runs[0].calls[0].estimated) == ((1, 3 + 4, 2 + 4), True)


def old_action(number, tokens, **fields):
    usage = {"prompt_tokens": tokens, "completion_tokens": 10}
    response = {"id": response_id(number), "choices": [{"message": asks("c", "make")}], "usage": usage}
    metadata = {"tool_call_id": "c", "model_response": response}
    return {"source": "agent", "action": "run", "args": {}, "tool_call_metadata": metadata, **fields}


def old_message(**fields):
    return {"source": "agent", "action": "message", "args": {"content": "Done."}, **fields}


def so_far(prompt, output):
    return {"accumulated_token_usage": {"prompt_tokens": prompt, "completion_tokens": output}}


def test_running_totals_give_messages_their_usage_and_show_unlogged_calls(tmp_path):
    events = numbered(
        old_action(1, 100, llm_metrics=so_far(100, 10)),
        old_message(llm_metrics=so_far(220, 15)),
        old_action(2, 140, llm_metrics=so_far(490, 32)),
    )
    table = read(tmp_path, events, events)
    assert (prompts(table), sums(table)) == ([[100, 120, 140]], (4, 490, 32))


def test_running_totals_with_no_cache_counts_do_not_bill_a_responses_cache_again(tmp_path):
    action = old_action(1, 100, llm_metrics=so_far(150, 15))
    action["tool_call_metadata"]["model_response"]["usage"]["prompt_tokens_details"] = {"cached_tokens": 60}
    assert sums(read(tmp_path, numbered(action))) == (2, 150, 15)


def test_evaluation_output(tmp_path):
    history = numbered(old_action(1, 100), old_message(), old_action(3, 140))
    metrics = metrics_of([(1, 100), (2, 120), (3, 140)]) | {"accumulated_cost": 0.5}
    record = {"instance_id": "bug-1", "history": history, "metrics": metrics, "report": {"resolved": True}}
    table = read(tmp_path, [record])
    [run] = table.runs
    assert (prompts(table), run.side_calls) == ([[100, 120, 140]], ())
    assert (run.task, run.success, run.logged_cost_usd) == ("bug-1", True, 0.5)
