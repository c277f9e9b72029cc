import json

from tests.ingest.readers.telemetry import outcomes, prompts, read, sums
from tokentax.ingest import read_traces
from tokentax.table.records import Usage


def step(tokens=None, command=None, **fields):
    fields = {"source": "agent", "message": "Working", **fields}
    if tokens:
        fields.setdefault("metrics", {"prompt_tokens": tokens, "completion_tokens": 10})
    if command:
        fields["tool_calls"] = [{"tool_call_id": "c", "function_name": "bash", "arguments": {"command": command}}]
        fields["observation"] = {"results": [{"source_call_id": "c", "content": "ok"}]}
    return fields


def trajectory(*steps, **fields):
    numbered = [{"step_id": number, **each} for number, each in enumerate(steps, 1)]
    agent = {"name": "demo", "version": "1", "model_name": "gpt-4o"}
    return {"schema_version": "ATIF-v1.7", "session_id": "s", "agent": agent, "steps": numbered, **fields}


def totals(prompt, output, **fields):
    return {"total_prompt_tokens": prompt, "total_completion_tokens": output, **fields}


def test_cache_writes_and_the_tier_come_from_extra(tmp_path):
    extra = {"cache_creation_input_tokens": 30, "cache_creation": {"ephemeral_1h_input_tokens": 20}, "speed": "fast"}
    metrics = {"prompt_tokens": 100, "completion_tokens": 10, "cached_tokens": 60, "cost_usd": 0.5, "extra": extra}
    [call] = read(tmp_path, [trajectory(step(metrics=metrics))]).runs[0].calls
    assert (call.usage, call.service_tier, call.logged_cost_usd) == (Usage(100, 10, 60, 30, 20), "fast", 0.5)


def test_copied_context_and_steps_without_a_model_are_not_calls(tmp_path):
    steps = step(90, is_copied_context=True), step(100, "make"), step(None, "ls", llm_call_count=0)
    table = read(tmp_path, [trajectory(*steps)])
    assert prompts(table) == [[100]]
    assert [name for name, _, _ in outcomes(table.runs[0])] == ["$ make", "$ ls"]


def test_a_step_of_several_inferences_is_split(tmp_path):
    table = read(tmp_path, [trajectory(step(300, llm_call_count=3))])
    assert (sums(table), prompts(table), table.runs[0].calls[0].estimated) == ((3, 300, 10), [[100]], True)


def test_totals_are_shared_between_steps_with_no_metrics(tmp_path):
    final = totals(1000, 70, total_cached_tokens=400, total_cost_usd=0.5)
    table = read(tmp_path, [trajectory(step(None, "make"), step(None, "ls"), step(300), final_metrics=final)])
    [run] = table.runs
    assert (sums(table), run.logged_cost_usd) == ((3, 1000, 70), 0.5)
    assert [call.estimated for call in run.calls] == [True, True, False]
    assert sum(call.usage.cache_read_tokens for call in run.calls) == 400
    assert all(call.usage.input_tokens > 100 for call in run.calls)


def test_totals_with_no_cache_counts_do_not_bill_the_steps_cache_again(tmp_path):
    cached = step(metrics={"prompt_tokens": 100, "completion_tokens": 10, "cached_tokens": 60})
    [run] = read(tmp_path, [trajectory(cached, final_metrics=totals(150, 15))]).runs
    assert [call.usage for call in run.side_calls] == [Usage(50, 5)]


def test_malformed_totals_are_reported_and_the_steps_are_billed(tmp_path):
    table = read(tmp_path, [trajectory(step(100), final_metrics=totals(100, "many"))])
    assert (prompts(table), table.diagnostics[0].message[:26]) == ([[100]], "final_metrics is malformed")


def test_what_a_person_says_beside_a_reminder_is_kept(tmp_path):
    said = [step(source="user", message=text) for text in ("# AGENTS.md", "<system-reminder>x</system-reminder>Go.")]
    assert read(tmp_path, [trajectory(*said, step(100))]).runs[0].calls[0].user_text == "Go."


def test_a_step_with_no_metrics_is_part_of_a_call_if_the_totals_are_accounted_for(tmp_path):
    table = read(tmp_path, [trajectory(step(100), step(None, "make"), final_metrics=totals(100, 10))])
    assert (sums(table), outcomes(table.runs[0])) == ((1, 100, 10), [("$ make", "ok", False)])


def test_totals_beyond_the_steps_are_billed_and_totals_below_them_are_noted(tmp_path):
    assert sums(read(tmp_path, [trajectory(step(100), final_metrics=totals(150, 15))])) == (2, 150, 15)
    table = read(tmp_path, [trajectory(step(100), final_metrics=totals(80, 10))])
    assert sums(table) == (1, 100, 10)
    assert "20 more input tokens" in table.diagnostics[0].message


def test_subagents_are_runs_however_they_are_stored(tmp_path):
    reference = {"results": [{"subagent_trajectory_ref": [{"trajectory_path": "1.jsonl"}]}]}
    main = trajectory(
        step(100, observation=reference),
        step(20, extra={"is_sidechain": True, "agent_id": "a"}),
        subagent_trajectories=[trajectory(step(30), trajectory_id="embedded")],
        final_metrics=totals(190, 40),
    )
    table = read(tmp_path, [main], [trajectory(step(40))])
    parents = {run.calls[0].usage.input_tokens: run.parent_id for run in table.runs}
    assert (parents, sums(table)) == ({100: None, 20: "s", 30: "s", 40: "s"}, (4, 190, 40))


def test_compaction_is_a_reset(tmp_path):
    boundary = step(source="system", extra={"context_management": {"type": "compaction", "boundary": "replace"}})
    [run] = read(tmp_path, [trajectory(step(900), boundary, step(200))]).runs
    assert [call.reset for call in run.calls] == [None, "compaction"]


def test_keystrokes_are_shell_commands_and_the_screen_answers_the_last(tmp_path):
    typed = [
        {"tool_call_id": keys, "function_name": "bash_command", "arguments": {"keystrokes": f"{keys}\n"}}
        for keys in ("ls", "make")
    ]
    [run] = read(tmp_path, [trajectory(step(100, tool_calls=typed, observation={"results": [{"content": "$"}]}))]).runs
    assert outcomes(run) == [("$ ls", None, False), ("$ make", "$", False)]


def test_a_trials_result_gives_the_task_and_the_outcome(tmp_path):
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent" / "trajectory.json").write_text(json.dumps(trajectory(step(100))))
    result = {"trial_name": "x", "task_name": "fix", "agent_info": {}, "verifier_result": {"rewards": {"reward": 0}}}
    (tmp_path / "result.json").write_text(json.dumps(result))
    [run] = read_traces([tmp_path]).runs
    assert (run.task, run.success, run.harness) == ("fix", False, "atif:demo")


def test_a_bad_step_is_reported_and_costs_no_other(tmp_path):
    table = read(tmp_path, [trajectory(step("many"), step(100))])
    assert (prompts(table), table.diagnostics[0].message[:18]) == ([[100]], "step 1 was skipped")


def test_steps_with_no_cache_counts_are_not_billed_again_as_the_cache_in_the_totals(tmp_path):
    table = read(tmp_path, [trajectory(step(1000), final_metrics=totals(1100, 15, total_cached_tokens=800))])
    assert sums(table) == (2, 1100, 15)
