"""Back-test a rules file on runs that it was not mined from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tokentax.analysis.realised import Realised, realise
from tokentax.analysis.traces import PricedTraces
from tokentax.backtest.charges import Charges, MedianSizes
from tokentax.backtest.play import play
from tokentax.backtest.score import Outcome, Score, score_run, total_scores
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Match, Matcher, Rule
from tokentax.engine.steps import History
from tokentax.mine.agents import find_agents
from tokentax.mine.thresholds import Thresholds
from tokentax.replay import Savings
from tokentax.rules.file import Evidence, RuleFile, StoredRule
from tokentax.stats import wilson
from tokentax.table.records import Run

ActsOn = Callable[[Match, History], bool]


class Deployment(NamedTuple):
    """How a target runs rules."""

    forged: bool = False
    unsupported: Collection[str] = ()
    """The ids of the rules that it cannot run."""
    acts_on: ActsOn | None = None


class _Filtered(Matcher):
    def __init__(self, rules: Iterable[Rule], acts_on: ActsOn | None) -> None:
        super().__init__(rules)
        self._acts_on = acts_on

    def match(self, history: History) -> list[Match]:
        return [match for match in super().match(history) if self._acts_on is None or self._acts_on(match, history)]


@dataclass
class Check:
    """One rule's record on these runs."""

    stored: StoredRule
    score: Score = field(default_factory=Score)
    runs: int = 0
    """The runs that it was played on: those of the agents that have one of its tools."""
    tasks: set[str] = field(default_factory=set)
    """The tasks in which the model did what the rule does."""


@dataclass
class Verification:
    checks: list[Check]
    realised: dict[str, Realised]
    """By rule id, what deployed rules did. It can name rules that the file does not hold."""


def verify_rules(file: RuleFile, traces: PricedTraces, deployment: Deployment) -> Verification:
    checks = {stored.rule.id: Check(stored) for stored in file.rules}
    runnable = [check for rule, check in checks.items() if rule not in deployment.unsupported]
    rules = {stored.rule.id: stored.rule for stored in file.rules}
    realised: dict[str, Realised] = {}
    for agent in find_agents(traces.runs, traces.tasks, traces.bill):
        tools = _tools_of(agent.runs)
        own = [check for check in runnable if not tools.isdisjoint(_tools_in(check.stored.rule))]
        _play_agent(own, agent.runs, traces, deployment)
        for rule, record in realise(agent.runs, rules, traces.bill).items():
            realised.setdefault(rule, Realised()).add(record)
    return Verification(list(checks.values()), realised)


def predicted(evidence: Evidence, runs: int) -> Savings:
    """What the evidence says that a rule saves over this many runs."""
    scale = runs / evidence.runs
    counts = (evidence.saved_calls, evidence.saved_input_tokens, evidence.saved_output_tokens)
    calls, input_tokens, output_tokens = (round(count * scale) for count in counts)
    return Savings(calls, input_tokens, output_tokens, evidence.saved_usd * scale)


def _tools_of(runs: Sequence[Run]) -> set[str]:
    turns = (turn for run in runs for call in run.calls for turn in (call.actions, *call.rule_turns))
    return {action.tool for turn in turns for action in turn} | {tool.name for run in runs for tool in run.tools}


def _tools_in(rule: Rule) -> Iterator[str]:
    """Triggers count too: an agent that keeps the trigger and drops the follow-up is just where a rule misfires."""
    for link in rule.links:
        yield from link.after
        yield from (action.tool for action in link.actions)


def _play_agent(checks: list[Check], runs: Sequence[Run], traces: PricedTraces, deployment: Deployment) -> None:
    """Rules that are on are played alone. Those that are off are then played on top of them."""
    on = [check for check in checks if check.stored.enabled]
    off = [check for check in checks if not check.stored.enabled]
    timelines = [Timeline(run) for run in runs if checks]
    sizes = MedianSizes(timelines)
    by_task = len({traces.tasks[run.id] for run in runs}) >= traces.settings.min_tasks
    for scored, playing in ((on, on), (off, on + off)):
        matcher = _Filtered((check.stored.rule for check in playing), deployment.acts_on)
        charges = Charges(matcher, sizes, deployment.forged)
        outcomes: list[Outcome] = []
        for timeline in timelines if scored else ():
            unit = traces.tasks[timeline.run.id] if by_task else timeline.run.id
            outcomes.append(score_run(play(timeline, matcher), unit, charges, traces.bill))
        scores = total_scores(outcomes)
        for check in scored:
            rule = check.stored.rule.id
            check.score.add(scores[rule])
            check.runs += len(runs)
            right = (each.played.run.id for each in outcomes if rule in each.scores and each.scores[rule].hits)
            check.tasks.update(traces.tasks[run] for run in right)


_Z_99 = 2.326  # One-sided. A file holds many rules, and any one of them can fail a build.


class Drift(NamedTuple):
    expected: float
    """The least hit rate that the rule is held to."""
    upper_bound: float
    """The most that its hit rate can be on these runs."""

    @property
    def drifted(self) -> bool:
        return self.upper_bound < self.expected


def judge(stored: StoredRule, score: Score) -> Drift:
    """Both sides get the benefit of the doubt. The sample size is the number of tasks, not of fires."""
    expected = (
        Thresholds.MIN_USED_SHARE if any(link.prefetch for link in stored.rule.links) else Thresholds.min_precision
    )
    if (evidence := stored.evidence) and evidence.fired:
        rate = evidence.hits / evidence.fired
        lower_bound = 1 - _upper_bound(1 - rate, max(1, min(evidence.tasks, evidence.fired)))
        expected = max(lower_bound, min(rate, expected))
    return Drift(expected, _upper_bound(score.hits / score.fired, len(score.tasks)) if score.fired else 1.0)


def _upper_bound(rate: float, size: int) -> float:
    """Wilson's, with the continuity correction that small samples need."""
    return wilson(min(1.0, rate + 1 / (2 * size)), size, _Z_99)[1]
