"""Argument sources: where each value in a rule's call comes from.

Every source has the same three methods. `evaluate` returns the value or raises NoValue, `refs` returns the parts that
come from the history, and `outline` returns the value as far as it is constant.
"""

from typing import Any, Literal, NamedTuple

from tokentax.engine.steps import MatchContext, latest, user_messages
from tokentax.engine.values import (
    JsonPath,
    Scalar,
    as_integer,
    as_shell_word,
    as_text,
    dig,
    dig_all,
    few,
    pick,
    pick_all,
    present,
)

Origin = Literal["result", "args", "user", "item"]
OUTLINE_MARK = "X"
"""Stands for each of a template's values in its outline."""


class Const(NamedTuple):
    """A value that is always the same."""

    value: Scalar

    def evaluate(self, context: MatchContext) -> Any:
        return self.value

    def refs(self) -> list["Ref"]:
        return []

    def outline(self) -> Any:
        return self.value


class Ref(NamedTuple):
    """A value from the history: a step's result or arguments, the user's messages, or the current item of a loop."""

    origin: Origin
    path: JsonPath = ()
    pattern: str | None = None
    """A regular expression with one group, which picks the value out of text. Required for `user`."""
    step: str | None = None
    """The name of an earlier step, of which the latest is meant. None is the trigger."""
    integer: bool = False
    """Turn the text into a whole number."""

    def evaluate(self, context: MatchContext) -> Any:
        found = self._roots(context)
        if self.path:
            found = [dig(root, *self.path) for root in found]
        value = present(pick(self.pattern, *found) if self.pattern else found[0])
        return as_integer(value) if self.integer else value

    def evaluate_all(self, context: MatchContext) -> list[Any]:
        """Return the items that this stands for as an action's `each`, whose path may hold wildcards."""
        found = []
        for root in self._roots(context):
            found += dig_all(root, *self.path)
        if self.pattern:
            found = pick_all(self.pattern, *found)
        return few(found)

    def refs(self) -> list["Ref"]:
        return [self]

    def outline(self) -> Any:
        return None

    def _roots(self, context: MatchContext) -> list[Any]:
        if self.origin == "user":
            return user_messages(context.history)
        if self.origin == "item":
            return [context.item]
        step = context.trigger if self.step is None else latest(context.history, self.step)
        if self.origin == "args":
            return [step.args]
        if self.path:
            return [step.data]
        return [step.text.strip()]


class Template(NamedTuple):
    """Text with values filled in. In a shell command, a value that is not a plain word stops the rule."""

    parts: tuple[str | Ref, ...]
    shell: bool = False

    def evaluate(self, context: MatchContext) -> Any:
        text = ""
        for part in self.parts:
            if isinstance(part, str):
                text += part
            elif self.shell:
                text += as_shell_word(part.evaluate(context))
            else:
                text += as_text(part.evaluate(context))
        return text

    def refs(self) -> list[Ref]:
        return [part for part in self.parts if isinstance(part, Ref)]

    def outline(self) -> Any:
        text = ""
        for part in self.parts:
            text += part if isinstance(part, str) else OUTLINE_MARK
        return text


class Fields(NamedTuple):
    """A JSON object."""

    fields: tuple[tuple[str, "Source"], ...]

    def evaluate(self, context: MatchContext) -> Any:
        values = {}
        for name, source in self.fields:
            values[name] = source.evaluate(context)
        return values

    def refs(self) -> list[Ref]:
        found = []
        for _, source in self.fields:
            found += source.refs()
        return found

    def outline(self) -> Any:
        return {name: source.outline() for name, source in self.fields}


class Items(NamedTuple):
    """A JSON array."""

    items: tuple["Source", ...]
    is_array: Literal[True] = True
    """Sources compare as tuples, so without this an empty array would equal an empty object."""

    def evaluate(self, context: MatchContext) -> Any:
        return [source.evaluate(context) for source in self.items]

    def refs(self) -> list[Ref]:
        found = []
        for source in self.items:
            found += source.refs()
        return found

    def outline(self) -> Any:
        return [source.outline() for source in self.items]


Source = Const | Ref | Template | Fields | Items


def constant(value: Any) -> Source:
    """Return the source that always gives this JSON value."""
    if isinstance(value, dict):
        return Fields(tuple((name, constant(value[name])) for name in sorted(value)))
    if isinstance(value, list):
        return Items(tuple(map(constant, value)))
    return Const(value)
