"""Draw the price table for `prices`: every model at today's rates, or one model in full."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import msgspec
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokentax.prices.book import PriceBook
from tokentax.prices.rates import listed_rates, thresholds
from tokentax.prices.schema import RATE_NAMES, Listing, Model, Period, Tariff
from tokentax.report.terminal import plain_table

_UNIT = "US dollars per million tokens"
_HEADINGS = ("input", "output", "read", "write", "long write")
_NAME_WIDTH = 34
_RATES_WIDTH = 44
_LEGEND = f"{_UNIT}; read and write are cache rates."


def prices_data(book: PriceBook, model: str | None) -> dict[str, Any]:
    """Return each model's standard rates today, and under `prices` its whole entry in the form of a price file."""
    return {"schema_version": 1, "unit": _UNIT, "models": [_entry(listing) for listing in _select(book, model)]}


def _entry(listing: Listing) -> dict[str, Any]:
    return {
        "name": listing.name,
        "provider": listing.provider,
        "source": listing.source,
        "url": listing.url,
        "date": listing.date and listing.date.isoformat(),
        "current": dict.fromkeys(RATE_NAMES) | listed_rates(_current(listing.model), [], 0),
        "prices": msgspec.json.decode(msgspec.json.encode(listing.model)),
    }


def render_prices(book: PriceBook, model: str | None, console: Console) -> None:
    """Draw one model in full if `model` names one, else a row for each model that has `model` in its name."""
    listings = _select(book, model)
    if model and len(listings) == 1:
        _render_model(listings[0], console)
        return
    for _, group in groupby(listings, key=lambda listing: (listing.provider, listing.source)):
        _render_provider(list(group), console)
    console.print(Text(_LEGEND, style="dim"))
    console.print(Text("* Varies with prompt size or time of day: see `tokentax prices MODEL`.", style="dim"))


def _select(book: PriceBook, model: str | None) -> list[Listing]:
    if not model:
        return book.listings()
    listing = book.find(model)
    if listing:
        return [listing]
    return book.containing(model) or [book.require(model)]


def _current(model: Model) -> Period:
    today = datetime.now(UTC).date()
    begun = [period for since, period in model.history() if since is None or since <= today]
    return begun[-1]


def _render_provider(listings: list[Listing], console: Console) -> None:
    console.print(Text.assemble((listings[0].provider, "bold"), "  ", (_provenance(listings[0]), "dim")))
    table = _table("model", console)
    for listing in listings:
        period = _current(listing.model)
        mark = " *" if period.long_context or period.peak else ""
        table.add_row(Text(listing.name + mark), *_cells(listed_rates(period, [], 0)))
    console.print(table)
    console.print()


def _render_model(listing: Listing, console: Console) -> None:
    console.print(Text.assemble((listing.name, "bold"), f"  {listing.provider}"))
    console.print(Text(f"{_LEGEND}\n", style="dim"))
    table = _table("", console)
    history = listing.model.history()
    for since, period in history:
        if len(history) > 1:
            first_change, _ = history[1]
            span = f"From {since}" if since else f"Before {first_change}"
            if period is _current(listing.model):
                span += " (today)"
            table.add_row(Text(span, style="bold"))
        for label, rates in _variants(period):
            table.add_row(Text(label), *_cells(rates))
    console.print(table)
    console.print()
    for line in _facts(listing.model):
        console.print(Text(line))
    console.print(Text(f"Source: {_provenance(listing)}", style="dim"))
    if listing.url:
        console.print(Text(listing.url, style="dim"))


def _variants(period: Period) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield the standard, peak and service-tier rates, each followed by those for longer prompts."""
    variants: dict[str, list[Tariff | float]] = {"standard": []}
    if period.peak:
        label = "peak, weekdays" if period.peak.weekdays_only else "peak"
        variants[label] = [period.peak]
    for name, tier in period.service_tiers.items():
        variants[name] = [tier]
    for label, layers in variants.items():
        shown = listed_rates(period, layers, 0)
        yield label, shown
        for above in thresholds(period, layers):
            rates = listed_rates(period, layers, above + 1)
            if rates != shown:
                yield f"  prompt over {above:,}", rates
                shown = rates


def _facts(model: Model) -> Iterator[str]:
    period, cache = _current(model), model.cache
    if period.peak:
        yield f"Peak hours: {', '.join(period.peak.hours)} UTC"
    if period.web_search:
        yield f"Web search: ${period.web_search:g} per 1,000"
    if model.regions:
        yield "Regions: " + ", ".join(f"{region} {factor:g}×" for region, factor in model.regions.items())
    if cache and cache.lifetime_s:
        lifetime = f"Cache lifetime: {cache.lifetime_s / 60:g} minutes"
        if cache.long_lifetime_s:
            lifetime += f", or {cache.long_lifetime_s / 60:g} after a long write"
        yield lifetime
    if cache and cache.min_prefix_tokens:
        yield f"Shortest cached prefix: {cache.min_prefix_tokens:,} tokens"
    if model.context_window:
        yield f"Context window: {model.context_window:,} tokens"
    if not model.reasoning:
        yield "Does not reason"
    if model.aliases:
        yield f"Also called: {', '.join(model.aliases)}"


def _provenance(listing: Listing) -> str:
    return f"{listing.source}, {listing.date}" if listing.date else listing.source


def _table(first_heading: str, console: Console) -> Table:
    """Return an empty table of rates. Names fold on a narrow screen, since a cut rate would read as another."""
    width = min(_NAME_WIDTH, max(8, console.width - _RATES_WIDTH))
    table = plain_table()
    table.add_column(first_heading, width=width, overflow="fold")
    for heading in _HEADINGS:
        table.add_column(heading, justify="right", min_width=6, no_wrap=True)
    return table


def _cells(rates: dict[str, float]) -> list[str]:
    return [f"{rates[name]:g}" if name in rates else "-" for name in RATE_NAMES]
