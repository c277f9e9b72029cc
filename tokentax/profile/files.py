"""Tell which file an action is about."""

import re

from tokentax.backtest.trigger_folders import folder_of, joined
from tokentax.engine.shell import command_of, pipeline_heads
from tokentax.table.arguments import texts_in
from tokentax.table.records import Action

_FILE_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "file_name", "filename", "file")
_FILE_TOOL = re.compile(r"read|view|edit|write|open", re.IGNORECASE)
_HAS_EXTENSION = re.compile(r"[^/.]\.\w{1,8}$")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_PRINTERS = ("cat", "head", "tail", "nl", "bat", "sed")
_FIRST_WORD = re.compile(r"([a-z][a-z0-9]{0,30}) ")
_NO_FILE = re.compile(r"-.*|\+?\d+|2>&1|2>|/dev/null")
_LITERAL_PATH = re.compile(r"""'([^']+)'|"([^"$`]+)"|([^\s'"$`*?<>{]+)""")


def file_of(action: Action) -> str | None:
    """Return the path of the one file that an action reads or changes, as it was written. None if there is not one."""
    command = command_of(action.tool, action.args)
    if command is None:
        files = _named(action) or _patched(action)
    else:
        files = _patched(action) or _printed(command)
        folder = folder_of(action.tool, action.args) if files else None
        files = {joined(folder, file) for file in files} if folder else set()
    return files.pop() if len(files) == 1 else None


def _named(action: Action) -> set[str]:
    """Return the file in a tool's arguments. A search's `path` may be a folder."""
    for key in (*_FILE_KEYS, "path"):
        path = action.args.get(key)
        if not path or not isinstance(path, str):
            continue
        if key != "path" or _FILE_TOOL.search(action.tool) or _HAS_EXTENSION.search(path):
            return {path}
    return set()


def _patched(action: Action) -> set[str]:
    if "patch" not in action.name:
        return set()
    return {file.strip() for text in texts_in(action.args) for file in _PATCHED.findall(text)}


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
