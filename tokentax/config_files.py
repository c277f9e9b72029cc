"""Load the YAML and TOML files that people write, and report each mistake with its file, line and cause.

A file is parsed into a `Node`. `Node.convert` checks it against a type with msgspec, and `Node.fail` reports a
mistake that no type can express.
"""

import datetime
import os
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Collection
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NoReturn, TypeVar, Union, cast, get_args, get_origin

import msgspec
import yaml
from msgspec.structs import FieldInfo

from tokentax.errors import TokentaxError, os_cause
from tokentax.figures import location
from tokentax.masking import printable

_T = TypeVar("_T")
_Choice = TypeVar("_Choice", bound=str)

_TAG = "tag:yaml.org,2002:"
_MAX_DEPTH = 100
_FastLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPE_WORDS = {
    "str": "text",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "date": "a date",
    "array": "a list",
    "object": "a mapping",
}
_PLAIN_VALUE = re.compile(
    r"""
    (?i: true | false | null | ~ )?
    | 0 | -?[1-9]\d*
    | -?(0|[1-9]\d*) \. (0|\d*[1-9]) (e[-+]\d+)?
    | -?\.inf | \.nan
    """,
    re.VERBOSE,
)
"""The spellings of a boolean, a null or a number that nobody means as text. They include all that PyYAML writes."""
_BOUND_WORDS = {">=": "at least", "<=": "at most", ">": "more than", "<": "less than"}


def read_text(path: str | os.PathLike[str], noun: str) -> str:
    """Return the text of a UTF-8 file. `noun` is what messages call it, such as "price file"."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise TokentaxError(f"{path}: cannot read the {noun}: {os_cause(error)}") from None
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _mistake(os.fspath(path), line, f"a {noun} must be UTF-8 text") from None


def parse_yaml(text: str, source: str, *, full: bool = False) -> "Node":
    """Parse one YAML document. `source` is the file's name in messages.

    By default aliases, deep nesting and repeated keys are refused, so that a document is a tree no larger than its
    text. `full` is YAML as PyYAML reads it, with aliases and `<<`. Repeated keys are then refused only in the top
    three levels, since price files have always been allowed them below.
    """
    try:
        root = yaml.compose(text, _FastLoader if full else _TreeLoader)
    except _RefusedYaml as error:
        raise _mistake(source, *error.args) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = f"not valid YAML: {error.problem}"
        if error.context_mark:
            cause += f" ({error.context}, from line {error.context_mark.line + 1})"
        raise _mistake(source, line, cause) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.find(chr(error.character))) + 1
        raise _mistake(source, line, f"not valid YAML: {error.reason}") from None
    if root is None:
        raise _mistake(source, 1, "the file is empty")
    _refuse_repeated_keys(root, source, 3 if full else _MAX_DEPTH + 1)
    return _YamlNode(root, source, root.start_mark.line + 1, "the file", full)


def parse_toml(text: str, source: str) -> "Node":
    """Parse a TOML document. `source` is the file's name in messages."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise TokentaxError(f"{source} is not valid TOML: {error}") from None
    return _TomlNode(document, source, None, "the file", text)


class Node(ABC):
    """A value in a file. `label` is what a message calls it, and `line` is its key's line, or else its own."""

    source: str
    line: int | None
    label: str
    is_mapping: bool
    is_list: bool

    @abstractmethod
    def value(self) -> Any:
        """Return the value as the parser reads it, with everything inside it."""

    @abstractmethod
    def text(self) -> str:
        """Return a scalar as text. In YAML that is as it was written, so that `on` or `007` needs no quotes."""

    def scalar(self) -> str | int | float | bool | None:
        """Return a YAML value that may be of any type as a JSON scalar.

        What the parser would change, such as `01234`, `1.10`, `12:30`, `NO` or a date, stays text unless it has a tag.
        """
        raise NotImplementedError

    @abstractmethod
    def _entries(self) -> dict[str, "Node"]: ...

    @abstractmethod
    def _items(self, label: str) -> list["Node"]: ...

    @abstractmethod
    def _written(self) -> str: ...

    def fail(self, cause: str) -> NoReturn:
        """Raise a TokentaxError that names this value's file and line."""
        raise _mistake(self.source, self.line, cause) from None

    def expected(self, what: str) -> NoReturn:
        """Fail with "LABEL must be WHAT, not ..."."""
        if self.is_mapping:
            found = "a mapping"
        elif self.is_list:
            found = "a list"
        elif self._written():
            found = f"`{self._written()[:60]}`"
        else:
            found = "nothing"
        self.fail(f"{self.label} must be {what}, not {found}")

    def mapping(self, keys: Collection[str] | None = None) -> dict[str, "Node"]:
        """Return a mapping's values by key. With `keys`, refuse any other key."""
        if not self.is_mapping:
            self.expected("a mapping")
        entries = self._entries()
        for key, entry in entries.items():
            if keys is not None and key not in keys:
                entry.fail(unknown("key", key, keys))
        return entries

    def items(self, label: str) -> list["Node"]:
        """Return a list's items. `label` is what a message calls one, such as "a rule"."""
        if not self.is_list:
            self.expected("a list")
        return self._items(label)

    def one_or_more(self, label: str) -> list["Node"]:
        """Return the items of a list that is not empty, or one item that stands alone."""
        if not self.is_list:
            return [self]
        return self._items(label) or self.fail(f"{self.label} is empty")

    def choice(self, choices: Collection[_Choice], noun: str) -> _Choice:
        """Return the text, which must be one of the choices."""
        text = self.text()
        if text not in choices:
            self.fail(unknown(noun, text, choices))
        return cast(_Choice, text)

    def convert(self, kind: type[_T], *, strict: bool = True) -> _T:
        """Return the value as this type, which is usually a Struct. Not `strict`, text may stand for a number.

        A Struct takes no unknown keys. Of its own fields, a `Node` or `Node | None` is left for the caller to
        decode, a `str` or `Literal` is read with `text`, and any other with `value`.
        """
        fields = _fields(cast(Any, kind))
        if fields is None:
            return cast(_T, self._checked(self.value(), kind, strict))
        data = {key: entry._as_field(fields[key]) for key, entry in self.mapping(fields).items()}
        return cast(_T, self._checked(data, kind, strict))

    def _as_field(self, field: FieldInfo) -> Any:
        kind = _bare(field.type)
        if kind is str:
            return self.text()
        if get_origin(kind) is Literal:
            return self.choice(get_args(kind), field.encode_name)
        if kind in _NODE_FIELDS:
            return self
        return self.value()

    def _checked(self, data: Any, kind: Any, strict: bool) -> Any:
        """Convert this node's data, or fail at the innermost value that is wrong.

        msgspec's own path to an error leaves out the keys of dicts, so the parts are tried one by one.
        """
        try:
            return msgspec.convert(data, kind, strict=strict)
        except msgspec.ValidationError as error:
            for option in _options(kind):
                self._check_parts(data, option, strict)
            self._explain(str(error), kind)

    def _check_parts(self, data: Any, kind: Any, strict: bool) -> None:
        fields = _fields(kind)
        if self.is_mapping and fields is not None:
            for key, entry in self.mapping(fields).items():
                entry._checked(data[key], fields[key].type, strict)
        elif self.is_mapping and get_origin(kind) is dict:
            for entry in self._entries().values():
                entry._checked(entry.value(), get_args(kind)[1], strict)
        elif self.is_list and get_origin(kind) in (list, tuple):
            for item in self._items(f"an item of {self.label}"):
                item._checked(item.value(), get_args(kind)[0], strict)

    def _explain(self, message: str, kind: Any) -> NoReturn:
        """Fail with msgspec's message in plain words, or with the `description` in the type's `Meta`."""
        if missing := re.fullmatch(r"Object missing required field (`.*`)", message):
            self.fail(f"{self.label} has no {missing[1]}")
        if " - at `key` in " in message:
            self.fail(f"the keys of {self.label} must be text")
        for meta in getattr(kind, "__metadata__", ()):
            if meta.description:
                self.expected(meta.description)
        if bound := re.fullmatch(r"Expected `\w+` ([<>]=?) (\S+)", message):
            self.expected(f"{_BOUND_WORDS[bound[1]]} {bound[2].removesuffix('.0')}")
        if types := re.match(r"Expected `(.*?)`, got", message):
            names = [name for name in types[1].split(" | ") if name != "null"]
            self.expected(" or ".join(_TYPE_WORDS.get(name, name) for name in names))
        if datetime.date in _options(kind):
            self.expected("a date, such as 2026-01-31")
        self.fail(f"{self.label}: {message}")


_NODE_FIELDS = (Node, Node | None)


def unknown(noun: str, name: str, choices: Collection[str]) -> str:
    """Say that a name is not one of the choices, and suggest the nearest or list them all."""
    close = get_close_matches(name.lower(), list(choices), n=1)
    hint = f"did you mean `{close[0]}`?" if close else f"use {', '.join(choices)}"
    return f"unknown {noun} `{name}`; {hint}"


def _mistake(source: str, line: int | None, cause: str) -> TokentaxError:
    return TokentaxError(f"{location(source, line)}: {printable(cause, 400)}")


@cache
def _fields(kind: Any) -> dict[str, FieldInfo] | None:
    """Return a Struct's fields by their names in a file, or None for any other type."""
    if not isinstance(kind, type(msgspec.Struct)):
        return None
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def _bare(kind: Any) -> Any:
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind


def _options(kind: Any) -> list[Any]:
    """Return the members of a union other than None, or the type alone."""
    kind = _bare(kind)
    if get_origin(kind) in (Union, UnionType):
        return [_bare(option) for option in get_args(kind) if option is not NoneType]
    return [kind]


class _RefusedYaml(Exception):
    """Valid YAML that `_TreeLoader` refuses. The arguments are the line and the cause."""


class _UntaggedScalar(yaml.ScalarNode):
    """A scalar whose tag is the parser's guess."""


class _TreeLoader(yaml.SafeLoader):
    depth = 0

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        is_tagged = cast(Any, self).peek_event().tag is not None
        node = super().compose_scalar_node(anchor)
        if is_tagged:
            return node
        return _UntaggedScalar(node.tag, node.value, node.start_mark, node.end_mark, node.style)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise _RefusedYaml(self.line + 1, "aliases (`*name`) are not supported; write the value out, or quote it")
        if self.depth > _MAX_DEPTH:
            raise _RefusedYaml(self.line + 1, "values are nested too deeply")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def _refuse_repeated_keys(node: yaml.Node, source: str, depth: int) -> None:
    """Refuse a key that appears twice in a mapping. PyYAML would keep the last and say nothing."""
    if depth == 0:
        return
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item, source, depth - 1)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _mistake(source, key.start_mark.line + 1, "a key must be text")
            if key.value in seen:
                raise _mistake(source, key.start_mark.line + 1, f"`{key.value}` appears twice")
            seen.add(key.value)
            _refuse_repeated_keys(value, source, depth - 1)


class _YamlNode(Node):
    def __init__(self, node: yaml.Node, source: str, line: int, label: str, full: bool) -> None:
        self.source, self.line, self.label = source, line, label
        self.is_mapping = isinstance(node, yaml.MappingNode)
        self.is_list = isinstance(node, yaml.SequenceNode)
        self._node = node
        self._full = full
        self._tag = node.tag.removeprefix(_TAG)

    def value(self) -> Any:
        try:
            return yaml.constructor.SafeConstructor().construct_document(self._node)
        except yaml.MarkedYAMLError as error:
            self.fail(f"not valid YAML: {error.problem}")
        except (ValueError, LookupError, AttributeError) as error:  # Such as an impossible date, or `!!bool maybe`.
            if self.is_mapping or self.is_list:
                self.fail(f"not valid YAML: {error}")
            self.expected(f"a valid {self._tag}")

    def text(self) -> str:
        if self.is_mapping or self.is_list or (self._tag == "null" and not self._node.value):
            self.expected("text")
        return str(self._node.value)

    def scalar(self) -> str | int | float | bool | None:
        if self.is_mapping or self.is_list:
            self.expected("text, a number, true, false or null")
        if isinstance(self._node, _UntaggedScalar) and not _PLAIN_VALUE.fullmatch(self._node.value):
            return self.text()
        if self._tag in ("str", "timestamp", "value", "merge"):
            return self.text()
        if self._tag not in ("null", "bool", "int", "float"):
            self.fail(f"the YAML tag `{self._tag}` is not supported")
        return cast(int | float | bool | None, self.value())

    def _entries(self) -> dict[str, Node]:
        if self._full:
            self._merge_keys()
        entries: dict[str, Node] = {}
        for key_node, value_node in self._node.value:
            key = self._child(key_node, key_node, "a key")
            name = str(key.value()) if self._full and key._tag != "str" else key.text()
            entries[name] = self._child(value_node, key_node, f"`{name}`")
        return entries

    def _merge_keys(self) -> None:
        try:
            yaml.constructor.SafeConstructor().flatten_mapping(cast(yaml.MappingNode, self._node))
        except yaml.MarkedYAMLError as error:
            self.fail(f"not valid YAML: {error.problem}")

    def _items(self, label: str) -> list[Node]:
        return [self._child(item, item, label) for item in self._node.value]

    def _written(self) -> str:
        if cast(yaml.ScalarNode, self._node).style in ("'", '"'):
            return f'"{self._node.value}"'
        return str(self._node.value)

    def _child(self, node: yaml.Node, start: yaml.Node, label: str) -> "_YamlNode":
        return _YamlNode(node, self.source, start.start_mark.line + 1, label, self._full)


class _TomlNode(Node):
    """tomllib gives no positions, so a key's line is the first one that sets it, from its table's line on."""

    def __init__(self, value: Any, source: str, line: int | None, label: str, document: str) -> None:
        self.source, self.line, self.label = source, line, label
        self.is_mapping = isinstance(value, dict)
        self.is_list = isinstance(value, list)
        self._value = value
        self._document = document

    def value(self) -> Any:
        return self._value

    def text(self) -> str:
        return self.convert(str)

    def _entries(self) -> dict[str, Node]:
        return {
            key: _TomlNode(value, self.source, self._line_of(key), f"`{key}`", self._document)
            for key, value in self._value.items()
        }

    def _items(self, label: str) -> list[Node]:
        return [_TomlNode(item, self.source, self.line, label, self._document) for item in self._value]

    def _written(self) -> str:
        return f'"{self._value}"' if isinstance(self._value, str) else str(self._value).lower()

    def _line_of(self, key: str) -> int | None:
        sets_key = re.compile(rf"""[\s\[]*([\w-]+\.)*["']?{re.escape(key)}["'\s]*[=\].]""")
        first = self.line or 1
        for number, line in enumerate(self._document.split("\n")[first - 1 :], first):
            if sets_key.match(line):
                return number
        return self.line
