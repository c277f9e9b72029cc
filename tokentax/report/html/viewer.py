"""Choose the calls that the trace viewer holds, and encode them for its script within a size limit."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import msgspec

from tokentax.masking import printable
from tokentax.report.ci_logs import defuse_json
from tokentax.report.html.context import Context
from tokentax.report.show.run import RunView

_MAX_RUNS = 2000
_CALLS_OF_A_LONG_RUN = 800
_AROUND_A_CITED_CALL = 3
_MAX_ACTIONS = 40
_NAME_CHARS = 80


class Viewer(NamedTuple):
    data: str
    """JSON that is safe inside a script element."""
    runs: int
    calls: int


def viewer_of(context: Context, max_bytes: int) -> Viewer:
    """The cited calls come first. Then the dearest runs and the cited ones take turns, until the room is used up."""
    cited: dict[int, list[int]] = defaultdict(list)
    shelf = _Shelf(context, max_bytes)
    for link in context.links:
        cited[link.run].append(link.call - 1)
        shelf.keep(link.run, [link.call - 1])
    turns = chain.from_iterable(zip_longest(range(1, len(context.runs) + 1), list(cited)))
    for rank in list(dict.fromkeys(filter(None, turns)))[:_MAX_RUNS]:
        if shelf.full:
            break
        shelf.keep(rank, _worth_keeping(context, rank, cited.get(rank, [])))
    return shelf.viewer()


def _worth_keeping(context: Context, rank: int, cited: list[int]) -> Iterator[int]:
    """All of a run. Of a long one, the surroundings of its cited calls, its two ends and its dearest calls."""
    calls = list(context.runs[rank - 1].billed_calls())
    indices, quarter = range(len(calls)), _CALLS_OF_A_LONG_RUN // 4
    if len(calls) <= _CALLS_OF_A_LONG_RUN:
        yield from indices
        return
    for index in cited:
        yield from indices[max(0, index - _AROUND_A_CITED_CALL) : index + _AROUND_A_CITED_CALL + 1]
    yield from (*indices[: 2 * quarter], *indices[-quarter:])
    yield from nlargest(quarter, indices, key=lambda index: context.amount(calls[index]))


class _Kept(NamedTuple):
    view: RunView
    head: str
    calls: dict[int, str]


class _Shelf:
    """Encoded runs and calls. Each is quoted only once it is asked for, and counted at its size in the file."""

    def __init__(self, context: Context, max_bytes: int) -> None:
        self._context = context
        self._room = max_bytes
        self._kept: dict[int, _Kept] = {}
        self._agents = {run.id: found.agent.name for found in context.analyzer.agents for run in found.agent.runs}

    @property
    def full(self) -> bool:
        return self._room < 0

    def keep(self, rank: int, indices: Iterable[int]) -> None:
        if self.full:
            return
        kept = self._kept.get(rank) or self._open(rank)
        for index in indices:
            if index not in kept.calls and self._fits(text := _encoded(kept.view.call(index))):
                kept.calls[index] = text
                self._kept[rank] = kept
            if self.full:
                return

    def viewer(self) -> Viewer:
        runs = [
            f"[{kept.head},[{','.join(text for _, text in sorted(kept.calls.items()))}]]"
            for _, kept in sorted(self._kept.items())
        ]
        return Viewer(f"[{','.join(runs)}]", len(runs), sum(len(kept.calls) for kept in self._kept.values()))

    def _open(self, rank: int) -> _Kept:
        context, run = self._context, self._context.runs[rank - 1]
        view = RunView(context.analyzer, run, context.quoter)
        head = msgspec.structs.asdict(view.summary()) | {
            "rank": rank,
            "title": context.title(run),
            "agent": printable(self._agents[run.id], _NAME_CHARS),
            "parent": context.ranks.get(run.parent_id or ""),
            "outcome": {True: "succeeded", False: "failed", None: ""}[run.success],
        }
        text = _encoded(head)
        self._fits(f"[{text},[]]")
        return _Kept(view, text, {})

    def _fits(self, text: str) -> bool:
        self._room -= len(text.encode()) + 1
        return not self.full


def _encoded(value: object) -> str:
    text = json.dumps(_compact(msgspec.to_builtins(value)), ensure_ascii=False, separators=(",", ":"))
    return defuse_json(text).replace("<", "\\u003c")


def _compact(value: Any) -> Any:
    """Leaves out nulls, falses and empty lists, and ends a very long list with the number of items left out."""
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items() if not (item is None or item is False or item == ())}
    if isinstance(value, list | tuple):
        return [*map(_compact, value[:_MAX_ACTIONS]), *[len(value) - _MAX_ACTIONS] * (len(value) > _MAX_ACTIONS)]
    return float(f"{value:.6g}") if isinstance(value, float) else value
