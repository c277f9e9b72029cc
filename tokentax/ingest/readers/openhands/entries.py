"""Parse both generations of OpenHands' events into one bounded form, the entries of a conversation."""

import re
import zlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentax.engine.output import clip, text_of
from tokentax.ingest.building.calls import actions_of, new_action, with_usage
from tokentax.ingest.building.estimates import sized_by_length
from tokentax.ingest.building.events import Input, shortened, system_text, tool_output, user_role_text
from tokentax.ingest.fields import first, mapping, text_or_none, timestamp, whole_number
from tokentax.ingest.reader import Record
from tokentax.ingest.redaction import is_redacted
from tokentax.providers.fields import count
from tokentax.providers.parse import has_counts, parse_message, tool_definitions
from tokentax.providers.usage import inclusive
from tokentax.table.records import Call, ToolDefinition, Usage

_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_LEGACY_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_LEGACY_BOOKKEEPING_ACTIONS = ("null", "change_agent_state", "recall", "condensation_request")
_LEGACY_BOOKKEEPING_OBSERVATIONS = ("null", "agent_state_changed", "recall")
_AUTO_CONTINUE = re.compile(r"Please continue working on the task on whatever approach you think is suitable\.")
_STILL_RUNNING = -1


class Entry(Struct, gc=False, array_like=True):
    """What one logged event adds to a conversation: inputs, or else a call."""

    inputs: list[Input] | None = None
    tools: tuple[ToolDefinition, ...] = ()
    """Beside a system prompt."""
    call: Call | None = None
    """A reply or a condensation. The parallel actions of one reply are entries that share the call's id."""
    accumulated: Usage | None = None
    """The conversation's usage so far, this call included."""
    key: str = ""
    """The same in every copy of the event."""


def is_event(record: Record) -> bool:
    """Return whether a record is an event of the SDK or of the versions before it."""
    if "tool_call_metadata" in record and "id" in record and ("action" in record or "observation" in record):
        return True
    if "timestamp" not in record or "source" not in record or "id" not in record:
        return False
    kind = record.get("kind")
    if isinstance(kind, str):
        return kind.endswith("Event") or kind.startswith("Condensation") or kind in _RESULTS
    return ("action" in record and "args" in record) or ("observation" in record and "extras" in record)


def parse_entry(record: Record, path: str, line: int | None) -> Entry | None:
    """Parse an event. Return None for bookkeeping that no model call depends on."""
    call = Call(path, line, time=timestamp(record.get("timestamp")))
    entry = _sdk_entry(record, call) if "kind" in record else _legacy_entry(record, call)
    if entry:
        entry.key = f"{_identity(record)} {record.get('timestamp')}"
    return entry


def token_usage(usage: Record, cache_apart: bool = False) -> Usage:
    """Parse OpenHands' own record of a call's tokens, or of a sum of them."""
    read, write = count(usage.get("cache_read_tokens")), count(usage.get("cache_write_tokens"))
    prompt = count(usage.get("prompt_tokens"))
    if cache_apart:
        prompt += read + write
    output, reasoning = count(usage.get("completion_tokens")), count(usage.get("reasoning_tokens"))
    return inclusive(Usage(prompt, output, read, write, reasoning_tokens=reasoning))


# The SDK


def _sdk_entry(record: Record, call: Call) -> Entry | None:
    kind, source = record["kind"], record.get("source")
    if kind in _RESULTS:
        return _sdk_result(record, call.time)
    if kind == "SystemPromptEvent":
        tools = [{"name": mapping(tool).get("title"), **tool} for tool in record.get("tools") or ()]
        return _system_entry(text_of([record["system_prompt"]]), tools)
    if kind == "MessageEvent" and source == "user":
        return _user_entry(parse_message(record["llm_message"]).text)
    call = replace(call, id=text_or_none(record.get("llm_response_id")))
    if kind == "MessageEvent" and source == "agent":
        return Entry(call=replace(call, text=clip(parse_message(record["llm_message"]).text)))
    if kind == "ActionEvent" and source == "agent":
        tool_call = mapping(record.get("tool_call"))
        arguments = mapping(tool_call.get("function") or tool_call).get("arguments") or record.get("action")
        action = new_action(record.get("tool_call_id"), record.get("tool_name"), arguments)
        return Entry(call=replace(call, text=clip(text_of(record.get("thought") or "")), actions=(action,)))
    if kind == "Condensation":
        return Entry(call=replace(call, purpose="compaction"))
    return None


def _sdk_result(record: Record, time: float | None) -> Entry:
    observation = mapping(record.get("observation"))
    content = first(observation, "content", "output") or first(record, "error", "rejection_reason") or ""
    failed = record["kind"] != "ObservationEvent" or bool(observation.get("is_error") or observation.get("error"))
    return _result_entry(record.get("tool_call_id"), content, failed, observation, time)


# The versions before the SDK


def _legacy_entry(record: Record, call: Call) -> Entry | None:
    if "observation" in record:
        return _legacy_result(record, call.time)
    action, source, args = record["action"], record.get("source"), mapping(record.get("args"))
    if action == "system":
        return _system_entry(text_of(args.get("content")), args.get("tools"))
    if action == "message" and source == "user":
        return _user_entry(text_of(args.get("content")))
    if source != "agent" or action in _LEGACY_BOOKKEEPING_ACTIONS:
        return None
    totals = mapping(mapping(record.get("llm_metrics")).get("accumulated_token_usage"))
    call = replace(call, model=str(totals.get("model") or "").removeprefix("default") or None)
    return Entry(call=_legacy_call(record, call), accumulated=token_usage(totals) if totals else None)


def _legacy_result(record: Record, time: float | None) -> Entry | None:
    if record["observation"] in _LEGACY_BOOKKEEPING_OBSERVATIONS:
        return None
    call_id = mapping(record.get("tool_call_metadata")).get("tool_call_id") or record.get("cause")
    failed = record["observation"] == "error"
    return _result_entry(call_id, record.get("content"), failed, mapping(record.get("extras")), time)


def _legacy_call(record: Record, call: Call) -> Call:
    """Return the call behind an agent's action: from the stored response if there is one, or else from the action."""
    kind, args = record["action"], mapping(record.get("args"))
    metadata = mapping(record.get("tool_call_metadata"))
    response = mapping(metadata.get("model_response"))
    if kind == "condensation":
        call = replace(call, purpose="compaction")
    if response:
        return _with_response(call, response, metadata.get("tool_call_id"))
    if kind == "condensation":
        return call
    if kind == "message":
        return replace(call, text=clip(text_of(args.get("content"))))
    arguments = {name: value for name, value in args.items() if name != "thought"}
    action = new_action(record.get("id"), _LEGACY_TOOLS.get(kind) or str(kind), arguments)
    return replace(call, text=clip(text_of(args.get("thought"))), actions=(action,))


def _identity(record: Record) -> object:
    """Return an event's id, or if that was redacted, a digest of the event."""
    return zlib.crc32(ascii(record).encode()) if is_redacted(str(record.get("id"))) else record.get("id")


def _with_response(call: Call, response: Record, tool_call_id: object) -> Call:
    """Return the call with a response's usage and text, and the one of its tool calls that the event is about."""
    call = replace(call, id=text_or_none(response.get("id")), model=response.get("model") or call.model)
    if has_counts(response.get("usage")):
        call = with_usage(call, response["usage"])
    message = parse_message(response["choices"][0]["message"])
    own = [asked for asked in message.tool_calls if asked.id == tool_call_id]
    return replace(call, text=clip(message.text), actions=actions_of(own[:1]))


# Both


def _system_entry(text: str, tools: Any) -> Entry:
    return Entry(shortened([system_text(text)]), tool_definitions(tools))


def _user_entry(text: str) -> Entry:
    return Entry(shortened(user_role_text(text, injected=_AUTO_CONTINUE)))


def _result_entry(call_id: object, content: Any, failed: bool, details: Record, time: float | None) -> Entry:
    exit_code = whole_number(details.get("exit_code", mapping(details.get("metadata")).get("exit_code")))
    if exit_code == _STILL_RUNNING:
        exit_code = None
    return Entry([sized_by_length(tool_output(str(call_id), content, failed, exit_code, time))])
