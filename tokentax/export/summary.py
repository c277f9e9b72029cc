"""What `tokentax rules` says once it has written its files."""

from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from tokentax.analysis.verify import predicted
from tokentax.engine.rules import Rule
from tokentax.export.folder import Changes
from tokentax.export.target import Export
from tokentax.figures import counted, dollars, tokens
from tokentax.masking import printable
from tokentax.replay import Savings
from tokentax.report.terminal import heading, say, show
from tokentax.rules.describe import describe
from tokentax.rules.file import RuleFile, StoredRule


class Summary(NamedTuple):
    file: RuleFile
    target: str
    export: Export
    folder: Path
    changes: Changes
    notes: list[str]
    verify_command: str


def render_summary(summary: Summary, console: Console) -> None:
    file, target = summary.file, summary.target
    reasons = {each.rule: each.reason for each in summary.export.unsupported}
    running = [stored for stored in file.enabled if stored.rule.id not in reasons]
    for verb, names in (("Wrote", summary.changes.written), ("Removed", summary.changes.removed)):
        show(console, [Text(printable(f"{verb} {summary.folder / name}")) for name in names])

    if running:
        prediction = _prediction(running, "" if target == file.target else f" with the {file.target} target")
        heading(console, f"The {target} target runs {counted(len(running), 'rule')}", prediction, "green")
    else:
        why = "No rules were found" if not file.rules else "No rule is on" if not file.enabled else "No rule fits"
        heading(console, why, f"the {target} target has nothing to run, and saves nothing")
    shortened = {each.rule.id: each for each in summary.export.shortened}
    for stored in running:
        if part := shortened.get(stored.rule.id):
            _rule(console, part.rule, f"only this part; in the rest, {printable(part.reason)}")
        else:
            _rule(console, stored.rule)
    for note in summary.notes:
        say(console, Text(printable(note), "dim"), "  ")

    if stranded := [stored for stored in file.enabled if stored.rule.id in reasons]:
        heading(console, f"It cannot run {counted(len(stranded), 'rule')}")
    for stored in stranded:
        _rule(console, stored.rule, printable(reasons[stored.rule.id]))
    if off := [stored for stored in file.rules if not stored.enabled]:
        heading(console, f"{counted(len(off), 'rule')} off", "review, set `enabled: true`, then run with --from")
    for stored in off:
        _rule(console, stored.rule, f"its effect is {stored.rule.effect}")
    if running:
        _next(console, summary)


def _prediction(rules: list[StoredRule], priced_for: str) -> str:
    known = [stored.evidence for stored in rules if stored.evidence and stored.evidence.runs]
    if not known:
        return "there is no evidence to predict a saving from"
    saved = sum((predicted(evidence, evidence.runs) for evidence in known), Savings())
    worth = dollars(saved.usd) if saved.usd else f"{tokens(saved.input_tokens + saved.output_tokens)} tokens"
    rest = f", without {counted(len(rules) - len(known), 'rule')} with no evidence" if len(known) < len(rules) else ""
    return f"predicted to save {counted(saved.calls, 'call')} and {worth}{priced_for} on the runs that were mined{rest}"


def _rule(console: Console, rule: Rule, remark: str = "") -> None:
    say(console, printable(describe(rule)), "  ")
    say(console, Text.assemble((rule.id, "dim"), (f": {remark}" if remark else "", "yellow")), "    ")


def _next(console: Console, summary: Summary) -> None:
    heading(console, "Next")
    steps = [*summary.export.next_steps, f"Check them on other runs: `{summary.verify_command}`"]
    # Never wrapped, so that commands can be copied, and indented as the target wrote them.
    for line in (line for step in steps for line in step.split("\n")):
        show(console, [Text(" " * (2 + len(line) - len(line.lstrip())) + printable(line))])
