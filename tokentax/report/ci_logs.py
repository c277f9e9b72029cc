"""Keep a CI runner from taking printed text for one of its commands."""

import re

_LINE_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(##(?:vso|teamcity)?)\[", re.IGNORECASE)


def defuse(text: str) -> str:
    """Break up `::` at the start of a line and `##[` anywhere. Apply it last, since wrapping moves words."""
    return _INLINE_COMMAND.sub(r"\1 [", _LINE_COMMAND.sub(r"\1: ", text))


def defuse_json(text: str) -> str:
    """Respell JSON so that a runner sees no command in it. No line of JSON starts with a colon."""
    return _INLINE_COMMAND.sub(r"\1\\u005b", text)
