"""Turn what a harness sends to a hook into the step that a rule would see in its log."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tokentax.engine.shell import _HEREDOC, _TOKEN, command_name
from tokentax.engine.steps import USER, Step

_FAILURE = re.compile(r"(?:Error: )?Exit code (\d+)\b")
_PIPEFAIL = re.compile(r"\bset +(?:-\w+ +)*-\w*o +pipefail\b")
_BACKGROUND_KEYS = ("interrupted", "backgroundTaskId", "isImage")


class Seen(NamedTuple):
    """A step. One that must trigger nothing has no output."""

    step: Step
    sure: bool = True
    """False if it may have failed although it looks as if it succeeded, or the other way round."""


def claude_code_step(event: Mapping[str, Any]) -> Seen | None:
    if event["hook_event_name"] == "UserPromptSubmit":
        return _prompt(event["prompt"])
    tool, args = event["tool_name"], event["tool_input"]
    unfinished = Seen(Step(tool, args, None))
    command = args["command"] if tool == "Bash" else ""
    if event.get("is_interrupt") or runs_in_background(args, command):
        return unfinished
    if event["hook_event_name"] == "PostToolUseFailure":
        code = _FAILURE.match(event["error"])
        if tool == "Bash" and not code:  # It timed out, or never ran.
            return unfinished
        return Seen(
            Step(tool, args, event["error"], True, int(code[1]) if code else None), not hides_exit_code(command)
        )
    response = event["tool_response"]
    if tool != "Bash":  # A built-in tool's response is not the text that the model reads.
        return Seen(Step(tool, args, response if tool.startswith("mcp__") else ""))
    if any(map(response.get, _BACKGROUND_KEYS)) or "Shell cwd was reset" in response["stderr"]:
        return unfinished
    output = "\n".join(filter(None, [response["stdout"], response["stderr"]]))
    # Claude Code reports exit 1 from the likes of grep and diff as a success that has an interpretation.
    return Seen(Step(tool, args, output), not (hides_exit_code(command) or response.get("returnCodeInterpretation")))


def codex_step(event: Mapping[str, Any]) -> Seen | None:
    """Codex calls a hook after failures too, and gives it no exit code."""
    if event["hook_event_name"] == "UserPromptSubmit":
        return _prompt(event["prompt"])
    tool, args, output = event["tool_name"], event["tool_input"], event["tool_response"]
    if tool == "Bash":
        output = None if runs_in_background(args, args["command"]) else output
        tool, args = "exec_command", {"cmd": args["command"], "workdir": event["cwd"]}
    elif tool == "apply_patch":
        args = {"input": args["command"]}
    return Seen(Step(tool, args, output), sure=False)


def _prompt(text: str) -> Seen | None:
    return None if text.startswith("<task-notification") else Seen(Step(USER, {}, text))


def runs_in_background(args: Mapping[str, Any], command: str) -> bool:
    return bool(args.get("run_in_background")) or "&" in _tokens(command)


def hides_exit_code(command: str) -> bool:
    """Whether a program's failure may not show in the exit code, as in `make | tail` and `make; echo done`."""
    tokens = _tokens(command)
    while tokens and tokens[-1] in (";", "\n"):
        tokens.pop()
    masks = {"||", ";", "\n", "&"} | (set() if _PIPEFAIL.search(command) else {"|"})
    ends = [at for at, token in enumerate(tokens) if token in masks and tokens[at - 1] not in ("&&", "|")]
    substituted = "`" in command or "$(" in command
    return substituted or "!" in tokens or bool(ends and command_name(" ".join(tokens[: ends[-1]])))


def _tokens(command: str) -> list[str]:
    tokens = _TOKEN.findall(_HEREDOC.sub(r"\3", command).replace("\\\n", " ").replace("|&", "|"))
    return [token for token in tokens if token[0] != "#"]
