"""Find the values that a text gives to secret names: in assignments, options, markup, calls and name-value pairs."""

import re
from collections.abc import Iterator

from tokentax.masking.names import HINT, is_mixed, is_secret, secrecy
from tokentax.masking.syntax import NEWLINE, QUOTE, SIGN, Span, Value

_NEARBY_CHARS = 300
_LEAD_CHARS = 80
_REST_OF_NAME = re.compile(r"[\w-]{0,80}(?:\.[\w-]{1,40}){0,4}", re.ASCII)
_REVERSED_START_OF_NAME = re.compile(r"[\w-]{0,80}(?:[ .](?:ipa|ssecca|terces|etavirp)\b)?", re.ASCII | re.IGNORECASE)

# What follows a name.
_SPACE = rf"(?:\s|{NEWLINE}){{0,40}}+"
_OPENS = r"(?:<|&lt;|\\u003c)"
_CLOSES = r"(?:>|&gt;|\\u003e)"
_ASSIGNED = re.compile(
    rf"{QUOTE}?\]?(?:\*\*)?[ \t]*+"
    rf"(?::[ \w.|\[\]]{{1,40}} = |=>|[:?]=|:-(?=[^\s{{}}]{{1,200}}\}})|===? ?(?={QUOTE})|%3[Dd]|:\*\*|[:=](?![:=]))"
    r"[ \t]*+"
    rf"(?:(?:Bearer|Basic|Token) (?=\w)|\{{[^{{}}]{{0,100}}?(?:[Vv]alue|default){SIGN})?"
)
_LINE = r"(?:(?!\\{1,4}n).)*+"
_BLOCK = re.compile(rf"[|>][+-]?{NEWLINE}( ++)({_LINE}(?:{NEWLINE}\1{_LINE})*+)")
_LIST = re.compile(rf"\[\s{{0,40}}{QUOTE}([^\[\]]{{1,2000}}?){QUOTE},?\s{{0,40}}\]")
_ELEMENT = re.compile(
    rf"(?: [^<>]{{0,200}}?)?{_CLOSES}{_SPACE}(?:<value>)?(?:<!\[CDATA\[)?"
    rf"([^<]{{1,2000}}?)(?:\]\]>)?(?:{_SPACE}{_OPENS}\\?/|\n\[cut: )"
)
_NEXT_ELEMENT = re.compile(rf"</\w{{1,20}}>{_SPACE}<(?:value|string)>([^<]*+)", re.IGNORECASE)
_NEXT_ARGUMENT = re.compile(rf"{QUOTE}(?:\]{QUOTE})?(?:,|\)\.\w{{1,20}}\(|, ?default ?=)\s{{0,40}}(?=\\{{0,7}}[\"'])")
_NEXT_WORD = re.compile(rf"(?: (?:is|was|to):?| +\|)?[ \t]++(?![-=])|\((?={QUOTE})")
_ASSIGNED_LATER = re.compile(
    rf"{QUOTE} \{{[^{{}}]{{0,200}}?default *= *| FOR \S{{1,100}} = (?={QUOTE})| (?:--type \w+ )?--value[ =]"
)
_ENDS_LINE = re.compile(rf"[ \t]*+(?:{NEWLINE}|\Z)")

# What stands before a name.
_IN_TAG = re.compile(rf"{_OPENS}(?:[\w.]{{1,30}}[:.])?\Z|\\\Z")
_IN_CALL = re.compile(rf"\w\(\s*{QUOTE}[#.]?\Z")
_SETTER = re.compile(r"(?:\b(?:[Ss]etx?|SET|setenv|ENV|define)(?: -\w+)*|(?:machine|login) \S+)\s+[\w./:]*\Z")
_STARTS_LINE = re.compile(rf"(?:\A|{NEWLINE})[ \t]*\Z")
_LABEL = r"(?:name|key|id|type|field|header|label|variable)"
_LABELLED = re.compile(rf"{_LABEL}{SIGN}{QUOTE}?[\w./:]*\Z", re.IGNORECASE)

_VALUE_KEY = re.compile(rf"value{SIGN}(?:\{{\s?{QUOTE}?\w{{0,10}}value{SIGN})?|content=", re.IGNORECASE)
_OTHER_PAIR = re.compile(rf"[{{}}<>]|{NEWLINE}[ \t]*+(?:- |{NEWLINE})")
_CODE = re.compile(
    r"(?:await|new|match|&?str|Uint8Array)(?!\w)|:?[A-Za-z_.:]{3,60}(?:32|64)?!?[(\[<]"
    r"|[A-Za-z_.]{0,60}(?i:key|token|secret|password)[A-Za-z_.]{0,60}[,;)]"
)
_VERSION = re.compile(r"v?\d+\.\d")
_IDENTIFIER = re.compile(r"[A-Za-z_. -]*\d?")


def named_secrets(text: str) -> Iterator[Span]:
    """Yield the span of each value whose name marks it as secret."""
    lowered = text.replace("İ", "I").lower()  # Any other letter keeps its length.
    done = 0
    while hint := HINT.search(lowered, done):
        start, end = _name_around(text, hint.start())
        done = max(end, hint.end())
        name = text[start:end]
        if "." in name and not text.startswith("=", end):  # In `secrets.py:12:`, only `py` could be a name.
            name = name.rpartition(".")[2]
        if secrecy(name) == "never":
            continue
        for span in _values_of(name, text, start, end):
            yield span
            done = max(done, span[1])


def _name_around(text: str, position: int) -> Span:
    before = _REVERSED_START_OF_NAME.match(text[max(0, position - _LEAD_CHARS) : position][::-1])
    after = _REST_OF_NAME.match(text, position)
    assert before and after  # Both match nothing too.
    start = position - before.end()
    if start < position and text.startswith(("\\n", "\\t"), start - 1):  # An escaped line break is no part of it.
        start += 1
    return start, after.end()


def _values_of(name: str, text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the secrets that are given to the name between `start` and `end`, in whichever syntax."""
    lead = text[max(0, start - _LEAD_CHARS) : start]
    element = _NEXT_ELEMENT.match(text, end) or (_IN_TAG.search(lead) and _ELEMENT.match(text, end))
    if element and is_secret(name, element[1]):
        yield element.span(1)
    elif sign := _ASSIGNED.match(text, end) or _ASSIGNED_LATER.match(text, end):
        yield from _assigned(name, text, sign)
    elif _LABELLED.search(lead) and (spans := list(_paired(name, text, start, end))):
        yield from spans
    elif comma := _NEXT_ARGUMENT.match(text, end):
        value = Value(text, comma.end())
        is_given = name.startswith("--") or _IN_CALL.search(lead) or not _IDENTIFIER.fullmatch(value.opening)
        if is_given and is_secret(name, value.opening) and not value.opening.startswith("--"):
            yield value.span()
    elif space := _NEXT_WORD.match(text, end):
        value = Value(text, space.end())
        if is_secret(name, value.opening) and _is_given_by_a_space(name, lead, value, text):
            yield value.span()


def _assigned(name: str, text: str, sign: re.Match[str]) -> Iterator[Span]:
    """Yield the value after a sign, which may be a YAML block or a list."""
    several = _BLOCK.match(text, sign.end(), sign.end() + 10_000) or _LIST.match(text, sign.end())
    if several:
        content = several.lastindex or 0
        if is_secret(name, re.split("[\n\"']", several[content])[0]):
            yield several.span(content)
        return
    value = Value(text, sign.end())
    if name.lower() == "token" and ":" in sign[0] and value.is_bare and value.opening.rstrip(".").isalpha():
        return  # "Unexpected token: else"
    may_be_code = value.is_bare and (sign[0].endswith(" ") or not name.isupper())
    if may_be_code and _CODE.match(text, sign.end(), value.opening_end + 1):
        return
    if is_secret(name, value.opening):
        yield value.span()


def _paired(name: str, text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the `value` beside `name: NAME` in the same object, list item or tag, be it before or after."""
    for key in _VALUE_KEY.finditer(text, max(0, start - _NEARBY_CHARS), end + _NEARBY_CHARS):
        value = Value(text, key.end())
        follows = key.start() >= end
        between = text[end : key.start()] if follows else text[value.opening_end : start]
        if not _OTHER_PAIR.search(between) and is_secret(name, value.opening):
            yield value.span()
            if follows:
                return


def _is_given_by_a_space(name: str, lead: str, value: Value, text: str) -> bool:
    """Tell `--password x`, `PASSWORD 'x'` and a line of a netrc file from a sentence about a password."""
    if name.startswith("--") or (_SETTER.search(lead) and value.opening != "FOR"):
        return True
    if secrecy(name) == "if_random":
        return False
    if name.lower() == "token":  # As in "Unexpected token 'else'".
        return is_secret("key", value.opening) and len(value.opening) >= 16
    if name.startswith("-") or not value.is_bare:
        return not value.opening.startswith((" ", ",", ")", ":"))  # Such a quote ends the name's own string.
    if len(value.opening) >= 6 and is_mixed(value.opening):
        return not _VERSION.match(value.opening)
    is_directive = name in ("password", "requirepass", "masterauth") and _STARTS_LINE.search(lead)
    return bool(is_directive and _ENDS_LINE.match(text, value.opening_end))
