"""Choose the calls that the trace viewer holds, and encode them for its script within a size limit."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import nlargest
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import msgspec

from tokentax.report import phrases
from tokentax.report.ci_logs import defuse_json
from tokentax.report.html.context import PageContext
from tokentax.report.quoting import name_text
from tokentax.report.run_view import RunView

_MAX_RUNS = 2000
_CALLS_OF_A_LONG_RUN = 800
_AROUND_A_CITED_CALL = 3
_MAX_ACTIONS = 40


class Viewer(NamedTuple):
    """The viewer's data, and how many runs and calls it holds."""

    data: str
    """JSON that is safe inside a script element."""
    runs: int
    calls: int


def viewer_of(context: PageContext, max_bytes: int) -> Viewer:
    """Fill the viewer: the cited calls first, then the dearest runs and the cited ones by turns, while they fit."""
    cited: dict[int, list[int]] = defaultdict(list)
    builder = _ViewerBuilder(context, max_bytes)
    for link in context.links:
        cited[link.run].append(link.call - 1)
        builder.keep(link.run, [link.call - 1])
    alternating = chain.from_iterable(zip_longest(context.ranks.values(), cited))
    ranks = list(dict.fromkeys(filter(None, alternating)))
    for rank in ranks[:_MAX_RUNS]:
        if builder.full:
            break
        builder.keep(rank, _worth_keeping(context, rank, cited.get(rank, [])))
    return builder.viewer()


def _worth_keeping(context: PageContext, rank: int, cited: list[int]) -> Iterator[int]:
    """Yield all of a run's calls. Of a long run: those around its cited calls, its two ends and its dearest."""
    calls = list(context.runs[rank - 1].billed_calls())
    indices, quarter = range(len(calls)), _CALLS_OF_A_LONG_RUN // 4
    if len(calls) <= _CALLS_OF_A_LONG_RUN:
        yield from indices
        return
    for index in cited:
        yield from indices[max(0, index - _AROUND_A_CITED_CALL) : index + _AROUND_A_CITED_CALL + 1]
    yield from (*indices[: 2 * quarter], *indices[-quarter:])
    yield from nlargest(quarter, indices, key=lambda index: context.amount(calls[index]))


class _KeptRun(NamedTuple):
    view: RunView
    head: str
    calls: dict[int, str]


class _ViewerBuilder:
    """Collects encoded runs and calls. Each is quoted when it is asked for, and counted at its size in the file."""

    def __init__(self, context: PageContext, max_bytes: int) -> None:
        self._context = context
        self._room = max_bytes
        self._kept: dict[int, _KeptRun] = {}

    @property
    def full(self) -> bool:
        return self._room < 0

    def keep(self, rank: int, indices: Iterable[int]) -> None:
        """Add these calls of a run, until the room is used up."""
        if self.full:
            return
        kept = self._kept.get(rank) or self._open(rank)
        for index in indices:
            if index in kept.calls:
                continue
            text = _encoded(kept.view.call(index))
            self._spend(text)
            if self.full:
                return
            kept.calls[index] = text
            self._kept[rank] = kept

    def viewer(self) -> Viewer:
        runs = []
        calls = 0
        for _, kept in sorted(self._kept.items()):
            texts = ",".join(text for _, text in sorted(kept.calls.items()))
            runs.append(f"[{kept.head},[{texts}]]")
            calls += len(kept.calls)
        return Viewer(f"[{','.join(runs)}]", len(runs), calls)

    def _open(self, rank: int) -> _KeptRun:
        context, run = self._context, self._context.runs[rank - 1]
        view = RunView(context.analyzer, run, context.quoter)
        head = msgspec.structs.asdict(view.summary()) | {
            "rank": rank,
            "title": context.title(run),
            "agent": name_text(context.analyzer.agent_names[run.id]),
            "parent": context.ranks.get(run.parent_id or ""),
            "outcome": phrases.OUTCOMES[run.success],
        }
        text = _encoded(head)
        self._spend(f"[{text},[]]")
        return _KeptRun(view, text, {})

    def _spend(self, text: str) -> None:
        self._room -= len(text.encode()) + 1


def _encoded(value: object) -> str:
    text = json.dumps(_compact(msgspec.to_builtins(value)), ensure_ascii=False, separators=(",", ":"))
    return defuse_json(text).replace("<", "\\u003c")


def _compact(value: Any) -> Any:
    """Leave out nulls, falses and empty lists, and end a very long list with the number of items left out."""
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items() if not (item is None or item is False or item == ())}
    if isinstance(value, list | tuple):
        items = [_compact(item) for item in value[:_MAX_ACTIONS]]
        if len(value) > _MAX_ACTIONS:
            items.append(len(value) - _MAX_ACTIONS)
        return items
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return value
