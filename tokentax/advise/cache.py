"""Prompts that were paid for again in full, although the call before had just sent them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tokentax.advise.leak import Leak, Site, total_size
from tokentax.figures import counted, tokens
from tokentax.prices import Bill
from tokentax.replay.misses import WIDE_TURN_ACTIONS, Miss, MissCause, misses
from tokentax.table.records import Run

_WORDING: dict[MissCause, tuple[str, str]] = {
    "off": (
        "because the history is never written to the cache",
        "Turn on prompt caching, with a breakpoint on the last message of each request.",
    ),
    "unlogged": (
        "if caching is off, as the bill assumes where the log does not say",
        "Turn on prompt caching, or log the cache's token counts if it is on.",
    ),
    "switch": (
        "after a switch of model",
        "Each model has its own cache: keep to one in a run, or hand off to a subagent.",
    ),
    "idle": (
        "after a pause that outlasted the cache",
        "Refresh the cache during pauses (charged here), or compact before a break.",
    ),
    "break": (
        "after a break too long to keep a cache alive",
        "Compact before a long break, or start a new session after it.",
    ),
    "tools": (
        "because loading a tool changed the prefix",
        "Define the tools that runs will need up front, so that the list never changes.",
    ),
    "wide": (
        f"after a turn of {WIDE_TURN_ACTIONS} or more tool calls",
        "The cache looks back only 20 blocks: keep a breakpoint before a wide turn.",
    ),
    "prefix": (
        "with no pause, so the prefix probably changed",
        "Keep tools, system prompt and earlier messages unchanged during a run.",
    ),
    "unexplained": (
        "because the prefix changed or the provider missed its cache",
        "Only ever append to the prompt, and send a cache key if the API takes one.",
    ),
}


def cache_misses(runs: Iterable[Run], bill: Bill) -> Iterator[Leak]:
    """Yield a leak for each cause of cache misses."""
    by_cause: dict[MissCause, list[Site]] = defaultdict(list)
    for run in runs:
        for miss in misses(run, bill):
            by_cause[miss.cause].append(_site(run, miss))
    for cause, sites in by_cause.items():
        why, fix = _WORDING[cause]
        lost = tokens(total_size(sites))
        yield Leak("cache_misses", f"{counted(len(sites), 'call')} paid again for {lost} tokens {why}.", fix, sites)


def _site(run: Run, miss: Miss) -> Site:
    last_prompt = run.calls[miss.call - 1].usage.input_tokens
    note = f"{miss.tokens:,} of the last prompt's {last_prompt:,} tokens were not read from the cache"
    if miss.lapsed_after_s:
        note += f", {miss.lapsed_after_s / 60:.0f} min later"
    return Site(run, miss.call, miss.cure, miss.tokens, note)
