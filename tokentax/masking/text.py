"""Mask a text, and make it harmless to print."""

import re
import unicodedata
from collections.abc import Iterable

from tokentax.masking.commands import command_secrets
from tokentax.masking.named import named_secrets
from tokentax.masking.shapes import shaped_secrets
from tokentax.masking.syntax import Span

MASK = "[masked]"

_ESCAPE_SEQUENCE = re.compile(r"(?:\x1b\[|\x9b)[0-?]{0,40}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)")


def mask(text: str) -> str:
    """Return the text with each secret-looking value replaced by `[masked]`."""
    return masked_at(text, secret_spans(text))


def secret_spans(text: str) -> list[Span]:
    """Return where the secrets are, in order, with those that touch joined."""
    spans: list[Span] = []
    for start, end in sorted([*shaped_secrets(text), *named_secrets(text), *command_secrets(text)]):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def masked_at(text: str, spans: Iterable[Span]) -> str:
    """Return the text with each of these spans, which are in order and apart, replaced by `[masked]`."""
    pieces, done = [], 0
    for start, end in spans:
        pieces += [text[done:start], MASK]
        done = end
    return "".join([*pieces, text[done:]])


def printable(text: str, limit: int | None = None) -> str:
    """Return the text masked, on one line, with nothing that a terminal acts on, in at most `limit` characters."""
    line = mask(text)
    if not line.isprintable():
        # Masked again, since taking out a colour code or an invisible character can join the halves of a secret.
        line = mask("".join(map(_harmless, _ESCAPE_SEQUENCE.sub("", line))))
    line = " ".join(line.split())
    if limit is None or len(line) <= limit:
        return line
    if limit <= 0:
        return ""
    return line[: limit - 1].rstrip() + "…"


def _harmless(character: str) -> str:
    """Drop an invisible format character, and replace a control character or a lone surrogate."""
    if character.isspace():
        return character
    category = unicodedata.category(character)
    if category == "Cf":
        return ""
    if category in ("Cc", "Cs"):
        return "\ufffd"
    return character
