"""How often `diff --fail-on-increase 5%` trips on noise, and on a true rise.

The runs of one agent are split in two at random, many times. Nothing differs between the halves, so every trip is a
false alarm. Then every cost in the second half is raised by a quarter, and every pass is a miss.

    python benchmarks/gate.py PATH... [--model NAME] [--task-from REGEX] [--tasks N]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tokentax.analysis.settings import Settings
from tokentax.analysis.traces import load_traces
from tokentax.compare.change import measure, pair
from tokentax.compare.gates import increase_gate
from tokentax.compare.side import SideRun
from tokentax.errors import TokentaxError
from tokentax.report.as_json import to_data
from tokentax.report.build import run_rows

LIMIT = 0.05
RISE = 0.25

Halves = tuple[list[SideRun], list[SideRun]]
Split = Callable[[Sequence[list[SideRun]], Random], Halves]


class Trips(NamedTuple):
    on_noise: int
    on_rise: int


def split_runs(tasks: Sequence[list[SideRun]], random: Random) -> Halves:
    """With no regard to tasks, so that they match in part or not at all."""
    runs = [run for tries in tasks for run in tries]
    random.shuffle(runs)
    return runs[::2], runs[1::2]


def split_tries(tasks: Sequence[list[SideRun]], random: Random) -> Halves:
    """Each task's tries are dealt to both halves."""
    halves: Halves = [], []
    for tries in tasks:
        for number, run in enumerate(random.sample(tries, len(tries)), random.randrange(2)):
            halves[number % 2].append(run)
    return halves


def count_trips(tasks: Sequence[list[SideRun]], split: Split, trials: int, sample: int | None = None) -> Trips:
    random = Random(0)
    on_noise = on_rise = 0
    for _ in range(trials):
        base, new = split(random.sample(tasks, min(sample or len(tasks), len(tasks))), random)
        on_noise += _trips(base, new)
        on_rise += _trips(base, [replace(run, cost_usd=run.cost_usd * (1 + RISE)) for run in new])
    return Trips(on_noise, on_rise)


def _trips(base: list[SideRun], new: list[SideRun]) -> bool:
    return increase_gate(measure(pair(base, new)), LIMIT).status == "failed"


def _read_tasks(paths: list[str], settings: Settings) -> list[list[SideRun]]:
    tasks: dict[str | int, list[SideRun]] = defaultdict(list)
    for number, run in enumerate(msgspec.convert(to_data(run_rows(load_traces(paths, settings))), list[SideRun])):
        tasks[number if run.task is None else run.task].append(run)
    if not any(run.cost_usd for tries in tasks.values() for run in tries):
        raise TokentaxError("no call has a price; name a model with --model")
    return list(tasks.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--task-from")
    parser.add_argument("--tasks", type=int, help="draw only this many tasks for each split")
    parser.add_argument("--splits", type=int, default=200)
    given = parser.parse_args()
    try:
        tasks = _read_tasks(given.paths, Settings(model=given.model, task_from=given.task_from))
    except TokentaxError as error:
        parser.error(str(error))
    print(f"{sum(map(len, tasks))} runs of {len(tasks)} tasks, {given.splits} splits")
    repeated = [tries for tries in tasks if len(tries) > 1]
    for name, split, pool in (("at random", split_runs, tasks), ("matched", split_tries, repeated)):
        if pool:
            noise, rise = (count / given.splits for count in count_trips(pool, split, given.splits, given.tasks))
            print(f"{name}: trips {noise:.1%} on noise, {rise:.1%} on a {RISE:.0%} rise")


if __name__ == "__main__":
    main()
