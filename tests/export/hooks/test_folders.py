"""Where generated hooks run their commands, on synthetic events and transcripts."""

import json

import pytest

from tests.export.hooks.test_processes import Hook, finished
from tests.export.rule_parts import OK, after, do, shell
from tests.ingest.readers.codex import logs
from tokentax.engine.guards import LineStarts

BUILD = "make build"


def hook_with(tmp_path, command, target, *links, **args):
    """A hook that runs the command after a build. Each folder has a file `here` that names it."""
    action = do("exec_command", name="$ cat", cmd=command, **args) if target == "codex" else shell(command)
    hook = Hook(tmp_path, after("$ make build", action), *links, target=target)
    for name in (".", "api", "my web"):
        (hook.project / name).mkdir(exist_ok=True)
        (hook.project / name / "here").write_text(name)
    return hook


def asked(**args):
    return logs.item("function_call", call_id="c1", name="exec_command", arguments=json.dumps({"cmd": BUILD, **args}))


def outputs(calls):
    return [call.output for call in calls]


def test_codex_runs_it_in_the_triggers_workdir_and_says_so(tmp_path):
    hook = hook_with(tmp_path, "cat here", "codex")
    api, web = hook.project / "api", hook.project / "my web"
    [call] = hook.codex(BUILD, logged=[asked(workdir=str(api)), finished("c10", web)])
    assert (call.output, call.args["workdir"]) == ("api", str(api))
    assert outputs(hook.codex(BUILD, logged=[asked(workdir="my web"), finished("c1", web)], cwd=str(web))) == ["my web"]
    assert outputs(hook.codex(BUILD, logged=[asked(), logs.output("c1", "running")])) == ["."]


@pytest.mark.parametrize(
    "unknown",
    [
        {"logged": [logs.script("c0", 'await tools.exec_command({cmd: "make build", workdir: "api"})')]},
        {"logged": [asked(workdir="api")]},
        {"transcript_path": None},
        {"transcript_path": "no-such-file"},
    ],
)
def test_codex_runs_nothing_unless_its_transcript_gives_the_folder(tmp_path, unknown):
    assert hook_with(tmp_path, "cat here", "codex").codex(BUILD, **unknown) == []


@pytest.mark.parametrize(
    ("trigger", "ran_in"),
    [
        ("cd api && make build", ["api"]),
        ('cd "my web/"; make build', ["my web"]),
        ("cd api/.. && make build", ["."]),
        ("cd ~/project/api && make build", ["api"]),
        ("cd nowhere && make build", []),
        ('cd "$PART" && make build', []),
        ("(cd api && make build)", []),
        ("cd api && make build && cd ..", []),
        ("pushd api && make build", []),
    ],
)
@pytest.mark.parametrize("target", ["claude-code", "codex"])
def test_a_triggers_own_cd_is_followed_where_the_shell_did_not_move(tmp_path, target, trigger, ran_in):
    hook = hook_with(tmp_path, "cat here", target)
    calls = hook.codex(trigger) if target == "codex" else hook.failure(trigger, "Exit code 2")
    assert outputs(calls) == ran_in


@pytest.mark.parametrize("command", ["cat here", "cd api && cat here"])
def test_a_cd_is_never_taken_twice(tmp_path, command):
    hook = hook_with(tmp_path, command, "claude-code")
    api = str(hook.project / "api")
    assert outputs(hook.bash("cd api && make build", cwd=api)) == ["api"]
    assert outputs(hook.bash("cd api && make build", agent_id="helper")) == ["api"]
    assert hook.bash("cd ../api && make build", cwd=api) == []


def test_claude_is_told_the_folder_only_if_its_shell_is_elsewhere(tmp_path):
    hook = hook_with(tmp_path, "cat here", "claude-code")
    api = str(hook.project / "api")
    assert hook.bash("cd api && make build", cwd=api)[0].args == {"command": "cat here"}
    assert hook.failure("cd api && make build", "Exit code 2")[0].args == {"command": "cat here", "workdir": api}


def test_a_rules_own_workdir_must_be_the_triggers(tmp_path):
    hook = hook_with(tmp_path, "cat here", "codex", workdir="api")
    assert outputs(hook.codex(BUILD, logged=[finished("c1", hook.project / "api")])) == ["api"]
    assert hook.codex(BUILD) == []


def test_a_chain_follows_the_hooks_own_cd(tmp_path):
    hook = hook_with(tmp_path, "cd api && ls", "claude-code", after("$ ls", OK, shell("cat here")))
    assert outputs(hook.bash(BUILD)) == ["here", "api"]


def test_a_poll_in_another_folder_keeps_its_bound(tmp_path):
    poll = after("$ cat", LineStarts("api"), shell("cat here"), limit=3)
    assert outputs(hook_with(tmp_path, "ls", "codex", poll).codex("cd api && cat here", "api")) == ["api"] * 3
