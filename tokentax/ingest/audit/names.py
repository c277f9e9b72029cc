"""What the name of a field, and its place in a record, say about its value."""

import re
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from tokentax.words import words_of

# These match within a name's words, joined by underscores and with one at each end.
_TOKENS = re.compile(r"_tok(?:en)?s?_")
_USAGE = re.compile(r"_(?:usages?|tokens|token_counts?)_(?:metadata_|details?_)?$")
_MENTIONS_USAGE = re.compile(r"_(?:usages?|tokens)_")
_SERVERS_COUNT = re.compile(r"_(?:(?:prompt_)?eval_count|prompt_n|predicted_n)_")  # Ollama's and llama.cpp's.
_DIRECTIONS = "input|prompt|in|output|completions?|candidates|generated|response|out|sent|received"
_CACHE = "cached|cache_(?:read|write|creation|hit)s?|thoughts|reasoning"
_DIRECTION = re.compile(rf"_(?:{_DIRECTIONS})_")
_ON_ITS_OWN = re.compile(rf"_(?:{_CACHE})_")
_USUAL_NAME = re.compile(
    rf"(?:_(?:{_DIRECTIONS}|{_CACHE}|tok(?:en)?s?|count|num|n|total|billed|used|uncached|content))+_"
)
_SUM = re.compile(
    r"_(?:totals?|cumulative|accumulated|aggregated?|sum|summary|stats|llm_metrics|final|turn|thread|session|task)_"
)
_NOT_BILLED = re.compile(
    r"_(?:max|min|limits?|budget|window|threshold|remaining|estimated?|pre|post|before|after|context|original|reserved"
    r"|audio|image|text|video|modality|prediction|time|timestamp|ms|ns|duration|latency|seconds?|sec|per|percent|rate"
    r"|costs?|usd|prices?|pricing|requests|calls|turns|chars?|characters|bytes|ids?|index|logprobs|ttl|version|config)_"
)
_PART_OF_OUTPUT = re.compile(r"details?_(?:reasoning|thinking)_")
_TOOL_CALL = re.compile(r"_(?:tool|function)_(?:call|use|request|invocation)s?_")
_TOOL_PAYLOAD = re.compile(
    r"_(?:arguments|args|tools|parameters|input_schema|structured_content"
    r"|(?:tool|function)(?:_call|_use)?(?:_(?:result|response|output|return)s?)?)_"
)
_REQUEST = re.compile(r"_(?:request|req|kwargs|params|inputs?|prompt|history)_")

Kind = Literal["input", "output", "read", "write", "reasoning", "total"]
_KINDS: dict[Kind, re.Pattern[str]] = {
    "write": re.compile(r"_(?:write|writes|creation|created)_"),
    "read": re.compile(r"(?<!_non)(?<!_no)_(?:read|reads|hit|hits|cached)_"),
    "reasoning": re.compile(r"_(?:reasoning|thoughts|thinking)_"),
    "output": re.compile(r"_(?:output|completions?|candidates)_"),
    "input": re.compile(r"_(?:input|prompt)_"),
    "total": re.compile(r"_total_"),
}


class Place(Struct, frozen=True, gc=False, cache_hash=True):
    """Where in a record a value stands."""

    field: str = ""
    words: str = "_"
    in_usage: bool = False
    in_request: bool = False
    in_sum: bool = False
    depth: int = 0
    is_tool_call: bool = False
    is_tool_payload: bool = False


class CountName(Struct, frozen=True, gc=False):
    """What a name says of a number that may count billed tokens. The fields are those of `Count`."""

    field: str
    kind: Kind | None
    is_plain: bool
    is_plain_beside_counts: bool
    """Whether it is plain in an object that also has a count under a usual name."""
    is_usual: bool


@lru_cache(maxsize=8192)
def inside(place: Place, name: Any) -> Place:
    """Return the place of a field of the object at this place."""
    words = _words(name)
    return Place(
        f"{place.field}.{str(name)[:120]}".removeprefix("."),
        place.words + words[1:],
        place.in_usage or names_usage(name),
        place.in_request or _REQUEST.search(words) is not None,
        place.in_sum or _SUM.search(words) is not None,
        place.depth + 1,
        names_tool_call(name),
        names_tool_payload(name),
    )


@lru_cache(maxsize=8192)
def count_name(place: Place, name: Any) -> CountName | None:
    """Describe a number in the object at this place. Return None if it counts no billed tokens."""
    inner, words = inside(place, name), _words(name)
    if _NOT_BILLED.search(inner.words) or _PART_OF_OUTPUT.search(inner.words):
        return None
    in_usage = place.in_usage or any(map(names_usage, str(name).split(".")[:-1]))
    # Logs hold many other counts of tokens, so outside usage few names are plain.
    is_billed = in_usage or is_usual(name)
    names_count = bool(_TOKENS.search(words) or _ON_ITS_OWN.search(words))
    if not (is_billed or names_count or _DIRECTION.fullmatch(words) or _SERVERS_COUNT.fullmatch(words)):
        return None
    kind = _kind(name)
    is_single = not (place.in_sum or (_SUM.search(words) and kind != "total"))
    return CountName(
        inner.field,
        kind,
        is_plain=is_single and is_billed,
        is_plain_beside_counts=is_single and (is_billed or names_count),
        is_usual=is_usual(name) or name in ("input", "output"),
    )


@lru_cache(maxsize=8192)
def names_tool_call(name: Any) -> bool:
    """Return whether the name of a field or a type says that it holds a tool call, in any spelling."""
    return _TOOL_CALL.fullmatch(_words(name)) is not None


@lru_cache(maxsize=8192)
def names_tool_payload(name: Any) -> bool:
    """Return whether the name of a field or a type is that of a tool's arguments or result."""
    return _TOOL_PAYLOAD.fullmatch(_words(name)) is not None


def names_usage(name: Any) -> bool:
    return _USAGE.search(_words(name)) is not None


@lru_cache(maxsize=8192)
def mentions_usage(name: Any) -> bool:
    return _MENTIONS_USAGE.search(_words(name)) is not None


@lru_cache(maxsize=8192)
def is_usual(name: Any) -> bool:
    """Return whether a name says which tokens it counts, in the usual words alone."""
    words = _words(str(name).rpartition(".")[2])
    says_which = (_TOKENS.search(words) and _DIRECTION.search(words)) or _ON_ITS_OWN.search(words)
    return bool(says_which and _USUAL_NAME.fullmatch(words))


def _kind(name: Any) -> Kind | None:
    words = _words(".".join(str(name).split(".")[-2:]))
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(words)), None)


@lru_cache(maxsize=8192)
def _words(name: Any) -> str:
    return f"_{'_'.join(words_of(str(name)[:120]))}_"
