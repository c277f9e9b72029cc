"""Rules and advice, with links to the calls behind them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.engine.rules import Rule
from tokentax.masking import printable
from tokentax.mine.findings import Finding
from tokentax.report.explanation import Argument, explain
from tokentax.report.html.context import Context, Link
from tokentax.report.model import Place, RuleRow
from tokentax.table.records import Run

RuleCode = Callable[[Rule], str]

_RULES = 30
_ADVICE = 30
_LINKS = 5
_ARGUMENTS = 12
_SENTENCE_CHARS = 1000
_NAME_CHARS = 80
_CODE_CHARS = 6000


class RuleCard(NamedTuple):
    row: RuleRow
    arguments: list[Argument]
    supporting: list[Link]
    counter_examples: list[Link]
    code: str


class AdviceCard(NamedTuple):
    title: str
    summary: str
    fix: str
    calls: int
    usd: float
    overlaps: list[str]
    evidence: list[Link]


def rule_cards(context: Context, code_of: RuleCode) -> list[RuleCard]:
    return [_rule_card(finding, context, code_of) for finding in context.analyzer.findings[:_RULES]]


def advice_cards(context: Context) -> list[AdviceCard]:
    sentence = context.quoter.sentence
    return [
        AdviceCard(
            advice.kind.replace("_", " ").capitalize(),
            sentence(advice.summary, _SENTENCE_CHARS),
            sentence(advice.fix, _SENTENCE_CHARS),
            advice.calls,
            advice.usd,
            [kind.replace("_", " ") for kind in advice.overlaps],
            [context.link(context.run(run_id), index, note) for run_id, index, note in advice.evidence[:_LINKS]],
        )
        for advice in context.analyzer.advice[:_ADVICE]
    ]


def _rule_card(finding: Finding, context: Context, code_of: RuleCode) -> RuleCard:
    quoter, twins = context.quoter, explain(context.analyzer, finding.rule.id).explanations
    explanation = next(each for each in twins if each.rule.agent == finding.agent)
    runs: dict[str, list[Run]] = defaultdict(list)
    for outcome in finding.outcomes:
        runs[printable(outcome.played.run.id)].append(outcome.played.run)
    arguments = [
        Argument(quoter.line(each.tool), quoter.line(each.name), quoter.line(each.source), patterns=())
        for each in explanation.arguments[: _ARGUMENTS * quoter.shows_content]
    ]
    return RuleCard(
        _quoted(explanation.rule, finding.rule, context),
        arguments,
        list(_links(explanation.supporting, runs, context)),
        list(_links(explanation.counter_examples, runs, context)),
        quoter.block(code_of(finding.rule), _CODE_CHARS),
    )


def _quoted(row: RuleRow, rule: Rule, context: Context) -> RuleRow:
    line = context.quoter.line
    tools = dict.fromkeys(f"`{action.tool}`" for link in rule.links for action in link.actions)
    summary = line(row.summary, _SENTENCE_CHARS) or printable(f"Calls {', then '.join(tools)}.", _SENTENCE_CHARS)
    signal = line(row.answers.clear_signal, _SENTENCE_CHARS) if row.answers else ""
    return replace(
        row,
        id=context.quoter.rule(row.id),
        summary=summary,
        agent=row.agent and printable(row.agent, _NAME_CHARS),
        answers=row.answers and replace(row.answers, clear_signal=signal or "Yes, one that a harness can see."),
    )


def _links(places: Sequence[Place], runs: dict[str, list[Run]], context: Context) -> Iterator[Link]:
    """A place holds a masked id, which runs can share, so its file and line settle which run is meant."""
    for place in places[:_LINKS]:
        for run in runs[place.run]:
            calls = run.calls[place.call - 1 : place.call]
            if any((printable(call.path), call.line) == (place.path, place.line) for call in calls):
                yield context.link(run, place.call - 1, place.note)
                break
