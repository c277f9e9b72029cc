"""Fingerprints by which a reply is known again in a later request's history.

They cover what a message says and not how it is written, because harnesses move cache marks, drop reasoning and
serialise arguments their own way. They are equal across processes.
"""

import json
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from tokentax.engine.output import text_of
from tokentax.engine.steps import RULE_ID_PREFIX
from tokentax.providers.messages import Message, ToolCall
from tokentax.providers.parse import parse_message

WINDOW = 6
"""How many messages before a reply its mark covers. The rest of a history is never read."""
_SAMPLE_CHARS = 400
_SHORTEST_UNIQUE_ID = 12


class Mark(Struct, frozen=True, gc=False, array_like=True):
    position: int
    """How many messages came before the reply."""
    context: int
    """The position, the first message and the last few."""
    prompt: int
    """The last message alone."""
    content: int
    """The tools and arguments of the reply, or else its text."""
    ids: int
    unique_ids: bool
    """The reply has ids that are too long to be counters."""


class History:
    """A request's messages, parsed only where they are looked at."""

    def __init__(self, raw: list[Any]) -> None:
        self._raw = raw
        self._parsed: dict[int, Message] = {}
        self._digests: dict[int, int] = {}
        self.first = next((at for at in range(len(raw)) if self[at].role != "system"), len(raw))
        """Where the system prompt ends."""

    def __len__(self) -> int:
        return len(self._raw)

    def __getitem__(self, at: int) -> Message:
        if at not in self._parsed:
            self._parsed[at] = parse_message(self._raw[at])
        return self._parsed[at]

    def between(self, start: int, end: int) -> list[Message]:
        return [self[at] for at in range(start, end)]

    def mark(self, position: int, reply: Message) -> Mark:
        """The mark of a reply to the first `position` messages."""
        window = [self._digest(at) for at in range(max(self.first, position - WINDOW), position)]
        opening = self._digest(self.first) if window else 0
        calls = [call for call in reply.tool_calls if not call.id.startswith(RULE_ID_PREFIX)] or reply.tool_calls
        ids = [reply.compaction] if reply.compaction else [call.id for call in calls]
        content = map(_request_text, calls) if calls else ["".join(reply.text[: 2 * _SAMPLE_CHARS].split())[:200]]
        return Mark(
            position,
            _digest([repr((position, opening, window))]),
            window[-1] if window else 0,
            _digest(content),
            _digest(ids),
            any(len(name) >= _SHORTEST_UNIQUE_ID for name in ids),
        )

    def _digest(self, at: int) -> int:
        if at not in self._digests:
            message = self[at]
            pieces = [message.role, _sample(message.text), *(call.id + call.name for call in message.tool_calls)]
            self._digests[at] = _digest(pieces + [_sample(text_of(result.content)) for result in message.results])
        return self._digests[at]


def _request_text(call: ToolCall) -> str:
    arguments = call.arguments or {}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return call.name
    return call.name + json.dumps(arguments, sort_keys=True)


def _sample(text: str) -> str:
    return text if len(text) <= 2 * _SAMPLE_CHARS else f"{text[:_SAMPLE_CHARS]}{len(text)}{text[-_SAMPLE_CHARS:]}"


def _digest(pieces: Iterable[str]) -> int:
    return int.from_bytes(blake2b("\0".join(pieces).encode("utf-8", "replace"), digest_size=7).digest())
