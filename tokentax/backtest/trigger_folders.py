"""Where a trigger ran, and where a hook starts the command that follows it.

A folder is absolute, or relative to where the agent's shell was. Hooks get a copy, so this uses only the standard
library and the engine.
"""

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from tokentax.engine.shell import command_of, shell_tokens

FOLDER_RESET = "Shell cwd was reset"
"""What Claude Code adds to the output of a command that left the project."""

_CHANGES_FOLDER = frozenset({"cd", "pushd", "popd"})
_LITERAL_FOLDER = re.compile(r"""'([^']+)'|"([^"$`\\]+)"|((?:~/)?[\w./][\w@%+=:,./-]*)""")


def folder_of(tool: str, args: Mapping[str, Any]) -> str | None:
    """Return the folder in which a call does its work, after its `workdir` and its `cd`, or None if that is unclear."""
    if command_of(tool, args) is None:
        return "."
    target = _cd_target(tool, args)
    if target is None:
        return None
    folder = joined(str(args.get("workdir") or "."), target)
    # A hook is told where the shell is after the command, which does not show what it climbed out of.
    return None if folder.startswith("..") else folder


def start_folder(trigger_folder: str, tool: str, args: Mapping[str, Any]) -> str | None:
    """Return where to start a command so that it runs where its trigger did, or None if its `workdir` is elsewhere."""
    start = folder_above(trigger_folder, _cd_target(tool, args) or ".") or trigger_folder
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
    if not posixpath.isabs(path) and joined(above, path) == folder:
        return above
    return None


def joined(folder: str, path: str) -> str:
    """Return where a path leads from a folder."""
    return posixpath.normpath(posixpath.join(folder, path))


def _cd_target(tool: str, args: Mapping[str, Any]) -> str | None:
    """Return the folder of a command's opening `cd`, "." if it has no `cd`, and None for any other use of one."""
    tokens = shell_tokens((command_of(tool, args) or "").lstrip())
    if _CHANGES_FOLDER.isdisjoint(tokens):
        return "."
    match tokens:
        case ["cd", word, "&&" | ";" | "\n", *rest] if _CHANGES_FOLDER.isdisjoint(rest):
            literal = _LITERAL_FOLDER.fullmatch(word)
            if literal:
                return posixpath.normpath(literal[1] or literal[2] or posixpath.expanduser(literal[3]))
    return None
