"""Search the history of an example for the sources of a value. Many examples search the same steps for it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from tokentax.engine.steps import USER, MatchContext, Step, recent
from tokentax.mine.examples import Example
from tokentax.mine.frames import Slot
from tokentax.mine.keyed import KeyedTimeline
from tokentax.mine.sources import ValueSource, has_no_source, plain_part, sources_in_message, sources_in_step
from tokentax.rules.misfires import misfires_of_pattern

_EARLIER_TURNS = 8

# A source's plainness is the product of these. A whole value of the trigger, found first, has 1.
_FROM_EARLIER_STEP = 0.85
_FROM_USER = 0.75
_BY_PATTERN = 0.9
_IN_LOOP = 0.95
_MISFIRING = 0.5
_PER_EARLIER_FIND = 0.99


_SlotKey = tuple[str, str, bool]
"""What the sources of a slot depend on: its value's key, its argument, and whether it is a command."""


class Find(Struct, frozen=True, gc=False):
    """How a source was found in one example."""

    best_plainness: float
    """Its plainness unless it misfires, which takes compiling its pattern to tell."""
    message_pattern: str | None
    """Its pattern, if it has one and reads a message."""

    def plainness(self) -> float:
        if self.message_pattern and misfires_of_pattern(self.message_pattern):
            return self.best_plainness * _MISFIRING
        return self.best_plainness


class _Haystack:
    """A step that is searched, under the name by which a source refers to it. That is None for the trigger."""

    __slots__ = ("_finds", "arguments", "name", "step")

    def __init__(self, step: Step, name: str | None, arguments: str) -> None:
        self.step = step
        self.name = name
        self.arguments = arguments
        """Text that holds whatever could be copied from the step's arguments."""
        self._finds: dict[_SlotKey, dict[ValueSource, Find]] = {}

    def finds(self, slot: Slot) -> dict[ValueSource, Find]:
        """Return the possible sources of a slot's value in this step."""
        key = (slot.key, slot.argument, slot.is_command)
        if key not in self._finds:
            self._finds[key] = self._search(slot)
        return self._finds[key]

    def _search(self, slot: Slot) -> dict[ValueSource, Find]:
        if self.name == USER:
            nearness = _FROM_USER
            sources = sources_in_message(slot, self.step.text)
        else:
            nearness = 1 if self.name is None else _FROM_EARLIER_STEP
            sources = sources_in_step(slot, self.step, self.name)
        in_message = self.step.tool == USER
        found: dict[ValueSource, Find] = {}
        for number, source in enumerate(sources):
            # A whole command may repeat one of the model's own, and never comes out of a result.
            if slot.is_command and not source.is_earlier_command():
                continue
            pattern = (source.each or source.ref).pattern
            plainness = nearness
            if pattern:
                plainness *= _BY_PATTERN
            if source.each:
                plainness *= _IN_LOOP
            found.setdefault(source, Find(plainness * _PER_EARLIER_FIND**number, pattern if in_message else None))
        return found


class SourceFinder:
    """Remembers what was found in logged histories. A logged step has one history, so it stands for its context."""

    def __init__(self) -> None:
        self._arguments: dict[Step, str] = {}
        self._haystacks: dict[tuple[Step, str | None], _Haystack] = {}
        self._earlier: dict[Step, list[_Haystack]] = {}
        self._searched: dict[tuple[Example, bool], list[_Haystack]] = {}
        self._holding: dict[tuple[Example, str, bool, bool], list[_Haystack]] = {}
        self._finds: dict[tuple[Example, str, str, bool, bool], dict[ValueSource, Find]] = {}
        self._given: dict[tuple[Step, ValueSource, bool], list[Any]] = {}

    def step_names(self, example: Example, slot: Slot, trigger_only: bool) -> set[str | None]:
        """Return the names of the steps in which a slot's value may have a source. It is far quicker than `finds`."""
        return {haystack.name for haystack in self._may_hold(example, slot, trigger_only)}

    def finds(self, example: Example, slot: Slot, trigger_only: bool) -> dict[ValueSource, Find]:
        """Return the possible sources of a slot's value, each as first found. `gives` says whether one really works."""
        key = (example, slot.key, slot.argument, slot.is_command, trigger_only)
        found = self._finds.get(key)
        if found is None:
            found = self._finds[key] = {}
            for haystack in self._may_hold(example, slot, trigger_only):
                for source, find in haystack.finds(slot).items():
                    found.setdefault(source, find)
        return found

    def gives(self, source: ValueSource, slot: Slot, contexts: Sequence[MatchContext]) -> bool:
        """Return whether the rule engine gets the slot's value from this source, in any of the contexts."""
        for context in contexts:
            key = (context.trigger, source, slot.in_text)
            values = self._given.get(key)
            if values is None:
                values = self._given[key] = source.values(context, slot.in_text)
            if any(value == slot.value for value in values):
                return True
        return False

    def _may_hold(self, example: Example, slot: Slot, trigger_only: bool) -> list[_Haystack]:
        key = (example, slot.key, slot.is_command, trigger_only)
        holding = self._holding.get(key)
        if holding is None:
            holding = self._holding[key] = _holding(slot, self._to_search(example, trigger_only))
        return holding

    def _to_search(self, example: Example, trigger_only: bool) -> list[_Haystack]:
        """Return each trigger, then the steps before the last, then the user's messages."""
        haystacks = self._searched.get((example, trigger_only))
        if haystacks is None:
            haystacks = [self._haystack(context.trigger, None) for context in example.contexts]
            if not trigger_only:
                haystacks += self._before(example.contexts[-1], example.timeline)
            self._searched[example, trigger_only] = haystacks
        return haystacks

    def _before(self, context: MatchContext, timeline: KeyedTimeline) -> list[_Haystack]:
        if context.trigger not in self._earlier:
            steps = [self._haystack(step, step.name) for step in _earlier_steps(context)]
            messages = [self._haystack(step, USER) for step in timeline.messages(context)[:_EARLIER_TURNS]]
            self._earlier[context.trigger] = steps + messages
        return self._earlier[context.trigger]

    def _haystack(self, step: Step, name: str | None) -> _Haystack:
        haystack = self._haystacks.get((step, name))
        if haystack is None:
            if step not in self._arguments:
                self._arguments[step] = _written(step.args)
            haystack = self._haystacks[step, name] = _Haystack(step, name, self._arguments[step])
        return haystack


def _holding(slot: Slot, haystacks: list[_Haystack]) -> list[_Haystack]:
    """Return the haystacks that may have a source for a slot's value. Text and numbers must be written in them."""
    if has_no_source(slot.value):
        return []
    if not isinstance(slot.value, str | int):
        return haystacks
    written = str(slot.value)
    if slot.is_command:
        return [haystack for haystack in haystacks if written in haystack.arguments]
    plain = plain_part(written)
    holding = []
    for haystack in haystacks:
        step = haystack.step
        in_result = plain in step.text and (written in step.text or not isinstance(step.data, str))
        if in_result or written in haystack.arguments:
            holding.append(haystack)
    return holding


def _earlier_steps(context: MatchContext) -> Iterator[Step]:
    """Yield the latest step of each name in the last few turns, but for the trigger's name and messages."""
    seen = {USER, context.trigger.name}
    for turn in islice(recent(context.history), _EARLIER_TURNS):
        for step in reversed(turn.steps):
            if step.name not in seen:
                seen.add(step.name)
                yield step


def _written(data: Any) -> str:
    """Return every key and value at any depth, each like any text or whole number that it could be taken for."""
    if isinstance(data, str):
        return data
    if isinstance(data, dict):
        return "\n".join([*map(str, data), *map(_written, data.values())])
    if isinstance(data, list):
        return "\n".join(map(_written, data))
    return str(int(data) if isinstance(data, float) and data.is_integer() else data)
