"""Try a proposed action after every step of its trigger's name, and note what the model did in fact."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from tokentax.backtest.timeline import Timeline
from tokentax.engine.guards import Guard
from tokentax.engine.rules import Binder, RuleAction
from tokentax.engine.steps import MatchContext, is_due
from tokentax.mine.evidence import Anchor
from tokentax.table.records import Action

_MAX_UNIT_WEIGHT = 3


@dataclass(slots=True, eq=False)
class Trial:
    unit: str
    timeline: Timeline
    scene: MatchContext
    next: Action | None
    """The same request in the model's next call."""
    position: int
    """Where in that call it stood."""
    later: Action | None
    """The same read at some point before it would have gone stale, and not again while it was fresh."""
    new: bool
    """The history did not hold this request yet."""
    streak: int
    """How many times in a row the same step has just led to this same request."""
    features: list[Guard]
    """Its anchor's."""


def run_trials(action: RuleAction, anchors: Iterable[Anchor], binder: Binder) -> Iterator[Trial]:
    streaks: dict[tuple[Timeline, str, str], tuple[int, int]] = {}
    tried: set[tuple[Timeline, int, str]] = set()
    for unit, timeline, index, scene, features in anchors:
        for request, item in binder(action, scene):
            key = request.key
            if (timeline, index, key) in tried:
                continue
            tried.add((timeline, index, key))
            calls = timeline.run.calls
            steps = enumerate(timeline.steps[index])
            position = next((number for number, step in steps if step.tool == request.tool and step.key == key), -1)
            asks = [calls[call].actions[number] for call, number in islice(timeline.asks(request, index), 2)]
            loop = (timeline, scene.trigger.key, key)
            last_index, streak = streaks.pop(loop, (index, 0))
            streak = streak if index - last_index <= 2 and not timeline.lead(index) else 0
            if position >= 0:
                streaks[loop] = (index, streak + 1)
            yield Trial(
                unit,
                timeline,
                scene if item is None else scene._replace(item=item),
                next=calls[index].actions[position] if position >= 0 else None,
                position=position,
                later=asks[0] if len(asks) == 1 and asks[0].effect == "read" else None,
                new=is_due(scene.history, request, once=True, limit=1),
                streak=streak,
                features=features,
            )


Judged = list[tuple[Trial, bool]]
"""Trials, each with whether it was a hit."""


def hit_units(judged: Judged) -> int:
    return len({trial.unit for trial, hit in judged if hit})


def precision(judged: Judged) -> float:
    """The hit rate, or if lower the rate with each unit's weight capped, so that one busy task cannot carry a rule."""
    by_unit: dict[str, list[bool]] = defaultdict(list)
    for trial, hit in judged:
        by_unit[trial.unit].append(hit)
    if not by_unit:
        return 0.0
    pooled = sum(hit for _, hit in judged) / len(judged)
    weighted = [(min(len(hits), _MAX_UNIT_WEIGHT), sum(hits) / len(hits)) for hits in by_unit.values()]
    capped = sum(weight * rate for weight, rate in weighted) / sum(weight for weight, _ in weighted)
    return min(pooled, capped) + 1e-9
