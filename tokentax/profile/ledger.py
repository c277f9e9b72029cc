"""What each segment of a run's prompts cost, over all the calls that read it.

A call's price is laid along its prompt as the cache served it: reads first, then writes, then the uncached tail. So a
miss is charged to the segments that were paid for again.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from tokentax.prices import Bill, CostParts
from tokentax.prompts.prompt import Prompt
from tokentax.prompts.segments import Segment, extensions
from tokentax.prompts.terms import reread_tokens
from tokentax.table.records import Action, Call, Run, Usage


@dataclass(slots=True)
class Cost:
    """What some tokens cost when they were new, and when later calls read them again."""

    first_usd: float = 0.0
    reread_usd: float = 0.0
    input_tokens: float = 0.0
    """As billed: once for each call that read them."""
    output_tokens: float = 0.0

    @property
    def usd(self) -> float:
        return self.first_usd + self.reread_usd

    def add(self, other: "Cost") -> None:
        self.first_usd += other.first_usd
        self.reread_usd += other.reread_usd
        self.input_tokens += other.input_tokens
        self.output_tokens += other.output_tokens

    def share(self, part: float) -> "Cost":
        """Return this fraction of the cost."""
        return Cost(self.first_usd * part, self.reread_usd * part, self.input_tokens * part, self.output_tokens * part)


class Entry(NamedTuple):
    """A segment, as it was when it came, and what it went on to cost."""

    segment: Segment
    call: int
    """The position in `Run.calls` of the first call that read it."""
    cost: Cost


def call_cost(call: Call, bill: Bill) -> Cost:
    """Return a whole call as one cost, for where it is not split."""
    return Cost(bill.usd(call), 0.0, call.usage.input_tokens, call.usage.output_tokens)


def ledger(run: Run, bill: Bill) -> list[Entry]:
    """Return an entry for each segment of a run. They add up to what its conversation's prompts cost."""
    entries: list[Entry] = []
    held: list[Entry] = []
    prompt, usd, tokens = Prompt(), _Readings(), _Readings()

    def settle() -> None:
        """Charge the re-reads so far, before segments move."""
        for entry, spent, read in zip(held, usd.settle(prompt.sizes), tokens.settle(prompt.sizes), strict=True):
            entry.cost.reread_usd += spent
            entry.cost.input_tokens += read

    for index, (extension, reread) in enumerate(zip(extensions(run), reread_tokens(run.calls), strict=True)):
        call = run.calls[index]
        if extension.restarts or extension.kept is not None:
            settle()
        if extension.restarts:
            held.clear()
        prompt.extend(extension, call.usage.input_tokens)
        added = [Entry(segment, index, Cost()) for segment in extension.segments]
        entries += added
        held += added

        parts = bill.parts(call)
        for start, end in _stretches(call.usage, reread):
            usd.add(start, end, (parts.up_to(end, call.usage) - parts.up_to(start, call.usage)) / (end - start))
        tokens.add(0, reread, 1)
        _charge_new(held, prompt.sizes, reread, parts, call.usage)
    settle()
    return entries


def result_costs(run: Run, bill: Bill) -> dict[Action, Cost]:
    """Return what each result cost over the rest of its run. One that no call read cost nothing."""
    costs: dict[Action, Cost] = defaultdict(Cost)
    for segment, _, cost in ledger(run, bill):
        if segment.kind == "result" and segment.action:
            costs[segment.action].add(cost)
    return costs


class _Readings:
    """Rates along a prompt whose segments stay in place, added up over many calls without visiting each segment."""

    def __init__(self) -> None:
        self._drops: dict[int, float] = defaultdict(float)
        """By position, how much the rate for a token falls there."""

    def add(self, start: int, end: int, rate: float) -> None:
        self._drops[start] -= rate
        self._drops[end] += rate

    def settle(self, sizes: Sequence[int]) -> list[float]:
        """Return what each of the prompt's segments has run up, and start again from nothing."""
        ahead = sorted(self._drops.items(), reverse=True)
        self._drops.clear()
        charges = []
        rate, end = 0.0, 0
        for size in sizes:
            end += size
            charge = rate * size
            while ahead and ahead[-1][0] < end:
                position, drop = ahead.pop()
                rate -= drop
                charge -= drop * (end - position)
            charges.append(max(0.0, charge))
        return charges


def _stretches(usage: Usage, reread: int) -> list[tuple[int, int]]:
    """Cut the part of a prompt that is read again where its price changes."""
    stored = usage.cache_read_tokens + usage.cache_write_tokens
    return list(pairwise(sorted({0, min(usage.cache_read_tokens, reread), min(stored, reread), reread})))


def _charge_new(held: Sequence[Entry], sizes: Sequence[int], reread: int, parts: CostParts, usage: Usage) -> None:
    """Charge the end of a prompt, which the call before had not read."""
    end = usage.input_tokens
    for entry, size in zip(reversed(held), reversed(sizes), strict=True):
        if end <= reread:
            return
        start = max(reread, end - size)
        entry.cost.first_usd += parts.up_to(end, usage) - parts.up_to(start, usage)
        entry.cost.input_tokens += end - start
        end = start
