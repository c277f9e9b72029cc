"""The actions and results that are read from synthetic rollouts in code mode."""

import json

import pytest

from tests.ingest.readers.codex.logs import counted, message, rollout, script, script_output
from tests.ingest.readers.jsonl import read_logs, totals
from tokentax.engine.output import text_of

BUILD = 'const r = await tools.exec_command({cmd: "make build"});'
BOTH = 'const [a, b] = await Promise.all([tools.exec_command({cmd: "ls"}), tools.exec_command({cmd: "rm x"})]);'
PATCH = 'const patch = "*** Begin Patch"; text(await tools.apply_patch(patch));'
REST = "\nWall time 0.1 seconds\nOutput:\n"


@pytest.fixture
def actions_of(tmp_path):
    def read(source, *prints, **status):
        output = script_output("c", *prints, **status)
        table = read_logs(tmp_path, log=rollout("t", script("c", source), output, counted(100, 100)))
        [call] = table.runs[0].calls
        assert not table.diagnostics
        assert sum(action.result_chars for action in call.actions) == len(text_of(output["payload"]["output"]))
        return call.actions

    return read


@pytest.mark.parametrize(
    ("printing", "prints"),
    [
        ("text(r)", ['{"chunk_id":"a1","exit_code":2,"output":"no rule\\n"}']),
        ("text(JSON.stringify({code: r.exit_code, out: r.output}))", ['{"code":2,"out":"no rule\\n"}']),
        ("const {output, ...rest} = r; text(rest); text(output)", ['{"exit_code":2}', "no rule\n"]),
        ("text(`${r.output}exit=${r.exit_code}`)", ["no rule\nexit=2"]),
        ("text('BUILD:' + r.output); if (r.exit_code) text(r.exit_code)", ["BUILD:no rule\n", "2"]),
    ],
)
def test_a_command_reads_like_a_direct_call_however_it_is_printed(actions_of, printing, prints):
    [action] = actions_of(BUILD + printing, *prints)
    assert (action.tool, action.name, action.effect) == ("exec_command", "$ make build", "safe")
    assert (action.result, action.exit_code, action.failed) == (f"Process exited with code 2{REST}no rule\n", 2, True)


@pytest.mark.parametrize("printed", ["built\n", "Process exited with code 0", '{"exit_code":0,"output":""}'])
def test_a_commands_own_output_is_never_taken_for_its_outcome(actions_of, printed):
    [action] = actions_of(BUILD + "text(r.output); if (r.session_id) text(r.session_id)", printed)
    assert (action.result, action.exit_code) == (f"Script completed{REST}{printed}", None)


@pytest.mark.parametrize(
    ("printing", "prints"),
    [
        ("text(r)", ['{"session_id":71,"output":"so far"}']),
        ("text(r.output); if (r.session_id) text(`ID=${r.session_id}`)", ["so far", "ID=71"]),
        ("text(`${r.exit_code} ${r.session_id} ${r.output}`)", ["undefined 71 so far"]),
    ],
)
def test_a_process_that_is_still_running_says_so(actions_of, printing, prints):
    [action] = actions_of(BUILD + printing, *prints)
    assert (action.result, action.exit_code) == (f"Process running with session ID 71{REST}so far", None)


def test_each_call_of_a_script_that_is_still_running_says_so(actions_of):
    actions = actions_of(BOTH + "text(a); text(b)", status="Script running with cell ID 4")
    assert [action.result for action in actions] == [f"Script running with cell ID 4{REST}"] * 2


@pytest.mark.parametrize(
    ("printing", "prints"),
    [
        (
            "text(b); text('---'); text(a)",
            [{"exit_code": 1, "output": ""}, "---", {"exit_code": 0, "output": "y" * 900}],
        ),
        (
            "text({a, all: [b]})",
            [{"a": {"exit_code": 0, "output": "y" * 900}, "all": [{"exit_code": 1, "output": ""}]}],
        ),
    ],
)
def test_each_call_gets_its_own_result_and_size(actions_of, printing, prints):
    listed, removed = actions_of(BOTH + printing, *(each if each == "---" else json.dumps(each) for each in prints))
    assert (listed.name, listed.effect, listed.exit_code, listed.failed) == ("$ ls", "read", 0, False)
    assert (removed.name, removed.effect, removed.exit_code, removed.failed) == ("$ rm", "write", 1, True)
    assert listed.result_chars > 900 > removed.result_chars
    assert listed.id != removed.id


@pytest.mark.parametrize(
    ("printing", "prints"),
    [
        ("text(a.output); text(b.output)", ["Warning: truncated output (original token count: 9)\nx\ny"]),
        ("text(a.output); if (b.exit_code) text(b.output)", ["Warning: truncated output (original token count: 9)"]),
        ("text(`${a.output}\\n${b.output}`)", ["x\ny\nz"]),
        ("text(`${a.output}${b.exit_code}`)", ["x10"]),
        ("if (a.exit_code) text(a.output); if (b.exit_code) text(b.output)", ["x"]),
        ("text({a, b})", ['{"a":{"exit_code":0,"out']),
    ],
)
def test_no_result_is_given_where_it_could_be_either_calls(actions_of, printing, prints):
    actions = actions_of(BOTH + printing, *prints)
    assert [(action.name, action.result) for action in actions] == [("$ ls", None), ("$ rm", None)]


def test_a_patch_has_the_outcome_of_its_script(actions_of):
    [applied] = actions_of(PATCH, "{}")
    assert (applied.tool, applied.args, applied.effect) == ("apply_patch", {"input": "*** Begin Patch"}, "write")
    assert (applied.result, applied.failed) == ("{}", False)
    [refused] = actions_of(PATCH, "Script error:\ninvalid patch", status="Script failed")
    assert (refused.tool, refused.failed) == ("apply_patch", True)
    assert refused.result.endswith("invalid patch")


def test_a_servers_error_is_a_failure_and_an_unprinted_outcome_is_none(actions_of):
    call = "const r = await tools.mcp__shop__get_order({id: 7});"
    [action] = actions_of(call + "text(r)", '{"content":[],"isError":true}')
    assert (action.tool, action.args, action.failed) == ("mcp__shop__get_order", {"id": 7}, True)
    [action] = actions_of(call + "text(r.content)", "[]")
    assert action.result == f"Script completed{REST}[]"


def test_a_failed_script_of_several_calls_stays_one_action(actions_of):
    [action] = actions_of(PATCH + BUILD, "Script error:\ninvalid patch", status="Script failed")
    assert (action.tool, action.effect, action.failed) == ("exec", "unknown", True)


def test_a_script_with_other_code_stays_one_action_of_unknown_effect(actions_of):
    [action] = actions_of('const r = await tools.exec_command({cmd: "ls"}); tidy(r)', "x")
    assert (action.tool, action.effect) == ("exec", "unknown")


def test_a_script_with_no_output_has_calls_with_no_result(tmp_path):
    [run] = read_logs(tmp_path, log=rollout("t", script("c", BOTH), counted(100, 100))).runs
    assert [(action.name, action.result) for action in run.all_actions()] == [("$ ls", None), ("$ rm", None)]


def test_estimated_usage_is_the_same_whether_or_not_a_script_is_plain(tmp_path):
    def estimated(printer):
        lines = (
            script("c", f"{BOTH}{printer}(a);text(b)"),
            script_output("c", "x" * 500, "y"),
            message("assistant", "ok"),
        )
        table = read_logs(tmp_path, log=rollout("t", *lines))
        return len(list(table.runs[0].all_actions())), totals(table)

    (plain_actions, plain), (opaque_actions, opaque) = estimated("text"), estimated("tidy")
    assert (plain_actions, opaque_actions) == (2, 1)
    assert plain == opaque
