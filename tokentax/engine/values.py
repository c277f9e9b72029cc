"""Take values out of steps. Whatever is missing or unexpected raises NoValue, which hands the turn to the model."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from tokentax.engine.backtracking import stalls_on
from tokentax.engine.output import CUT_MARK, MAX_TEXT_CHARS, clip, json_in

Scalar = str | int | float | bool | None
JsonPath = tuple[str | int, ...]

EACH = "*"
"""In a path: every item of a list, or every value of an object."""
KEYS = "*keys"
"""In a path: every key of an object."""
MAX_ITEMS = 20
"""A longer list goes to the model."""

_SHELL_WORD = re.compile(r"[\w@%+=:,./][\w@%+=:,./-]*", re.ASCII)


class NoValue(Exception):
    """The history does not hold what a rule needs."""


def path_code(root: str, path: JsonPath) -> str:
    """Return a path as it stands in a sentence, such as `result.orders[*].id`."""
    text = root
    for key in path:
        if key in (EACH, KEYS):
            text += "[*]"
        elif isinstance(key, str) and re.fullmatch(r"[\w-]+", key):
            text += f".{key}"
        else:
            text += f"[{json.dumps(key)}]"
    return text


def dig(value: Any, *path: str | int) -> Any:
    """Follow keys and indexes, also into JSON that is held in a string."""
    for part in path:
        if isinstance(value, str):
            value = json_in(value)
        try:
            value = value[part]
        except (LookupError, TypeError):
            raise NoValue(f"nothing at {part!r}") from None
    return value


def dig_all(value: Any, *path: str | int) -> list[Any]:
    """Return everything at a path that may hold EACH and KEYS."""
    if not path:
        return [value]
    if path[0] not in (EACH, KEYS):
        try:
            return dig_all(dig(value, path[0]), *path[1:])
        except NoValue:
            return []
    if isinstance(value, str):
        value = json_in(value)
    if isinstance(value, dict):
        value = list(value if path[0] == KEYS else value.values())
    found = []
    if isinstance(value, list):
        for item in value:
            found += dig_all(item, *path[1:])
    return found


def pick_all(pattern: str, *texts: Any) -> list[str]:
    """Return the distinct matches of a pattern that has one group, in order. There are none if it could stall."""
    found = []
    for text in texts:
        if isinstance(text, str):
            try:
                found += _searched(re.findall, pattern, clip(text))
            except NoValue:
                return []
    return list(dict.fromkeys(found))


def pick(pattern: str, *texts: Any) -> str:
    """Return the first match of a pattern that has one group, in the first text that has a match."""
    for text in texts:
        if isinstance(text, str):
            found: re.Match[str] | None = _searched(re.search, pattern, clip(text))
            if found:
                return found[1]
    raise NoValue(f"no match for {pattern}")


def _searched(search: Callable[[str, str], Any], pattern: str, text: str) -> Any:
    """Return what a search finds. A back-test makes the same ones again and again, so those of short texts are kept."""
    if len(text) <= MAX_TEXT_CHARS:
        return _kept_search(search, pattern, text)
    return _safe_search(search, pattern, text)


def _safe_search(search: Callable[[str, str], Any], pattern: str, text: str) -> Any:
    if stalls_on(pattern, text):
        raise NoValue(f"{pattern} could stall on this text")
    return search(pattern, text)


_kept_search = lru_cache(maxsize=4096)(_safe_search)


def few(items: list[Any]) -> list[Any]:
    """Return the items, or none if there are too many to fetch unasked."""
    return items if len(items) <= MAX_ITEMS else []


def present(value: Any) -> Any:
    """Return a value if it is fit to be an argument: not null, empty text or an extract of something longer."""
    if value is None or (isinstance(value, str) and (not value.strip() or CUT_MARK in clip(value))):
        raise NoValue("the value is empty or too long")
    return value


def as_integer(value: Any) -> int:
    """Return a number or its digits as a whole number."""
    if not re.fullmatch(r"-?\d{1,18}", str(value)):
        raise NoValue("not a whole number")
    return int(value)


def as_text(value: Any) -> str:
    """Return a string or number as text, to go into a template."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise NoValue("not text")
    return str(present(value))


def as_shell_word(value: Any) -> str:
    """Return a value if it means only itself to a shell, inside or outside quotes, and is no option."""
    if not _SHELL_WORD.fullmatch(as_text(value)):
        raise NoValue("not a plain word")
    return str(value)


def holds(value: Any, path: JsonPath, expected: Any, negate: bool = False) -> bool:
    """Return whether a field is there and equals (or, negated, differs from) what is expected."""
    try:
        found = dig(value, *path)
    except NoValue:
        return False
    return bool(found == expected) != negate


def is_blank(value: Any, path: JsonPath, negate: bool = False) -> bool:
    """Return whether a field is there and is (or, negated, is not) null or an empty text, list or object."""
    try:
        found = dig(value, *path)
    except NoValue:
        return False
    return (found in (None, "", [], {})) != negate
