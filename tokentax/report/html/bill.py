"""Where the dollars went: the same bill, split several ways."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tokentax.masking import printable
from tokentax.report.html.context import Context
from tokentax.report.model import Report
from tokentax.report.spending import Spending
from tokentax.table.records import Run

_ROWS = 7
_DAYS = 62
_NAME_CHARS = 80
_PARTS = {
    "cache_read": "Cache reads",
    "cache_write": "Cache writes",
    "fresh": "Uncached input",
    "output": "Output and reasoning",
    "fees": "Fees",
}
_PURPOSES = {"decision": "Choosing a tool", "final": "Replying", "fixed": "Predictable, needs review"}
_REMOVABLE = "Removable by rules"


class Bar(NamedTuple):
    name: str
    amount: float
    tone: str = ""
    """`removable`, `rest` or nothing."""
    href: str = ""


class Split(NamedTuple):
    title: str
    bars: list[Bar]
    note: str = ""


def splits_of(context: Context, report: Report) -> list[Split]:
    """By kind of token, then those that split anything, then those that the user asked for."""
    others = [_by_purpose(context), *_by_step(context), _by_run(context), _by_model(context), _by_agent(context)]
    return [_by_token(context), *(split for split in others if len(split.bars) > 1), *_asked_for(context, report)]


def _largest(amounts: Mapping[str, float], rows: int = _ROWS) -> list[Bar]:
    ranked = sorted(((name, amount) for name, amount in amounts.items() if amount), key=lambda row: (-row[1], row[0]))
    bars = [Bar(printable(name, _NAME_CHARS), amount) for name, amount in ranked[:rows]]
    return bars + _rest([amount for _, amount in ranked[rows:]])


def _rest(amounts: list[float]) -> list[Bar]:
    return [Bar(f"{len(amounts):,} more", sum(amounts), "rest")] if amounts else []


def _added(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for name, amount in pairs:
        sums[name] += amount
    return sums


def _run_amount(context: Context, run: Run) -> float:
    return sum(map(context.amount, run.billed_calls()))


def _by_token(context: Context) -> Split:
    if context.priced:
        bill = context.analyzer.traces.bill
        costs = (bill.parts(call) for run in context.runs for call in run.billed_calls())
        amounts = _added((name, getattr(parts, key)) for parts in costs for key, name in _PARTS.items())
    else:
        totals = context.analyzer.totals
        cached = totals.cache_read_tokens, totals.cache_write_tokens
        counts = (*cached, totals.input_tokens - sum(cached), totals.output_tokens)
        amounts = dict(zip(_PARTS.values(), counts, strict=False))
    return Split("By kind of token", _largest(amounts))


def _by_purpose(context: Context) -> Split:
    def purposes(run: Run) -> Iterator[tuple[str, float]]:
        for call, label in zip(run.calls, context.analyzer.labels(run), strict=True):
            yield _REMOVABLE if label.counted else _PURPOSES[label.kind], context.amount(call)
        yield "Side calls", sum(map(context.amount, run.side_calls))

    amounts = _added(pair for run in context.runs for pair in purposes(run))
    bars = [bar._replace(tone="removable") if bar.name == _REMOVABLE else bar for bar in _largest(amounts)]
    note = "What a call cost is not what removing it saves, since its results stay in later prompts."
    return Split("By what the call was for", bars, note * (_REMOVABLE in amounts))


def _by_step(context: Context) -> Iterator[Split]:
    if not context.priced:
        return
    # A shell step's own name quotes the command.
    spending = Spending(by_tool=not context.quoter.shows_content)
    for run in context.runs:
        spending.add(run, context.analyzer.traces.bill)
    amounts = {"(opening prompt)": spending.opening_usd, **spending.step_usd}
    note = "A step pays for the calls that chose it, and for its results in every later prompt."
    yield Split("By step", _largest(amounts), note)


def _by_run(context: Context) -> Split:
    bars = []
    for rank, run in enumerate(context.runs[:_ROWS], 1):
        name = " · ".join(filter(None, (f"Run {rank}", context.title(run))))
        bars.append(Bar(name, _run_amount(context, run), href=f"#run-{rank}"))
    return Split("By run", bars + _rest([_run_amount(context, run) for run in context.runs[_ROWS:]]))


def _by_model(context: Context) -> Split:
    calls = (call for run in context.runs for call in run.billed_calls())
    return Split("By model", _largest(_added((call.model or "unknown", context.amount(call)) for call in calls)))


def _by_agent(context: Context) -> Split:
    agents = [found.agent for found in context.analyzer.agents]
    amounts = _added((agent.name, _run_amount(context, run)) for agent in agents for run in agent.runs)
    return Split("By agent", _largest(amounts))


def _asked_for(context: Context, report: Report) -> Iterator[Split]:
    for dimension, rows in report.breakdowns.items():
        amounts = _added(
            (row.key, row.cost_usd if context.priced else row.input_tokens + row.output_tokens) for row in rows
        )
        if dimension == "day":
            days = [Bar(day, amount) for day, amount in amounts.items()]
            yield Split("By day (UTC)", _rest([day.amount for day in days[:-_DAYS]]) + days[-_DAYS:])
        elif dimension == "harness" or (dimension == "project" and context.quoter.shows_content):
            yield Split(f"By {dimension}", _largest(amounts, 2 * _ROWS))
