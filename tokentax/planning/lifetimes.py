"""The cache lifetimes that a setup could ask for."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from tokentax.planning.setups import Setup
from tokentax.prices import Bill
from tokentax.prompts.terms import CacheTerms, lifetime_name, pause_s, seconds_of
from tokentax.replay.misses import UNCACHED, misses
from tokentax.table.records import Call, Run


def other_lifetimes(runs: Sequence[Run], bill: Bill) -> list[str]:
    """Return each lifetime that a logged write could have had in place of its own.

    There are none unless every call has a time, since a shorter lifetime would look free.
    """
    if any(call.time is None for run in runs for call in run.calls):
        return []
    found = set()
    for call, terms in _writes(runs, bill):
        found.add(terms.lifetime_s if call.usage.long_write_tokens else terms.long_lifetime_s)
    return [lifetime_name(seconds) for seconds in sorted(filter(None, found))]


def is_uncached(setup: Setup) -> bool:
    """Return whether most of the prompts' tokens were paid for again because no cache was asked for."""
    prompts = [call.usage for run in setup.runs for call in run.calls]
    total = sum(usage.input_tokens for usage in prompts)
    if 2 * sum(usage.cache_read_tokens for usage in prompts) >= total:
        return False
    missed = sum(miss.tokens for run in setup.runs for miss in misses(run, setup.bill) if miss.cause in UNCACHED)
    return 2 * missed > total


def pauses_at_stake(runs: Sequence[Run], bill: Bill, lifetime: str) -> int | None:
    """Count the pauses that only the longer lifetime outlasts. None if no logged write could have had this one."""
    count = None
    for run in runs:
        for _, terms in _writes([run], bill):
            if terms.lifetime_s and terms.long_lifetime_s:
                if seconds_of(lifetime) in (terms.lifetime_s, terms.long_lifetime_s):
                    pauses = (pause_s(*pair) for pair in pairwise(run.calls))
                    count = (count or 0) + sum(terms.lifetime_s < pause <= terms.long_lifetime_s for pause in pauses)
                break
    return count


def _writes(runs: Sequence[Run], bill: Bill) -> Iterator[tuple[Call, CacheTerms]]:
    """Yield, for each run, a call of each model and lifetime that wrote to the cache, with its terms."""
    for run in runs:
        writers = {(c.model, c.usage.long_write_tokens > 0): c for c in run.calls if c.usage.cache_write_tokens}
        for call in writers.values():
            terms = bill.cache_terms(call)
            if terms and terms.charges_writes:
                yield call, terms
