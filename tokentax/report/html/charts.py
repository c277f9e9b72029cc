"""Split the bill for the page's charts: by kind of token, purpose, step, run, model, agent and depth."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from typing import NamedTuple

from tokentax.figures import fraction
from tokentax.report import phrases
from tokentax.report.html.context import PageContext
from tokentax.report.model import Report
from tokentax.report.quoting import name_text
from tokentax.report.spending import Spending

_ROWS = 7
_DAYS = 62
_PARTS = {
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "fresh": "Uncached input",
    "output": "Output and reasoning",
    "fees": "Fees",
}
_PURPOSES = {"decision": "Choosing a tool", "final": "Replying", "fixed": "Predictable, needs review"}
_REMOVABLE = "Removable by rules"
_MAX_BANDS = 36
_COVERED = 0.98
"""The depths past this share of the bill share a band, so that one endless run does not flatten the chart."""


class SplitBar(NamedTuple):
    """One row of a split."""

    name: str
    amount: float
    tone: str = ""
    """`removable`, `rest` or nothing."""
    href: str = ""


class Split(NamedTuple):
    """The whole bill, divided one way."""

    title: str
    bars: list[SplitBar]
    note: str = ""


@dataclass
class Band:
    """The calls at one depth, or at a range of depths."""

    first: int
    last: int
    calls: int = 0
    amount: float = 0.0
    removable: float = 0.0

    @property
    def name(self) -> str:
        return f"{self.first:,}" if self.first == self.last else f"{self.first:,}–{self.last:,}"

    @property
    def mean(self) -> float:
        return fraction(self.amount, self.calls)


class Depth(NamedTuple):
    """What the first, second and later calls of a run cost."""

    bands: list[Band]
    halfway: int
    """Half of the amount is spent by this call."""
    longest: int


def splits_of(context: PageContext, report: Report) -> list[Split]:
    """Return the split by kind of token, then the others that have several bars, then those that the user asked for."""
    others = [_by_purpose(context), *_by_step(context), _by_run(context), _by_model(context), _by_agent(context)]
    telling = [split for split in others if len(split.bars) > 1]
    return [_by_token(context), *telling, *_asked_for(context, report)]


def _largest(amounts: Mapping[str, float], rows: int = _ROWS) -> list[SplitBar]:
    """Return a bar for each of the largest amounts, and one for the rest."""
    bars = [SplitBar(name, amount) for name, amount in amounts.items() if amount]
    bars.sort(key=lambda bar: (-bar.amount, bar.name))
    shown = [SplitBar(name_text(bar.name), bar.amount) for bar in bars[:rows]]
    return shown + _rest([bar.amount for bar in bars[rows:]])


def _rest(amounts: list[float]) -> list[SplitBar]:
    if not amounts:
        return []
    return [SplitBar(f"{len(amounts):,} more", sum(amounts), "rest")]


def _by_token(context: PageContext) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    if context.priced:
        for run in context.runs:
            for call in run.billed_calls():
                parts = context.bill.parts(call)
                for part, name in _PARTS.items():
                    amounts[name] += getattr(parts, part)
    else:
        totals = context.analyzer.totals
        amounts[_PARTS["cache_read"]] = totals.cache_read_tokens
        amounts[_PARTS["cache_write"]] = totals.cache_write_tokens
        amounts[_PARTS["fresh"]] = totals.input_tokens - totals.cache_read_tokens - totals.cache_write_tokens
        amounts[_PARTS["output"]] = totals.output_tokens
    return Split("By kind of token", _largest(amounts))


def _by_purpose(context: PageContext) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    for run in context.runs:
        for call, label in zip(run.calls, context.analyzer.labels(run), strict=True):
            purpose = _REMOVABLE if label.counted else _PURPOSES[label.kind]
            amounts[purpose] += context.amount(call)
        amounts["Side calls"] += sum(map(context.amount, run.side_calls))
    bars = _largest(amounts)
    for number, bar in enumerate(bars):
        if bar.name == _REMOVABLE:
            bars[number] = bar._replace(tone="removable")
    note = ""
    if _REMOVABLE in amounts:
        note = "What a call cost is not what removing it saves, since its results stay in later prompts."
    return Split("By what the call was for", bars, note)


def _by_step(context: PageContext) -> Iterator[Split]:
    if not context.priced:
        return
    # A shell step's own name quotes the command.
    spending = Spending(by_tool=not context.quoter.shows_content)
    for run in context.runs:
        spending.add(run, context.bill)
    amounts = {"(opening prompt)": spending.opening_usd, **spending.step_usd}
    note = "A step pays for the calls that chose it, and for its results in every later prompt."
    yield Split("By step", _largest(amounts), note)


def _by_run(context: PageContext) -> Split:
    bars = []
    for rank, run in enumerate(context.runs[:_ROWS], 1):
        name = phrases.dotted(f"Run {rank}", context.title(run))
        bars.append(SplitBar(name, context.run_amount(run), href=f"#run-{rank}"))
    return Split("By run", bars + _rest(list(map(context.run_amount, context.runs[_ROWS:]))))


def _by_model(context: PageContext) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    for run in context.runs:
        for call in run.billed_calls():
            amounts[call.model or "unknown"] += context.amount(call)
    return Split("By model", _largest(amounts))


def _by_agent(context: PageContext) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    for found in context.analyzer.agents:
        for run in found.agent.runs:
            amounts[found.agent.name] += context.run_amount(run)
    return Split("By agent", _largest(amounts))


def _asked_for(context: PageContext, report: Report) -> Iterator[Split]:
    """Yield the breakdowns from `--by`. Models have their split already, and projects' names are trace content."""
    for dimension, rows in report.breakdowns.items():
        amounts: dict[str, float] = defaultdict(float)
        for row in rows:
            amounts[row.key] += row.cost_usd if context.priced else row.input_tokens + row.output_tokens
        if dimension == "day":
            days = [SplitBar(day, amount) for day, amount in amounts.items()]
            earlier = _rest([day.amount for day in days[:-_DAYS]])
            yield Split("By day (UTC)", earlier + days[-_DAYS:])
        elif dimension == "harness" or (dimension == "project" and context.quoter.shows_content):
            yield Split(f"By {dimension}", _largest(amounts, 2 * _ROWS))


def depth_of(context: PageContext) -> Depth | None:
    """Split the bill by each call's place in its run. None if there is nothing to draw. Side calls have no depth."""
    longest = max(len(run.calls) for run in context.runs)
    amounts = [0.0] * longest
    for run in context.runs:
        for index, call in enumerate(run.calls):
            amounts[index] += context.amount(call)
    if longest < 2 or not any(amounts):
        return None
    covered = longest if longest <= _MAX_BANDS else _depth_reaching(_COVERED, amounts)
    width = ceil(covered / _MAX_BANDS)
    bands = [Band(first, first + width - 1) for first in range(1, min(covered + width, longest) + 1, width)]
    bands[-1].last = longest
    for run in context.runs:
        removed = context.analyzer.removed(run)
        for index, call in enumerate(run.calls):
            band = bands[min(index // width, len(bands) - 1)]
            amount = context.amount(call)
            band.calls += 1
            band.amount += amount
            if index in removed:
                band.removable += amount
    return Depth(bands, _depth_reaching(0.5, amounts), longest)


def _depth_reaching(share: float, amounts: list[float]) -> int:
    """Return the depth by which this share of the whole has been spent."""
    goal = sum(amounts) * share
    return next(depth for depth, spent in enumerate(accumulate(amounts), 1) if spent >= goal)
