"""Read OpenTelemetry spans, and the log events that may hold their messages."""

from collections.abc import Iterable
from functools import partial

from tokentax.ingest.reader import Record
from tokentax.ingest.readers.otel.content import CLOSING_EVENTS
from tokentax.ingest.readers.otel.conventions import read_logged_content, read_span
from tokentax.ingest.readers.otel.envelopes import SpanEvent, holds_logs, holds_spans, log_events, raw_span, span_rows
from tokentax.ingest.spans.attribute_tags import attribute_tags
from tokentax.ingest.spans.reader import SpanReader
from tokentax.ingest.spans.span import Span
from tokentax.table.records import Diagnostic, Tags


class OtelReader(SpanReader):
    title = "OpenTelemetry GenAI and OpenInference spans"
    harness = "otel"

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._events: dict[tuple[str, str], list[SpanEvent]] = {}
        """Logged messages by trace and span, held until the reply since a batch can end anywhere."""
        self._resource: Record = {}
        """That of the last span, which the next is likely to repeat."""
        self._resource_tags: Tags = ()

    @staticmethod
    def recognises(record: Record) -> bool:
        return holds_spans(record) or holds_logs(record)

    def rows(self, record: Record) -> Iterable[tuple[Record, Record]]:
        return span_rows(record)

    def span(self, row: tuple[Record, Record], line: int | None) -> Span:
        fields, resource = row
        span = read_span(*raw_span(fields, resource, self.path, line))
        if resource != self._resource:
            self._resource, self._resource_tags = resource, attribute_tags(resource)
        span.resource_tags = self._resource_tags
        return span

    def feed(self, record: Record, line: int | None) -> None:
        super().feed(record, line)
        if not holds_logs(record):
            return
        for owner, event in log_events(record):
            self._events.setdefault(owner, []).append(event)
            if event[0] in CLOSING_EVENTS:
                self._close(owner, line)

    def finish(self) -> list[Span]:
        for owner in list(self._events):
            self._close(owner, None)
        return super().finish()

    def _close(self, owner: tuple[str, str], line: int | None) -> None:
        self.keep(partial(read_logged_content, self.path, line, *owner, self._events.pop(owner)), line)
