"""Turn what mining found into a rules file, and price its rules for what a target really does with them."""

from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace

from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Deployment, Verification, verify_rules
from tokentax.backtest.score import Score
from tokentax.effects import strongest
from tokentax.export.left_out import RuntimeGate
from tokentax.export.target import Target
from tokentax.mine.findings import Finding
from tokentax.rules.describe import describe
from tokentax.rules.file import RuleFile, StoredEvidence, StoredRule


def collect_rules(analyzer: Analyzer, target: str) -> RuleFile:
    """Return the mined rules, with the counted ones on and the rest off. One that agents share appears once."""
    by_id: dict[str, list[Finding]] = defaultdict(list)
    for finding in analyzer.findings:
        by_id[finding.rule.id].append(finding)
    runs = {found.agent.name: len(found.agent.runs) for found in analyzer.agents}
    rules = [_stored(findings, runs) for findings in by_id.values()]
    return RuleFile(tuple(sorted(rules, key=lambda stored: not stored.enabled)), target)


def _stored(findings: list[Finding], runs: dict[str, int]) -> StoredRule:
    """Return one rule with the sum of its records. `runs` holds the number of each agent's runs."""
    score = Score()
    tasks = 0
    agents: dict[str, int] = {}
    for finding in findings:
        score.add(finding.score)
        tasks += finding.tasks
        agents[finding.agent] = runs[finding.agent]
    rule = findings[0].rule._replace(effect=strongest(finding.rule.effect for finding in findings))
    if rule.kind == "fixed" and score.hits < score.fired:
        rule = rule._replace(kind="likely")
    saved = score.savings
    evidence = StoredEvidence(
        runs=sum(agents.values()),
        tasks=tasks,
        fired=score.fired,
        hits=score.hits,
        saved_calls=saved.calls,
        saved_input_tokens=saved.input_tokens,
        saved_output_tokens=saved.output_tokens,
        saved_usd=round(saved.usd, 9),
    )
    enabled = all(finding.counted for finding in findings)
    return StoredRule(rule, enabled, describe(rule), ", ".join(agents), evidence)


def verify_as_run(target: Target, file: RuleFile, traces: PricedTraces) -> Verification:
    """Back-test only the rules and links that the target runs, at the moments when it would."""
    export = target.export(file, Path())
    shortened = {each.rule.id: each.rule for each in export.shortened}
    rules = tuple(replace(stored, rule=shortened.get(stored.rule.id, stored.rule)) for stored in file.rules)
    unsupported = {each.rule for each in export.unsupported}
    acts_on = target.acts_on
    if target.obstacles:
        acts_on = RuntimeGate(target.obstacles, file, traces).acts_on
    return verify_rules(replace(file, rules=rules), traces, Deployment(target.forged, unsupported, acts_on))


def discounted(target: Target, file: RuleFile, traces: PricedTraces) -> RuleFile:
    """Return the file with each rule's evidence cut to the share of its work that the target does on these runs."""
    if not (target.acts_on or target.obstacles):
        return file
    whole = verify_rules(file, traces, Deployment(target.forged)).checks
    kept = verify_as_run(target, file, traces).checks
    rules = []
    for stored, before, after in zip(file.rules, whole, kept, strict=True):
        if stored.enabled and stored.evidence and after.runs:
            stored = replace(stored, evidence=scaled(stored.evidence, before.score, after.score))
        rules.append(stored)
    return replace(file, rules=tuple(rules))


def scaled(evidence: StoredEvidence, whole: Score, kept: Score) -> StoredEvidence:
    """Return held-out evidence, cut to the share that `kept` is of `whole`."""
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
    """Scale a held-out figure by the share that is kept. The result is never more than that figure."""
    if held_out > 0 and whole > 0:
        return min(held_out, held_out * kept / whole)
    return min(held_out, kept)
