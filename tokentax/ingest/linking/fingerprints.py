"""Fingerprints by which a prompt and its reply are known again in a later request's history.

They cover what a message says and not how it is written, because harnesses move cache marks, drop reasoning and
serialise arguments their own way. They are equal across processes.
"""

import json
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

from msgspec import Struct

from tokentax.engine.output import text_of
from tokentax.engine.steps import RULE_ID_PREFIX
from tokentax.ingest.dedupe import is_random_tool_call_id
from tokentax.providers.messages import Message, ToolCall
from tokentax.providers.parse import parse_message

_LAST_MESSAGES = 6
"""How many of a prompt's last messages its fingerprint covers. The rest of a history is never read."""
_SAMPLE_CHARS = 400
_REPLY_CHARS = 200


class PromptPrint(Struct, frozen=True, gc=False, array_like=True):
    length: int
    """How many messages it has."""
    whole: int
    """Covers the length, the first message and the last few."""
    last_message: int


class ReplyPrint(Struct, frozen=True, gc=False, array_like=True):
    content: int
    """Covers the tools and arguments, or else the text."""
    ids: int
    has_random_ids: bool


class Messages:
    """A request's messages, parsed only where they are looked at. They may be given parsed."""

    def __init__(self, raw: Sequence[Any]) -> None:
        self._raw = raw
        self._parsed: dict[int, Message] = {}
        self._digests: dict[int, int] = {}
        self.first = 0
        """Where the system prompt ends."""
        while self.first < len(raw) and self[self.first].role == "system":
            self.first += 1

    def __len__(self) -> int:
        return len(self._raw)

    def __getitem__(self, at: int) -> Message:
        if at not in self._parsed:
            raw = self._raw[at]
            self._parsed[at] = raw if isinstance(raw, Message) else parse_message(raw)
        return self._parsed[at]

    def between(self, start: int, end: int) -> list[Message]:
        return [self[at] for at in range(start, end)]

    def prompt_print(self, length: int) -> PromptPrint:
        """Return the fingerprint of the prompt that the first `length` messages make."""
        last = [self._digest(at) for at in range(max(self.first, length - _LAST_MESSAGES), length)]
        if not last:
            return PromptPrint(length, length, 0)
        return PromptPrint(length, _digest([repr((length, self._digest(self.first), last))]), last[-1])

    def _digest(self, at: int) -> int:
        if at not in self._digests:
            message = self[at]
            pieces = [message.role, _sample(message.text)]
            pieces += [call.id + call.name for call in message.tool_calls]
            pieces += [_sample(text_of(result.content)) for result in message.results]
            self._digests[at] = _digest(pieces)
        return self._digests[at]


def reply_print(reply: Message) -> ReplyPrint:
    """Return a reply's fingerprint. Tool calls that rules added to the model's own are left out."""
    calls = [call for call in reply.tool_calls if not call.id.startswith(RULE_ID_PREFIX)] or reply.tool_calls
    ids = [reply.compaction] if reply.compaction else [call.id for call in calls]
    if calls:
        content = list(map(_request_text, calls))
    else:
        content = ["".join(reply.text[: 2 * _SAMPLE_CHARS].split())[:_REPLY_CHARS]]
    return ReplyPrint(_digest(content), _digest(ids), any(map(is_random_tool_call_id, ids)))


def _request_text(call: ToolCall) -> str:
    """Return a tool call as text that is the same however its arguments were serialised."""
    arguments = call.arguments or {}
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return call.name
    return call.name + json.dumps(arguments, sort_keys=True)


def _sample(text: str) -> str:
    if len(text) <= 2 * _SAMPLE_CHARS:
        return text
    return f"{text[:_SAMPLE_CHARS]}{len(text)}{text[-_SAMPLE_CHARS:]}"


def _digest(pieces: Iterable[str]) -> int:
    return int.from_bytes(blake2b("\0".join(pieces).encode("utf-8", "replace"), digest_size=7).digest())
