"""Claude Code's own spans and log events, whose attributes have no namespace.

They lack messages and the region. Checked against 2.1.358 on a mock server. From documentation or source alone: older
versions, and side calls.
"""

import re
import zlib
from typing import Any

from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.fields import first, mapping, present, timestamp
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.otel.envelopes import SpanEvent
from tokentax.ingest.spans.span import Span, unlogged_arguments
from tokentax.providers.fields import count, number

PREFIX = "claude_code."
EVENTS = ("claude_code.api_request", "claude_code.tool_result")
"""The log events that stand for a span."""

_MAIN = "main"
_TURN_SOURCES = ("repl_main_thread", "sdk", "main", "agent")
"""The beginnings of `query_source` in a conversation's own requests. Any other request is a side call."""
_LABELS = ("user.", "organization.", "session.id")
_REQUEST_KEY = ("session.id", "input_tokens", "cache_read_tokens", "cache_creation_tokens", "output_tokens")
"""Not every version logs a request's id in both its span and its event."""
_HEADING = re.compile(r"\A\[TOOL (?:INPUT|RESULT): [^\n]*\]\n")


def translated(span: Span, attributes: Record, events: list[SpanEvent]) -> Record:
    """Return the attributes under the conventions' names, with only those of its own that are tags."""
    kind = span.name.removeprefix(PREFIX)
    span.failed |= str(attributes.get("success")).lower() == "false"
    span.session = str(attributes.get("session.id") or "")
    span.agent = _agent(attributes)
    labels = {name: value for name, value in attributes.items() if name.startswith(_LABELS)}
    if kind in ("llm_request", "api_request"):
        span.kind, span.key = "model", " ".join(str(attributes.get(name)) for name in _REQUEST_KEY)
        conventional = {name: value for name, value in attributes.items() if name.startswith("gen_ai.")}
        return labels | conventional | _request(attributes)
    if kind in ("tool", "tool_result"):
        span.kind, span.key = "tool", f"{span.session} {first(attributes, 'tool_use_id', 'tool_name')}"
        return labels | _tool(span, attributes, dict(events).get("tool.output", {}))
    if kind == "tool.execution":  # Only this span tells that its parent failed.
        span.kind = "content"
    elif kind == "interaction":
        span.kind = "agent"
    return labels


def event_span(path: str, line: int | None, owner: tuple[str, str], event: SpanEvent, time: object) -> Span:
    """Return the span that a log event stands for. With tracing off, its session is its trace."""
    name, attributes = event
    end = timestamp(attributes.get("event.timestamp") or time) or 0.0
    start = max(0.0, end - (number(attributes.get("duration_ms")) or 0) / 1000)
    span_id = f"event-{zlib.crc32(repr(sorted(attributes.items())).encode()):08x}-{end}"
    parent = attributes.get("agent_id") or owner[1]
    return Span(path, line, _trace(owner, attributes), span_id, str(parent), "other", name, start, end, is_event=True)


def subagent_of(path: str, line: int | None, owner: tuple[str, str], attributes: Record) -> list[Span]:
    """Return a span for the subagent that logged an event, if one did, so that its tools are told from others'."""
    agent = str(attributes.get("agent_id") or "")
    return [Span(path, line, _trace(owner, attributes), agent, owner[1], "agent", agent, 0.0, 0.0)] if agent else []


def _trace(owner: tuple[str, str], attributes: Record) -> str:
    return owner[0] or str(attributes.get("session.id") or "untraced")


def _source(attributes: Record) -> str:
    return str(first(attributes, "query_source", "query_source_safe") or _MAIN)


def _agent(attributes: Record) -> str:
    """Return the subagent's id, or its kind in versions that log no id."""
    source = _source(attributes)
    kind = source.replace(".", ":") if source.startswith("agent") else _MAIN
    return str(first(attributes, "agent_id", "agent.name") or kind)


def _request(attributes: Record) -> Record:
    read, write = attributes.get("cache_read_tokens"), attributes.get("cache_creation_tokens")
    long_write = attributes.get("cache_creation_1h_tokens")
    if long_write is None and attributes.get("cache_ttl") == "1h":
        long_write = write
    fresh = attributes.get("input_tokens")
    request_id = attributes.get("request_id")
    response_id = attributes.get("gen_ai.response.id")
    if unique_id(request_id) and response_id in (
        None,
        request_id,
    ):  # Marked as no response's id, so that a transcript matches.
        response_id = f"request:{request_id}"
    return present(
        {
            "gen_ai.request.model": first(attributes, "gen_ai.request.model", "model"),
            "gen_ai.request.speed": attributes.get("speed"),
            "gen_ai.response.id": response_id,
            "gen_ai.usage.input_tokens": None if fresh is None else count(fresh) + count(read) + count(write),
            "gen_ai.usage.output_tokens": attributes.get("output_tokens"),
            "gen_ai.usage.cache_read.input_tokens": read,
            "gen_ai.usage.cache_write.input_tokens": write,
            "gen_ai.usage.cache_creation.ephemeral_1h_input_tokens": long_write,
            "gen_ai.usage.cost": attributes.get("cost_usd"),
            "span.purpose": _purpose(attributes),
        }
    )


def _purpose(attributes: Record) -> str | None:
    source = _source(attributes)
    if source.startswith("compact"):
        return "compaction"
    return None if source.startswith(_TURN_SOURCES) or _agent(attributes) != _MAIN else "side"


def _tool(span: Span, attributes: Record, logged: Record) -> Record:
    output = first(logged, "output", "content", "diff") or _without_heading(attributes.get("new_context"))
    return {
        "gen_ai.tool.name": first(attributes, "tool_name", "gen_ai.tool.name"),
        "gen_ai.tool.call.id": attributes.get("tool_use_id"),
        "gen_ai.tool.call.arguments": _arguments(span, attributes | logged),
        "gen_ai.tool.call.result": output or attributes.get("error"),
    }


def _arguments(span: Span, attributes: Record) -> Record | None:
    """Return a tool's arguments. Short of its whole input, only a command is known to be all of them."""
    whole = mapping(_without_heading(attributes.get("tool_input")))
    if whole:
        return whole
    known = mapping(attributes.get("tool_parameters")) | attributes
    if known.get("full_command"):
        return {"command": known["full_command"]}
    if known.get("file_path"):
        return {"file_path": known["file_path"]} | unlogged_arguments(span.id)
    return None


def _without_heading(text: Any) -> Any:
    return _HEADING.sub("", text) if isinstance(text, str) else text
