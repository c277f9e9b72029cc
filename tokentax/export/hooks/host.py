"""The body of a hook: read the event, run what is due, and print what happened."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tokentax.engine.attach import Attached
from tokentax.engine.awaiting import eagerly
from tokentax.engine.driver import DueCall, ToolCall, make_due_calls
from tokentax.engine.rules import SWITCH, Matcher, Rule
from tokentax.engine.shell import command_of
from tokentax.engine.steps import History, Step, Turn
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
        if os.environ.get(SWITCH, "").strip().lower() not in ("", "on"):
            return
        made = _handle(event, rules, read_step, remember)
        if made:
            output = {"hookEventName": event["hook_event_name"], "additionalContext": fitted(made)}
            print(json.dumps({"hookSpecificOutput": output}))
    except Exception as error:
        print(f"tokentax hook: {type(error).__name__}: {error}", file=sys.stderr)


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
    commands = _Commands(event["cwd"])
    if event.get("permission_mode") != "plan":
        matcher = Matcher(rules)
        eagerly(make_due_calls(history, lambda so_far: _surely_due(matcher, so_far), commands.make))
    if journal:
        journal.add(history[known:])
    return commands.made


class _Commands:
    """Runs the commands that follow from one event, in its folder and within the limits on time and output."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._deadline = time.monotonic() + TIME_LIMIT_S
        self.made: list[Attached] = []

    def make(self, rule_id: str, call: ToolCall, turn: int) -> Step | None:
        planned = Attached(rule_id, call.tool, call.args, "", turn=turn)
        here = Path(self._folder, call.args.get("workdir") or ".").resolve() == Path(self._folder).resolve()
        if not here or time.monotonic() >= self._deadline or not has_room([*self.made, planned]):
            return None
        output, code = run_command(call.args.get("command") or call.args["cmd"], self._folder, self._deadline)
        self.made.append(planned._replace(output=output, failed=code != 0, exit_code=code))
        if code is None:  # It was stopped, and must trigger nothing.
            return Step(call.tool, call.args, None)
        return step_type(command_of(call.tool, call.args) or "")(call.tool, call.args, output, exit_code=code)


def _surely_due(matcher: Matcher, history: History) -> list[DueCall]:
    """Return the calls that are due. Where an outcome is uncertain, only those that are due for every exit code."""
    due = _matched_calls(matcher, history)
    *earlier, last = history
    if not any(isinstance(step, UncertainStep) for step in last.steps):
        return due
    for code in range(256):
        if not due:
            break
        steps = [_with_exit_code(step, code) for step in last.steps]
        supposed = _matched_calls(matcher, [*earlier, last._replace(steps=steps)])
        due = [call for call in due if call in supposed]
    return due


def _matched_calls(matcher: Matcher, history: History) -> list[DueCall]:
    return [(match.rule.id, ToolCall(match.request.tool, dict(match.request.args))) for match in matcher.match(history)]


def _with_exit_code(step: Step, code: int) -> Step:
    if isinstance(step, UncertainStep) and step.answered:
        return Step(step.tool, step.args, step.text, exit_code=code)
    return step
