"""Synthetic logs that hold the output of tokentax's hooks."""

import json

import pytest

from tests.ingest.readers.claude import logs as claude
from tests.ingest.readers.codex import logs as codex
from tokentax.engine.attach import Attached, attach
from tokentax.ingest import read_traces

AT_START = attach("", [Attached("look", "Bash", {"command": "ls"}, "Makefile", exit_code=0)])
CHAIN = attach(
    "",
    [
        Attached("test", "Bash", {"command": "make test"}, "1 failed", True, 2),
        Attached("test", "Bash", {"command": "cat log"}, "x" * 5000, False, 0, 2),
    ],
)


def context(text):
    return {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [text]}}


CLAUDE_CODE = claude.transcript(
    claude.user("Build it"),
    context(AT_START),
    claude.reply("m1", claude.usage(1000, 20), claude.bash("t1", "make build")),
    claude.output("t1", "built"),
    context("Another hook's note"),
    context(CHAIN),
    claude.reply("m2", claude.usage(2500, 20), claude.text("One test fails.")),
)
CODEX = codex.rollout(
    "thread",
    codex.message("user", "Build it"),
    codex.message("developer", AT_START),
    codex.command("c1", "make build"),
    codex.recorded("r1", 1000),
    codex.message("developer", "Another hook's note"),
    codex.message("developer", CHAIN),
    codex.output("c1", "built"),
    codex.message("assistant", "One test fails."),
    codex.recorded("r2", 2500),
)


@pytest.mark.parametrize("lines", [CLAUDE_CODE, CODEX], ids=["claude-code", "codex"])
def test_hook_output_becomes_turns_made_by_rules(tmp_path, lines):
    (path := tmp_path / "log.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    [run] = read_traces([str(path)]).runs
    first, second = run.calls
    assert (first.user_text, second.user_text) == ("Build it", None)
    assert [(action.result, action.failed) for action in first.actions] == [("built", False)]
    turns = [[(action.name, action.exit_code) for action in turn] for call in run.calls for turn in call.rule_turns]
    assert turns == [[("$ ls", 0)], [("$ make test", 2)], [("$ cat", 0)]]
    assert second.rule_turns[0][0].id.startswith("tokentax_test_")
    assert second.rule_turns[1][0].result_chars > 5000
