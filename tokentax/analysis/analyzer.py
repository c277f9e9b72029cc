"""The whole analysis of priced traces: totals, rules, savings and advice."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Literal, NamedTuple

from tokentax.advise import Advice, advise
from tokentax.analysis.headline import ceiling_of
from tokentax.analysis.jobs import Job, results_of
from tokentax.analysis.no_rules import why_no_rules
from tokentax.analysis.stamps import runs_stamp
from tokentax.analysis.totals import Totals, totals_of
from tokentax.analysis.traces import PricedTraces
from tokentax.backtest.play import Fetch
from tokentax.backtest.score import Outcome
from tokentax.cache import combined, digest
from tokentax.mine.agents import Agent, find_agents
from tokentax.mine.findings import AgentFindings, Finding
from tokentax.mine.remainder import Remainder
from tokentax.mine.thresholds import Thresholds
from tokentax.mine.validate import mine_agent
from tokentax.planning.model import Plan
from tokentax.planning.plans import given_plan, searched_plan
from tokentax.planning.request import Request
from tokentax.replay import Savings
from tokentax.table.records import Run


class Label(NamedTuple):
    """What a call was for. `fixed` is a call that a rule removed while its task was held out."""

    kind: Literal["decision", "fixed", "final", "side"]
    rule: str | None = None
    counted: bool = False
    """It is part of the headline saving, rather than of a rule that needs review."""


class Analyzer:
    """Works out each part of the analysis when it is first asked for.

    `forged` prices rules for a target that leaves their turns in the prompt.
    """

    def __init__(self, traces: PricedTraces, forged: bool = False) -> None:
        self.traces = traces
        self._forged = forged

    @cached_property
    def totals(self) -> Totals:
        return totals_of(self.traces)

    @cached_property
    def agents(self) -> list[AgentFindings]:
        """What mining found for each agent."""
        traces = self.traces
        jobs = []
        for agent, stamp in zip(self._unmined, self._stamps, strict=True):
            arguments = agent, traces.tasks, self._thresholds, traces.overrides, traces.bill, self._forged
            jobs.append(Job(partial(mine_agent, *arguments), agent.runs, combined("mine", stamp)))
        return results_of(jobs, traces.cache)

    @cached_property
    def _unmined(self) -> list[Agent]:
        return find_agents(self.traces.runs, self.traces.tasks, self.traces.bill)

    @cached_property
    def _thresholds(self) -> Thresholds:
        settings = self.traces.settings
        return Thresholds(settings.min_tasks, settings.min_precision, settings.fixed_only)

    @cached_property
    def _stamps(self) -> list[str | None]:
        """For each agent, the stamp of all that it is mined from. Other agents' runs leave it as it is."""
        traces = self.traces
        if not traces.cache.is_on:
            return [None] * len(self._unmined)
        options = digest(self._thresholds, traces.overrides, self._forged)
        shared = combined(options, traces.prices_stamp)
        return [combined(shared, each.name, runs_stamp(each.runs, traces.tasks, traces.bill)) for each in self._unmined]

    @cached_property
    def agent_names(self) -> dict[str, str]:
        """The name of each run's agent, by run id."""
        names = {}
        for found in self.agents:
            for run in found.agent.runs:
                names[run.id] = found.agent.name
        return names

    @cached_property
    def findings(self) -> list[Finding]:
        """Counted rules, then those for review, each by the dollars that they save."""
        found = []
        for agent in self.agents:
            found += agent.findings
        return sorted(found, key=lambda each: (not each.counted, -each.score.savings.usd, -each.score.savings.calls))

    @cached_property
    def no_rules(self) -> str | None:
        """Why no rule is counted, if none is."""
        if any(finding.counted for finding in self.findings):
            return None
        return why_no_rules(self.traces.runs, [agent.runs_needed for agent in self.agents], bool(self.findings))

    @cached_property
    def remainder(self) -> Remainder:
        """What all agents' headlines hold beside their rules."""
        saved = Savings()
        outcomes: list[Outcome] = []
        for agent in self.agents:
            saved += agent.remainder.savings
            outcomes += agent.remainder.outcomes
        return Remainder(saved, outcomes)

    @cached_property
    def savings(self) -> Savings:
        """The headline: what counted rules save on held-out tasks."""
        return sum((agent.savings for agent in self.agents), Savings())

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """By run id, what counted rules did while that run was held out. Runs where none fired are absent."""
        outcomes = {}
        for agent in self.agents:
            for outcome in agent.outcomes:
                outcomes[outcome.played.run.id] = outcome
        return outcomes

    @cached_property
    def ceiling(self) -> Savings:
        return ceiling_of(self.traces, self.outcomes)

    @cached_property
    def advice(self) -> list[Advice]:
        return advise(self.agents, self.traces.bill, self.traces.settings.cheap_model)

    @cached_property
    def plan(self) -> Plan:
        """The changes that a search finds."""
        return self.plan_for(Request())

    def plan_beside(self, work: Callable[[], object]) -> Plan:
        """Return `plan`, and get ahead with other work if the search runs on another core."""
        if "plan" not in vars(self):
            _ = self.agents  # Both need them.
            self.plan = self.plan_for(Request(), work)
        return self.plan

    def plan_for(self, request: Request, meanwhile: Callable[[], object] | None = None) -> Plan:
        """Price the changes that the request gives, which takes no mining, or else search with its assumptions."""
        traces = self.traces
        if request.gives_changes:
            return given_plan(self._unmined, traces.tasks, traces.bill, request)
        asked = digest(request, traces.settings.cheap_model, [run.id for run in traces.runs])
        job = Job(partial(self._search, request), traces.runs, combined("plan", asked, *self._stamps))
        return results_of([job], traces.cache, meanwhile)[0]

    def _search(self, request: Request) -> Plan:
        traces = self.traces
        return searched_plan(self.agents, traces.tasks, traces.bill, request, traces.settings.cheap_model)

    def removed(self, run: Run) -> dict[int, Fetch]:
        """Return, by position, the calls that counted rules remove from a run, each with the fetch that does so."""
        outcome = self.outcomes.get(run.id)
        return outcome.played.removed if outcome else {}

    def labels(self, run: Run) -> Iterator[Label]:
        """Yield a label for each of `run.calls`."""
        removed = self.removed(run)
        for index, call in enumerate(run.calls):
            if index in removed:
                yield Label("fixed", removed[index].match.rule.id, counted=True)
            elif (run.id, index) in self._for_review:
                yield Label("fixed", self._for_review[run.id, index])
            elif call.actions:
                yield Label("decision")
            else:
                yield Label("final")

    @cached_property
    def _for_review(self) -> dict[tuple[str, int], str]:
        """By run id and position, the rule under review that would remove a call."""
        rules = {}
        for finding in self.findings:
            if finding.counted:
                continue
            for outcome in finding.outcomes:
                for index, fetch in outcome.played.removed.items():
                    if fetch.match.rule.id == finding.rule.id:
                        rules[outcome.played.run.id, index] = finding.rule.id
        return rules
