"""Write a plan as blocks of Markdown."""

from collections.abc import Iterator

from tokentax.figures import dollars, tokens
from tokentax.planning.model import Change, Curve, Plan
from tokentax.report import phrases
from tokentax.report.markdown import bullets, code, folded, prose, table
from tokentax.report.model import AnyReport
from tokentax.report.plan import phrases as words
from tokentax.report.plan import total


def summary(report: AnyReport) -> Iterator[str]:
    """Yield the total and each change."""
    yield f"#### The plan: {prose(total.verdict(report))}"
    yield " ".join(map(prose, filter(None, (total.basis(report), phrases.projection(report)))))
    for change in report.plan.changes:
        yield _item(change, report)
    yield " ".join(map(prose, words.cautions(report)))


def details(report: AnyReport) -> Iterator[str]:
    """Yield the options, the other models, the curves and the assumptions, each folded."""
    plan = report.plan
    if words.options(plan):
        items = [_item(option, report) for option in words.options(plan)]
        yield folded(f"Options: {words.OPTIONS}", *items)
    if words.other_bills(plan):
        remarks = bullets(words.other_bills_remarks(plan))
        yield folded("The bill on other models", _other_bills(plan, report.totals.cost_usd), remarks)
    for curve in plan.curves:
        caption = f"{code(curve.agent)}: {prose(words.logged(curve))}. {prose(words.CURVE)}"
        yield folded("Cost against the compaction threshold", caption, _curve_table(curve))
    if plan.assumptions:
        yield folded("Assumptions", _assumption_table(plan))
    if plan.notes:
        yield folded("Notes on the plan", bullets(plan.notes))


def _item(change: Change, report: AnyReport) -> str:
    """Return a change as a list item. A table would not do, since a cell cannot hold every line to paste."""
    parts = [prose(rule.summary) for rule in words.rules_of(change, report.rules)]
    if change.setting:
        parts.append(f"In {prose(change.setting.where)}: {code(change.setting.line)}")
    remarks = words.small_print(change)
    if remarks:
        parts.append(" ".join(map(prose, remarks)))
    head = f"- **{prose(dollars(change.usd))}** {prose(words.claim(change, report.plan))}"
    return "\n  - ".join([head, *parts])


def _other_bills(plan: Plan, bill_usd: float) -> str:
    rows = [["as it is", prose(dollars(bill_usd)), ""]]
    for option, usd in words.other_bills(plan):
        rows.append([code(str(option.value)), prose(dollars(usd)), words.change_of(usd, bill_usd)])
    return table(("model", "bill", "change"), rows)


def _curve_table(curve: Curve) -> str:
    rows = []
    for point in curve.points:
        threshold = tokens(point.tokens)
        if point.tokens == curve.chosen_tokens:
            threshold = f"**{threshold}, chosen**"
        ends = prose(f"{dollars(point.low_usd)} to {dollars(point.high_usd)}")
        rows.append([threshold, f"{point.compactions:,}", prose(dollars(point.cost_usd)), ends])
    return table(("compact at", "compactions", "cost", "range"), rows)


def _assumption_table(plan: Plan) -> str:
    rows = []
    for each in plan.assumptions:
        rows.append([code(each.agent), code(words.assumed(each)), words.source(each), prose(each.summary)])
    return table(("agent", "assumption", "source", "meaning"), rows, left=(0, 1, 2, 3))
