"""Turn a model's price lists into the rates for one call, quickly."""

import calendar
import time
from bisect import bisect_right

from msgspec import Struct

from tokentax.prices.schema import RATE_NAMES, Cache, Model, Peak, Period, Tariff
from tokentax.table.records import Usage

_DAY_S = 86_400
_EPOCH_WEEKDAY = 3
_STANDARD_TIERS = frozenset({"", "standard", "default", "auto", "on_demand"})
_EXPLICIT_CACHE = Cache(lifetime_s=300, long_lifetime_s=3600)


class CostParts(Struct, frozen=True, gc=False):
    """A call's cost in dollars, by what it paid for."""

    fresh: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    output: float = 0.0
    fees: float = 0.0

    def up_to(self, position: int, usage: Usage) -> float:
        """What the prompt's first tokens cost. Cache reads open it, then come the writes, then the uncached tail."""
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        if position <= read:
            return self.cache_read * position / read if read else 0.0
        if position <= read + written:
            return self.cache_read + self.cache_write * (position - read) / written
        tail = min(1, (position - read - written) / max(1, usage.fresh_tokens))
        return self.cache_read + self.cache_write + self.fresh * tail


class CacheTerms(Struct, frozen=True, gc=False):
    """How a model's prompt cache behaves. A lifetime is None where the provider gives no firm figure."""

    lifetime_s: int | None
    long_lifetime_s: int | None
    charges_writes: bool
    min_prefix_tokens: int


class Rates(Struct, frozen=True, gc=False):
    """Dollars for one token of each kind, and for one web search."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_long: float
    web_search: float = 0.0

    def cost(self, usage: Usage, web_searches: int = 0) -> float:
        read, written, long = usage.cache_read_tokens, usage.cache_write_tokens, usage.long_write_tokens
        return (
            (usage.input_tokens - read - written) * self.input
            + read * self.cache_read
            + (written - long) * self.cache_write
            + long * self.cache_write_long
            + usage.output_tokens * self.output
            + web_searches * self.web_search
        )

    def parts(self, usage: Usage, web_searches: int = 0, scale: float = 1.0) -> CostParts:
        long = usage.long_write_tokens
        return CostParts(
            scale * usage.fresh_tokens * self.input,
            scale * usage.cache_read_tokens * self.cache_read,
            scale * ((usage.cache_write_tokens - long) * self.cache_write + long * self.cache_write_long),
            scale * usage.output_tokens * self.output,
            scale * web_searches * self.web_search,
        )


def listed_rates(period: Period, variants: list[Tariff | float], prompt_tokens: int) -> dict[str, float]:
    """The rates per million tokens that a price list states for a prompt of this size, after each variant in turn."""
    rates: dict[str, float] = {}
    for layer in (period, *variants):
        if isinstance(layer, Tariff):
            cliffs = sorted((c for c in layer.long_context if prompt_tokens > c.above), key=lambda c: c.above)
            for step in (layer, *cliffs):
                rates |= {name: rate for name in RATE_NAMES if (rate := getattr(step, name)) is not None}
        else:
            rates = {name: rate * layer for name, rate in rates.items()}
    return rates


def thresholds(period: Period, variants: list[Tariff | float]) -> list[int]:
    """The prompt sizes above which the rates change, smallest first."""
    tariffs = [layer for layer in (period, *variants) if isinstance(layer, Tariff)]
    return sorted({cliff.above for tariff in tariffs for cliff in tariff.long_context})


class _Bands:
    """Rates by prompt size."""

    def __init__(self, period: Period, variants: list[Tariff | float]) -> None:
        self.starts = [above + 1 for above in thresholds(period, variants)]
        self.rates = [_complete(listed_rates(period, variants, size), period) for size in (0, *self.starts)]


def _complete(listed: dict[str, float], period: Period) -> Rates:
    """Without a rate of their own, cache tokens cost the same as input, and long writes the same as short ones."""
    fresh = listed["input"]
    write = listed.get("cache_write", fresh)
    rates = (fresh, listed["output"], listed.get("cache_read", fresh), write, listed.get("cache_write_long", write))
    return Rates(*[*(rate / 1e6 for rate in rates), period.web_search / 1e3])


class _PeakHours:
    def __init__(self, peak: Peak, bands: _Bands) -> None:
        self.bands = bands
        self._weekdays_only = peak.weekdays_only
        spans = [[int(t[:2]) * 3600 + int(t[3:]) * 60 for t in window.split("-")] for window in peak.hours]
        self._spans = [(start, (end - start) % _DAY_S) for start, end in spans]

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
        self._model = model
        self._starts = [calendar.timegm(since.timetuple()) for since, _ in history if since]
        self._today = bisect_right(self._starts, time.time())
        self._periods: list[tuple[_Bands, _PeakHours | None]] = []
        tier = (tier or "").lower()
        regional = model.regions.get((region or "").lower(), 1.0)
        for _, period in history:
            variants = [period.service_tiers.get(tier, 1.0), regional]
            peak = _PeakHours(period.peak, _Bands(period, [period.peak, *variants])) if period.peak else None
            self._periods.append((_Bands(period, variants), peak))
        self.knows_tier = tier in _STANDARD_TIERS or any(tier in period.service_tiers for _, period in history)

    def rates(self, when: float | None, prompt_tokens: int) -> Rates:
        if when is None:
            bands = self._periods[self._today][0]
        else:
            bands, peak = self._periods[bisect_right(self._starts, when)]
            if peak and peak.cover(when):
                bands = peak.bands
        return bands.rates[bisect_right(bands.starts, prompt_tokens)]

    def depends_on_time(self, usage: Usage) -> bool:
        """Whether these tokens would have cost something else on an earlier date or at another hour."""
        if self._periods[self._today][1]:
            return True
        if not self._today:
            return False
        past = (bands for bands, _ in self._periods[: self._today + 1])
        return len({bands.rates[bisect_right(bands.starts, usage.input_tokens)].cost(usage) for bands in past}) > 1

    def cache_terms(self, when: float | None) -> CacheTerms | None:
        rates = self.rates(when, 0)
        if rates.cache_read >= rates.input:
            return None
        cache = self._model.cache or (Cache() if self._model.cache_write is None else _EXPLICIT_CACHE)
        charges_writes = rates.cache_write > rates.input
        return CacheTerms(cache.lifetime_s, cache.long_lifetime_s, charges_writes, cache.min_prefix_tokens)
