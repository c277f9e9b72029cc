"""A span in neutral, bounded form."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tokentax.engine.output import clip, text_of
from tokentax.ingest.building.calls import actions_of, new_action
from tokentax.ingest.building.events import MEDIA_CHARS, ToolOutput, shortened, tool_output
from tokentax.ingest.fields import elapsed_s, text_or_none
from tokentax.ingest.linking.exchange import Prompt, read_prompt
from tokentax.ingest.linking.fingerprints import Messages, ReplyPrint, reply_print
from tokentax.ingest.spans.payloads import LoggedRequest, LoggedResponse, tool_arguments, tool_result
from tokentax.ingest.spans.receipts import with_billing
from tokentax.providers.messages import Message
from tokentax.providers.usage import SideUsage
from tokentax.table.records import NOT_LOGGED, Action, Call, Tags, Usage

SpanKind = Literal["model", "tool", "agent", "content", "other"]
"""`content` is the messages of a model span or the outcome of a tool span, logged apart. Its parent is that span."""

WHOLE_TRACE = ""
"""The id of a span that stands for its trace, and so is around all the others."""

_NO_CALL = Call("", None)


class Span(Struct, eq=False, gc=False, array_like=True):
    """One timed piece of work in a trace. A reader fills it in."""

    path: str
    line: int | None
    trace: str
    id: str
    parent: str
    kind: SpanKind
    name: str
    start: float
    end: float
    failed: bool = False
    agent: str = ""
    """The name of the agent that it is, or belongs to."""
    session: str = ""
    project: str | None = None
    tags: Tags = ()
    """Its own, which the spans inside it inherit."""
    resource_tags: Tags = ()
    """Those of the process that it ran in, which yield to those of any span."""
    call: Call = _NO_CALL
    """A model span's call, or an agent span's total."""
    side_usage: Sequence[SideUsage] = ()
    """What its response bills beside the call's own counts."""
    prompt: Prompt | None = None
    """None if the request's messages are not logged."""
    reply: ReplyPrint | None = None
    """None if the reply is not logged."""
    earlier_chars: int = 0
    """The size of the history up to the model's last reply. Measured only where usage is missing."""
    action: Action | None = None
    """What a tool span ran."""
    output: ToolOutput | None = None
    """What that returned."""
    key: str = ""
    """What a span and the log event of the same request or tool call have in common."""
    is_event: bool = False
    """It was made from a log event, and counts only if no span has its key."""
    unread: str = ""
    """What it holds that no call has taken up, by its fields. That is reported, unless other spans make up for it."""

    @property
    def has_usage(self) -> bool:
        usage = self.call.usage
        return bool(usage.input_tokens) or usage != Usage()

    def set_call(self, model: object, response_id: object, **fields: Any) -> None:
        """Give a model or agent span its call, with these further fields."""
        self.call = Call(
            self.path,
            self.line,
            id=text_or_none(response_id),
            model=text_or_none(model),
            cache_logged=False,
            time=self.start or None,
            duration_s=elapsed_s(self.start, self.end),
            **fields,
        )

    def set_usage(self, usage: Usage, cache_logged: bool) -> None:
        self.call = replace(self.call, usage=usage, cache_logged=cache_logged)

    def set_content(self, request: LoggedRequest, response: LoggedResponse) -> None:
        """Keep what is new in a model span's messages, and what they say of its price. Set its usage first."""
        self.call, self.side_usage = with_billing(self.call, request, response)
        if request.messages:
            # The trace tells where a span belongs if the reply before it does not.
            self.prompt = read_prompt(Messages(request.messages), "", request.tools, replies_back=1)
            if not self.has_usage:
                self.earlier_chars = _chars_to_last_reply(request.messages)
        reply = response.reply
        if reply is not None and (reply.text or reply.tool_calls or reply.compaction):
            self.call = replace(self.call, text=clip(reply.text), actions=actions_of(reply.tool_calls))
            self.reply = reply_print(reply)

    def set_tool(self, tool: object, call_id: object, arguments: Any, output: Any) -> None:
        """Keep what a tool span ran and returned."""
        result = tool_result(output)
        arguments = unlogged_arguments(self.id) if arguments is None else tool_arguments(arguments)
        self.action = new_action(call_id or result.id, text_or_none(tool), arguments)
        if output is not None or self.failed:
            self.output = tool_output(self.action, result.content, self.failed or result.is_error)
            shortened([self.output])


def unlogged_arguments(span_id: str) -> dict[str, Any]:
    """Return a stand-in for a tool's arguments. It never recurs, so that no rule seems to predict them."""
    return {"arguments": f"{NOT_LOGGED} (span {span_id})"}


def lacks_arguments(action: Action) -> bool:
    return str(action.args.get("arguments")).startswith(NOT_LOGGED)


def _chars_to_last_reply(messages: list[Message]) -> int:
    chars = chars_to_reply = 0
    for message in messages:
        if message.role == "system":
            continue
        chars += len(message.text) + message.media * MEDIA_CHARS
        chars += sum(len(text_of(call.arguments)) for call in message.tool_calls)
        chars += sum(len(text_of(result.content)) for result in message.results)
        if message.role == "assistant":
            chars_to_reply = chars
    return chars_to_reply
