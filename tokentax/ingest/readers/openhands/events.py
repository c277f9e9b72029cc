"""Both generations of OpenHands events in one bounded form."""

from typing import Any, Literal

from msgspec import Struct

from tokentax.engine.output import clip, text_of
from tokentax.ingest.build import new_action, new_result
from tokentax.ingest.building.calls import inclusive
from tokentax.ingest.drafts import Action, Call
from tokentax.ingest.fields import first, mapping, timestamp
from tokentax.ingest.reader import Record
from tokentax.ingest.responses import set_usage
from tokentax.providers.fields import count, number
from tokentax.providers.parse import has_counts, parse_message, tool_definitions
from tokentax.table.records import ToolDefinition, Usage

_RESULTS = ("ObservationEvent", "AgentErrorEvent", "UserRejectObservation")
_LEGACY_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_LEGACY_CHORES = ("null", "change_agent_state", "recall", "condensation_request")
_AUTO_CONTINUE = "Please continue working on the task on whatever approach you think is suitable."


class Event(Struct, gc=False):
    kind: Literal["system", "user", "reply", "result", "condensation"]
    id: str = ""
    time: float | None = None
    text: str = ""
    chars: int = 0
    call: Call | None = None
    """For a reply or a condensation. The parallel actions of one reply are events that share the call's id."""
    action: Action | None = None
    """What a reply asked for, or the id and result of what a result answers."""
    tools: tuple[ToolDefinition, ...] = ()
    accumulated: Usage | None = None
    """The conversation's usage so far, this reply included."""


def is_event(record: Record) -> bool:
    if "tool_call_metadata" in record and "id" in record and ("action" in record or "observation" in record):
        return True
    if "timestamp" not in record or "source" not in record or "id" not in record:
        return False
    kind = record.get("kind")
    if isinstance(kind, str):
        return kind.endswith("Event") or kind.startswith("Condensation") or kind in _RESULTS
    return ("action" in record and "args" in record) or ("observation" in record and "extras" in record)


def read_event(record: Record, path: str, line: int | None) -> Event | None:
    """None for bookkeeping that no model call depends on."""
    call = Call(path, line, time=timestamp(record.get("timestamp")))
    event = _sdk_event(record, call) if "kind" in record else _legacy_event(record, call)
    if event:
        event.id, event.time = f"{record.get('id')} {record.get('timestamp')}", call.time
    return event


def token_usage(entry: Record, cache_apart: bool = False) -> Usage:
    """OpenHands' own record of a call's tokens, or of a sum of them."""
    read, write = count(entry.get("cache_read_tokens")), count(entry.get("cache_write_tokens"))
    prompt = count(entry.get("prompt_tokens")) + (read + write if cache_apart else 0)
    output, reasoning = count(entry.get("completion_tokens")), count(entry.get("reasoning_tokens"))
    return inclusive(Usage(prompt, output, read, write, 0, reasoning))


def _sdk_event(record: Record, call: Call) -> Event | None:
    kind, by_agent = record["kind"], record.get("source") == "agent"
    call.id = str(record.get("llm_response_id") or "") or None
    if kind == "SystemPromptEvent":
        tools = [{"name": mapping(tool).get("title"), **tool} for tool in record.get("tools") or ()]
        return _said("system", text_of([record["system_prompt"]]), tools)
    if kind == "MessageEvent":
        text = parse_message(record["llm_message"]).text
        if by_agent:
            return Event("reply", text=clip(text), call=call)
        return _said("user", text) if record.get("source") == "user" else None
    if kind == "ActionEvent" and by_agent:
        tool_call = mapping(record.get("tool_call"))
        arguments = mapping(tool_call.get("function") or tool_call).get("arguments") or record.get("action")
        action = new_action(record.get("tool_call_id"), record.get("tool_name"), arguments)
        return Event("reply", text=clip(text_of(record.get("thought") or "")), call=call, action=action)
    if kind in _RESULTS:
        seen = mapping(record.get("observation"))
        content = first(seen, "content", "output") or first(record, "error", "rejection_reason") or ""
        failed = kind != "ObservationEvent" or bool(seen.get("is_error") or seen.get("error"))
        return _result(record.get("tool_call_id"), content, failed, seen)
    return Event("condensation", call=call) if kind == "Condensation" else None


def _legacy_event(record: Record, call: Call) -> Event | None:
    metadata, args = mapping(record.get("tool_call_metadata")), mapping(record.get("args"))
    if "observation" in record:
        if record["observation"] in ("null", "agent_state_changed", "recall"):
            return None
        answered = metadata.get("tool_call_id") or record.get("cause")
        return _result(answered, record.get("content"), record["observation"] == "error", mapping(record.get("extras")))
    action = record["action"]
    if action == "system":
        return _said("system", text_of(args.get("content")), args.get("tools"))
    if record.get("source") == "user" and action == "message":
        return _said("user", text_of(args.get("content")))
    if record.get("source") != "agent" or action in _LEGACY_CHORES:
        return None
    event = Event("condensation" if action == "condensation" else "reply", call=call)
    if accumulated := mapping(mapping(record.get("llm_metrics")).get("accumulated_token_usage")):
        event.accumulated = token_usage(accumulated)
        call.model = str(accumulated.get("model") or "").removeprefix("default") or None
    if response := mapping(metadata.get("model_response")):
        _read_response(event, call, response, metadata)
    elif action == "message":
        event.text = clip(text_of(args.get("content")))
    elif event.kind == "reply":
        event.text = clip(text_of(args.get("thought")))
        arguments = {name: value for name, value in args.items() if name != "thought"}
        event.action = new_action(record.get("id"), _LEGACY_TOOLS.get(action) or str(action), arguments)
    return event


def _read_response(event: Event, call: Call, response: Record, metadata: Record) -> None:
    call.id, call.model = str(response.get("id") or "") or None, response.get("model") or call.model
    if has_counts(response.get("usage")):
        set_usage(call, response["usage"])
    reply = parse_message(response["choices"][0]["message"])
    event.text = clip(reply.text)
    asked = next((each for each in reply.tool_calls if each.id == metadata.get("tool_call_id")), None)
    event.action = new_action(asked.id, asked.name, asked.arguments) if asked else None


def _said(kind: Literal["system", "user"], text: str, tools: Any = None) -> Event | None:
    if text.startswith(_AUTO_CONTINUE):
        return None
    return Event(kind, text=clip(text), chars=len(text), tools=tool_definitions(tools))


def _result(call_id: object, content: Any, failed: bool, fields: Record) -> Event:
    code = number(fields.get("exit_code", mapping(fields.get("metadata")).get("exit_code")))
    exit_code = None if code is None or code == -1 else int(code)  # -1: still running.
    return Event("result", action=new_result(str(call_id), content, failed, exit_code))
