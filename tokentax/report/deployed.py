"""Which rules made calls in the runs. A saved report keeps this, since such a rule leaves nothing to mine."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from tokentax.report.quoting import name_text
from tokentax.table.records import Run
from tokentax.table.rule_calls import rule_mark


class DeployedRule(Struct, frozen=True):
    """A rule that made tool calls in the runs."""

    id: str
    calls: int
    tools: tuple[str, ...]
    """The steps that it made."""


def deployed_rules(runs: Iterable[Run]) -> tuple[DeployedRule, ...]:
    """Return each rule that made a call, in the order of their ids."""
    made: dict[str, list[str]] = defaultdict(list)
    for run in runs:
        for call in run.calls:
            for action in call.rule_actions():
                made[name_text(rule_mark(action))].append(name_text(action.name))
    return tuple(DeployedRule(rule, len(names), tuple(sorted(set(names)))) for rule, names in sorted(made.items()))
