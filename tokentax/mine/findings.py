"""What mining found for one agent."""

from dataclasses import dataclass, field
from typing import Literal

from tokentax.backtest.score import Outcome, Score
from tokentax.engine.rules import Rule
from tokentax.mine.agents import Agent
from tokentax.replay import Savings

REMAINDER = "remainder"
"""The id under which the links that only some folds chose are credited."""


@dataclass
class Finding:
    """A rule with its held-out record."""

    rule: Rule
    agent: str
    counted: bool
    score: Score
    tasks: int
    """The distinct tasks in which the model did what the rule does."""
    outcomes: list[Outcome]
    """The held-out runs in which it fired."""
    warnings: list[str] = field(default_factory=list)


@dataclass
class AgentFindings:
    agent: Agent
    tasks: int
    validation: Literal["task", "run", "none"]
    runs_needed: int = 0
    """How many more runs it would take to look for rules."""
    sampled_calls: int | None = None
    """How many calls rules were learned from, if not all. Every call is back-tested all the same."""
    findings: list[Finding] = field(default_factory=list)
    remainder: Score = field(default_factory=Score)
    outcomes: list[Outcome] = field(default_factory=list)
    """The runs in which counted rules fired, each under the rules learned without its task."""
    units: dict[str, str] = field(default_factory=dict)
    """By run id, the task or run that it was held out with."""

    @property
    def savings(self) -> Savings:
        return sum((finding.score.savings for finding in self.findings if finding.counted), self.remainder.savings)
