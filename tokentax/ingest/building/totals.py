"""Work with the usage totals that some logs state: subtract what is known, and share the rest between calls."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from msgspec.structs import astuple, replace

from tokentax.ingest.building.events import UsageTotal
from tokentax.table.records import Call, Usage

ASSUMED_PROMPT_TOKENS = 50_000
"""The prompt of a call that only a total shows: small enough to stay clear of long-context prices."""
MOST_UNLOGGED_CALLS = 10_000
"""How many calls one total may be split into, however large a damaged log makes it."""

_LEAST_OPENING_SHARE = 0.25
"""An opening that the log hides is taken to be at least this share of the mean prompt."""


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
    """Return what a running total gained. One that fell has started again from zero; an output of 0 was not logged."""
    if total.input_tokens < earlier.input_tokens or 0 < total.output_tokens < earlier.output_tokens:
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
