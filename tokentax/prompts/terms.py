"""A cache's terms, and how they split one prompt into what is read, written and sent uncached."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from tokentax.table.records import Call, Usage

ASSUMED_LIFETIME_S = 600
"""For a provider that states none."""
_UNITS_S = {"h": 3600, "m": 60, "s": 1}


class CacheTerms(Struct, frozen=True, gc=False):
    """How a model's prompt cache behaves. A lifetime is None where the provider gives no firm figure."""

    lifetime_s: int | None
    long_lifetime_s: int | None
    charges_writes: bool
    min_prefix_tokens: int

    def stated_lifetime_s(self, writer: Usage | None) -> int | None:
        """Return how long the cache keeps what a call with this usage wrote."""
        if writer and writer.long_write_tokens and self.long_lifetime_s:
            return self.long_lifetime_s
        return self.lifetime_s

    def likely_lifetime_s(self, writer: Usage | None) -> int:
        return self.stated_lifetime_s(writer) or ASSUMED_LIFETIME_S

    def outlasts(self, seconds: int) -> bool:
        """Return whether a pause of this length is within each stated lifetime."""
        return min(self.lifetime_s or seconds, self.long_lifetime_s or seconds) >= seconds

    def storing(self, logged: Usage, size: int, read: int) -> Usage:
        """Return a call's usage had its prompt had this size, with this much read and the rest stored."""
        if size < self.min_prefix_tokens:
            return uncached(logged, size)
        written = size - read if self.charges_writes else 0
        long = written if logged.long_write_tokens else 0
        return Usage(size, logged.output_tokens, read, written, long, logged.reasoning_tokens)


TermsOf = Callable[[Call, str | None], CacheTerms | None]
"""Gives the terms for a call, on its own model or on another."""


def seconds_of(lifetime: str) -> int:
    """Read a lifetime such as `5m`."""
    return int(lifetime[:-1]) * _UNITS_S[lifetime[-1]]


def lifetime_name(seconds: int) -> str:
    """Write a lifetime in the largest unit that divides it."""
    unit = next(unit for unit, size in _UNITS_S.items() if seconds % size == 0)
    return f"{seconds // _UNITS_S[unit]}{unit}"


def uncached(logged: Usage, size: int) -> Usage:
    return Usage(size, logged.output_tokens, reasoning_tokens=logged.reasoning_tokens)


def resized(logged: Usage, size: int, read: int) -> Usage:
    """Return a call's usage for another prompt. If it wrote at all, it writes all but its uncached tail."""
    written = size - read - logged.fresh_tokens if logged.cache_write_tokens else 0
    if written <= 0:
        return Usage(size, logged.output_tokens, read, 0, 0, logged.reasoning_tokens)
    return Usage(size, logged.output_tokens, read, written, long_part(written, logged), logged.reasoning_tokens)


def shifted(usages: Iterable[Usage], tokens: int) -> list[Usage]:
    """Return usages with this many more tokens at the start of each prompt, which the cache serves if it served any."""
    return [
        Usage(
            usage.input_tokens + tokens,
            usage.output_tokens,
            usage.cache_read_tokens + tokens if usage.cache_read_tokens else 0,
            usage.cache_write_tokens,
            usage.long_write_tokens,
            usage.reasoning_tokens,
        )
        for usage in usages
    ]


def long_part(written: int, writer: Usage) -> int:
    return written * writer.long_write_tokens // writer.cache_write_tokens


def extends(previous: Call, call: Call) -> bool:
    """Return whether a call's prompt can hold all of the previous one."""
    return not call.reset and call.usage.input_tokens >= previous.usage.input_tokens


def pause_s(earlier: Call, call: Call) -> float:
    """Return the time between two calls, or 0 if the log does not say."""
    if earlier.time is None or call.time is None:
        return 0.0
    pause = call.time - earlier.time
    return pause if pause > 0 else 0.0


def reread_tokens(calls: Iterable[Call]) -> Iterator[int]:
    """Yield, for each call, how much of its prompt the call before it had read too."""
    before = 0
    for call in calls:
        yield 0 if call.reset else min(before, call.usage.input_tokens)
        before = call.usage.input_tokens
