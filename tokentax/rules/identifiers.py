"""Identifiers: values that name one person or one record, and so must not stand in a rule as constants.

They are told by their shape, or by the name of the argument that holds them. A false alarm only sends a rule to review.
"""

import re
from collections.abc import Iterator
from typing import Any

from tokentax.engine.guards import Guard
from tokentax.engine.rules import Link
from tokentax.engine.sources import OUTLINE_MARK
from tokentax.rules.patterns import EMAIL, FULL_NAME, UUID
from tokentax.words import words_of

_SHAPES = re.compile(
    "|".join(
        (
            EMAIL,
            UUID,
            r"(?:\+\d{1,3}[ -]?)?\(?\b\d{3}[ ).-]{1,2}\d{2,4}[ .-]\d{4}\b|\+\d[\d -]{7,16}\d",  # 555-010-7788
            r"(?<![\w:.=-])#?\d{5,}(?<!00)\b",  # A round number is a limit, and one after a colon is a port.
            r"\b(?!ISO|RFC|SHA)[A-Z]{1,6}(?:-\d{3,}|\d{4,})\b",  # ORD-123
            r"\b[a-z]+(?:_[a-z]+){0,3}_\d{3,}\b",  # ann_lee_7272
            r"(?<![^\W_])(?=[^\W_]{6,64}\b)(?:[A-Za-z]{0,20}\d{1,20}[A-Za-z]){2}\w*",  # cus_Nf8a92Kd, or a commit
            r"/[a-z]+s/\d+\b",  # /orders/42
        )
    )
)
_NAMED_VALUE = re.compile(r"""(?:--([\w-]{1,30}) |\b(\w{1,30}) ?= ?)['"]?([\w@.+-]+)""")
"""An option, a parameter of a URL, or a condition in SQL."""
_PERSON = re.compile(
    r"(?:^| )(?:user|username|customer|client|account|member|patient|guest|passenger|employee|subscriber|handle|login"
    r"|email|mail|phone|mobile|ssn|passport|iban|dob|birth|birthdate|zip|zipcode|postcode|postal|surname"
    r"|(?:first|last|full|given|family) ?name)(?: (?:ids?|name|number|no|code|key|ref|address|date))?$"
)
_RECORD = re.compile(
    r"(?:^| )(?:ids?|uuid|address|(?:order|ticket|invoice|booking|reservation|case|issue|pr|policy|claim|tracking|card)"
    r"(?: (?:number|no|code|key|ref))?)$"
)
_NOBODY = frozenset({"", "me", "@me", "self", "current", "all", "any", "default", "*", OUTLINE_MARK.lower()})


def identifiers_in(value: Any, name: str = "") -> Iterator[str]:
    """Yield the identifiers in a JSON value. `name` is that of its argument or field."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from identifiers_in(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from identifiers_in(inner, name)
    elif isinstance(value, str | int) and not isinstance(value, bool) and _is_named_so(str(value), name):
        yield str(value)
    elif isinstance(value, str):
        for shape in _SHAPES.finditer(value):
            yield shape[0]
        for option, parameter, inner in _NAMED_VALUE.findall(value):
            if _is_named_so(inner, option or parameter):
                yield inner


def identifiers_of(link: Link) -> list[str]:
    """Return the identifiers among a link's constants: in its arguments, its guards and the keys of its paths."""
    found: list[str] = []
    for action in link.actions:
        found += identifiers_in(action.args.outline())
    for guard in link.guards:
        found += identifiers_in_guard(guard)
    for ref in link.refs():
        found += identifiers_in(list(ref.path))
    return found


def identifiers_in_guard(guard: Guard) -> list[str]:
    """Return the identifiers that a guard compares with."""
    field_name = str(guard.path[-1]) if guard.path else ""
    return [] if "history" in guard.reads else list(identifiers_in(guard.value, field_name))


def _is_named_so(value: str, name: str) -> bool:
    """Return whether an argument's name says that its value is a person's or a record's."""
    words = " ".join(words_of(name))
    if _PERSON.search(words):
        return value.lower() not in _NOBODY
    if _RECORD.search(words):
        return any(map(str.isdigit, value))
    return words == "name" and re.fullmatch(FULL_NAME, value) is not None
