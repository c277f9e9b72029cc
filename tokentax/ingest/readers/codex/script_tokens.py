"""Split the JavaScript of an `exec` script into tokens, and decode its strings."""

import re

_TOKEN = re.compile(
    r"""(?:\s+|//[^\n\r\u2028\u2029]*|/\*.*?\*/)*+
    (?:( "(?:[^"\\\n]+|\\.)*+" | '(?:[^'\\\n]+|\\.)*+' | `(?:[^`\\]+|\\.)*+`
       | \d[\w.]* | [\w$]+ | =>|\.\.\.|[=!]==?|\+\+|[-+=.,:;(){}\[\]] ) | (.+) | \Z)""",
    re.DOTALL | re.VERBOSE,
)
"""A token, or else all that is left from the first character that begins none."""
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]{1,5}\}|0(?!\d)|\r\n|.)", re.DOTALL)
_ESCAPED = {
    **dict(zip("nrtbfv0", "\n\r\t\b\f\v\0", strict=True)),
    **dict.fromkeys(("\n", "\r", "\r\n", "\u2028", "\u2029"), ""),
}
_TEMPLATE_PIECE = re.compile(r"((?:[^\\$]+|\\.|\$(?!\{))*+)(?:\$\{([^{}/]+)\}|\Z)", re.DOTALL)
"""Text, and the placeholder after it. A brace or a comment in a placeholder would hide where it ends."""


class NotPlain(Exception):
    """A script holds code that is not understood."""


def tokens_of(source: str) -> list[str]:
    """Return the tokens of a script, without its comments, and then "" for its end."""
    tokens = []
    for token, unknown in _TOKEN.findall(source):
        if unknown:
            raise NotPlain
        if token:
            tokens.append(token)
    return [*tokens, ""]


def template_pieces(token: str) -> list[tuple[str, str | None]]:
    """Return each undecoded text of a template literal, with the code of the placeholder after it, if any."""
    body = token[1:-1].replace("\r\n", "\n").replace("\r", "\n")
    pieces = []
    position = 0
    while position < len(body):
        piece = _TEMPLATE_PIECE.match(body, position)
        if piece is None:
            raise NotPlain
        pieces.append((piece[1], piece[2]))
        position = piece.end()
    return pieces


def unescaped(text: str) -> str:
    """Return what the inside of a string literal stands for."""
    if text.isascii() and "\\" not in text:
        return text
    decoded = _ESCAPE.sub(_character, text)
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins surrogate pairs.


def _character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code in _ESCAPED:
        return _ESCAPED[code]
    if len(code) > 1:
        return chr(int(code[1:].strip("{}"), 16))
    if code in "xu123456789":
        raise NotPlain
    return code
