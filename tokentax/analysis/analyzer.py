"""The whole analysis of a traces. Each part is worked out when it is first asked for."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from tokentax.advise import Advice, advise
from tokentax.analysis.headline import ceiling_of
from tokentax.analysis.totals import Totals, totals_of
from tokentax.analysis.traces import PricedTraces
from tokentax.backtest.score import Outcome, Score
from tokentax.mine.findings import AgentFindings, Finding
from tokentax.mine.thresholds import Thresholds
from tokentax.mine.validate import mine_agents
from tokentax.replay import Savings
from tokentax.table.records import Run


class Label(NamedTuple):
    """What a call was for. `fixed` is a call that a rule removed while its task was held out."""

    kind: Literal["decision", "fixed", "final"]
    rule: str | None = None
    counted: bool = False
    """It is part of the headline saving, rather than of a rule that needs review."""


class Analyzer:
    """`forged` prices rules for a target that leaves their turns in the prompt."""

    def __init__(self, traces: PricedTraces, forged: bool = False) -> None:
        self.traces = traces
        self._forged = forged

    @cached_property
    def totals(self) -> Totals:
        return totals_of(self.traces)

    @cached_property
    def agents(self) -> list[AgentFindings]:
        traces, settings = self.traces, self.traces.settings
        thresholds = Thresholds(settings.min_tasks, settings.min_precision, settings.fixed_only)
        return mine_agents(traces.runs, traces.tasks, thresholds, traces.overrides, traces.bill, self._forged)

    @cached_property
    def findings(self) -> list[Finding]:
        """Counted rules, then those for review, each by the dollars that they save."""
        found = [finding for agent in self.agents for finding in agent.findings]
        return sorted(found, key=lambda each: (not each.counted, -each.score.savings.usd, -each.score.savings.calls))

    @cached_property
    def remainder(self) -> Score:
        total = Score()
        for agent in self.agents:
            total.add(agent.remainder)
        return total

    @cached_property
    def savings(self) -> Savings:
        return sum((agent.savings for agent in self.agents), Savings())

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """By run id, what counted rules did while that run was held out. Runs where none fired are absent."""
        return {outcome.played.run.id: outcome for agent in self.agents for outcome in agent.outcomes}

    @cached_property
    def ceiling(self) -> Savings:
        return ceiling_of(self.traces, self.outcomes)

    @cached_property
    def advice(self) -> list[Advice]:
        return advise(self.agents, self.traces.bill, self.traces.settings.cheap_model)

    def labels(self, run: Run) -> Iterator[Label]:
        """One for each of `run.calls`."""
        removed = self.outcomes[run.id].played.removed if run.id in self.outcomes else {}
        for index, call in enumerate(run.calls):
            if index in removed:
                yield Label("fixed", removed[index].match.rule.id, counted=True)
            elif rule := self._for_review.get((run.id, index)):
                yield Label("fixed", rule)
            else:
                yield Label("decision" if call.actions else "final")

    @cached_property
    def _for_review(self) -> dict[tuple[str, int], str]:
        return {
            (outcome.played.run.id, index): finding.rule.id
            for finding in self.findings
            if not finding.counted
            for outcome in finding.outcomes
            for index, fetch in outcome.played.removed.items()
            if fetch.match.rule.id == finding.rule.id
        }
