"""A limit in dollars on the model requests of one run.

A generator's step that runs in another context than its first is not covered. Where a server takes each step in a
thread pool, make the cap once and enter it between yields: it keeps its total.
"""

import logging
import math
import os
import time
from collections.abc import Callable
from contextvars import ContextVar, Token
from functools import lru_cache, reduce
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from tokentax.errors import TokentaxError
from tokentax.providers.usage import Receipt
from tokentax.runtime._charges import CapCharge

if TYPE_CHECKING:
    from tokentax.prices.bill import RateCards

log = logging.getLogger("tokentax.runtime")
_blocks: ContextVar[tuple["_Block", ...]] = ContextVar("tokentax_caps", default=())


class SpendingCapError(TokentaxError):
    """A model request was not sent, because the run has reached its cap or its spending cannot be counted."""


class _Block:
    """One `with` block of a cap. Generators share their caller's context, so blocks there can end in any order."""

    def __init__(self, cap: "SpendingCap") -> None:
        self.cap = cap
        self.abandoned = False
        """It ended outside the context that it began in, which therefore still lists it."""
        self._token: Token[tuple[_Block, ...]] | None = _blocks.set((*_open_blocks(), self))

    def leave(self) -> bool:
        """Take the block out of this context, if it began here. Tasks that it started keep it."""
        if self._token is None:
            return False
        others = tuple(block for block in _open_blocks() if block is not self)
        try:
            _blocks.reset(self._token)  # Only a token can tell its context from a copy.
        except ValueError:
            return False
        _blocks.set(others)
        self._token = None
        return True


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
        self._unlisted: set[str] = set()
        self._depth = 0
        """How many times the cap has been entered and not left."""
        self._entered: set[_Block] = set()
        self._lock = RLock()  # The garbage collector can end a generator's block while this thread holds it.

    @property
    def spent_usd(self) -> float:
        """The list price of the responses so far."""
        return self._spent

    def __enter__(self) -> Self:
        with self._lock:
            self._depth += 1
            self._entered.add(_Block(self))
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            for block in reversed(_blocks.get()):
                if block.cap is self and block.leave():
                    self._entered.remove(block)
                    break
            if not self._depth:  # Until now, a block that ended elsewhere could not be told from one that is open.
                for block in self._entered:
                    block.abandoned = True
                self._entered.clear()

    def _check(self) -> None:
        if self._uncounted:
            raise SpendingCapError(f"The cap of ${self._usd:g} cannot be kept: {self._uncounted}.")
        if self._spent >= self._usd:
            raise SpendingCapError(f"This run has spent ${self._spent:.4g}, and its cap is ${self._usd:g}.")

    def _charge(self, charge: CapCharge) -> None:
        """Add the price of a response, and of the side calls that it reports."""
        receipt = charge.receipt
        if receipt.incomplete or not (receipt.usage.input_tokens or receipt.free or charge.side_usage):
            self._lose_count("a response did not report its usage")
            return
        self._add(charge.models, receipt)
        for side in charge.side_usage:
            models = (side.model,) if side.model else charge.models
            self._add(models, replace(receipt, usage=side.usage, web_searches=0, cost_usd=None))

    def _add(self, models: tuple[str | None, ...], receipt: Receipt) -> None:
        """Add one call's price, under the name that `analyze` would use. The response's name comes first."""
        name = reduce(self._rate_cards.book.choose, models, None)
        rate_card = self._rate_cards[name, receipt.service_tier, receipt.region]
        if rate_card is None:
            if receipt.cost_usd:
                with self._lock:
                    self._spent += receipt.cost_usd
                return
            self._lose_count(f"there is no price for the model {name!r}; give SpendingCap a `prices` file")
            return
        usd = rate_card.rates(time.time(), receipt.usage.input_tokens).cost(receipt.usage, receipt.web_searches)
        with self._lock:
            self._spent += usd
        for unlisted in set(rate_card.unlisted(time.time())) - self._unlisted:
            self._unlisted.add(unlisted)
            log.warning(
                "tokentax counts %s at standard rates, because it has no price for %s. "
                "The run may cost more than its cap; give SpendingCap a `prices` file.",
                name,
                unlisted,
            )

    def _lose_count(self, reason: str) -> None:
        self._uncounted = reason
        log.warning("tokentax will refuse this run's next request, because it cannot keep the cap: %s.", reason)


def _open_blocks() -> list[_Block]:
    return [block for block in _blocks.get() if not block.abandoned]


def open_caps() -> set[SpendingCap]:
    """Return the caps that cover a request from this thread or task."""
    return {block.cap for block in _open_blocks()}


def check_caps(countable: bool = True) -> None:
    """Raise SpendingCapError if an open cap forbids the request that is about to be sent."""
    for cap in open_caps():
        cap._check()
        if not countable:
            raise SpendingCapError("A spending cap cannot count a streamed or raw response, so it was not requested.")


def charge_caps(read: Callable[[], CapCharge]) -> None:
    """Add a response to every open cap. This never raises, since the response is already paid for."""
    for cap in open_caps():
        try:
            cap._charge(read())
        except Exception as error:
            cap._lose_count(f"a response's usage could not be read ({error!r})")


@lru_cache(maxsize=8)
def _load_rate_cards(prices: Path | None) -> "RateCards":
    from tokentax.prices import load_prices
    from tokentax.prices.bill import RateCards

    return RateCards(load_prices(prices))
