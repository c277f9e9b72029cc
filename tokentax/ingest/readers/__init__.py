"""One module per trace format. The first reader that recognises a record gets it, so specific formats come first."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

from tokentax.ingest.reader import Reader

_REGISTRY: tuple[str, ...] = (
    "codex.reader:CodexReader",
    "claude.reader:ClaudeReader",
    "gemini_cli:GeminiCliReader",
    "pi:PiReader",
    "deepseek_harness:DeepSeekHarnessReader",
    "opencode.reader:OpenCodeReader",
    "swe_agent:SweAgentReader",
    "mini_swe_agent:MiniSweAgentReader",
    "litellm:LiteLlmReader",
    "otel.reader:OtelReader",
    "langfuse:LangfuseReader",
    "langsmith:LangSmithReader",
    "atif:AtifReader",
    "openhands.reader:OpenHandsReader",
    # Generic formats stay last.
    "request_log:RequestLogReader",
    "message_list.reader:MessageListReader",
)


def readers() -> Iterator[type[Reader[Any]]]:
    """Yield the readers. Each is imported when it is first reached, so a log pays only for those before its own."""
    return map(_load, _REGISTRY)


@cache
def _load(entry: str) -> type[Reader[Any]]:
    module, name = entry.split(":")
    reader: type[Reader[Any]] = getattr(import_module(f"{__name__}.{module}"), name)
    return reader
