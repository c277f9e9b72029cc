"""Read fields whose names and types vary from one writer to the next."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Fields = Mapping[str, Any]

_MAX_COUNT = 10**12
_NOT_OBJECTS = (type(None), str, int, float, list)
_PLACEHOLDERS = frozenset(
    {"NOT_GIVEN", "NotGiven", "NotGiven()", "OMIT", "Omit", "Omit()", "UNSET", "Unset()", "PydanticUndefined"}
)
_PLACEHOLDER_OBJECT = re.compile(r"<(?:\w+\.)*_?(?:omit|not_?given|unset|object)(?: object at 0x\w+)?>", re.IGNORECASE)


def fields_of(value: Any) -> Fields:
    """Return the keys of a mapping or the attributes of an SDK's object. Other JSON values have no fields."""
    if isinstance(value, dict):
        return value
    if isinstance(value, _NOT_OBJECTS):
        return {}
    if hasattr(value, "__pydantic_extra__"):  # Asking a model for an attribute that it lacks is slow.
        declared: dict[str, Any] = vars(value)
        extra = value.__pydantic_extra__
        return {**extra, **declared} if extra else declared
    if isinstance(value, Mapping):
        return value
    return _Attributes(value)


class _Attributes(Fields):
    """A view of any object's attributes as a mapping."""

    def __init__(self, source: object) -> None:
        self._source = source

    def __getitem__(self, name: str) -> Any:
        try:
            return getattr(self._source, name)
        except AttributeError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(dir(self._source))

    def __len__(self) -> int:
        return len(dir(self._source))


def is_placeholder(value: object) -> bool:
    """Return whether this is the text that a logger made of an SDK's mark for an argument that was not given."""
    if type(value) is not str:
        return False
    return value in _PLACEHOLDERS or (value.startswith("<") and _PLACEHOLDER_OBJECT.fullmatch(value) is not None)


def without_placeholders(fields: Fields, depth: int = 4) -> dict[str, Any]:
    """Return an object without the placeholders in it and in its objects. Lists, such as a history, stay."""
    kept = {}
    for name, value in fields.items():
        if depth and isinstance(value, dict):
            kept[name] = without_placeholders(value, depth - 1)
        elif not is_placeholder(value):
            kept[name] = value
    return kept


def listed(value: Any) -> Sequence[Any]:
    """Return the items of a list or tuple, or a text as one item. An iterator gives none: reading would use it up."""
    if isinstance(value, (list, tuple)):
        return value
    if isinstance(value, str):
        return [value]
    return ()


def first_of(fields: Fields, *names: str) -> Any:
    """Return the first of these fields that is present and not null."""
    for name in names:
        value = fields.get(name)
        if value is not None:
            return value
    return None


def object_in(fields: Fields, *names: str) -> dict[str, Any]:
    """Return the first of these fields that is an object, or else an empty one."""
    for name in names:
        value = fields.get(name)
        if isinstance(value, dict):
            return value
    return {}


def name_in(fields: Fields, *names: str) -> str | None:
    """Return the first of these fields that is a string or a whole number, and no placeholder."""
    for name in names:
        value = fields.get(name)
        if type(value) in (str, int) and value != "" and not is_placeholder(value):
            return str(value)
    return None


def joined_texts(pieces: Sequence[Fields], names: Sequence[str]) -> dict[str, str]:
    """Return each of these fields that has text in some piece of a stream, with its pieces joined."""
    texts = {}
    for name in names:
        text = "".join([piece[name] for piece in pieces if isinstance(piece.get(name), str)])
        if text:
            texts[name] = text
    return texts


def count_in(fields: Fields, *names: str) -> int:
    """Return the first of these token counts that is not zero, or else 0."""
    for name in names:
        value = fields.get(name)
        if value and (tokens := count(value)):
            return tokens
    return 0


def count(value: object) -> int:
    """Return a token count, which may be logged as a string or a float. Absent is 0; all else raises ValueError."""
    if type(value) is int and 0 <= value < _MAX_COUNT:
        return value
    found = value if value is None or type(value) is int else number(value)
    if found is None:
        return 0
    if not 0 <= found < _MAX_COUNT:
        raise ValueError(f"{found:g} is not a token count")
    return int(found)


def dollars(value: object) -> float | None:
    """Return a logged cost, or None for anything else. Libraries write 0 for a model that they have no price for."""
    if isinstance(value, dict):
        value = first_of(value, "total", "total_cost")
    try:
        cost = number(value)
    except ValueError:
        return None
    return cost if cost and cost > 0 else None


def number(value: object) -> float | None:
    """Return a finite number, which may be logged as a string. None for null, an empty string or NaN."""
    if value is None or value == "":
        return None
    if isinstance(value, bool) or not isinstance(value, (int, float, str)):
        raise ValueError(f"expected a number, found {type(value).__name__}")
    try:
        found = float(value)
    except (ValueError, OverflowError):
        raise ValueError(f"expected a number, found {str(value)[:40]!r}") from None
    return found if math.isfinite(found) else None
