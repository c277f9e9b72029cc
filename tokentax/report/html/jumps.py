"""Find where a run's cost jumped: calls that cost far more than the one before, and large results."""

from collections.abc import Iterator
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from tokentax.figures import counted, dollars, tokens
from tokentax.prices import Bill
from tokentax.report.quoting import name_text
from tokentax.report.run_view import RESETS, RunView

_JUMPS_OF_A_KIND = 3
_FACTOR = 2
"""A call is a jump if it cost more than this many times the one before."""


class Jump(Struct, frozen=True):
    """A call that added much to its run's cost."""

    call: int
    """Counted from 1."""
    usd: float
    """How much more it cost than the call before, or what its large results went on to cost."""
    why: str


def biggest_jumps(view: RunView, bill: Bill) -> list[Jump]:
    """Return the logged run's biggest rises and dearest large results, the biggest first."""
    size = attrgetter("usd")
    rises = nlargest(_JUMPS_OF_A_KIND, _rises(view, bill), key=size)
    results = nlargest(_JUMPS_OF_A_KIND, _large_results(view), key=size)
    return sorted(rises + results, key=size, reverse=True)


def _rises(view: RunView, bill: Bill) -> Iterator[Jump]:
    for index, (previous, call) in enumerate(pairwise(view.run.calls), 1):
        before, usd = bill.usd(previous), bill.usd(call)
        if not before or usd <= _FACTOR * before:
            continue
        cause = _cause(view, index, bill)
        if cause:
            yield Jump(index + 1, usd - before, f"{cause} ({dollars(before)} → {dollars(usd)})")


def _cause(view: RunView, index: int, bill: Bill) -> str | None:
    """Say why a call cost more than the one before. None if it read a large result, which is a jump of its own."""
    previous, call = view.calls[index - 1], view.calls[index]
    if index in view.misses:
        return view.misses[index].label
    if index in view.resets:
        return RESETS[view.resets[index]]
    rise = bill.usd(call) - bill.usd(previous)
    if bill.parts(call).output - bill.parts(previous).output > rise / 2:
        return f"the model wrote {tokens(call.usage.output_tokens)} tokens"
    if call.model != previous.model:
        return "the model changed"
    if any(action in view.large_results for action in (*previous.actions, *call.rule_actions())):
        return None
    uncached = call.usage.input_tokens - call.usage.cache_read_tokens
    return f"{tokens(uncached)} tokens of the prompt were not read from a cache"


def _large_results(view: RunView) -> Iterator[Jump]:
    """Yield one jump for each call that has any."""
    for number, call in enumerate(view.run.calls, 1):
        large = [action for action in (*call.rule_actions(), *call.actions) if action in view.large_results]
        if not large:
            continue
        size = tokens(sum(view.result_tokens[action] for action in large))
        tools = ", ".join(dict.fromkeys(name_text(action.tool) for action in large))
        usd = sum(view.large_results[action] for action in large)
        yield Jump(number, usd, f"{counted(len(large), 'large result')}: later calls read {size} tokens from {tools}")
