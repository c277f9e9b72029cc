"""Lay out generated Python. Text from a trace gets into code only through `literal` and `docstring`."""

import re
from collections.abc import Iterator, Sequence
from math import isfinite
from textwrap import wrap
from typing import Any, NamedTuple

WIDTH = 120
INDENT = "    "
_LEAST_ROOM = 24


class Quoted(NamedTuple):
    """A string literal, which is cut into pieces if it is too long for a line."""

    value: str


class Bracketed(NamedTuple):
    """Parts between brackets: on one line if they fit, else one to a line."""

    opening: str
    parts: Sequence["Code"]
    closing: str


class Operation(NamedTuple):
    """Operands of one operator, such as `and`."""

    operator: str
    parts: Sequence["Code"]


class KeyValue(NamedTuple):
    """An entry of a dictionary or, with "=" between them, a keyword argument."""

    key: "Code"
    value: "Code"
    separator: str = ": "


Code = str | Quoted | Bracketed | Operation | KeyValue
"""A plain string is code as it stands."""


def literal(value: Any) -> Code:
    """Return the code for a JSON value, or a tuple of them."""
    if isinstance(value, str):
        return Quoted(value)
    if isinstance(value, dict):
        return Bracketed("{", [KeyValue(literal(key), literal(inner)) for key, inner in value.items()], "}")
    if isinstance(value, list):
        return Bracketed("[", list(map(literal, value)), "]")
    if isinstance(value, tuple):
        return Bracketed("(", list(map(literal, value)), ")")
    if isinstance(value, float) and not isfinite(value):
        return f'float("{value}")'
    return repr(value)


def call(function: str, *arguments: Code) -> Bracketed:
    """Return the code that calls a function."""
    return Bracketed(f"{function}(", arguments, ")")


def one_line(code: Code) -> str:
    """Return the code on one line, however long."""
    match code:
        case Quoted(value):
            return _quoted(value)
        case Bracketed(opening, parts, closing):
            comma = "," if opening == "(" and len(parts) == 1 else ""
            return f"{opening}{', '.join(map(one_line, parts))}{comma}{closing}"
        case Operation(operator, parts):
            return f" {operator} ".join(map(one_line, parts))
        case KeyValue(key, value, separator):
            return f"{one_line(key)}{separator}{one_line(value)}"
        case _:
            return code


def lines(code: Code, depth: int = 0, before: str = "", after: str = "") -> list[str]:
    """Return the code as indented lines, such as `lines(condition, 1, "if ", ":")`."""
    margin, inner = INDENT * depth, depth + 1
    whole = f"{margin}{before}{one_line(code)}{after}"
    if len(whole) <= WIDTH or isinstance(code, str):
        return [whole]
    body: list[str] = []
    match code:
        case KeyValue(key, value, separator):
            *head, last = lines(key, depth, before, separator)
            return head + lines(value, depth, last.removeprefix(margin), after)
        case Bracketed(opening, parts, closing):
            for part in parts:
                body += lines(part, inner, after=",")
            return [f"{margin}{before}{opening}", *body, f"{margin}{closing}{after}"]
        case Operation(operator, parts):
            body += lines(parts[0], inner)
            for part in parts[1:]:
                body += lines(part, inner, f"{operator} ")
        case Quoted(value):
            room = max(_LEAST_ROOM, WIDTH - len(INDENT * inner))
            body = [INDENT * inner + _quoted(piece) for piece in _pieces(value, room)]
    return [f"{margin}{before}(", *body, f"{margin}){after}"]


def docstring(sentence: str) -> list[str]:
    """Return the lines of a function's docstring, which no text can break out of."""
    text = re.sub("[^ -~]", lambda found: ascii(found[0])[1:-1], sentence)
    text = re.sub('"{3,}', "'''", text)
    opening = 'r"""' if "\\" in text else '"""'
    whole = f'{INDENT}{opening}{text}"""'
    if len(whole) <= WIDTH and not text.endswith(('"', "\\")):
        return [whole]
    wrapped = wrap(text, WIDTH - 3, initial_indent=INDENT + opening, subsequent_indent=INDENT, break_on_hyphens=False)
    return [*wrapped, f'{INDENT}"""']


def _quoted(text: str) -> str:
    """Quote text in ASCII, so that no invisible or look-alike character hides in the code."""
    quote = "'" if '"' in text and "'" not in text else '"'
    if "\\" in text and text.isascii() and text.isprintable() and quote not in text and not text.endswith("\\"):
        return f"r{quote}{text}{quote}"
    return quote + text.encode("unicode_escape").decode().replace(quote, f"\\{quote}") + quote


def _pieces(text: str, room: int) -> Iterator[str]:
    """Cut text to fit, after a space or a line break where one is near."""
    while text:
        size = min(len(text), room)
        while len(_quoted(text[:size])) > room:
            size -= 1
        gap = max(text.rfind(" ", 0, size), text.rfind("\n", 0, size)) + 1
        if size < len(text) and gap > size // 2:
            size = gap
        yield text[:size]
        text = text[size:]
