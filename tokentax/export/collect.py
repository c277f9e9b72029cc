"""Turn what mining found into a rules file."""

from collections import defaultdict

from tokentax.analysis.analyzer import Analyzer
from tokentax.backtest.score import Score
from tokentax.effects import strongest
from tokentax.masking import printable
from tokentax.mine.findings import Finding
from tokentax.rules.describe import describe
from tokentax.rules.store import Evidence, RuleFile, StoredRule


def collect_rules(analyzer: Analyzer, target: str) -> RuleFile:
    """Counted rules are on and the rest are off. A rule that several agents share appears once."""
    by_id: dict[str, list[Finding]] = defaultdict(list)
    for finding in analyzer.findings:
        by_id[finding.rule.id].append(finding)
    runs = {found.agent.name: len(found.agent.runs) for found in analyzer.agents}
    rules = [_stored(findings, runs) for findings in by_id.values()]
    return RuleFile(tuple(sorted(rules, key=lambda stored: not stored.enabled)), target)


def _stored(findings: list[Finding], runs: dict[str, int]) -> StoredRule:
    score = Score()
    for finding in findings:
        score.add(finding.score)
    rule = findings[0].rule._replace(effect=strongest(finding.rule.effect for finding in findings))
    if rule.kind == "fixed" and score.hits < score.fired:
        rule = rule._replace(kind="likely")
    agents = list(dict.fromkeys(finding.agent for finding in findings))
    saved = score.savings
    evidence = Evidence(
        runs=sum(runs[agent] for agent in agents),
        tasks=sum(finding.tasks for finding in findings),
        fired=score.fired,
        hits=score.hits,
        saved_calls=saved.calls,
        saved_input_tokens=saved.input_tokens,
        saved_output_tokens=saved.output_tokens,
        saved_usd=round(saved.usd, 9),
    )
    enabled = all(finding.counted for finding in findings)
    return StoredRule(rule, enabled, printable(describe(rule)), ", ".join(agents), evidence)
