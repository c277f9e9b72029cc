"""Tell an id from the constant that a publisher put in its place, which identifies nothing."""

import re

_DIGIT = re.compile("[1-9]")
_NO_NUMBERING = re.compile(r"(?<=_)01(?=[xX0]{8}|[A-Z_<\[]+\W?$)|base64|sha256")
"""Digits that tell nothing apart, as in what is left of an Anthropic id: `msg_01REDACTED`."""
_NUMBERING = re.compile("[1-9](?<!_01)(?<!base6)(?<!base64)(?<!sha2)(?<!sha25)(?<!sha256)")
"""A digit that cannot be one of those. Nearly every id has one."""
_REDACTED = re.compile(
    r"redact|mask|hidden|remove|anonym|placeholder|scrub|censor|omitted|saniti[sz]|stripped|filtered"
    r"|^(?:[a-z]+[_-])*(?:[\[<{(].*[\]>})]|[x*#•█_-]{3,}|[0-]{16,}|\.{3}|…|n/a|null|none)$"
    r"|^(?-i:[A-Z_]+_ID)$",
    re.IGNORECASE,
)
_NIL_UUID = "00000000-0000-4000-8000-000000000000"
_SEARCHED_CHARS = 100


def is_redacted(value: str) -> bool:
    """Return whether an id is a mark such as `[REDACTED]`, `msg_xxxx` or all zeros. Numbered marks are ids."""
    if _NUMBERING.search(value, 0, _SEARCHED_CHARS):
        return value == _NIL_UUID
    bare = _NO_NUMBERING.sub("", value[:_SEARCHED_CHARS])
    if _DIGIT.search(bare):
        return value == _NIL_UUID
    return _REDACTED.search(bare) is not None


def logged_id(value: object) -> str | None:
    """Return an id as text, or None if it is absent or redacted."""
    if not value:
        return None
    text = str(value)
    return None if is_redacted(text) else text
