"""Make an action of each call in a plain `exec` script, with the part of the script's output that is its own."""

import json
import re
from itertools import pairwise
from typing import Any

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.building.events import ToolOutput, answered, tool_output
from tokentax.ingest.readers.codex.script import Json, Print, Result, Script, Text
from tokentax.table.records import Action

_COMPLETED = "Script completed"
_RUNNING = "Script running"
_MERGED = "Warning: truncated output"
"""Opens the one block into which Codex joins all the prints, when they are too long together."""
_COMMAND_TOOLS = ("exec_command", "write_stdin")
_NUMBER_FIELDS = ("exit_code", "session_id")

Shown = dict[str | None, Any]
"""What was printed of one result: its fields by name, and under None the whole."""


class ScriptActions:
    """The actions that stand for one `exec` action."""

    def __init__(self, script_action: Action, script: Script) -> None:
        self.actions = [
            new_action(f"{script_action.id}#{number}", tool, arguments)
            for number, (tool, arguments) in enumerate(script.calls, 1)
        ]
        """Empty if the script has to stay one action after all."""
        self._prints = script.prints

    def answer(self, output: ToolOutput, content: Any) -> None:
        """Give the actions their results. `content` is the output as logged: a header, and a block for each print."""
        header, *blocks = _block_texts(content)
        shown = None
        if header.startswith(_COMPLETED):
            shown = _read_prints(self._prints, blocks, len(self.actions))
        if shown is not None:
            actions = [_with_result(action, own, header) for action, own in zip(self.actions, shown, strict=True)]
        elif len(self.actions) == 1:
            actions = [answered(self.actions[0], output)]
        elif output.failed:  # It does not say which call failed, nor which were never made.
            actions = []
        elif header.startswith(_RUNNING):
            actions = [answered(action, tool_output(action, header)) for action in self.actions]
        else:
            actions = self.actions
        self.actions = _sharing(actions, output.chars)


def _block_texts(content: Any) -> list[str]:
    if isinstance(content, list) and content:
        return [text_of([block]) for block in content]
    return [text_of(content)]


def _read_prints(prints: list[Print], blocks: list[str], calls: int) -> list[Shown] | None:
    """Return what the blocks show of each call's result, or None if it is not certain which part is whose."""
    if len(blocks) < len(prints):
        prints = [each for each in prints if not each.conditional]
    if len(blocks) != len(prints):
        return None
    if calls > 1 and len(blocks) == 1 and blocks[0].startswith(_MERGED):
        return None
    shown: list[Shown] = [{} for _ in range(calls)]
    try:
        for each, block in zip(prints, blocks, strict=True):
            _read_value(each.text, block, shown)
    except (ValueError, RecursionError):
        return None
    return shown


def _read_value(value: Any, printed: Any, shown: list[Shown]) -> None:
    """Note in `shown` what stands for each result in the value. Raise ValueError if `printed` has another shape."""
    match value, printed:
        case Result(call, field), _:
            shown[call][field] = printed
        case Json(inner), str():
            _read_value(inner, json.loads(printed), shown)
        case Text(), str():
            _read_text(value, printed, shown)
        case dict(), dict():
            for key in value.keys() & printed.keys():
                _read_value(value[key], printed[key], shown)
        case list(), list():
            for inner, item in zip(value, printed, strict=True):
                _read_value(inner, item, shown)
        case _ if value != printed:
            raise ValueError("it is not what the script prints")


def _read_text(text: Text, printed: str, shown: list[Shown]) -> None:
    pattern = ""
    holes = []
    free_holes = 0
    for part in text.parts:
        if isinstance(part, str):
            pattern += re.escape(part)
            continue
        holes.append(part)
        if isinstance(part, Result) and part.field in _NUMBER_FIELDS:
            pattern += r"(-?\d{1,10}|undefined)"
        else:
            pattern += "(.*)"
            free_holes += 1
    touching = any(not isinstance(left, str) and not isinstance(right, str) for left, right in pairwise(text.parts))
    if free_holes > 1 or touching:
        raise ValueError("nothing shows where one result ends and the next begins")
    found = re.fullmatch(pattern, printed, re.DOTALL)
    if found is None:
        raise ValueError("it is not what the script prints")
    for hole, part_printed in zip(holes, found.groups(), strict=True):
        _read_value(hole, part_printed, shown)


def _with_result(action: Action, shown: Shown, header: str) -> Action:
    """Return the action with its result as Codex logs a direct call's.

    Where the script printed no outcome, the result opens with the script's own header instead.
    """
    fields = shown
    whole = _parsed(shown.get(None))
    if isinstance(whole, dict):
        fields = {**whole, **shown}
    if action.tool in _COMMAND_TOOLS:
        text = _command_header(fields, header) + text_of(fields.get("output", fields.get(None)))
    elif None in shown or action.tool == "apply_patch":  # A patch that fails makes its script fail.
        text = text_of(shown.get(None))
    else:
        text = header + "\n".join(map(text_of, shown.values()))
    return answered(action, tool_output(action, text, _parsed(fields.get("isError")) is True))


def _command_header(fields: Shown, header: str) -> str:
    exit_code = _parsed(fields.get("exit_code"))
    session = _parsed(fields.get("session_id"))
    if isinstance(exit_code, int):
        return header.replace(_COMPLETED, f"Process exited with code {exit_code}")
    if isinstance(session, int):
        return header.replace(_COMPLETED, f"Process running with session ID {session}")
    return header


def _parsed(printed: Any) -> Any:
    """Return the value that `text` was given. It prints a string as it is, and anything else as JSON."""
    try:
        return json.loads(printed)
    except (ValueError, TypeError, RecursionError):
        return printed


def _sharing(actions: list[Action], chars: int) -> list[Action]:
    """Return the actions with sizes that add up to the script's output, in proportion to those of their results."""
    weight = sum(action.result_chars + 1 for action in actions)
    shared = []
    for action in actions:
        share = chars * (action.result_chars + 1) // weight
        shared.append(replace(action, result_chars=share))
        chars -= share
        weight -= action.result_chars + 1
    return shared
