"""Break a name into lines for SVG, which does not wrap text."""

import re
from unicodedata import east_asian_width

_WORD = re.compile(r"[^ _/.-]+[ _/.-]*|[ _/.-]+")


def wrapped(name: str, columns: int) -> list[str]:
    """Return the lines of a name in a fixed-width font. They end at a space or punctuation where they can."""
    lines = [""]
    for word in _WORD.findall(name):
        pieces = [word] if _columns(word) <= columns else list(word)
        for piece in pieces:
            if _columns(lines[-1] + piece) > columns:
                lines.append("")
            lines[-1] += piece
    return lines


def _columns(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
