"""Find and read the settings file: `tokentax.toml`, or `[tool.tokentax]` in `pyproject.toml`."""

import re
from collections.abc import Mapping
from datetime import date
from os.path import expanduser, relpath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tokentax.errors import TokentaxError, os_cause

if TYPE_CHECKING:  # It imports YAML and msgspec, which `--help` does without.
    from tokentax.config_files import Node

_OWN_FILE, _PROJECT_FILE = "tokentax.toml", "pyproject.toml"
_OWN_TABLE = re.compile(rb"^\s*\[?\s*tool\.tokentax\b", re.MULTILINE)


def find_settings(start: Path) -> Path | None:
    """Return the nearest settings file, by its path from this folder."""
    for folder in _searched_folders(start):
        own, project = folder / _OWN_FILE, folder / _PROJECT_FILE
        if own.is_file():
            return Path(relpath(own, start))
        if project.is_file() and _has_own_table(project):
            return Path(relpath(project, start))
    return None


def _searched_folders(start: Path) -> list[Path]:
    """Return this folder and those above it up to the root of its Git repository. Outside one, only this folder."""
    folders = []
    for folder in (start, *start.parents):
        folders.append(folder)
        if (folder / ".git").exists():
            return folders
    return [start]


def read_settings(path: Path, kinds: Mapping[str, Any]) -> dict[str, Any]:
    """Return the file's values as the flags would give them. `kinds` holds each setting's type by its Python name."""
    from tokentax.config_files import parse_toml, read_text, unknown

    root = parse_toml(read_text(path, "settings file"), str(path))
    values: dict[str, Any] = {}
    for key, node in _own_table(path, root).mapping().items():
        name = key.replace("-", "_")
        if name not in kinds and node.is_mapping:
            node.fail(f"unknown setting `{key}`; settings are not grouped in tables")
        if name not in kinds:
            node.fail(unknown("setting", key, sorted(known.replace("_", "-") for known in kinds)))
        if name in values:
            node.fail(f"`{key}` is set twice")
        values[name] = _converted(node, kinds[name], path.parent)
    return values


def _has_own_table(project: Path) -> bool:
    """Tell whether a `pyproject.toml` has settings for tokentax, without parsing one that has none."""
    try:
        return _OWN_TABLE.search(project.read_bytes()) is not None
    except OSError as error:
        raise TokentaxError(f"cannot read {project}: {os_cause(error)}") from None


def _own_table(path: Path, root: "Node") -> "Node":
    """Return `[tool.tokentax]`, which any file but `pyproject.toml` may leave out."""
    top = root.mapping()
    table = None
    if "tool" in top and top["tool"].is_mapping:
        table = top["tool"].mapping().get("tokentax")
    is_project = path.name == _PROJECT_FILE
    if table and table.is_mapping and (is_project or len(top) == 1):
        return table
    if is_project:
        raise TokentaxError(f"{path} has no [tool.tokentax] table")
    return root


def _converted(node: "Node", kind: Any, folder: Path) -> Any:
    """Return a setting's value. One text may stand for a list, and a date or a number for text."""
    value = node.value()
    if kind is Path:
        return folder / expanduser(node.text())  # noqa: PTH111 - Path's can raise.
    if kind == list[str] and not node.is_list:
        return [node.text()]
    if kind is str and isinstance(value, date):
        return value.isoformat()
    if kind is str and type(value) is int:
        return str(value)
    if kind is str and type(value) is float:
        return format(value, ".12f").rstrip("0").rstrip(".")
    return node.convert(kind)
