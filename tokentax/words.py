"""Split a name into its words."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def words_of(name: str) -> list[str]:
    """Return the lower-case words of a snake, camel or kebab name."""
    return [word.lower() for word in _WORD.findall(name)]
