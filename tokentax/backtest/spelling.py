"""Spellings of one shell command, such as `python x.py`, `python3 ./x.py 2>&1` and `cd /app && python x.py` in /app.

A rule's call stands in for the model's in any spelling. `folder` is where the shell is, or None if that is not known.
"""

import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from tokentax.backtest.trigger_folders import split_cd
from tokentax.engine.shell import TOKEN, command_key, command_of
from tokentax.engine.steps import essential_args, request_key

JOIN_STDERR = " 2>&1"
_QUOTED_WORD = re.compile(r"""(["'])([\w@%+=:,./-]+)\1""")
_SAME_PROGRAM = {"python3": "python", "pip3": "pip"}
_BEFORE_A_PROGRAM = ("", "&&", "||", ";", "\n", "|")
_MAX_CHARS = 600


def plain_args(tool: str, args: Mapping[str, Any], folder: str | None) -> dict[str, Any]:
    """Return the essential arguments without a `cd` or `workdir` that leads nowhere, and without a closing `2>&1`."""
    plain = essential_args(tool, args)
    if command_of(tool, args) is None:
        return plain
    if _is_here(plain.get("workdir"), folder):
        del plain["workdir"]
    key = command_key(plain)
    command = plain.get(key)
    if not isinstance(command, str):
        return plain
    target, rest = split_cd(command)
    if rest and "workdir" not in plain and target in (".", folder):
        command = rest
    if joins_stderr(command):
        command = command.rstrip().removesuffix(JOIN_STDERR)
    plain[key] = command
    return plain


def joins_stderr(command: str) -> bool:
    """Return whether a command ends in a `2>&1` that only adds its errors to what the model is shown."""
    return command.count(">") == 1 and command.rstrip().endswith(JOIN_STDERR)


def spelling_key(tool: str, args: Mapping[str, Any], folder: str | None) -> str:
    """Return text that is equal for all spellings of one request."""
    plain = plain_args(tool, args, folder)
    key = command_key(plain)
    command = command_of(tool, plain)
    if command and command is plain[key] and len(command) <= _MAX_CHARS and "<<" not in command:
        plain[key] = _respelled(command, None if "workdir" in plain else folder)
    return request_key(tool, plain)


def _is_here(path: object, folder: str | None) -> bool:
    if not isinstance(path, str):
        return False
    return posixpath.normpath(path) in (".", "$PWD", folder)


@lru_cache(maxsize=4096)
def _respelled(command: str, folder: str | None) -> str:
    """Return a command with single spaces, no needless quotes, and paths that start at the folder."""
    tokens = TOKEN.findall(command.strip().removesuffix(";"))
    words = []
    previous = ""
    for token in tokens:
        quoted = _QUOTED_WORD.fullmatch(token)
        word = quoted[2] if quoted else token
        if folder and "cd" not in tokens and word.startswith(f"{folder}/"):
            word = "." + word.removeprefix(folder)
        if previous in _BEFORE_A_PROGRAM:
            word = _SAME_PROGRAM.get(word, word)
        elif word != "./":
            word = word.removeprefix("./")
        words.append(word)
        previous = token
    return " ".join(words)
