"""Suggest regular expressions that pick a value, and others of its kind, out of text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tokentax.rules.patterns import FILE, GIVEN_NAMES, KNOWN, LINE, LINE_START, NAMES, PATH, WORD, cued

_CHARACTER_GROUP = re.compile(r"\d+|[a-z]+|[A-Z]+|.", re.DOTALL)
_PREFIXED_ID = re.compile(r"(\W?[A-Za-z]{1,10}[_-]|\W[A-Za-z]{0,4}|[A-Z]{1,4}(?=\d+$))([A-Za-z0-9]+)")
_LABEL = re.compile(r"(?:\b([A-Za-z]{2,20}) )?(\b[A-Za-z_]{2,20}\b)?([^\w\n]{1,4})$")
"""Up to two words, and the spaces or punctuation between them and a value."""
_CHARS_BEFORE = 48
_CHARS_AFTER = 24
_MAX_OCCURRENCES = 20
_MAX_CUES = 3
_NO_CUE = frozenset({"the", "and", "but", "was", "are", "for", "with", "you", "your", "its", "this", "that", "have"})


def suggest_patterns(value: str, text: str, argument: str, in_message: bool) -> list[str]:
    """Return the patterns that may pick an argument's value out of a result or a message. The best come first."""
    start = _find_alone(value, text)
    if start < 0:
        return []
    end = start + len(value)
    before = text[max(0, start - _CHARS_BEFORE) : start]
    after = text[end : end + _CHARS_AFTER]
    patterns: list[str] = []
    if value.istitle():
        patterns += GIVEN_NAMES if in_message else NAMES
    patterns += _by_shape(value)
    if in_message:
        patterns += _by_cue(value, before, argument)
    patterns += _by_neighbours(value, before, after)
    patterns += _by_place(value, before, after)
    return patterns


def _find_alone(value: str, text: str) -> int:
    """Return where the value first stands on its own, rather than inside a longer word or number, or -1."""
    start = text.find(value)
    for _ in range(_MAX_OCCURRENCES):
        if start < 0:
            break
        end = start + len(value)
        previous = text[start - 1 : start]
        inside_number = previous.isdigit() and value[0].isdigit()
        inside_word = previous.isalpha() and value[0].isalpha()
        if not (inside_number or inside_word or text[end : end + 1].isalnum()):
            return start
        start = text.find(value, end)
    return -1


def _escape(text: str) -> str:
    """Escape only what must be. People read these patterns, and `re.escape` also escapes spaces and dashes."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


@lru_cache(maxsize=4096)
def _by_shape(value: str) -> tuple[str, ...]:
    """Return the patterns that go by what the value looks like."""
    known = [pattern for pattern in KNOWN if re.fullmatch(pattern, value)]
    if known or " " in value:
        return tuple(known)
    boundary = r"\b" if value[0].isalnum() else ""
    patterns = [rf"{boundary}({shape})\b" for shape in _id_shapes(value)]
    extension = extension_of(value)
    if extension:
        patterns.append(FILE.format(extension=extension))
    return tuple(patterns)


def extension_of(value: str) -> str | None:
    """Return the extension, if the value is the path of a file."""
    file_name = re.fullmatch(r"[\w./-]+\.([a-z]{1,5})", value)
    return file_name[1] if file_name else None


def _by_cue(value: str, before: str, argument: str) -> Iterator[str]:
    """Yield the value's shapes, each tied to a word that leads up to it, or to being all of the message.

    A word that is in the argument's name comes first.
    """
    words = [word for word in re.findall(r"\b[a-z]{3,20}\b", before.lower()) if word not in _NO_CUE]
    nearest_first = words[::-1][:_MAX_CUES]
    cues = sorted(nearest_first, key=lambda word: word not in argument.lower())
    for shape in _by_shape(value):
        if shape in KNOWN:
            continue
        for word in cues:
            yield cued(word, shape)
        if not words:
            yield rf"\A\W{{0,3}}{shape}\W*\Z"


def _id_shapes(value: str) -> Iterator[str]:
    """Yield the shapes of an id: a prefix with a tail, groups of letters and digits, or a code of fixed length."""
    prefixed = _PREFIXED_ID.fullmatch(value)
    if prefixed:
        prefix, tail = _escape(prefixed[1]), prefixed[2]
        if tail.isdigit():
            yield rf"{prefix}\d{{{len(tail)}}}"
            yield rf"{prefix}\d+"
        yield f"{prefix}[A-Za-z0-9]+"

    groups = _CHARACTER_GROUP.findall(value)
    if len(groups) <= 7 and len(value) >= 4 and any(map(str.isdigit, groups)):
        yield "".join(_group_shape(group, count_digits=True) for group in groups)
        if len(groups) > 1:
            yield "".join(_group_shape(group, count_digits=False) for group in groups)

    for alphabet in ("[0-9a-f]", "[A-Z0-9]"):
        if len(value) >= 5 and re.fullmatch(f"{alphabet}+", value):
            yield f"{alphabet}{{{len(value)}}}"
            letters = alphabet.replace("0-9", "")
            yield rf"(?={letters}*\d)(?=\d*{letters}){alphabet}{{{len(value)}}}"  # Neither a word nor a number.


def _group_shape(group: str, count_digits: bool) -> str:
    if group.isdigit():
        return rf"\d{{{len(group)}}}" if count_digits else r"\d+"
    if group.islower():
        return "[a-z]+"
    if group.isupper():
        return "[A-Z]+"
    return _escape(group)


def _by_neighbours(value: str, before: str, after: str) -> Iterator[str]:
    """Yield the patterns that go by the quotes or words next to the value."""
    quote = before[-1:]
    if quote in ("'", '"', "`") and after.startswith(quote):
        yield rf"{quote}([^{quote}\n]+){quote}"
    if not re.fullmatch(WORD, value):
        return

    captures = []
    if value.isdigit():
        captures.append(r"(\d+)")
    if re.match(r"[#@/.+-]*\w", after):
        captures.append(r"([\w-]+)")  # WORD would run on into what follows.
    else:
        captures.append(WORD)
    for label in _labels(before):
        for capture in captures:
            yield label + capture

    next_word = re.match(r"[ .][A-Za-z]{2,20}\b", after)
    if next_word:
        yield rf"(?<![\w-])([\w-]+){_escape(next_word[0])}\b"


def _labels(before: str) -> Iterator[str]:
    """Yield patterns for what leads up to a value: two words, one word, and the punctuation alone."""
    label = _LABEL.search(before)
    if not label:
        return
    first, second, gap = label.groups()
    if first and second:
        yield rf"\b{first} {second}{_escape(gap)}"
    if second:
        yield rf"\b{second}{_escape(gap)}"
    if gap.strip():
        yield _escape(gap)


def _by_place(value: str, before: str, after: str) -> Iterator[str]:
    """Yield the loosest patterns: any path, the start of a line, or a whole line."""
    if "/" in value:
        yield PATH
    if before[-1:] in ("", "\n"):
        yield LINE_START
        if after[:1] in ("", "\n", "\r"):
            yield LINE
