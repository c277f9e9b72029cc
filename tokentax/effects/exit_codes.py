"""Whether a shell command's exit code says how it went.

Hooks get a copy, so it uses only the standard library and the engine.
"""

import re
from collections.abc import Mapping
from typing import Any

from tokentax.engine.shell import command_name, shell_tokens
from tokentax.engine.steps import asks_for_background

_PIPEFAIL = re.compile(r"\bset +(?:-\w+ +)*-\w*o +pipefail\b")


def runs_in_background(args: Mapping[str, Any], command: str) -> bool:
    """Return whether the call comes back before its command has finished."""
    return asks_for_background(args) or "&" in _tokens(command)


def hides_exit_code(command: str) -> bool:
    """Return whether a program's failure may not show in the exit code, as in `make | tail` and `make; echo done`."""
    tokens = _tokens(command)
    if "`" in command or "$(" in command or "!" in tokens:
        return True
    while tokens and tokens[-1] in (";", "\n"):
        tokens.pop()
    masks = {"||", ";", "\n", "&"}
    if not _PIPEFAIL.search(command):
        masks.add("|")
    for index in reversed(range(len(tokens))):
        if tokens[index] in masks and tokens[index - 1] not in ("&&", "|"):
            return bool(command_name(" ".join(tokens[:index])))
    return False


def _tokens(command: str) -> list[str]:
    return shell_tokens(command.replace("|&", "|"))
