"""Read which tools a plain `exec` script calls, and what it prints. Nothing is run.

In code mode the model has one tool, `exec`, whose input is JavaScript that calls the others. A script is plain if its
text alone settles every call and its arguments. Any code outside the small grammar below makes it not plain.
"""

import re
from collections import ChainMap
from collections.abc import Callable
from typing import Any, NamedTuple

from tokentax.ingest.readers.codex.script_tokens import NotPlain, template_pieces, tokens_of, unescaped

_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_GLOBALS = {"tools", "text", "await", "JSON", "Promise", "String", *_CONSTANTS}
_NUMBER = re.compile(r"(?:0|[1-9][0-9_]{0,18})(\.[0-9]+)?")
_MAX_GROWTH = 100
"""Loops and constants may repeat a script's text this many times. Without a bound they could grow it exponentially."""


class Result(NamedTuple):
    """What the call of this number returned, or one field of that."""

    call: int
    field: str | None = None


class Json(NamedTuple):
    """A value as JSON text. It may hold results."""

    value: Any


class Text(NamedTuple):
    """A string with results in it."""

    parts: tuple[str | Result | Json, ...]


class Print(NamedTuple):
    """One use of `text`, which adds one block to the script's output."""

    text: Text
    conditional: bool


class Script(NamedTuple):
    """Each call's tool and arguments, and each print, in order."""

    calls: list[tuple[str, dict[str, Any]]]
    prints: list[Print]


def parse_script(source: str) -> Script | None:
    """Return what a script does, if it is plain and calls a tool."""
    try:
        script = _Parser(source).parse()
    except (NotPlain, RecursionError):
        return None
    return script if script.calls else None


class _Promise(NamedTuple):
    value: Any


class _Parser:
    """Works out each expression as it reads it, to JSON data that may hold a `Result` or a `Text`."""

    def __init__(self, source: str) -> None:
        self._tokens = tokens_of(source)
        self._position = 0
        self._chars_left = _MAX_GROWTH * len(source)
        self._names: ChainMap[str, Any] = ChainMap()
        self._unawaited: set[int] = set()
        """The calls that nothing has waited for. Codex drops those that are left when the script ends."""
        self._conditional = False
        self._script = Script([], [])

    def parse(self) -> Script:
        while self._peek():
            self._statement()
        _require(not self._unawaited)
        return self._script

    # Tokens

    def _peek(self) -> str:
        return self._tokens[self._position]

    def _next(self) -> str:
        token = self._tokens[self._position]
        if not token:
            raise NotPlain
        self._position += 1
        self._spend(len(token))
        return token

    def _takes(self, token: str) -> bool:
        """Move past this token, if it is next."""
        if self._tokens[self._position] != token:
            return False
        self._position += 1
        self._spend(1)
        return True

    def _takes_all(self, *tokens: str) -> bool:
        """Move past these tokens, if they are next."""
        end = self._position + len(tokens)
        if tuple(self._tokens[self._position : end]) != tokens:
            return False
        self._position = end
        self._spend(len(tokens))
        return True

    def _expect(self, token: str) -> None:
        if not self._takes(token):
            raise NotPlain

    def _name(self) -> str:
        name = self._next()
        _require(name.isidentifier())
        return name

    def _list(self, read_item: Callable[[], Any], end: str) -> list[Any]:
        """Read items with commas between them, and the token that ends them."""
        items = []
        while not self._takes(end):
            items.append(read_item())
            _require(self._takes(",") or self._peek() == end)
        return items

    def _spend(self, chars: int) -> None:
        self._chars_left -= chars
        if self._chars_left <= 0:
            raise NotPlain

    # Statements

    def _statement(self) -> None:
        if self._takes("const") or self._takes("let"):
            self._declaration()
        elif self._takes("{"):
            self._names = self._names.new_child()
            while not self._takes("}"):
                self._statement()
            self._names = self._names.parents
        elif self._takes_all("for", "(", "const"):
            name = self._name()
            self._expect("of")
            items = self._expression()
            self._expect(")")
            self._for_each(items, [name], self._statement)
        elif self._takes_all("if", "("):
            self._conditional_prints()
        elif not self._takes(";"):
            # After a line with no semicolon, a bracket or a template would go on with that line.
            _require(self._peek().isidentifier())
            self._expression()

    def _declaration(self) -> None:
        if self._takes("["):
            names = self._list(self._name, "]")
            self._expect("=")
            values = self._expression()
            _require(isinstance(values, list) and len(values) >= len(names))
        elif self._takes("{"):
            fields = self._list(self._field_pattern, "}")
            self._expect("=")
            result = self._expression()
            names = [name for name, _ in fields]
            values = [_field_of(result, field) for _, field in fields]
        else:
            names = [self._name()]
            self._expect("=")
            values = [self._expression()]
        self._bind(names, values)

    def _field_pattern(self) -> tuple[str, str | None]:
        """Read a name in `const {output, ...rest}`, and return it with its field. The rest counts as the whole."""
        if self._takes("..."):
            return self._name(), None
        name = self._name()
        return name, name

    def _bind(self, names: list[str], values: list[Any]) -> None:
        _require(_GLOBALS.isdisjoint(names))
        self._names.update(zip(names, values, strict=False))

    def _conditional_prints(self) -> None:
        """Read the rest of an `if`. It may only print, since the script does not show whether it is taken."""
        calls = len(self._script.calls)
        self._expression()
        if self._takes("===") or self._takes("!==") or self._takes("==") or self._takes("!="):
            self._expression()
        self._expect(")")
        outer = self._conditional
        self._conditional = True
        self._statement()
        self._conditional = outer
        _require(len(self._script.calls) == calls)

    def _for_each(self, items: Any, names: list[str], read_body: Callable[[], Any]) -> list[Any]:
        """Read the code that follows once for each item, with the names bound to it and its index."""
        _require(isinstance(items, list) and items and len(names) <= 2)
        start, outer = self._position, self._names
        values = []
        for index, item in enumerate(items):
            self._position, self._names = start, outer.new_child()
            self._bind(names, [item, index])
            values.append(read_body())
        self._names = outer
        return values

    # Expressions

    def _expression(self) -> Any:
        value = self._operand()
        while self._takes("+"):
            value = self._copied(_sum(value, self._operand()))
        return value

    def _operand(self) -> Any:
        if self._takes("await"):
            return self._awaited(self._operand())
        value = self._primary()
        while self._takes("."):
            name = self._name()
            if name == "map":
                value = self._callback(value, self._returned)
            elif name == "forEach":
                self._callback(value, self._statement)
                value = None
            else:
                value = _field_of(value, name)
        return value

    def _awaited(self, promise: Any) -> Any:
        _require(isinstance(promise, _Promise))
        if isinstance(promise.value, list):
            return list(map(self._awaited, promise.value))
        self._unawaited.discard(promise.value.call)
        return promise.value

    def _callback(self, items: Any, read_body: Callable[[], Any]) -> list[Any]:
        """Read `(item => body)`."""
        self._expect("(")
        names = self._list(self._name, ")") if self._takes("(") else [self._name()]
        self._expect("=>")
        values = self._for_each(items, names, read_body)
        self._expect(")")
        return values

    def _returned(self) -> Any:
        _require(self._peek() != "{")  # After `=>` it opens a block, not an object.
        return self._expression()

    def _primary(self) -> Any:
        token = self._next()
        if token in _GLOBALS:
            return self._global(token)
        if token[0] in "\"'":
            return unescaped(token[1:-1])
        if token[0] == "`":
            return self._template(token, unescaped)
        if token == "[":
            return self._list(self._expression, "]")
        if token == "{":
            return dict(self._list(self._property, "}"))
        if token == "-":
            return -_number(self._next())
        if token[0].isdigit():
            return _number(token)
        return self._value_of(token)

    def _global(self, name: str) -> Any:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name == "tools" and self._takes("."):
            return self._tool_call()
        if name == "text":
            self._script.prints.append(Print(_printed(self._argument()), self._conditional))
            return None
        if name == "JSON" and self._takes_all(".", "stringify", "("):
            value = self._expression()
            _require(self._takes(")") or self._takes_all(",", "null", ",", "2", ")"))
            return Text((Json(value),))
        if name == "Promise" and self._takes_all(".", "all"):
            promises = self._argument()
            _require(isinstance(promises, list))
            return _Promise(promises)
        _require(name == "String" and self._takes_all(".", "raw") and self._peek().startswith("`"))
        return self._template(self._next(), str)

    def _tool_call(self) -> _Promise:
        tool = self._name()
        arguments = self._argument()
        if isinstance(arguments, str):
            arguments = {"input": arguments}
        _require(isinstance(arguments, dict) and _is_literal(arguments))
        number = len(self._script.calls)
        self._script.calls.append((tool, arguments))
        self._unawaited.add(number)
        return _Promise(Result(number))

    def _argument(self) -> Any:
        """Read a call's one argument with its brackets. With none, it is an empty object."""
        self._expect("(")
        arguments = self._list(self._expression, ")") or [{}]
        _require(len(arguments) == 1)
        return arguments[0]

    def _property(self) -> tuple[str, Any]:
        key = self._next()
        if key[0] in "\"'":
            key = unescaped(key[1:-1])
            self._expect(":")
        else:
            _require(key.isidentifier())
            if not self._takes(":"):
                return key, self._value_of(key)
        return key, self._expression()

    def _value_of(self, name: str) -> Any:
        _require(name in self._names)
        return self._copied(self._names[name])

    def _copied(self, value: Any) -> Any:
        """Count a value's size against the bound on growth, and return it."""
        self._spend(len(repr(value)))
        return value

    def _template(self, token: str, decode: Callable[[str], str]) -> Any:
        outer = self._tokens, self._position
        value: Any = ""
        for text, code in template_pieces(token):
            value = _sum(value, decode(text))
            if code:
                self._tokens, self._position = tokens_of(code), 0
                value = self._copied(_sum(value, self._expression()))
                _require(not self._peek())
        self._tokens, self._position = outer
        return value


def _require(condition: object) -> None:
    if not condition:
        raise NotPlain


def _number(token: str) -> float:
    found = _NUMBER.fullmatch(token)
    if found is None:
        raise NotPlain
    digits = token.replace("_", "")
    return float(digits) if found[1] else int(digits)


def _field_of(value: Any, field: str | None) -> Result:
    _require(isinstance(value, Result) and value.field is None)
    return Result(value.call, field)


def _sum(left: Any, right: Any) -> Any:
    """Return `left + right`, for two whole numbers or where one side is known to be a string."""
    if type(left) is int and type(right) is int:
        return left + right
    _require(isinstance(left, str | Text) or isinstance(right, str | Text))
    parts = _parts(left) + _parts(right)
    if all(isinstance(part, str) for part in parts):
        return "".join(map(str, parts))
    return Text(parts)


def _parts(value: Any) -> tuple[str | Result | Json, ...]:
    """Return what a value adds to a string."""
    if isinstance(value, Text):
        return value.parts
    if type(value) is int:
        return (str(value),)
    _require(isinstance(value, str | Result))
    return (value,) if value else ()


def _printed(value: Any) -> Text:
    if isinstance(value, str | Text | Result):
        return Text(_parts(value))
    return Text((Json(value),))


def _is_literal(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_literal, value.values()))
    if isinstance(value, list):
        return all(map(_is_literal, value))
    return value is None or isinstance(value, (str, int, float))
