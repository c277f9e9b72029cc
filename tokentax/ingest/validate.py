"""Make sure that records are what their types say, whatever a log made a reader put in them."""

from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import FieldInfo, fields, replace

from tokentax.ingest.building.calls import ARGUMENT_DEPTH, UNNAMED_TOOL
from tokentax.ingest.errors import encodable
from tokentax.table.records import Call, Diagnostic, Run, Tags

Row = TypeVar("Row", bound=Struct)

_INVALID = (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError)
_FIRST_TIME = 86_400  # An earlier one counts from the start of a process, not from 1970.
_LAST_TIME = 253_370_764_800  # The year 9999, where datetime ends.
_encode = msgspec.msgpack.Encoder().encode
_check = msgspec.msgpack.Decoder(Run).decode
_fields = cache(fields)


def validated(run: Run, diagnostics: list[Diagnostic]) -> Run:
    """Return the run with no lone surrogate, impossible time or value of the wrong type, and note what it lacks."""
    if not _has_right_types(run):
        dropped: set[str] = set()
        run = _repaired(run, dropped)
        if dropped:
            message = f"ignored values of the wrong type for {', '.join(sorted(dropped))}"
            diagnostics.append(Diagnostic(run.path, run.line, message, "note"))
    return _with_possible_values(run, diagnostics)


def is_valid(run: Run) -> bool:
    """Return whether `validated` would leave the run as it is, and note nothing."""
    notes: list[Diagnostic] = []
    return _has_right_types(run) and _with_possible_values(run, notes) is run and not notes


def _has_right_types(run: Run) -> bool:
    try:
        _check(_encode(run))
    except _INVALID:
        return False
    return True


def _with_possible_values(run: Run, diagnostics: list[Diagnostic]) -> Run:
    times = [call.time for call in run.billed_calls() if call.time is not None]
    if times and not (_is_possible(min(times)) and _is_possible(max(times))):
        run = run.with_calls(_without_impossible_time)
    for call in run.billed_calls():
        for action in call.actions:
            if action.tool == UNNAMED_TOOL:
                diagnostics.append(Diagnostic(call.path, call.line, "a tool call has no name", "misread"))
    for call in run.calls:
        usage = call.usage
        if usage.output_tokens and not (usage.input_tokens or usage.cache_read_tokens):
            message = "a call has output tokens but no input tokens, so its cost is understated"
            diagnostics.append(Diagnostic(call.path, call.line, message, "misread"))
    return run


def _is_possible(time: float) -> bool:
    return _FIRST_TIME < time < _LAST_TIME


def _without_impossible_time(call: Call) -> Call:
    if call.time is None or _is_possible(call.time):
        return call
    return replace(call, time=None)


def _repaired(record: Row, dropped: set[str]) -> Row:
    """Return the record with each field converted to its type. `dropped` gets the names of those that could not be."""
    values = {}
    for field in _fields(type(record)):
        values[field.name] = _repaired_value(getattr(record, field.name), field, dropped)
    return replace(record, **values)


def _repaired_value(value: Any, field: FieldInfo, dropped: set[str]) -> Any:
    if isinstance(value, Struct):
        return _repaired(value, dropped)
    if field.type == Tags:  # Pairs of texts, not records.
        return tuple((encodable(first), encodable(second)) for first, second in value)
    if isinstance(value, tuple) and all(isinstance(item, Struct | tuple) for item in value):
        return tuple(_repaired_value(item, field, dropped) for item in value)
    candidates = [_encodable_data(value)]
    if type(value) in (int, float):
        candidates.append(str(value))
    for candidate in candidates:
        with suppress(*_INVALID):
            return msgspec.convert(candidate, field.type)
    dropped.add(field.name)
    if field.required:
        return {"args": {}, "line": None, "effect": "unknown"}.get(field.name, "")
    return field.default


def _encodable_data(value: Any, depth: int = ARGUMENT_DEPTH) -> Any:
    """Return JSON data that any encoder can write."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, int) and abs(value) >= 1 << 63:
        return str(value)
    if isinstance(value, list) and depth:
        return [_encodable_data(item, depth - 1) for item in value]
    if isinstance(value, dict) and depth:
        return {encodable(str(key)): _encodable_data(item, depth - 1) for key, item in value.items()}
    return value
