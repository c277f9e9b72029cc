"""Measure what rules saved: compare the runs that had them with those in the holdout, which did not."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from rich.console import Console
from rich.text import Text

from tokentax.analysis.traces import PricedTraces
from tokentax.compare.change import MIN_UNITS, Figure, Pairing, cost_of, fall_in, pair, sampling_unit
from tokentax.compare.model import SuccessChange
from tokentax.compare.render import success_text
from tokentax.compare.side import SideRun
from tokentax.compare.success import judged, measure_success
from tokentax.figures import counted, dollars, share
from tokentax.replay import Savings
from tokentax.report.as_json import to_data
from tokentax.report.build import run_rows
from tokentax.report.terminal import heading, prose, say


class SavedPerRun(Struct, frozen=True):
    """One figure's mean in the holdout and with rules. A saving below zero is a loss."""

    without_rules: float
    with_rules: float
    saved: float
    interval: tuple[float, float] | None
    """The 95% interval of `saved`. None with too few runs."""
    predicted: float | None
    """What the evidence of the rules that are on gives, prefetches included."""


class Measured(Struct, frozen=True):
    """The comparison. It is paired if every task ran both ways, and then weighs each task alike."""

    holdout_runs: int
    runs_with_rules: int
    paired: bool
    usd: SavedPerRun | None
    """None if no hosted call has a price."""
    calls: SavedPerRun
    success: SuccessChange | None
    """The base is the holdout. None unless both sides log outcomes."""


def measure_holdout(traces: PricedTraces, predicted: Savings | None, priced: bool) -> tuple[Measured | None, list[str]]:
    """Return the comparison, if runs on both sides are marked, and notes on it. `predicted` is for those runs."""
    marks = traces.holdout_marks
    if not marks:
        return None, []
    roots = sorted(set(traces.roots.values()))
    runs = dict(zip(roots, msgspec.convert(to_data(run_rows(traces)), list[SideRun]), strict=True))
    without = [runs[root] for root in roots if root in marks and marks[root][0]]
    with_rules = [runs[root] for root in roots if root in marks and not marks[root][0]]
    if not (without and with_rules):
        return None, [_one_sided(without + with_rules, is_holdout=bool(without))]
    ruled = {traces.roots[run.id] for run in traces.runs if any(call.rule_turns for call in run.calls)}
    if not any(root in marks and not marks[root][0] for root in ruled):
        return None, ["No rule made a call in the runs outside the holdout, so no saving is measured."]
    # Chance chose the sides, so every run can be compared.
    pairing = pair(without, with_rules, keep_all=True)
    success = measure_success(without, with_rules, keep_all=True)
    if success and not _allows_an_interval(pair(judged(without), judged(with_rules), keep_all=True)):
        success = replace(success, interval=None, fell=False)
    usd = _saved(pairing, cost_of, predicted.usd / len(marks) if predicted else None)
    calls = _saved(pairing, lambda run: run.calls, predicted.calls / len(marks) if predicted else None)
    measured = Measured(
        pairing.base.runs, pairing.new.runs, pairing.base.paired, usd if priced else None, calls, success
    )
    notes = list(_notes(marks, len(roots), ruled))
    unjudged = len(marks) - len(judged(without + with_rules))
    if success and unjudged:
        notes.append(f"The success rates leave out {counted(unjudged, 'run')} with no logged outcome.")
    return measured, notes


def _one_sided(runs: list[SideRun], is_holdout: bool) -> str:
    note = f"{'Every' if is_holdout else 'No'} marked run is in the holdout, so no saving is measured."
    if len({run.task for run in runs}) == len(runs):
        return f"{note} It takes more runs, or another share."
    return f"{note} Runs that open with the same words fall on one side, unless the proxy is sent their run ids."


def _saved(pairing: Pairing, figure: Figure, predicted: float | None) -> SavedPerRun:
    saved, interval = fall_in(pairing, figure)
    if not _allows_an_interval(pairing):
        interval = None
    return SavedPerRun(pairing.base.mean(figure), pairing.new.mean(figure), saved, interval, predicted)


def _allows_an_interval(pairing: Pairing) -> bool:
    """Return False where each side repeats a few tasks of its own: those differ whatever the rules do."""
    return pairing.base.paired or sampling_unit(pairing) == "tasks"


def _notes(marks_by_root: dict[str, list[bool]], all_runs: int, ruled: set[str]) -> Iterator[str]:
    if all_runs > len(marks_by_root):
        yield f"The measured saving leaves out {counted(all_runs - len(marks_by_root), 'run')} with no `holdout` mark."
    mixed = sum(len(set(marks)) > 1 for marks in marks_by_root.values())
    if mixed:
        yield (
            f"The `holdout` mark changed within {counted(mixed, 'run')}, as when a history loses its opening. Each "
            "counts on the side where it began, so the measured saving is too small."
        )
    wrong = sum(all(marks) and root in ruled for root, marks in marks_by_root.items())
    if wrong:
        yield f"Rules made calls in {counted(wrong, 'run')} of the holdout, so the measured saving is too small."


def draw_measured(console: Console, measured: Measured) -> None:
    """Draw the measured saving beside the prediction, in dollars if there are any."""
    lead = measured.usd or measured.calls
    amount = dollars if measured.usd else _calls
    if lead.interval is None:
        heading(console, "Measured", f"too few runs; each side needs {MIN_UNITS}, of different tasks or the same ones")
    else:
        low, high = lead.interval
        figure = f"{amount(lead.saved)} saved per run" if lead.saved >= 0 else f"{amount(-lead.saved)} lost per run"
        if lead.predicted is not None:
            figure += f", against {amount(lead.predicted)} predicted"
        heading(console, "Measured", figure, "bold green" if low > 0 else "yellow")
        part = share(abs(lead.saved), lead.without_rules)
        say(console, f"That is {part}. The saving's 95% interval is {amount(low)} to {amount(high)} per run.", "  ")
        say(console, _verdict(low, high, lead.predicted), "  ")
    if measured.usd:
        say(
            console,
            f"Cost per run: {dollars(lead.without_rules)} without rules, {dollars(lead.with_rules)} with.",
            "  ",
        )
    calls = measured.calls
    say(console, f"Model calls per run: {calls.without_rules:,.1f} without rules, {calls.with_rules:,.1f} with.", "  ")
    if measured.success:
        say(console, Text(f"{success_text(measured.success)}.", "bold red" if measured.success.fell else ""), "  ")
        if measured.success.fell:
            say(console, Text("That fall is not noise, so the saving may come from runs that gave up.", "red"), "  ")
    basis = f"{counted(measured.holdout_runs, 'run')} in the holdout and {measured.runs_with_rules:,} with rules"
    basis += ", paired by task." if measured.paired else "."
    if not measured.success:
        basis += " Log `success` on both sides to compare that too."
    say(console, prose(basis, "dim"), "  ")


def _calls(count: float) -> str:
    return f"{count:z,.2f} calls"


def _verdict(low: float, high: float, predicted: float | None) -> str:
    """Say what the interval shows. Its ends get some slack, since runs that are all alike give it no width."""
    slack = 0.01 * abs(predicted or 0)
    if high < 0:
        return "Runs cost more with the rules."
    if predicted is not None and high < predicted - slack:
        return "That is less than predicted."
    if low <= 0:
        return "The runs are too few, or vary too much, to tell that from no saving."
    if predicted is None:
        return "That is not noise."
    return "That is more than predicted." if low > predicted + slack else "That agrees with the prediction."
