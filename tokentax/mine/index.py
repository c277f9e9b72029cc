"""The index of an agent's runs, which the learning on all tasks and in every fold shares.

It holds facts about single runs: which steps could trigger a rule, what the model did after them, and what a given
action or set of links would have done there. It decides nothing. Dear facts are worked out when first asked for, and
no answer depends on what was asked before. The one figure that spans runs is `Index.sizes`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from tokentax.backtest.score import MedianSizes
from tokentax.backtest.spelling import plain_args
from tokentax.backtest.timeline import Timeline, makes_stale, may_be_read
from tokentax.engine.rules import Link, RuleAction
from tokentax.engine.steps import MatchContext, triggers
from tokentax.mine.examples import Example, TriggerPair
from tokentax.mine.finder import SourceFinder
from tokentax.mine.frames import Cuts
from tokentax.mine.keyed import KeyedTimeline
from tokentax.mine.payoffs import Payoff, Payoffs
from tokentax.mine.trials import Occurrence, Trial, run_trials
from tokentax.prices import Bill
from tokentax.table.records import Run

_PREFETCH_TRIGGERS = 16
"""How many of the latest steps are tried as the trigger of a prefetch."""
_MAX_CONTEXTS = 6


class Index:
    """Facts about the runs that rules are learned from. `task_of` gives the task of each of the agent's runs, by id."""

    def __init__(self, runs: Sequence[Run], task_of: Mapping[str, str], bill: Bill) -> None:
        self.task_of = task_of
        self.bill = bill
        self.timelines = {run.id: KeyedTimeline(run) for run in runs}
        """By run id."""
        self.sizes = MedianSizes(list(self.timelines.values()))
        """What a wrong guess is charged. These are medians over all indexed runs, in the folds too."""
        self.occurrences: dict[str, list[Occurrence]] = defaultdict(list)
        """By trigger name."""
        self.examples: dict[TriggerPair, list[Example]] = defaultdict(list)
        self.finder = SourceFinder()
        self._payoffs = Payoffs(self.timelines.values(), self.sizes, bill)
        self._trials: dict[tuple[str, RuleAction], list[Trial]] = {}
        for timeline in self.timelines.values():
            self._add(timeline)

    def timelines_of(self, runs: Iterable[Run]) -> list[Timeline]:
        """Return what the index holds of these runs, in its own order. Sampling may have cut a run or left it out."""
        run_ids = {run.id for run in runs}
        return [timeline for run_id, timeline in self.timelines.items() if run_id in run_ids]

    def whole_timeline(self, run: Run) -> Timeline:
        """Return a timeline with all of a run's calls, whether or not it was sampled."""
        timeline = self.timelines.get(run.id)
        if timeline and len(timeline.steps) == len(run.calls):
            return timeline
        return Timeline(run)

    def trials(self, trigger: str, action: RuleAction) -> list[Trial]:
        """Return the trials of an action at every occurrence of a trigger."""
        if (trigger, action) not in self._trials:
            self._trials[trigger, action] = list(run_trials(action, self.occurrences[trigger]))
        return self._trials[trigger, action]

    def payoffs(self, links: Sequence[Link], timelines: Iterable[Timeline]) -> dict[Timeline, Payoff]:
        """Return what the links, in this firing order, do in each run."""
        return self._payoffs.of(links, timelines)

    def _add(self, timeline: KeyedTimeline) -> None:
        """Index a run's occurrences, and each of its actions as an example for the triggers before it."""
        task = self.task_of[timeline.run.id]
        fresh: list[tuple[str, MatchContext]] = []  # The triggers at which a read would have given what it gives now.
        reads: set[str] = set()
        for call, history in timeline.histories():
            if timeline.opens_context(call):
                fresh = []
                reads = set()
            latest = [(name, MatchContext(history, step)) for name, step in triggers(history)]
            for name, context in latest:
                self.occurrences[name].append(Occurrence(task, timeline, call, context))
            fresh = (fresh + latest)[-_PREFETCH_TRIGGERS:]
            for position, action in enumerate(timeline.run.calls[call].actions):
                key = timeline.key_at((call, position))
                plain = replace(action, args=plain_args(action.tool, action.args, timeline.folders[call]))
                example = Example(task, timeline, plain, key, Cuts(plain), contexts=[])
                self._add_examples(example, latest, prefetch=False)
                if may_be_read(action) and key not in reads:
                    reads.add(key)
                    self._add_examples(example, fresh, prefetch=True)
                if makes_stale(action):
                    fresh = []

    def _add_examples(self, example: Example, before: list[tuple[str, MatchContext]], prefetch: bool) -> None:
        """Add a copy of an example for each name among the triggers before it, with their contexts."""
        action = example.action
        by_trigger: dict[str, list[MatchContext]] = defaultdict(list)
        for name, context in before:
            by_trigger[name].append(context)
        program = action.name.split(" ")[1] if action.name.startswith("$ ") else ""
        for name, contexts in by_trigger.items():
            pair = TriggerPair(name, action.tool, program, prefetch)
            self.examples[pair].append(replace(example, contexts=contexts[-_MAX_CONTEXTS:]))


@lru_cache(maxsize=1024)
def argument_scope(action: RuleAction) -> Literal["nothing", "trigger", "history"]:
    """Return what an action's arguments are taken from."""
    refs = action.refs()
    if not refs:
        return "nothing"
    if any(ref.step or ref.origin == "user" for ref in refs):
        return "history"
    return "trigger"
