"""The bill: what each call cost, and what it would have cost with other tokens or on another model."""

from collections import ChainMap
from collections.abc import MutableMapping
from copy import copy

from tokentax.prices.book import PriceBook
from tokentax.prices.charges import Charge
from tokentax.prices.rates import FALLBACK_RATES, Bands, CostParts, RateCard, Rates
from tokentax.prompts.terms import CacheTerms
from tokentax.table.records import Call, Run, Usage


class RateCards(dict[tuple[str | None, str | None, str | None], RateCard | None]):
    """Rate cards by model name, service tier and region, made on first use. None for a model with no price list."""

    def __init__(self, book: PriceBook) -> None:
        self.book = book

    def __missing__(self, key: tuple[str | None, str | None, str | None]) -> RateCard | None:
        name, tier, region = key
        match = self.book.match(name) if name else None
        self[key] = None
        if match:
            self[key] = RateCard(match.listing.model, match.tier or tier, match.region or region)
        return self[key]


class Bill:
    """The costs of a set of runs, kept beside their calls. `make_bill` makes it."""

    def __init__(self, book: PriceBook, model: str | None = None) -> None:
        self.runs: list[Run] = []
        """The runs as billed: where a call's cached share was inferred, a copy of the call holds it."""
        self.costs: MutableMapping[Call, float] = {}
        """Dollars for each call that could be priced."""
        self.bands: dict[Call, Bands] = {}
        """The price list of each of the runs' calls that has one."""
        self.model = model
        """The model that every call is repriced as."""
        self.notes: list[str] = []
        """What the reader of the bill should know, in plain sentences."""
        self.logged_cost_usd: float | None = None
        """The sum of what the logs say."""
        self.rate_cards = RateCards(book)
        self.local_calls: set[Call] = set()
        """The calls that cost nothing because they were served locally."""
        self.unlisted_terms: dict[Call, list[str]] = {}
        """For the calls that are at standard rates for want of others, their tier or region, in words."""
        self._names: dict[tuple[str | None, str | None], str | None] = {}
        self.fitted_rates: dict[str | None, Rates] = {}
        """For models with no price list, the rates that explain their logged costs."""
        self.observed_caches: dict[str | None, CacheTerms] = {}
        """For models with no price list, what their usage shows of a cache."""

    def logged_name(self, call: Call) -> str | None:
        """Return the name, the response's or the request's, under which the call's own model is looked up."""
        if call.requested_model is None:
            return call.model
        names = call.model, call.requested_model
        if names not in self._names:
            self._names[names] = self.rate_cards.book.choose(*names)
        return self._names[names]

    def priced_name(self, call: Call) -> str | None:
        """Return the name of the model whose rates the bill uses for the call."""
        return self.model or self.logged_name(call)

    def usd(self, call: Call) -> float:
        """Return what the call cost, or 0 if it is unpriced."""
        return self.costs.get(call, 0.0)

    def is_priced(self, call: Call) -> bool:
        return call in self.costs

    def run_usd(self, run: Run) -> float:
        """Return what the run's priced calls cost, side calls included."""
        return sum(map(self.usd, run.billed_calls()), 0.0)

    def with_costs(self, costs: dict[Call, float]) -> "Bill":
        """Return a bill that also knows these calls, which no log holds."""
        wider = copy(self)
        wider.costs = ChainMap(costs, self.costs)
        return wider

    def charge_usd(self, charge: Charge) -> float:
        """Return what we make of the calls that a logged amount covers."""
        return sum(map(self.usd, charge.calls))

    def cost(self, call: Call, usage: Usage, model: str | None = None, fees: bool = True) -> float:
        """Return dollars for this call had it used `usage`, at its own date and tier. 0 if it is unpriced.

        Without `fees`, its web searches are left out.
        """
        bands = (not model and self.bands.get(call)) or self._bands(call, model)
        if bands:
            return bands.at(usage.input_tokens).cost(usage, call.web_searches if fees else 0)
        if model and model != call.model:
            self.rate_cards.book.require(model)
        usd = self.usd(call)
        if not usd:
            return 0.0
        rates = self.fitted_rates.get(call.model, FALLBACK_RATES)
        own = rates.cost(call.usage)
        return usd * (rates.cost(usage) / own) if own else usd

    def weight(self, call: Call, usage: Usage, fees: bool = True) -> float:
        """Return `cost`, with the fallback rates for an unpriced or local call. It ranks, and is never shown."""
        if call in self.costs and call not in self.local_calls:
            if usage is call.usage and fees and call in self.bands:
                return self.costs[call]
            return self.cost(call, usage, None, fees)
        return FALLBACK_RATES.cost(usage)

    def parts(self, call: Call) -> CostParts:
        """Return the call's cost by what it paid for. A logged cost with no tokens behind it counts as fees."""
        bands = self.bands.get(call) or self._bands(call)
        if bands:
            return bands.at(call.usage.input_tokens).parts(call.usage, call.web_searches)
        rates, usd = self.fitted_rates.get(call.model, FALLBACK_RATES), self.usd(call)
        own = rates.cost(call.usage)
        if not own:
            return CostParts(fees=usd)
        return rates.parts(call.usage, scale=usd / own)

    def cache_terms(self, call: Call, model: str | None = None) -> CacheTerms | None:
        """Return how the call's cache behaves.

        None if the model has no cache discount, or has no price list and was never seen to use a cache.
        """
        bands = (not model and self.bands.get(call)) or self._bands(call, model)
        if bands:
            return bands.cache_terms
        return self.observed_caches.get(model or call.model)

    def rate_card(self, call: Call, model: str | None = None) -> RateCard | None:
        """Return the list prices that apply to the call, or None if its model has none."""
        return self.rate_cards[model or self.model or self.logged_name(call), call.service_tier, call.region]

    def _bands(self, call: Call, model: str | None = None) -> Bands | None:
        rate_card = self.rate_card(call, model)
        return rate_card.bands(call.time) if rate_card else None
