"""The regular expressions that rules use often enough to have a name."""

import re

EMAIL = r"(?<![\w.+-])([\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
UUID = r"\b([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\b"
KNOWN = {
    EMAIL: "e-mail address",
    UUID: "UUID",
    r"(https?://[^\s<>\"')]*[\w/])": "URL",
    r"\b(\d{4}-\d\d-\d\d)\b": "ISO date",
}
FULL_NAME = r"\b([A-Z][a-z]+ [A-Z][a-z]+)\b"
NAMES = {
    r"\b([A-Z][a-z]+) [A-Z][a-z]+\b": "first of two capitalised words",
    r"\b[A-Z][a-z]+ ([A-Z][a-z]+)\b": "second of two capitalised words",
    FULL_NAME: "pair of capitalised words",
}
"""For a tool's output. In a person's message they would also find greetings and places."""

_NAME = "[A-Z][a-zà-ÿ]+"
_INTRODUCTION = (
    r"(?:(?i:\b(?:my (?:full )?name(?: is|['’]s|,)?|name:|i['’]m|i am|this is) )"
    r"|\A(?=\w+ \w+, (?:\d{4}|(?i:zip|post))))"
    r"(?!(?:Hi|Hello|Hey|Dear|Good|Thanks?|Mrs?|Ms|Dr|The|Very|So|Not|Really|Still) )"
)
_NAME_END = r"(?![\w'’-]| [A-Z][a-z])"
GIVEN_NAMES = {
    rf"{_INTRODUCTION}({_NAME}) {_NAME}{_NAME_END}": "first name that the user gives",
    rf"{_INTRODUCTION}{_NAME} ({_NAME}){_NAME_END}": "last name that the user gives",
    rf"{_INTRODUCTION}({_NAME} {_NAME}){_NAME_END}": "full name that the user gives",
}
"""A name of just two words, after an introduction or before a postcode at the start of a message."""

WORD = r"([\w#@/.+-]*\w)"
PATH = r"(?<![\w./-])([\w.-]*(?:/[\w.-]*\w)+)"
LINE = r"(?m)^(\S.*\S)[ \t\r]*$"
LINE_START = rf"(?m)^{WORD}"
FILE = r"(?<![\w./-])([\w./-]+\.{extension})\b"
NARROWER_FILES = {
    r"\A.*?" + FILE: ".{extension} file on the first line",
    r"\A.*?(?<![\w./-])([\w-]+\.{extension})\b": ".{extension} file with no folder on the first line",
}
_CUE = r"(?i:\b{word})[^.!?\n]{{0,24}}?"
_CUED = re.compile(r"\(\?i:\\b([a-z]+)\).*?\}\?(.+)")

_DESCRIPTIONS = {
    **KNOWN,
    **NAMES,
    **GIVEN_NAMES,
    **{rf"\b(\d{{{digits}}})\b": f"{digits}-digit number" for digits in range(4, 21)},
    PATH: "path",
    LINE: "line",
    LINE_START: "word that starts a line",
}


def cued(word: str, pattern: str) -> str:
    """Return a pattern that matches only soon after a word in lower case, in the same sentence."""
    return _CUE.format(word=word) + pattern


def name_of(pattern: str) -> str:
    """Return what the pattern finds, as a noun."""
    extension = pattern.removesuffix(r")\b").rpartition(".")[2]
    for form, name in {FILE: ".{extension} file", **NARROWER_FILES}.items():
        if pattern == form.format(extension=extension):
            return name.format(extension=extension)
    parts = _CUED.fullmatch(pattern)
    if parts and pattern == cued(parts[1], parts[2]):
        return f"{name_of(parts[2])} soon after `{parts[1]}`"
    return _DESCRIPTIONS.get(pattern) or f"match of `{pattern}`"
