"""Read a span's attributes, under whichever convention's names they were written."""

from tokentax.ingest.building.calls import inclusive
from tokentax.ingest.fields import first, mapping
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.otel.content import request_of, response_of
from tokentax.ingest.readers.otel.envelopes import SpanEvent
from tokentax.ingest.spans.attribute_tags import attribute_tags
from tokentax.ingest.spans.langfuse_usage import langfuse_usage
from tokentax.ingest.spans.span import Span, SpanKind
from tokentax.providers.fields import count, number
from tokentax.providers.usage import service_tier
from tokentax.table.records import Usage

_KIND_NAMES = (
    "openinference.span.kind",
    "gen_ai.operation.name",
    "langfuse.observation.type",
    "llm.request.type",
    "traceloop.span.kind",
)
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("llm", "chat", "text_completion", "completion", "generate_content", "generation"), "model"),
    **dict.fromkeys(("tool", "execute_tool"), "tool"),
    **dict.fromkeys(("agent", "invoke_agent"), "agent"),
    **dict.fromkeys(("chain", "embedding", "embeddings", "reranker", "create_agent", "invoke_workflow"), "other"),
}
_MODEL = (
    "gen_ai.response.model",
    "llm.response.model_name",
    "llm.model_name",
    "langfuse.observation.model.name",
    "gen_ai.request.model",
    "llm.request.model_name",
)
_SESSION = ("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id")
_TIER = ("openai.response.service_tier", "gen_ai.openai.response.service_tier")
_COST = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_TOOL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id")
_TOOL_INPUT = (
    "gen_ai.tool.call.arguments",
    "gcp.vertex.agent.tool_call_args",
    "input.value",
    "langfuse.observation.input",
    "traceloop.entity.input",
    "tool_arguments",
)
_TOOL_OUTPUT = (
    "gen_ai.tool.call.result",
    "gcp.vertex.agent.tool_response",
    "output.value",
    "langfuse.observation.output",
    "traceloop.entity.output",
    "tool_response",
)

# Names under `gen_ai.usage.`, `llm.token_count.` or `llm.usage.`, the current convention's first.
_USAGE_PREFIXES = ("gen_ai.usage.", "llm.token_count.", "llm.usage.")
_INPUT = ("input_tokens", "prompt_tokens", "prompt")
_OUTPUT = ("output_tokens", "completion_tokens", "completion")
_READ = (
    "cache_read.input_tokens",
    "prompt_details.cache_read",
    "cache_read_input_tokens",
    "cache_read_tokens",
    "input_cached_tokens",
    "input_tokens.cached",
    "details.cache_read_tokens",
)
_WRITE = (
    "cache_write.input_tokens",
    "cache_creation.input_tokens",
    "prompt_details.cache_write",
    "cache_creation_input_tokens",
    "cache_write_input_tokens",
    "cache_write_tokens",
    "details.cache_write_tokens",
)
_REASONING = ("reasoning.output_tokens", "completion_details.reasoning", "reasoning_tokens", "details.reasoning_tokens")


def read_span(span: Span, attributes: Record, events: list[SpanEvent]) -> Span:
    """Fill a span in from its attributes and events, and return it."""
    span.kind = _kind(attributes)
    span.failed |= bool(attributes.get("error.type"))
    span.session = str(first(attributes, *_SESSION) or "")
    span.tags = attribute_tags(attributes)
    node = attributes.get("langfuse.observation.metadata.langgraph_node")
    node = node or mapping(attributes.get("metadata")).get("langgraph_node")
    span.agent = str(first(attributes, "gen_ai.agent.name", "agent.name") or node or "")
    if span.kind == "tool":
        _read_tool(span, attributes, events)
    elif span.kind == "agent":
        span.set_call(first(attributes, *_MODEL), None, logged_cost_usd=_cost(attributes))
        span.set_usage(*_usage(attributes))
    elif span.kind == "model":
        _read_model(span, attributes, events)
    return span


def _read_model(span: Span, attributes: Record, events: list[SpanEvent]) -> None:
    response = response_of(attributes, events)
    model = first(attributes, *_MODEL) or response.model
    span.set_call(
        model or mapping(attributes.get("llm.invocation_parameters")).get("model"),
        attributes.get("gen_ai.response.id") or response.id,
        service_tier=service_tier(first(attributes, *_TIER) or response.tier),
        logged_cost_usd=_cost(attributes),
    )
    span.set_usage(*_usage(attributes))
    span.set_content(request_of(attributes, events), response.reply)


def read_logged_content(path: str, line: int | None, trace: str, span_id: str, events: list[SpanEvent]) -> Span:
    """Return a span with the messages of a model span, from events that went to the logs."""
    span = Span(path, line, trace, f"{span_id} {events[-1][0]}", span_id, "content", "", 0.0, 0.0)
    span.set_call(None, None)
    span.set_content(request_of({}, events), response_of({}, events).reply)
    return span


def _kind(attributes: Record) -> SpanKind:
    for name in _KIND_NAMES:
        if kind := _KINDS.get(str(attributes.get(name)).lower()):
            return kind
    if "gen_ai.tool.name" in attributes:
        return "tool"
    replied = "gen_ai.usage.output_tokens" in attributes or "gen_ai.usage.completion_tokens" in attributes
    return "model" if first(attributes, *_MODEL) and (replied or "gen_ai.system" in attributes) else "other"


def _read_tool(span: Span, attributes: Record, events: list[SpanEvent]) -> None:
    logged = dict(events)
    arguments = first(attributes, *_TOOL_INPUT) or logged.get("gen_ai.tool.message", {}).get("content")
    output = first(attributes, *_TOOL_OUTPUT)
    if output is None:
        output = logged.get("gen_ai.choice", {}).get("message") or logged.get("exception", {}).get("exception.message")
    name = first(attributes, *_TOOL_NAME) or span.name.removeprefix("execute_tool ")
    span.set_tool(name, first(attributes, *_TOOL_ID), arguments, output)


def _cost(attributes: Record) -> float | None:
    cost = first(attributes, *_COST) or mapping(attributes.get("langfuse.observation.cost_details")).get("total")
    return number(cost) or None


def _usage(attributes: Record) -> tuple[Usage, bool]:
    """Return a span's usage, and whether it tells what was cached."""
    details = mapping(attributes.get("langfuse.observation.usage_details"))
    if details:
        return langfuse_usage(details)
    counts = {}
    for name, value in attributes.items():
        if name.startswith(_USAGE_PREFIXES):
            counts[name.split(".", 2)[2]] = value
    usage = Usage(
        input_tokens=count(first(counts, *_INPUT)),
        output_tokens=count(first(counts, *_OUTPUT)),
        cache_read_tokens=count(first(counts, *_READ)),
        cache_write_tokens=count(first(counts, *_WRITE)),
        reasoning_tokens=count(first(counts, *_REASONING)),
    )
    total = count(first(counts, "total_tokens", "total"))
    return inclusive(usage, total), first(counts, *_READ, *_WRITE) is not None
