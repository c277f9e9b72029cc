"""Read OpenCode's SQLite store into the shapes of its exports. After an upgrade it holds both generations."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from typing import Any

from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.opencode.parts import Item, parse_message, parse_part, parse_session
from tokentax.table.records import Diagnostic


def read_store(connection: sqlite3.Connection, path: str, diagnostics: list[Diagnostic]) -> list[Item] | None:
    """None if this is some other database."""
    names = {row[0] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if not ({"session", "message", "part"} <= names or {"session_v2", "session_message"} <= names):
        return None
    items: list[Item] = []
    for table, (order, parse) in _TABLES.items():
        for row in _rows(connection, f"SELECT * FROM {table} ORDER BY {order}") if table in names else ():
            with skip_if_malformed(f"row {row.get('id')} of `{table}`", path, None, diagnostics):
                if item := parse(row, path):
                    items.append(item)
    return items


def _rows(connection: sqlite3.Connection, query: str) -> Iterator[Record]:
    """Columns are taken by name, since nearly every release adds some."""
    cursor = connection.execute(query)
    columns = [column[0] for column in cursor.description]
    return (dict(zip(columns, row, strict=True)) for row in cursor)


def _session(row: Record, path: str) -> Item:
    tokens: dict[str, Any] = {name: row.get(f"tokens_{name}") for name in ("input", "output", "reasoning")}
    tokens["cache"] = {name: row.get(f"tokens_cache_{name}") for name in ("read", "write")}
    renamed = {"parentID": row.get("parent_id"), "fork": row.get("fork_session_id"), "tokens": tokens}
    return parse_session(row | renamed | {"time": {"created": row.get("time_created")}}, path, None)


def _data(row: Record) -> Record:
    """The JSON column, with the fields that were moved out of it into columns."""
    data: Record = {"time": {"created": row.get("time_created")}} | json.loads(row["data"])
    data.update(id=row["id"], sessionID=row["session_id"], messageID=row.get("message_id"))
    return data | {"type": row["type"]} if "type" in row else data


def _message(row: Record, path: str) -> Item | None:
    return parse_message(_data(row), path, None)


def _part(row: Record, path: str) -> Item | None:
    return parse_part(_data(row), path, None)


_TABLES: dict[str, tuple[str, Callable[[Record, str], Item | None]]] = {
    "session": ("id", _session),
    "session_v2": ("id", _session),
    "message": ("id", _message),
    "part": ("id", _part),
    "session_message": ("session_id, seq", _message),
}
