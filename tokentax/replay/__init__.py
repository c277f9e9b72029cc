"""Reprice a run after edits. Every saving that tokentax reports is a difference that this package works out."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from tokentax.prices import Bill
from tokentax.replay.edits import Edit
from tokentax.replay.prompts import changed_calls
from tokentax.table.records import Call, Run, Usage


class Savings(Struct, frozen=True):
    """The logged run less the edited one. Any part can be negative."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0

    def __add__(self, other: "Savings") -> "Savings":
        return Savings(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.usd + other.usd,
        )

    def __sub__(self, other: "Savings") -> "Savings":
        return self + Savings(-other.calls, -other.input_tokens, -other.output_tokens, -other.usd)


class Replayed(NamedTuple):
    """One call of the edited run. `usage` is None if the call is gone."""

    usage: Usage | None
    cost_usd: float


def replay(run: Run, edits: Iterable[Edit], bill: Bill) -> list[Replayed]:
    """The edited run, with one entry for each of `run.calls`."""
    replayed = [Replayed(call.usage, bill.usd(call)) for call in run.calls]
    for index, usage, model, refreshes in changed_calls(run, edits, bill):
        replayed[index] = Replayed(usage, _cost(run.calls[index], usage, model, refreshes, bill))
    return replayed


def savings(run: Run, edits: Iterable[Edit], bill: Bill) -> Savings:
    calls = input_tokens = output_tokens = 0
    usd = 0.0
    for index, usage, model, refreshes in changed_calls(run, edits, bill):
        call = run.calls[index]
        calls += usage is None
        input_tokens += call.usage.input_tokens - (usage.input_tokens if usage else 0)
        output_tokens += call.usage.output_tokens - (usage.output_tokens if usage else 0)
        usd += bill.usd(call) - _cost(call, usage, model, refreshes, bill)
    return Savings(calls, input_tokens, output_tokens, usd)


def worth(run: Run, edits: Iterable[Edit], bill: Bill) -> float:
    """The dollars saved, with typical rates standing in for unknown ones. For ranking, never for showing."""
    total = 0.0
    for index, usage, _, refreshes in changed_calls(run, edits, bill):
        call = run.calls[index]
        total += bill.weight(call, call.usage) - (bill.weight(call, usage) if usage else 0.0)
        if usage and refreshes:
            total -= refreshes * bill.weight(call, _refresh(usage), fees=False)
    return total


def _cost(call: Call, usage: Usage | None, model: str | None, refreshes: int, bill: Bill) -> float:
    if usage is None or not bill.is_priced(call):
        return 0.0
    if usage is call.usage and model is None:
        return bill.usd(call)
    upkeep = refreshes * bill.cost(call, _refresh(usage), fees=False) if refreshes else 0.0
    return bill.cost(call, usage, model) + upkeep


def _refresh(usage: Usage) -> Usage:
    """A request that only reads what a call goes on to find in the cache."""
    return Usage(usage.cache_read_tokens, cache_read_tokens=usage.cache_read_tokens)
