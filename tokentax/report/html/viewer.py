"""Choose the calls that the run viewer holds, encode them within a size limit, and undo links to all others."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import chain, zip_longest
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from tokentax.report import phrases
from tokentax.report.ci_logs import defuse_json
from tokentax.report.html.context import PageContext
from tokentax.report.html.jumps import biggest_jumps
from tokentax.report.html.page import RuleCard
from tokentax.report.html.run_chart import run_chart
from tokentax.report.quoting import name_text
from tokentax.report.run_view import RunView

_MAX_RUNS = 2000
_CALLS_OF_A_LONG_RUN = 800
"""A longer run keeps its first 400 calls, its last 200, its 200 dearest, its jumps and those around a cited call."""
_AROUND_A_CITED_CALL = 3
_MAX_ACTIONS = 40
_HREF = re.compile(r' href="#run-(?P<run>\d+)(?:-call-(?P<call>\d+))?[^"]*"')


class Viewer(NamedTuple):
    """The viewer's data, and what it holds."""

    data: str
    """JSON that is safe inside a script element."""
    kept: Mapping[int, set[int]]
    """By each run's number, the numbers of its calls."""

    @property
    def runs(self) -> int:
        return len(self.kept)

    @property
    def calls(self) -> int:
        return sum(map(len, self.kept.values()))


class _Misfire(msgspec.Struct, frozen=True):
    """A counter-example, which the viewer draws just above the call that it cites."""

    card: int
    """The rule's place on the page, from 1. It names the misfire in an address."""
    rule: str
    note: str


def viewer_of(context: PageContext, rules: Sequence[RuleCard], max_bytes: int) -> Viewer:
    """Fill the viewer: what the page links to first, then the dearest runs and the cited ones by turns."""
    cited: dict[int, list[int]] = defaultdict(list)
    builder = _ViewerBuilder(context, _misfires(rules), max_bytes)
    for rank in context.linked_runs:
        builder.keep(rank, [0])
    for link in context.links:
        cited[link.run].append(link.call - 1)
        builder.keep(link.run, [link.call - 1])
    dearest = [context.ranks[run.id] for run in context.families.dearest_first(context.runs)]
    alternating = chain.from_iterable(zip_longest(dearest, cited))
    ranks = list(dict.fromkeys(filter(None, alternating)))
    for rank in ranks[:_MAX_RUNS]:
        if builder.full:
            break
        builder.keep_jumps(rank)
        builder.keep(rank, _worth_keeping(context, rank, cited.get(rank, [])))
    return builder.viewer()


def without_dead_links(html: str, viewer: Viewer) -> str:
    """Take the address off each link to a run or a call that was left out. Its text stays.

    Templates escape quotation marks, so no text from a trace can pass for an address.
    """

    def checked(href: re.Match[str]) -> str:
        calls = viewer.kept.get(int(href["run"]))
        if calls is None or (href["call"] and int(href["call"]) not in calls):
            return ""
        return href[0]

    return _HREF.sub(checked, html)


def _misfires(rules: Sequence[RuleCard]) -> dict[tuple[int, int], list[_Misfire]]:
    """Return the page's counter-examples, by the numbers of their run and call."""
    misfires = defaultdict(list)
    for number, card in enumerate(rules, 1):
        for link in card.counter_examples:
            misfires[link.run, link.call].append(_Misfire(number, card.row.id, link.note))
    return misfires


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


class _OpenRun(NamedTuple):
    view: RunView
    head: str
    jumps: list[int]
    calls: dict[int, str]


class _ViewerBuilder:
    """Collects encoded runs and calls. Each is quoted when it is asked for, and counted at its size in the file."""

    def __init__(self, context: PageContext, misfires: dict[tuple[int, int], list[_Misfire]], max_bytes: int) -> None:
        self._context = context
        self._misfires = misfires
        self._room = max_bytes
        self._runs: dict[int, _OpenRun] = {}

    @property
    def full(self) -> bool:
        return self._room < 0

    def keep(self, rank: int, indices: Iterable[int]) -> None:
        """Add these calls of a run, until the room is used up."""
        if self.full:
            return
        run = self._open(rank)
        for index in indices:
            if index in run.calls or index >= len(run.view.calls):
                continue
            text = _encoded(asdict(run.view.call(index)) | {"misfires": self._misfires.get((rank, index + 1))})
            self._spend(text)
            if self.full:
                return
            run.calls[index] = text

    def keep_jumps(self, rank: int) -> None:
        """Add the calls at which a run's cost jumped."""
        self.keep(rank, self._open(rank).jumps)

    def viewer(self) -> Viewer:
        encoded, kept = [], {}
        for rank, run in sorted(self._runs.items()):
            if run.calls:
                texts = ",".join(text for _, text in sorted(run.calls.items()))
                encoded.append(f"[{run.head},[{texts}]]")
                kept[rank] = {index + 1 for index in run.calls}
        return Viewer(f"[{','.join(encoded)}]", kept)

    def _open(self, rank: int) -> _OpenRun:
        if rank in self._runs:
            return self._runs[rank]
        context, families = self._context, self._context.families
        run = context.runs[rank - 1]
        view = RunView(context.analyzer, run, context.quoter)
        jumps = biggest_jumps(view, context.bill)
        parent = families.parents.get(run)
        head = asdict(view.summary()) | {
            "rank": rank,
            "title": context.title(run),
            "agent": name_text(context.analyzer.agent_names[run.id]),
            "parent": parent and context.ranks[parent.id],
            "subagents": families.subagents[run],
            "total_usd": families.usd[run],
            "outcome": phrases.OUTCOMES[run.success],
            "chart": run_chart(view),
            "jumps": jumps,
        }
        text = _encoded(head)
        self._spend(f"[{text},[]]")
        self._runs[rank] = _OpenRun(view, text, [jump.call - 1 for jump in jumps], {})
        return self._runs[rank]

    def _spend(self, text: str) -> None:
        self._room -= len(text.encode()) + 1


def _encoded(value: object) -> str:
    text = json.dumps(_compact(msgspec.to_builtins(value)), ensure_ascii=False, separators=(",", ":"))
    return defuse_json(text).replace("<", "\\u003c")


def _compact(value: Any) -> Any:
    """Leave out nulls, falses and empty tuples. End a long tuple of actions with the number of those left out."""
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items() if not (item is None or item is False or item == ())}
    if isinstance(value, tuple) and len(value) > _MAX_ACTIONS:
        return [*map(_compact, value[:_MAX_ACTIONS]), len(value) - _MAX_ACTIONS]
    if isinstance(value, list | tuple):
        return list(map(_compact, value))
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return value
