"""The runtime shows the matcher what the back-test shows it, for generated runs in each API's format."""

import json
import random

import pytest

from tests.runtime.rule_files import BUILD_THEN_TEST, FETCH_ORDERS, OPENING, POLL, write_rules
from tests.synthetic import Script
from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import load_traces
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Matcher
from tokentax.engine.steps import Request, is_due
from tokentax.providers.parse import parse_message
from tokentax.rules.file import load_rules
from tokentax.runtime._history import LazyHistory

CALLS = [("bash", {"command": "make build"}), ("get_user", {}), ("get_order", {"id": "a"}), ("status", {"job": 7})]
OUTPUTS = ["", "ok", "Exit code: 1\nno", "Error: denied", '{"orders": ["a", "b"]}', "line\n" * 900]
SAYINGS = [
    "Go on.",
    "<task-notification>Done.</task-notification>",
    "# AGENTS.md instructions for /app",
    "<system-reminder>Note.</system-reminder> Next.",
    "<system-reminder>Note.</system-reminder>",
]


def chat(text, calls, said):
    made = [{"id": id_, "function": {"name": tool, "arguments": json.dumps(args)}} for id_, tool, args, _, _ in calls]
    reply = {"role": "assistant", "content": text, "tool_calls": made}
    after = [{"role": "tool", "tool_call_id": id_, "content": output} for id_, _, _, output, _ in reversed(calls)]
    return [reply], after + [{"role": "user", "content": one} for one in said], {"choices": [{"message": reply}]}


def responses(text, calls, said):
    reply = [{"type": "reasoning", "summary": []}, {"role": "assistant", "content": text}] + [
        {"type": "function_call", "call_id": id_, "name": tool, "arguments": json.dumps(args)}
        for id_, tool, args, _, _ in calls
    ]
    after = [{"type": "function_call_output", "call_id": id_, "output": output} for id_, _, _, output, _ in calls]
    after += [{"role": "user", "content": [{"type": "input_text", "text": one}]} for one in said]
    return reply, after, {"object": "response", "output": reply}


def anthropic(text, calls, said):
    uses = [{"type": "tool_use", "id": id_, "name": tool, "input": args} for id_, tool, args, _, _ in calls]
    reply = {"role": "assistant", "content": [{"type": "text", "text": text}, *uses]}
    blocks = [
        {"type": "tool_result", "tool_use_id": id_, "content": [{"type": "text", "text": output}], "is_error": flag}
        for id_, _, _, output, flag in calls
    ]
    return [reply], [{"role": "user", "content": blocks + [{"type": "text", "text": one} for one in said]}], reply


def flagged_chat(text, calls, said):
    """Home-made loops flag a failed tool in several ways, and have other names for the user."""
    reply, _, response = chat(text, calls, said)
    flags = [{"error": True}, {"is_error": True}, {"status": "error"}]
    after = [
        {"role": "tool", "id": id_, "content": output} | (flags[int(id_[-1], 16) % 3] if failed else {})
        for id_, _, _, output, failed in calls
    ]
    return reply, after + [{"role": "human", "content": one} for one in said], response


def legacy_chat(text, calls, said):
    """A `function_call` has no id, and a reply holds at most one."""
    reply, after = {"role": "assistant", "content": text}, []
    for _, tool, args, output, _ in calls[:1]:
        reply["function_call"] = {"name": tool, "arguments": json.dumps(args)}
        after.append({"role": "function", "name": tool, "content": output})
    return [reply], after + [{"role": "user", "content": one} for one in said], {"choices": [{"message": reply}]}


def shell_items(text, calls, said):
    reply, after, _ = responses(text, [], said)
    for id_, _, _, output, failed in calls:
        reply.append({"type": "shell_call", "call_id": id_, "action": {"commands": ["make build"]}})
        outputs = [{"stdout": output, "stderr": "", "outcome": {"type": "exit", "exit_code": 2 if failed else 0}}]
        after.insert(0, {"type": "shell_call_output", "call_id": id_, "output": outputs})
    return reply, after, {"object": "response", "output": reply}


def generate(rng, shape):
    """The logged lines of a run. Turns made by rules appear only in histories."""
    messages = [{"role": "system", "content": "Work."}] + [{"role": "user", "content": "Start."}] * rng.randint(0, 2)
    lines = []
    for number in range(25):
        by_rule = number > 0 and shape is not legacy_chat and rng.random() < 0.25
        prefix = "tokentax_rule_" if by_rule else "call_"
        calls = [
            (f"{prefix}{rng.getrandbits(64):016x}", *rng.choice(CALLS), rng.choice(OUTPUTS), rng.random() < 0.2)
            for _ in range(rng.randint(by_rule, 3))
        ]
        spoke = not calls or (not by_rule and rng.random() < 0.15)
        reply, after, response = shape(f"Step {number}.", calls, rng.choices(SAYINGS, k=rng.randint(1, 2) * spoke))
        if not by_rule:
            response = {**response, "usage": {"input_tokens": 3000 + 100 * number, "output_tokens": 20}}
            lines.append({"request": {"model": "gpt-4.1", "messages": list(messages)}, "response": response})
        messages += reply + after
    return lines


def plain(history):
    return [
        (
            turn.by_rule,
            [(step.name, step.key, step.text, step.failed, step.exit_code, step.answered) for step in turn.steps],
        )
        for turn in history
    ]


@pytest.mark.parametrize("shape", [chat, responses, anthropic, flagged_chat, legacy_chat, shell_items])
@pytest.mark.parametrize("seed", range(8))
def test_history_and_matches_equal_the_back_tests(shape, seed, tmp_path):
    lines = generate(random.Random(seed), shape)
    (tmp_path / "run.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    (run,) = load_traces([tmp_path / "run.jsonl"], Settings()).runs
    logged = dict(Timeline(run).histories())
    stored = load_rules(write_rules(tmp_path, BUILD_THEN_TEST, FETCH_ORDERS, OPENING, POLL)).enabled
    matcher = Matcher([one.rule for one in stored], max_turns=2)
    assert len(run.calls) == len(lines)
    for index, line in enumerate(lines):
        history = LazyHistory(line["request"]["messages"], parse_message)
        assert history.has_news == (index in logged)
        if history.has_news:
            found = [[match.request.key for match in matcher.match(one)] for one in (history, logged[index])]
            assert found[0] == found[1]
            assert plain(history) == plain(logged[index])


def test_a_compaction_ends_the_history():
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "So far."}]}
    history = LazyHistory([*Script("Start.").sh("ls").messages, summary, "Go on."], parse_message)
    assert [step.text for turn in history for step in turn.steps] == ["Go on."]


def test_a_check_reads_only_the_end_of_a_long_history(tmp_path):
    script = Script("Start.")
    for _ in range(200):
        script.sh("make build")
    read = []
    matcher = Matcher([one.rule for one in load_rules(write_rules(tmp_path, BUILD_THEN_TEST)).enabled])
    assert matcher.match(LazyHistory(script.messages, lambda raw: read.append(raw) or parse_message(raw)))
    assert len(read) <= 6


@pytest.mark.parametrize("shape", [chat, responses, anthropic, flagged_chat, legacy_chat, shell_items])
def test_a_history_surely_lacks_just_the_requests_that_its_turns_lack(shape):
    requests = [Request(*call) for call in [*CALLS, ("get_order", {"id": "b"}), ("shell", {"command": "make build"})]]
    answers = set()
    for line in generate(random.Random(0), shape):
        history = LazyHistory(line["request"]["messages"], parse_message)
        for request in requests:
            lacks = history.surely_lacks(request)
            assert lacks == is_due(history, request, once=True, limit=1)
            answers.add(lacks)
    assert answers == {True, False}
