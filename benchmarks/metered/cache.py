"""The meter's token count and prompt cache."""

import json
from collections.abc import Sequence
from hashlib import sha256
from itertools import accumulate
from typing import Any, NamedTuple

CHARS_PER_TOKEN = 4
FIVE_MINUTES, ONE_HOUR = 300, 3600
_MIN_TOKENS = 1024
_LOOKBACK_BLOCKS = 20


class Block(NamedTuple):
    """One piece of a prompt: a tool's definition, a text, a tool call or a result."""

    text: str
    lifetime_s: int | None = None
    """Set if the block has a cache marker, which stores the prompt up to its end."""

    @classmethod
    def of(cls, content: dict[str, Any], lifetime_s: int | None = None) -> "Block":
        return cls(json.dumps(content, ensure_ascii=False, sort_keys=True, separators=(",", ":")), lifetime_s)

    @property
    def tokens(self) -> int:
        return len(self.text) // CHARS_PER_TOKEN


class Tokens(NamedTuple):
    """A call's tokens by the rate that they are billed at. None is counted twice."""

    uncached: int = 0
    read: int = 0
    written_5m: int = 0
    written_1h: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.uncached + self.read + self.written_5m + self.written_1h


class _Entry(NamedTuple):
    used_at: float
    lifetime_s: int


class PrefixCache:
    """Serves the longest unchanged prefix that an earlier marker stored, if it ends at or shortly before a marker."""

    def __init__(self) -> None:
        self._entries: dict[bytes, _Entry] = {}

    def serve(self, scope: str, blocks: Sequence[Block], now: float) -> Tokens:
        """Return how a prompt is billed, and store its marked prefixes. Prompts of different scopes share nothing."""
        keys = _prefix_keys(scope, blocks)
        ends = list(accumulate(block.tokens for block in blocks))
        markers = {}
        for index, block in enumerate(blocks):
            if block.lifetime_s and ends[index] >= _MIN_TOKENS:
                markers[index] = block.lifetime_s

        read = 0
        for marker in markers:
            for index in range(max(0, marker - _LOOKBACK_BLOCKS), marker + 1):
                if self._renew(keys[index], now):
                    read = max(read, ends[index])

        cached = read
        written = {FIVE_MINUTES: 0, ONE_HOUR: 0}
        for index, lifetime_s in markers.items():
            if not self._renew(keys[index], now):
                self._entries[keys[index]] = _Entry(now, lifetime_s)
            if ends[index] > cached:
                written[lifetime_s] += ends[index] - cached
                cached = ends[index]
        return Tokens(ends[-1] - cached, read, written[FIVE_MINUTES], written[ONE_HOUR])

    def _renew(self, key: bytes, now: float) -> bool:
        """Start an entry's lifetime again, and return whether there was one alive."""
        entry = self._entries.get(key)
        if entry is None or now - entry.used_at > entry.lifetime_s:
            return False
        self._entries[key] = entry._replace(used_at=now)
        return True


def _prefix_keys(scope: str, blocks: Sequence[Block]) -> list[bytes]:
    digest = sha256(scope.encode())
    keys = []
    for block in blocks:
        digest.update(block.text.encode())
        keys.append(digest.digest())
    return keys
