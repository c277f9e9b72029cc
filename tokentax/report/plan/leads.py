"""Rank what might save money and is not counted: options, advice, and rules that are not in the plan."""

from collections.abc import Iterator
from typing import NamedTuple

from tokentax.figures import counted
from tokentax.planning.model import CACHE_ON, NO_SETTING, Option, Plan
from tokentax.report.model import AdviceRow, AnyReport, Report, RuleRow
from tokentax.report.phrases import is_priced
from tokentax.report.plan import phrases as words
from tokentax.report.plan.quoting import rule_ids

_SAME_LEVER = {
    "oversized_results": "result_cap",
    "cache_misses": "cache_lifetime",
    "fixed_overhead": "tools",
    "runaway_runs": "compaction",
}
"""By kind of advice, the kind of change that goes after the same dollars."""


class Lead(NamedTuple):
    """A saving that is not counted, in a sentence or two."""

    usd: float
    sentence: str
    always_shown: bool = False


def leads_of(report: AnyReport) -> list[Lead]:
    """Return the leads, largest first, without advice that would repeat the plan."""
    plan = report.plan
    options = [option for option in words.options(plan) if option.usd > 0]
    if isinstance(report, Report):
        # Advice covers these, and names the calls.
        options = [option for option in options if option.kind != "tools" and option.value != CACHE_ON]
    leads = [_option_lead(option, plan) for option in options]
    if isinstance(report, Report):
        levers = {change.kind for change in (*plan.changes, *options)}
        for advice in report.advice:
            if _SAME_LEVER.get(advice.kind) not in levers:
                leads += _advice_lead(advice, report)
        if is_priced(report.totals):
            leads += _rule_leads(report)
    return sorted(leads, key=lambda lead: -lead.usd)


def _option_lead(option: Option, plan: Plan) -> Lead:
    sentences = [words.claim(option, plan), words.break_even(option)]
    if option.setting is None and option.kind != "rules":
        sentences.append(f"{NO_SETTING}.")
    return Lead(option.usd, " ".join(filter(None, sentences)))


def _advice_lead(advice: AdviceRow, report: Report) -> Iterator[Lead]:
    """Yield a gain, and routing whatever it is worth, since the user asked for it."""
    asked_for = advice.kind == "routing"
    if asked_for or advice.usd > 0 or not is_priced(report.totals):
        yield Lead(advice.usd, f"{advice.summary} {advice.fix}", asked_for)


def _rule_leads(report: Report) -> Iterator[Lead]:
    plan = report.plan
    named = rule_ids((*plan.changes, *plan.options))
    to_review = [rule for rule in report.rules if not rule.counted]
    if to_review:
        yield _rules_lead(to_review, "to review")
    left_out = [rule for rule in report.rules if rule.counted and rule.kind != "remainder" and rule.id not in named]
    if left_out:
        yield _rules_lead(left_out, "that the plan cannot use")


def _rules_lead(rules: list[RuleRow], status: str) -> Lead:
    pointer = ", first" if len(rules) > 1 else ":"
    sentence = f"{counted(len(rules), 'rule')} {status}{pointer} `{rules[0].id}`."
    return Lead(sum(rule.savings.usd for rule in rules), sentence, always_shown=True)
