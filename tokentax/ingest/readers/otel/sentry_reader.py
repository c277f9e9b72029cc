"""Sentry's spans: in transactions and span items as the SDKs send them, and in events and rows from its API.

Checked against the Python SDK 2.45 and 3.1, and the Node SDK 10.50 and 11.27, on a mock server. From documentation or
source alone: the API's events and rows, and the `ai.*` names.
"""

import re
from collections.abc import Iterable
from typing import Any

from tokentax.ingest.fields import first, mapping, present, timestamp
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.otel.conventions import read_span
from tokentax.ingest.readers.otel.sentry_names import OPERATION
from tokentax.ingest.spans.reader import SpanReader
from tokentax.ingest.spans.span import Span

_TRACE = ("trace_id", "trace")
_OPERATION = ("op", "span.op")
_START = ("start_timestamp", "startTimestamp", "precise.start_ts", "timestamp")
_END = ("end_timestamp", "endTimestamp", "precise.finish_ts", "timestamp")
_NOT_FAILED = (None, "ok", "unset", "unknown")
_COLUMN = re.compile(r"(?:tags\[)?(?P<name>(?:gen_ai|ai|vercel|user)\.[^,\]]+)(?:,\w+)?\]?")


class SentryReader(SpanReader):
    title = "Sentry transactions and spans"
    harness = "sentry"
    superseded = (r".*\.gen_ai\.usage\.(input|total)_tokens",)  # The AI SDK's own counts may replace these.

    @staticmethod
    def recognises(record: Record) -> bool:
        listed = _listed(record)
        return _is_transaction(record) or _is_span(record) or (bool(listed) and _is_span(listed[0]))

    def rows(self, record: Record) -> Iterable[Any]:
        if _is_span(record):
            return [record]
        if not _is_transaction(record):
            return _listed(record)
        spans = list(record.get("spans") or ())
        for entry in record.get("entries") or ():
            if entry.get("type") == "spans":
                spans += entry["data"]
        return [_root(record), *spans]

    def span(self, row: Record, line: int | None) -> Span:
        start = timestamp(first(row, *_START)) or 0.0
        span = Span(
            self.path,
            line,
            trace=str(first(row, *_TRACE) or "untraced"),
            id=str(row.get("span_id") or row["id"]),
            parent=str(first(row, "parent_span_id", "parent_span") or ""),
            kind="other",
            name=str(first(row, "name", "description", "span.description", "span.name") or ""),
            start=start,
            end=timestamp(first(row, *_END)) or start,
            failed=first(row, "status", "span.status") not in _NOT_FAILED,
        )
        return read_span(span, _attributes(row), [])


def _listed(record: Record) -> list[Any]:
    found = first(record, "items", "data", "spans")
    return found if isinstance(found, list) else []


def _is_transaction(record: Record) -> bool:
    return ("spans" in record or "entries" in record) and "span_id" in mapping(
        mapping(record.get("contexts")).get("trace")
    )


def _is_span(row: object) -> bool:
    if not isinstance(row, dict):
        return False
    if "span.op" in row or "precise.start_ts" in row:
        return "id" in row or "span_id" in row
    is_sentrys = "op" in row or "is_segment" in row or "end_timestamp" in row
    return is_sentrys and "start_timestamp" in row and "span_id" in row and "trace_id" in row


def _root(transaction: Record) -> Record:
    """Return the span that a transaction itself is, with the tags that all its spans inherit."""
    root = transaction["contexts"]["trace"]
    tags = transaction.get("tags")
    if isinstance(tags, list):
        tags = dict((pair["key"], pair["value"]) if isinstance(pair, dict) else pair for pair in tags if pair)
    labels = {
        name: transaction.get(name) for name in ("environment", "release") if isinstance(transaction.get(name), str)
    }
    labels["user.id"] = mapping(transaction.get("user")).get("id")
    times = {name: transaction.get(name) for name in (*_START, *_END)}
    data = mapping(tags) | present(labels) | mapping(root.get("data"))
    return {
        **root,
        **times,
        "name": transaction.get("transaction"),
        "data": data,
        "measurements": transaction.get("measurements"),
    }


def _attributes(row: Record) -> Record:
    """Return a span's attributes, from its data, its typed attributes, its measurements or a table's columns."""
    attributes = {OPERATION: first(row, *_OPERATION)} | mapping(row.get("data"))
    measured = {f"sentry.{name}": value for name, value in mapping(row.get("measurements")).items()}
    for name, value in (measured | mapping(row.get("attributes"))).items():
        attributes[name] = value["value"] if isinstance(value, dict) and "value" in value else value
    for name, value in row.items():
        if column := _COLUMN.fullmatch(name):
            attributes[column["name"]] = value
    return {OPERATION: ""} | present(attributes)
