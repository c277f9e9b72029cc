"""Read Langfuse's free-form token counts, which its own exports and its OpenTelemetry attributes both hold."""

from typing import Any

from msgspec.structs import replace

from tokentax.ingest.fields import first
from tokentax.providers.chat import logs_cache
from tokentax.providers.fields import count
from tokentax.providers.parse import parse_usage
from tokentax.providers.usage import inclusive
from tokentax.table.records import Usage

_INPUT = ("input", "input_tokens", "prompt_tokens", "promptTokens")
_OUTPUT = ("output", "output_tokens", "completion_tokens", "completionTokens")


def langfuse_usage(details: dict[str, Any]) -> tuple[Usage, bool]:
    """Return the usage, and whether it tells what was cached. Counts are disjoint unless `total` shows otherwise."""
    if any(isinstance(value, dict) for value in details.values()):
        return parse_usage(details), logs_cache(details)
    prompt, output = count(first(details, *_INPUT)), count(first(details, *_OUTPUT))
    read = _largest(details, "cache_read", "cached", "cache_hit")
    long_write = _largest(details, "_1h")
    write = max(_largest(details, "cache_creation", "cache_write"), long_write + _largest(details, "_5m"))
    reasoning = _largest(details, "reasoning", "thoughts")
    usage = Usage(prompt, output, read, write, long_write, reasoning)
    more_input = read + write + _largest(details, "input_audio") + _largest(details, "input_image")
    more_output = reasoning + _largest(details, "output_audio") + _largest(details, "output_image")
    beyond = count(first(details, "total", "total_tokens", "totalTokens")) - prompt - output
    if beyond not in (0, more_output) or more_input == beyond:
        usage = replace(usage, input_tokens=prompt + more_input)
    if beyond not in (0, more_input):
        usage = replace(usage, output_tokens=output + more_output)
    return inclusive(usage), any("cache" in name for name in details)


def _largest(details: dict[str, Any], *words: str) -> int:
    """Return the largest count whose name has one of these words. Integrations may log one count under two names."""
    largest = 0
    for name, value in details.items():
        if any(word in name for word in words):
            largest = max(largest, count(value))
    return largest
