"""Gemini CLI chats: one JSON document, or a header followed by messages and edits to the history.

They lack the cost, the system prompt, the tools and the compression call. Checked against recorded JSONL logs. From
documentation or source alone: the single document, and subagents.
"""

import re
from pathlib import PurePath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.building.estimates import sized_by_length
from tokentax.ingest.building.events import HarnessText, Input, Reply, Reset, ToolOutput, tool_output, user_role_text
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import text_or_none, timestamp
from tokentax.ingest.gemini_shell import shell_output
from tokentax.ingest.reader import Place, Reader, Record
from tokentax.ingest.redaction import is_redacted
from tokentax.providers.fields import count
from tokentax.table.records import Action, Call, Diagnostic, Run, Usage

_INJECTED = ("<session_context>", "<system_note>", "<hook_context>", "System: Please continue", "I ran the following")
_DIRECTORY = re.compile(r"(?:Workspace Directories:\*\*\n +- |working in the directory: )([^\n]+)")


class GeminiCliReader(Reader[Run]):
    """Reads Gemini CLI's chats. Messages that were rewound or compressed away stay in the bill."""

    title = "Gemini CLI chats"

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._chat = _Chat(Run(PurePath(path).stem, "gemini-cli", path, carries_reasoning=True))
        self._chats = [self._chat]

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") == "gemini":
            return "id" in record or "tokens" in record
        return ("projectHash" in record and "sessionId" in record) or (len(record) == 1 and "$set" in record)

    @staticmethod
    def place_of(record: Record) -> Place:
        return "first" if "projectHash" in record else "later"

    def feed(self, record: Record, line: int | None) -> None:
        if "projectHash" in record:
            self._open(record, line)
            self._add_messages(record.get("messages") or [], line)
        elif "$rewindTo" in record:
            self._chat.rewind_to(str(record["$rewindTo"]))
        elif "$set" in record:
            if "messages" in record["$set"]:
                self._replace_history(record["$set"]["messages"], line)
        else:
            self._add_message(record, line)

    def finish(self) -> list[Run]:
        return [chat.build() for chat in self._chats]

    def _open(self, header: Record, line: int | None) -> None:
        """Start a chat. Its file is in `PROJECT/chats/`, or for a subagent in `PROJECT/chats/PARENT/`."""
        run = Run(str(header["sessionId"]), "gemini-cli", self.path, line, carries_reasoning=True)
        folder = PurePath(self.path).parent
        if header.get("kind") == "subagent" and folder.parent.name == "chats":
            run = replace(run, parent_id=folder.name)
            folder = folder.parent
        if folder.name == "chats":
            run = replace(run, project=folder.parent.name or None)
        self._chat = _Chat(run)
        self._chats.append(self._chat)

    def _replace_history(self, messages: list[Record], line: int | None) -> None:
        """Take the billed messages of a new history. Those that are new and hold no usage come from compression."""
        chat = self._chat
        keys = [_key_of(message) for message in messages]
        new = [message for message in messages if _key_of(message) not in chat.reply_before]
        if chat.last_reply is not None and chat.last_reply not in keys:
            summarised = any("<state_snapshot>" in _text(message.get("content")) for message in new)
            chat.add_reset(Reset("compaction", summarised=summarised))
            if summarised:
                self.note(line, "the call that compressed the history is not logged, and is not in the bill")
        real = []
        for message in new:
            opens_chat = chat.last_reply is None and message.get("type") == "user"
            if message.get("tokens") or opens_chat:
                real.append(message)
        self._add_messages(real, line)

    def _add_messages(self, messages: list[Record], line: int | None) -> None:
        for position, message in enumerate(messages, 1):
            with skip_if_malformed(f"message {position}", self.path, line, self.diagnostics):
                self._add_message(message, line)

    def _add_message(self, message: Record, line: int | None) -> None:
        key = _key_of(message) if message.get("id") else f"#{len(self._chat.reply_before)}"
        if message.get("type") == "user":
            self._chat.add_user_message(key, _parts(message.get("content")))
        elif message.get("type") == "gemini":
            self._chat.add_model_message(key, self._model_message(key, message, line))

    def _model_message(self, key: str, message: Record, line: int | None) -> "_ModelMessage":
        time = timestamp(message.get("timestamp"))
        name = unique_id(message.get("id")) or f"{self._chat.run.id}:{key}:{time}"
        call = Call(
            self.path,
            line,
            id=f"gemini-cli:{name}",
            model=text_or_none(message.get("model")),
            usage=_usage(message.get("tokens") or {}),
            time=time,
        )
        parsed = _ModelMessage(call)
        with skip_if_malformed("the content of a reply", self.path, line, self.diagnostics):
            parsed.call = replace(call, text=_text(message.get("content")))
            for request in message.get("toolCalls") or ():
                parsed.add_tool_call(request)
        return parsed


class _ModelMessage(Struct):
    """A message in the model's voice, with the results of its tool calls."""

    call: Call
    outputs: dict[Action, ToolOutput] = {}
    tools_done: float = 0
    """When the last of its tools finished. 0 if the log does not say."""

    def add_tool_call(self, request: Record) -> None:
        action = new_action(request.get("id"), request.get("name"), request.get("args"))
        self.call = replace(self.call, actions=(*self.call.actions, action))
        self.add_result(action, _parts(request.get("result")), request.get("status"))
        self.tools_done = max(self.tools_done, timestamp(request.get("timestamp")) or 0)

    def add_result(self, action: Action, parts: list[Record], status: object = None) -> None:
        """Keep the action's result, if the parts hold it."""
        output = _output(action, parts, failed=status in ("error", "cancelled"))
        if output:
            self.outputs[action] = sized_by_length(output)


class _Chat:
    """A session's messages by id. Every update to a message logs the whole of it again, in place of the last."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.last_reply: str | None = None
        self.reply_before: dict[str, str | None] = {}
        """For each message's id, that of the latest reply when it was first logged."""
        self._entries: dict[str | int, _ModelMessage | list[Input] | Reset] = {}

    def add_reset(self, reset: Reset) -> None:
        self._entries[len(self._entries)] = reset

    def rewind_to(self, key: str) -> None:
        """Take back a message and all after it. If there was a reply among them, this is a rewind."""
        kept_reply = self.reply_before.get(key)
        self.add_reset(Reset("rewind" if kept_reply != self.last_reply else None, retracts=True))
        self.last_reply = kept_reply

    def add_model_message(self, key: str, message: _ModelMessage) -> None:
        earlier = self._entries.get(key)
        if isinstance(earlier, _ModelMessage) and message.call.usage == Usage():
            message.call = replace(message.call, usage=earlier.call.usage)
        self._entries[key] = message
        if key not in self.reply_before:
            self.reply_before[key] = self.last_reply
            self.last_reply = key

    def add_user_message(self, key: str, parts: list[Record]) -> None:
        """Take the results of the last reply's tool calls, or else what a person and the harness said."""
        if any("functionResponse" in part for part in parts):
            self._add_results(parts)
        else:
            self._add_user_text(key, parts)
        self.reply_before.setdefault(key, self.last_reply)

    def build(self) -> Run:
        """Return the run that the latest copy of each message adds up to."""
        builder = RunBuilder(self.run)
        previous: Reply | None = None  # The reply just before this entry, if there is nothing between them.
        for entry in self._entries.values():
            if isinstance(entry, _ModelMessage):
                previous = _add_reply(builder, entry, previous)
                continue
            if isinstance(entry, Reset):
                builder.add(entry)
            else:
                builder.add(*entry)
            previous = None
        return builder.build()

    def _add_results(self, parts: list[Record]) -> None:
        reply = self._entries.get(self.last_reply or "")
        if isinstance(reply, _ModelMessage):
            results = [part for part in parts if "functionResponse" in part]
            for place, action in enumerate(reply.call.actions):
                if action not in reply.outputs:
                    reply.add_result(action, results[place:] if is_redacted(action.id) else parts)

    def _add_user_text(self, key: str, parts: list[Record]) -> None:
        text = _text(parts)
        directory = text.startswith("<session_context>") and _DIRECTORY.search(text)
        if directory:
            self.run = replace(self.run, project=directory[1])
        said = _text([part for part in parts if not part.get("text", "").lstrip().startswith(_INJECTED)])
        if said:
            self._entries[key] = user_role_text(said)


def _add_reply(builder: RunBuilder, message: _ModelMessage, previous: Reply | None) -> Reply | None:
    """Add a message's events, and return the reply that is now the last."""
    call = message.call
    has_usage = call.usage != Usage()
    if not has_usage and not call.actions:  # Written by the harness in the model's voice.
        return previous
    if not has_usage and previous and not previous.call.actions:  # The tool calls of the reply before.
        reply = previous
        reply.update(actions=call.actions)
    else:
        reply = Reply(call)
        builder.add(reply)
    builder.add(*message.outputs.values())
    if message.tools_done:
        builder.add(HarnessText("", 0, time=message.tools_done))
    return reply


def _key_of(message: Record) -> str:
    """Return what the copies of a message share: its id, or if that was redacted, its time and its opening."""
    own_id = str(message["id"])
    if is_redacted(own_id):
        return f"{message.get('type')} {message.get('timestamp')} {str(message.get('content'))[:100]}"
    return own_id


def _usage(tokens: Record) -> Usage:
    """Return a message's usage. `input` includes the cache, but `output` leaves out the thoughts."""
    thoughts = count(tokens.get("thoughts"))
    prompt = count(tokens.get("input")) + count(tokens.get("tool"))
    output = count(tokens.get("output")) + thoughts
    return Usage(prompt, output, count(tokens.get("cached")), reasoning_tokens=thoughts)


def _parts(content: Any) -> list[Record]:
    """Return content as a list of parts. It may be one part, and a part may be a bare string."""
    if not isinstance(content, list):
        content = [content or ""]
    return [{"text": part} if isinstance(part, str) else part for part in content]


def _text(content: Any) -> str:
    """Return the text of some content, less the model's thoughts."""
    return "\n".join(part["text"] for part in _parts(content) if part.get("text") and not part.get("thought"))


def _output(action: Action, parts: list[Record], failed: bool) -> ToolOutput | None:
    """Return an action's result. The parts may also hold the results of the reply's other actions."""
    for part in parts:
        if "functionResponse" in part and part["functionResponse"].get("id", action.id) == action.id:
            body = part["functionResponse"].get("response") or {}
            content = body.get("error") or body.get("output", body)
            return shell_output(action, action.tool, content, failed or bool(body.get("error")))
    text = _text(parts)
    if failed or text:
        return tool_output(action, text, failed)
    return None
