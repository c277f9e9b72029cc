"""Work out which folder an agent's shell is in before each call.

Some harnesses keep the shell's folder between commands and some start afresh, so after a `cd` that leads away,
or that is unclear, the folder is unknown until one leads back.
"""

import posixpath
import re

from tokentax.backtest.trigger_folders import cd_target, is_rooted, joined, split_cd
from tokentax.engine.shell import command_of
from tokentax.table.arguments import texts_in
from tokentax.table.records import Action, Run

_STATED = re.compile(r"(?i:working directory|\bcwd\b)(?: is)?[ :=>`'\"]{1,4}(/[\w./-]*\w)")
_PATH_LINE = re.compile(r"^/[\w./-]*\w$", re.MULTILINE)
_FILE = re.compile(r"(?<![\w./-])[\w./-]+\.[a-z]{1,5}\b")
_NOT_FOUND = re.compile(r"no such file|not found|cannot find|can't open", re.IGNORECASE)
_MAX_CHARS = 400


def folders_of(run: Run) -> list[str | None]:
    """Return, for each call, the absolute path of the folder that the shell is surely in, or None."""
    start = _start_of(run)
    if start is None:
        return [None] * len(run.calls)
    folders = []
    here: str | None = start
    for call in run.calls:
        folders.append(start if here == start else None)
        for action in call.actions:
            here = _moved(here, cd_target(_command(action)))
    return folders


def _moved(here: str | None, target: str | None) -> str | None:
    """Return where a command leaves the shell. None stands for a folder that is not known."""
    if target == ".":
        return here
    if target is None or is_rooted(target):
        return target
    return joined(here, target) if here else None


def _start_of(run: Run) -> str | None:
    """Return the folder in which a run starts: the logged one, or the one that its prompt or its actions show."""
    if run.project and run.project.startswith("/"):
        return posixpath.normpath(run.project)
    stated = _STATED.search(f"{run.system}\n{run.calls[0].user_text}")
    if stated:
        return stated[1]
    written: list[str] = []
    for action in run.all_actions():
        shown = _shown_by(action, written)
        if shown or cd_target(_command(action)) != ".":
            return shown
        if action.effect == "write":
            written += _files_named(action)
    return None


def _shown_by(action: Action, written: list[str]) -> str | None:
    """Return the starting folder if a command prints it, or finds a file in it that was written by another path."""
    command = _command(action)
    result = action.result or ""
    if command.strip() == "pwd":
        printed = _PATH_LINE.search(result)
        return printed[0] if printed else None
    if not command or action.effect == "write" or _NOT_FOUND.search(result):
        return None
    folder, _ = split_cd(command)
    for name in _files_named(action):
        if name.startswith("/"):
            continue
        if folder.startswith("/") and name in written:
            return folder
        for path in written:
            if cd_target(command) == "." and path.startswith("/") and path.endswith(f"/{name}"):
                return path.removesuffix(f"/{name}")
    return None


def _files_named(action: Action) -> list[str]:
    """Return the files on a command's first line, or those that are whole arguments of another tool."""
    command = _command(action)
    if command:
        return _FILE.findall(command[:_MAX_CHARS].partition("\n")[0])
    return [text for text in texts_in(action.args) if len(text) <= _MAX_CHARS and _FILE.fullmatch(text)]


def _command(action: Action) -> str:
    return command_of(action.tool, action.args) or ""
