"""Read the messages and tools of Chat Completions, Responses and Anthropic Messages, as dicts or as SDK objects."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from tokentax.providers.responses import _ARGUMENT_FIELDS as CALL_ITEMS
from tokentax.runtime._history import Message, Result

_LISTS = (list, tuple)
_SIGNED_FIELDS = ("reasoning_content", "reasoning_details", "thinking_blocks")
_CLIENT_TOOL_TYPES = ("function", "bash_", "text_editor_", "memory_")


def field(source: Any, name: str) -> Any:
    """A key of a mapping or an attribute of an object. None if there is none."""
    if isinstance(source, dict):
        return source.get(name)
    if hasattr(source, "__pydantic_extra__"):  # Asking a model for an attribute that it lacks is slow.
        return vars(source).get(name, (source.__pydantic_extra__ or {}).get(name))
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)


def listed(value: Any) -> Sequence[Any]:
    """The items of a list or tuple, or a text as one item. An iterator gives none: reading it would use it up."""
    return value if isinstance(value, _LISTS) else [value] if isinstance(value, str) else ()


def read_message(raw: Any) -> Message:
    if isinstance(raw, str):
        return Message("user", raw)
    get = raw.get if isinstance(raw, dict) else partial(field, raw)
    match get("role"):
        case "tool" | "function":
            failed = get("is_error") is True or get("status") == "error"
            return Message("other", results=[Result(get("tool_call_id") or "", get("content"), failed)])
        case "assistant":
            return _reply(get)
        case "user":
            if isinstance(content := get("content"), str):
                return Message("user", content)
            blocks = listed(content)
            results = [_result(block) for block in blocks if field(block, "type") == "tool_result"]
            return Message("user", text_in(blocks), results=results)
        case None:
            return _item(raw)
    return Message("other")


def text_in(content: Any) -> str:
    texts = (block if isinstance(block, str) else field(block, "text") for block in listed(content))
    return "\n".join(text for text in texts if text and isinstance(text, str))


def tool_names(tools: Any) -> Iterator[str]:
    """The tools that take JSON arguments, are run by the harness and are already shown to the model."""
    for tool in listed(tools):
        if isinstance(tool, str):
            yield tool
            continue
        kind = field(tool, "type") or "function"
        takes_json = kind.startswith(_CLIENT_TOOL_TYPES) or field(tool, "input_schema") is not None
        if takes_json and not field(tool, "defer_loading"):
            yield field(field(tool, "function") or tool, "name")


def _result(block: Any) -> Result:
    return Result(field(block, "tool_use_id") or "", field(block, "content"), field(block, "is_error") is True)


def _reply(get: Callable[[str], Any]) -> Message:
    calls = []
    signed = any(map(get, _SIGNED_FIELDS))
    compacts = False
    content = get("content")
    for block in content if isinstance(content, _LISTS) else ():
        kind = field(block, "type")
        if kind == "tool_use":
            calls.append((field(block, "id") or "", field(block, "name"), field(block, "input")))
        signed |= kind in ("thinking", "redacted_thinking")
        compacts |= kind == "compaction"
    for call in () if calls else listed(get("tool_calls")):
        body = field(call, "function") or field(call, "custom")
        calls.append((field(call, "id") or "", field(body, "name"), field(body, "arguments") or field(body, "input")))
        signed |= bool(field(call, "extra_content"))  # Where Gemini keeps its thought signature.
    return Message("assistant", calls=calls, signed=signed, compacts=compacts)


def _item(item: Any) -> Message:
    kind = field(item, "type") or ""
    call_id = field(item, "call_id") or field(item, "id") or ""
    if kind in CALL_ITEMS:
        tool = field(item, "name") or kind.removesuffix("_call")
        return Message("assistant", calls=[(call_id, tool, field(item, CALL_ITEMS[kind]))])
    if kind == "shell_call_output":  # Its outcome is not in its text, so it is left unanswered and triggers nothing.
        return Message("other")
    if kind.removesuffix("_output") in CALL_ITEMS:
        return Message("other", results=[Result(call_id, field(item, "output"), field(item, "status") == "failed")])
    if kind in ("reasoning", "compaction", "mcp_list_tools") or kind.endswith("_call"):
        return Message("assistant", compacts=kind == "compaction")
    return Message("other")
