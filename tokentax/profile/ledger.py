"""What each segment of a run's prompts cost, over all the calls that read it.

A call's price is laid along its prompt as the cache served it: reads first, then writes, then the uncached tail. So a
miss is charged to the segments that were paid for again.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from tokentax.prices import Bill, CostParts
from tokentax.prompts.prompt import Prompt
from tokentax.prompts.segments import Segment, extensions
from tokentax.prompts.terms import reread_tokens
from tokentax.table.records import Action, Call, Run, Usage


class Cost(Struct, gc=False):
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


class Entry(Struct, frozen=True, gc=False):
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
        for segment in extension.segments:
            entry = Entry(segment, index, Cost())
            entries.append(entry)
            held.append(entry)

        parts = bill.parts(call)
        _charge_reread(usd, reread, parts, call.usage)
        tokens.add(0, reread, 1)
        _charge_new(held, prompt.sizes, reread, parts, call.usage)
    settle()
    return entries


def result_costs(run: Run, bill: Bill) -> dict[Action, Cost]:
    """Return what each result cost over the rest of its run. One that no call read cost nothing."""
    costs: dict[Action, Cost] = defaultdict(Cost)
    for entry in ledger(run, bill):
        if entry.segment.kind == "result" and entry.segment.action:
            costs[entry.segment.action].add(entry.cost)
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
            charges.append(charge if charge > 0 else 0.0)
        return charges


def _charge_reread(readings: _Readings, reread: int, parts: CostParts, usage: Usage) -> None:
    """Charge the part of a prompt that is read again, cut where its price changes."""
    start, usd_to_start = 0, 0.0
    for end in (usage.cache_read_tokens, usage.cache_read_tokens + usage.cache_write_tokens, reread):
        if end > reread:
            end = reread
        if end > start:
            usd_to_end = parts.up_to(end, usage)
            readings.add(start, end, (usd_to_end - usd_to_start) / (end - start))
            start, usd_to_start = end, usd_to_end


def _charge_new(held: Sequence[Entry], sizes: Sequence[int], reread: int, parts: CostParts, usage: Usage) -> None:
    """Charge the end of a prompt, which the call before had not read."""
    position, end = len(held), usage.input_tokens
    usd_to_end = parts.up_to(end, usage)
    while position and end > reread:
        position -= 1
        start = end - sizes[position]
        if start < reread:
            start = reread
        usd_to_start = parts.up_to(start, usage)
        cost = held[position].cost
        cost.first_usd += usd_to_end - usd_to_start
        cost.input_tokens += end - start
        end, usd_to_end = start, usd_to_start
