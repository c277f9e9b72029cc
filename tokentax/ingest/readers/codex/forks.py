"""Leave each call with the thread that made it. Forks and subagents repeat their source's calls under new times."""

from collections import defaultdict

from tokentax.ingest.drafts import Call
from tokentax.ingest.readers.codex.rollout import Thread


def drop_inherited(threads: list[Thread]) -> None:
    """Remove the leading calls of each thread that one of its ancestors also has."""
    by_id = defaultdict(list)
    for thread in threads:
        by_id[thread.run.id].append(thread)
    histories = {thread_id: _History(copies) for thread_id, copies in by_id.items()}
    for thread in threads:
        ancestors: dict[str, _History] = {}
        source = thread.source_id
        while source in histories and source not in ancestors and source != thread.run.id:
            ancestors[source] = histories[source]
            source = by_id[source][0].source_id
        if ancestors:
            _drop(thread, list(ancestors.values()))


class _History:
    """The calls of one thread, over all its files."""

    def __init__(self, copies: list[Thread]) -> None:
        self._ids = {call.id for thread in copies for call in thread.run.billed_calls()}
        self._turns = {count.tokens: count.turn for thread in copies for count in thread.counts.values()}

    def has(self, call: Call, thread: Thread) -> bool:
        """Equal counts prove a copy, unless the call has a turn and a reply of its own."""
        count = thread.counts.get(call.id)
        if call.id in self._ids:
            return True
        if count is None or count.tokens not in self._turns:
            return False
        turn = self._turns[count.tokens]
        return not (turn and count.turn and turn != count.turn and (call.text or call.actions))


def _drop(thread: Thread, ancestors: list[_History]) -> None:
    def inherited(call: Call) -> bool:
        return any(history.has(call, thread) for history in ancestors)

    run = thread.run
    first_own = next((index for index, call in enumerate(run.calls) if not inherited(call)), len(run.calls))
    run.calls = run.calls[first_own:]
    run.side_calls = [call for call in run.side_calls if not inherited(call)]
