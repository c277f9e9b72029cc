"""Draw the report in a terminal: the bill, what rules remove, the other leaks, what to type next, and the gates."""

from collections.abc import Sequence
from pathlib import PurePath

from rich.console import Console
from rich.text import Text

from tokentax.analysis.totals import Slice
from tokentax.figures import counted, dollars, location, share, tokens
from tokentax.report import phrases
from tokentax.report.model import AdviceRow, GateResult, Report, RuleRow
from tokentax.report.terminal import hanging, heading, plain_table, prose, say, show

_RULE_LINES = 14
_SHOWN_ADVICE = 3
_SHOWN_EVIDENCE = 3
_SHOWN_NOTES = 3
_MONEY_WIDTH = 9
_GATE_STYLES = {"passed": "bold green", "failed": "bold red", "undecided": "bold yellow"}


def render_report(report: Report, console: Console, arguments: str = "PATH...", everything: bool = False) -> None:
    """Draw the first screen, or with `everything` the whole report.

    `arguments` is what the user typed after the command, for the suggestions at the end.
    """
    say(console, Text.assemble(("tokentax", "bold"), f" · {phrases.scope(report)}"))
    heading(console, "The bill", phrases.cost(report), "bold")
    say(console, phrases.volume(report), "  ")
    say(console, phrases.round_trip_tax(report), "  ")
    for dimension, rows in report.breakdowns.items():
        _draw_breakdown(console, dimension, rows, report)

    heading(console, "Rules", phrases.saving(report), "bold green" if report.savings.calls else "")
    for sentence in (phrases.confidence(report), phrases.ceiling(report), phrases.projection(report)):
        if sentence:
            say(console, sentence, "  ")
    _draw_rules(console, report, everything)
    if everything and len(report.agents) > 1:
        _draw_agents(console, report)
    _draw_advice(console, report, everything)
    _draw_notes(console, report, everything)
    _draw_next_commands(console, report, arguments)


def render_gates(gates: Sequence[GateResult], console: Console) -> None:
    """Draw each gate's verdict."""
    for gate in gates:
        console.print()
        say(console, Text(f"Gate {gate.name}: {gate.status}", _GATE_STYLES[gate.status]))
        say(console, gate.message, "  ")


def _draw_breakdown(console: Console, dimension: str, rows: Sequence[Slice], report: Report) -> None:
    table = plain_table(dimension, "runs", "calls", "input", "output", "cost", "share")
    for row in rows:
        figures = (f"{row.runs:,}", f"{row.calls:,}", tokens(row.input_tokens), tokens(row.output_tokens))
        table.add_row(Text(row.key), *figures, dollars(row.cost_usd), share(row.cost_usd, report.totals.cost_usd))
    console.print()
    console.print(table)


def _money_column(usd: float, report: Report, style: str) -> Text:
    amount = dollars(usd) if phrases.is_priced(report.totals) else "-"
    return Text.assemble((amount.rjust(_MONEY_WIDTH), style), "  ")


def _draw_rules(console: Console, report: Report, everything: bool) -> None:
    """Draw as many whole rules as fit, and sum up the rest, so that the column adds up to the headline."""
    lines: list[Text] = []
    hidden: list[RuleRow] = []
    for rule in report.rules:
        own = _rule_lines(console, rule, report, everything)
        has_room = not lines or len(lines) + len(own) <= _RULE_LINES
        if everything or (has_room and not hidden and rule.kind != "remainder"):
            lines += own
        else:
            hidden.append(rule)
    for_headline = [rule for rule in hidden if rule.counted]
    if for_headline:
        lines += _sum_lines(console, for_headline, report, f"from {_name_hidden(for_headline)}", "green")
    for_review = [rule for rule in hidden if not rule.counted]
    if for_review:
        caption = f"not counted, from {counted(len(for_review), 'rule')} to review"
        lines += _sum_lines(console, for_review, report, caption, "yellow")
    if lines:
        show(console, [Text(), *lines])


def _rule_lines(console: Console, rule: RuleRow, report: Report, everything: bool) -> list[Text]:
    kind = None if rule.kind == rule.id else rule.kind
    details = [Text(phrases.dotted(rule.id, kind, phrases.record(rule), counted(rule.savings.calls, "call")), "dim")]
    if everything and rule.agent:
        evidence = f"{counted(rule.tasks, 'task')}, hit rate at least {rule.held_out.lower_bound:.0%}"
        details.append(Text(phrases.dotted(rule.agent, rule.shape, rule.effect, evidence, phrases.gain(rule)), "dim"))
    if not rule.counted:
        details.append(Text(f"Not counted: its effect is {rule.effect}. Review it, then use --safe.", "yellow"))
    for warning in rule.warnings:
        details.append(Text(warning, "yellow"))

    lead = _money_column(rule.savings.usd, report, "green" if rule.counted else "yellow")
    lines = hanging(console, lead, rule.summary)
    for detail in details:
        lines += hanging(console, " " * lead.cell_len, detail)
    return lines


def _sum_lines(console: Console, rules: Sequence[RuleRow], report: Report, caption: str, style: str) -> list[Text]:
    usd = sum(rule.savings.usd for rule in rules)
    return hanging(console, _money_column(usd, report, style), Text(caption, "dim"))


def _name_hidden(rows: Sequence[RuleRow]) -> str:
    rules = sum(row.kind != "remainder" for row in rows)
    parts = []
    if rules:
        parts.append(counted(rules, "more rule"))
    if rules < len(rows):
        parts.append("rules only some folds chose")
    return ", and ".join(parts)


def _draw_agents(console: Console, report: Report) -> None:
    table = plain_table("agent", "runs", "tasks", "cost", "saved", "such as", left=(0, 5))
    for agent in report.agents:
        figures = (f"{agent.runs:,}", f"{agent.tasks:,}", dollars(agent.cost_usd), dollars(agent.savings.usd))
        folder_and_file = "/".join(PurePath(agent.path).parts[-2:])
        table.add_row(Text(agent.name), *figures, Text(folder_and_file))
    console.print()
    console.print(table)


def _draw_advice(console: Console, report: Report, everything: bool) -> None:
    """Draw the largest gains, and routing whatever it is worth, since the user asked for it."""
    priced = phrases.is_priced(report.totals)
    gains = [advice for advice in report.advice if advice.usd > 0 or not priced]
    top = gains[:_SHOWN_ADVICE]
    shown = [advice for advice in report.advice if everything or advice in top or advice.kind == "routing"]
    if shown:
        heading(console, "Other leaks", "upper bounds, not to be added up")
    for advice in shown:
        _draw_leak(console, advice, report, everything)


def _draw_leak(console: Console, advice: AdviceRow, report: Report, everything: bool) -> None:
    lead = _money_column(advice.usd, report, "yellow")
    body = prose(f"{advice.summary} {advice.fix}")
    if everything and advice.overlaps:
        kinds = ", ".join(advice.overlaps).replace("_", " ")
        body.append(f" Overlaps with {kinds}.", "dim")
    say(console, body, lead)
    if everything:
        for place in advice.evidence[:_SHOWN_EVIDENCE]:
            say(console, Text(f"{location(place.path, place.line)} {place.note}", "dim"), " " * lead.cell_len)


def _draw_notes(console: Console, report: Report, everything: bool) -> None:
    console.print()
    notes = report.notes if everything else report.notes[:_SHOWN_NOTES]
    for note in notes:
        say(console, prose(note, "yellow"))
    sentences = [phrases.input_summary(report)]
    if len(notes) < len(report.notes):
        sentences.append(f"{counted(len(report.notes) - len(notes), 'more note')}.")
    if report.rules or report.advice:
        sentences.append(phrases.ASSUMPTION)
    say(console, Text(" ".join(sentences), "dim"))


def _draw_next_commands(console: Console, report: Report, arguments: str) -> None:
    """Suggest commands. They are never wrapped, so that they can be copied."""
    see_all = f"tokentax analyze {arguments} --all"
    if report.rules:
        explain = f"tokentax explain {report.rules[0].id} {arguments}"
        commands = [explain, f"tokentax rules {arguments} -o rules", see_all]
    else:
        commands = [see_all, f"tokentax analyze {arguments} --format html -o report.html"]
    console.print()
    lead = "Next: "
    for command in commands:
        show(console, [Text.assemble((lead, "bold"), (" ".join(command.split()), "cyan"))])
        lead = " " * len(lead)
