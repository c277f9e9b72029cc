"""Estimate the usage of calls whose log has none."""

from collections.abc import Iterable

from tokentax.engine.output import text_of
from tokentax.ingest.build import MEDIA_CHARS, estimate_usage
from tokentax.ingest.drafts import Call
from tokentax.providers.messages import Message
from tokentax.table.records import ToolDefinition
from tokentax.tokens import CHARS_PER_TOKEN, count_tokens

FRAME_TOKENS = 4
"""The role and delimiters around a message or a tool call."""


class Estimator:
    """Counts tokens, and remembers the counts so that a repeated history is tokenized once."""

    def __init__(self) -> None:
        self._counts: dict[int, int] = {}

    def prompt_tokens(self, messages: Iterable[Message], tools: Iterable[ToolDefinition] = ()) -> int:
        return sum(map(self._message_tokens, messages)) + sum(tool.chars for tool in tools) // CHARS_PER_TOKEN

    def fill(self, call: Call, prompt_tokens: int, reply: Message) -> None:
        """Give the call estimated usage. Hidden reasoning cannot be seen, so the output is a lower bound."""
        estimate_usage(call, prompt_tokens, self._message_tokens(reply))

    def _message_tokens(self, message: Message) -> int:
        pieces = [call.name + text_of(call.arguments) for call in message.tool_calls]
        pieces += [text_of(result.content) for result in message.results]
        if message.text or not pieces:
            pieces.append(message.text)
        media = message.media * MEDIA_CHARS // CHARS_PER_TOKEN
        return media + sum(FRAME_TOKENS + self._text_tokens(piece) for piece in pieces)

    def _text_tokens(self, text: str) -> int:
        key = hash(text)
        if key not in self._counts:
            self._counts[key] = count_tokens(text)
        return self._counts[key]
