"""Generated hooks, run as processes on synthetic events of the documented shapes."""

import json
import os
import subprocess
import sys

import pytest

from tests.export.rule_parts import FAILED, OK, after, do, exported, result, rule, shell
from tests.ingest.readers.codex import logs
from tokentax.effects.exit_codes import hides_exit_code
from tokentax.engine.attach import detach
from tokentax.engine.guards import ExitCode, LineStarts, Previous
from tokentax.engine.sources import Ref

BUILD_THEN_LIST = after("$ make build", OK, shell("ls"))


class Hook:
    """The script, in a scratch folder that is also its home and its temporary folder."""

    def __init__(self, folder, *links, target="claude-code", legacy_naming=False):
        export = exported(target, rule(*links), folder=folder, legacy_naming=legacy_naming)
        assert not export.unsupported
        self.script, self.project = folder / "tokentax_hook.py", folder / "project"
        self.script.write_text(export.files["tokentax_hook.py"])
        self.project.mkdir()
        (self.project / "a.txt").write_text("alpha\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}

    def raw(self, stdin):
        command = [sys.executable, "-I", "-S", self.script]
        done = subprocess.run(command, input=stdin, capture_output=True, env=self.env, cwd=self.script.parent)
        assert done.returncode == 0
        return done.stdout

    def send(self, name, **fields):
        event = {"session_id": "s", "cwd": str(self.project), "hook_event_name": name, **fields}
        if not (printed := self.raw(json.dumps(event).encode())):
            return []
        output = json.loads(printed)["hookSpecificOutput"]
        assert output["hookEventName"] == name
        assert len(output["additionalContext"].encode()) <= 9000
        rest, calls = detach(output["additionalContext"])
        assert rest == ""
        return calls

    def bash(self, command, stdout="", args=(), response=(), **fields):
        response = {"stdout": stdout, "stderr": "", "interrupted": False, "isImage": False, **dict(response)}
        tool_input = {"command": command, **dict(args)}
        return self.send("PostToolUse", tool_name="Bash", tool_input=tool_input, tool_response=response, **fields)

    def failure(self, command, error, **fields):
        return self.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=error, **fields)

    def codex(self, command, output="", logged=None, **fields):
        """`logged` holds the lines of the transcript. By default they say that the command ran in the project."""
        transcript = self.script.with_name("rollout.jsonl")
        lines = [finished("c1", self.project)] if logged is None else logged
        transcript.write_text("".join(json.dumps(line) + "\n" for line in lines) + '{"payload": {"call_id": "c1", "ou')
        fields = {"tool_name": "Bash", "tool_use_id": "c1", "transcript_path": str(transcript), **fields}
        return self.send("PostToolUse", tool_input={"command": command}, tool_response=output, **fields)


def finished(call_id, folder):
    return logs.event("item_completed", item={"type": "CommandExecution", "id": call_id, "cwd": folder.as_uri()})


def commands(calls):
    return [call.args["command"] for call in calls]


def test_a_chain_runs_where_the_trigger_ran_and_stops_at_a_failure(tmp_path):
    chain = after("$ ls", OK, shell("cat nope")), after("$ cat", OK, shell("pwd"))
    listed, missing = Hook(tmp_path, BUILD_THEN_LIST, *chain).bash("cd project && make build -j8")
    assert listed == ("the-rule", "Bash", {"command": "ls"}, "a.txt", False, 0, 1)
    assert (missing.failed, missing.exit_code, missing.turn) == (True, 1, 2)
    assert "nope" in missing.output


@pytest.mark.parametrize(
    "change",
    [
        {"command": "make clean"},
        {"command": "make build 2>&1 | tail -5"},
        {"command": "make build || true"},
        {"command": "make build &"},
        {"args": {"run_in_background": True}},
        {"response": {"interrupted": True}},
        {"response": {"backgroundTaskId": "b1"}},
        {"response": {"returnCodeInterpretation": "Files differ"}},
        {"response": {"stderr": "\nShell cwd was reset to /src"}},
        {"permission_mode": "plan"},
        {"cwd": "/no/such/folder"},
    ],
)
def test_nothing_runs_unless_the_trigger_is_known_to_have_succeeded_here(tmp_path, change):
    assert Hook(tmp_path, BUILD_THEN_LIST).bash(**{"command": "make build", **change}) == []


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("make build 2>&1", False),
        ("cd app; export A=1\nmake build;\n", False),
        ("make lint &&\n make build  # a | b", False),
        ("make build NAME='a;b|c'", False),
        ("set -euo pipefail; make build | tail", False),
        ("make build; echo done", True),
        ("make build\ntrue", True),
        ("make build |& tee log", True),
        ("(make build || true) && ls", True),
        ("! make build", True),
        ('echo "$(make build)"', True),
    ],
)
def test_which_commands_hide_an_exit_code(command, hidden):
    assert hides_exit_code(command) == hidden


def test_a_hidden_exit_code_matters_only_to_rules_that_ask_for_it(tmp_path):
    hook = Hook(tmp_path, after("$ make build", shell("cat nope | head")), after("$ cat", OK, shell("ls")))
    assert commands(hook.bash("make build | tail")) == ["cat nope | head"]


def test_a_failure_fires_only_rules_for_failures(tmp_path):
    hook = Hook(tmp_path, BUILD_THEN_LIST, after("$ make build", FAILED, ExitCode(2), shell("pwd")))
    assert commands(hook.failure("make build", "Exit code 2\nno rule")) == ["pwd"]
    assert hook.failure("make build", "Exit code 1\nno rule") == []
    assert hook.failure("make build", "Exit code 2", is_interrupt=True) == []
    assert hook.failure("make build", "Command timed out") == []


def test_values_are_data_and_never_syntax_or_options(tmp_path):
    hook = Hook(tmp_path, after("$ make build", shell("cat ", Ref("item"), each=result("*"))))
    values = ["a; touch made", "$(touch made)", "`touch made`", "a\ntouch made", "--help", "*", "a' 'b", "a.txt"]
    assert commands(hook.bash("make build", json.dumps(values))) == ["cat a.txt"]
    assert not (hook.project / "made").exists()


def test_a_poll_keeps_its_bound(tmp_path):
    hook = Hook(tmp_path, after("$ cat", LineStarts("alpha"), shell("cat a.txt"), limit=3))
    assert [call.turn for call in hook.bash("cat a.txt", "alpha")] == [1, 2, 3]


def test_a_command_is_stopped_at_the_time_limit_and_ends_the_chain(tmp_path):
    hook = Hook(tmp_path, after("$ make build", shell("sleep 600"), shell("pwd")), after("$ sleep", shell("ls")))
    hook.script.write_text(hook.script.read_text().replace("TIME_LIMIT_S = 120", "TIME_LIMIT_S = 0.5"))
    [stopped] = hook.bash("make build")
    assert (stopped.failed, stopped.exit_code) == (True, None)
    assert "was stopped" in stopped.output


def test_long_output_loses_its_middle_and_short_output_stays_whole(tmp_path):
    hook = Hook(tmp_path, after("$ make build", shell("cat big"), shell("cat a.txt")))
    (hook.project / "big").write_bytes(b"first\xff" + "語".encode() * 200_000 + b"last")
    big, small = hook.bash("make build")
    assert (big.output[:5], big.output[-4:], small.output) == ("first", "last", "alpha")
    assert "left out" in big.output


def test_a_command_that_could_not_be_shown_is_not_run(tmp_path):
    hook = Hook(tmp_path, after("$ make build", shell("echo ", Ref("item"), each=result("*"))))
    assert 0 < len(hook.bash("make build", json.dumps([f"{number}{'x' * 900}" for number in range(20)]))) < 20


@pytest.mark.parametrize(("mode", "count"), [("on", 1), ("off", 0), ("shadow", 0)])
def test_the_runtimes_switch_turns_it_off(tmp_path, mode, count):
    hook = Hook(tmp_path, BUILD_THEN_LIST)
    hook.env["TOKENTAX_RULES"] = mode
    assert len(hook.bash("make build")) == count


@pytest.mark.parametrize("stdin", [b"", b"\xff{", b"[]", b"{}", b'{"hook_event_name": "PostToolUse", "tool_name": 1}'])
def test_a_surprise_is_met_with_silence(tmp_path, stdin):
    assert Hook(tmp_path, BUILD_THEN_LIST).raw(stdin) == b""


def test_each_agent_is_remembered_until_it_compacts(tmp_path):
    hook = Hook(tmp_path, after("$ make build", shell("ls"), once=True))
    assert [len(hook.bash("make build")) for _ in range(2)] == [1, 0]
    assert len(hook.bash("make build", agent_id="helper")) == 1
    hook.send("SessionStart", source="compact")
    assert len(hook.bash("make build")) == 1


def test_only_the_user_can_read_what_is_remembered(tmp_path):
    hook = Hook(tmp_path, after("$ make build", shell("ls"), once=True))
    hook.send("UserPromptSubmit", prompt="A private plan")
    [journal] = tmp_path.glob("tokentax-hook-*/*")
    assert (journal.parent.stat().st_mode & 0o777, journal.stat().st_mode & 0o777) == (0o700, 0o600)
    journal.parent.chmod(0o755)
    hook.send("UserPromptSubmit", prompt="Another plan")
    assert "Another" not in journal.read_text()


def test_an_unknown_program_answers_to_its_bare_name_and_a_path_can_count_from_the_end(tmp_path):
    hook = Hook(tmp_path, after("$ finder", OK, shell("cat ", result(-1))))
    assert commands(hook.bash("finder notes", '["b.txt", "a.txt"]')) == ["cat a.txt"]


def test_rules_can_use_the_users_message_and_earlier_steps(tmp_path):
    edited = Ref("args", ("file_path",), step="Edit")
    hook = Hook(
        tmp_path,
        after("@start", shell("cat ", Ref("user", pattern=r"(\w+\.txt)"))),
        after("$ make build", Previous("Edit"), shell("wc -l ", edited)),
    )
    assert [commands(hook.send("UserPromptSubmit", prompt="Fix a.txt")) for _ in range(2)] == [["cat a.txt"], []]
    hook.send("PostToolUse", tool_name="Edit", tool_input={"file_path": "a.txt"}, tool_response={})
    assert commands(hook.bash("make build")) == ["wc -l a.txt"]


def test_codex_goes_by_the_output_and_by_the_exit_codes_of_its_own_commands(tmp_path):
    listing = do("exec_command", name="$ ls", cmd="ls", workdir=Ref("args", ("workdir",)))
    elsewhere = do("exec_command", name="$ pwd", cmd="pwd", workdir=str(tmp_path))
    links = after("$ make build", LineStarts("built"), listing, elsewhere), after("$ ls", OK, shell("cat a.txt"))
    hook = Hook(tmp_path, *links, target="codex")
    assert [call.output for call in hook.codex("make build", "built\n")] == ["a.txt", "alpha"]
    assert hook.codex("make build", "no rule\n") == []
    assert hook.codex("ls", "a.txt\n") == []


def test_codex_tells_the_hook_how_a_patch_went(tmp_path):
    hook = Hook(tmp_path, after("apply_patch", OK, shell("ls")), target="codex")
    outputs = ["Exit code: 0\nWall time: 0 seconds\nOutput:\n", "Exit code: 1\nWall time: 0 seconds\nOutput:\n", "{}"]
    assert [len(hook.codex("*** Begin Patch", output, tool_name="apply_patch")) for output in outputs] == [1, 0, 0]
