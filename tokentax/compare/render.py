"""Draw a comparison in the terminal, or as Markdown for a job summary or a pull-request comment."""

from collections import Counter
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.text import Text

from tokentax.compare.model import (
    Cause,
    Change,
    Diff,
    PlanCheck,
    PlannedChange,
    Prediction,
    RuleChange,
    SettingChange,
    SuccessChange,
)
from tokentax.figures import counted, dollars, tokens
from tokentax.report import markdown as md
from tokentax.report.terminal import heading, plain_table, prose, say
from tokentax.report.text import render_gates

_CAUSES_IN_TEXT = 8
_CAUSES_IN_MARKDOWN = 12
_RULES_IN_TEXT = 6
_ABSENT = "-"
_SIGHTINGS = {"seen": "seen", "absent": "not in force", "unknown": "cannot tell"}
_FIGURE_COLUMNS = ("all runs", "base", "new", "change")
_CAUSE_COLUMNS = ("step", "per run", "model calls", "result tokens")


def render_diff(diff: Diff, console: Console) -> None:
    """Draw a comparison as text."""
    say(console, Text(f"Cost per run: {_headline(diff)}", "bold"))
    say(console, _evidence(diff), "  ")
    if diff.success and diff.success.fell:
        say(console, Text(fall_warning(diff.success), "bold red"), "  ")
    for warning in diff.warnings:
        say(console, prose(warning, "bold red"), "  ")
    figures = plain_table(*_FIGURE_COLUMNS)
    for row in _figure_rows(diff):
        figures.add_row(*row)
    console.print()
    console.print(figures)
    if diff.settings:
        heading(console, "Settings that changed")
    for setting in diff.settings:
        say(console, _setting_text(setting), "  ")
    if diff.plan:
        _render_plan(diff.plan, diff, console)
    if diff.rules:
        _render_rules(diff, console)
    if diff.causes and not diff.warnings:
        _render_causes(diff, console)
    if diff.notes:
        console.print()
    for note in diff.notes:
        say(console, prose(note, "yellow"))
    render_gates(diff.gates, console)


def _render_plan(plan: PlanCheck, diff: Diff, console: Console) -> None:
    heading(console, "Against the plan")
    if plan.verdict == "not_applied" and not plan.given:
        say(console, plan.summary, "  ")
        return
    for sentence in (plan.summary, *_plan_figures(plan, diff)):
        say(console, sentence, "  ")
    for change in plan.changes:
        say(console, _planned_text(change), f"  {_SIGHTINGS[change.status]:<14}")
    for note in plan.notes:
        say(console, prose(note, "yellow"), "  ")


def _render_rules(diff: Diff, console: Console) -> None:
    heading(console, "Rules", _rule_counts(diff))
    listed = [rule for rule in diff.rules if rule.status != "variant"]
    for rule in listed[:_RULES_IN_TEXT]:
        facts = [rule.id]
        if rule.made:
            facts.append(f"made {counted(rule.made, 'tool call')}")
        if _has_worth(rule, diff):
            facts.append(f"{dollars(rule.usd_per_run)} a run")
        say(console, rule.summary, f"  {rule.status:<10}")
        say(console, Text(" · ".join(facts), "dim"), " " * 12)
    if len(listed) > _RULES_IN_TEXT:
        say(console, Text(f"and {len(listed) - _RULES_IN_TEXT} more, which --format json lists", "dim"), "  ")


def _has_worth(rule: RuleChange, diff: Diff) -> bool:
    return bool(rule.usd_per_run) and not diff.warnings


def _render_causes(diff: Diff, console: Console) -> None:
    heading(console, "What explains the change", _total_change(diff))
    table = plain_table(*_CAUSE_COLUMNS)
    for cause in _largest(diff.causes, _CAUSES_IN_TEXT):
        style = "cyan" if cause.kind == "step" else ""
        table.add_row(Text(cause.name, style), *_cause_cells(cause))
    console.print(table)


def diff_markdown(diff: Diff) -> str:
    """Return a comparison as a Markdown document."""
    return md.document("diff", _markdown_blocks(diff))


def _markdown_blocks(diff: Diff) -> Iterator[str]:
    yield f"### Agent cost per run: {md.prose(_headline(diff))}"
    if diff.success and diff.success.fell:
        yield f"❌ **{fall_warning(diff.success)}**"
    yield from md.verdicts(diff.gates)
    for warning in diff.warnings:
        yield f"⚠️ **Pricing:** {md.prose(warning)}"
    yield md.prose(_evidence(diff))
    yield md.table(_FIGURE_COLUMNS, [list(map(_escape_dollars, row)) for row in _figure_rows(diff)])
    yield md.bullets(diff.notes)
    if diff.settings:
        yield "**Settings that changed**\n\n" + md.bullets(list(map(_setting_text, diff.settings)))
    if diff.plan:
        yield _markdown_plan(diff.plan, diff)
    if diff.rules:
        yield _markdown_rules(diff)
    if diff.causes and not diff.warnings:
        yield _markdown_causes(diff)


def _markdown_plan(plan: PlanCheck, diff: Diff) -> str:
    """Return the verdict and its evidence, folded if the plan was not tried."""
    rows = [(_SIGHTINGS[change.status], md.prose(change.summary), md.prose(change.evidence)) for change in plan.changes]
    blocks = [md.prose(plan.summary), md.bullets([*_plan_figures(plan, diff), *plan.notes])]
    if rows:
        blocks.append(md.table(("status", "change", "in the new runs"), rows, left=(0, 1, 2)))
    if plan.verdict == "not_applied":
        return md.folded("Against the plan: not applied", *filter(None, blocks))
    return "\n\n".join(["**Against the plan**", *blocks])


def _markdown_rules(diff: Diff) -> str:
    rows = []
    for rule in diff.rules:
        worth = dollars(rule.usd_per_run) if _has_worth(rule, diff) else _ABSENT
        rows.append((rule.status, _escape_dollars(worth), md.prose(rule.summary), md.code(rule.id)))
    table = md.table(("status", "per run", "rule", "id"), rows, left=(0, 2, 3))
    meaning = "A new rule is a predictable step that the model now pays for. A deployed one made calls in the new runs."
    return md.folded(f"Rules: {_rule_counts(diff)}", meaning, table)


def _markdown_causes(diff: Diff) -> str:
    rows = []
    for cause in _largest(diff.causes, _CAUSES_IN_MARKDOWN):
        name = md.code(cause.name) if cause.kind == "step" else cause.name
        rows.append([name, *map(_escape_dollars, _cause_cells(cause))])
    return md.folded(f"What explains the change: {_total_change(diff)}", md.table(_CAUSE_COLUMNS, rows))


def _escape_dollars(text: str) -> str:
    """Escape a cell that holds nothing from a trace."""
    return text.replace("$", r"\$")


def signed_share(fraction: float) -> str:
    return f"{fraction:+z,.1%}"


def signed_dollars(usd: float) -> str:
    return dollars(usd) if usd < 1e-9 else f"+{dollars(usd)}"


def interval_text(interval: tuple[float, float]) -> str:
    return f"95% interval {signed_share(interval[0])} to {signed_share(interval[1])}"


def _points(difference: float) -> str:
    return f"{difference * 100:+z.1f}"


def success_text(success: SuccessChange) -> str:
    """Say how the success rate changed, with its interval if it has one."""
    figures = f"{_points(success.difference)} points"
    if success.interval:
        figures += f", 95% interval {_points(success.interval[0])} to {_points(success.interval[1])}"
    return f"The success rate went from {_rate(success.base_rate)} to {_rate(success.new_rate)} ({figures})"


def fall_warning(success: SuccessChange) -> str:
    """Say that a fall in success is clear, and what that rests on."""
    return f"{success_text(success)}, which is not noise. {_basis(success)}."


def clear_fall(diff: Diff) -> str | None:
    """Return a clause that says that success fell, if that stands out from noise."""
    if diff.success is None or not diff.success.fell:
        return None
    return f"success fell from {_rate(diff.success.base_rate)} to {_rate(diff.success.new_rate)}"


def _headline(diff: Diff) -> str:
    return ", and ".join(filter(None, (_cost_headline(diff), clear_fall(diff))))


def _cost_headline(diff: Diff) -> str:
    change = diff.change
    if diff.warnings:
        return "not comparable"
    amounts = f"{dollars(change.base_usd)} → {dollars(change.new_usd)}"
    if change.relative is None:
        return amounts
    return f"{amounts} ({signed_share(change.relative)})"


def _evidence(diff: Diff) -> str:
    """Say what the change rests on, and whether it stands out from noise."""
    change = diff.change
    if diff.warnings or change.relative is None:
        return f"{_basis(change)}."
    if change.interval is None:
        return f"{_basis(change)}: too few runs for an interval, so the change may be noise."
    sentence = f"{_basis(change)}: {_direction(*change.interval)}, {interval_text(change.interval)}."
    if change.resampled == "runs":
        sentence += " With so few tasks, runs were resampled, and this holds for these tasks only."
    return sentence


def _direction(low: float, high: float) -> str:
    if low > 1e-12:
        return "dearer"
    if high < -1e-12:
        return "cheaper"
    return "no clear change"


def _basis(change: Change | SuccessChange) -> str:
    runs = f"{change.base_runs:,} against {counted(change.new_runs, 'run')}"
    if change.paired:
        return f"Paired on {counted(change.shared_tasks, 'task')}, {runs}"
    return f"Unpaired, {runs}"


def _setting_text(setting: SettingChange) -> str:
    whose = " subagents" if setting.subagents else ""
    return f"`{setting.harness}`{whose} · {setting.summary}"


def _planned_text(change: PlannedChange) -> str:
    return f"{change.summary.rstrip('.')}. {change.evidence}"


def _plan_figures(plan: PlanCheck, diff: Diff) -> Iterator[str]:
    """Yield the predicted change in cost, and the measured one if it tests the plan."""
    if not plan.changes:
        return
    yield f"Predicted: {_prediction_text(plan.predicted)} of the bill."
    if plan.verdict == "not_applied":
        return
    if plan.expected != plan.predicted:
        yield f"Without the changes that are not in force: about {_prediction_text(plan.expected)}."
    change = diff.change
    if change.relative is not None and not diff.warnings:
        interval = interval_text(change.interval) if change.interval else "no interval"
        unit = "paired task" if change.paired else "run"
        yield f"Measured: {signed_share(change.relative)} ({interval}) for each {unit}."


def _prediction_text(prediction: Prediction) -> str:
    low, high = map(signed_share, prediction.range)
    if low == high:
        return signed_share(prediction.relative)
    return f"{signed_share(prediction.relative)} (range {low} to {high})"


def _rate(fraction: float) -> str:
    return f"{fraction:.1%}"


def _mean(count: float) -> str:
    return f"{count:,.1f}"


_FIGURES: tuple[tuple[str, str, Callable[[float], str]], ...] = (
    ("Runs", "runs", "{:,}".format),
    ("Success rate", "success_rate", _rate),
    ("Cost per run", "cost_per_run_usd", dollars),
    ("Cost per successful run", "cost_per_success_usd", dollars),
    ("Model calls per run", "model_calls_per_run", _mean),
    ("Tool calls per run", "tool_calls_per_run", _mean),
    ("Result tokens per tool call", "tokens_per_tool_call", tokens),
    ("Cache hit rate", "cache_hit_rate", _rate),
    ("Re-read share of tokens", "reread_share", _rate),
)
"""Each row's label, its field in `Figures`, and how it is written."""


def _figure_rows(diff: Diff) -> Iterator[tuple[str, str, str, str]]:
    for label, name, written in _FIGURES:
        before, after = getattr(diff.base, name), getattr(diff.new, name)
        if before is None or after is None or (written is dollars and diff.warnings):
            change = _ABSENT
        elif written is _rate:
            change = f"{_points(after - before)} points"
        elif before:
            change = signed_share(after / before - 1)
        else:
            change = _ABSENT
        yield label, _or_absent(before, written), _or_absent(after, written), change


def _or_absent(value: float | None, written: Callable[[float], str]) -> str:
    return _ABSENT if value is None else written(value)


def _largest(causes: tuple[Cause, ...], count: int) -> tuple[Cause, ...]:
    """Return at most this many rows that still add up to the change."""
    if len(causes) <= count:
        return causes
    rest = causes[count - 1 :]
    others = Cause("other", f"{len(rest):,} others", sum(cause.usd_per_run for cause in rest))
    return (*causes[: count - 1], others)


def _cause_cells(cause: Cause) -> tuple[str, str, str]:
    calls = " → ".join(f"{count:,.2f}" for count in cause.model_calls_per_run or ())
    results = ""
    if cause.tokens_per_result != (None, None):
        results = " → ".join(_or_absent(size, tokens) for size in cause.tokens_per_result)
    return signed_dollars(cause.usd_per_run), calls, results


def _total_change(diff: Diff) -> str:
    return f"{signed_dollars(diff.change.new_usd - diff.change.base_usd)} a run"


def _rule_counts(diff: Diff) -> str:
    counts = Counter(rule.status for rule in diff.rules)
    text = f"{counts['new']} new, {counts['gone']} gone"
    if counts["deployed"]:
        text += f", {counts['deployed']} deployed"
    if counts["variant"]:
        text += f", {counted(counts['variant'], 'variant')} of base rules"
    return text
