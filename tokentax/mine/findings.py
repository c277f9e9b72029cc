"""What mining found for one agent: its rules, their held-out records, and what to be wary of."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tokentax.backtest.score import Outcome, Score, outcomes_of, total_scores
from tokentax.effects.exit_codes import hides_exit_code
from tokentax.engine.guards import Succeeded
from tokentax.engine.rules import Rule
from tokentax.engine.shell import command_of
from tokentax.mine.agents import Agent
from tokentax.mine.merge import MergedRule
from tokentax.mine.remainder import NO_REMAINDER, Remainder
from tokentax.replay import Savings
from tokentax.table.records import Run

REMAINDER = "remainder"
"""The id of the remainder's row, and of the links that are in no written rule."""


@dataclass(frozen=True)
class Finding:
    """A rule with its held-out record."""

    rule: Rule
    agent: str
    counted: bool
    """It is part of the headline saving. If not, it needs review."""
    guessed: bool
    """It is taken for harmless only because of a tool's name."""
    score: Score
    tasks: int
    """The distinct tasks in which the model did what the rule does."""
    outcomes: list[Outcome]
    """The held-out runs in which it fired."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AgentFindings:
    """The result of mining one agent."""

    agent: Agent
    tasks: int
    validation: Literal["task", "run", "none"]
    """What was held out. Runs are, if there are too few tasks, and nothing is mined if there are too few runs."""
    runs_needed: int = 0
    """How many more runs it would take to look for rules."""
    sampled_calls: int | None = None
    """How many calls rules were learned from, if not all. Every call is back-tested all the same."""
    findings: list[Finding] = field(default_factory=list)
    remainder: Remainder = NO_REMAINDER
    outcomes: list[Outcome] = field(default_factory=list)
    """The runs in which counted rules fired, each under the rules learned without its task."""
    units: dict[str, str] = field(default_factory=dict)
    """By run id, the task or run that it was held out with."""

    @property
    def savings(self) -> Savings:
        """The headline: what the counted rules saved held out, less the remainder."""
        return sum((finding.score.savings for finding in self.findings if finding.counted), self.remainder.savings)


def make_finding(
    merged: MergedRule, outcomes: list[Outcome], agent: str, tasks: Mapping[str, str], counted: bool
) -> Finding:
    """Return a rule with its record in the held-out outcomes. `tasks` gives each run's task, by run id."""
    rule = merged.rule
    fired_in = outcomes_of(rule.id, outcomes)
    score = total_scores(fired_in)[rule.id]
    if rule.kind == "fixed" and score.hits < score.fired:
        rule = rule._replace(kind="likely")
    supporting = _supporting_runs(merged, fired_in)
    task_count = len({tasks[run.id] for run in supporting})
    warnings = _failure_warning(supporting) + _knock_on_warning(rule, fired_in) + _exit_code_warning(rule, fired_in)
    guessed = any(member.guessed for member in merged.members)
    return Finding(rule, agent, counted, guessed, score, task_count, fired_in, warnings)


def _supporting_runs(merged: MergedRule, fired_in: list[Outcome]) -> list[Run]:
    """Return the runs in which the rule hit, while it was learned or held out."""
    runs = {}
    for member in merged.members:
        for timeline in member.hit_in:
            runs[timeline.run.id] = timeline.run
    for outcome in fired_in:
        if outcome.scores[merged.rule.id].hits:
            runs[outcome.played.run.id] = outcome.played.run
    return list(runs.values())


def _failure_warning(runs: list[Run]) -> list[str]:
    """Warn if most of the supporting runs with a known result failed."""
    results = Counter(run.success for run in runs)
    failed, succeeded = results[False], results[True]
    if failed <= succeeded:
        return []
    return [f"{failed} of the {failed + succeeded} runs that support this rule failed, so it may automate a mistake."]


def _knock_on_warning(rule: Rule, outcomes: list[Outcome]) -> list[str]:
    """Warn if wrong guesses set off more than a tenth of the calls of a rule that does more than read."""
    made = assumed = 0
    for outcome in outcomes:
        for fetch in outcome.played.fetches:
            if fetch.match.rule.id == rule.id:
                made += 1
                if fetch.assumed:
                    assumed += 1
    if rule.effect == "read" or assumed * 10 <= made:
        return []
    return [f"Other rules' wrong guesses would set it off up to {assumed} more times; those are charged."]


def _exit_code_warning(rule: Rule, outcomes: list[Outcome]) -> list[str]:
    """Warn if most of the exit codes that a rule went by were not those of the commands that its sentence names."""
    asked = hidden = 0
    for outcome in outcomes:
        for fetch in outcome.played.fetches:
            owner, link, trigger, _ = fetch.match
            command = command_of(trigger.tool, trigger.args)
            if owner.id == rule.id and command and "<<" not in command and Succeeded() in link.guards:
                asked += 1
                hidden += hides_exit_code(command)
    if hidden * 2 <= asked:
        return []
    return [f"In {hidden} of {asked} fires the exit code was a later command's, so the trigger may have failed."]
