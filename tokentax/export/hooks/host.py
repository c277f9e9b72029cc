"""The body of a hook: read the event, run what is due, and print what happened."""

import json
import posixpath
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tokentax.backtest.trigger_folders import end_folder, folder_above, folder_of, joined, start_folder
from tokentax.engine.attach import Attached
from tokentax.engine.awaiting import eagerly
from tokentax.engine.driver import DueCall, ToolCall, make_due_calls
from tokentax.engine.rules import Match, Matcher, Rule, switch_mode
from tokentax.engine.shell import command_of
from tokentax.engine.steps import History, Step, Turn, request_key
from tokentax.export.hooks.commands import TIME_LIMIT_S, fitted, has_room, run_command
from tokentax.export.hooks.events import UncertainStep, step_type
from tokentax.export.hooks.journal import Journal

_STEP_EVENTS = ("PostToolUse", "PostToolUseFailure", "UserPromptSubmit")

ReadStep = Callable[[Mapping[str, Any]], Step | None]


def run_hook(rules: Sequence[Rule], read_step: ReadStep, remember: bool) -> None:
    """Answer the event on stdin.

    Whatever goes wrong, the exit code is 0 and stdout is empty, so the agent goes on as it would without a hook.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that a running command is stopped too.
    try:
        event = json.loads(sys.stdin.buffer.read())
        if switch_mode(_complain) != "on":
            return
        made = _handle(event, rules, read_step, remember)
        if made:
            output = {"hookEventName": event["hook_event_name"], "additionalContext": fitted(made)}
            print(json.dumps({"hookSpecificOutput": output}))
    except Exception as error:
        _complain(f"{type(error).__name__}: {error}")


def _complain(message: str) -> None:
    print(f"tokentax hook: {message}", file=sys.stderr)


def _handle(event: Mapping[str, Any], rules: Sequence[Rule], read_step: ReadStep, remember: bool) -> list[Attached]:
    journal = Journal(event) if remember else None
    if journal and event["hook_event_name"] == "SessionStart":
        journal.restart(event.get("source"))
    if event["hook_event_name"] not in _STEP_EVENTS:
        return []
    step = read_step(event)
    if step is None:
        return []
    history = journal.read() if journal else []
    known = len(history)
    history.append(Turn([step]))
    commands = _Commands(Matcher(rules), step, event["cwd"])
    if event.get("permission_mode") != "plan":
        eagerly(make_due_calls(history, commands.find_due, commands.make))
    if journal:
        journal.add(history[known:])
    return commands.made


class _Commands:
    """Runs the commands that follow from one step, each where its trigger ran, within the limits on time and output."""

    def __init__(self, matcher: Matcher, step: Step, cwd: str) -> None:
        self._matcher = matcher
        self._folders = {step: _trigger_folder(step, cwd)}
        """Where each step ran, if that is known."""
        self._starts: dict[str, str] = {}
        """By request, where to start each command that is due."""
        self._implied_folder = None if "workdir" in step.args else cwd
        """Where the model would take a command to have run, if it is not told."""
        self._deadline = time.monotonic() + TIME_LIMIT_S
        self.made: list[Attached] = []

    def find_due(self, history: History) -> list[DueCall]:
        due = []
        for match in _sure_matches(self._matcher, history):
            request = match.request
            folder = self._folders[match.trigger]
            start = folder and start_folder(folder, request.tool, request.args)
            if start and Path(start).is_dir():
                self._starts[request.key] = start
                due.append((match.rule.id, ToolCall(request.tool, dict(request.args))))
        return due

    def make(self, rule_id: str, call: ToolCall, turn: int) -> Step | None:
        start = self._starts[request_key(call.tool, call.args)]
        shown_args = call.args if start == self._implied_folder else {**call.args, "workdir": start}
        planned = Attached(rule_id, call.tool, shown_args, "", turn=turn)
        if time.monotonic() >= self._deadline or not has_room([*self.made, planned]):
            return None
        output, code = run_command(call.args.get("command") or call.args["cmd"], start, self._deadline)
        self.made.append(planned._replace(output=output, failed=code != 0, exit_code=code))
        if code is None:  # It was stopped, and must trigger nothing.
            return Step(call.tool, call.args, None)
        step = step_type(command_of(call.tool, call.args) or "")(call.tool, call.args, output, exit_code=code)
        self._folders[step] = _at_home(end_folder(start, call.tool, call.args))
        return step


def _trigger_folder(step: Step, cwd: str) -> str | None:
    """Return the absolute folder in which the agent's own step ran, if that is known."""
    folder = _at_home(folder_of(step.tool, step.args))
    if folder is None:
        return None
    if not step.failed and folder_above(cwd, folder):  # Claude Code's shell has followed the command's `cd`.
        return cwd
    return joined(cwd, folder)


def _at_home(folder: str | None) -> str | None:
    """Return the folder with this user's home in place of `~`."""
    return posixpath.expanduser(folder) if folder else None


def _sure_matches(matcher: Matcher, history: History) -> list[Match]:
    """Return the calls that are due. Where an outcome is uncertain, only those that are due for every exit code."""
    matches = matcher.match(history)
    *earlier, last = history
    if not any(isinstance(step, UncertainStep) for step in last.steps):
        return matches
    for code in range(256):
        if not matches:
            break
        steps = [_with_exit_code(step, code) for step in last.steps]
        supposed = {(each.rule.id, each.request.key) for each in matcher.match([*earlier, last._replace(steps=steps)])}
        matches = [match for match in matches if (match.rule.id, match.request.key) in supposed]
    return matches


def _with_exit_code(step: Step, code: int) -> Step:
    if isinstance(step, UncertainStep) and step.answered:
        return Step(step.tool, step.args, step.text, exit_code=code)
    return step
