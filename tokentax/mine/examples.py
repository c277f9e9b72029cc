"""Examples: what the model did after a trigger, from which actions are proposed."""

from collections.abc import Collection

from msgspec import Struct

from tokentax.engine.steps import MatchContext
from tokentax.mine.frames import Cuts
from tokentax.mine.keyed import KeyedTimeline
from tokentax.table.records import Action


class TriggerPair(Struct, frozen=True, gc=False):
    """A trigger, and a kind of action that the model took after it."""

    trigger: str
    tool: str
    program: str
    """The first word of a shell command's name, whose other words may be operands."""
    prefetch: bool
    """The action is a read that came at some later point, rather than next."""


class Example(Struct, frozen=True, eq=False, gc=False):
    """An action that the model took, with the contexts of the steps of one name that came before it."""

    task: str
    timeline: KeyedTimeline
    action: Action
    """In its plain spelling."""
    key: str
    cuts: Cuts
    """All examples of one action share them."""
    contexts: list[MatchContext]


def span_tasks(examples: Collection[Example], tasks: int) -> bool:
    """Return whether the examples come from at least so many tasks."""
    return len(examples) >= tasks and len({example.task for example in examples}) >= tasks
