"""Reprice a run after edits and policies. Every saving that tokentax reports is worked out here."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from tokentax.prices import Bill
from tokentax.replay.edits import Edit
from tokentax.replay.state import Policy
from tokentax.replay.walk import EditedCall, Walk
from tokentax.table.records import Run, Usage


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


def replay(run: Run, edits: Iterable[Edit], bill: Bill, policies: Sequence[Policy] = ()) -> list[Replayed]:
    """The edited run, with one entry for each of `run.calls`. Its cost includes the extra calls made just before it."""
    replayed = {call: Replayed(call.usage, bill.usd(call)) for call in run.calls}
    for edited in Walk(run, edits, bill, policies):
        if edited.call in replayed:
            replayed[edited.call] = Replayed(edited.usage, _cost(edited, bill))
    return list(replayed.values())


def savings(run: Run, edits: Iterable[Edit], bill: Bill, policies: Sequence[Policy] = ()) -> Savings:
    calls = input_tokens = output_tokens = 0
    usd = 0.0
    for edited in Walk(run, edits, bill, policies):
        logged, usage = edited.call.usage, edited.usage
        input_tokens += logged.input_tokens
        output_tokens += logged.output_tokens
        if usage is None:
            calls += 1
        else:
            input_tokens -= usage.input_tokens
            output_tokens -= usage.output_tokens
        for extra in edited.extra_calls:
            calls -= 1
            input_tokens -= extra.input_tokens
            output_tokens -= extra.output_tokens
        usd += bill.usd(edited.call) - _cost(edited, bill)
    return Savings(calls, input_tokens, output_tokens, usd)


def saved_usd(run: Run, edits: Iterable[Edit], bill: Bill, policies: Sequence[Policy] = ()) -> float:
    """The dollars of `savings`."""
    usd, costs = 0.0, bill.costs
    for edited in Walk(run, edits, bill, policies):
        usd += costs.get(edited.call, 0.0) - _cost(edited, bill)
    return usd


def worth(run: Run, edits: Iterable[Edit], bill: Bill) -> float:
    """The dollars saved, with typical rates standing in for unknown ones. For ranking, never for showing."""
    total = 0.0
    for edited in Walk(run, edits, bill):
        call, usage = edited.call, edited.usage
        total += bill.weight(call, call.usage) - (bill.weight(call, usage) if usage else 0.0)
        for extra in edited.extra_calls:
            total -= bill.weight(call, extra, fees=False)
    return total


def _cost(edited: EditedCall, bill: Bill) -> float:
    call, usage, model = edited.call, edited.usage, edited.model
    if usage is None or call not in bill.costs:
        return 0.0
    usd = bill.costs[call] if usage is call.usage and model is None else bill.cost(call, usage, model)
    for extra in edited.extra_calls:
        usd += bill.cost(call, extra, model, fees=False)
    return usd
