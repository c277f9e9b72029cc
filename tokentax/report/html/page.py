"""Build everything on the page but the viewer's calls, as plain data. Every list and text in it is bounded."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.advise import Advice
from tokentax.engine.rules import Rule
from tokentax.masking import printable
from tokentax.mine.findings import Finding
from tokentax.planning.model import Plan
from tokentax.profile.groups import Groups
from tokentax.report.evidence import ArgumentSource, argument_sources, cite_runs
from tokentax.report.html.bill import BillSection, bill_section
from tokentax.report.html.context import CallLink, PageContext
from tokentax.report.html.curve import Chart, chart_of
from tokentax.report.html.depth import Depth, depth_of
from tokentax.report.html.graph import graph_of
from tokentax.report.html.layout import Drawing, draw
from tokentax.report.html.notes import messages_of, notes_of
from tokentax.report.html.purposes import by_purpose
from tokentax.report.html.ranking import by_run
from tokentax.report.model import Report, RuleRow
from tokentax.report.plan.quoting import quoted_plan
from tokentax.report.quoting import Quoter, name_text

RuleCode = Callable[[Rule], str]
"""Gives a rule as Python."""

_RULES = 30
_ADVICE = 30
_LINKS = 5
_ARGUMENTS = 12
_SENTENCE_CHARS = 1000
_CODE_CHARS = 6000
_GRAPHS = 8


class RuleCard(NamedTuple):
    """A rule with its evidence and its code."""

    row: RuleRow
    arguments: list[ArgumentSource]
    supporting: list[CallLink]
    counter_examples: list[CallLink]
    code: str


class AdviceCard(NamedTuple):
    """A piece of advice, with links to the calls behind it."""

    title: str
    summary: str
    fix: str
    calls: int
    usd: float
    overlaps: list[str]
    evidence: list[CallLink]


class Gauge(NamedTuple):
    """The saving and the ceiling as shares of the whole, from 0 to 1."""

    name: str
    saved: float
    interval: tuple[float, float] | None
    ceiling: float


class Page(NamedTuple):
    """What the templates draw."""

    report: Report
    """For its figures. Its texts may quote traces, so the page shows those below instead."""
    plan: Plan
    charts: list[Chart]
    gauges: list[Gauge]
    bill: BillSection
    depth: Depth | None
    drawings: list[Drawing]
    rules: list[RuleCard]
    other_rules: list[RuleRow]
    """Those that have no card, and the remainder."""
    advice: list[AdviceCard]
    notes: list[str]
    diagnostics: list[tuple[str, str]]


def page_of(context: PageContext, groups: Groups, report: Report, code_of: RuleCode) -> Page:
    """Build the page. The cards are made first, so that the viewer keeps the calls that they cite first."""
    analyzer, content = context.analyzer, context.quoter.shows_content
    with_rows = zip(analyzer.findings[:_RULES], report.rules, strict=False)  # The rows are in the findings' order.
    rules = [_rule_card(finding, row, context, code_of) for finding, row in with_rows]
    advice = [_advice_card(each, context) for each in analyzer.advice[:_ADVICE]]
    plan = quoted_plan(analyzer.plan, context.quoter)
    bill = bill_section(groups, report, content, [by_purpose(context), by_run(context)])
    return Page(
        report=report,
        plan=plan,
        charts=list(filter(None, map(chart_of, plan.curves[:_GRAPHS]))),
        gauges=list(_gauges(report)),
        bill=bill,
        depth=depth_of(context),
        drawings=_drawings(context),
        rules=rules,
        other_rules=list(report.rules[len(rules) :]),
        advice=advice,
        notes=notes_of(report),
        diagnostics=messages_of(report, content),
    )


def _rule_card(finding: Finding, row: RuleRow, context: PageContext, code_of: RuleCode) -> RuleCard:
    quoter = context.quoter
    arguments = []
    if quoter.shows_content:
        for argument in argument_sources(finding.rule)[:_ARGUMENTS]:
            tool, name, source = map(quoter.line, (argument.tool, argument.name, argument.source))
            arguments.append(ArgumentSource(tool, name, source, patterns=()))
    return RuleCard(
        row=_quoted_row(row, finding.rule, quoter),
        arguments=arguments,
        supporting=list(map(context.link, cite_runs(finding, hit=True, limit=_LINKS))),
        counter_examples=list(map(context.link, cite_runs(finding, hit=False, limit=_LINKS))),
        code=quoter.block(code_of(finding.rule), _CODE_CHARS),
    )


def _quoted_row(row: RuleRow, rule: Rule, quoter: Quoter) -> RuleRow:
    """Return the rule's row, with stand-ins for the sentences that the quoter holds back."""
    answers = row.answers
    if answers:
        signal = quoter.line(answers.clear_signal, _SENTENCE_CHARS) or "Yes, one that a harness can see."
        answers = replace(answers, clear_signal=signal)
    return replace(
        row,
        id=quoter.rule(row.id),
        summary=quoter.line(row.summary, _SENTENCE_CHARS) or _summary_by_tools(rule),
        agent=row.agent and name_text(row.agent),
        answers=answers,
        why=row.why and (quoter.line(row.why, _SENTENCE_CHARS) or "it needs review"),
    )


def _summary_by_tools(rule: Rule) -> str:
    tools = [f"`{action.tool}`" for action in rule.actions()]
    return printable(f"Calls {', then '.join(dict.fromkeys(tools))}.", _SENTENCE_CHARS)


def _advice_card(advice: Advice, context: PageContext) -> AdviceCard:
    return AdviceCard(
        title=advice.kind.replace("_", " ").capitalize(),
        summary=context.quoter.sentence(advice.summary, _SENTENCE_CHARS),
        fix=context.quoter.sentence(advice.fix, _SENTENCE_CHARS),
        calls=advice.calls,
        usd=advice.usd,
        overlaps=[kind.replace("_", " ") for kind in advice.overlaps],
        evidence=list(map(context.link, advice.evidence[:_LINKS])),
    )


def _gauges(report: Report) -> Iterator[Gauge]:
    totals, saved, interval, ceiling = report.totals, report.savings, report.savings_interval, report.ceiling
    usd_ends, call_ends = (interval.usd, interval.calls) if interval else (None, None)
    if totals.cost_usd:
        yield _gauge("Dollars", totals.cost_usd, saved.usd, usd_ends, ceiling.usd)
    if totals.calls:
        yield _gauge("Calls", totals.calls, saved.calls, call_ends, ceiling.calls)


def _gauge(name: str, whole: float, saved: float, ends: tuple[float, float] | None, ceiling: float) -> Gauge:
    interval = (ends[0] / whole, ends[1] / whole) if ends else None
    return Gauge(name, saved / whole, interval, ceiling / whole)


def _drawings(context: PageContext) -> list[Drawing]:
    """Draw the call graphs of the dearest agents that have a conversation."""
    drawings: list[Drawing] = []
    for found in context.analyzer.agents:
        if len(drawings) < _GRAPHS and any(run.calls for run in found.agent.runs):
            drawings.append(draw(graph_of(found.agent, context)))
    return drawings
