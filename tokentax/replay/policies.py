"""What a harness does to keep its context small. Each policy reacts to the edited prompt, not the logged one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from sys import maxsize

from msgspec import Struct

from tokentax.prompts.prompt import Prompt
from tokentax.prompts.segments import Segment, extensions
from tokentax.replay.state import State
from tokentax.table.records import Run

KEPT_RESULTS = 3
"""Clearing spares this many of the newest results."""
CLEARED_SHARE = 0.3
"""Clearing waits until this share of its threshold can go at once, since each batch breaks the cache."""


class CompactionCosts(Struct, frozen=True, gc=False):
    """What one compaction sets off."""

    instruction_tokens: int
    summary_cache_rate: float
    """How much of the conversation the request for a summary leaves unchanged, and so can find in the cache."""
    summary_tokens: int
    opening_tokens: int
    """The run's first prompt."""
    restart_tokens: int
    """How far above that the prompt starts again."""
    kept_share: float
    """The share of the history that stays word for word, on top of that."""
    cached_tokens: int
    """How much of the new prompt the cache still holds."""
    reorientation_tokens: int
    reorientation_calls: int
    reply_tokens: int
    """The output of each of those calls."""


@dataclass
class Compact:
    """Summarise the history whenever the prompt has reached a threshold."""

    threshold: int
    costs: CompactionCosts
    recounts_reasoning: bool = False
    """The reasoning from before the user last spoke counts towards the threshold, on top of the prompt."""
    count: int = 0
    """How often it has."""
    _recounted: int = 0
    _recounted_until: int = 0
    """The position of the first call whose reasoning may yet be added to that."""

    def stops(self, run: Run) -> Iterable[int]:
        if not self.recounts_reasoning:
            return ()
        return [index for index, call in enumerate(run.calls) if call.user_text is not None]

    def idle_below(self) -> int:
        return self.threshold - self._recounted

    def before_call(self, state: State) -> None:
        if self.recounts_reasoning:
            self._count_reasoning(state)
        if state.prompt.size + self._recounted >= self.threshold and not state.dropped:
            self._compact(state)

    def _count_reasoning(self, state: State) -> None:
        if not state.prompt.newest:
            self._recounted, self._recounted_until = 0, state.index
        if state.call.user_text is not None:
            for call in state.run.calls[self._recounted_until : state.index]:
                self._recounted += call.usage.reasoning_tokens
            self._recounted_until = state.index

    def _compact(self, state: State) -> None:
        prompt, costs = state.prompt, self.costs
        self._recounted, self._recounted_until = 0, state.index
        self.count += 1
        kept = round(costs.kept_share * max(0, prompt.size - costs.opening_tokens))
        prompt.unchanged = min(prompt.unchanged, round(costs.summary_cache_rate * prompt.size))
        prompt.add(costs.instruction_tokens)
        state.make_extra_call(costs.summary_tokens, short_lived=True)  # No later call reads what it writes.
        prompt.summarise(costs.opening_tokens + costs.restart_tokens + kept, costs.cached_tokens)
        unread = costs.reorientation_tokens
        for calls_left in range(costs.reorientation_calls, 0, -1):
            state.make_extra_call(costs.reply_tokens)
            prompt.add(unread // calls_left)
            unread -= unread // calls_left
        prompt.add(unread)


@dataclass
class Refetching:
    """Has the agent fetch again, in a call of its own, an even share of the results that a policy cuts."""

    rate: float
    reply_tokens: int
    _due: float = 0.5

    def after_cut(self, tokens: int, state: State) -> None:
        self._due += self.rate
        if self._due >= 1:
            self._due -= 1
            state.make_extra_call(self.reply_tokens)
            state.prompt.add(self.reply_tokens + tokens)


@dataclass
class CapResults:
    """Cut each new result down to a size."""

    cap: int
    refetching: Refetching
    by_tool: Mapping[str, int | None] = field(default_factory=dict)
    """The tools that are cut at a larger size, or with None not at all."""

    def __post_init__(self) -> None:
        self._cuts: list[int] = []

    def stops(self, run: Run) -> Iterable[int]:
        return [index for index, added in enumerate(extensions(run)) if sum(added.sizes) > self.cap]

    def idle_below(self) -> int:
        return maxsize

    def before_call(self, state: State) -> None:
        prompt = state.prompt
        for position in range(prompt.newest, len(prompt.sizes)):
            segment, size = prompt.segments[position], prompt.sizes[position]
            if size <= self.cap or segment.kind != "result" or segment.action is None:
                continue
            cap = self.by_tool.get(segment.action.tool, self.cap)
            if cap is not None and size > cap:
                self._cuts.append(size - cap)
                prompt.resize(position, cap)
        while self._cuts and not state.dropped:
            self.refetching.after_cut(self._cuts.pop(), state)


@dataclass
class ClearResults:
    """Empty all but the newest results, in one batch, whenever the prompt is past a threshold."""

    threshold: int
    refetching: Refetching

    def __post_init__(self) -> None:
        self._segments: list[Segment] = []
        self._seen = 0
        self._results: list[int] = []
        """The positions, among the first `_seen` of `_segments`, of the results that it has not cleared."""

    def stops(self, run: Run) -> Iterable[int]:
        return ()

    def idle_below(self) -> int:
        return self.threshold + 1

    def before_call(self, state: State) -> None:
        prompt = state.prompt
        if prompt.size <= self.threshold or state.dropped:
            return
        self._find_results(prompt)
        old = self._results[:-KEPT_RESULTS]
        sizes = [prompt.sizes[position] for position in old]
        if sum(sizes) < CLEARED_SHARE * self.threshold:
            return
        del self._results[:-KEPT_RESULTS]
        prompt.empty([position for position in old if prompt.sizes[position]])
        for size in filter(None, sizes):
            self.refetching.after_cut(size, state)

    def _find_results(self, prompt: Prompt) -> None:
        if prompt.segments is not self._segments:
            self._segments, self._seen, self._results = prompt.segments, 0, []
        for position in range(self._seen, len(prompt.segments)):
            if prompt.segments[position].kind == "result":
                self._results.append(position)
        self._seen = len(prompt.segments)
