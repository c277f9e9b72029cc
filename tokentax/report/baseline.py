"""The parts of a report that let it stand in for its traces in a later `diff`. They hold names and figures only."""

from collections import Counter, defaultdict
from functools import lru_cache
from math import fsum

from tokentax.analysis.traces import PricedTraces
from tokentax.masking import printable
from tokentax.mine.tasks import stable_order
from tokentax.report.model import RunRow, ToolRow
from tokentax.report.spending import Spending
from tokentax.table.growth import result_tokens
from tokentax.table.records import Run

_NAME_CHARS = 80
_RATE_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_long")


def run_rows(traces: PricedTraces) -> tuple[RunRow, ...]:
    families: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(traces.runs, key=lambda run: run.id):
        families[traces.roots[run.id]].append(run)
    return tuple(_run_row(root, families[root], traces) for root in sorted(families))


def tool_rows(traces: PricedTraces) -> tuple[ToolRow, ...]:
    calls: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    for run in traces.runs:
        tokens = result_tokens(run)
        for action in run.all_actions():
            calls[_shown(action.name)] += 1
            sizes[_shown(action.name)] += tokens[action]
    return tuple(ToolRow(name, calls[name], sizes[name]) for name in sorted(calls))


def list_rates(traces: PricedTraces) -> dict[str, dict[str, float]]:
    """Today's rates for the models that priced the bill. Two reports that disagree on them used different tables."""
    rate_cards = traces.bill.rate_cards
    names = {traces.bill.model or call.model for run in traces.runs for call in run.billed_calls()}
    found = {}
    for name in sorted(filter(None, names)):
        if (listing := rate_cards.book.find(name)) and (rate_card := rate_cards[name, None, None]):
            rates = rate_card.rates(None, 0)
            found[_shown(listing.name)] = {kind: getattr(rates, kind) * 1e6 for kind in _RATE_KINDS}
    return found


def _run_row(root: str, family: list[Run], traces: PricedTraces) -> RunRow:
    spending = Spending()
    for run in family:
        spending.add(run, traces.bill)
    calls = [call for run in family for call in run.billed_calls()]
    task = traces.tasks[root]
    return RunRow(
        id=printable(root),
        task=None if task == f"run-{root}" else _task_name(task),
        success=next((run.success for run in family if run.id == root), None),
        calls=len(calls),
        cost_usd=fsum(map(traces.bill.usd, calls)),
        opening_usd=spending.opening_usd,
        opening_reread_usd=spending.opening_reread_usd,
        step_usd=_by_shown_name(spending.step_usd),
        step_calls=_by_shown_name(spending.step_calls),
    )


def _task_name(task: str) -> str:
    """A key that masking or clipping would change becomes a digest, so that different tasks stay different."""
    return task if printable(task, _NAME_CHARS) == task else f"task-{stable_order(task).hex()}"


def _by_shown_name(figures: dict[str, float]) -> dict[str, float]:
    merged: dict[str, float] = defaultdict(float)
    for name in sorted(figures):
        merged[_shown(name)] += figures[name]
    return dict(merged)


@lru_cache(maxsize=4096)
def _shown(name: str) -> str:
    return printable(name, _NAME_CHARS)
