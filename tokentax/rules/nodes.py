"""Read YAML as typed values that know their line, so that every mistake can be pointed at."""

from collections.abc import Collection
from difflib import get_close_matches
from math import isfinite
from typing import Any, NoReturn, TypeVar

import yaml

from tokentax.engine.values import Scalar

_Choice = TypeVar("_Choice", bound=str)
_TAG = "tag:yaml.org,2002:"
_MAX_DEPTH = 100


class Mistake(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class _Loader(yaml.SafeLoader):
    """Without aliases and with a bound on depth, a document is a tree no larger than its text."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise Mistake(self.line + 1, "aliases (`*name`) are not supported; write the value out, or quote it")
        if self.depth > _MAX_DEPTH:
            raise Mistake(self.line + 1, "values are nested too deeply")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def parse_yaml(text: str) -> "Node":
    try:
        root = yaml.compose(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise Mistake(line, f"not valid YAML: {error.problem}{start}") from None
    except yaml.reader.ReaderError as error:
        raise Mistake(text.count("\n", 0, error.position) + 1, f"not valid YAML: {error.reason}") from None
    if root is None:
        raise Mistake(1, "the file is empty")
    return Node(root, "the file")


class Node:
    """`label` is what a message calls this value."""

    def __init__(self, node: yaml.Node, label: str) -> None:
        self._node = node
        self.label = label
        self.line: int = node.start_mark.line + 1

    @property
    def is_mapping(self) -> bool:
        return isinstance(self._node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

    def fail(self, cause: str) -> NoReturn:
        raise Mistake(self.line, cause)

    def expected(self, what: str) -> NoReturn:
        found = "a mapping" if self.is_mapping else "a list" if self.is_list else f"`{self._node.value[:60]}`"
        self.fail(f"{self.label} must be {what}, not {'nothing' if found == '``' else found}")

    def mapping(self, required: Collection[str] = (), optional: Collection[str] | None = None) -> dict[str, "Node"]:
        """With no `optional`, any key is allowed."""
        if not self.is_mapping:
            self.expected("a mapping")
        found: dict[str, Node] = {}
        for key_node, value in self._node.value:
            key = Node(key_node, "a key")
            name = key.text()
            if name in found:
                key.fail(f"`{name}` appears twice")
            if optional is not None:
                key.choice([*required, *optional], "key")
            found[name] = Node(value, f"`{name}`")
        if missing := [name for name in required if name not in found]:
            self.fail(f"{self.label} has no `{missing[0]}`")
        return found

    def items(self, label: str) -> list["Node"]:
        if not self.is_list:
            self.expected("a list")
        return [Node(item, label) for item in self._node.value]

    def some(self, label: str) -> list["Node"]:
        """A list that is not empty, or one item standing alone."""
        return (self.items(label) if self.is_list else [self]) or self.fail(f"{self.label} is empty")

    def text(self) -> str:
        """A scalar as it was written, so that a name such as `on` or `007` needs no quotes."""
        if self.is_mapping or self.is_list or (self._node.tag == f"{_TAG}null" and not self._node.value):
            self.expected("text")
        return str(self._node.value)

    def choice(self, choices: Collection[_Choice], noun: str) -> _Choice:
        text = self.text()
        for choice in choices:
            if choice == text:
                return choice
        close = get_close_matches(text, list(choices), n=1)
        hint = f"did you mean `{close[0]}`?" if close else f"use {', '.join(choices)}"
        raise Mistake(self.line, f"unknown {noun} `{text}`; {hint}")

    def scalar(self) -> Scalar:
        """A JSON scalar. What YAML would take for a date stays text."""
        if self.is_mapping or self.is_list:
            self.expected("text, a number, true, false or null")
        kind = self._node.tag.removeprefix(_TAG)
        if kind in ("str", "timestamp", "value", "merge"):
            return str(self._node.value)
        if kind not in ("null", "bool", "int", "float"):
            self.fail(f"the YAML tag `{kind}` is not supported")
        try:
            value: Scalar = yaml.SafeLoader("").construct_document(self._node)
        except (ValueError, LookupError):
            self.expected(f"a valid {kind}")
        return value

    def flag(self) -> bool:
        value = None if self.is_mapping or self.is_list else self.scalar()
        return value if isinstance(value, bool) else self.expected("true or false")

    def integer(self, least: int | None = None) -> int:
        value = None if self.is_mapping or self.is_list else self.scalar()
        if type(value) is not int or abs(value) >= 2**63:
            self.expected("a whole number")
        return value if least is None or value >= least else self.expected(f"at least {least}")

    def number(self) -> float:
        try:
            value = float(self.text())
        except ValueError:
            self.expected("a number")
        return value if isfinite(value) else self.expected("a number")
