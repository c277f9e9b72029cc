"""What `tokentax rules` says once it has written its files."""

from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from tokentax.analysis.verify import predicted
from tokentax.engine.rules import Rule
from tokentax.export.folder import Changes
from tokentax.export.merge import Merged
from tokentax.export.target import Export
from tokentax.figures import counted, dollars, tokens
from tokentax.masking import printable
from tokentax.replay import Savings
from tokentax.report.terminal import heading, say, show
from tokentax.rules.describe import describe
from tokentax.rules.file import RULES_FILE, RuleFile, StoredRule
from tokentax.rules.objections import objection_to
from tokentax.table.records import HARMLESS


class Summary(NamedTuple):
    """What one run of the command did."""

    merged: Merged
    target: str
    export: Export
    folder: Path
    changes: Changes
    notes: list[str]
    verify_command: str

    @property
    def file(self) -> RuleFile:
        return self.merged.file


def render_summary(summary: Summary, console: Console) -> None:
    """Print the files that changed, the rules that run, those that do not, and the next steps."""
    for verb, names in (("Wrote", summary.changes.written), ("Removed", summary.changes.removed)):
        show(console, [Text(printable(f"{verb} {summary.folder / name}")) for name in names])
    if summary.merged.kept:
        heading(console, RULES_FILE, summary.merged.tally())
    for remark in summary.merged.remarks:
        say(console, Text(remark, "yellow"), "  ")

    reasons = {each.rule: each.reason for each in summary.export.unsupported}
    running = [stored for stored in summary.file.enabled if stored.rule.id not in reasons]
    if running:
        _running(console, summary, running)
    else:
        heading(console, _why_none(summary.file), f"the {summary.target} target has nothing to run, and saves nothing")
    for note in summary.notes:
        say(console, Text(printable(note), "dim"), "  ")

    if reasons:
        heading(console, f"It cannot run {counted(len(reasons), 'rule')}")
    for stored in summary.file.enabled:
        if stored.rule.id in reasons:
            _rule(console, summary, stored.rule, printable(reasons[stored.rule.id]))
    off = [stored for stored in summary.file.rules if not stored.enabled]
    if off:
        heading(console, f"{counted(len(off), 'rule')} off", "review, set `enabled: true`, then run with --from")
    for stored in off:
        effect = "" if stored.rule.effect in HARMLESS else f"its effect is {stored.rule.effect}"
        _rule(console, summary, stored.rule, objection_to(stored.rule.links) or effect)
    if running:
        _next(console, summary)


def _why_none(file: RuleFile) -> str:
    if not file.rules:
        return "No rules were found"
    if not file.enabled:
        return "No rule is on"
    return "No rule fits"


def _running(console: Console, summary: Summary, running: list[StoredRule]) -> None:
    title = f"The {summary.target} target runs {counted(len(running), 'rule')}"
    heading(console, title, _prediction(summary, running), "green")
    shortened = {each.rule.id: each for each in summary.export.shortened}
    for stored in running:
        part = shortened.get(stored.rule.id)
        if part:
            _rule(console, summary, part.rule, f"only this part; in the rest, {printable(part.reason)}")
        else:
            _rule(console, summary, stored.rule)


def _prediction(summary: Summary, rules: list[StoredRule]) -> str:
    saved = Savings()
    unknown = 0
    for stored in rules:
        if stored.evidence and stored.evidence.runs:
            saved += predicted(stored.evidence, stored.evidence.runs)
        else:
            unknown += 1
    if unknown == len(rules):
        return "there is no evidence to predict a saving from"
    worth = dollars(saved.usd) if saved.usd else f"{tokens(saved.input_tokens + saved.output_tokens)} tokens"
    text = f"predicted to save {counted(saved.calls, 'call')} and {worth}"
    if summary.target != summary.file.target:
        text += f" with the {summary.file.target} target"
    text += " on the runs that each was mined from" if summary.merged.kept else " on the runs that were mined"
    if unknown:
        text += f", without {counted(unknown, 'rule')} with no evidence"
    return text


def _rule(console: Console, summary: Summary, rule: Rule, remark: str = "") -> None:
    say(console, describe(rule), "  ")
    label = rule.id + _what_became_of(rule.id, summary.merged)
    say(console, Text.assemble((label, "dim"), (f": {remark}" if remark else "", "yellow")), "    ")


def _what_became_of(rule_id: str, merged: Merged) -> str:
    if rule_id in merged.refreshed:
        return " (kept, evidence refreshed)"
    if rule_id in merged.deployed:
        return " (kept, deployed in these runs)"
    if rule_id in merged.kept:
        return " (kept)"
    return " (added)" if merged.kept else ""


def _next(console: Console, summary: Summary) -> None:
    heading(console, "Next")
    steps = [*summary.export.next_steps, f"Check them on other runs: `{summary.verify_command}`"]
    # Never wrapped, so that commands can be copied, and indented as the target wrote them.
    for line in "\n".join(steps).split("\n"):
        show(console, [Text(" " * (2 + len(line) - len(line.lstrip())) + printable(line))])
