"""Langfuse observations: traces and pages from the API, and rows of blob storage and table exports.

Checked against recordings from the API, also rewritten as CSV and Parquet by pandas, pyarrow and ClickHouse. From
documentation or source alone: blob and table exports.
"""

from collections.abc import Iterable
from typing import Any

from tokentax.ingest.fields import decoded, first, mapping, timestamp
from tokentax.ingest.reader import Record
from tokentax.ingest.spans.attribute_tags import attribute_tags
from tokentax.ingest.spans.langfuse_usage import langfuse_usage
from tokentax.ingest.spans.payloads import read_request, read_response
from tokentax.ingest.spans.reader import SpanReader
from tokentax.ingest.spans.span import WHOLE_TRACE, Span, SpanKind
from tokentax.ingest.tags import merge_tags, tags_of
from tokentax.providers.fields import number

_KINDS: dict[str, SpanKind] = {
    "GENERATION": "model",
    "TOOL": "tool",
    "AGENT": "agent",
    **dict.fromkeys(("SPAN", "EVENT", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"), "other"),
}
_WHOLE_TRACE = "TRACE"
_FROM_OTEL = ("attributes.", "resourceAttributes.", "scope.")
_TRACE = ("traceId", "trace_id")
_SESSION = ("sessionId", "session_id")
_START = ("startTime", "start_time")
_MODEL = ("model", "providedModelName", "provided_model_name")
_USAGE = ("usageDetails", "usage_details", "providedUsageDetails", "provided_usage_details", "usage")
_COUNTS = {
    "input": ("inputUsage", "input_usage", "promptTokens", "prompt_tokens"),
    "output": ("outputUsage", "output_usage", "completionTokens", "completion_tokens"),
    "total": ("totalUsage", "total_usage", "totalTokens", "total_tokens"),
}
"""Columns that hold the sums of the usage's details."""
_COST = ("calculatedTotalCost", "calculated_total_cost", "totalCost", "total_cost")


class LangfuseReader(SpanReader):
    title = "Langfuse exports"
    harness = "langfuse"

    @staticmethod
    def recognises(record: Record) -> bool:
        for _ in range(3):  # An observation, a trace of them, or a page of either.
            if _is_observation(record) or _is_trace(record):
                return True
            inner = _inner(record)
            if not inner or not isinstance(inner[0], dict):
                break
            record = inner[0]
        return False

    def rows(self, record: Record) -> Iterable[tuple[Any, object]]:
        """Yield each trace, and each observation with its trace's session."""
        if _is_observation(record):
            yield record, None
            return
        if "id" in record:
            yield record | {"type": _WHOLE_TRACE}, None
        for item in _inner(record):
            if isinstance(item, dict) and ("observations" in item or _is_trace(item)):
                yield from self.rows(item)
            elif not isinstance(item, str):  # A list of traces has only the ids of their observations.
                yield item, first(record, *_SESSION)

    def span(self, row: tuple[Record, object], line: int | None) -> Span:
        fields, session = row
        if fields.get("type") == _WHOLE_TRACE:
            return _with_tags(Span(self.path, line, str(fields["id"]), WHOLE_TRACE, "", "other", "", 0.0, 0.0), fields)
        start = timestamp(first(fields, *_START)) or 0.0
        span = Span(
            self.path,
            line,
            trace=str(first(fields, *_TRACE) or fields["id"]),
            id=str(fields["id"]),
            parent=str(first(fields, "parentObservationId", "parent_observation_id") or ""),
            kind=_KINDS.get(_type(fields), "other"),
            name=str(fields.get("name") or ""),
            start=start,
            end=timestamp(first(fields, "endTime", "end_time")) or start,
            failed=fields.get("level") == "ERROR",
            session=str(first(fields, *_SESSION) or session or ""),
        )
        metadata = mapping(fields.get("metadata"))
        span.agent = str(metadata.get("langgraph_node") or "")
        if span.kind == "model":
            _read_generation(span, fields)
            unread = [name for name in _USAGE if fields.get(name) and not isinstance(decoded(fields[name]), dict)]
            if unread and not span.has_usage:
                span.unread = f"`{unread[0]}`, which is not a JSON object"
        elif _type(fields) not in _KINDS and any(_usage(fields).values()):
            span.unread = f"the usage of an observation whose `type` is {fields.get('type')!r}, not GENERATION"
        elif span.kind == "tool":
            arguments = mapping(metadata.get("inputs")) or fields.get("input")  # `input` may be a Python repr.
            span.set_tool(span.name, None, arguments, first(fields, "output", "statusMessage", "status_message"))
        return _with_tags(span, fields)


def _inner(record: Record) -> list[Any]:
    found = first(record, "observations", "data")
    return found if isinstance(found, list) else []


def _is_observation(record: Record) -> bool:
    kind = _type(record)
    if kind not in _KINDS:
        return bool(first(record, "usageDetails", "usage_details") and first(record, *_TRACE))
    if record["type"] == "GENERATION" and "id" in record and first(record, *_USAGE):
        return True
    is_spelled_so = record["type"] == kind or "level" in record or bool(first(record, *_USAGE[:-1]))
    return is_spelled_so and bool(first(record, *_TRACE) and first(record, *_START))


def _type(record: Record) -> str:
    kind = record.get("type")
    return kind.strip().upper() if isinstance(kind, str) else ""


def _usage(fields: Record) -> Record:
    """Return the details of an observation's usage, or else their sums."""
    for name in _USAGE:
        details = mapping(fields.get(name))
        if details:
            return details
    return {name: first(fields, *columns) for name, columns in _COUNTS.items()}


def _is_trace(record: Record) -> bool:
    """Return whether this is a trace, which may have been exported apart from its observations."""
    return "bookmarked" in record and "id" in record and "timestamp" in record and "tags" in record


def _with_tags(span: Span, fields: Record) -> Span:
    """Give a span the tags of its trace or observation. Langfuse puts OpenTelemetry's attributes in the metadata."""
    metadata = mapping(fields.get("metadata"))
    own = {name: value for name, value in metadata.items() if not name.startswith(_FROM_OTEL)}
    columns = {name: fields.get(name) for name in ("environment", "release", "version")}
    columns["tags"] = first(fields, "tags", "traceTags", "trace_tags")
    tags = tags_of(own, {"user": first(fields, "userId", "user_id")}, columns)
    span.tags = merge_tags(tags, attribute_tags(mapping(metadata.get("attributes"))))
    span.resource_tags = attribute_tags(mapping(metadata.get("resourceAttributes")))
    return span


def _read_generation(span: Span, fields: Record) -> None:
    response = read_response(fields.get("output"))
    parameters = mapping(first(fields, "modelParameters", "model_parameters"))
    cost = mapping(first(fields, "costDetails", "cost_details")).get("total") or first(fields, *_COST)
    span.set_call(
        first(fields, *_MODEL) or response.model,
        response.id,
        logged_cost_usd=number(cost) or None,  # Langfuse writes 0 for a model that it has no price for.
    )
    span.set_usage(*langfuse_usage(_usage(fields)))
    span.set_content(read_request(fields.get("input")).with_terms(parameters, fields.get("metadata")), response)
