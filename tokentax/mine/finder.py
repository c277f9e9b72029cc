"""Search the history of an example for the sources of a value. Many examples search the same steps for it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct

from tokentax.engine.steps import USER, History, MatchContext, Step, recent
from tokentax.mine.frames import Slot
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


class Haystack:
    """A step that is searched, under the name by which a source refers to it. That is None for the trigger."""

    def __init__(self, step: Step, name: str | None) -> None:
        self.step = step
        self.name = name
        self._arguments = "\n".join(_written_parts(step.args))
        self._finds: dict[tuple[str, str, bool], dict[ValueSource, Find]] = {}

    def may_hold(self, slot: Slot) -> bool:
        """Return False only if there are no finds. It takes a fraction of the time."""
        if not isinstance(slot.value, str | int):
            return True
        written = str(slot.value)
        if written in self._arguments:
            return True
        if slot.is_command:
            return False
        text = self.step.text
        return written in text or (not isinstance(self.step.data, str) and plain_part(written) in text)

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
        self._haystacks: dict[tuple[Step, str | None], Haystack] = {}
        self._earlier: dict[Step, list[Haystack]] = {}
        self._given: dict[tuple[Step, ValueSource, bool], list[Any]] = {}

    def haystacks(self, contexts: Sequence[MatchContext], trigger_only: bool) -> list[Haystack]:
        """Return what to search: each trigger, then the steps before the last, then the user's messages."""
        triggers = [self._haystack(context.trigger, None) for context in contexts]
        if trigger_only:
            return triggers
        latest = contexts[-1]
        if latest.trigger not in self._earlier:
            steps = [self._haystack(step, step.name) for step in _earlier_steps(latest)]
            messages = [self._haystack(step, USER) for step in islice(_messages(latest.history), _EARLIER_TURNS)]
            self._earlier[latest.trigger] = steps + messages
        return triggers + self._earlier[latest.trigger]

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

    def _haystack(self, step: Step, name: str | None) -> Haystack:
        if (step, name) not in self._haystacks:
            self._haystacks[step, name] = Haystack(step, name)
        return self._haystacks[step, name]


def holding(slot: Slot, haystacks: list[Haystack]) -> list[Haystack]:
    """Return the haystacks in which a slot's value may have a source."""
    if has_no_source(slot.value):
        return []
    return [haystack for haystack in haystacks if haystack.may_hold(slot)]


def _earlier_steps(context: MatchContext) -> Iterator[Step]:
    """Yield the latest step of each name in the last few turns, but for the trigger's name and messages."""
    seen = {USER, context.trigger.name}
    for turn in islice(recent(context.history), _EARLIER_TURNS):
        for step in reversed(turn.steps):
            if step.name not in seen:
                seen.add(step.name)
                yield step


def _messages(history: History) -> Iterator[Step]:
    for turn in recent(history):
        for step in turn.steps:
            if step.tool == USER:
                yield step


def _written_parts(data: Any) -> Iterator[str]:
    """Yield every key and value at any depth, written like any text or whole number that it could be taken for."""
    if isinstance(data, dict):
        for key, item in data.items():
            yield str(key)
            yield from _written_parts(item)
    elif isinstance(data, list):
        for item in data:
            yield from _written_parts(item)
    elif isinstance(data, float) and data.is_integer():
        yield str(int(data))
    else:
        yield str(data)
