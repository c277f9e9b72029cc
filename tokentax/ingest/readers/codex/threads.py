"""Leave each call with the thread that made it. Forks and subagents repeat their source's calls under new times."""

from itertools import dropwhile, filterfalse
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.reader import Record
from tokentax.ingest.redaction import logged_id
from tokentax.table.records import Call, Run


class TokenCount(NamedTuple):
    """Where a call stands in its thread's running total. A fork's copy of the call has the same tokens."""

    tokens: tuple[int, int, int, int]
    """The input and output of the total, then those of the call."""
    turn_id: str | None


class CodexThread(Struct, frozen=True):
    """What one rollout holds of a thread."""

    run: Run
    source_id: str | None
    """The thread that this one was forked or spawned from, and whose history it may repeat."""
    counts: dict[str | None, TokenCount]
    """By call id."""


def source_of(meta: Record) -> tuple[str | None, bool]:
    """Return the id of the thread that a header descends from, and whether it does so as a subagent."""
    parent = meta.get("parent_thread_id") or _spawning_thread(meta)
    source = parent or meta.get("forked_from_id")
    is_subagent = bool(parent) or meta.get("thread_source") == "subagent"
    return logged_id(source), is_subagent


def _spawning_thread(meta: Record) -> Any:
    value: Any = meta
    for key in ("source", "subagent", "thread_spawn", "parent_thread_id"):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def own_runs(threads: list[CodexThread]) -> list[Run]:
    """Return each thread's run, without the side calls and the leading calls that one of its ancestors also has."""
    histories: dict[str, _ThreadHistory] = {}
    sources = {thread.source_id for thread in threads}
    for thread in threads:
        if thread.run.id in sources:
            histories.setdefault(thread.run.id, _ThreadHistory(thread.source_id)).add(thread)
    return [_without_inherited(thread, _ancestors(thread, histories)) for thread in threads]


class _ThreadHistory:
    """The calls of one thread, over all its files."""

    def __init__(self, source_id: str | None) -> None:
        self.source_id = source_id
        self._call_ids: set[str | None] = set()
        self._turn_ids: dict[tuple[int, ...], str | None] = {}

    def add(self, thread: CodexThread) -> None:
        """Take what one file holds of the thread."""
        self._call_ids.update(call.id for call in thread.run.billed_calls())
        self._turn_ids.update(thread.counts.values())

    def has(self, call: Call, count: TokenCount | None) -> bool:
        """Return whether a descendant's call is one of these.

        Equal counts prove a copy, unless the call has a turn and a reply of its own.
        """
        if call.id in self._call_ids:
            return True
        if count is None or count.tokens not in self._turn_ids:
            return False
        turn_id = self._turn_ids[count.tokens]
        in_another_turn = turn_id and count.turn_id and turn_id != count.turn_id
        return not (in_another_turn and (call.text or call.actions))


def _ancestors(thread: CodexThread, histories: dict[str, _ThreadHistory]) -> list[_ThreadHistory]:
    """Return the histories that a thread descends from, as far back as they were read."""
    ancestors: dict[str, _ThreadHistory] = {}
    source = thread.source_id
    while source in histories and source not in ancestors and source != thread.run.id:
        ancestors[source] = histories[source]
        source = histories[source].source_id
    return list(ancestors.values())


def _without_inherited(thread: CodexThread, ancestors: list[_ThreadHistory]) -> Run:
    def inherited(call: Call) -> bool:
        return any(history.has(call, thread.counts.get(call.id)) for history in ancestors)

    run = thread.run
    calls = tuple(dropwhile(inherited, run.calls))
    side_calls = tuple(filterfalse(inherited, run.side_calls))
    if len(calls) == len(run.calls) and len(side_calls) == len(run.side_calls):
        return run
    return replace(run, calls=calls, side_calls=side_calls)
