import json
from pathlib import Path

import pytest

from tests.export.rule_parts import OK, after, do, exported, result, rule, shell
from tokentax.engine.guards import Empty, Running
from tokentax.engine.sources import Ref, Template
from tokentax.rules.file import StoredRule

TEST = shell("make test")


def reason(target, *links, **more):
    unsupported = exported(target, rule(*links, **more)).unsupported
    return unsupported[0].reason if unsupported else None


@pytest.mark.parametrize("target", ["claude-code", "codex"])
@pytest.mark.parametrize(
    ("action", "why"),
    [
        (do("Read", file_path="a"), "it calls `Read`, and a hook can run only shell commands"),
        (shell("git push"), "the effect of `git push` is write"),
        (shell("make test > log.txt"), "is write"),
        (shell("./check.sh"), "is unknown"),
        (do("Bash", name="$ make test", command="make deploy"), "the effect of `make deploy` is write"),
        (shell("make ", result("target")), "is unknown"),
        (shell("find . -", result("option")), "could act as shell syntax, an option"),
        (do("Bash", command=Template(("cat ", result("path")))), "could act as shell syntax"),
        (do("Bash", command=Ref("args", ("command",))), "copied from an earlier step"),
        (shell("make test", run_in_background=True), "cannot honour its argument `run_in_background`"),
    ],
)
def test_a_command_is_judged_again_whatever_effect_the_file_claims(target, action, why):
    assert why in reason(target, after("$ ls", action), effect="read")


def test_a_rule_that_the_user_marked_as_a_write_is_refused():
    assert reason("claude-code", after("$ ls", TEST), effect="write") == "the rules file gives its effect as write"


def test_claude_code_has_the_outcome_of_a_built_in_tool_but_not_its_text():
    assert reason("claude-code", after("Edit", OK, shell("make test", description="Test", timeout=5))) is None
    assert "the result of `Grep`" in reason("claude-code", after("Grep", Empty(), TEST))
    assert "the result of `Grep`" in reason("claude-code", after("$ ls", shell("cat ", result(step="Grep"))))


def test_codex_has_no_exit_code_but_for_the_hooks_own_commands():
    assert "no exit code" in reason("codex", after("$ make build", OK, TEST))
    assert reason("codex", after("$ make build", TEST), after("$ make test", OK, shell("ls"))) is None
    assert reason("codex", after("write_stdin", TEST)) == "Codex calls no hook after `write_stdin`"


@pytest.mark.parametrize("target", ["claude-code", "codex"])
def test_no_hook_waits_for_a_process_that_is_still_running(target):
    assert "still running" in reason(target, after("$ make build", Running(), TEST))


def test_a_rule_runs_as_far_as_a_hook_can_take_it():
    first, second = after("$ make build", OK, TEST), after("$ make test", do("Read", file_path="the-log"))
    export = exported("claude-code", rule(first, second))
    assert not export.unsupported
    assert export.shortened == [(rule(first), "it calls `Read`, and a hook can run only shell commands")]
    assert "the-log" not in export.files["tokentax_hook.py"]


def test_refused_and_disabled_rules_are_not_in_the_script():
    off = StoredRule(rule(after("$ ls", shell("cat secret-plan")), id="off"), enabled=False)
    export = exported("claude-code", off, rule(after("$ ls", shell("git push")), id="push"))
    assert [each.rule for each in export.unsupported] == ["push"]
    assert "secret-plan" not in export.files["tokentax_hook.py"]
    assert "git push" not in export.files["tokentax_hook.py"]
    assert json.loads(export.files["settings.json"]) == {"hooks": {}}


def test_the_settings_start_the_hook_only_for_its_triggers():
    export = exported("claude-code", rule(after("Edit", TEST), after("$ ls", TEST)), folder=Path("/my rules"))
    handler = {"type": "command", "command": "python3 -I '/my rules/tokentax_hook.py' || true", "timeout": 135}
    groups = [{"matcher": "^(Bash|Edit)$", "hooks": [handler]}]
    assert json.loads(export.files["settings.json"]) == {"hooks": {"PostToolUse": groups, "PostToolUseFailure": groups}}


def test_a_hook_that_looks_back_sees_every_event():
    hooks = json.loads(exported("codex", rule(after("$ ls", TEST, once=True))).files["hooks.json"])["hooks"]
    assert list(hooks) == ["PostToolUse", "UserPromptSubmit", "SessionStart"]
    assert "matcher" not in hooks["PostToolUse"][0]
