"""The files that an action names, in its arguments or in a patch."""

import re

from tokentax.effects.tools import is_edit
from tokentax.engine.shell import command_of
from tokentax.table.arguments import texts_in
from tokentax.table.records import Action

_FILE_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "file_name", "filename", "file")
_FILE_TOOL = re.compile(r"read|view|edit|write|open", re.IGNORECASE)
_HAS_EXTENSION = re.compile(r"[^/.]\.\w{1,8}$")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)


def named_files(action: Action) -> set[str]:
    """Return the paths as they were written. Of a shell command, only a patch is read."""
    if command_of(action.tool, action.args) is None:
        return _in_arguments(action) or _patched(action)
    return _patched(action)


def _in_arguments(action: Action) -> set[str]:
    """Return the files in a tool's arguments. Any path of an edit is one, but a search's `path` may be a folder."""
    for key in (*_FILE_KEYS, "path"):
        path = action.args.get(key)
        if not path or not isinstance(path, str):
            continue
        if key != "path" or _FILE_TOOL.search(action.tool) or _HAS_EXTENSION.search(path):
            return {path}
    if is_edit(action.tool, action.args):
        return {path for key, path in action.args.items() if path and isinstance(path, str) and "path" in key.lower()}
    return set()


def _patched(action: Action) -> set[str]:
    if "patch" not in action.name:
        return set()
    return {file.strip() for text in texts_in(action.args) for file in _PATCHED.findall(text)}
