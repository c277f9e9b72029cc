import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.runtime.rule_files import BUILD_THEN_TEST, FETCH_ORDERS, OPENING, POLL, runtime_of, write_rules
from tests.synthetic import Script
from tokentax import TokentaxError
from tokentax.runtime import RuleStats, Runtime

TOOLS = ["bash", "status", "get_user", "get_order"]


def built(code=0):
    return Script("Fix it.").sh("cd app && make build -j8", code=code)


def with_turn(messages, calls, result):
    made = [{"id": call.id, "function": {"name": call.name, "arguments": json.dumps(call.arguments)}} for call in calls]
    results = [{"role": "tool", "tool_call_id": call.id, "content": result} for call in calls]
    return [*messages, {"role": "assistant", "tool_calls": made}, *results]


def test_a_rule_fires_only_right_after_its_trigger_succeeds(tmp_path):
    runtime = runtime_of(tmp_path, BUILD_THEN_TEST)
    (call,) = runtime.next_calls(built().messages, TOOLS)
    assert (call.name, call.arguments) == ("bash", {"command": "make test"})
    noted = built().reply().user("<system-reminder>Be brief.</system-reminder>")
    for script in (built(code=2), built().reply(), built().user("Stop."), noted, Script("Hello")):
        assert runtime.next_calls(script.messages, TOOLS) == []
    assert runtime.next_calls([], TOOLS) == []
    assert runtime.stats() == {"test": RuleStats(fired=1)}


@pytest.mark.parametrize(
    ("rule", "marked"), [("test", "test"), ("get-reservation-details-0a1b2c", "rvation-details-0a1b2c")]
)
def test_ids_are_marked_unique_and_short_across_threads(rule, marked, tmp_path):
    runtime, messages = runtime_of(tmp_path, BUILD_THEN_TEST.replace("id: test", f"id: {rule}")), built().messages
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: runtime.next_calls(messages, TOOLS)[0].id, range(100)))
    assert len(ids) == runtime.stats()[rule].fired == 100
    assert all(re.fullmatch(rf"tokentax_{marked}_[0-9a-f]{{8,}}", one) and len(one) <= 40 for one in ids)


def test_a_disabled_rule_never_fires(tmp_path):
    runtime = runtime_of(tmp_path, BUILD_THEN_TEST + "  enabled: false\n")
    assert (runtime.next_calls(built().messages, TOOLS), runtime.stats()) == ([], {})


@pytest.mark.parametrize(
    "tools",
    [
        [],
        ["other"],
        [{"type": "custom", "name": "bash"}],
        [{"name": "bash", "input_schema": {}, "defer_loading": True}],
    ],
)
def test_a_tool_that_is_not_on_offer_is_not_called_and_that_is_said_once(tools, tmp_path, caplog):
    runtime = runtime_of(tmp_path, BUILD_THEN_TEST)
    assert [runtime.next_calls(built().messages, tools) for _ in range(2)] == [[], []]
    (message,) = caplog.messages
    assert "rule test calls 'bash', which the request does not offer" in message


def test_consecutive_firings_are_bounded_until_the_model_acts(tmp_path):
    runtime = runtime_of(tmp_path, POLL, max_turns=3)
    messages = Script("Wait.").call("status", {"job": 7}).messages
    for _ in range(3):
        (call,) = runtime.next_calls(messages, TOOLS)
        messages = with_turn(messages, [call], "running")
    assert runtime.next_calls(messages, TOOLS) == []
    assert runtime.next_calls(messages + Script("").call("status", {"job": 7}).messages[1:], TOOLS)


@pytest.mark.parametrize(
    ("value", "shadow", "stats"),
    [
        ("", False, RuleStats(fired=1)),
        (" OFF", False, RuleStats()),
        ("0", False, RuleStats()),
        ("shadow", False, RuleStats(predicted=1)),
        ("on", True, RuleStats(predicted=1)),
    ],
)
def test_the_switch_is_read_on_every_request(value, shadow, stats, tmp_path, monkeypatch, caplog):
    runtime = runtime_of(tmp_path, BUILD_THEN_TEST, shadow=shadow)
    monkeypatch.setenv("TOKENTAX_RULES", value)
    assert len(runtime.next_calls(built().messages, TOOLS)) == stats.fired
    assert runtime.stats() == {"test": stats}
    assert ("not on, off or shadow" in caplog.text) == (value == "0")


def test_an_unreadable_history_or_a_raising_rule_leaves_the_turn_to_the_model(tmp_path, monkeypatch, caplog):
    runtime = runtime_of(tmp_path, BUILD_THEN_TEST)
    assert runtime.next_calls(None, TOOLS) == []
    monkeypatch.setattr("tokentax.engine.rules.wanted_requests", lambda *_: 1 / 0)
    assert runtime.next_calls(built().messages, TOOLS) == []
    assert [record.exc_info[0] for record in caplog.records] == [TypeError, ZeroDivisionError]


def test_mistakes_in_setting_up_raise(tmp_path):
    with pytest.raises(TokentaxError, match=r"rules\.yaml:\d"):
        runtime_of(tmp_path, "\n- id: nothing\n")
    with pytest.raises(TokentaxError, match="max_turns"):
        runtime_of(tmp_path, POLL, max_turns=1000)
    with pytest.raises(TokentaxError, match="cannot read"):
        Runtime(tmp_path / "missing.yaml")


def watch(runtime, *scripts):
    """Send the runs' requests in turn, as concurrent runs would."""
    for number in range(max(len(script.lines) for script in scripts)):
        for line in (script.lines[number] for script in scripts if number < len(script.lines)):
            assert runtime.next_calls(json.loads(line)["request"]["messages"], TOOLS) == []


def test_shadow_agrees_only_with_the_next_call(tmp_path):
    runtime = runtime_of(tmp_path, BUILD_THEN_TEST, OPENING, shadow=True)
    listed = Script("Fix it.").sh("ls").sh("make build").sh("make test").reply()
    watch(runtime, listed, built().sh("git diff").sh("make test").reply(), built().reply(), built(2).reply())
    assert runtime.stats() == {"test": RuleStats(predicted=3, agreed=1), "look": RuleStats(predicted=4, agreed=1)}


def test_shadow_counts_each_fetch_once_and_its_later_use_in_the_same_run(tmp_path):
    def looked_up():
        return Script("Help.").call("get_user", {}, {"orders": ["a", "b", "c"]})

    used = looked_up().reply("Which?").user("The last.").call("get_order", {"id": "c"}).call("get_order", {"id": "c"})
    used.call("get_user", {}, {"orders": ["a", "b", "c"]}).call("get_order", {"id": "a"}).reply()
    stranger = Script("Help.").sh("ls").sh("ls").call("get_order", {"id": "b"}).reply()
    runtime = runtime_of(tmp_path, FETCH_ORDERS, shadow=True)
    watch(runtime, used, looked_up().reply(), stranger)
    assert runtime.stats() == {"orders": RuleStats(predicted=6, agreed=2)}


def test_nothing_heavy_is_imported(tmp_path):
    code = (
        "import json, sys\nfrom tokentax.runtime import Runtime, SpendingCap\n"
        "with SpendingCap(1):\n    assert Runtime(sys.argv[1]).next_calls(['Hello'], ['bash'])\n"
        "print(json.dumps(list(sys.modules)))"
    )
    command = [sys.executable, "-c", code, write_rules(tmp_path, OPENING)]
    modules = set(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
    assert not modules & {"polars", "typer", "tiktoken", "rich", "tree_sitter", "tokentax.ingest", "openai", "pydantic"}
