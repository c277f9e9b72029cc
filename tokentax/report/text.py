"""Draw the report in a terminal: the bill, the plan, what is not counted, what to type next, and the gates."""

from collections.abc import Sequence
from pathlib import PurePath

from rich.console import Console
from rich.text import Text

from tokentax.analysis.totals import Totals
from tokentax.figures import counted, dollars, location
from tokentax.profile.tree import pruned
from tokentax.report import phrases
from tokentax.report.first_screen import change_lines, lead_lines
from tokentax.report.model import AdviceRow, BillReport, GateResult, PlanReport, ProfileReport, Report, RuleRow
from tokentax.report.plan import phrases as words
from tokentax.report.plan.text import draw_details, total_lines
from tokentax.report.profile.outline import outline
from tokentax.report.profile.text import draw_groups, draw_tree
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

_SCREEN_LINES = 40
_KEPT_FOR_LEADS = 4
_RULE_LINES = 12
_SHOWN_COMMANDS = 3
_SHOWN_EVIDENCE = 3
_SHOWN_NOTES = 1
_GATE_STYLES = {"passed": "bold green", "failed": "bold red", "undecided": "bold yellow"}


def render_report(report: Report, console: Console, arguments: str = "PATH...", everything: bool = False) -> None:
    """Draw the first screen, or with `everything` the whole report.

    `arguments` is what the user typed after the command, for the suggestions at the end.
    """
    bill = _bill_lines(console, report)
    ending = _note_lines(console, report, everything) + _command_lines(_next_commands(report, arguments, everything))
    show(console, bill)
    for key, groups in report.groups.items():
        draw_groups(console, key, groups, report.totals, report.timezone, everything)
    if everything:
        _draw_everything(console, report)
    else:
        show(console, _short_lines(console, report, _SCREEN_LINES - len(bill) - len(ending)))
    show(console, ending)


def shows_ceiling(totals: Totals, everything: bool) -> bool:
    """Return whether `render_report` has a section on the rules."""
    return everything or not phrases.is_priced(totals)


def render_plan(report: PlanReport, console: Console, commands: Sequence[str], everything: bool = False) -> None:
    """Draw the report of `tokentax plan`. `commands` are what to type next, if there is a change to make."""
    show(console, _bill_lines(console, report) + total_lines(console, report))
    draw_details(console, report, everything)
    show(console, _note_lines(console, report, everything))
    if report.plan.changes:
        show(console, _command_lines(commands))


def render_profile(report: ProfileReport, console: Console, arguments: str, everything: bool = False) -> None:
    """Draw the report of `tokentax profile`. Where it has groups, the top of the tree is enough."""
    priced, tree = phrases.is_priced(report.totals), report.tree
    if not everything:
        tree = pruned(tree, [len(tree.children)]) if report.groups else outline(tree, priced)
    show(console, _bill_lines(console, report))
    draw_tree(console, tree, priced)
    for key, groups in report.groups.items():
        draw_groups(console, key, groups, report.totals, report.timezone, everything)
    commands = [f"tokentax profile {arguments} --format html -o profile.html", f"tokentax plan {arguments}"]
    if not report.groups:
        commands.insert(0, f"tokentax profile {arguments} --by file")
    show(console, _note_lines(console, report, everything) + _command_lines(commands))


def render_gates(gates: Sequence[GateResult], console: Console) -> None:
    """Draw each gate's verdict."""
    for gate in gates:
        console.print()
        say(console, Text(f"Gate {gate.name}: {gate.status}", _GATE_STYLES[gate.status]))
        say(console, gate.message, "  ")


def _bill_lines(console: Console, report: BillReport) -> list[Text]:
    lines = [
        *hanging(console, "", Text.assemble(("tokentax", "bold"), f" · {phrases.scope(report)}")),
        *heading_lines(console, "The bill", phrases.cost(report), "bold"),
    ]
    for fact in phrases.bill_facts(report):
        lines += hanging(console, "  ", prose(fact, "bold red") if fact == phrases.misread(report) else fact)
    return lines


def _short_lines(console: Console, report: Report, room: int) -> list[Text]:
    """Return the middle of the first screen. With no prices there is no plan, and the rules stand in its place."""
    lines = []
    if not phrases.is_priced(report.totals):
        lines += _rules_heading(console, report) + _rule_list(console, report, everything=False)
    lines += total_lines(console, report)
    changes = change_lines(console, report, room - len(lines) - _KEPT_FOR_LEADS)
    if changes:
        lines += [Text(), *changes]
    title = heading_lines(console, "Not counted", "each on its own, and at most")
    leads = lead_lines(console, report, room - len(lines) - len(title))
    if leads:
        lines += title + leads
    return lines


def _draw_everything(console: Console, report: Report) -> None:
    show(console, total_lines(console, report))
    draw_details(console, report, everything=True)
    show(console, _rules_heading(console, report) + _rule_list(console, report, everything=True))
    if len(report.agents) > 1:
        _draw_agents(console, report)
    if report.advice:
        heading(console, "Other leaks", "upper bounds, not to be added up")
    for advice in report.advice:
        _draw_leak(console, advice, report)


def _money_column(usd: float, report: Report, style: str) -> Text:
    return money_column(usd if phrases.is_priced(report.totals) else None, style)


def _rules_heading(console: Console, report: Report) -> list[Text]:
    lines = heading_lines(console, "Rules on their own", phrases.saving(report))
    for sentence in filter(None, (phrases.confidence(report), phrases.ceiling(report), words.rules_apart(report))):
        lines += hanging(console, "  ", sentence)
    return lines


def _rule_list(console: Console, report: Report, everything: bool) -> list[Text]:
    """Return as many whole rules as fit, and sum up the rest, so that the column adds up to their saving."""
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
    return [Text(), *lines] if lines else []


def _rule_lines(console: Console, rule: RuleRow, report: Report, everything: bool) -> list[Text]:
    kind = None if rule.kind == rule.id else rule.kind
    details = [Text(phrases.dotted(rule.id, kind, phrases.record(rule), counted(rule.savings.calls, "call")), "dim")]
    if everything and rule.agent:
        evidence = f"{counted(rule.tasks, 'task')}, hit rate at least {rule.held_out.lower_bound:.0%}"
        effect = f"{rule.effect} (a guess)" if rule.effect_guessed else rule.effect
        details.append(Text(phrases.dotted(rule.agent, rule.shape, effect, evidence, phrases.gain(rule)), "dim"))
    if not rule.counted:
        details.append(prose(f"Not counted: {rule.why}.", "yellow"))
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
        parts.append("losses in some folds")
    return ", and ".join(parts)


def _draw_agents(console: Console, report: Report) -> None:
    table = plain_table("agent", "runs", "tasks", "cost", "saved", "such as", left=(0, 5))
    for agent in report.agents:
        figures = (f"{agent.runs:,}", f"{agent.tasks:,}", dollars(agent.cost_usd), dollars(agent.savings.usd))
        folder_and_file = "/".join(PurePath(agent.path).parts[-2:])
        table.add_row(Text(agent.name), *figures, Text(folder_and_file))
    console.print()
    console.print(table)


def _draw_leak(console: Console, advice: AdviceRow, report: Report) -> None:
    body = prose(f"{advice.summary} {advice.fix}")
    if advice.overlaps:
        kinds = ", ".join(advice.overlaps).replace("_", " ")
        body.append(f" Overlaps with {kinds}.", "dim")
    say(console, body, _money_column(advice.usd, report, "yellow"))
    for place in advice.evidence[:_SHOWN_EVIDENCE]:
        say(console, Text(f"{location(place.path, place.line)} {place.note}", "dim"), INDENT)


def _note_lines(console: Console, report: BillReport, everything: bool) -> list[Text]:
    lines = [Text()]
    notes = report.notes if everything else report.notes[:_SHOWN_NOTES]
    for note in notes:
        lines += hanging(console, "", prose(note, "yellow"))
    summary = phrases.input_summary(report)
    if len(notes) < len(report.notes):
        summary += f" {counted(len(report.notes) - len(notes), 'more note')}."
    cautions = [] if isinstance(report, ProfileReport) else words.cautions(report)
    for sentence in filter(None, (" ".join(cautions), summary)):
        lines += hanging(console, "", Text(sentence, "dim"))
    return lines


def _next_commands(report: Report, arguments: str, everything: bool) -> list[str]:
    plan = report.plan
    commands = []
    if plan.changes:
        commands.append(f"tokentax plan {arguments} -o plan")
    elif plan.options:
        commands.append(f"tokentax plan {arguments}")
    if report.rules:
        commands.append(f"tokentax explain {report.rules[0].id} {arguments}")
    if report.rules and not plan.changes:
        commands.append(f"tokentax rules {arguments} -o rules")
    if not everything:
        commands.append(f"tokentax analyze {arguments} --all")
    commands.append(f"tokentax analyze {arguments} --format html -o report.html")
    return commands[:_SHOWN_COMMANDS]


def _command_lines(commands: Sequence[str]) -> list[Text]:
    """Suggest commands. They are never wrapped, so that they can be copied."""
    lines = [Text()]
    lead = "Next: "
    for command in commands:
        lines.append(Text.assemble((lead, "bold"), (" ".join(command.split()), "cyan")))
        lead = " " * len(lead)
    return lines
