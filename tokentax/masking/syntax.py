"""The quotes and values that the patterns share. Each may be escaped, as it is in JSON within JSON."""

import re

from tokentax.masking.names import JUDGED_CHARS

Span = tuple[int, int]

QUOTE = r"""(?:\\{0,7}["'`]|&quot;)"""
NEWLINE = r"(?:\r?\n|(?:\\{1,4}r)?\\{1,4}n)"
SIGN = rf"{QUOTE}?[ \t]{{0,40}}[:=][ \t]{{0,40}}"

_VALUE = re.compile(
    r"""
      (?:[bfruNE@$])?(?:
          (?P<escaped>\\{1,7}+["'])(.*?)(?=(?<!\\)(?P=escaped)|$)
        | "{3}([^"]++) | "((?:[^"\\\n]|\\.)*+) | '((?:[^'\n]|''(?=\w))*+)
      )
    | `([^`\n]*+) | &quot;(.*?)(?=&quot;|$)
    | (\{[^\s{}"']{1,200}\})
    # A separator is part of a bare value, unless a space or the next name follows it.
    | (?P<bare>(?:[^\s"'`,;&\\)}<]|<(?!/)|\\(?![\\nrtu"'\s])
        | [,;&)}](?=[^\w\s"'`\\]{0,3}\w)(?![\w.-]{1,40}(?:\ \w{1,20})?[=:]))++)
    """,
    re.VERBOSE | re.MULTILINE,
)


class Value:
    """The quoted or bare value that starts at a place in a text. It is empty if none does."""

    def __init__(self, text: str, start: int) -> None:
        self._found = _VALUE.match(text, start, start + JUDGED_CHARS)
        self._start = start
        self.opening = self._found[self._found.lastindex or 0] if self._found else ""
        """Enough of the value to judge it by."""
        self.opening_end = self._found.end() if self._found else start
        self.is_bare = self._found is None or self._found.lastgroup == "bare"

    def span(self) -> Span:
        """Return where the whole value is, without its quotes."""
        found = self._found and _VALUE.match(self._found.string, self._start)
        if found is None:
            return self._start, self._start
        return found.span(found.lastindex or 0)
