"""Find the conversations in a JSON document, and the settings that they ran with."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from tokentax.engine.output import text_of
from tokentax.ingest.fields import with_metadata
from tokentax.ingest.reader import Record
from tokentax.providers.fields import first_of, name_in
from tokentax.providers.parse import tool_definitions
from tokentax.table.records import ToolDefinition

_LIST_NAMES = ("messages", "traj", "trajectory", "history", "conversation", "transcript")
_ROLES = ("system", "developer", "user", "assistant", "tool")
_PROMPT_NAMES = ("input", "output", "prompt")
_PROBED_FIELDS = 64


class Settings(NamedTuple):
    model: str | None = None
    system: str = ""
    tools: tuple[ToolDefinition, ...] = ()

    def over(self, shared: "Settings") -> "Settings":
        return Settings(self.model or shared.model, self.system or shared.system, self.tools or shared.tools)


class Document(NamedTuple):
    """One conversation, with the object that holds it."""

    fields: Record
    messages: list[Any]
    settings: Settings


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and value.get("role") in _ROLES and ("content" in value or "tool_calls" in value)


def holds_conversation(record: Record) -> bool:
    """Whether the record is a conversation, or a collection of them.

    A list of records that share no settings is left for ingest to unwrap, since they may be of any format.
    """
    if _conversations(record) or (record.get("messages") == [] and "task_id" in record):
        return True
    for value in islice(record.values(), _PROBED_FIELDS):
        if _is_member(value) or (
            isinstance(value, list) and any(map(_is_member, value[:8])) and any(_settings(record))
        ):
            return True
    return False


def documents(record: Record) -> Iterator[Document]:
    """The record's own conversation, or else those of its members."""
    settings, names = _settings(record), _conversations(record)
    if own := _own_name(record) or (names[0] if len(names) == 1 else None):
        yield Document(record, record[own], settings)
    elif names:
        yield from (Document({"run_id": name}, record[name], settings) for name in names)
    else:
        for value in record.values():
            for member in filter(_is_member, value if isinstance(value, list) else [value]):
                yield Document(member, member[_own_name(member)], _settings(member).over(settings))


def _conversations(record: Record) -> list[str]:
    """The fields that hold a conversation. Tracing tools log a prompt under `input`, which is not one."""
    fields = islice(record.items(), _PROBED_FIELDS)
    return [name for name, value in fields if _is_conversation(value) and not name.startswith(_PROMPT_NAMES)]


def _own_name(record: Record) -> str | None:
    found = next((name for name in _LIST_NAMES if _is_conversation(record.get(name))), None)
    return found or ("messages" if record.get("messages") == [] and "task_id" in record else None)


def _is_member(value: Any) -> bool:
    return isinstance(value, dict) and "response" not in value and _own_name(value) is not None


def _is_conversation(value: Any) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return is_message(value[0]) or any(isinstance(item, dict) and item.get("type") == "human" for item in value[:2])


def _settings(record: Record) -> Settings:
    fields = with_metadata(record)
    for name in ("agent_info", "environment_info", "agent", "config"):
        if isinstance(nest := fields.get(name), dict):
            fields = nest | fields
    return Settings(
        name_in(fields, "model", "model_name", "agent_model", "llm"),
        text_of(first_of(fields, "system", "system_prompt", "instructions", "policy")),
        tool_definitions(first_of(fields, "tools", "tool_defs", "functions")),
    )
