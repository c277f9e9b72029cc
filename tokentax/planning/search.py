"""Choose a setup's values together, and score them on tasks that had no part in the choice."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from itertools import product
from typing import Any

from tokentax.harnesses import Lever
from tokentax.mine.tasks import split_by_task
from tokentax.planning.assumptions import MIN_FOR_SIZES
from tokentax.planning.lifetimes import other_lifetimes
from tokentax.planning.pricer import DOUBLED, EXPECTED, Choice, Pricer, Scenario, without
from tokentax.table.records import Run

THRESHOLDS = tuple(1000 * each for each in (30, 50, 70, 90, 110, 130, 160, 200, 250, 300, 400, 600))
"""Cost is flat near the best threshold, so finer steps would only fit noise."""
_FINALISTS = 3
MIN_TASKS = 2
"""With fewer there is nothing to hold out, so the changes become options."""
TRIVIAL_SHARE = 0.001
"""A setting must save more than this share of its setup's bill."""
COMPACTION_SHARE = 0.01
"""A new threshold must save this share with re-orientation doubled, since each compaction also loses detail."""
ORDER: tuple[Lever, ...] = (
    "rules",
    "tools",
    "compaction",
    "cache_lifetime",
    "subagent_cache_lifetime",
    "result_cap",
    "clearing",
)
"""Each change is credited with what it adds to those before it."""

Candidates = Mapping[Lever, Sequence[Any]]
Assignment = Mapping[Run, Choice]
"""The choice with which each run is scored."""


def candidates_of(pricer: Pricer) -> dict[Lever, Sequence[Any]]:
    """Return the values that are worth trying for each lever that a plan can count."""
    setup = pricer.setup
    mains = [run for run in setup.runs if not run.parent_id]
    subagents = [run for run in setup.runs if run.parent_id]
    unused = pricer.tools.unused()
    removable = tuple(name for name in unused if setup.harness.setting("tools", (name,))) or unused
    found: dict[Lever, Sequence[Any]] = {
        "tools": [removable] if removable else [],
        "compaction": _thresholds(pricer),
        "cache_lifetime": other_lifetimes(mains, setup.bill),
        "subagent_cache_lifetime": other_lifetimes(subagents, setup.bill),
    }
    return {lever: values for lever, values in found.items() if values}


def _thresholds(pricer: Pricer) -> list[int]:
    """Return those that the harness allows and that leave room to work in, highest first.

    One above every logged prompt is tried only where the log shows that a lower threshold is what held them down.
    """
    setup, assumed = pricer.setup, pricer.assumed
    allowed = setup.harness.thresholds
    openings = sorted(setup.openings[run] for run in setup.runs if setup.largest_prompts[run] >= THRESHOLDS[0])
    if not openings:
        return []
    after = openings[len(openings) // 2] + assumed["restart_tokens"] + 2 * assumed["reorientation_tokens"]
    at_limit = sum(len(pricer.undone(run, setup.largest_prompt)) for run in setup.runs)
    top = allowed.stop if allowed and at_limit >= MIN_FOR_SIZES else setup.largest_prompt
    return [each for each in reversed(THRESHOLDS) if after < each < top and (each in allowed or not allowed)]


def best_choice(pricer: Pricer, runs: Sequence[Run], candidates: Candidates, fixed: Choice) -> Choice:
    """Return `fixed` with the values that together do best on these runs when re-orientation is doubled."""
    bill = pricer.setup.cost(runs)
    best, most = fixed, pricer.total(runs, fixed, DOUBLED).usd
    for values in product(*([None, *values] for values in candidates.values())):
        picked = {lever: value for lever, value in zip(candidates, values, strict=True) if value is not None}
        choice = {**fixed, **picked}
        usd = pricer.total(runs, choice, DOUBLED).usd - bill * sum(map(_hurdle, picked))
        if usd > most:
            best, most = choice, usd
    return best


def _hurdle(lever: Lever) -> float:
    return COMPACTION_SHARE if lever == "compaction" else TRIVIAL_SHARE


def search(pricer: Pricer, candidates: Candidates, rules: tuple[str, ...]) -> tuple[Choice, Assignment]:
    """Return the choice to hand over, and for each run the choice that the other tasks make among the same levers.

    If the choice to hand over saves less than those do, every run gets that one. A lever that saves nothing either way
    is given up, and the rest are chosen again.
    """
    setup = pricer.setup
    left = dict(candidates) if setup.task_count >= MIN_TASKS else {}
    fixed: dict[Lever, Any] = {"rules": rules} if rules else {}
    while True:
        choice = _choose(pricer, setup.sample, left, fixed)
        held_out = _held_out(pricer, {lever: left[lever] for lever in left if lever in choice}, fixed)
        as_handed_over = dict.fromkeys(setup.runs, choice)
        assignment = min(held_out, as_handed_over, key=lambda each: saving_of(pricer, each, EXPECTED))
        gains = [*gains_of(pricer, choice, held_out).items(), *gains_of(pricer, choice, assignment).items()]
        failed = [lever for lever, usd in gains if usd <= 0]
        if not failed:
            return choice, assignment
        left.pop(failed[0], None)
        fixed.pop(failed[0], None)


def _choose(pricer: Pricer, runs: Sequence[Run], candidates: Candidates, fixed: Choice) -> Choice:
    """Try every pairing of the lifetimes with the most promising thresholds.

    The tools are settled first, since a shorter prefix is as good under any other values.
    """
    others = dict(candidates)
    if "tools" in others:
        fixed = best_choice(pricer, runs, {"tools": others.pop("tools")}, fixed)
    if "compaction" in others:
        alone = {each: pricer.total(runs, {"compaction": each}, DOUBLED).usd for each in others["compaction"]}
        others["compaction"] = nlargest(_FINALISTS, alone, key=alone.__getitem__)
    return best_choice(pricer, runs, others, fixed)


def _held_out(pricer: Pricer, candidates: Candidates, fixed: Choice) -> Assignment:
    setup = pricer.setup
    if not candidates:
        return dict.fromkeys(setup.runs, fixed)
    sample = set(setup.sample)
    assignment: dict[Run, Choice] = {}
    for training, held_out in split_by_task(setup.runs, setup.tasks):
        choice = _choose(pricer, [run for run in training if run in sample], candidates, fixed)
        assignment |= dict.fromkeys(held_out, choice)
        if "tools" in choice:
            assignment |= dict.fromkeys(pricer.tools.surprised(training, held_out), without(choice, "tools"))
    return assignment


def gains_of(pricer: Pricer, choice: Choice, assignment: Assignment) -> dict[Lever, float]:
    """Return what each lever of a choice adds to those before it. They add up to the saving of all together."""
    gains: dict[Lever, float] = {}
    before = 0.0
    for lever in ORDER:
        if lever in choice:
            usd = saving_of(pricer, assignment, EXPECTED, [*gains, lever])
            gains[lever], before = usd - before, usd
    return gains


def saving_of(pricer: Pricer, assignment: Assignment, scenario: Scenario, levers: Sequence[Lever] = ORDER) -> float:
    """Return what these levers save when each run gets the values that it was assigned."""
    usd = 0.0
    for run, choice in assignment.items():
        usd += pricer.price(run, {lever: choice[lever] for lever in levers if lever in choice}, scenario).usd
    return usd
