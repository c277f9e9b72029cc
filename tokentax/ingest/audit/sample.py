"""Find the fields of a record that look like token counts or tool calls, by their names alone."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.audit.names import (
    Kind,
    Place,
    count_name,
    inside,
    is_usual,
    mentions_usage,
    names_tool_call,
    names_tool_payload,
    names_usage,
)
from tokentax.ingest.fields import decoded
from tokentax.providers.fields import name_in

_FIRST_STEPS = 4000
_STEPS_PER_RECORD = 2
"""A step is one field looked at. So a file's start is seen whole, and of the rest a share that costs little."""
_MAX_STEPS_IN_RECORD = 20_000
_BYTES_PER_STEP = 200
_MAX_DEPTH = 12
_KEPT_GROUPS = 10
_TOP = Place()
_NESTED = (dict, list)
_PAIRS = ({"key", "value"}, {"name", "value"})

_COUNT_IN_TEXT = re.compile(r"""(\w{1,60})["']?\s?[=:]\s?(\d{1,9})\b""")
_SEARCHED_CHARS = 1000


class Count(Struct, frozen=True, gc=False):
    field: str
    """Its path in the record, without the places in lists."""
    value: int
    kind: Kind | None
    """What its name says that it counts."""
    is_plain: bool
    """Its name plainly says that one call was billed for it. Otherwise it may be a total, or anything else."""
    is_usual: bool
    """Its own name is a usual one for a count, wherever it stands."""


class Group(Struct, frozen=True, gc=False):
    """The counts of one record, or of one item of a list, which should all be those of one call."""

    line: int
    counts: tuple[Count, ...]


class Sample(Struct):
    """What was found in one file."""

    groups: list[Group]
    tool_calls: dict[str, int]
    """The fields that hold a reply's tool calls, each with its first line."""
    traces: set[str] = set()
    """The traces that it has spans of."""


class Sampler:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, ...], list[Group]] = defaultdict(list)
        """By the fields of their counts."""
        self._tool_calls: dict[str, int] = {}
        self._steps = _FIRST_STEPS
        self._steps_in_record = 0
        self._line = 0

    def sample(self, superseded: Sequence[str]) -> Sample:
        """Return what was found, without the fields that match one of these patterns."""
        is_left_out = re.compile("|".join(superseded)).fullmatch
        groups = []
        for fields, alike in self._groups.items():
            is_kept = [not is_left_out(field) for field in fields]
            groups += [Group(group.line, tuple(compress(group.counts, is_kept))) for group in alike]
        groups.sort(key=attrgetter("line"))
        return Sample(groups, {field: line for field, line in self._tool_calls.items() if not is_left_out(field)})

    def take_raw(self, raw: bytes, line: int) -> None:
        """Look at a line that a reader took undecoded, if it is its turn."""
        if self._steps > 0 and (b"oken" in raw or b"usage" in raw):
            with suppress(ValueError, RecursionError, msgspec.DecodeError):
                self.take(msgspec.json.decode(raw), line)
            self._steps -= len(raw) // _BYTES_PER_STEP
        else:
            self._steps += _STEPS_PER_RECORD

    def take(self, record: Any, line: int) -> None:
        """Look at a record, if it is its turn."""
        self._steps += _STEPS_PER_RECORD
        if self._steps > 0 and isinstance(record, dict):
            self._line, self._steps_in_record = line, _MAX_STEPS_IN_RECORD
            self._take_item(record, _TOP)
            self._steps -= _MAX_STEPS_IN_RECORD - self._steps_in_record

    def _take_item(self, item: dict[Any, Any], place: Place) -> None:
        counts: list[Count] = []
        self._take_fields(item, place, counts)
        if not counts:
            return
        if {count.kind for count in counts if count.is_plain} == {"total"}:  # It may be the size of a context.
            counts = [replace(count, is_plain=False) for count in counts]
        if item.get("type") == "message_start":  # A stream's last event has the true count.
            counts = [count for count in counts if count.kind != "output"]
        if counts:
            self._keep(counts)

    def _keep(self, counts: list[Count]) -> None:
        """Keep the first and the latest groups of each shape. In a stream, only the last count may be whole."""
        alike = self._groups[tuple([count.field for count in counts])]
        if len(alike) == 2 * _KEPT_GROUPS:
            del alike[_KEPT_GROUPS]
        alike.append(Group(self._line, tuple(counts)))

    def _take_fields(self, fields: dict[Any, Any], place: Place, counts: list[Count]) -> None:
        self._steps_in_record -= len(fields)
        if self._steps_in_record < 0 or place.depth > _MAX_DEPTH or self._is_a_tools(fields, place):
            return
        if "input" in fields and type(fields["input"]) is int and type(fields.get("output")) is int:
            place = replace(place, in_usage=True)
        beside_counts = None
        for name, value in fields.items():
            if not value:
                continue
            if type(value) is str and not value.isdigit():
                if not mentions_usage(name):
                    continue
                value = decoded(value) if value[0] == "{" and names_usage(name) else _counts_in_text(value)
            if isinstance(value, _NESTED):
                inner = inside(place, name)
                if name == "messages" and "response" in fields:
                    inner = replace(inner, in_request=True)
                if inner.is_tool_call:
                    self._note_tool_call(inner)
                elif inner.is_tool_payload:
                    continue
                elif isinstance(value, dict):
                    self._take_fields(value, inner, counts)
                else:
                    self._take_list(value, inner, counts)
            elif (tokens := _whole(value)) and (named := count_name(place, name)):
                is_plain = named.is_plain
                if named.is_plain_beside_counts and not is_plain:
                    if beside_counts is None:
                        beside_counts = _has_usual_count(fields)
                    is_plain = beside_counts
                counts.append(Count(named.field, tokens, named.kind, is_plain, named.is_usual))

    def _take_list(self, items: list[Any], place: Place, counts: list[Count]) -> None:
        if isinstance(items[0], dict) and items[0].keys() in _PAIRS:
            self._take_fields(_attributes(items), place, counts)
            return
        if place.in_sum:
            place = replace(place, in_sum=False)
        for item in items[: max(0, self._steps_in_record)]:
            if isinstance(item, dict):
                self._take_item(item, place)

    def _is_a_tools(self, fields: dict[Any, Any], place: Place) -> bool:
        """Return whether an object is a tool's call or result, in which anything may stand."""
        for name in ("type", "role", "run_type", "part_kind"):
            if name in fields and isinstance(kind := fields[name], str):
                if names_tool_call(kind):
                    self._note_tool_call(inside(place, f"{name}={kind}"))
                if names_tool_payload(kind):
                    return True
        return False

    def _note_tool_call(self, place: Place) -> None:
        if not place.in_request:
            self._tool_calls.setdefault(place.field, self._line)


def _attributes(pairs: list[Any]) -> dict[Any, Any]:
    """Return a list of names and values, which OpenTelemetry wraps in their types, as an object."""
    fields = {}
    for pair in pairs:
        if isinstance(pair, dict) and (name := name_in(pair, "key", "name")):
            value = pair.get("value")
            fields[name] = next(iter(value.values()), None) if isinstance(value, dict) else value
    return fields


def _counts_in_text(text: str) -> dict[str, str]:
    """Return the counts in an object that was logged as text, such as `Usage(prompt_tokens=9)`."""
    return {name: value for name, value in _COUNT_IN_TEXT.findall(text[:_SEARCHED_CHARS]) if is_usual(name)}


def _has_usual_count(fields: dict[Any, Any]) -> bool:
    return any(type(value) is int and is_usual(name) for name, value in fields.items())


def _whole(value: Any) -> int | None:
    """Return a positive whole number that a count could be."""
    if type(value) is int:
        return value if 0 < value < 1_000_000_000 else None
    if isinstance(value, str):
        return int(value) if value.isascii() and value.isdigit() and len(value) < 10 else None
    return int(value) if type(value) is float and 0 < value < 1e9 and value == int(value) else None
