"""Gather agents into setups: those that one set of settings governs, and that must therefore get the same values."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from statistics import median_low

from tokentax.harnesses import Harness, harness_of
from tokentax.mine.agents import Agent
from tokentax.mine.tasks import stable_order
from tokentax.prices import Bill
from tokentax.table.records import Run

SAMPLE_CALLS = 6000
"""A search tries its values on whole runs with about this many calls in all."""
_SAMPLE_TASKS = 10
_UNUSUAL_RATIO = 2
"""A run may have been resumed only if its prompts are over this many times its agent's usual first one."""
_LARGEST_PREFIX_TOKENS = 100_000


@dataclass
class Setup:
    name: str
    harness: Harness
    agents: list[Agent]
    tasks: Mapping[str, str]
    """By run id."""
    bill: Bill

    @cached_property
    def runs(self) -> list[Run]:
        return [run for agent in self.agents for run in agent.runs if run.calls]

    @cached_property
    def usd(self) -> float:
        return self.cost(self.runs)

    @cached_property
    def task_count(self) -> int:
        return len({self.tasks[run.id] for run in self.runs})

    @cached_property
    def largest_prompts(self) -> dict[Run, int]:
        return {run: max(call.usage.input_tokens for call in run.calls) for run in self.runs}

    @cached_property
    def largest_prompt(self) -> int:
        return max(self.largest_prompts.values())

    @cached_property
    def openings(self) -> dict[Run, int]:
        """The size of each run's first prompt, or of its agent's usual one if it opened with a long history."""
        openings = {}
        for agent in self.agents:
            smallest = {run: _smallest_prompt(run) for run in agent.runs if run.calls}
            usual = median_low(smallest.values() or [0])
            for run, size in smallest.items():
                openings[run] = usual if size > _UNUSUAL_RATIO * usual and _may_be_history(run, size) else size
        return openings

    @cached_property
    def idle_s(self) -> dict[Run, float]:
        """For each run, the time from its agent's last call in any other run to its own first."""
        idle: dict[Run, float] = {}
        for agent in self.agents:
            timed = [(call.time, run) for run in agent.runs for call in run.calls if call.time is not None]
            last = -inf
            for time, run in sorted(timed, key=lambda pair: pair[0]):
                idle.setdefault(run, time - last)
                last = time
        return idle

    @cached_property
    def sample(self) -> list[Run]:
        """The runs to search on: the first run of each task, then the second, and so on. A run is never cut short."""
        by_task: dict[str, list[Run]] = defaultdict(list)
        for run in sorted(self.runs, key=lambda run: stable_order(run.id)):
            by_task[self.tasks[run.id]].append(run)
        ranks = {}
        for task, runs in by_task.items():
            for number, run in enumerate(runs):
                ranks[run] = number, stable_order(task)
        sample: list[Run] = []
        calls = 0
        for run in sorted(self.runs, key=ranks.__getitem__):
            if calls >= SAMPLE_CALLS and len(sample) >= _SAMPLE_TASKS:
                break
            sample.append(run)
            calls += len(run.calls)
        return sample

    @cached_property
    def sample_scale(self) -> float:
        """What turns a saving on the sample into one on all of the runs."""
        if len(self.sample) == len(self.runs):
            return 1.0
        return self.usd / (self.cost(self.sample) or self.usd)

    def cost(self, runs: Sequence[Run]) -> float:
        return sum(map(self.bill.run_usd, runs), 0.0)


def setups_of(agents: Sequence[Agent], tasks: Mapping[str, str], bill: Bill) -> list[Setup]:
    """Return the setups that have a bill to cut, dearest first."""
    groups: dict[type[Harness] | str, list[Agent]] = defaultdict(list)
    for agent in agents:
        harness = harness_of(agent.runs, bill, agent.name)
        groups[type(harness) if harness.shares_settings else agent.name].append(agent)
    setups = []
    for members in groups.values():
        runs = [run for agent in members for run in agent.runs]
        name = members[0].name if len(members) == 1 else _shared_name(members)
        setups.append(Setup(name, harness_of(runs, bill, name), members, tasks, bill))
    return sorted((setup for setup in setups if setup.usd > 0), key=lambda setup: -setup.usd)


def _shared_name(agents: Sequence[Agent]) -> str:
    return " and ".join(dict.fromkeys(agent.runs[0].harness for agent in agents))


def _may_be_history(run: Run, size: int) -> bool:
    """Return whether a run may have been resumed. If it has only a long prefix, no compaction makes that shorter."""
    first = run.calls[0]
    return bool(first.reset) or first.user_text is None or size > _LARGEST_PREFIX_TOKENS


def _smallest_prompt(run: Run) -> int:
    return min((call.usage.input_tokens for call in run.calls if call.usage.input_tokens), default=0)
