"""Find the calls that did not read the previous prompt from the cache, with the cause and the edits that cure it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from tokentax.effects import loads_tools
from tokentax.prices import Bill
from tokentax.prompts.terms import CacheTerms, extends, pause_s
from tokentax.replay.edits import Edit, FillCache, WarmCache
from tokentax.table.records import Call, Run, Usage

MissCause = Literal["off", "unlogged", "switch", "idle", "break", "tools", "prefix", "unexplained"]
"""The likely cause of a miss. The first that fits is given, starting with `switch`, a change of model.

`off`: the missing part was never written. `unlogged`: the same, judged from usage with no cache counts.
`idle`: a pause outlasted the cache. Its cure is charged one read of the prompt for each lifetime that passed.
`break`: a pause that would cost more to bridge than the miss did. Its figure is the whole miss.
`tools`: the turn before loaded a tool. `prefix`: the prompt's start changed. `unexplained`: nothing was written.
"""
UNCACHED: tuple[MissCause, ...] = ("off", "unlogged")

ROUNDING_TOKENS = 1024
"""Providers store whole blocks, so a shortfall of up to this, or the model's shortest prefix, is no miss."""
LAGGING_SHARE = 0.5
MOST_REFRESHES = 100
"""The limit where cache reads cost next to nothing."""


class Miss(NamedTuple):
    call: int
    """A position in `Run.calls`."""
    tokens: int
    """How much of the previous prompt it paid for again."""
    cause: MissCause
    lapsed_after_s: float | None
    """The pause before it, if that outlasted the cache."""
    cure: list[Edit]


def misses(run: Run, bill: Bill) -> Iterator[Miss]:
    """Yield a run's misses in order."""
    writer = None
    last_unwritten = None
    for index in range(1, len(run.calls)):
        previous, call = run.calls[index - 1], run.calls[index]
        if previous.usage.cache_write_tokens:
            writer = previous.usage
        lost = previous.usage.input_tokens - call.usage.cache_read_tokens
        if lost <= ROUNDING_TOKENS or not extends(previous, call):
            continue
        terms = bill.cache_terms(call)
        if terms is None or lost <= terms.min_prefix_tokens or not _cache_is_known(previous, call, terms):
            continue
        pause = pause_s(previous, call)
        refreshes = int(pause // terms.likely_lifetime_s(writer))
        can_bridge = _refreshing_pays(call, bill, terms, writer, refreshes)
        cause = _cause(previous, call, terms, refreshes, can_bridge)
        if cause is None:
            continue
        cure: list[Edit] = [WarmCache(index, refreshes if can_bridge else 0)]
        if cause in UNCACHED:
            if last_unwritten != index - 1:
                cure.append(FillCache(index - 1))
            last_unwritten = index
        yield Miss(index, lost, cause, pause if refreshes else None, cure)


def _refreshing_pays(call: Call, bill: Bill, terms: CacheTerms, writer: Usage | None, refreshes: int) -> bool:
    """Return whether reading the prompt this many more times costs less than a miss, at the call's own rates."""
    if not refreshes:
        return True
    size = call.usage.input_tokens
    read = bill.weight(call, Usage(size, 0, size), fees=False)
    written = size if terms.charges_writes else 0
    long = written if writer and writer.long_write_tokens else 0
    missed = bill.weight(call, Usage(size, 0, 0, written, long), fees=False)
    return refreshes <= MOST_REFRESHES and refreshes * read < missed - read


def _cache_is_known(previous: Call, call: Call, terms: CacheTerms) -> bool:
    """Return whether the log shows what the cache did.

    Logged usage that says nothing of a cache which must be asked for suggests that it is off.
    """
    if previous.cache_logged or call.cache_logged:
        return previous.cache_logged and call.cache_logged
    return terms.charges_writes and not (previous.estimated or call.estimated)


def _cause(previous: Call, call: Call, terms: CacheTerms, refreshes: int, can_bridge: bool) -> MissCause | None:
    """Name the cause of a miss. None if it is no miss, or turning the cache on would not have prevented it."""
    if call.cache_logged and previous.model and call.model and previous.model != call.model:
        return "switch"
    stored = previous.usage.cache_read_tokens + previous.usage.cache_write_tokens
    if terms.charges_writes and call.usage.cache_read_tokens == stored:
        if not can_bridge or (not call.cache_logged and previous.model != call.model):
            return None
        return "off" if call.cache_logged else "unlogged"
    if refreshes:
        return "idle" if can_bridge else "break"
    if any(loads_tools(action.tool) for action in previous.actions):
        return "tools"
    if not call.usage.cache_write_tokens:
        return None if _only_lags(previous, call) else "unexplained"
    return "prefix"


def _only_lags(previous: Call, call: Call) -> bool:
    """Return whether an automatic cache lost nothing, holds most of the prompt, and only lacks the latest turns."""
    read = call.usage.cache_read_tokens
    return read >= previous.usage.cache_read_tokens and read >= LAGGING_SHARE * previous.usage.input_tokens
