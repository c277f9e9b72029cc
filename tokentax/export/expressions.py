"""Write guards and arguments as expressions, for the two readable targets: Python and the program language."""

import re
from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from keyword import iskeyword

from tokentax.engine.guards import Guard, Tests
from tokentax.engine.sources import Const, Fields, Items, Ref, Source, Template
from tokentax.engine.values import EACH, JsonPath, Scalar
from tokentax.export.layout import Bracketed, Code, KeyValue, Operation, call, literal, one_line
from tokentax.export.program.language import ATTRIBUTES


class Inexpressible(Exception):
    """A rule that the program language cannot say. The message is the reason."""


class Dialect(ABC):
    """What the two languages share. A dialect is the `Emitter` that guards write their tests with.

    `step` is the variable that holds the trigger, and `item` the expression for a loop's current item.
    """

    def __init__(self, step: str = "step", item: str = "item") -> None:
        self._step = step
        self._item = item

    def conditions(self, guards: Sequence[Guard]) -> list[Code]:
        """Return a test for each guard."""
        return [guard.tests(self)[0] for guard in guards]

    def argument(self, source: Source) -> Code:
        """Return the expression for an argument's value."""
        match source:
            case Const(value):
                return literal(value)
            case Ref():
                return self._ref(source)
            case Template():
                return self._template(source)
            case Fields(fields):
                return Bracketed("{", [KeyValue(literal(name), self.argument(inner)) for name, inner in fields], "}")
            case Items(items):
                return Bracketed("[", [self.argument(inner) for inner in items], "]")

    def flag(self, name: str) -> Tests:
        return f"{self._step}.{name}", f"not {self._step}.{name}"

    def equals(self, name: str, value: Scalar) -> Tests:
        return _compared(f"{self._step}.{name}", value)

    def method(self, name: str, value: Scalar) -> Tests:
        return call(f"{self._step}.{name}", literal(value)), call(f"not {self._step}.{name}", literal(value))

    @abstractmethod
    def field_equals(self, root: str, path: JsonPath, value: Scalar) -> Tests: ...

    @abstractmethod
    def field_blank(self, path: JsonPath) -> Tests: ...

    @abstractmethod
    def loop_items(self, each: Ref) -> Code:
        """Return the list that an action's `each` goes through."""

    @abstractmethod
    def _ref(self, ref: Ref) -> Code: ...

    @abstractmethod
    def _template(self, template: Template) -> Code: ...

    def _data(self, root: str) -> str:
        return {"result": f"{self._step}.data", "args": f"{self._step}.args", "item": self._item}[root]


class PythonDialect(Dialect):
    """Calls what the matcher calls, and reads the variable `history` too. An argument may raise NoValue."""

    def equals(self, name: str, value: Scalar) -> Tests:
        if name == "http_status":
            return _compared(f"http_status_in({self._step}.text)", value)
        if name == "previous":
            return _compared("previous_name(history)", value)
        return super().equals(name, value)

    def field_equals(self, root: str, path: JsonPath, value: Scalar) -> Tests:
        return _negatable("holds", self._data(root), literal(path), literal(value))

    def field_blank(self, path: JsonPath) -> Tests:
        return _negatable("is_blank", self._data("result"), literal(path))

    def loop_items(self, each: Ref) -> Code:
        if each.origin == "user":
            found = call("dig_all", "user_messages(history)", *map(literal, (EACH, *each.path)))
            texts: Code = "*user_messages(history)"
        else:
            texts = self._root(each)
            found = call("dig_all", texts, *map(literal, each.path))
        if not each.pattern:
            return call("few", found)
        if each.path:
            texts = found._replace(opening=f"*{found.opening}")
        return call("few", call("pick_all", literal(each.pattern), texts))

    def _ref(self, ref: Ref) -> Code:
        value = self._value(ref)
        return value if ref.integer else call("present", value)

    def _template(self, template: Template) -> Code:
        fill = "as_shell_word" if template.shell else "as_text"
        pieces = []
        for part in template.parts:
            if isinstance(part, str):
                pieces.append(literal(part))
            else:
                pieces.append(call(fill, self._value(part)))
        return Operation("+", pieces or [literal("")])

    def _value(self, ref: Ref) -> Code:
        path = list(map(literal, ref.path))
        value: Code
        if ref.origin == "user" and path:
            value = Bracketed("*[dig(", ["text", *path], ") for text in user_messages(history)]")
        elif ref.origin == "user":
            value = "*user_messages(history)"
        elif path:
            value = call("dig", self._root(ref), *path)
        else:
            value = self._root(ref)
        if ref.pattern:
            value = call("pick", literal(ref.pattern), value)
        if ref.integer:
            value = call("as_integer", value)
        return value

    def _root(self, ref: Ref) -> Code:
        if ref.origin == "item":
            return self._item
        part = _part_read(ref, text="text.strip()")
        if ref.step is None:
            return f"{self._step}.{part}"
        return Bracketed("latest(", ["history", literal(ref.step)], f").{part}")


class ProgramDialect(Dialect):
    """Uses the helpers of the restricted language. `taken` holds the names that a new variable must avoid."""

    def __init__(self, step: str, item: str = "item", taken: Container[str] = ()) -> None:
        super().__init__(step, item)
        self._taken = taken
        self.assignments: dict[str, Code] = {}
        """The variables that must be assigned before the arguments written so far can be used."""

    def flag(self, name: str) -> Tests:
        return super().flag(_in_language(name))

    def equals(self, name: str, value: Scalar) -> Tests:
        return super().equals(_in_language(name), value)

    def method(self, name: str, value: Scalar) -> Tests:
        return super().method(_in_language(name), value)

    def field_equals(self, root: str, path: JsonPath, value: Scalar) -> Tests:
        return _compared(call("field", self._data(root), *map(literal, path)), value)

    def field_blank(self, path: JsonPath) -> Tests:
        place = [self._data("result"), *map(literal, path)]
        return call("blank", *place), call("filled", *place)

    def loop_items(self, each: Ref) -> Code:
        if each.origin == "user":
            return call("each_said", _user_pattern(each))
        if each.pattern:
            return call("each_match", literal(each.pattern), *self._place(each))
        return call("each", *self._place(each))

    def keywords(self, args: Fields) -> list[Code]:
        """Return a call's arguments. Those whose names Python cannot spell come last, as `**{"-n": 1}`."""
        written: list[Code] = []
        unspellable = []
        for name, source in args.fields:
            value = self.argument(source)
            if not _is_plain_name(name):
                unspellable.append(KeyValue(literal(name), value))
            elif isinstance(value, Bracketed):
                written.append(value._replace(opening=f"{name}={value.opening}"))
            else:
                written.append(f"{name}={one_line(value)}")
        if unspellable:
            written.append(Bracketed("**{", unspellable, "}"))
        return written

    def _ref(self, ref: Ref) -> Code:
        value: Code
        if ref.origin == "user":
            value = call("said", _user_pattern(ref))
        elif ref.pattern:
            value = call("pick", literal(ref.pattern), *self._place(ref))
        elif ref.origin == "item" and not ref.path:
            value = self._item
        else:
            value = call("need", *self._place(ref))
        return call("integer", value) if ref.integer else value

    def _template(self, template: Template) -> Code:
        """Return an f-string. Values get names of their own, since its fields cannot hold quotes or backslashes."""
        fill = "word" if template.shell else "text"
        text = ""
        for part in template.parts:
            if isinstance(part, str):
                escaped = part.encode("unicode_escape").decode().replace('"', '\\"')
                text += escaped.replace("{", "{{").replace("}", "}}")
            else:
                keys = [key for key in part.path if isinstance(key, str)] or ["value"]
                name = free_name(keys[-1], "value", self._taken, self.assignments)
                self.assignments[name] = call(fill, self._ref(part))
                text += f"{{{name}}}"
        return f'f"{text}"'

    def _place(self, ref: Ref) -> list[Code]:
        if ref.origin == "item":
            root = self._item
        elif ref.step is None:
            root = f"{self._step}.{_part_read(ref)}"
        else:
            root = f"{one_line(call('last', literal(ref.step)))}.{_part_read(ref)}"
        return [root, *map(literal, ref.path)]


def is_one_of(variable: str, names: tuple[str, ...]) -> Code:
    """Return a test that a variable holds one of a link's trigger names."""
    if len(names) == 1:
        return Operation("==", [variable, literal(names[0])])
    return Operation("in", [variable, literal(names)])


def all_of(tests: Sequence[Code]) -> Code:
    """Join one or more tests with `and`."""
    return Operation("and", tests) if len(tests) > 1 else tests[0]


def free_name(wanted: str, fallback: str, *taken: Container[str]) -> str:
    """Return an identifier that is close to `wanted` and not taken. `fallback` is put before one that is not valid."""
    stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_")[:72]
    if not _is_plain_name(stem):
        stem = f"{fallback}_{stem}".rstrip("_")
    return numbered(stem, *taken)


def numbered(stem: str, *taken: Container[str]) -> str:
    """Return the stem, with a number after it if it is taken."""
    name = stem
    number = 1
    while any(name in names for names in taken):
        number += 1
        name = f"{stem}_{number}"
    return name


def _is_plain_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) is not None and not iskeyword(name)


def _compared(subject: Code, value: Scalar) -> Tests:
    operands = [subject, literal(value)]
    return Operation("==", operands), Operation("!=", operands)


def _negatable(function: str, *arguments: Code) -> Tests:
    return call(function, *arguments), call(function, *arguments, "negate=True")


def _part_read(ref: Ref, text: str = "text") -> str:
    """Return the attribute of a step that a reference starts from."""
    if ref.origin == "args":
        return "args"
    return "data" if ref.path else text


def _in_language(name: str) -> str:
    """Return the name of a step's attribute or method, if the program language has it."""
    if name not in (*ATTRIBUTES, "has_line"):
        raise Inexpressible(f"the language cannot test `{name}`")
    return name


def _user_pattern(ref: Ref) -> Code:
    if ref.path:
        raise Inexpressible("it reads a JSON field of the user's message")
    return literal(ref.pattern)
