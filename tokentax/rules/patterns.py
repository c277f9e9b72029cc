"""The regular expressions that rules use often enough to have a name."""

KNOWN = {
    r"(?<![\w.+-])([\w.+-]+@[\w-]+(?:\.[\w-]+)+)": "e-mail address",
    r"\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b": "UUID",
    r"(https?://[^\s<>\"')]*[\w/])": "URL",
    r"\b(\d{4}-\d\d-\d\d)\b": "ISO date",
}
NAMES = {
    r"\b([A-Z][a-z]+) [A-Z][a-z]+\b": "first of two capitalised words",
    r"\b[A-Z][a-z]+ ([A-Z][a-z]+)\b": "second of two capitalised words",
    r"\b([A-Z][a-z]+ [A-Z][a-z]+)\b": "pair of capitalised words",
}
WORD = r"([\w#@/.+-]*\w)"
PATH = r"(?<![\w./-])([\w.-]*(?:/[\w.-]*\w)+)"
LINE = r"(?m)^(\S.*\S)[ \t\r]*$"
LINE_START = rf"(?m)^{WORD}"
FILE = r"(?<![\w./-])([\w./-]+\.{extension})\b"

_DESCRIPTIONS = {
    **KNOWN,
    **NAMES,
    **{rf"\b(\d{{{digits}}})\b": f"{digits}-digit number" for digits in range(4, 21)},
    PATH: "path",
    LINE: "line",
    LINE_START: "word that starts a line",
}


def name_of(pattern: str) -> str:
    """Return what the pattern finds, as a noun."""
    extension = pattern.removesuffix(r")\b").rpartition(".")[2]
    if pattern == FILE.format(extension=extension):
        return f".{extension} file"
    return _DESCRIPTIONS.get(pattern) or f"match of `{pattern}`"
