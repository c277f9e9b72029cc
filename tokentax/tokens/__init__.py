"""Count tokens offline, with a bundled copy of the o200k_base vocabulary."""

import binascii
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tiktoken

CHARS_PER_TOKEN = 4
"""For text of which only the size was kept."""

VOCABULARY = Path(__file__).with_name("o200k_base.tiktoken.gz")
_SLICE_CHARS = 32_768  # The tokenizer panics on very long runs of one character.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _SUFFIX = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@cache
def _encoding() -> "tiktoken.Encoding":
    import gzip

    import tiktoken

    words = gzip.decompress(VOCABULARY.read_bytes()).split()
    ranks = dict(zip(map(binascii.a2b_base64, words[::2]), map(int, words[1::2]), strict=True))
    return tiktoken.Encoding("o200k_base", pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={})


def count_tokens(text: str) -> int:
    """Count a text's tokens: exactly for recent OpenAI models, and roughly for others.

    The first use takes about half a second.
    """
    starts = range(0, len(text), _SLICE_CHARS)
    return sum(len(_encoding().encode_ordinary(text[start : start + _SLICE_CHARS])) for start in starts)
