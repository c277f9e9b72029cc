"""Compare the rules of two sides: those that came, those that went, and those that are deployed."""

from collections.abc import Iterator

from tokentax.compare.model import RuleChange
from tokentax.compare.settings import listed
from tokentax.compare.side import Side, SideRule
from tokentax.mine.findings import REMAINDER

_NAMED_TOOLS = 3


def rule_changes(base: Side, new: Side) -> list[RuleChange]:
    """Return new rules, those that are gone, those that are deployed, and then variants.

    If a side had too few runs to show its rules, there are only the deployed ones.
    """
    deployed = list(_deployed(base, new))
    if not (_was_mined(base) and _was_mined(new)):
        return deployed
    before, after = _rules_by_id(base), _rules_by_id(new)
    deployed_ids = {rule.id for rule in deployed}
    made_by_rules: set[str] = set()
    for running in new.deployed:
        made_by_rules |= running.tools
    changes, variants = [], []
    for rule in after.values():
        if rule.id in before or rule.id in deployed_ids:
            continue
        usd_per_run = rule.savings.usd / len(new.runs)
        if rule.tools <= _related_tools(rule, before):
            variants.append(RuleChange(rule.id, "variant", rule.summary, usd_per_run))
        else:
            changes.append(RuleChange(rule.id, "new", rule.summary, usd_per_run))
    for rule in before.values():
        if rule.id in after or rule.id in deployed_ids:
            continue
        if not rule.tools <= _related_tools(rule, after) | made_by_rules:
            changes.append(RuleChange(rule.id, "gone", rule.summary, rule.savings.usd / len(base.runs)))
    return changes + deployed + variants


def rule_notes(base: Side, new: Side) -> Iterator[str]:
    """Yield what the comparison of rules cannot show."""
    if not (_was_mined(base) and _was_mined(new)):
        yield "Rules are not compared, since a side has too few runs to look for them."
    elif not new.deployed and any(observation.rule_turns for observation in new.observations):
        yield "Rules ran in the new runs, but their report does not say which, so one that is gone may be deployed."


def _deployed(base: Side, new: Side) -> Iterator[RuleChange]:
    """Yield each rule that made calls in the new runs. It left no evidence there, so the base describes it."""
    before = _rules_by_id(base)
    for running in new.deployed:
        if running.id in before:
            summary, usd_per_run = before[running.id].summary, before[running.id].savings.usd / len(base.runs)
        else:
            names = listed(sorted(running.tools), _NAMED_TOOLS)
            summary, usd_per_run = f"It calls {names}.", 0.0
        yield RuleChange(running.id, "deployed", summary, usd_per_run, running.calls)


def _was_mined(side: Side) -> bool:
    return any(not agent.runs_needed for agent in side.agents)


def _rules_by_id(side: Side) -> dict[str, SideRule]:
    return {rule.id: rule for rule in side.rules if rule.kind != REMAINDER}


def _related_tools(rule: SideRule, others: dict[str, SideRule]) -> set[str]:
    """Return the tool calls that related rules of the other side make.

    Another sample of the same agent often picks another guard or trigger, or cuts a chain elsewhere.
    """
    covered: set[str] = set()
    for other in others.values():
        if other.tools == rule.tools or other.after & rule.after:
            covered |= other.tools
    return covered
