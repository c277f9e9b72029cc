"""Tell which file an action is about."""

import re

from tokentax.backtest.trigger_folders import folder_of, joined
from tokentax.effects.files import named_files
from tokentax.engine.shell import command_of, pipeline_heads
from tokentax.table.records import Action

_PRINTERS = ("cat", "head", "tail", "nl", "bat", "sed")
_FIRST_WORD = re.compile(r"([a-z][a-z0-9]{0,30}) ")
_NO_FILE = re.compile(r"-.*|\+?\d+|2>&1|2>|/dev/null")
_LITERAL_PATH = re.compile(r"""'([^']+)'|"([^"$`]+)"|([^\s'"$`*?<>{]+)""")


def file_of(action: Action) -> str | None:
    """Return the path of the one file that an action reads or changes, as it was written. None if there is not one."""
    command = command_of(action.tool, action.args)
    files = named_files(action)
    if command is not None:
        files = files or _printed(command)
        folder = folder_of(action.tool, action.args) if files else None
        files = {joined(folder, file) for file in files} if folder else set()
    return files.pop() if len(files) == 1 else None


def _printed(command: str) -> set[str]:
    """Return the files of a command line that does nothing but print them, through any filters."""
    first = _FIRST_WORD.match(command)
    if first and first[1] not in ("cd", *_PRINTERS):
        return set()
    files = set()
    for program, *words in pipeline_heads(command):
        if program == "cd":
            continue
        if program not in _PRINTERS:
            return set()
        operands = [word for word in words if not _NO_FILE.fullmatch(word)]
        for operand in operands[1:] if program == "sed" else operands:
            literal = _LITERAL_PATH.fullmatch(operand)
            if not literal:
                return set()
            files.add(literal[literal.lastindex or 0])
    return files
