"""The moments of a synthetic log at which a hook is predicted to act."""

import pytest

from tests.export.rule_parts import FAILED, OK, after, do, rule
from tokentax.backtest.eligibility import HOOK_LIMITS
from tokentax.engine.guards import LineStarts
from tokentax.engine.rules import Matcher
from tokentax.engine.steps import Step, Turn
from tokentax.ingest.building.calls import new_action
from tokentax.table.records import Call, Run

EXITED = "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\nbuilt\n"
BUILD = {"cmd": "make build"}
TEST = {"cmd": "make test"}


def acts(target, args, output=EXITED, guards=(), tool="exec_command", then=TEST, request=TEST):
    """Whether the hook makes the request after this step, where the model's next call was `then`."""
    trigger = Step(tool, args, output)
    history = [Turn([trigger])]
    [match] = Matcher([rule(after(trigger.name, *guards, do("exec_command", **request)))]).match(history)
    call = Call("log", 1, actions=(new_action("c", "exec_command", then),))
    return HOOK_LIMITS[target].acts_on(match, history, Run("", "", "", calls=(call,)), call)


@pytest.mark.parametrize("target", HOOK_LIMITS)
def test_not_where_the_folder_is_unclear_or_the_rule_names_another(target):
    assert acts(target, BUILD)
    assert not acts(target, {"cmd": "(cd api && make build)"})
    assert not acts(target, {"cmd": "cd $PART && make build"})
    assert not acts(target, {**BUILD, "workdir": "/repo/api"}, request={**TEST, "workdir": "/repo"})


def test_codex_is_not_credited_for_a_command_that_the_model_ran_in_another_folder():
    in_api = {**BUILD, "workdir": "/repo/api"}
    assert acts("codex", in_api, then={**TEST, "workdir": "/repo/api"})
    assert acts("codex", in_api, then={"cmd": "git status"})
    assert not acts("codex", in_api, then={**TEST, "workdir": "/repo"})
    assert not acts("codex", {"cmd": "cd api && make build"})


def test_claude_codes_shell_follows_a_cd_only_within_the_project_and_on_success():
    moved = {"cmd": "cd api && make build"}
    assert acts("claude-code", moved, "built")
    assert not acts("claude-code", moved, "Exit code 2\nno rule")
    assert not acts("claude-code", moved, "built\nShell cwd was reset to /repo")


def test_not_while_the_trigger_is_still_running():
    assert not acts("codex", BUILD, "Wall time: 1 seconds\nProcess running with session ID 7\nOutput:\n")


def test_not_on_a_line_that_only_the_model_is_shown():
    assert acts("codex", BUILD, guards=[LineStarts("built")])
    assert not acts("codex", BUILD, guards=[LineStarts("Process exited with code 0")])


def test_codex_acts_after_a_patch_only_if_it_was_applied():
    assert acts("codex", {"input": "x"}, "{}", [OK], tool="apply_patch")
    assert not acts("codex", {"input": "x"}, "Exit code: 1\nno such file", [FAILED], tool="apply_patch")
