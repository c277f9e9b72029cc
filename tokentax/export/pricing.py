"""Price rules for what a target really does with them, which can be less than the matcher would."""

from pathlib import Path

from msgspec.structs import replace

from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Deployment, Verification, verify_rules
from tokentax.backtest.score import Score
from tokentax.export.target import Target
from tokentax.rules.store import Evidence, RuleFile


def verify_as_run(target: Target, file: RuleFile, traces: PricedTraces) -> Verification:
    """Back-test only the rules and links that the target runs, at the moments when it would."""
    export = target.export(file, Path())
    shortened = {each.rule.id: each.rule for each in export.shortened}
    rules = tuple(replace(stored, rule=shortened.get(stored.rule.id, stored.rule)) for stored in file.rules)
    unsupported = {each.rule for each in export.unsupported}
    return verify_rules(replace(file, rules=rules), traces, Deployment(target.forged, unsupported, target.acts_on))


def discounted(target: Target, file: RuleFile, traces: PricedTraces) -> RuleFile:
    """The held-out evidence, cut to the share of each rule's work that the target does on the mined runs."""
    if target.acts_on is None:
        return file
    whole = verify_rules(file, traces, Deployment(target.forged)).checks
    kept = verify_as_run(target, file, traces).checks
    rules = (
        replace(stored, evidence=_scaled(stored.evidence, before.score, after.score))
        if stored.enabled and stored.evidence and after.runs
        else stored
        for stored, before, after in zip(file.rules, whole, kept, strict=True)
    )
    return replace(file, rules=tuple(rules))


def _scaled(evidence: Evidence, whole: Score, kept: Score) -> Evidence:
    if kept == whole:
        return evidence
    before, after = whole.savings, kept.savings
    fired = round(_share(evidence.fired, whole.fired, kept.fired))
    return replace(
        evidence,
        tasks=round(_share(evidence.tasks, len(whole.tasks), len(kept.tasks))),
        fired=fired,
        hits=min(fired, round(_share(evidence.hits, whole.hits, kept.hits))),
        saved_calls=round(_share(evidence.saved_calls, before.calls, after.calls)),
        saved_input_tokens=round(_share(evidence.saved_input_tokens, before.input_tokens, after.input_tokens)),
        saved_output_tokens=round(_share(evidence.saved_output_tokens, before.output_tokens, after.output_tokens)),
        saved_usd=round(_share(evidence.saved_usd, before.usd, after.usd), 9),
    )


def _share(held_out: float, whole: float, kept: float) -> float:
    """Never more than the held-out figure."""
    return min(held_out, held_out * kept / whole if held_out > 0 and whole > 0 else kept)
