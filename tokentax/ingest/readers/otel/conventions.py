"""Read a span's attributes, under whichever convention's names they were written."""

import re

from msgspec.structs import replace

from tokentax.ingest.fields import first, mapping, present, text_or_none
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.otel.content import request_of, response_of
from tokentax.ingest.readers.otel.dialects import translated
from tokentax.ingest.readers.otel.envelopes import SpanEvent
from tokentax.ingest.spans.attribute_tags import attribute_tags
from tokentax.ingest.spans.langfuse_usage import langfuse_usage
from tokentax.ingest.spans.span import Span, SpanKind
from tokentax.providers.fields import count, dollars
from tokentax.providers.usage import inclusive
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
_REQUESTED_MODEL = ("gen_ai.request.model", "llm.request.model_name")
_ANSWERING_MODEL = (
    "gen_ai.response.model",
    "llm.response.model_name",
    "llm.model_name",
    "langfuse.observation.model.name",
)
_MODEL = (*_ANSWERING_MODEL, *_REQUESTED_MODEL)
_SESSION = ("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id")
_COST = ("llm.cost.total", "gen_ai.usage.cost", "operation.cost", "gen_ai.usage.total_cost", "gen_ai.cost.total_cost")
_TERMS = ("service_tier", "speed", "inference_geo")
"""What changes a call's rates. Libraries put these names in namespaces of their own."""
_REQUEST_FIELDS = {
    "model": _REQUESTED_MODEL,
    "url": ("server.address", "gen_ai.openai.api_base"),
    "provider": ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "mlflow.llm.provider", "ai.model.provider"),
}
_REPLIED = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "gen_ai.output.messages", "gen_ai.system")
_ENDS_IN_TOOLS = ("tool_call", "tool-call", "tool_use")
_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_TOOL_OPERATION = re.compile(r"^(?:(?:gen_ai\.)?execute_tool(?: |$)|(?:ai\.toolCall|claude_code\.tool).*)")
"""The part of a span's name that does not name its tool."""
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
    "details.cache_read_input_tokens",
    "cached_input_tokens",
    "cached_tokens",
)
_WRITE = (
    "cache_write.input_tokens",
    "cache_creation.input_tokens",
    "prompt_details.cache_write",
    "cache_creation_input_tokens",
    "cache_write_input_tokens",
    "cache_write_tokens",
    "details.cache_write_tokens",
    "details.cache_creation_input_tokens",
    "input_tokens.cache_write",
    "cache_creation_tokens",
)
_LONG_WRITE = ("cache_creation.ephemeral_1h_input_tokens", "cache_creation_input_tokens_above_1hr")
_REASONING = (
    "reasoning.output_tokens",
    "completion_details.reasoning",
    "reasoning_tokens",
    "details.reasoning_tokens",
    "output_tokens.reasoning",
)


def read_span(span: Span, attributes: Record, events: list[SpanEvent]) -> Span:
    """Fill a span in from its attributes and events, and return it."""
    attributes = translated(span, attributes, events)
    span.kind = _kind(attributes) if span.kind == "other" else span.kind
    span.failed |= bool(attributes.get("error.type"))
    span.session = span.session or str(first(attributes, *_SESSION) or "")
    span.tags = attribute_tags(attributes)
    node = attributes.get("langfuse.observation.metadata.langgraph_node")
    node = node or mapping(attributes.get("metadata")).get("langgraph_node")
    span.agent = span.agent or str(first(attributes, "gen_ai.agent.name", "agent.name") or node or "")
    if span.kind == "tool":
        _read_tool(span, attributes, events)
    elif span.kind == "agent":
        span.set_call(first(attributes, *_MODEL), None, logged_cost_usd=_cost(attributes))
        span.set_usage(*_usage(attributes))
    elif span.kind == "model":
        _read_model(span, attributes, events)
    elif counted := _count_names(attributes):
        span.unread = f"token counts ({', '.join(counted[:3])}) in a span that is no chat or completion"
    return span


def _read_model(span: Span, attributes: Record, events: list[SpanEvent]) -> None:
    request, response = request_of(attributes, events), response_of(attributes, events)
    asked, given = _terms(attributes)
    request = request._replace(options={**request.options, **asked})
    response = response._replace(body={**response.body, "usage": mapping(response.body.get("usage")) | given})
    span.set_call(
        first(attributes, *_ANSWERING_MODEL) or response.model or request.options.get("model"),
        attributes.get("gen_ai.response.id") or response.id,
        logged_cost_usd=_cost(attributes),
        purpose=text_or_none(attributes.get("span.purpose")),
    )
    span.set_usage(*_usage(attributes))
    span.set_content(request, response)
    span.unread = _unread(span, attributes, response.reply is not None)


def _unread(span: Span, attributes: Record, has_reply: bool) -> str:
    """Describe what a model span plainly holds and its call lacks, if anything."""
    if not span.has_usage:
        names = [name for name, value in attributes.items() if "usage" in name.lower() and any(mapping(value).values())]
        return f"token counts ({', '.join(names[:3])}) under names that are not known" if names else ""
    finish = str(attributes.get("gen_ai.response.finish_reasons"))
    if has_reply and not span.call.actions and any(reason in finish for reason in _ENDS_IN_TOOLS):
        return "a reply that ends in tool calls (gen_ai.response.finish_reasons), none of which was found"
    return ""


def _count_names(attributes: Record) -> list[str]:
    """Return the names of a span's usage attributes that are not 0."""
    return [
        name for name, value in attributes.items() if name.startswith(_USAGE_PREFIXES) and value not in (None, 0, "0")
    ]


def _terms(attributes: Record) -> tuple[Record, Record]:
    """Return what sets a call's rates, as fields of its request and of its response's usage."""
    asked = present({field: first(attributes, *names) for field, names in _REQUEST_FIELDS.items()})
    given: Record = {}
    for name, value in attributes.items():
        if name.endswith(_TERMS) and name.startswith(("gen_ai.", "llm.", "openai.", "anthropic.")) and value:
            side = asked if ".request." in name else given
            side[name.rpartition(".")[2]] = value
    return asked, given


def read_logged_content(path: str, line: int | None, trace: str, span_id: str, events: list[SpanEvent]) -> Span:
    """Return a span with the messages of a model span, from events that went to the logs."""
    span = Span(path, line, trace, f"{span_id} {events[-1][0]}", span_id, "content", "", 0.0, 0.0)
    span.set_call(None, None)
    span.set_content(request_of({}, events), response_of({}, events))
    span.unread = f"messages ({events[-1][0]}) whose span is not in the input"
    return span


def _kind(attributes: Record) -> SpanKind:
    for name in _KIND_NAMES:
        if kind := _KINDS.get(str(attributes.get(name)).lower()):
            return kind
    if "gen_ai.tool.name" in attributes:
        return "tool"
    return "model" if first(attributes, *_MODEL) and not attributes.keys().isdisjoint(_REPLIED) else "other"


def _read_tool(span: Span, attributes: Record, events: list[SpanEvent]) -> None:
    logged = dict(events)
    arguments = first(attributes, *_TOOL_INPUT) or logged.get("gen_ai.tool.message", {}).get("content")
    output = first(attributes, *_TOOL_OUTPUT)
    if output is None:
        output = logged.get("gen_ai.choice", {}).get("message") or logged.get("exception", {}).get("exception.message")
    name = first(attributes, *_TOOL_NAME) or _TOOL_OPERATION.sub("", span.name)
    span.set_tool(name, first(attributes, *_TOOL_ID), arguments, output)


def _cost(attributes: Record) -> float | None:
    cost = first(attributes, *_COST) or mapping(attributes.get("langfuse.observation.cost_details")).get("total")
    return dollars(cost)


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
        long_write_tokens=count(first(counts, *_LONG_WRITE)),
        reasoning_tokens=count(first(counts, *_REASONING)),
    )
    usage = replace(usage, cache_write_tokens=max(usage.cache_write_tokens, usage.long_write_tokens))
    total = count(first(counts, "total_tokens", "total"))
    return inclusive(usage, total), first(counts, *_READ, *_WRITE) is not None
