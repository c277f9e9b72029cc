"""The `ai.*` attributes of Vercel's AI SDK: versions 4 to 6, and `LegacyOpenTelemetry` in version 7.

Version 5's `generateText`, and `generateObject` up to version 6, log no cache reads for OpenAI. With `recordOutputs`
off, version 5 logs none for Anthropic either, and the cached tokens are missing from the bill.

Checked against 4.3, 5.0, 6.0 and 7.1 with mock Anthropic and OpenAI servers. From documentation or source alone: other
providers' metadata.
"""

import re

from tokentax.ingest.fields import decoded, first, mapping, present
from tokentax.ingest.reader import Record
from tokentax.ingest.spans.span import Span
from tokentax.providers.fields import count

_OPERATION = re.compile(r"ai\.(?:toolCall|(?:generate|stream)(?:Text|Object)|embed(?:Many)?|rerank)(?:\.do\w+)?(?= |$)")
_INCLUSIVE_VERSION = re.compile(r"\bai/(?:[6-9]|\d\d)\.")
_NAMES = {
    "gen_ai.request.model": "ai.model.id",
    "gen_ai.response.model": "ai.response.model",
    "gen_ai.response.id": "ai.response.id",
    "gen_ai.input.messages": "ai.prompt.messages",
    "gen_ai.tool.definitions": "ai.prompt.tools",
    "gen_ai.tool.name": "ai.toolCall.name",
    "gen_ai.tool.call.id": "ai.toolCall.id",
    "session.id": "ai.telemetry.metadata.sessionId",
}
# The names of counts: the SDK's own, and then those in its providers' metadata.
_READ = (
    "inputTokenDetails.cacheReadTokens",
    "cachedInputTokens",
    "cacheReadInputTokens",
    "cache_read_input_tokens",
    "cachedPromptTokens",
    "cachedContentTokenCount",
    "promptCacheHitTokens",
    "cachedTokens",
)
_WRITE = ("inputTokenDetails.cacheWriteTokens", "cacheCreationInputTokens", "cacheWriteInputTokens", "cacheWriteTokens")
_REASONING = ("outputTokenDetails.reasoningTokens", "reasoningTokens", "thoughtsTokenCount")
_NESTS = ("usage", "usageMetadata", "promptTokensDetails", "completionTokensDetails")


def operation_of(span: Span, attributes: Record) -> str | None:
    """Return which of the SDK's operations a span is, such as `ai.streamText.doStream`, if it is one."""
    found = _OPERATION.match(str(first(attributes, "ai.operationId", "operation.name") or span.name))
    return found[0] if found else None


def translated(span: Span, attributes: Record, operation: str) -> Record:
    """Return the attributes with the conventions' names added. The function that loops over steps is an agent."""
    added = {name: attributes.get(own) for name, own in _NAMES.items()}
    if operation == "ai.toolCall":
        added["gen_ai.operation.name"] = "execute_tool"
        added["gen_ai.tool.call.arguments"] = first(attributes, "ai.toolCall.args", "ai.toolCall.input")
        added["gen_ai.tool.call.result"] = first(attributes, "ai.toolCall.result", "ai.toolCall.output")
    elif operation.startswith(("ai.embed", "ai.rerank")):
        added |= {"gen_ai.operation.name": "embeddings", "gen_ai.usage.input_tokens": attributes.get("ai.usage.tokens")}
    else:
        is_step = ".do" in operation
        span.agent = str(attributes.get("ai.telemetry.functionId") or ("" if is_step else "ai"))
        added["gen_ai.operation.name"] = "chat" if is_step else "invoke_agent"
        added |= billing(attributes)
        if is_step:
            added["gen_ai.output.messages"] = _reply(attributes)
        if "Object" in operation:  # The object may have been asked for as a tool call.
            added["gen_ai.response.finish_reasons"] = "stop"
    return attributes | present(added)


def billing(attributes: Record) -> Record:
    """Return the counts, tier and cost in the SDK's usage and its providers' metadata."""
    metadata = mapping(attributes.get("ai.response.providerMetadata"))
    fields: Record = {}
    for provider in metadata.values():
        fields |= present(mapping(provider))
    for nest in _NESTS:
        fields |= present(mapping(fields.get(nest)))
    for name, value in attributes.items():
        if name.startswith("ai.usage."):
            fields[name.removeprefix("ai.usage.")] = value
    prompt = first(fields, "inputTokens", "promptTokens")
    read, write = first(fields, *_READ), first(fields, *_WRITE)
    total = first(fields, "totalTokens", "totalTokenCount")
    fresh = fields.get("inputTokenDetails.noCacheTokens")
    if fresh is None and _leaves_cache_out(attributes, metadata, fields):
        fresh = prompt
    if fresh is not None and (fresh == prompt or prompt is None):
        prompt = count(fresh) + count(read) + count(write)
    anthropic_usage = mapping(metadata.get("anthropic")).get("usage")
    return present(
        {
            "gen_ai.usage.input_tokens": prompt,
            "gen_ai.usage.output_tokens": first(fields, "outputTokens", "completionTokens"),
            "gen_ai.usage.cache_read.input_tokens": read,
            "gen_ai.usage.cache_write.input_tokens": write,
            "gen_ai.usage.reasoning.output_tokens": first(fields, *_REASONING),
            "gen_ai.usage.total_tokens": total if fresh is None else None,
            "gen_ai.usage.cost": fields.get("cost"),
            "gen_ai.response.service_tier": fields.get("serviceTier"),
            "output.value": anthropic_usage and {"model": attributes.get("ai.model.id"), "usage": anthropic_usage},
        }
    )


def _leaves_cache_out(attributes: Record, metadata: Record, fields: Record) -> bool:
    """Return whether the prompt's count is that of fresh tokens, as for Anthropic and Bedrock before version 6."""
    if "input_tokens" in fields and "anthropic" in metadata:
        return count(fields["input_tokens"]) == count(first(fields, "inputTokens", "promptTokens"))
    if _INCLUSIVE_VERSION.search(str(attributes.get("ai.request.headers.user-agent"))):
        return False
    provider = str(attributes.get("ai.model.provider"))
    return any(name in provider or name in metadata for name in ("anthropic", "bedrock"))


def _reply(attributes: Record) -> list[Record] | None:
    text = first(attributes, "ai.response.text", "ai.response.object", "ai.result.text", "ai.result.object")
    calls = decoded(first(attributes, "ai.response.toolCalls", "ai.result.toolCalls"))
    parts = [{"type": "text", "text": str(text)}] if text else []
    if isinstance(calls, list):
        parts += [mapping(call) | {"type": "tool-call"} for call in calls]
    elif calls:  # A length limit cut them short, and the tool spans stand in.
        return None
    return [{"role": "assistant", "content": parts}] if parts else None
