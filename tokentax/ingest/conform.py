"""Make sure that rows are what their types say, whatever a log made a reader put in them."""

from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import FieldInfo, fields, replace

from tokentax.ingest.build import UNNAMED_TOOL
from tokentax.ingest.drafts import Run
from tokentax.ingest.errors import encodable
from tokentax.table.records import Diagnostic

ARGUMENT_DEPTH = 64
"""Levels of a tool's arguments that are kept. A record as a whole may nest as far as Python can recurse."""

Row = TypeVar("Row", bound=Struct)

_INVALID = (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError)
_LAST_TIME = 253_370_764_800  # The year 9999, where datetime ends.
_encode = msgspec.msgpack.Encoder().encode
_check = msgspec.msgpack.Decoder(Run).decode
_fields = cache(fields)


def conform(run: Run, diagnostics: list[Diagnostic]) -> Run:
    """The run with no lone surrogates, no impossible times, no endless nesting and no value of the wrong type."""
    try:
        _check(_encode(run))
    except _INVALID:
        dropped: set[str] = set()
        run = _repaired(run, dropped)
        if dropped:
            message = f"ignored values of the wrong type for {', '.join(sorted(dropped))}"
            diagnostics.append(Diagnostic(run.path, run.line, message, "note"))
    for call in run.billed_calls():
        if call.time is not None and not 86_400 < call.time < _LAST_TIME:
            call.time = None
        for action in call.actions:
            if action.tool == UNNAMED_TOOL:
                diagnostics.append(Diagnostic(call.path, call.line, "a tool call has no name", "note"))
            if action.exit_code and abs(action.exit_code) >= 1 << 32:
                action.exit_code = None
            for value in action.args.values():
                if isinstance(value, (dict, list)):
                    action.args = _plain(action.args, ARGUMENT_DEPTH)
                    break
    return run


def note_missing_input(run: Run, diagnostics: list[Diagnostic]) -> None:
    for call in run.calls:
        usage = call.usage
        if usage.output_tokens and not (usage.input_tokens or usage.cache_read_tokens):
            message = "a call has output tokens but no input tokens, so its cost is understated"
            diagnostics.append(Diagnostic(call.path, call.line, message, "note"))


def _repaired(row: Row, dropped: set[str]) -> Row:
    return replace(
        row, **{field.name: _value(getattr(row, field.name), field, dropped) for field in _fields(type(row))}
    )


def _value(value: Any, field: FieldInfo, dropped: set[str]) -> Any:
    if isinstance(value, Struct):
        return _repaired(value, dropped)
    if isinstance(value, list | tuple) and value and all(isinstance(item, Struct) for item in value):
        return type(value)(_repaired(item, dropped) for item in value)
    plain = _plain(value, ARGUMENT_DEPTH)
    for candidate in (plain, str(plain)) if type(plain) in (int, float) else (plain,):
        with suppress(*_INVALID):
            return msgspec.convert(candidate, field.type)
    dropped.add(field.name)
    if field.default_factory is not msgspec.NODEFAULT:
        return field.default_factory()
    return {"args": {}, "line": None, "effect": "unknown"}.get(field.name, "") if field.required else field.default


def _plain(value: Any, depth: int) -> Any:
    """JSON data that any encoder can write."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, int):
        return value if abs(value) < 1 << 63 else str(value)
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "[nested too deeply]"
    if isinstance(value, list):
        return [_plain(item, depth - 1) for item in value]
    return {encodable(str(key)): _plain(item, depth - 1) for key, item in value.items()}
