"""Turn a model's price lists into the rates for one call, quickly."""

import calendar
import time
from bisect import bisect_right

from msgspec import Struct

from tokentax.prices.names import BEDROCK_REGIONAL, GLOBAL, VERTEX_REGIONAL, region_class
from tokentax.prices.schema import RATE_NAMES, Cache, Model, Peak, Period, Tariff, TokenRates
from tokentax.prompts.terms import CacheTerms
from tokentax.providers.usage import service_tier
from tokentax.table.records import Usage

_DAY_S = 86_400
_EPOCH_WEEKDAY = 3
_EXPLICIT_CACHE = Cache(lifetime_s=300, long_lifetime_s=3600)
_STANDARD_UNLESS_LISTED = ("", GLOBAL, BEDROCK_REGIONAL, VERTEX_REGIONAL)
"""Regions. The clouds charge more for a regional endpoint only on some models, which list it."""


class CostParts(Struct, frozen=True, gc=False):
    """A call's cost in dollars, by what it paid for."""

    fresh: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    output: float = 0.0
    fees: float = 0.0

    def up_to(self, position: int, usage: Usage) -> float:
        """Return what the prompt's first tokens cost. Cache reads come first, then writes, then the uncached tail."""
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        if position <= read:
            return self.cache_read * position / read if read else 0.0
        if position <= read + written:
            return self.cache_read + self.cache_write * (position - read) / written
        into, fresh = position - read - written, usage.input_tokens - read - written
        tail = into / fresh if into < fresh else 1
        return self.cache_read + self.cache_write + self.fresh * tail


class Rates(Struct, frozen=True, gc=False):
    """Dollars for one token of each kind, and for one web search."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_long: float
    web_search: float = 0.0

    def cost(self, usage: Usage, web_searches: int = 0) -> float:
        """Return the dollars for one call."""
        read, written, long = usage.cache_read_tokens, usage.cache_write_tokens, usage.long_write_tokens
        return (  # Python multiplies twice as fast with the float first.
            self.input * (usage.input_tokens - read - written)
            + self.cache_read * read
            + self.cache_write * (written - long)
            + self.cache_write_long * long
            + self.output * usage.output_tokens
            + self.web_search * web_searches
        )

    def parts(self, usage: Usage, web_searches: int = 0, scale: float = 1.0) -> CostParts:
        """Return the dollars for one call by what they paid for, times `scale`."""
        long = usage.long_write_tokens
        return CostParts(
            scale * usage.fresh_tokens * self.input,
            scale * usage.cache_read_tokens * self.cache_read,
            scale * (self.cache_write * (usage.cache_write_tokens - long) + self.cache_write_long * long),
            scale * usage.output_tokens * self.output,
            scale * web_searches * self.web_search,
        )


FALLBACK_RATES = Rates(input=3e-6, output=15e-6, cache_read=0.3e-6, cache_write=3.75e-6, cache_write_long=6e-6)
"""Stands in for a model with no price list, where only the proportions between kinds of token matter."""


def listed_rates(period: Period, variants: list[Tariff | float], prompt_tokens: int) -> dict[str, float]:
    """Return the rates per million tokens that a price list states for a prompt of this size.

    Each variant applies in turn: a tariff replaces the rates that it names, and a number multiplies them all.
    """
    rates: dict[str, float] = {}
    for layer in (period, *variants):
        if not isinstance(layer, Tariff):
            rates = {name: rate * layer for name, rate in rates.items()}
            continue
        rates |= _stated(layer)
        for cliff in sorted(layer.long_context, key=lambda cliff: cliff.above):
            if prompt_tokens > cliff.above:
                rates |= _stated(cliff)
    return rates


def _stated(rates: TokenRates) -> dict[str, float]:
    return {name: getattr(rates, name) for name in RATE_NAMES if getattr(rates, name) is not None}


def thresholds(period: Period, variants: list[Tariff | float]) -> list[int]:
    """Return the prompt sizes above which the rates change, smallest first."""
    sizes: set[int] = set()
    for layer in (period, *variants):
        if isinstance(layer, Tariff):
            sizes.update(cliff.above for cliff in layer.long_context)
    return sorted(sizes)


class Bands:
    """One price list: rates by prompt size, and the cache's terms under them."""

    def __init__(self, model: Model, period: Period, variants: list[Tariff | float]) -> None:
        self.starts = [above + 1 for above in thresholds(period, variants)]
        self.rates = [_per_token(listed_rates(period, variants, size), period) for size in (0, *self.starts)]
        self.cache_terms = _cache_terms(model, self.rates[0])

    def at(self, prompt_tokens: int) -> Rates:
        return self.rates[bisect_right(self.starts, prompt_tokens)]


def _cache_terms(model: Model, rates: Rates) -> CacheTerms | None:
    if rates.cache_read >= rates.input:
        return None
    cache = model.cache
    if cache is None:
        cache = Cache() if model.cache_write is None else _EXPLICIT_CACHE
    charges_writes = rates.cache_write > rates.input
    return CacheTerms(cache.lifetime_s, cache.long_lifetime_s, charges_writes, cache.min_prefix_tokens)


def _per_token(listed: dict[str, float], period: Period) -> Rates:
    """Complete the listed rates. By default cache tokens cost the same as input, and long writes as short ones."""
    fresh = listed["input"]
    write = listed.get("cache_write", fresh)
    return Rates(
        input=fresh / 1e6,
        output=listed["output"] / 1e6,
        cache_read=listed.get("cache_read", fresh) / 1e6,
        cache_write=write / 1e6,
        cache_write_long=listed.get("cache_write_long", write) / 1e6,
        web_search=period.web_search / 1e3,
    )


def _seconds_into_day(clock: str) -> int:
    hours, minutes = clock.split(":")
    return int(hours) * 3600 + int(minutes) * 60


class _PeakHours:
    """The hours of the day that have rates of their own."""

    def __init__(self, peak: Peak, bands: Bands) -> None:
        self.bands = bands
        self._weekdays_only = peak.weekdays_only
        self._spans: list[tuple[int, int]] = []
        for window in peak.hours:
            start, end = map(_seconds_into_day, window.split("-"))
            self._spans.append((start, (end - start) % _DAY_S))

    def cover(self, when: float) -> bool:
        if self._weekdays_only and (when // _DAY_S + _EPOCH_WEEKDAY) % 7 >= calendar.SATURDAY:
            return False
        for start, length in self._spans:  # noqa: SIM110 - a generator would double the time to price a call.
            if (when - start) % _DAY_S < length:
                return True
        return False


class RateCard:
    """One model's rates at one service tier and region. A call with no time gets today's rates, off peak."""

    def __init__(self, model: Model, tier: str | None = None, region: str | None = None) -> None:
        history = model.history()
        self.model = model
        self._starts = [calendar.timegm(since.timetuple()) for since, _ in history if since]
        self._today = bisect_right(self._starts, time.time())
        self._periods: list[tuple[Bands, _PeakHours | None]] = []
        tier = (tier or "").lower()
        region = (region or "").lower()
        if region not in model.regions:
            region = region_class(region)
        regional = model.regions.get(region, 1.0)
        for _, period in history:
            variants = [period.service_tiers.get(tier, 1.0), regional]
            peak = None
            if period.peak:
                peak = _PeakHours(period.peak, Bands(model, period, [period.peak, *variants]))
            self._periods.append((Bands(model, period, variants), peak))
        self._tier = service_tier(tier)
        self._lists_tier = [tier in period.service_tiers for _, period in history]
        self._unlisted_region = None if region in (*model.regions, *_STANDARD_UNLESS_LISTED) else region

    def unlisted(self, when: float | None) -> list[str]:
        """Name the tier and the region that have no price at this time, so that standard rates stand in."""
        if not (self.model.input or self.model.output):
            return []
        names = []
        period = self._today if when is None else bisect_right(self._starts, when)
        if self._tier and not self._lists_tier[period]:
            names.append(f"the tier {self._tier!r}")
        if self._unlisted_region:
            names.append(f"the region {self._unlisted_region!r}")
        return names

    def bands(self, when: float | None) -> Bands:
        """Return the price list at this Unix time."""
        if when is None:
            return self._periods[self._today][0]
        bands, peak = self._periods[bisect_right(self._starts, when)]
        return peak.bands if peak and peak.cover(when) else bands

    def rates(self, when: float | None, prompt_tokens: int) -> Rates:
        """Return the rates at this Unix time for a prompt of this size."""
        return self.bands(when).at(prompt_tokens)

    def depends_on_time(self, usage: Usage) -> bool:
        """Tell whether these tokens would have cost something else on an earlier date or at another hour."""
        if self._periods[self._today][1]:
            return True
        if not self._today:
            return False
        costs = set()
        for bands, _ in self._periods[: self._today + 1]:
            costs.add(bands.at(usage.input_tokens).cost(usage))
        return len(costs) > 1

    def cache_terms(self, when: float | None) -> CacheTerms | None:
        """Return how the cache behaved at this time, or None if it gave no discount."""
        return self.bands(when).cache_terms
