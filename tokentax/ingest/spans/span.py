"""A span in neutral, bounded form."""

import zlib
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, Literal

from msgspec import Struct, field

from tokentax.engine.output import clip, text_of
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.build import MEDIA_CHARS, add_user_text, new_action, new_result, set_result
from tokentax.ingest.drafts import Action, Call
from tokentax.ingest.spans.payloads import Request, tool_arguments, tool_result
from tokentax.providers.messages import Message
from tokentax.table.records import ToolDefinition

Kind = Literal["model", "tool", "agent", "content", "other"]
"""`content` is the messages of a model span, logged apart from it. Its parent is that span."""


class Prompt(Struct, gc=False):
    """What ties a request to the one before it. The history itself is not kept."""

    system: str
    system_chars: int
    tools: tuple[ToolDefinition, ...]
    history: bytes = b""
    """A digest of all the messages."""
    extends: tuple[bytes, int] | None = None
    """The `history` before the model's last reply, and that reply's mark. None if the model has not spoken yet."""
    earlier_chars: int = 0
    """The size of the messages, if the model has spoken. Kept only where usage has to be estimated."""
    results: list[Action] = field(default_factory=list)
    """The answers to that reply. Only their ids and results are known."""
    rule_turns: list[list[Action]] = field(default_factory=list)
    """What the tokentax runtime did since."""


class Span(Struct, gc=False):
    path: str
    line: int | None
    trace: str
    id: str
    parent: str
    kind: Kind
    name: str
    start: float
    end: float
    failed: bool = False
    agent: str = ""
    """The name of the agent that it is, or belongs to."""
    session: str = ""
    project: str | None = None
    call: Call | None = None
    """A model span's call, or an agent span's total."""
    metered: bool = False
    """The call's usage is logged."""
    prompt: Prompt | None = None
    reply_mark: int | None = None
    """A checksum of the reply. None if the reply is not logged."""
    action: Action | None = None
    """What a tool span ran."""

    def new_call(self, model: object, response_id: object) -> Call:
        self.call = Call(self.path, self.line, cache_logged=False, time=self.start or None)
        self.call.id = str(response_id) if response_id else None
        self.call.model = str(model) if model else None
        self.call.duration_s = self.end - self.start if 0 < self.start < self.end else None
        return self.call

    def set_content(self, request: Request, reply: Message | None) -> None:
        """Keep what is new in a model span's messages."""
        assert self.call is not None
        if request.messages:
            self.prompt = _prompt(request, self.call, sized=not self.metered)
        if reply is not None:
            self.call.text = clip(reply.text)
            self.call.actions = [new_action(one.id, one.name, one.arguments) for one in reply.tool_calls]
            self.reply_mark = _mark([reply])

    def set_tool(self, tool: object, call_id: object, arguments: Any, output: Any) -> None:
        """Arguments that were not logged get a value that never recurs, so that no rule seems to predict them."""
        result = tool_result(output)
        arguments = {"arguments": f"not logged (span {self.id})"} if arguments is None else tool_arguments(arguments)
        self.action = new_action(call_id or result.id, str(tool), arguments)
        if output is not None or self.failed:
            set_result(self.action, result.content, self.failed or result.is_error)


def _prompt(request: Request, call: Call, sized: bool) -> Prompt:
    system = "\n".join(message.text for message in request.messages if message.role == "system")
    prompt = Prompt(clip(system), len(system), request.tools)
    messages = [message for message in request.messages if message.role != "system"]
    start, end = _last_reply(messages)
    prompt.history = _digest(messages)
    if end:
        prompt.extends = _digest(messages[:start]), _mark(messages[start:end])
        prompt.earlier_chars = sum(map(_size, messages[:end])) if sized else 0
    for message in messages[end:]:
        if message.role == "user" and (message.text or message.media):
            add_user_text(call, message.text)
        if is_rule_turn(message.tool_calls):
            prompt.rule_turns.append([new_action(one.id, one.name, one.arguments) for one in message.tool_calls])
        prompt.results += [new_result(one.id, one.content, one.is_error, one.exit_code) for one in message.results]
    return prompt


def _last_reply(messages: Sequence[Message]) -> tuple[int, int]:
    """The slice that the model's last reply takes up. The Responses API splits one over several items."""
    end = len(messages)
    while end and (messages[end - 1].role != "assistant" or is_rule_turn(messages[end - 1].tool_calls)):
        end -= 1
    start = end
    while start and messages[start - 1].role == "assistant":
        start -= 1
    return start, end


def _digest(messages: Sequence[Message]) -> bytes:
    outline = [
        (message.role, message.text, [(call.id, call.name) for call in message.tool_calls]) for message in messages
    ]
    return blake2b(repr(outline).encode(), digest_size=12).digest()


def _mark(reply: Sequence[Message]) -> int:
    calls = [call.id or call.name for part in reply for call in part.tool_calls]
    return zlib.crc32(repr(calls or "".join("".join(part.text.split()) for part in reply)).encode())


def _size(message: Message) -> int:
    pieces = [*(call.arguments for call in message.tool_calls), *(result.content for result in message.results)]
    return len(message.text) + message.media * MEDIA_CHARS + sum(len(text_of(piece)) for piece in pieces)
