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
from tokentax.engine.rules import SWITCH
from tokentax.engine.shell import command_of
from tokentax.engine.steps import Step, Turn
from tokentax.export.hooks.commands import TIME_LIMIT_S, fitted, has_room, run_command
from tokentax.export.hooks.events import Seen, hides_exit_code
from tokentax.export.hooks.journal import Journal
from tokentax.export.standalone import RuleFunction, ToolCall, due_calls

_EVENTS = ("PostToolUse", "PostToolUseFailure", "UserPromptSubmit")

Rules = Mapping[str, RuleFunction]
ReadStep = Callable[[Mapping[str, Any]], Seen | None]


def run_hook(rules: Rules, read_step: ReadStep, remember: bool) -> None:
    """Whatever goes wrong, the exit code is 0 and stdout is empty, so the agent goes on as it would without a hook."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that a running command is stopped too.
    try:
        event = json.loads(sys.stdin.buffer.read())
        if os.environ.get(SWITCH, "").strip().lower() in ("", "on") and (
            made := _handle(event, rules, read_step, remember)
        ):
            output = {"hookEventName": event["hook_event_name"], "additionalContext": fitted(made)}
            print(json.dumps({"hookSpecificOutput": output}))
    except Exception as error:
        print(f"tokentax hook: {type(error).__name__}: {error}", file=sys.stderr)


def _handle(event: Mapping[str, Any], rules: Rules, read_step: ReadStep, remember: bool) -> list[Attached]:
    journal = Journal(event) if remember else None
    if journal and event["hook_event_name"] == "SessionStart":
        journal.restart(event.get("source"))
    seen = read_step(event) if event["hook_event_name"] in _EVENTS else None
    if seen is None:
        return []
    history = journal.read() if journal else []
    known = len(history)
    allowed = {} if event.get("permission_mode") == "plan" else rules
    made = _follow(allowed, history, [seen], event["cwd"])
    if journal:
        journal.add(history[known:])
    return made


def _follow(rules: Rules, history: list[Turn], seen: Sequence[Seen], folder: str) -> list[Attached]:
    """Run turn after turn, adding each to the history, until nothing is due or a limit is reached."""
    deadline = time.monotonic() + TIME_LIMIT_S
    made: list[Attached] = []
    while seen:
        history.append(Turn([each.step for each in seen], by_rule=bool(made)))
        due, number = _surely_due(rules, history, seen), made[-1].turn + 1 if made else 1
        seen = []
        for rule, call in due:
            planned = Attached(rule, call.tool, call.args, "", turn=number)
            here = Path(folder, call.args.get("workdir") or ".").resolve() == Path(folder).resolve()
            if here and time.monotonic() < deadline and has_room([*made, planned]):
                output, code = run_command(call.args.get("command") or call.args["cmd"], folder, deadline)
                made.append(planned._replace(output=output, failed=code != 0, exit_code=code))
                step = Step(call.tool, call.args, None if code is None else output, exit_code=code)
                seen.append(Seen(step, not hides_exit_code(command_of(call.tool, call.args) or "")))
    return made


def _surely_due(rules: Rules, history: list[Turn], last: Sequence[Seen]) -> list[tuple[str, ToolCall]]:
    """Where an outcome is in doubt, only the calls that would be due whatever the exit code was."""
    due = due_calls(rules, history)
    for code in range(256):
        if not due or all(sure or not step.answered for step, sure in last):
            break
        steps = [
            step if sure or not step.answered else Step(step.tool, step.args, step.text, exit_code=code)
            for step, sure in last
        ]
        supposed = due_calls(rules, [*history[:-1], history[-1]._replace(steps=steps)])
        due = [found for found in due if found in supposed]
    return due
