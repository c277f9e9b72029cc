"""One module per trace format. The first reader that recognises a record gets it, so specific formats come first."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from typing import Any

from tokentax.ingest.reader import Reader, Record

_REGISTRY = {
    "codex.reader:CodexReader": "payload thread_id item usage instructions record_type",
    "qwen.stream:QwenStreamReader": "qwen_code_version",
    "claude.reader:ClaudeReader": "type message",
    "gemini_cli:GeminiCliReader": "id tokens projectHash $set",
    "pi:PiReader": "id message messages tokensBefore",
    "deepseek_harness:DeepSeekHarnessReader": "createdAt data",
    "copilot.reader:CopilotReader": "data",
    "qwen.chats:QwenChatReader": "systemPayload message usageMetadata",
    "opencode.reader:OpenCodeReader": "sessionID time info",
    "swe_agent:SweAgentReader": "trajectory",
    "mini_swe_agent:MiniSweAgentReader": "trajectory_format info",
    "litellm:LiteLlmReader": "call_type",
    "agents_sdk:AgentsSdkReader": "span_data workflow_name data spans",
    "otel.mlflow_reader:MlflowReader": "traces trace data spans",
    "otel.sentry_reader:SentryReader": "span.op precise.start_ts start_timestamp contexts items data spans",
    "otel.reader:OtelReader": (
        "resourceLogs resourceSpans resource_spans batches trace data spans"
        " attributes context.span_id startTimeUnixNano"
    ),
    "langfuse:LangfuseReader": "id traceId trace_id observations data",
    "langsmith:LangSmithReader": "run_type runs",
    "atif:AtifReader": "trial_name schema_version",
    "openhands.reader:OpenHandsReader": "id instance_id stats",
    "bedrock_log:BedrockLogReader": "schemaType message @message events logEvents results",
    "pydantic_ai:PydanticAiReader": "",
    "inspect_ai.reader:InspectReader": "epoch eval",
    "agentdojo:AgentDojoReader": "suite_name",
    # Generic formats stay last.
    "request_log:RequestLogReader": (
        "request modelInput response response_body resp res completion chunks events result modelOutput"
    ),
    "message_list.reader:MessageListReader": "",
}
"""Each reader, with keys of which every record that it recognises has at least one. Empty if any record may do."""
_KEYS = [(entry, tuple(keys.split())) for entry, keys in _REGISTRY.items()]

BEDROCK_BODY_FILE = re.compile(r"(?:^|[/\\])data[/\\](?P<request>[0-9a-f-]{36})_(?P<side>input|output)\.json")
"""The path of a file in which Bedrock's log keeps one large body."""


def reader_by_name(path: str) -> type[Reader[Any]] | None:
    """Return the reader of a file whose content alone would pass for a trace of its own, and be billed twice."""
    return _load("bedrock_log:BedrockLogReader") if BEDROCK_BODY_FILE.search(path) else None


def readers() -> Iterator[type[Reader[Any]]]:
    """Yield the readers. Each is imported when it is first reached."""
    return map(_load, _REGISTRY)


def reader_of(record: Record) -> type[Reader[Any]] | None:
    """Return the first reader that recognises the record. Those whose keys it lacks are not even imported."""
    lacks = record.keys().isdisjoint
    for entry, keys in _KEYS:
        if keys and lacks(keys):
            continue
        kind = _load(entry)
        try:
            if kind.recognises(record):
                return kind
        except Exception:  # A record that breaks a reader's test is not of its format.
            continue
    return None


def in_order(kinds: Iterable[type[Reader[Any]]]) -> list[type[Reader[Any]]]:
    """Return these readers in the order of `readers`, and import no others."""
    by_entry = {f"{kind.__module__.removeprefix(f'{__name__}.')}:{kind.__name__}": kind for kind in kinds}
    return [by_entry[entry] for entry in _REGISTRY if entry in by_entry]


@cache
def _load(entry: str) -> type[Reader[Any]]:
    module, name = entry.split(":")
    reader: type[Reader[Any]] = getattr(import_module(f"{__name__}.{module}"), name)
    return reader
