"""Everything on the page but the viewer's calls, as plain data. Every list and every text in it is bounded."""

from typing import NamedTuple

from tokentax.figures import location
from tokentax.masking import printable
from tokentax.report.html.bill import Split, splits_of
from tokentax.report.html.context import Context
from tokentax.report.html.depth import Depth, depth_of
from tokentax.report.html.findings import AdviceCard, RuleCard, RuleCode, advice_cards, rule_cards
from tokentax.report.html.graph import graph_of
from tokentax.report.html.layout import Drawing, draw
from tokentax.report.model import Report, RuleRow

_GRAPHS = 8
_NOTES = 40
_DIAGNOSTICS = 100
_NOTE_CHARS = 600


class Gauge(NamedTuple):
    """Shares of the whole, from 0 to 1."""

    name: str
    saved: float
    interval: tuple[float, float] | None
    ceiling: float


class Page(NamedTuple):
    report: Report
    """For its figures. Its texts may quote traces, so the page shows those below instead."""
    total: float
    """The bill, in the unit that the charts use."""
    gauges: list[Gauge]
    splits: list[Split]
    depth: Depth | None
    drawings: list[Drawing]
    rules: list[RuleCard]
    other_rules: list[RuleRow]
    """Those that have no card, and the remainder."""
    advice: list[AdviceCard]
    notes: list[str]
    diagnostics: list[tuple[str, str]]


def page_of(context: Context, report: Report, code_of: RuleCode) -> Page:
    totals, quoter = report.totals, context.quoter
    rules, advice = rule_cards(context, code_of), advice_cards(context)  # First, so that their calls are kept first.
    agents = [found.agent for found in context.analyzer.agents if any(run.calls for run in found.agent.runs)]
    return Page(
        report=report,
        total=totals.cost_usd if context.priced else totals.input_tokens + totals.output_tokens,
        gauges=_gauges(report),
        splits=splits_of(context, report),
        depth=depth_of(context),
        drawings=[draw(graph_of(agent, context)) for agent in agents[:_GRAPHS]],
        rules=rules,
        other_rules=list(report.rules[len(rules) :]),
        advice=advice,
        notes=[printable(note, _NOTE_CHARS) for note in report.notes[:_NOTES]],
        diagnostics=[
            (quoter.line(location(each.path, each.line)), quoter.line(each.message))
            for each in report.diagnostics[: _DIAGNOSTICS * quoter.shows_content]
        ],
    )


def _gauges(report: Report) -> list[Gauge]:
    totals, saved, interval, ceiling = report.totals, report.savings, report.savings_interval, report.ceiling
    rows = (
        ("Dollars", totals.cost_usd, saved.usd, interval.usd if interval else None, ceiling.usd),
        ("Calls", totals.calls, saved.calls, interval.calls if interval else None, ceiling.calls),
    )
    return [
        Gauge(name, part / whole, (ends[0] / whole, ends[1] / whole) if ends else None, most / whole)
        for name, whole, part, ends, most in rows
        if whole
    ]
