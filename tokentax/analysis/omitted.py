"""Estimate the spending that the logs evidently omit. It stands beside the totals, and is never part of them.

It runs low: it cannot see thinking, redacted text, a small undercount, a cache that expired before a summary, or title
and search calls. Models after Opus 4.6 also take more tokens for the same text.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentax.analysis.traces import PricedTraces
from tokentax.engine.output import CUT_MARK
from tokentax.harnesses import Harness, harness_of
from tokentax.table.growth import SUMMARY_TOKENS, is_followed
from tokentax.table.records import Call, Run, Usage

_MOST_CHARS_PER_TOKEN = 8
_SLACK_CHARS = 50
"""A reply disproves its count if it is longer than these two allow. Prose takes four or five characters a token."""

_REPLY_CHARS_PER_TOKEN = 3.3
_ACTION_TOKENS = 70
"""What a reply takes, by its length and for each tool call. docs/formats.md says how these were fitted."""

_FILLED_IN_TOOLS = ("ExitPlanMode",)
"""The harness logs these with arguments that the model did not write."""

_WHOLE_LENGTH = re.compile(re.escape(CUT_MARK) + r"(\d{1,10}) characters, [0-9a-f]{8}\]")
_REPEATS = re.compile(r"(.)\1\1\1+", re.DOTALL)


class Omitted(Struct, frozen=True):
    """What was likely billed on top of the totals. Calls with no price add no dollars."""

    usd: float
    """The sum of `compaction_usd` and `output_usd`."""
    compactions: int
    """Logged compactions whose summary call is not logged."""
    compaction_usd: float
    undercounted_calls: int
    """Calls whose reply is too long for its logged output count."""
    output_tokens: int
    """What those counts lack."""
    output_usd: float


def omitted_of(traces: PricedTraces) -> Omitted:
    """Estimate the summary calls and the output that the logs leave out."""
    bill = traces.bill
    summaries: dict[Call, Usage] = {}
    shortfalls: dict[Call, int] = {}
    for family in _unreconciled_families(traces):
        for call in _without_summary_call(family):
            summaries[call] = _summary_usage(call, harness_of(family, bill))
        for run in family:
            shortfalls |= _output_shortfalls(run)

    compaction_usd = sum((bill.cost(call, usage, fees=False) for call, usage in summaries.items()), 0.0)
    output_usd = 0.0
    for call, tokens in shortfalls.items():
        whole = replace(call.usage, output_tokens=call.usage.output_tokens + tokens)
        output_usd += bill.cost(call, whole) - bill.cost(call, call.usage)
    return Omitted(
        usd=compaction_usd + output_usd,
        compactions=len(summaries),
        compaction_usd=compaction_usd,
        undercounted_calls=len(shortfalls),
        output_tokens=sum(shortfalls.values()),
        output_usd=output_usd,
    )


def _unreconciled_families(traces: PricedTraces) -> list[list[Run]]:
    """Return each run with its subagents, unless a logged total has already made up for what their calls lack."""
    families: dict[str, list[Run]] = defaultdict(list)
    reconciled = set()
    for run in traces.runs:
        root = traces.roots[run.id]
        families[root].append(run)
        if any(call.purpose == "unlogged" for call in run.side_calls):
            reconciled.add(root)
    return [family for root, family in families.items() if root not in reconciled]


# Summary calls


def _without_summary_call(family: list[Run]) -> list[Call]:
    """Return the last call before each summary that no side call accounts for.

    This adds dollars, so only the log's word shows a summary, and every summary call of the family accounts for one.
    A summary call goes with the prompt nearest to its own in size, since it may be made ahead of time or logged apart.
    """
    summarised: list[Call] = []
    summary_calls: list[Call] = []
    for run in family:
        summarised += [call for call in run.calls if call.then_summarised]
        summary_calls += [call for call in run.side_calls if call.purpose == "compaction"]
    for summary_call in summary_calls[: len(summarised)]:
        distances = [abs(call.usage.input_tokens - summary_call.usage.input_tokens) for call in summarised]
        del summarised[distances.index(min(distances))]
    return summarised


def _summary_usage(last: Call, harness: Harness) -> Usage:
    """Return the usage of a call that reads this call's prompt again, from the cache if it can, and summarises."""
    usage = Usage(last.usage.input_tokens, SUMMARY_TOKENS)
    if harness.caches_summary_call and (last.usage.cache_read_tokens or last.usage.cache_write_tokens):
        return replace(usage, cache_read_tokens=usage.input_tokens)
    return usage


# Output


def _output_shortfalls(run: Run) -> dict[Call, int]:
    """Return, for each call whose reply disproves its output count, the tokens that the count lacks."""
    shortfalls = {}
    for index, call in enumerate(run.calls):
        logged = call.usage.output_tokens
        allowed = logged * _MOST_CHARS_PER_TOKEN + _SLACK_CHARS
        if call.estimated or _reply_chars(call, _whole_length) <= allowed:
            continue
        chars = _reply_chars(call, _length_without_repeats)
        if chars <= allowed:
            continue
        likely = round(chars / _REPLY_CHARS_PER_TOKEN) + _ACTION_TOKENS * len(call.actions)
        if is_followed(run, index):
            # The next prompt holds the reply, which so cannot be larger than its growth, unless something was removed.
            growth = run.calls[index + 1].usage.input_tokens - call.usage.input_tokens
            if growth > 0:
                likely = min(likely, growth)
        if likely > logged:
            shortfalls[call] = likely - logged
    return shortfalls


def _reply_chars(call: Call, length_of: Callable[[str], int]) -> int:
    """Return the length of what the model visibly wrote."""
    chars = length_of(call.text)
    for action in call.actions:
        # A command that was written out in the reply has no id, and is already part of the text.
        if action.tool not in _FILLED_IN_TOOLS and (action.id or not call.text):
            chars += len(action.tool) + _chars(action.args, length_of)
    return chars


def _chars(value: Any, length_of: Callable[[str], int]) -> int:
    """Return the length of the keys and values in JSON data."""
    if isinstance(value, dict):
        chars = 0
        for key, item in value.items():
            chars += len(key) + _chars(item, length_of)
        return chars
    if isinstance(value, list):
        return sum(_chars(item, length_of) for item in value)
    return length_of(str(value))


def _whole_length(text: str) -> int:
    """Return the length of a text before it was clipped."""
    cut = CUT_MARK in text and _WHOLE_LENGTH.search(text)
    return int(cut[1]) if cut else len(text)


def _length_without_repeats(text: str) -> int:
    """Return `_whole_length` or less: a run of one character, such as an indent, takes few tokens and counts as one."""
    cut = _WHOLE_LENGTH.search(text)
    if not cut:
        return len(text) - _repeats(text)
    ends = text.replace(cut[0], "")
    return int(cut[1]) * (len(ends) - _repeats(ends)) // max(1, len(ends))


def _repeats(text: str) -> int:
    return sum(len(found[0]) - 1 for found in _REPEATS.finditer(text))
