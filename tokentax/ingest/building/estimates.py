"""Estimate the usage that a log lacks from the text that it shows."""

import math
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.building.events import MEDIA_CHARS, Event, Input, Reply, Reset, ToolOutput, UsageTotal, UserText
from tokentax.ingest.building.totals import fit_to_total
from tokentax.providers.messages import Message
from tokentax.table.records import Call, ToolDefinition
from tokentax.tokens import CHARS_PER_TOKEN, count_tokens

FRAME_TOKENS = 4
"""The role and delimiters around a message or a tool call."""
_REMEMBERED_TEXTS = 200_000

TokenCounter = Callable[[str], int]

_token_counts: dict[int, int] = {}


def text_tokens(text: str) -> int:
    """Count a text's tokens. Counts are remembered, so that a history which every request repeats is counted once."""
    key = hash(text)
    if key not in _token_counts:
        if len(_token_counts) == _REMEMBERED_TEXTS:
            _token_counts.clear()
        _token_counts[key] = count_tokens(text)
    return _token_counts[key]


def tokens_by_length(text: str) -> int:
    """Estimate a text's tokens without the tokenizer, which takes half a second to load."""
    return math.ceil(len(text) / CHARS_PER_TOKEN)


def sized_by_length(output: ToolOutput) -> ToolOutput:
    """Estimate a result's tokens from its length, forget its whole text, and return it.

    Results are most of a coding agent's log, and tokenizing them takes several times as long as reading it.
    """
    output.tokens = output.chars // CHARS_PER_TOKEN
    output.whole = ""
    return output


def message_tokens(message: Message) -> int:
    """Estimate the tokens of a provider's message."""
    pieces = [call.name + text_of(call.arguments) for call in message.tool_calls]
    pieces += [text_of(result.content) for result in message.results]
    if message.text or not pieces:
        pieces.append(message.text)
    return _framed_tokens(pieces) + message.media * MEDIA_CHARS // CHARS_PER_TOKEN


def reply_tokens(call: Call, count: TokenCounter = text_tokens) -> int:
    """Estimate a call's output. Hidden reasoning cannot be seen, so this is a lower bound."""
    # A command that was written out in the reply has no id, and is already part of the text.
    pieces = [action.tool + text_of(action.args) for action in call.actions if action.id or not call.text]
    if call.text:
        pieces.append(call.text)
    return _framed_tokens(pieces, count)


def tool_tokens(tools: Iterable[ToolDefinition]) -> int:
    return sum(tool.chars for tool in tools if not tool.deferred) // CHARS_PER_TOKEN


def _framed_tokens(pieces: list[str], count: TokenCounter = text_tokens) -> int:
    return sum(FRAME_TOKENS + count(piece) for piece in pieces)


def _input_tokens(event: Input, count: TokenCounter) -> int:
    """Estimate an input's tokens. Where only an extract is left, the rest is taken to be like it."""
    if event.tokens:
        tokens = event.tokens
    elif event.text:
        tokens = count(event.text) * event.chars // len(event.text)
    else:
        tokens = event.chars // CHARS_PER_TOKEN
    attached_chars = sum(action.result_chars for _, action in event.attached)
    return FRAME_TOKENS + tokens + attached_chars // CHARS_PER_TOKEN


def made_by_rule(call: Call) -> bool:
    """Return whether the tokentax runtime made this reply in place of the model."""
    return (call.estimated or not call.usage.input_tokens) and is_rule_turn(call.actions)


def lacks_usage(reply: Reply) -> bool:
    """Return whether a model wrote this reply of the conversation, and the log lacks a count for it."""
    call = reply.call
    if call.usage.input_tokens and (call.usage.output_tokens or not call.estimated):
        return False
    return not (reply.exact or call.purpose or is_rule_turn(call.actions))


def with_estimates(call: Call, prompt_tokens: int, output_tokens: int) -> Call:
    """Return the call with estimates in place of the counts that it lacks."""
    logged = call.usage
    usage = replace(
        logged,
        input_tokens=logged.input_tokens or prompt_tokens,
        output_tokens=logged.output_tokens or output_tokens,
    )
    return replace(call, usage=usage, estimated=True, cache_logged=call.cache_logged and logged.input_tokens > 0)


def estimated_calls(
    events: Sequence[Event], tools: Iterable[ToolDefinition], count: TokenCounter = text_tokens
) -> dict[Reply, Call]:
    """Return a call with estimated usage for each reply that lacks it.

    A prompt is the previous one, its reply and the inputs since. After a reset, what is left of the history is taken
    to be the size of the first prompt. A total rescales the estimates that it covers.
    """
    estimated: dict[Reply, Call] = {}
    if not any(map(lacks_usage, [event for event in events if isinstance(event, Reply)])):
        return estimated
    uncovered: list[Reply] = []
    uncounted: list[Input] = []
    context_tokens = tool_tokens(tools)
    first_prompt_tokens = 0
    for event in events:
        if isinstance(event, Input):
            uncounted.append(event)
        elif isinstance(event, Reset):
            if event.kind and event.kind != "gap" and first_prompt_tokens:
                context_tokens = first_prompt_tokens
                uncounted = [each for each in uncounted if isinstance(each, UserText)]
        elif isinstance(event, UsageTotal):
            if uncovered:
                calls = fit_to_total(event, [estimated[reply] for reply in uncovered])
                estimated.update(zip(uncovered, calls, strict=True))
                context_tokens = calls[-1].usage.input_tokens + calls[-1].usage.output_tokens
                uncovered = []
        elif made_by_rule(event.call):
            context_tokens += event.tokens or reply_tokens(event.call, count)
        elif not event.call.purpose:
            call = event.call
            if lacks_usage(event):
                prompt_tokens = call.usage.input_tokens
                # A prompt of empty messages was redacted. It stays at 0, so that it is reported.
                if not prompt_tokens and (context_tokens or any(each.chars for each in uncounted)):
                    prompt_tokens = context_tokens + sum(_input_tokens(each, count) for each in uncounted)
                call = estimated[event] = with_estimates(call, prompt_tokens, event.tokens or reply_tokens(call, count))
                uncovered.append(event)
            if call.usage.input_tokens or event in estimated:
                context_tokens = call.usage.input_tokens + call.usage.output_tokens
                first_prompt_tokens = first_prompt_tokens or call.usage.input_tokens
                uncounted = []
    return estimated
