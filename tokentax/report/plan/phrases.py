"""Word a plan's figures, once for every format that people read. Code stands between backticks."""

import re
from collections.abc import Iterable

from tokentax.figures import counted, dollars
from tokentax.harnesses import Setting
from tokentax.planning.model import Assumption, Change, Curve, Option, Plan
from tokentax.report.model import AnyReport, Report, RuleRow
from tokentax.report.phrases import is_priced
from tokentax.report.plan.quoting import rule_ids

SUCCESS = (
    "A log cannot show what a change does to the agent's success: compare runs from before and after with "
    "`tokentax diff`."
)
OPTIONS = "not counted, and each priced on top of the plan"
CURVE = "The range halves and doubles re-orientation. A threshold is chosen by its cost with that doubled."
UNTRIED = "Not tried in the real client."
GUESSED = "Effects are only guessed from tool names: confirm them with --read, or --write."
_SENTENCE_GAP = re.compile(r"(?<=\.) (?=[A-Z])")
_SOURCES = {"measured": "measured in these logs", "reference": "a default", "given": "given by you"}


def cautions(report: AnyReport) -> list[str]:
    """Say what the dollars of a plan cannot tell."""
    plan = report.plan
    sentences = []
    if any(rule.counted and rule.effect_guessed for rule in report.rules):
        sentences.append(GUESSED)
    if plan.changes or plan.options:
        sentences.append(SUCCESS)
    if report.subscriptions and is_priced(report.totals):
        names = " or ".join(report.subscriptions)
        sentences.append(
            f"On a {names} subscription, dollars are list-price value that stands for usage limits, not money back."
        )
    return sentences


def rules_apart(report: Report) -> str | None:
    """Say why what the rules save on their own is not the plan's figure for them, if it is not."""
    in_plan = sum(change.usd for change in report.plan.changes if change.kind == "rules")
    if dollars(in_plan) == dollars(report.savings.usd):
        return None
    return (
        f"The plan counts {dollars(in_plan)} for rules: those that are written and that their harness can run, "
        "together with its other changes."
    )


def claim(change: Change, plan: Plan) -> str:
    """Give a change's sentence, after its agent's name if the plan has several agents."""
    agents = {each.agent.removesuffix(" subagent") for each in (*plan.changes, *options(plan))}
    if len(agents) > 1 and change.agent not in change.summary:
        return f"{change.agent}: {change.summary}"
    return change.summary


def rules_of(change: Change, rows: Iterable[RuleRow]) -> list[RuleRow]:
    """Return the rules that a change names, once each. Of an id that agents share, it takes the change's own."""
    ids = rule_ids([change])
    found: dict[str, RuleRow] = {}
    for row in rows:
        if row.id in ids and (row.id not in found or row.agent == change.agent):
            found[row.id] = row
    return list(found.values())


def small_print(change: Change) -> list[str]:
    """Give what to know before a change is made, after why it is not counted if it is an option."""
    sentences = [break_even(change)]
    if isinstance(change, Option):
        sentences.insert(0, change.why)
    if change.setting:
        sentences += [change.setting.caveat, tried_in(change.setting)]
    return list(filter(None, sentences))


def tried_in(setting: Setting) -> str:
    """Say in which client a setting was seen to work."""
    if not setting.tried:
        return UNTRIED
    return f"Tried in {setting.harness} {setting.version}; an older version may ignore it."


def break_even(change: Change) -> str | None:
    """Say when a cap or clearing stops paying."""
    if change.break_even is None:
        return None
    if change.break_even <= 0:
        return "It does not pay even if no result is fetched again."
    return f"It stops paying if over {change.break_even:.0%} of those results are fetched again."


def options(plan: Plan) -> list[Option]:
    """Return the options, but for the bills on other models."""
    return [option for option in plan.options if option.bill_usd is None]


def other_bills(plan: Plan) -> list[tuple[Option, float]]:
    """Return each other model with the whole bill at its prices."""
    return [(option, option.bill_usd) for option in plan.options if option.bill_usd is not None]


def other_bills_remarks(plan: Plan) -> list[str]:
    """Say why the bills on other models are not counted: what holds for all of them once, then each model's own."""
    sentences = {option.value: _SENTENCE_GAP.split(option.why) for option, _ in other_bills(plan)}
    shared = []
    for sentence in next(iter(sentences.values()), []):
        if all(sentence in own for own in sentences.values()):
            shared.append(sentence)
    remarks = [" ".join(shared)] if shared else []
    for model, own in sentences.items():
        rest = [sentence for sentence in own if sentence not in shared]
        if rest:
            remarks.append(f"{model}: {' '.join(rest)}")
    return remarks


def change_of(usd: float, before: float) -> str:
    """Give a cost as a signed share above or below another."""
    if not before:
        return "-"
    return f"{usd / before - 1:+.0%}"


def assumed(assumption: Assumption) -> str:
    """Give an assumption as `--assume` takes it."""
    return f"{assumption.name}={round(assumption.value, 2):.10g}"


def source(assumption: Assumption) -> str:
    """Say where an assumption's value is from."""
    return _SOURCES[assumption.source]


def logged(curve: Curve) -> str:
    """Give the cost that a curve is read against."""
    return f"{dollars(curve.logged_usd)} as logged, with {counted(curve.logged_compactions, 'compaction')}"
