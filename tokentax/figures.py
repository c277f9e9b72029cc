"""Figures as people read and write them."""

import re
from collections.abc import Sequence
from math import floor, log10

from tokentax.errors import TokentaxError

NUMBER = r"([0-9]{1,12}(?:\.[0-9]{1,12})?)"
"""The pattern of a number in an option."""


def dollars(usd: float) -> str:
    """Format dollars to the cent from $1, and to three significant digits below."""
    size = abs(usd)
    if size < 1e-9:
        return "$0"
    places = 2
    if size < 0.9995:
        places -= floor(log10(size))
    sign = "-" if usd < 0 else ""
    return f"{sign}${size:,.{places}f}"


def tokens(count: float) -> str:
    """Format a count in full below 10,000, and from there to three digits with a unit, as in 46.3k."""
    if abs(count) >= 1e12:
        return f"{count / 1e9:,.0f}B"
    for unit, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(count) >= max(size * 0.9995, 10_000):
            return f"{count / size:.3g}{unit}"
    return f"{count:,.0f}"


def fraction(part: float, whole: float) -> float:
    """Return `part / whole`, or 0 if there is no whole."""
    return part / whole if whole else 0.0


def share(part: float, whole: float, places: int = 1) -> str:
    """Format a part of a whole as a percentage."""
    return f"{fraction(part, whole):.{places}%}"


def parse_percentage(option: str, text: str) -> float:
    """Parse a share. A bare 0.5 could be 50% or 0.5%, so only zero may go without the sign."""
    found = re.fullmatch(rf"\+?{NUMBER} ?(%?)", text.strip())
    if found is None or (float(found[1]) and not found[2]):
        raise TokentaxError(f"{option} takes a percentage with its sign, such as 5% or 0.5%, not {text!r}")
    return float(found[1]) / 100


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, as in "1 call" or "2 calls"."""
    if count == 1:
        return f"{count} {noun}"
    return f"{count:,} {noun}s"


def first_few(names: Sequence[str], most: int) -> str:
    """List the first names and count the rest, as in "a, b and 3 more"."""
    text = ", ".join(names[:most])
    if len(names) > most:
        return f"{text} and {len(names) - most:,} more"
    return text


def duration(seconds: float) -> str:
    """Format a time in seconds, minutes or hours."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def location(path: str, line: int | None) -> str:
    """Format a file and, if it is known, a line."""
    if line is None:
        return path
    return f"{path}:{line}"
