"""Turn what a harness sends to a hook into the step that a rule would see in its log."""

import re
from collections.abc import Mapping
from typing import Any

from tokentax.backtest.trigger_folders import FOLDER_RESET
from tokentax.effects.exit_codes import hides_exit_code, runs_in_background
from tokentax.engine.output import exit_code_in
from tokentax.engine.steps import USER, Step
from tokentax.export.hooks.transcript import logged_workdir

_FAILURE = re.compile(r"(?:Error: )?Exit code (\d+)\b")
_BACKGROUND_KEYS = ("interrupted", "backgroundTaskId", "isImage")


class UncertainStep(Step):
    """A step that may have failed although it looks as if it succeeded, or the other way round."""


def claude_code_step(event: Mapping[str, Any]) -> Step | None:
    """Return the step in one of Claude Code's events. A step that must trigger nothing has no output."""
    if event["hook_event_name"] == "UserPromptSubmit":
        return _prompt_step(event["prompt"])
    tool, args = event["tool_name"], event["tool_input"]
    unfinished = Step(tool, args, None)
    command = args["command"] if tool == "Bash" else ""
    if event.get("is_interrupt") or runs_in_background(args, command):
        return unfinished
    if event["hook_event_name"] == "PostToolUseFailure":
        code = _FAILURE.match(event["error"])
        if code:
            return step_type(command)(tool, args, event["error"], True, int(code[1]))
        if tool == "Bash":  # It timed out, or never ran.
            return unfinished
        return Step(tool, args, event["error"], True)
    response = event["tool_response"]
    if tool.startswith("mcp__"):
        return Step(tool, args, response)
    if tool != "Bash":  # A built-in tool's response is not the text that the model reads.
        return Step(tool, args, "")
    if any(map(response.get, _BACKGROUND_KEYS)) or FOLDER_RESET in response["stderr"]:
        return unfinished
    output = "\n".join(filter(None, [response["stdout"], response["stderr"]]))
    # Claude Code reports exit 1 from the likes of grep and diff as a success that has an interpretation.
    if response.get("returnCodeInterpretation"):
        return UncertainStep(tool, args, output)
    return step_type(command)(tool, args, output)


def codex_step(event: Mapping[str, Any]) -> Step | None:
    """Return the step in one of Codex's events. Codex calls a hook after failed commands too, with no exit code."""
    if event["hook_event_name"] == "UserPromptSubmit":
        return _prompt_step(event["prompt"])
    tool, args, output = event["tool_name"], event["tool_input"], event["tool_response"]
    if tool == "Bash":
        workdir = logged_workdir(event)
        if workdir is None or runs_in_background(args, args["command"]):
            output = None
        return UncertainStep("exec_command", {"cmd": args["command"], "workdir": workdir}, output)
    if tool == "apply_patch":
        args = {"input": args["command"]}
        if exit_code_in(str(output)) is not None:
            return Step(tool, args, output)
    return UncertainStep(tool, args, output)


def _prompt_step(text: str) -> Step | None:
    return None if text.startswith("<task-notification") else Step(USER, {}, text)


def step_type(command: str) -> type[Step]:
    """Return the class for a command's step, by whether its exit code can be believed."""
    return UncertainStep if hides_exit_code(command) else Step
