"""MLflow traces of versions 2 and 3: documents, pages from the API, and rows of `search_traces`.

Checked against recorded traces of version 3, and 2.22 and 3.19 on a mock server. From documentation or source alone:
the API's pages.
"""

from collections.abc import Iterable
from typing import Any

from tokentax.ingest.fields import decoded, first, mapping
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.otel.conventions import read_span
from tokentax.ingest.readers.otel.envelopes import raw_span
from tokentax.ingest.readers.otel.mlflow_names import SPAN_TYPE
from tokentax.ingest.spans.reader import SpanReader
from tokentax.ingest.spans.span import Span
from tokentax.ingest.tags import tags_of
from tokentax.table.records import Tags

_INFO = ("info", "trace_info")
_METADATA = ("trace_metadata", "request_metadata")


class MlflowReader(SpanReader):
    title = "MLflow traces"
    harness = "mlflow"

    @staticmethod
    def recognises(record: Record) -> bool:
        spans = _spans(_traces(record)[0])
        if not spans:
            return False
        attributes = mapping(mapping(spans[0]).get("attributes"))
        return SPAN_TYPE in attributes or "mlflow.traceRequestId" in attributes

    def rows(self, record: Record) -> Iterable[tuple[Any, str, Tags]]:
        """Yield each span with its trace's session and tags."""
        for trace in _traces(record):
            info = mapping(first(trace, *_INFO)) or trace
            metadata = _pairs(first(info, *_METADATA))
            labels = metadata | _pairs(info.get("tags"))
            own = {name: value for name, value in labels.items() if not name.startswith("mlflow.")}
            tags = tags_of({"tags": own, "user": labels.get("mlflow.trace.user")})
            for row in _spans(trace):
                yield row, str(labels.get("mlflow.trace.session") or ""), tags

    def span(self, row: tuple[Any, str, Tags], line: int | None) -> Span:
        fields, session, tags = row
        span, attributes, events = raw_span(fields, self.path, line)
        span.session, span.resource_tags = session, tags
        return read_span(span, {SPAN_TYPE: fields.get("span_type")} | attributes, events)


def _traces(record: Record) -> list[Record]:
    listed = record.get("traces")
    if isinstance(listed, list) and listed:
        return list(map(mapping, listed))
    return [record if "spans" in record else mapping(record.get("trace")) or record]


def _spans(trace: Record) -> list[Any]:
    data = trace.get("data")
    spans = decoded(data.get("spans") if isinstance(data, dict) else trace.get("spans"))
    if not isinstance(spans, list) and "trace" in trace:  # A table's column of spans may not be JSON.
        return _spans(mapping(trace["trace"]))
    return spans if isinstance(spans, list) else []


def _pairs(value: Any) -> Record:
    """Return names and values from an object, or from the API's list of pairs."""
    value = decoded(value)
    if isinstance(value, list):
        return {str(pair["key"]): pair.get("value") for pair in value}
    return mapping(value)
