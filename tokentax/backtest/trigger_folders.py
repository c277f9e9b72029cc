"""Where a trigger ran, and where a hook starts the command that follows it.

A folder is absolute, under `~`, or relative to where the agent's shell was. Only a hook knows whose home `~` is.
Hooks get a copy, so this uses only the standard library and the engine.
"""

import posixpath
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from tokentax.engine.shell import TOKEN, command_of, shell_tokens

FOLDER_RESET = "Shell cwd was reset"
"""What Claude Code adds to the output of a command that left the project."""

_CHANGES_FOLDER = frozenset({"cd", "pushd", "popd"})
_LITERAL_FOLDER = re.compile(r"""'([^'~][^']*)'|"([^"$`\\~][^"$`\\]*)"|((?:~/(?!.*\.\.))?[\w./][\w@%+=:,./-]*)""")


def folder_of(tool: str, args: Mapping[str, Any]) -> str | None:
    """Return the folder in which a call does its work, after its `workdir` and its `cd`, or None if that is unclear."""
    command = command_of(tool, args)
    if command is None:
        return "."
    target = cd_target(command)
    if target is None:
        return None
    folder = joined(str(args.get("workdir") or "."), target)
    # A hook is told where the shell is after the command, which does not show what it climbed out of.
    return None if folder.startswith("..") else folder


def start_folder(trigger_folder: str, tool: str, args: Mapping[str, Any]) -> str | None:
    """Return where to start a command so that it runs where its trigger did, or None if its `workdir` is elsewhere."""
    start = folder_above(trigger_folder, cd_target(command_of(tool, args) or "") or ".") or trigger_folder
    workdir = posixpath.normpath(str(args.get("workdir") or "."))
    if workdir == start or folder_above(start, workdir):
        return start
    return None


def end_folder(start: str, tool: str, args: Mapping[str, Any]) -> str | None:
    """Return the folder in which a command that was started there does its work, or None if that is unclear."""
    return folder_of(tool, {**args, "workdir": start})


def folder_above(folder: str, path: str) -> str | None:
    """Return the folder from which a relative path leads to this one, if there is one."""
    if path == ".":
        return folder
    above = joined(folder, "../" * len(path.split("/")))
    if not is_rooted(path) and joined(above, path) == folder:
        return above
    return None


def joined(folder: str, path: str) -> str:
    """Return where a path leads from a folder."""
    return posixpath.normpath(path if is_rooted(path) else posixpath.join(folder, path))


def is_rooted(path: str) -> bool:
    """Return whether a path leads to the same place from every folder."""
    return path.startswith(("/", "~/"))


def cd_target(command: str) -> str | None:
    """Return the folder of a command's opening `cd`, "." if it has no `cd`, and None for any other use of one."""
    folder, rest = split_cd(command)
    if any(word in rest for word in _CHANGES_FOLDER) and not _CHANGES_FOLDER.isdisjoint(shell_tokens(rest)):
        return None
    return folder


def split_cd(command: str) -> tuple[str, str]:
    """Return the folder of an opening `cd` and what follows it. If none names its folder, "." and the whole command."""
    text = command.lstrip()
    if not text.startswith("cd"):
        return ".", command
    tokens = list(islice(TOKEN.finditer(text), 3))
    match [token[0] for token in tokens]:
        case ["cd", word] | ["cd", word, "&&" | ";" | "\n"] if folder := _literal_folder(word):
            return folder, text[tokens[-1].end() :].lstrip()
    return ".", command


def _literal_folder(word: str) -> str | None:
    if word in ("$PWD", '"$PWD"'):
        return "."
    literal = _LITERAL_FOLDER.fullmatch(word)
    return posixpath.normpath(literal[1] or literal[2] or literal[3]) if literal else None
