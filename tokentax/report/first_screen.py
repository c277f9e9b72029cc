"""Fit the plan's changes, and the best of what is not counted, into the few lines that the first screen has."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from tokentax.figures import counted
from tokentax.planning.model import Change
from tokentax.report import phrases
from tokentax.report.model import Report
from tokentax.report.plan import phrases as words
from tokentax.report.plan.leads import Lead, leads_of
from tokentax.report.plan.text import claim_lines, rule_lines, setting_lines
from tokentax.report.terminal import INDENT, hanging, money_column

_SHOWN_RULES = 3
_SHOWN_LEADS = 3
_LONGEST_SETTING_CHARS = 240


def change_lines(console: Console, report: Report, room: int) -> list[Text]:
    """Return the changes in about `room` lines. Fewer rules are spelled out before any change is left out."""
    changes = report.plan.changes
    for rules in range(_SHOWN_RULES, 0, -1):
        blocks = [_change_block(console, change, report, rules) for change in changes]
        if sum(map(len, blocks)) <= room:
            break
    lines: list[Text] = []
    for number, block in enumerate(blocks):
        if lines and len(lines) + len(block) > room:
            return lines + _rest(console, changes[number:])
        lines += block
    return lines


def lead_lines(console: Console, report: Report, room: int) -> list[Text]:
    """Return the largest leads that fit in `room` lines, with those that are always shown."""
    leads = leads_of(report)
    blocks = {lead: _lead_block(console, lead, report) for lead in leads}
    shown = [lead for lead in leads if lead.always_shown]
    room -= sum(len(blocks[lead]) for lead in shown)
    others = [lead for lead in leads if not lead.always_shown]
    for lead in others[:_SHOWN_LEADS]:
        room -= len(blocks[lead])
        if room < 0:
            break
        shown.append(lead)
    lines = []
    for lead in leads:
        if lead in shown:
            lines += blocks[lead]
    return lines


def _change_block(console: Console, change: Change, report: Report, shown_rules: int) -> list[Text]:
    lines = claim_lines(console, change, report.plan)
    rules = words.rules_of(change, report.rules)
    for rule in rules[:shown_rules]:
        lines += rule_lines(console, rule)
    if rules[shown_rules:]:
        lines.append(Text(f"{INDENT}- and {counted(len(rules[shown_rules:]), 'more rule')}", "dim"))
    return [*lines, *_setting_block(console, change)]


def _setting_block(console: Console, change: Change) -> Iterator[Text]:
    setting = change.setting
    if setting is None:
        return
    if len(setting.line) > _LONGEST_SETTING_CHARS:
        yield from hanging(console, INDENT, f"`tokentax plan` has the long line for {setting.where}.")
    else:
        yield from setting_lines(console, setting)
    if not setting.tried:
        yield Text(INDENT + words.UNTRIED, "yellow")


def _rest(console: Console, changes: Sequence[Change]) -> list[Text]:
    """Sum up the changes that did not fit, so that the column adds up to the total."""
    lead = money_column(sum(change.usd for change in changes), "green")
    return hanging(console, lead, f"from {counted(len(changes), 'more change')}, which `tokentax plan` shows")


def _lead_block(console: Console, lead: Lead, report: Report) -> list[Text]:
    usd = lead.usd if phrases.is_priced(report.totals) else None
    return hanging(console, money_column(usd, "yellow"), lead.sentence)
