"""The prompt of an edited run, kept in step with the logged one so that a logged position can be found in it."""

from collections.abc import Sequence
from sys import maxsize

from msgspec.structs import replace

from tokentax.prompts.segments import Extension, Segment

BLOCK_TOKENS = 128
"""Providers round cache reads down to a block, so a read that stops this close to a point has reached it."""

_INSERTED = Segment("unexplained", 0)


class Prompt:
    """Segments with their edited sizes. `prefix_change` is added to the prefix each time that the prompt restarts."""

    __slots__ = ("_edited_until", "_logged_size", "newest", "prefix_change", "segments", "size", "sizes", "unchanged")

    def __init__(self) -> None:
        self.prefix_change = 0
        self.segments: list[Segment] = []
        """It is the same list for as long as they keep their positions."""
        self.sizes: list[int] = []
        self.size = 0
        self.newest = 0
        """The position of the first segment that came with this call."""
        self.unchanged = maxsize
        """How many tokens come before the first edit that no call has sent yet."""
        self._logged_size = 0
        self._edited_until = -1
        """Where, in the logged prompt, the last edit ends."""

    @property
    def is_as_logged(self) -> bool:
        return self._edited_until < 0

    @property
    def shift(self) -> int:
        """How many more tokens it has than the logged prompt."""
        return self.size - self._logged_size

    def is_past_edits(self, logged_position: int) -> bool:
        """Return whether no edit lies beyond a position of the logged prompt, so that it only moves by `shift`."""
        return logged_position + BLOCK_TOKENS >= self._edited_until

    def extend(self, extension: Extension, logged_size: int) -> None:
        """Go on to the next logged call, whose prompt has this size."""
        if extension.restarts:
            self.restart(list(extension.segments))
            return
        if extension.kept is not None:
            self._thin(extension.kept, extension.thinned_to)
        self.newest = len(self.segments)
        self.segments += extension.segments
        self.sizes += extension.sizes
        self.size += logged_size - self._logged_size
        self._logged_size = logged_size

    def grow(self, extensions: Sequence[Extension], logged_size: int) -> None:
        """Go on over logged calls that only add segments, to the last of them, whose prompt has this size."""
        segments, sizes = self.segments, self.sizes
        for extension in extensions[:-1]:
            segments += extension.segments
            sizes += extension.sizes
        self.extend(extensions[-1], logged_size)

    def restart(self, segments: list[Segment]) -> None:
        """Hold these logged segments, of which the first is the prefix, and nothing else."""
        self.segments = segments
        self.sizes = [segment.tokens for segment in segments]
        self._logged_size = sum(self.sizes)
        self.sizes[0] = max(0, self.sizes[0] + self.prefix_change)
        self.size = sum(self.sizes)
        self.newest = 0
        self.unchanged = maxsize
        self._edited_until = 0 if self.prefix_change else -1

    def add(self, tokens: int) -> None:
        """Put tokens at the end or, for a negative number, take them off it."""
        if tokens > 0:
            self._note_edit(self.size, self._logged_size)
            self.segments.append(_INSERTED)
            self.sizes.append(tokens)
            self.size += tokens
        elif tokens < 0:
            excess, position = min(-tokens, self.size), len(self.sizes)
            self.size -= excess
            self._note_edit(self.size, self._logged_size)
            while excess:
                position -= 1
                taken = min(excess, self.sizes[position])
                self.sizes[position] -= taken
                excess -= taken

    def resize(self, position: int, tokens: int) -> None:
        """Rewrite one segment. The cache can serve nothing from there on."""
        start = self.size - sum(self.sizes[position:])
        self._note_edit(start, self._logged_size)
        self.size += tokens - self.sizes[position]
        self.sizes[position] = tokens

    def empty(self, positions: Sequence[int]) -> None:
        """Rewrite these segments, which are in order, as nothing."""
        if positions:
            self.resize(positions[0], 0)
        for position in positions[1:]:
            self.size -= self.sizes[position]
            self.sizes[position] = 0

    def summarise(self, size: int, cached: int) -> None:
        """Put a summary in place of the history. `size` is the new prompt's, and `cached` what a cache has of it.

        Both are as they would be with the logged prefix.
        """
        prefix = min(self.segments[0].tokens, size)
        self.restart([Segment("prefix", prefix), Segment("summary", self._logged_size - prefix)])
        self.resize(1, size - prefix)
        self.unchanged = max(0, cached + self.prefix_change)

    def keep_history(self, logged_size: int, exchange_tokens: int) -> None:
        """Go on to a call that the log shows after a compaction, as if there had been none.

        The history takes the middle of the logged summary, so it is lost only to a logged miss before that point.
        """
        prefix, summary = self.segments[0], max(0, logged_size - self.segments[0].tokens)
        history = [replace(segment, tokens=0) for segment in self.segments[1:]]
        halves = Segment("unexplained", summary // 2), Segment("unexplained", summary - summary // 2)
        self.segments = [prefix, halves[0], *history, halves[1]]
        self.sizes = [self.sizes[0], 0, *self.sizes[1:], exchange_tokens]
        self.newest = len(self.segments) - 1
        self.size += exchange_tokens
        self._logged_size = self._edited_until = logged_size

    def find(self, logged_position: int) -> int:
        """Return where a position of the logged prompt lies in this one. An edit lies at the start of its segment."""
        if not logged_position:
            return 0
        logged_end, end, position = self._logged_size, self.size, len(self.sizes)
        reached = logged_position + BLOCK_TOKENS
        if reached < self._edited_until:
            while logged_end > reached:
                position -= 1
                tokens, size = self.segments[position].tokens, self.sizes[position]
                if logged_end - tokens < logged_position:
                    return end - min(size, logged_end - logged_position)
                logged_end, end = logged_end - tokens, end - size
        found = end - logged_end + logged_position
        return found if found > 0 else 0

    def _note_edit(self, start: int, logged_end: int) -> None:
        if start < self.unchanged:
            self.unchanged = start
        self._edited_until = logged_end

    def _thin(self, kept: int, thinned_to: int) -> None:
        """Shrink evenly what follows the first `kept` logged tokens. A summary keeps its edited size."""
        rest = self._logged_size - kept
        if rest <= 0:
            return
        first, end = len(self.segments), self._logged_size
        while end > kept:
            first -= 1
            end -= self.segments[first].tokens
        thinned_end = end
        for position, segment in enumerate(self.segments[first:], first):
            end += segment.tokens
            start, thinned_end = thinned_end, kept + (end - kept) * thinned_to // rest
            size, tokens = self.sizes[position], thinned_end - start
            if not segment.tokens:
                self.sizes[position] = size * thinned_to // rest
            elif segment.kind != "summary" or size == segment.tokens:
                self.sizes[position] = size * tokens // segment.tokens
            self.segments[position] = Segment(segment.kind, tokens, segment.action)
        self.size = sum(self.sizes)
        self._logged_size = kept + thinned_to
        self._edited_until = min(self._edited_until, self._logged_size)
