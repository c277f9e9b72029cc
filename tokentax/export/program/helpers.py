"""The functions that programs call to take values out of results. This is copied into the generated runner."""

from collections.abc import Callable
from typing import Any

from tokentax.engine.values import (
    NoValue,
    as_integer,
    as_shell_word,
    as_text,
    dig,
    dig_all,
    few,
    is_blank,
    pick,
    pick_all,
    present,
)


class Missing(str):
    """A value that is not there. It is false, and neither equal nor unequal to anything.

    It is a string so that it shows through an f-string or a list: a call that holds it anywhere is not made.
    """

    def __bool__(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return False

    def __ne__(self, other: object) -> bool:
        return False

    __hash__ = str.__hash__


MISSING = Missing("\ufdd0missing\ufdd0")


def value_helpers() -> dict[str, Callable[..., Any]]:
    helpers: dict[str, Callable[..., Any]] = {
        "field": dig,
        "need": lambda value, *path: present(dig(value, *path)),
        "blank": lambda value, *path: is_blank(value, path),
        "filled": lambda value, *path: is_blank(value, path, negate=True),
        "pick": lambda pattern, value, *path: present(pick(pattern, dig(value, *path))),
        "integer": as_integer,
        "text": as_text,
        "word": as_shell_word,
    }
    return {name: or_missing(helper) for name, helper in helpers.items()}


def or_missing(helper: Callable[..., Any]) -> Callable[..., Any]:
    def lenient(*given: Any) -> Any:
        try:
            return MISSING if any(value is MISSING for value in given) else helper(*given)
        except NoValue:
            return MISSING

    return lenient


def items_at(value: Any, *path: str | int) -> list[Any]:
    """An item that is not fit to be an argument is replaced by MISSING."""
    return [] if value is MISSING else [or_missing(present)(item) for item in few(dig_all(value, *path))]


def matches_at(pattern: str, value: Any, *path: str | int) -> list[Any]:
    return [] if value is MISSING else items_at(pick_all(pattern, *dig_all(value, *path)), "*")
