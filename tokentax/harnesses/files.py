"""Write settings in the syntax of their files: as one line to paste, or merged into whole files."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import yaml

from tokentax.harnesses.harness import Setting
from tokentax.masking import mask

_PLAIN_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)
_BARE_TOML_KEY = re.compile(r"[\w-]+", re.ASCII)


class SettingsFile(NamedTuple):
    """A file that a harness reads its settings from."""

    harness: str
    file: str
    """Its path under `plan -o DIR`. The suffix gives its syntax."""
    where: str
    tried_in: str | None = None
    """The version of the real client in which what is written for it was seen to work."""

    def setting(self, keys: dict[str, Any], caveat: str | None = None) -> Setting:
        """Return the setting that puts these keys in the file. The key of a text file is `lines`."""
        suffix = PurePosixPath(self.file).suffix
        where = self.where
        undo = "Take it out again, or put back the value that it replaced."
        if suffix in (".json", ".yaml"):
            line = json.dumps(keys)[1:-1]
            for key, value in keys.items():
                if isinstance(value, dict):  # A second key of the same name would silently replace the first.
                    where += f', merged with any "{key}" there'
        elif suffix == ".toml":
            line, where = _toml_line(keys, where)
        else:
            line = " ".join(keys["lines"])
        return Setting(self.harness, line, where, undo, bool(self.tried_in), self.file, keys, caveat, self.tried_in)


def is_plain(name: str) -> bool:
    """Return whether a name from a trace can go in a setting: it is no pattern, no syntax and no secret."""
    return bool(_PLAIN_NAME.fullmatch(name)) and mask(name) == name


def settings_files(settings: Iterable[Setting]) -> dict[str, str]:
    """Return the text of each file that holds one of the settings. Lists are joined, and the last other value wins."""
    files: dict[str, dict[str, Any]] = {}
    for setting in settings:
        files[setting.file] = merged(files.get(setting.file, {}), setting.keys)
    return {file: _text(file, keys) for file, keys in files.items()}


def merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of both, changing neither."""
    both = dict(earlier)
    for key, value in later.items():
        held = both.get(key)
        if isinstance(held, dict) and isinstance(value, dict):
            both[key] = merged(held, value)
        elif isinstance(held, list) and isinstance(value, list):
            both[key] = held + [item for item in value if item not in held]
        else:
            both[key] = value
    return both


def _text(file: str, keys: dict[str, Any]) -> str:
    suffix = PurePosixPath(file).suffix
    if suffix == ".json":
        return json.dumps(keys, indent=2) + "\n"
    if suffix == ".yaml":
        return yaml.safe_dump(keys, sort_keys=False, width=sys.maxsize)
    if suffix == ".toml":
        blocks = []
        for table, pairs in _toml_tables(keys):
            header = [f"[{table}]"] if table else []
            blocks.append("\n".join([*header, *pairs]) + "\n")
        return "\n".join(blocks)
    return "\n".join(keys["lines"]) + "\n"


def _toml_tables(keys: dict[str, Any], table: str = "") -> Iterator[tuple[str, list[str]]]:
    """Yield each table's name with its `key = value` lines, the top level first."""
    pairs = []
    inner = {}
    for key, value in keys.items():
        name = key if _BARE_TOML_KEY.fullmatch(key) else json.dumps(key)
        if isinstance(value, dict):
            inner[f"{table}.{name}".removeprefix(".")] = value
        else:
            pairs.append(f"{name} = {json.dumps(value)}")
    if pairs:
        yield table, pairs
    for name, value in inner.items():
        yield from _toml_tables(value, name)


def _toml_line(keys: dict[str, Any], where: str) -> tuple[str, str]:
    """Return the keys on one line, and where they go. A dotted key would clash with a table that the file has."""
    (table, pairs), *others = _toml_tables(keys)
    if not others and len(pairs) == 1:
        place = f"under [{table}]" if table else "above any table"
        return pairs[0], f"{where}, {place}"
    parts = []
    for name, lines in [(table, pairs), *others]:
        header = f"[{name}] " if name else ""
        parts += [header + line for line in lines]
    return "; ".join(parts), f"{where}, each on its own line under its [table]"
