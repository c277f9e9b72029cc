"""Guards: the conditions under which a link fires.

Each kind is one class that holds its meaning, its sentence, its code and its syntax in `rules.yaml`. Sentences and code
come in pairs, the guard and then its opposite, so no kind can leave out its negation: `Not` only swaps the pair.
To add a kind, write its class and list it in GUARDS.
"""

import json
from typing import Any, ClassVar, Literal, Protocol, Self

from tokentax.engine.output import http_status_in
from tokentax.engine.shell import quoted_name
from tokentax.engine.steps import MatchContext, previous_name
from tokentax.engine.values import JsonPath, Scalar, holds, is_blank, path_code

Phrases = tuple[str, str]
"""A clause that states a guard, and one that states its opposite."""
Tests = tuple[Any, Any]
"""An expression that tests a guard, and one that tests its opposite."""

Reads = Literal["outcome", "output", "history", "item"]
"""The trigger's success or exit code, its output, the steps before it, or the current item of a loop."""
Syntax = Literal["word", "integer", "text", "path", "comparison"]
"""`kind`, `{kind: 2}`, `{kind: some text}`, `{kind: a.path}` or `{kind: a.path, is: value}`."""


class Emitter(Protocol):
    """Writes the tests that guards are made of, in the language of one target."""

    def flag(self, name: str) -> Tests:
        """Test a true-or-false attribute of the trigger."""

    def equals(self, name: str, value: Scalar) -> Tests:
        """Compare an attribute of the trigger with a value."""

    def method(self, name: str, value: Scalar) -> Tests:
        """Call a true-or-false method of the trigger."""

    def field_equals(self, root: str, path: JsonPath, value: Scalar) -> Tests:
        """Compare a field of the `result`, the `args` or the `item` with a value."""

    def field_blank(self, path: JsonPath) -> Tests:
        """Test whether a field of the result is empty."""


class Guard(tuple[Any, ...]):
    """A condition on the trigger, with a value to compare and a path to look at, where its kind takes them.

    It is a tuple underneath because mining counts guards by the million, and tuples are hashed and compared in C.
    """

    kind: str
    """Its key in `rules.yaml`. It is part of rule ids, so it never changes."""
    syntax: tuple[Syntax, ...]
    reads: tuple[Reads, ...]
    """What it looks at beyond the trigger's arguments, which decides whether a hook can test it."""
    outcome: bool | None = None
    """True if it says just that the trigger succeeded, and False if just that it failed."""
    negated = False

    def __new__(cls, value: Scalar = None, path: JsonPath = ()) -> Self:
        return tuple.__new__(cls, (cls.kind, value, path))

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.value, self.path

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self[1:]}"

    @property
    def value(self) -> Scalar:
        value: Scalar = self[1]
        return value

    @property
    def path(self) -> JsonPath:
        path: JsonPath = self[2]
        return path

    def holds(self, context: MatchContext) -> bool:
        """Return whether the condition is met."""
        raise NotImplementedError

    def opposite_holds(self, context: MatchContext) -> bool:
        """Return whether its negation is met. On a field that is missing, neither is."""
        return not self.holds(context)

    def phrases(self) -> Phrases:
        """Return the condition and its opposite in words."""
        raise NotImplementedError

    def tests(self, emit: Emitter) -> Tests:
        """Return the condition and its opposite as code."""
        raise NotImplementedError

    def opposite(self) -> "Guard":
        """Return its negation."""
        return Not(self)


class Not(Guard):
    """The negation of a guard. It has the kind, value and path of that guard."""

    guard: Guard

    def __new__(cls, guard: Guard) -> Self:
        self = tuple.__new__(cls, (*guard, "not"))
        self.guard = guard
        self.kind = guard.kind
        self.syntax = guard.syntax
        self.reads = guard.reads
        self.negated = not guard.negated
        if guard.outcome is not None:
            self.outcome = not guard.outcome
        return self

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (self.guard,)

    def __repr__(self) -> str:
        return f"Not({self.guard!r})"

    def holds(self, context: MatchContext) -> bool:
        return self.guard.opposite_holds(context)

    def opposite_holds(self, context: MatchContext) -> bool:
        return self.guard.holds(context)

    def phrases(self) -> Phrases:
        return self.guard.phrases()[::-1]

    def tests(self, emit: Emitter) -> Tests:
        return self.guard.tests(emit)[::-1]

    def opposite(self) -> Guard:
        return self.guard


class Succeeded(Guard):
    """The trigger has finished, and did not fail. While it is running, neither this nor its opposite holds."""

    kind = "succeeded"
    syntax = ("word",)
    reads = ("outcome",)
    outcome = True

    def holds(self, context: MatchContext) -> bool:
        return context.trigger.succeeded

    def opposite_holds(self, context: MatchContext) -> bool:
        return context.trigger.failed

    def phrases(self) -> Phrases:
        return "it succeeded", "it failed"

    def tests(self, emit: Emitter) -> Tests:
        return Failed().tests(emit)[::-1]


class Failed(Guard):
    """The trigger is flagged as an error, or its output reports one."""

    kind = "failed"
    syntax = ("word",)
    reads = ("outcome",)
    outcome = False

    def holds(self, context: MatchContext) -> bool:
        return context.trigger.failed

    def opposite_holds(self, context: MatchContext) -> bool:
        return context.trigger.succeeded

    def phrases(self) -> Phrases:
        return "it failed", "it succeeded"

    def tests(self, emit: Emitter) -> Tests:
        failed, _ = emit.flag("failed")
        succeeded, _ = emit.flag("succeeded")
        return failed, succeeded


class Running(Guard):
    """The trigger's call came back before its process had finished."""

    kind = "running"
    syntax = ("word",)
    reads = ("outcome", "output")

    def holds(self, context: MatchContext) -> bool:
        return context.trigger.running

    def phrases(self) -> Phrases:
        return "it is still running", "it has finished"

    def tests(self, emit: Emitter) -> Tests:
        return emit.flag("running")


class ExitCode(Guard):
    """The trigger's exit code is the value."""

    kind = "exit_code"
    syntax = ("integer",)
    reads = ("outcome", "output")

    def holds(self, context: MatchContext) -> bool:
        return context.trigger.exit_code == self.value

    def phrases(self) -> Phrases:
        return _is_or_is_not("the exit code", self.value)

    def tests(self, emit: Emitter) -> Tests:
        return emit.equals("exit_code", self.value)


class HttpStatus(Guard):
    """The HTTP status near the start of the output is the value."""

    kind = "http_status"
    syntax = ("integer",)
    reads = ("output",)

    def holds(self, context: MatchContext) -> bool:
        return http_status_in(context.trigger.text) == self.value

    def phrases(self) -> Phrases:
        return _is_or_is_not("the HTTP status", self.value)

    def tests(self, emit: Emitter) -> Tests:
        return emit.equals("http_status", self.value)


class LineStarts(Guard):
    """One of the output's first or last lines starts with the value."""

    kind = "line"
    syntax = ("text",)
    reads = ("output",)

    def holds(self, context: MatchContext) -> bool:
        return context.trigger.has_line(str(self.value))

    def phrases(self) -> Phrases:
        return f"a line starts with `{self.value}`", f"no line starts with `{self.value}`"

    def tests(self, emit: Emitter) -> Tests:
        return emit.method("has_line", str(self.value))


class Previous(Guard):
    """The value is the name of the action before the trigger, or "" if there was none."""

    kind = "previous"
    syntax = ("text",)
    reads = ("history",)

    def holds(self, context: MatchContext) -> bool:
        return previous_name(context.history) == self.value

    def phrases(self) -> Phrases:
        if not self.value:
            return "no other tool has run yet", "another tool has already run"
        name = quoted_name(str(self.value))
        return f"the step before was {name}", f"the step before was not {name}"

    def tests(self, emit: Emitter) -> Tests:
        return emit.equals("previous", self.value)


class Empty(Guard):
    """The result holds nothing or, given a path, that field of it holds nothing."""

    kind = "empty"
    syntax = ("word", "path")
    reads = ("output",)

    def holds(self, context: MatchContext) -> bool:
        if self.path:
            return is_blank(context.trigger.data, self.path)
        return context.trigger.empty

    def opposite_holds(self, context: MatchContext) -> bool:
        if self.path:
            return is_blank(context.trigger.data, self.path, negate=True)
        return not context.trigger.empty

    def phrases(self) -> Phrases:
        if self.path:
            return _is_or_is_not(f"`{path_code('result', self.path)}`", "empty")
        return _is_or_is_not("the result", "empty")

    def tests(self, emit: Emitter) -> Tests:
        if self.path:
            return emit.field_blank(self.path)
        return emit.flag("empty")


class Comparison(Guard):
    """The field at the path equals the value. Each subclass says whose field it is."""

    syntax = ("comparison",)
    root: ClassVar[str]

    def data(self, context: MatchContext) -> Any:
        """Return what the path starts from."""
        raise NotImplementedError

    def holds(self, context: MatchContext) -> bool:
        _, value, path = self  # Faster than the properties, and mining tests comparisons most of all.
        return holds(self.data(context), path, value)

    def opposite_holds(self, context: MatchContext) -> bool:
        _, value, path = self
        return holds(self.data(context), path, value, negate=True)

    def phrases(self) -> Phrases:
        value = json.dumps(self.value, ensure_ascii=False)
        return _is_or_is_not(f"`{path_code(self.root, self.path)}`", f"`{value}`")

    def tests(self, emit: Emitter) -> Tests:
        return emit.field_equals(self.root, self.path, self.value)


class FieldIs(Comparison):
    """A field of the trigger's result is the value."""

    kind = "field"
    root = "result"
    reads = ("output",)

    def data(self, context: MatchContext) -> Any:
        return context.trigger.data


class ArgIs(Comparison):
    """An argument of the trigger is the value."""

    kind = "arg"
    root = "args"
    reads = ()

    def data(self, context: MatchContext) -> Any:
        return context.trigger.args


class ItemIs(Comparison):
    """A field of the current item is the value. It picks items of a loop, and does not stop the link."""

    kind = "item"
    root = "item"
    reads = ("item",)

    def data(self, context: MatchContext) -> Any:
        return context.item


GUARDS: tuple[type[Guard], ...] = (
    Succeeded,
    Failed,
    Running,
    ExitCode,
    HttpStatus,
    LineStarts,
    Previous,
    Empty,
    FieldIs,
    ArgIs,
    ItemIs,
)
"""Every kind that a rules file may use."""


def _is_or_is_not(subject: str, value: object) -> Phrases:
    return f"{subject} is {value}", f"{subject} is not {value}"
