"""Build and draw the result of `verify`, which has the same `totals`, `savings` and `rules` as an analysis."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from rich.console import Console
from rich.text import Text

from tokentax.analysis.realised import Realised
from tokentax.analysis.totals import Totals, totals_of
from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Check, Verification, judge, predicted
from tokentax.compare.holdout import Measured, draw_measured, measure_holdout
from tokentax.figures import counted, dollars, share, tokens
from tokentax.masking import printable
from tokentax.replay import Savings
from tokentax.report import phrases
from tokentax.report.build import diagnostics_of, held_out, inputs_of
from tokentax.report.model import SCHEMA_VERSION, Inputs, RuleRow
from tokentax.report.quoting import name_text
from tokentax.report.terminal import heading, prose, say
from tokentax.rules.describe import describe, shape_of
from tokentax.table.records import HARMLESS, Diagnostic

Status = Literal["holds", "drifted", "deployed", "never_fired", "not_played"]

_HOW_TO_MEASURE = "To measure them, run with a holdout, or run `tokentax diff BEFORE AFTER`."
_IDLE = {
    "deployed": "it already ran in these runs, and left nothing to remove",
    "never_fired": "never fired",
    "not_played": "not played: the target cannot run it, or no agent in these runs has its tools",
}


class VerifiedRule(RuleRow, frozen=True, kw_only=True):
    """A rule from the file, with its record on these runs. `counted` is whether the rule is on."""

    status: Status
    misses: int
    runs: int
    """The runs that it was played on."""
    expected_hit_rate: float
    hit_rate_upper_bound: float
    """One-sided, at 99%. The rule has drifted if this is below `expected_hit_rate`."""
    predicted: Savings | None
    """The file's evidence, scaled to `runs`."""


class RealisedRule(Struct, frozen=True):
    """What a deployed rule did, according to the logs."""

    id: str
    made: int
    """Tool calls that it made in these runs."""
    repeated: int
    """Those that the model asked for again."""
    savings: Savings | None
    """None for a prefetch, whose use no log shows, and for a rule that the file does not hold."""
    predicted: Savings | None


class RealisedSavings(Struct, frozen=True):
    """What deployed rules saved, beside what their evidence predicted."""

    savings: Savings
    predicted: Savings
    """Both add up only the rules whose realised savings are known."""
    rules: tuple[RealisedRule, ...]


class VerifyReport(Struct, frozen=True, kw_only=True):
    """The JSON output of `verify`, and what the terminal draws."""

    schema_version: int = SCHEMA_VERSION
    target: str
    totals: Totals
    savings: Savings
    """What the rules that are on would remove from these runs, net of misfires."""
    rules: tuple[VerifiedRule, ...]
    drifted: tuple[str, ...]
    """The ids of the rules that are on and have drifted."""
    realised: RealisedSavings | None
    """What rules had already removed. None if no rule made a call in these runs."""
    measured: Measured | None
    """What runs with rules saved over those in the holdout. None unless the logs mark runs on both sides."""
    inputs: Inputs
    notes: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]


def build_verification(found: Verification, traces: PricedTraces, target: str, notes: list[str]) -> VerifyReport:
    """Return the report on a rules file: the rules that are on first, each by what it saves."""
    rows = [_row(check, found.realised.get(check.stored.rule.id)) for check in found.checks]
    rows.sort(key=lambda row: (not row.counted, -row.savings.usd, -row.savings.calls))
    on = [row for row in rows if row.counted]
    totals = totals_of(traces)
    predicted = _predicted_for_marked_runs(found.checks)
    measured, holdout_notes = measure_holdout(traces, predicted, phrases.is_priced(totals))
    return VerifyReport(
        target=target,
        totals=totals,
        savings=sum((row.savings for row in on), Savings()),
        rules=tuple(rows),
        drifted=tuple(row.id for row in on if row.status == "drifted"),
        realised=_realised(found) if found.realised else None,
        measured=measured,
        inputs=inputs_of(traces),
        notes=tuple(map(printable, [*holdout_notes, *notes, *traces.bill.notes])),
        diagnostics=diagnostics_of(traces),
    )


def _row(check: Check, realised: Realised | None) -> VerifiedRule:
    stored, score, rule = check.stored, check.score, check.stored.rule
    drift = judge(stored, score)
    return VerifiedRule(
        id=rule.id,
        kind=rule.kind,
        summary=describe(rule),
        effect=rule.effect,
        counted=stored.enabled,
        tasks=len(check.tasks),
        held_out=held_out(score),
        savings=score.savings,
        model_seconds=score.model_seconds,
        shape=shape_of(rule),
        agent=printable(stored.agent) or None,
        warnings=tuple(_warnings(check)),
        status=_status(check, drift.drifted, realised),
        misses=score.fired - score.hits,
        runs=check.runs,
        expected_hit_rate=drift.expected,
        hit_rate_upper_bound=drift.upper_bound,
        predicted=_prediction(check, check.runs),
    )


def _prediction(check: Check, runs: int) -> Savings | None:
    evidence = check.stored.evidence
    return predicted(evidence, runs) if evidence and evidence.runs else None


def _predicted_for_marked_runs(checks: list[Check]) -> Savings | None:
    predictions = [_prediction(check, check.marked_runs.total()) for check in checks if check.stored.enabled]
    known = [each for each in predictions if each is not None]
    return sum(known, Savings()) if known else None


def _status(check: Check, drifted: bool, realised: Realised | None) -> Status:
    if drifted:
        return "drifted"
    if check.score.fired:
        return "holds"
    if realised:
        return "deployed"
    if check.runs:
        return "never_fired"
    return "not_played"


def _warnings(check: Check) -> Iterator[str]:
    score, effect = check.score, check.stored.rule.effect
    if score.savings.usd < 0:
        yield "It costs more than it saves on these runs."
    if check.stored.enabled and effect not in HARMLESS and score.hits < score.fired:
        yield f"Its effect is {effect}, so a miss may do harm that is not priced here."


def _realised(found: Verification) -> RealisedSavings:
    predictions = {each.stored.rule.id: _prediction(each, each.runs - each.marked_runs[True]) for each in found.checks}
    rules = []
    saved = expected = Savings()
    for rule_id, record in sorted(found.realised.items(), key=lambda item: (-item[1].made, item[0])):
        prediction = predictions.get(rule_id)
        rules.append(RealisedRule(name_text(rule_id), record.made, record.repeated, record.savings, prediction))
        if record.savings is not None:
            saved += record.savings
            expected += prediction or Savings()
    return RealisedSavings(saved, expected, tuple(rules))


def render_verification(report: VerifyReport, console: Console) -> None:
    """Draw the report in the terminal."""
    totals = report.totals
    cost = dollars(totals.cost_usd) if phrases.is_priced(totals) else phrases.no_cost(totals)
    scope = phrases.dotted(counted(totals.runs, "run"), counted(totals.calls, "model call"), cost)
    say(console, Text.assemble(("tokentax verify", "bold"), f" · {scope} · {report.target} target"))
    if report.inputs.misread:
        say(console, prose(phrases.misread(report), "bold red"), "  ")
    title = "Rules"
    if report.measured:
        draw_measured(console, report.measured)
    if report.realised:
        _draw_realised(console, report.realised, report)
        title = "Still to remove, holdout included" if report.measured else "Still to remove"

    on = [rule for rule in report.rules if rule.counted]
    off = [rule for rule in report.rules if not rule.counted]
    headline = "none is on"
    if on:
        shares = phrases.shares_of_bill(report.savings, totals)
        headline = f"{_worth(report.savings, report)} ({shares}), net of misfires"
    heading(console, title, headline, "bold green" if report.savings.calls else "")
    for rule in on:
        _draw_rule(console, rule, report)
    if off:
        heading(console, "Off", "not counted")
    for rule in off:
        _draw_rule(console, rule, report)
    _draw_verdict(console, report, on)
    _draw_notes(console, report)


def _worth(saved: Savings, report: VerifyReport) -> str:
    calls = counted(saved.calls, "call")
    if phrases.is_priced(report.totals):
        return f"{calls} and {dollars(saved.usd)}"
    return f"{calls} and {tokens(saved.input_tokens + saved.output_tokens)} tokens"


def _draw_rule(console: Console, rule: VerifiedRule, report: VerifyReport) -> None:
    say(console, rule.summary, "  ")
    say(console, Text(f"{rule.id} · {_rule_facts(rule, report)}", "dim"), "    ")
    if rule.status == "drifted":
        hit_rate = share(rule.held_out.hits, rule.held_out.fired, 0)
        bounds = f"at most {rule.hit_rate_upper_bound:.0%}, and should be at least {rule.expected_hit_rate:.0%}"
        say(console, Text(f"Drifted: its hit rate is {hit_rate}, {bounds}.", "red"), "    ")
    for warning in rule.warnings:
        say(console, Text(warning, "yellow"), "    ")


def _rule_facts(rule: VerifiedRule, report: VerifyReport) -> str:
    if rule.status in _IDLE:
        return _IDLE[rule.status]
    counts = f"fired {rule.held_out.fired:,}, hit {rule.held_out.hits:,}, missed {rule.misses:,}"
    facts = f"{counts} · saves {_worth(rule.savings, report)}"
    if rule.predicted and not report.realised:
        facts += f" (predicted {_worth(rule.predicted, report)})"
    return facts


def _draw_realised(console: Console, realised: RealisedSavings, report: VerifyReport) -> None:
    if any(rule.savings is not None for rule in realised.rules):
        both = f"{_worth(realised.savings, report)}, against {_worth(realised.predicted, report)} predicted"
        heading(console, "Realised", both, "bold green")
        assumption = "An estimate: it takes the model to have wanted each call that it did not repeat."
        say(console, Text(assumption, "dim"), "  ")
    else:
        heading(console, "Realised", "see the measured figure" if report.measured else "these runs cannot show it")
    known = {rule.id for rule in report.rules}
    for rule in realised.rules:
        say(console, Text(f"{rule.id}: {_realised_facts(rule, rule.id in known, report)}"), "  ")
    if any(rule.savings is None and rule.id in known for rule in realised.rules):
        unseen = "A log does not show whether a fetch was used, so fetches are not in the realised figure."
        advice = "The measured figure has them." if report.measured else _HOW_TO_MEASURE
        say(console, prose(f"{unseen} {advice}", "yellow"), "  ")


def _realised_facts(rule: RealisedRule, in_file: bool, report: VerifyReport) -> str:
    facts = f"made {counted(rule.made, 'tool call')}, of which the model repeated {rule.repeated:,}"
    if not in_file:
        return f"{facts}; it is not in this file, so it is not priced"
    if rule.savings is None:
        facts += f"; saved at most {counted(rule.made - rule.repeated, 'call')}"
    else:
        facts += f"; saved {_worth(rule.savings, report)}"
    if rule.predicted:
        facts += f" (predicted {_worth(rule.predicted, report)})"
    return facts


def _draw_verdict(console: Console, report: VerifyReport, on: list[VerifiedRule]) -> None:
    if report.drifted:
        heading(console, "Drifted", ", ".join(report.drifted), "bold red")
    elif any(rule.held_out.fired for rule in on):
        heading(console, "Drifted", "none")
    elif on:
        heading(console, "Drifted", "unknown, since no rule fired in the back-test")
    idle = [rule.id for rule in on if rule.status in ("never_fired", "not_played")]
    if idle:
        say(console, Text.assemble(("Never fired", "bold"), (f": {', '.join(idle)}", "yellow")))


def _draw_notes(console: Console, report: VerifyReport) -> None:
    console.print()
    for note in report.notes:
        say(console, prose(note, "yellow"))
    skipped = f"{counted(report.inputs.skipped_records, 'record')} and {counted(report.inputs.skipped_files, 'file')}"
    estimated = counted(report.totals.estimated_calls, "call")
    say(console, Text(f"Skipped {skipped}; estimated usage for {estimated}. {phrases.ASSUMPTION}", "dim"))
