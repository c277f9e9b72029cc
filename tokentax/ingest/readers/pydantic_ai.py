"""Pydantic AI's messages, as `all_messages_json()` and `new_messages_json()` write them.

They lack the tools, and the request's tier and region. Checked against 2.82 on a mock server. From documentation or
source alone: older versions, and failed attempts.
"""

import zlib
from collections.abc import Hashable
from itertools import islice
from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.building.builder import RunBuilder, wait_s
from tokentax.ingest.building.calls import response_call, side_calls_of
from tokentax.ingest.building.events import (
    Input,
    Reply,
    Reset,
    harness_text,
    message_inputs,
    system_text,
    tool_output,
)
from tokentax.ingest.dedupe import may_be_counter
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import Labels, cost_in, decoded, labels_of, timestamp
from tokentax.ingest.reader import Place, Reader, Record
from tokentax.ingest.tags import merge_tags, parties_in, tags_of
from tokentax.providers import anthropic, pydantic_ai
from tokentax.providers.fields import Fields, fields_of, listed, name_in, object_in
from tokentax.providers.messages import Message
from tokentax.providers.parse import Response, parse_billing, parse_usage
from tokentax.providers.usage import SideUsage
from tokentax.table.records import Call, Diagnostic, Run, Tags

_PROBED_FIELDS = 32
_ADVISOR = "unnamed advisor"
"""Stands for the model of an advisor, which the library does not record."""


class PydanticAiReader(Reader[Run]):
    """A record is a message, or an object with messages in a field. A history that is saved again counts once."""

    title = "Pydantic AI messages"

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._conversations: list[_Conversation] = []
        self._by_id: dict[str, _Conversation] = {}
        self._by_message: dict[Hashable, _Conversation] = {}
        self._current: _Conversation | None = None
        self._line: int | None = None
        self._on_line = 0
        """How many messages the last line has had. An array on one line comes an item at a time."""

    @staticmethod
    def recognises(record: Record) -> bool:
        return bool(_messages_in(record))

    @staticmethod
    def place_of(record: Record) -> Place:
        if not _is_message(record):
            return "either"
        kinds = {fields_of(part).get("part_kind") for part in record["parts"]}
        return "later" if kinds.isdisjoint(("system-prompt", "user-prompt")) else "either"

    def feed(self, record: Record, line: int | None) -> None:
        messages = _messages_in(record)
        if not messages:
            raise ValueError("not a Pydantic AI message: it needs kind and parts")
        labels, tags = Labels(), tags_of()
        if not _is_message(record):
            labels = labels_of(record)
            tags = tags_of({"tags": record.get("tags")}, parties_in(record), record.get("metadata"))
            self._current = None
        elif line != self._line:
            if self._on_line > 1:
                self._current = None
            self._line, self._on_line = line, 0
        self._on_line += 1
        for number, message in enumerate(messages, 1):
            with skip_if_malformed(f"message {number}", self.path, line, self.diagnostics):
                self._add(message, labels, tags, line)

    def finish(self) -> list[Run]:
        return [conversation.builder.build() for conversation in self._conversations]

    def _add(self, message: Record, labels: Labels, tags: Tags, line: int | None) -> None:
        key = _key(message)
        run_id = labels.run_id or name_in(message, "conversation_id")
        if key in self._by_message:
            self._current = self._by_message[key]
            self._current.repeat(key)
            return
        conversation = self._current = self._conversation_for(message, run_id, line)
        conversation.add(message, key, tags, line)
        conversation.builder.label(labels)
        if key:
            self._by_message[key] = conversation

    def _conversation_for(self, message: Record, run_id: str | None, line: int | None) -> "_Conversation":
        """Return the conversation that a new message goes on with. Older versions name none."""
        if run_id in self._by_id:
            return self._by_id[run_id]
        opens = any(fields_of(part).get("part_kind") == "system-prompt" for part in message["parts"][:1])
        if self._current and not (run_id or opens):
            return self._current
        name = run_id or PurePath(self.path).stem
        if self._conversations and not run_id:
            name += f"#{len(self._conversations) + 1}"
        conversation = _Conversation(Run(name, "pydantic-ai", self.path, line), self.diagnostics)
        self._conversations.append(conversation)
        if run_id:
            self._by_id[run_id] = conversation
        return conversation


class _Conversation:
    """Translates the messages of one conversation into events."""

    def __init__(self, run: Run, diagnostics: list[Diagnostic]) -> None:
        self.builder = RunBuilder(run)
        self._is_repeating = False
        """The last message was one that it had already."""
        self._diagnostics = diagnostics
        self._last_reply: Hashable = None
        self._repeated_last_reply = False

    def repeat(self, key: Hashable) -> None:
        """Take a message that an earlier save of the history had too."""
        self._is_repeating = True
        self._repeated_last_reply |= key == self._last_reply

    def add(self, message: Record, key: Hashable, tags: Tags, line: int | None) -> None:
        if self._is_repeating and self._last_reply and not self._repeated_last_reply:
            self.builder.add(Reset("rewind"))
        self._is_repeating = self._repeated_last_reply = False
        if message["kind"] == "response":
            self._add_response(message, tags, line)
            self._last_reply = key
            return
        if message.get("instructions") and not self.builder.run.system_chars:
            self.builder.add(system_text(text_of(message["instructions"])))
        for part in map(fields_of, message["parts"]):
            if part.get("part_kind") == "compaction":
                self.builder.add(Reset("compaction"))
            self.builder.add(*_inputs(part))

    def _add_response(self, message: Record, tags: Tags, line: int | None) -> None:
        path = self.builder.run.path
        response = parse_billing(pydantic_ai.billed_fields(message), _request(message))
        with skip_if_malformed("the content of a reply", path, line, self._diagnostics):
            response = replace(response, message=pydantic_ai.parse_reply(message))
        reply = response.message
        if response.receipt.incomplete and not response.model and not is_rule_turn(reply.tool_calls):
            self.builder.add(harness_text(reply.text))  # The application wrote it.
            return
        call = _call(message, response, path, line)
        call = replace(call, tags=merge_tags(tags_of(message.get("metadata")), tags))
        side_calls = [replace(side, tags=call.tags) for side in side_calls_of(call, _side_usage(message))]
        self.builder.add(*map(Reply, side_calls), Reply(call, exact=not call.estimated))
        if reply.compaction:
            self.builder.add(Reset("compaction"))
        if reply.reasoning:
            self.builder.update(carries_reasoning=True)


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("kind") not in ("request", "response"):
        return False
    parts = value.get("parts")
    return isinstance(parts, list) and (not parts or "part_kind" in fields_of(parts[0]))


def _messages_in(record: Record) -> list[Any]:
    """Return the record itself if it is a message, or else the messages in its fields, which may be JSON text."""
    if _is_message(record):
        return [record]
    messages: list[Any] = []
    for value in islice(record.values(), _PROBED_FIELDS):
        if isinstance(value, str) and value.startswith("[") and '"part_kind"' in value:
            value = decoded(value)
        if isinstance(value, list) and value and _is_message(value[0]):
            messages += value
    return messages


def _key(message: Record) -> Hashable:
    """Return what a message has in every save of its history, whatever is trimmed from it. None if it has no time."""
    if message["kind"] == "response":
        return _response_key(message)
    for part in map(fields_of, reversed(message["parts"])):
        time = timestamp(part.get("timestamp"))
        if time:
            content = part.get("tool_call_id") or text_of(part.get("content"))
            return time, name_in(message, "conversation_id"), hash(str(content))
    return None


def _response_key(message: Record) -> str | None:
    """Return an id for a response that does not rest on the provider's alone, which may be missing or a counter."""
    time = timestamp(message.get("timestamp"))
    name = name_in(message, "provider_response_id", "vendor_id")
    if not time and may_be_counter(name or ""):
        return None
    usage = pydantic_ai.usage_fields(object_in(message, "usage"))
    last = fields_of(message["parts"][-1]) if message["parts"] and may_be_counter(name or "") else {}
    ending = str(last.get("tool_call_id") or last.get("content"))
    checksum = zlib.crc32(ending.encode("utf-8", "replace"))
    return f"pydantic-ai:{name}:{time}:{usage['prompt_tokens']}:{usage['completion_tokens']}:{checksum}"


def _inputs(part: Fields) -> list[Input]:
    """Return the events for a part of a request."""
    kind, content, time = part.get("part_kind"), part.get("content"), timestamp(part.get("timestamp"))
    if kind == "system-prompt":
        return [system_text(text_of(content))]
    if kind == "user-prompt":
        return message_inputs(_user_message(content), time)
    if kind == "tool-return" or (kind == "retry-prompt" and part.get("tool_name")):
        failed = kind == "retry-prompt" or part.get("outcome") not in (None, "success")
        return [tool_output(str(part.get("tool_call_id") or ""), content, failed, time=time)]
    return [harness_text(text_of(content), time)] if content else []


def _user_message(content: Any) -> Message:
    message = Message("user")
    for item in listed(content):
        text = item if isinstance(item, str) else fields_of(item).get("content")
        if isinstance(text, str):
            message.add_text(text)
        elif fields_of(item).get("kind") != "cache-point":
            message.media += 1
    return message


def _request(message: Record) -> Record:
    """Return what a response shows of its request. The name of a model follows its provider's, as in `openai:gpt-5`."""
    provider = message.get("provider_name")
    model = (name_in(message, "model_id") or "").removeprefix(f"{provider}:")
    return {"model": model, "url": message.get("provider_url"), "provider": provider}


def _call(message: Record, response: Response, path: str, line: int | None) -> Call:
    """Return the call. What the provider charged beats the cost that the library worked out."""
    call = response_call(response, path, line)
    time = timestamp(message.get("timestamp"))
    call_id = _response_key(message) if may_be_counter(call.id or "") else call.id
    cost = call.logged_cost_usd
    if not cost and not response.receipt.free:
        cost = cost_in(object_in(message, "usage"))
    duration = wait_s(timestamp(message.get("request_timestamp")), time)
    return replace(call, id=call_id, time=time, duration_s=duration, logged_cost_usd=cost)


def _side_usage(message: Record) -> list[SideUsage]:
    """Return the attempts before a response and the advice in it, which its counts leave out."""
    found: list[SideUsage] = []
    for attempt in map(fields_of, listed(message.get("failed_attempts"))):
        usage = parse_usage(pydantic_ai.usage_fields(object_in(attempt, "usage")))
        if usage.input_tokens:
            found.append(SideUsage(len(found), "retry", name_in(attempt, "model_name"), usage))
    details = object_in(object_in(message, "usage"), "details")
    advised = {name.removeprefix("advisor_"): value for name, value in details.items() if name.startswith("advisor_")}
    if advised:
        found.append(SideUsage(len(found), "advisor", _ADVISOR, anthropic.parse_usage(advised)))
    return found
