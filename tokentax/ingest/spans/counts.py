"""Read token counts whose convention the producer may not have kept to."""

from typing import Any

from msgspec.structs import replace

from tokentax.ingest.building.calls import inclusive
from tokentax.ingest.drafts import Call
from tokentax.ingest.fields import first
from tokentax.providers.chat import logs_cache
from tokentax.providers.fields import count
from tokentax.providers.parse import parse_usage
from tokentax.table.records import Usage

_INPUT = ("input", "input_tokens", "prompt_tokens", "promptTokens")
_OUTPUT = ("output", "output_tokens", "completion_tokens", "completionTokens")


def set_langfuse_usage(call: Call, details: dict[str, Any]) -> bool:
    """Read Langfuse's free-form counts, which are disjoint unless `total` shows otherwise. False if there are none."""
    if any(isinstance(value, dict) for value in details.values()):
        call.usage, call.cache_logged = parse_usage(details), logs_cache(details)
        return call.usage != Usage()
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
    call.usage, call.cache_logged = inclusive(usage), any("cache" in name for name in details)
    return call.usage != Usage()


def _largest(details: dict[str, Any], *words: str) -> int:
    """Integrations may log one count under two names, so these are not added up."""
    return max((count(value) for name, value in details.items() if any(word in name for word in words)), default=0)
