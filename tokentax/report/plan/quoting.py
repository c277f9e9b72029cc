"""Mask a plan's texts, once for all formats. Its sentences quote traces only between backticks."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from tokentax.harnesses import Setting, Value
from tokentax.masking import mask_value, printable
from tokentax.planning.model import Change, Plan
from tokentax.report.quoting import Quoter, name_text

_Change = TypeVar("_Change", bound=Change)
_SENTENCE_CHARS = 1000


def rule_ids(changes: Iterable[Change]) -> set[str]:
    """Return the ids of the rules that these changes name."""
    ids: set[str] = set()
    for change in changes:
        if change.kind == "rules" and isinstance(change.value, tuple):
            ids.update(change.value)
    return ids


def quoted_plan(plan: Plan, quoter: Quoter) -> Plan:
    """Return the plan to show. Its settings are masked too, so only the plan that was given can be written out."""
    options = []
    for option in plan.options:
        options.append(replace(_quoted_change(option, quoter), why=_sentence(option.why, quoter)))
    assumptions = []
    for each in plan.assumptions:
        assumptions.append(replace(each, agent=name_text(each.agent), summary=_sentence(each.summary, quoter)))
    return replace(
        plan,
        changes=tuple(_quoted_change(change, quoter) for change in plan.changes),
        options=tuple(options),
        assumptions=tuple(assumptions),
        curves=tuple(replace(curve, agent=name_text(curve.agent)) for curve in plan.curves),
        notes=tuple(_sentence(note, quoter) for note in plan.notes),
    )


def _sentence(text: str, quoter: Quoter) -> str:
    return quoter.sentence(text, _SENTENCE_CHARS)


def _quoted_change(change: _Change, quoter: Quoter) -> _Change:
    return replace(
        change,
        agent=name_text(change.agent),
        value=_quoted_value(change, quoter),
        summary=_sentence(change.summary, quoter),
        setting=change.setting and _quoted_setting(change.setting),
    )


def _quoted_value(change: Change, quoter: Quoter) -> Value:
    if isinstance(change.value, int):
        return change.value
    if isinstance(change.value, str):
        return printable(change.value)
    if change.kind == "rules":
        return tuple(map(quoter.rule, change.value))
    return tuple(map(printable, change.value))


def _quoted_setting(setting: Setting) -> Setting:
    """Mask a setting. All that it takes from a trace is the names of tools and models, which every quoter shows."""
    return replace(
        setting,
        line=printable(setting.line),
        where=printable(setting.where),
        undo=printable(setting.undo),
        keys=mask_value(setting.keys),
        caveat=setting.caveat and printable(setting.caveat),
    )
