"""A comparison in the terminal."""

from rich.console import Console
from rich.text import Text

from tokentax.compare import phrases
from tokentax.compare.causes import largest
from tokentax.compare.model import Diff
from tokentax.figures import dollars
from tokentax.report.terminal import heading, plain_table, prose, say
from tokentax.report.text import render_gates

_SHOWN_CAUSES = 8
_SHOWN_RULES = 6


def render_diff(diff: Diff, console: Console) -> None:
    say(console, Text(f"Cost per run: {phrases.headline(diff)}", "bold"))
    say(console, phrases.evidence(diff), "  ")
    for warning in diff.warnings:
        say(console, prose(warning, "bold red"), "  ")
    figures = plain_table(*phrases.FIGURE_COLUMNS)
    for row in phrases.figure_rows(diff):
        figures.add_row(*row)
    console.print()
    console.print(figures)
    _rules(diff, console)
    if diff.causes and not diff.warnings:
        heading(console, "What explains the change", phrases.total_change(diff))
        causes = plain_table(*phrases.CAUSE_COLUMNS)
        for cause in largest(diff.causes, _SHOWN_CAUSES):
            causes.add_row(Text(cause.name, "cyan" if cause.kind == "step" else ""), *phrases.cause_cells(cause))
        console.print(causes)
    if diff.notes:
        console.print()
    for note in diff.notes:
        say(console, prose(note, "yellow"))
    render_gates(diff.gates, console)


def _rules(diff: Diff, console: Console) -> None:
    if diff.rules:
        heading(console, "Rules", phrases.rule_counts(diff))
    listed = [rule for rule in diff.rules if rule.status != "variant"]
    for rule in listed[:_SHOWN_RULES]:
        worth = "" if diff.warnings else f" · {dollars(rule.usd_per_run)} a run"
        say(console, rule.summary, f"  {rule.status:<6}")
        say(console, Text(rule.id + worth, "dim"), " " * 8)
    if len(listed) > _SHOWN_RULES:
        say(console, Text(f"and {len(listed) - _SHOWN_RULES} more, which --format json lists", "dim"), "  ")
