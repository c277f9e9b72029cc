"""Work out each prompt of an edited run: its size, and how much of it the provider's cache holds."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from tokentax.prices import Bill
from tokentax.replay.edits import AddOutput, AddTokens, ChangeModel, DropCall, Edit, FillCache, ResizePrefix, WarmCache
from tokentax.table.growth import resent_tokens
from tokentax.table.records import Call, Run, Usage

CACHE_BLOCK_TOKENS = 128
"""Providers round cache reads down to a block, so a read that stops this close to a point has reached it."""


Change = tuple[int, Usage | None, str | None, int]
"""A call's position, its new usage (None if dropped), its new model if any, and the cache refreshes that it needs."""


def changed_calls(run: Run, edits: Iterable[Edit], bill: Bill) -> Iterator[Change]:
    """The calls that the edits reach, in order. The rest of the run is not visited."""
    plan = _Plan(run, edits)
    context = _Context(plan.prefix, bill)
    edited = {*plan.dropped, *plan.added, *plan.output, *plan.models, *plan.warm, *plan.filled}
    stops = sorted(edited)
    positions = iter(range(len(run.calls)))
    for index in positions:
        call = run.calls[index]
        if call.reset:
            context = _Context(plan.prefix, bill)
        if index not in edited:
            usage = context.send(call)
            if usage is not call.usage:
                yield index, usage, None, 0
            elif (passed := bisect_right(stops, index)) == len(stops):
                return
            elif not context.elsewhere and (gap := stops[passed] - index - 2) > 0:
                next(islice(positions, gap, gap), None)  # Nothing differs until the call before the next edit.
            continue
        context.add(plan.added.get(index, 0), call)
        if index in plan.dropped:
            context.bypassed.append(call)
            yield index, None, None, 0
            continue
        if model := plan.models.get(index):
            usage = context.send_elsewhere(call, model)
        else:
            usage = context.send(call, warm=index in plan.warm, fill=index in plan.filled)
        if more := plan.output.get(index):
            usage = replace(usage, output_tokens=usage.output_tokens + more)
        yield index, usage, model, plan.warm.get(index, 0)


class _Plan:
    """Edits, sorted by kind and looked up by call."""

    def __init__(self, run: Run, edits: Iterable[Edit]) -> None:
        self.dropped: set[int] = set()
        self.warm: dict[int, int] = {}
        self.filled: set[int] = set()
        self.models: dict[int, str] = {}
        self.added: dict[int, int] = defaultdict(int)
        self.output: dict[int, int] = defaultdict(int)
        self.prefix = 0
        for edit in edits:
            match edit:
                case DropCall(index, keep_reply) if index not in self.dropped:
                    self.dropped.add(index)
                    self.added[index + 1] -= 0 if keep_reply else resent_tokens(run, index)
                case AddTokens(index, tokens):
                    self.added[index] += tokens
                case AddOutput(index, tokens):
                    self.output[index] += tokens
                case ResizePrefix(tokens):
                    self.prefix += tokens
                case ChangeModel(index, model):
                    self.models[index] = model
                case WarmCache(index, refreshes):
                    self.warm[index] = refreshes
                case FillCache(index):
                    self.filled.add(index)


class _Context:
    """The state of the prompt and the cache between two compactions."""

    def __init__(self, prefix: int, bill: Bill) -> None:
        self.bill = bill
        self.bypassed: list[Call] = []
        """The calls since `last` that no longer reach its model."""
        self.last: Call | None = None
        self.last_size = 0
        self.elsewhere: dict[str, tuple[Call, int]] = {}
        """The last call sent to each other model, with the size of its prompt."""
        # Each change to the prompt: where it sits in the logged prompt, and the sum of all changes up to it.
        self.offsets = [0]
        self.sums = [prefix]
        self.changes_sent = 1

    def add(self, tokens: int, call: Call) -> None:
        if tokens:
            self.offsets.append(max(self.offsets[-1], call.usage.input_tokens))
            self.sums.append(self.sums[-1] + tokens)

    def send(self, call: Call, warm: bool = False, fill: bool = False) -> Usage:
        """The call's usage in the edited run."""
        usage, change, changes = call.usage, self.sums[-1], len(self.sums)
        size = max(0, usage.input_tokens + change)
        if warm or fill:
            usage = self._cached(call, size, self.last_size if warm and self.last else self._readable(call), None)
        elif self.bypassed or changes > 1 or change:
            read, settled = usage.cache_read_tokens, changes == self.changes_sent and not self.bypassed
            if settled and read > -change and read > 0 and read + CACHE_BLOCK_TOKENS >= self.offsets[-1]:
                # The common case, kept quick: every change lies in the part that this call read from the cache.
                usage = replace(usage, input_tokens=size, cache_read_tokens=read + change)
            else:
                usage = self._resized(call, size, min(size, self._readable(call)))
        self.bypassed.clear()
        self.last, self.last_size, self.changes_sent = call, size, changes
        return usage

    def send_elsewhere(self, call: Call, model: str) -> Usage:
        size = max(0, call.usage.input_tokens + self.sums[-1])
        self.bypassed.append(call)
        if not call.usage.cache_read_tokens + call.usage.cache_write_tokens:
            return Usage(size, call.usage.output_tokens, reasoning_tokens=call.usage.reasoning_tokens)
        last, left = self.elsewhere.get(model, (call, 0))
        if not call.usage.cache_read_tokens or self._lapses(last, call, (last, call), model):
            left = 0
        self.elsewhere[model] = call, size
        return self._cached(call, size, left, model)

    def _readable(self, call: Call) -> int:
        """How much of the edited prompt the cache holds. A miss that a bypassed call logged falls to this call."""
        reach = call.usage.cache_read_tokens
        for each in self.bypassed:
            reach = min(reach, each.usage.cache_read_tokens)
        if not reach or (self.bypassed and self._expired(call)):
            return 0
        changes = bisect_right(self.offsets, reach + CACHE_BLOCK_TOKENS, hi=self.changes_sent)
        read = max(0, reach + self.sums[changes - 1])
        changed_since = self.bypassed or len(self.sums) > self.changes_sent
        return min(read, self.last_size) if self.last and changed_since else read

    def _expired(self, call: Call) -> bool:
        """Whether the cache lapses once the bypassed calls no longer keep it alive."""
        return self.last is not None and self._lapses(self.last, call, (self.last, *self.bypassed, call), None)

    def _lapses(self, last: Call, call: Call, writers: Iterable[Call], model: str | None) -> bool:
        """Whether the gap between two calls outlasts the lifetime that the writers chose."""
        terms = self.bill.cache_terms(call, model)
        if terms is None or last.time is None or call.time is None:
            return False
        long = any(each.usage.long_write_tokens for each in writers)
        lifetime = terms.long_lifetime_s if long else terms.lifetime_s
        return lifetime is not None and call.time - last.time > lifetime

    def _resized(self, call: Call, size: int, read: int) -> Usage:
        """What is not read is written where the log shows writes, less the tail that this call sent uncached."""
        usage = call.usage
        writer = usage if usage.cache_write_tokens else None
        if self.bypassed and not writer:
            writer = next((each.usage for each in self.bypassed if each.usage.cache_write_tokens), None)
        written = max(0, size - read - usage.fresh_tokens) if writer else 0
        long = round(written * writer.long_write_tokens / writer.cache_write_tokens) if writer else 0
        return Usage(size, usage.output_tokens, read, written, long, usage.reasoning_tokens)

    def _cached(self, call: Call, size: int, left: int, model: str | None) -> Usage:
        """The usage of a call that reads `left` tokens from the cache and stores the rest, on the model's terms."""
        usage = call.usage
        terms = self.bill.cache_terms(call, model)
        if terms is None or size < terms.min_prefix_tokens:
            return Usage(size, usage.output_tokens, reasoning_tokens=usage.reasoning_tokens)
        read = min(size, left) if left >= terms.min_prefix_tokens else 0
        written = size - read if terms.charges_writes else 0
        long = written if usage.long_write_tokens else 0
        return Usage(size, usage.output_tokens, read, written, long, usage.reasoning_tokens)
