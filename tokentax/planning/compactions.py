"""The compactions that a log shows: what each set off, and the edits that undo it."""

from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from tokentax.prompts.terms import pause_s
from tokentax.replay.edits import AddTokens, DropCall, Edit, UndoCompaction
from tokentax.table.growth import follows_summary, is_followed, result_tokens_after
from tokentax.table.records import Call, Run
from tokentax.tokens import CHARS_PER_TOKEN

GROWTH_CALLS = 20
"""Re-orientation shows in the growth of this many calls."""
READING_CALLS = 30
"""And in how many of this many only read."""
_UNCLEAR_SHARE = 0.25
"""Where more of the calls than this have an unknown effect, such as scripts, they hide too many reads."""


class LoggedCompaction(NamedTuple):
    run: Run
    position: int
    """That of the call after it."""
    exchange_tokens: int
    """The last reply and its results, which no logged prompt holds."""
    summary_call: Call | None

    @property
    def size_before(self) -> int:
        return self.run.calls[self.position - 1].usage.input_tokens + self.exchange_tokens

    @property
    def next_call(self) -> Call:
        return self.run.calls[self.position]

    def extra_growth(self) -> int | None:
        """Return how much more the prompt grew just after it than just before. None if either side is too short."""
        before, after = self._sides(GROWTH_CALLS + 1)
        if not before:
            return None
        return _growth(after) - _growth(before)

    def extra_reads(self) -> int | None:
        """Return how many more calls only read just after it than just before. None if the log cannot tell."""
        before, after = self._sides(READING_CALLS)
        if not before or sum(map(_may_read, (*before, *after))) > _UNCLEAR_SHARE * 2 * READING_CALLS:
            return None
        return sum(map(_only_reads, after)) - sum(map(_only_reads, before))

    def undoing(self, tokens: int, calls: int) -> Iterator[Edit]:
        """Yield the edits that undo it, and that take out this much re-orientation as far as the next calls hold it."""
        run = self.run
        yield UndoCompaction(self.position, self.exchange_tokens, self.summary_call)
        followed = takewhile(lambda index: is_followed(run, index), range(self.position, len(run.calls)))
        for index in islice(followed, READING_CALLS):
            if calls and (_only_reads(run.calls[index]) or _may_read(run.calls[index])):
                calls -= 1
                yield DropCall(index, keep_reply=True)
            growth = _growth(run.calls[index : index + 2])
            taken = min(tokens, max(0, growth // 2))
            if taken:
                tokens -= taken
                yield AddTokens(index + 1, -taken)

    def _sides(self, length: int) -> tuple[Sequence[Call], Sequence[Call]]:
        """Return this many calls on each side of it, or none if a reset or an end of the run comes first."""
        calls, position = self.run.calls, self.position
        before, after = calls[max(0, position - length) : position], calls[position : position + length]
        if len(before) + len(after) < 2 * length or any(call.reset for call in (*before[1:], *after[1:])):
            return (), ()
        return before, after


def logged_compactions(run: Run) -> list[LoggedCompaction]:
    """Return the compactions that put a summary in place of the run's history."""
    found = []
    unmatched = [call for call in run.side_calls if call.purpose == "compaction"]
    for index in range(1, len(run.calls)):
        if follows_summary(run, index):
            last, call = run.calls[index - 1], run.calls[index]
            results = sum(result_tokens_after(run, index - 1).values())
            exchange = last.usage.output_tokens + results + call.user_chars // CHARS_PER_TOKEN
            found.append(LoggedCompaction(run, index, exchange, _take_summary_call(unmatched, last, call)))
    return found


def _take_summary_call(unmatched: list[Call], last: Call, following: Call) -> Call | None:
    """Take the first side call that the log's times do not put before the one call or after the other.

    Undoing the compaction takes that call off the bill, so one that was made at another time is left on it.
    """
    for call in unmatched:
        if not pause_s(call, last) and not pause_s(following, call):
            unmatched.remove(call)
            return call
    return None


def _growth(calls: Sequence[Call]) -> int:
    return calls[-1].usage.input_tokens - calls[0].usage.input_tokens


def _only_reads(call: Call) -> bool:
    return bool(call.actions) and all(action.effect == "read" for action in call.actions)


def _may_read(call: Call) -> bool:
    return any(action.effect == "unknown" for action in call.actions)
