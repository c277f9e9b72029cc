"""Prompts that were paid for again in full, although the call before had just sent them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from tokentax.advise.leak import Leak, Site, total_size
from tokentax.advise.signals import loads_tools
from tokentax.figures import counted, tokens
from tokentax.prices import Bill
from tokentax.prices.rates import CacheTerms
from tokentax.replay.edits import Edit, FillCache, WarmCache
from tokentax.table.records import Call, Run

MissCause = Literal["off", "unlogged", "switch", "idle", "break", "tools", "wide", "prefix", "unexplained"]

ROUNDING_TOKENS = 1024
"""Providers store whole blocks, so a shortfall of up to this, or the model's shortest prefix, is no miss."""
LAGGING_SHARE = 0.5
ASSUMED_LIFETIME_S = 600
"""For a provider that states none."""
WIDE_TURN_ACTIONS = 10
"""With their results, these fill the 20 blocks that an explicit cache searches back from a breakpoint."""
MAX_REFRESHES = 11
"""With reads at a tenth of the input price, a twelfth refresh costs more than the miss."""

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
        for cause, site in _misses(run, bill):
            by_cause[cause].append(site)
    for cause, sites in by_cause.items():
        why, fix = _WORDING[cause]
        lost = tokens(total_size(sites))
        yield Leak("cache_misses", f"{counted(len(sites), 'call')} paid again for {lost} tokens {why}.", fix, sites)


def _misses(run: Run, bill: Bill) -> Iterator[tuple[MissCause, Site]]:
    """Yield each call that did not read the previous prompt from the cache, with the cause."""
    long_lived = False
    last_unwritten = None
    for index in range(1, len(run.calls)):
        previous, call = run.calls[index - 1], run.calls[index]
        if previous.usage.cache_write_tokens:
            long_lived = previous.usage.long_write_tokens > 0
        lost = previous.usage.input_tokens - call.usage.cache_read_tokens
        if lost <= ROUNDING_TOKENS or not _extends(previous, call):
            continue
        terms = bill.cache_terms(call)
        if terms is None or lost <= terms.min_prefix_tokens or not _cache_is_known(previous, call, terms):
            continue
        pause = _pause_s(previous, call)
        refreshes = int(pause // _lifetime_s(terms, long_lived))
        cause = _cause(previous, call, terms, refreshes)
        if cause is None:
            continue
        charged_refreshes = refreshes if refreshes <= MAX_REFRESHES else 0
        edits: list[Edit] = [WarmCache(index, charged_refreshes)]
        if cause in ("off", "unlogged"):
            if last_unwritten != index - 1:
                edits.append(FillCache(index - 1))
            last_unwritten = index
        note = f"{lost:,} of the last prompt's {previous.usage.input_tokens:,} tokens were not read from the cache"
        if refreshes:
            note += f", {pause / 60:.0f} min later"
        yield cause, Site(run, index, edits, lost, note)


def _pause_s(previous: Call, call: Call) -> float:
    if previous.time is None or call.time is None:
        return 0.0
    return max(0.0, call.time - previous.time)


def _lifetime_s(terms: CacheTerms, long_lived: bool) -> float:
    if long_lived and terms.long_lifetime_s:
        return terms.long_lifetime_s
    return terms.lifetime_s or ASSUMED_LIFETIME_S


def _extends(previous: Call, call: Call) -> bool:
    return not call.reset and call.usage.input_tokens >= previous.usage.input_tokens


def _cache_is_known(previous: Call, call: Call, terms: CacheTerms) -> bool:
    """Return whether the log shows what the cache did.

    Logged usage that says nothing of a cache which must be asked for suggests that it is off.
    """
    if previous.cache_logged or call.cache_logged:
        return previous.cache_logged and call.cache_logged
    return terms.charges_writes and not (previous.estimated or call.estimated)


def _cause(previous: Call, call: Call, terms: CacheTerms, refreshes: int) -> MissCause | None:
    """Name the cause of a miss. None if it is no miss, or turning the cache on would not have prevented it."""
    if call.cache_logged and previous.model and call.model and previous.model != call.model:
        return "switch"
    stored = previous.usage.cache_read_tokens + previous.usage.cache_write_tokens
    if terms.charges_writes and call.usage.cache_read_tokens == stored:
        if refreshes > MAX_REFRESHES or (not call.cache_logged and previous.model != call.model):
            return None
        return "off" if call.cache_logged else "unlogged"
    if refreshes:
        return "idle" if refreshes <= MAX_REFRESHES else "break"
    if any(loads_tools(action.tool) for action in previous.actions):
        return "tools"
    if not call.usage.cache_write_tokens:
        return None if _only_lags(previous, call) else "unexplained"
    return "wide" if len(previous.actions) >= WIDE_TURN_ACTIONS else "prefix"


def _only_lags(previous: Call, call: Call) -> bool:
    """Return whether an automatic cache lost nothing, holds most of the prompt, and only lacks the latest turns."""
    read = call.usage.cache_read_tokens
    return read >= previous.usage.cache_read_tokens and read >= LAGGING_SHARE * previous.usage.input_tokens
