"""Draw a plan in a terminal: its total, its changes, and what stands behind them."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from tokentax.figures import dollars, fraction, tokens
from tokentax.harnesses import Setting
from tokentax.planning.model import Change, Curve, Option, Plan
from tokentax.report import phrases
from tokentax.report.model import AnyReport, RuleRow
from tokentax.report.plan import phrases as words
from tokentax.report.plan import total
from tokentax.report.terminal import (
    INDENT,
    hanging,
    heading,
    heading_lines,
    money_column,
    plain_table,
    prose,
    say,
    show,
)

_BAR_WIDTH = 20
_CURVE_ROWS = 8


def total_lines(console: Console, report: AnyReport) -> list[Text]:
    """Return what the changes save in all."""
    style = "bold green" if report.plan.usd > 0 else ""
    lines = heading_lines(console, "The plan", total.verdict(report), style)
    for sentence in filter(None, (total.basis(report), phrases.projection(report))):
        lines += hanging(console, "  ", sentence)
    return lines


def draw_details(console: Console, report: AnyReport, everything: bool) -> None:
    """Draw every change and option, the other models, the curves, the assumptions and the notes."""
    plan = report.plan
    for change in plan.changes:
        show(console, [Text(), *_full_lines(console, change, report)])
    if words.options(plan):
        heading(console, "Options", words.OPTIONS)
    for option in words.options(plan):
        show(console, [Text(), *_full_lines(console, option, report)])
    _draw_other_bills(console, plan, report.totals.cost_usd)
    for curve in plan.curves:
        _draw_curve(console, curve, everything)
    _draw_assumptions(console, plan)
    if plan.notes:
        heading(console, "Notes on the plan")
    for note in plan.notes:
        say(console, note, "  - ")


def claim_lines(console: Console, change: Change, plan: Plan) -> list[Text]:
    """Return what a change is worth, and its sentence."""
    is_saving = change.usd > 0 and not isinstance(change, Option)
    return hanging(console, money_column(change.usd, "green" if is_saving else "yellow"), words.claim(change, plan))


def setting_lines(console: Console, setting: Setting) -> list[Text]:
    """Return where a setting goes and its line, which is never wrapped, so that it can be copied."""
    place = Text(f"In {setting.where}:", "dim")
    line = Text(setting.line, "cyan")
    together = Text.assemble(INDENT, place, " ", line)
    if together.cell_len <= console.width:
        return [together]
    return [*hanging(console, INDENT, place), Text.assemble(INDENT, line)]


def rule_lines(console: Console, rule: RuleRow) -> list[Text]:
    """Return a rule as a sentence, with its held-out record."""
    body = prose(rule.summary)
    body.append(f" ({phrases.record(rule)})", "dim")
    return hanging(console, f"{INDENT}- ", body)


def _full_lines(console: Console, change: Change, report: AnyReport) -> list[Text]:
    lines = claim_lines(console, change, report.plan)
    for rule in words.rules_of(change, report.rules):
        lines += rule_lines(console, rule)
        lines += hanging(console, f"{INDENT}  ", Text(rule.id, "dim"))
    if change.setting:
        lines += setting_lines(console, change.setting)
    remarks = words.small_print(change)
    if remarks:
        lines += hanging(console, INDENT, prose(" ".join(remarks), "dim"))
    return lines


def _draw_other_bills(console: Console, plan: Plan, bill_usd: float) -> None:
    others = words.other_bills(plan)
    if not others:
        return
    heading(console, "On other models", "the same tokens at their prices")
    table = plain_table("  model", "bill", "change")
    table.add_row("  as it is", dollars(bill_usd), "")
    for option, usd in others:
        table.add_row(Text(f"  {option.value}"), dollars(usd), words.change_of(usd, bill_usd))
    console.print(table)
    for remark in words.other_bills_remarks(plan):
        say(console, prose(remark, "dim"), "  ")


def _draw_curve(console: Console, curve: Curve, everything: bool) -> None:
    heading(console, f"Compaction in {curve.agent}", words.logged(curve))
    top = max((point.cost_usd for point in curve.points), default=0.0)
    table = plain_table("compact at", "compactions", "cost", "range", "", left=(4,))
    for number in _shown_points(curve, everything):
        point = curve.points[number]
        bar = "█" * round(_BAR_WIDTH * fraction(point.cost_usd, top))
        style = ""
        if point.tokens == curve.chosen_tokens:
            bar, style = f"{bar} chosen", "green"
        ends = f"{dollars(point.low_usd)} to {dollars(point.high_usd)}"
        table.add_row(tokens(point.tokens), f"{point.compactions:,}", dollars(point.cost_usd), ends, bar, style=style)
    console.print(table)
    say(console, prose(words.CURVE, "dim"), "  ")


def _shown_points(curve: Curve, everything: bool) -> Sequence[int]:
    """Return the positions of a few evenly spread points, with both ends and the chosen one."""
    count = len(curve.points)
    if everything or count <= _CURVE_ROWS:
        return range(count)
    shown = {round(row * (count - 1) / (_CURVE_ROWS - 1)) for row in range(_CURVE_ROWS)}
    shown.update(number for number, point in enumerate(curve.points) if point.tokens == curve.chosen_tokens)
    return sorted(shown)


def _draw_assumptions(console: Console, plan: Plan) -> None:
    agents = dict.fromkeys(each.agent for each in plan.assumptions)
    for agent in agents:
        heading(console, f"Assumed for {agent}", "change one with --assume NAME=NUMBER")
        for each in plan.assumptions:
            if each.agent == agent:
                say(console, Text.assemble((words.assumed(each), "cyan"), f", {words.source(each)}"), "  ")
                say(console, prose(each.summary, "dim"), "    ")
