"""Split the bill for the page's charts: by kind of token, purpose, step, run, model, agent and depth."""

from collections import defaultdict
from collections.abc import Iterator

from tokentax.report.html.bars import ROWS, Split, SplitBar, largest, rest
from tokentax.report.html.context import PageContext
from tokentax.report.html.ranking import by_run
from tokentax.report.model import Report
from tokentax.report.spending import Spending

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


def splits_of(context: PageContext, report: Report) -> list[Split]:
    """Return the split by kind of token, then the others that have several bars, then those that the user asked for."""
    others = [_by_purpose(context), *_by_step(context), by_run(context), _by_model(context), _by_agent(context)]
    telling = [split for split in others if len(split.bars) > 1]
    return [_by_token(context), *telling, *_asked_for(context, report)]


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
    return Split("By kind of token", largest(amounts))


def _by_purpose(context: PageContext) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    for run in context.runs:
        for call, label in zip(run.calls, context.analyzer.labels(run), strict=True):
            purpose = _REMOVABLE if label.counted else _PURPOSES[label.kind]
            amounts[purpose] += context.amount(call)
        amounts["Side calls"] += sum(map(context.amount, run.side_calls))
    bars = largest(amounts)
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
    yield Split("By step", largest(amounts), note)


def _by_model(context: PageContext) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    for run in context.runs:
        for call in run.billed_calls():
            amounts[call.model or "unknown"] += context.amount(call)
    return Split("By model", largest(amounts))


def _by_agent(context: PageContext) -> Split:
    amounts: dict[str, float] = defaultdict(float)
    for found in context.analyzer.agents:
        for run in found.agent.runs:
            amounts[found.agent.name] += context.run_amount(run)
    return Split("By agent", largest(amounts))


def _asked_for(context: PageContext, report: Report) -> Iterator[Split]:
    """Yield the breakdowns from `--by`. Models have their split already, and projects' names are trace content."""
    for dimension, rows in report.breakdowns.items():
        amounts: dict[str, float] = defaultdict(float)
        for row in rows:
            amounts[row.key] += row.cost_usd if context.priced else row.input_tokens + row.output_tokens
        if dimension == "day":
            days = [SplitBar(day, amount) for day, amount in amounts.items()]
            earlier = rest([day.amount for day in days[:-_DAYS]])
            yield Split("By day (UTC)", earlier + days[-_DAYS:])
        elif dimension == "harness" or (dimension == "project" and context.quoter.shows_content):
            yield Split(f"By {dimension}", largest(amounts, 2 * ROWS))
