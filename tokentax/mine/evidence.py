"""Index an agent's runs by what happened and what the model did about it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tokentax.backtest.timeline import Timeline, makes_stale
from tokentax.engine.guards import Guard
from tokentax.engine.steps import MatchContext, Step, triggers
from tokentax.table.records import Action

_AHEAD_TRIGGERS = 16
"""How many of the latest steps are tried as the trigger of a fetch."""


class Anchor(NamedTuple):
    """A step that could trigger a rule, just before the call at position `call`."""

    unit: str
    """The task, or the run where validation is by run."""
    timeline: Timeline
    call: int
    scene: MatchContext
    features: list[Guard]
    """The guards that hold here. Filled in when first needed."""


@dataclass(slots=True, eq=False)
class Example:
    """An action that the model took, with the steps of one name that came before it."""

    unit: str
    action: Action
    step: Step
    scenes: list[MatchContext]
    memo: dict[Any, Any] = field(default_factory=dict)
    """What has been worked out about it, kept between folds."""


class Pair(NamedTuple):
    trigger: str
    tool: str
    program: str
    """The first word of a shell command's name, whose other words may be operands."""
    ahead: bool
    """The action is a read that came at some later point, rather than next."""


class Evidence:
    def __init__(self, timelines: Iterable[tuple[str, Timeline]]) -> None:
        self.timelines = list(timelines)
        self.anchors: dict[str, list[Anchor]] = defaultdict(list)
        self.examples: dict[Pair, list[Example]] = defaultdict(list)
        for unit, timeline in self.timelines:
            for pair, example in self._read(unit, timeline):
                self.examples[pair].append(example)

    def _read(self, unit: str, timeline: Timeline) -> Iterator[tuple[Pair, Example]]:
        fresh: list[tuple[str, MatchContext]] = []
        asked: set[str] = set()
        for index, history in timeline.moments():
            if timeline.opens_context(index):
                fresh, asked = [], set()
            latest = [(name, MatchContext(history, step)) for name, step in triggers(history)]
            for name, scene in latest:
                self.anchors[name].append(Anchor(unit, timeline, index, scene, []))
            fresh = (fresh + latest)[-_AHEAD_TRIGGERS:]
            for action, step in zip(timeline.run.calls[index].actions, timeline.steps[index], strict=True):
                yield from _examples(unit, action, step, latest, ahead=False)
                if makes_stale(action):
                    fresh = []
                elif action.effect == "read" and step.key not in asked:
                    asked.add(step.key)
                    yield from _examples(unit, action, step, fresh, ahead=True)


def _examples(
    unit: str, action: Action, step: Step, before: list[tuple[str, MatchContext]], ahead: bool
) -> Iterator[tuple[Pair, Example]]:
    by_name: dict[str, list[MatchContext]] = defaultdict(list)
    for name, scene in before:
        by_name[name].append(scene)
    program = action.name.split(" ")[1] if action.name.startswith("$ ") else ""
    for name, scenes in by_name.items():
        yield Pair(name, action.tool, program, ahead), Example(unit, action, step, scenes[-6:])
