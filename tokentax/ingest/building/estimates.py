"""Estimate the usage that a log lacks: from the text that it shows, and from the totals that it states."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise

from msgspec.structs import astuple, replace

from tokentax.engine.output import text_of
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.building.events import MEDIA_CHARS, Event, Input, Reply, Reset, ToolOutput, UsageTotal, UserText
from tokentax.providers.messages import Message
from tokentax.table.records import Call, ToolDefinition, Usage
from tokentax.tokens import CHARS_PER_TOKEN, count_tokens

FRAME_TOKENS = 4
"""The role and delimiters around a message or a tool call."""
_REMEMBERED_TEXTS = 200_000
_LEAST_OPENING_SHARE = 0.25
"""An opening that the log hides is taken to be at least this share of the mean prompt."""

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
    return sum(tool.chars for tool in tools) // CHARS_PER_TOKEN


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
                if not prompt_tokens:
                    prompt_tokens = context_tokens + sum(_input_tokens(each, count) for each in uncounted)
                call = estimated[event] = with_estimates(call, prompt_tokens, event.tokens or reply_tokens(call, count))
                uncovered.append(event)
            if call.usage.input_tokens or event in estimated:
                context_tokens = call.usage.input_tokens + call.usage.output_tokens
                first_prompt_tokens = first_prompt_tokens or call.usage.input_tokens
                uncounted = []
    return estimated


def fit_to_total(total: UsageTotal, calls: list[Call]) -> list[Call]:
    """Return the calls with estimates that add up to the total. A prompt that seems empty has a hidden opening."""
    weights: list[float] = [call.usage.input_tokens for call in calls]
    if total.hides_opening or not all(weights):
        grown = _growth(calls, total.usage.output_tokens)
        mean_prompt = total.usage.input_tokens / len(calls)
        opening = max(mean_prompt - sum(grown) / len(calls), mean_prompt * _LEAST_OPENING_SHARE)
        weights = [opening + tokens for tokens in grown]
    return share_total(total.usage, calls, total.cache_logged, weights)


def _growth(calls: list[Call], output_tokens: int) -> list[int]:
    """Return by how much each prompt exceeds the smallest, once the replies have their shares of the logged output."""
    outputs = spread(output_tokens, [call.usage.output_tokens for call in calls])
    prompts = []
    unseen_output = 0
    for call, output in zip(calls, outputs, strict=True):
        prompts.append(call.usage.input_tokens + unseen_output)
        unseen_output += output - call.usage.output_tokens
    smallest = min(prompts)
    return [prompt - smallest for prompt in prompts]


def share_total(total: Usage, calls: Sequence[Call], cache_logged: bool, weights: Sequence[float] = ()) -> list[Call]:
    """Return the calls with their estimates scaled to a logged total. `weights` stand in for the prompts' sizes."""
    prompts = spread(total.input_tokens, weights or [call.usage.input_tokens for call in calls])
    outputs = spread(total.output_tokens, [call.usage.output_tokens for call in calls])
    reads = spread(total.cache_read_tokens, prompts)
    writes = spread(total.cache_write_tokens, [prompt - read for prompt, read in zip(prompts, reads, strict=True)])
    long_writes = spread(total.long_write_tokens, writes)
    reasoning = spread(total.reasoning_tokens, outputs)
    usages = map(Usage, prompts, outputs, reads, writes, long_writes, reasoning)
    return [
        replace(call, usage=usage, estimated=True, cache_logged=cache_logged)
        for call, usage in zip(calls, usages, strict=True)
    ]


def spread(total: int, weights: Sequence[float]) -> list[int]:
    """Return whole numbers, in proportion to the weights, that add up to the total. Equal ones if all are 0."""
    if not any(weights):
        weights = [1] * len(weights)
    running = list(accumulate(weights))
    marks = [round(total * (reached / running[-1])) for reached in running]
    return [after - before for before, after in pairwise([0, *marks])]


def sum_usage(usages: Iterable[Usage]) -> Usage:
    """Add up each count."""
    return Usage(*map(sum, zip(*map(astuple, usages), strict=True)))


def usage_since(total: Usage, earlier: Usage) -> Usage:
    """Return what a running total gained. One that fell has started again from zero."""
    if total.input_tokens < earlier.input_tokens or total.output_tokens < earlier.output_tokens:
        return total
    gained = usage_beyond(total, earlier)
    prompt = total.input_tokens - earlier.input_tokens
    read = min(gained.cache_read_tokens, prompt)
    write = min(gained.cache_write_tokens, prompt - read)
    return Usage(
        prompt, gained.output_tokens, read, write, min(gained.long_write_tokens, write), gained.reasoning_tokens
    )


def usage_beyond(total: Usage, part: Usage) -> Usage:
    """Return what a total holds beyond a part of it. Each kind of token is taken by itself, and is at least 0."""
    fresh = max(0, total.fresh_tokens - part.fresh_tokens)
    output = max(0, total.output_tokens - part.output_tokens)
    read = max(0, total.cache_read_tokens - part.cache_read_tokens)
    write = max(0, total.cache_write_tokens - part.cache_write_tokens)
    long_write = max(0, total.long_write_tokens - part.long_write_tokens)
    reasoning = max(0, total.reasoning_tokens - part.reasoning_tokens)
    return Usage(fresh + read + write, output, read, write, min(long_write, write), min(reasoning, output))
