"""One module per trace format. The first reader that recognises a record gets it, so specific formats come first."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

from tokentax.ingest.reader import Reader

_REGISTRY: tuple[str, ...] = (
    "codex.reader:CodexReader",
    "qwen.stream:QwenStreamReader",
    "claude.reader:ClaudeReader",
    "gemini_cli:GeminiCliReader",
    "pi:PiReader",
    "deepseek_harness:DeepSeekHarnessReader",
    "copilot.reader:CopilotReader",
    "qwen.chats:QwenChatReader",
    "opencode.reader:OpenCodeReader",
    "swe_agent:SweAgentReader",
    "mini_swe_agent:MiniSweAgentReader",
    "litellm:LiteLlmReader",
    "agents_sdk:AgentsSdkReader",
    "otel.mlflow_reader:MlflowReader",
    "otel.sentry_reader:SentryReader",
    "otel.reader:OtelReader",
    "langfuse:LangfuseReader",
    "langsmith:LangSmithReader",
    "atif:AtifReader",
    "openhands.reader:OpenHandsReader",
    "bedrock_log:BedrockLogReader",
    "pydantic_ai:PydanticAiReader",
    "inspect_ai.reader:InspectReader",
    "agentdojo:AgentDojoReader",
    # Generic formats stay last.
    "request_log:RequestLogReader",
    "message_list.reader:MessageListReader",
)

BEDROCK_BODY_FILE = re.compile(r"(?:^|[/\\])data[/\\](?P<request>[0-9a-f-]{36})_(?P<side>input|output)\.json")
"""The path of a file in which Bedrock's log keeps one large body."""


def reader_by_name(path: str) -> type[Reader[Any]] | None:
    """Return the reader of a file whose content alone would pass for a trace of its own, and be billed twice."""
    return _load("bedrock_log:BedrockLogReader") if BEDROCK_BODY_FILE.search(path) else None


def readers() -> Iterator[type[Reader[Any]]]:
    """Yield the readers. Each is imported when it is first reached, so a log pays only for those before its own."""
    return map(_load, _REGISTRY)


@cache
def _load(entry: str) -> type[Reader[Any]]:
    module, name = entry.split(":")
    reader: type[Reader[Any]] = getattr(import_module(f"{__name__}.{module}"), name)
    return reader
