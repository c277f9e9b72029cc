"""A limit in dollars on the model requests of one run."""

import logging
import math
import os
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import msgspec

from tokentax.errors import TokentaxError
from tokentax.providers import chat
from tokentax.providers.parse import parse_receipt
from tokentax.table.records import Usage

if TYPE_CHECKING:
    from tokentax.prices.bill import RateCards

log = logging.getLogger("tokentax.runtime")
_open_caps: ContextVar[tuple["SpendingCap", ...]] = ContextVar("tokentax_caps", default=())


class SpendingCapError(TokentaxError):
    """A model request was not sent, because the run has reached its cap or its spending cannot be counted."""


class CapCharge(NamedTuple):
    """What a cap needs to price one response."""

    models: tuple[str | None, ...]
    """The model's names, most exact first."""
    usage: Usage
    service_tier: str | None = None
    region: str | None = None


def charge_for(models: tuple[str | None, ...], usage: Any, service_tier: str | None = None) -> CapCharge:
    """Return the charge for an SDK's usage object of any API. `service_tier` serves if the usage names none."""
    logged = msgspec.to_builtins(usage, enc_hook=_as_sent) or {}
    receipt = parse_receipt(logged)
    counts = chat.with_hidden_reasoning(receipt.usage, logged)  # For any model: a cap must not count too little.
    return CapCharge(models, counts, receipt.service_tier or service_tier, receipt.region)


def _as_sent(model: Any) -> Any:
    """Return the fields of an SDK's object that the server sent. Which are present tells the APIs apart."""
    return model.model_dump(exclude_unset=True, warnings=False)


class SpendingCap:
    """Counts the requests that adapters send inside a `with` block, and refuses more once they have cost `usd`.

    The block covers its own thread or task and the tasks that it starts, so runs that share a client are kept apart.
    `prices` is a file of your own prices, as for `--prices`.
    """

    def __init__(self, usd: float, *, prices: str | os.PathLike[str] | None = None) -> None:
        if not 0 < usd < math.inf:
            raise TokentaxError(f"A spending cap must be a positive number of dollars, not {usd!r}.")
        self._usd = usd
        self._rate_cards = _load_rate_cards(None if prices is None else Path(prices).absolute())
        self._spent = 0.0
        self._uncounted: str | None = None
        self._lock = Lock()

    @property
    def spent_usd(self) -> float:
        """The list price of the responses so far."""
        return self._spent

    def __enter__(self) -> Self:
        _open_caps.set((*_open_caps.get(), self))
        return self

    def __exit__(self, *_: object) -> None:
        _open_caps.set(_open_caps.get()[:-1])

    def _check(self) -> None:
        if self._uncounted:
            raise SpendingCapError(f"The cap of ${self._usd:g} cannot be kept: {self._uncounted}.")
        if self._spent >= self._usd:
            raise SpendingCapError(f"This run has spent ${self._spent:.4g}, and its cap is ${self._usd:g}.")

    def _charge(self, charge: CapCharge) -> None:
        """Add a response's price, under the first of its model's names that has one."""
        if not charge.usage.input_tokens:
            self._lose_count("a response did not report its usage")
            return
        for name in charge.models:
            rate_card = self._rate_cards[name, charge.service_tier, charge.region]
            if rate_card:
                usd = rate_card.rates(time.time(), charge.usage.input_tokens).cost(charge.usage)
                with self._lock:
                    self._spent += usd
                return
        name = next(filter(None, charge.models), None)
        self._lose_count(f"there is no price for the model {name!r}; give SpendingCap a `prices` file")

    def _lose_count(self, reason: str) -> None:
        self._uncounted = reason
        log.warning("tokentax will refuse this run's next request, because it cannot keep the cap: %s.", reason)


def check_caps(countable: bool = True) -> None:
    """Raise SpendingCapError if an open cap forbids the request that is about to be sent."""
    for cap in set(_open_caps.get()):
        cap._check()
        if not countable:
            raise SpendingCapError("A spending cap cannot count a streamed or raw response, so it was not requested.")


def charge_caps(read: Callable[[], CapCharge]) -> None:
    """Add a response to every open cap. This never raises, since the response is already paid for."""
    for cap in set(_open_caps.get()):
        try:
            cap._charge(read())
        except Exception as error:
            cap._lose_count(f"a response's usage could not be read ({error!r})")


@lru_cache(maxsize=8)
def _load_rate_cards(prices: Path | None) -> "RateCards":
    from tokentax.prices import load_prices
    from tokentax.prices.bill import RateCards

    return RateCards(load_prices(prices))
