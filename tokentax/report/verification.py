"""The result of `verify` as plain data, with the same `totals`, `savings` and `rules` as an analysis."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from tokentax.analysis.realised import Realised
from tokentax.analysis.totals import Totals, totals_of
from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Check, Verification, judge, predicted
from tokentax.masking import printable
from tokentax.replay import Savings
from tokentax.report.build import diagnostics_of, held_out, inputs_of
from tokentax.report.model import SCHEMA_VERSION, Inputs, RuleRow
from tokentax.rules.describe import describe, shape_of
from tokentax.table.records import HARMLESS, Diagnostic

Status = Literal["holds", "drifted", "deployed", "never_fired", "not_played"]


class VerifiedRule(RuleRow, frozen=True, kw_only=True):
    """`counted` is whether the rule is on."""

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
    id: str
    made: int
    """Tool calls that it made in these runs."""
    repeated: int
    """Those that the model asked for again."""
    savings: Savings | None
    """None for a prefetch, whose use no log shows, and for a rule that the file does not hold."""
    predicted: Savings | None


class RealisedSavings(Struct, frozen=True):
    savings: Savings
    predicted: Savings
    """Both add up only the rules whose realised savings are known."""
    rules: tuple[RealisedRule, ...]


class VerifyReport(Struct, frozen=True, kw_only=True):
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
    inputs: Inputs
    notes: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]


def build_verification(found: Verification, traces: PricedTraces, target: str) -> VerifyReport:
    rows = [_row(check, found.realised.get(check.stored.rule.id)) for check in found.checks]
    rows.sort(key=lambda row: (not row.counted, -row.savings.usd, -row.savings.calls))
    return VerifyReport(
        target=target,
        totals=totals_of(traces),
        savings=sum((row.savings for row in rows if row.counted), Savings()),
        rules=tuple(rows),
        drifted=tuple(row.id for row in rows if row.counted and row.status == "drifted"),
        realised=_realised(found, rows) if found.realised else None,
        inputs=inputs_of(traces),
        notes=tuple(map(printable, traces.bill.notes)),
        diagnostics=diagnostics_of(traces),
    )


def _row(check: Check, realised: Realised | None) -> VerifiedRule:
    stored, score, rule = check.stored, check.score, check.stored.rule
    drift = judge(stored, score)
    idle: Status = "deployed" if realised else "never_fired" if check.runs else "not_played"
    return VerifiedRule(
        rule.id,
        rule.kind,
        printable(describe(rule)),
        rule.effect,
        stored.enabled,
        len(check.tasks),
        held_out(score),
        score.savings,
        score.model_seconds,
        shape_of(rule),
        printable(stored.agent) or None,
        warnings=tuple(_warnings(check)),
        status="drifted" if drift.drifted else "holds" if score.fired else idle,
        misses=score.fired - score.hits,
        runs=check.runs,
        expected_hit_rate=drift.expected,
        hit_rate_upper_bound=drift.upper_bound,
        predicted=predicted(stored.evidence, check.runs) if stored.evidence and stored.evidence.runs else None,
    )


def _warnings(check: Check) -> Iterator[str]:
    score, effect = check.score, check.stored.rule.effect
    if score.savings.usd < 0:
        yield "It costs more than it saves on these runs."
    if check.stored.enabled and effect not in HARMLESS and score.hits < score.fired:
        yield f"Its effect is {effect}, so a miss may do harm that is not priced here."


def _realised(found: Verification, rows: list[VerifiedRule]) -> RealisedSavings:
    predictions = {row.id: row.predicted for row in rows}
    rules = tuple(
        RealisedRule(printable(rule, 80), record.made, record.repeated, record.savings, predictions.get(rule))
        for rule, record in sorted(found.realised.items(), key=lambda item: (-item[1].made, item[0]))
    )
    known = [(rule.savings, rule.predicted or Savings()) for rule in rules if rule.savings is not None]
    return RealisedSavings(
        sum((saved for saved, _ in known), Savings()), sum((expected for _, expected in known), Savings()), rules
    )
