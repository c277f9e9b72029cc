"""The OpenAI Agents SDK's own traces and spans, as its processors export them.

Checked against the Python SDK 0.28 on a mock server. From documentation or source alone: the TypeScript SDK.
"""

import re
from collections.abc import Iterable
from typing import Any

from tokentax.ingest.building.calls import with_usage
from tokentax.ingest.fields import first, mapping, timestamp
from tokentax.ingest.reader import Record
from tokentax.ingest.spans.payloads import read_request, read_response
from tokentax.ingest.spans.reader import SpanReader
from tokentax.ingest.spans.span import WHOLE_TRACE, Span
from tokentax.ingest.tags import tags_of

_STAND_IN_IDS = ("__fake_id__", "FAKE_ID")
"""What the Python and the TypeScript SDK call a response that they put together themselves."""


class AgentsSdkReader(SpanReader):
    title = "OpenAI Agents SDK traces"
    harness = "agents-sdk"

    @staticmethod
    def recognises(record: Record) -> bool:
        listed = _listed(record)
        return _is_item(record) or (bool(listed) and _is_item(listed[0]))

    def rows(self, record: Record) -> Iterable[Any]:
        if _is_item(record):
            yield record
        yield from _listed(record)

    def span(self, row: Record, line: int | None) -> Span:
        if "span_data" not in row:
            return self._trace(row, line)
        data = row["span_data"]
        start = timestamp(row.get("started_at")) or 0.0
        span = Span(
            self.path,
            line,
            trace=str(row["trace_id"]),
            id=str(row["id"]),
            parent=str(row.get("parent_id") or ""),
            kind="other",
            name=str(data["type"]),
            start=start,
            end=timestamp(row.get("ended_at")) or start,
            failed=bool(row.get("error")),
        )
        _read_data(span, data, mapping(row.get("error")))
        return span

    def _trace(self, row: Record, line: int | None) -> Span:
        span = Span(self.path, line, str(row["id"]), WHOLE_TRACE, "", "other", "", 0.0, 0.0)
        span.session = str(row.get("group_id") or "")
        span.tags = tags_of(row.get("metadata"), {"workflow": row.get("workflow_name")})
        return span


def _listed(record: Record) -> list[Any]:
    found = first(record, "data", "spans")
    return found if isinstance(found, list) else []


def _is_item(row: object) -> bool:
    if not isinstance(row, dict):
        return False
    return ("span_data" in row and "trace_id" in row) or (row.get("object") == "trace" and "workflow_name" in row)


def _read_data(span: Span, data: Record, error: Record) -> None:
    kind = data["type"]
    custom = mapping(data.get("data"))
    if kind in ("generation", "response"):
        _read_model(span, data)
    elif custom.get("sdk_span_type") == "turn" and custom.get("usage"):  # The span inside it may lack the usage.
        span.kind = "model"
        span.set_call(None, None)
        span.call = with_usage(span.call, custom["usage"])
    elif kind == "agent":
        span.kind, span.agent = "agent", str(data.get("name") or "")
        span.tags = tags_of({"agent": span.agent})
        span.set_call(None, None)
    elif kind == "function":
        span.kind = "tool"
        output = first(data, "output") or mapping(error.get("data")).get("error") or error.get("message")
        span.set_tool(data.get("name"), None, first(data, "input"), output)
    elif kind == "handoff" and data.get("to_agent"):
        span.kind = "tool"
        tool = re.sub(r"\W", "_", f"transfer_to_{data['to_agent']}", flags=re.ASCII).lower()
        span.set_tool(tool, None, {}, {"assistant": data["to_agent"]})
    elif kind in ("transcription", "speech"):
        span.unread = f"a {kind} span, which logs no usage"
    elif any(mapping(custom.get("usage")).values()):
        span.unread = "token counts (span_data.data.usage) with no model span inside"


def _read_model(span: Span, data: Record) -> None:
    """Read a generation or a response. The SDK leaves out a response's model and messages, but a processor may not."""
    output = first(data, "output", "response", "_response")
    if (
        isinstance(output, list)
        and len(output) == 1
        and not mapping(output[0]).keys().isdisjoint(("output", "choices"))
    ):
        output = output[0]
    response = read_response(output)
    request = read_request(first(data, "input", "_input"), response.body.get("instructions"), data.get("tools"))
    settings = mapping(data.get("model_config"))
    options = (
        settings | mapping(settings.get("extra_args")) | {"model": data.get("model"), "url": settings.get("base_url")}
    )
    response_id = data.get("response_id") or response.id
    span.kind = "model"
    span.set_call(response.model or data.get("model"), None if response_id in _STAND_IN_IDS else response_id)
    usage = mapping(data.get("usage"))
    if usage:  # The exporter moves all but two counts into `details`.
        span.call = with_usage(span.call, mapping(usage.get("details")) | usage)
    span.set_content(request._replace(options=options), response)
