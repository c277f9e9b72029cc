"""DeepSeek Harness sessions, format versions 0 to 4: a header, then events."""

import re
from collections.abc import Hashable
from pathlib import PurePath
from typing import Any, NamedTuple

from tokentax.engine.output import text_of
from tokentax.ingest.build import add_blocks, set_system
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.dialogue import Dialogue
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Reader, Record
from tokentax.providers.fields import count
from tokentax.providers.parse import tool_definitions
from tokentax.table.records import Diagnostic, Usage

_EVENT_FAMILIES = ("agent/", "assistant/", "compaction/", "request/", "session/", "system/", "tool/", "user/")
_VERSION_IN_NAME = re.compile(r"\.v(\d{1,3})\.jsonl")
_SHELLS = ("bash", "pwsh")
_EXIT_CODE = re.compile(r"\[exit code: (-?\d{1,4})\]\s*\Z")
_DID_NOT_EXIT = re.compile(r"^\[(?:timed out|killed)", re.MULTILINE)


class _Generation(NamedTuple):
    """One file's copy of a session. A migration writes a new file and leaves the old one."""

    session: Hashable
    version: int
    run: Run


class _Session:
    """Folds one session's events into a run."""

    def __init__(self, header: Record, path: str, line: int | None, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics = diagnostics
        name, self._created = str(header["id"]), timestamp(header["createdAt"])
        named = _VERSION_IN_NAME.search(PurePath(path).name)
        self._version = count(header.get("version", named and named[1]))
        self._seed_length = count(header.get("seedLength"))
        self._key = unique_id(name) or (name, self._created, PurePath(path).parent.name)
        self._run = Run(name, "deepseek-harness", path, line, carries_reasoning=True)
        self._run.project = str(header["cwd"]) if header.get("cwd") else None
        if header.get("origin") == "subagent" and header.get("parentSession"):
            self._run.parent_id = str(header["parentSession"])
        self._dialogue = Dialogue(self._run)
        self._model: str | None = None
        self._started: float | None = None
        self._streamed: Call | None = None  # Usage from a stream that no message has claimed yet.
        self._stream_ended = False

    def feed(self, event: Record, line: int | None) -> None:
        kind, data = event.get("type"), event.get("data")
        if kind in ("request/header", "system/message"):
            self._configure(data)
        elif self._seed_length and count(event.get("seq", self._seed_length)) < self._seed_length:
            return  # A fork's copy of its parent's history.
        elif kind == "session/end-seed" and data and data.get("inherited") is True:
            self._run.calls, self._run.side_calls, self._streamed = [], [], None
            self._dialogue = Dialogue(self._run)
        elif isinstance(event.get("surfaceOp"), dict):  # It replaces earlier messages with a summary or a stub.
            self._dialogue.restart()
        elif kind in _HANDLERS:
            _HANDLERS[kind](self, event, line)

    def close(self) -> _Generation:
        self._drop_stream()
        return _Generation(self._key, self._version, self._run)

    def _configure(self, data: Any) -> None:
        header = data.get("header") or {}
        self._model = (header.get("config") or {}).get("model") or self._model
        self._run.tools = tool_definitions(header.get("tools")) or self._run.tools
        if (system := header.get("system") or data.get("message", {}).get("content")) and not self._run.system:
            set_system(self._run, text_of(system))
            self._dialogue.inject(text_of(system))

    def _step_start(self, event: Record, line: int | None) -> None:
        self._drop_stream()
        self._started = timestamp(event.get("time"))

    def _user(self, event: Record, line: int | None) -> None:
        text = text_of(event["data"]["content"] or "")
        if event["data"]["source"]["kind"] == "user":
            self._dialogue.say(text)
        else:
            self._dialogue.inject(text)

    def _chunk(self, event: Record, line: int | None) -> None:
        """Versions 0 and 1 log each chunk of a stream. A failed try shows only here."""
        chunk = event["data"]["chunk"]
        if self._stream_ended:
            self._drop_stream()
        if chunk["type"] == "usage":
            self._streamed = self._call(event, line, chunk["usage"], {})
        self._stream_ended = chunk["type"] == "finish"

    def _drop_stream(self) -> None:
        if self._streamed:
            self._add_side_call(self._streamed, "retry")
        self._streamed = None

    def _reply(self, event: Record, line: int | None) -> None:
        data = event["data"]
        message = data.get("message", data)  # The earliest logs have no wrapper.
        source = message.get("source") or message.get("provenance") or {}
        call = self._call(event, line, data.get("usage") or _streamed_usage(data), source)
        blocks = message.get("content") or []
        add_blocks(call, blocks, "tool-call", self._diagnostics)
        if self._streamed and call.usage == Usage():
            call.usage = self._streamed.usage
        self._streamed = None
        if call.time and self._started and self._started < call.time:
            call.duration_s = call.time - self._started
        message_id = unique_id(message.get("id"))
        call.id = f"dsh:{message_id}" if message_id else self._numbered(f"call-{len(self._run.calls)}")
        if blocks or call.usage != Usage():
            self._dialogue.add(call)

    def _attempt(self, event: Record, line: int | None) -> None:
        self._add_side_call(self._call(event, line, _streamed_usage(event["data"]), {}), "retry")

    def _compaction(self, event: Record, line: int | None) -> None:
        self._add_side_call(self._call(event, line, event["data"].get("usage") or {}, event["data"]), "compaction")
        self._dialogue.restart()

    def _result(self, event: Record, line: int | None) -> None:
        result = event["data"].get("message", event["data"])
        if "toolCallId" not in result and "callId" not in result:  # Up to version 3 it is the message's only block.
            result = result["content"][0]
        if action := self._dialogue.awaiting(result.get("toolCallId", result.get("callId"))):
            text, failed = text_of(result.get("content") or ""), result.get("isError") is True
            self._dialogue.answer(action, result.get("content") or "", failed, _exit_code(action, text, failed))

    def _add_side_call(self, call: Call, purpose: str) -> None:
        if call.usage != Usage():
            call.id, call.purpose = self._numbered(f"side-{len(self._run.side_calls)}"), purpose
            self._run.side_calls.append(call)

    def _numbered(self, position: str) -> str | None:
        return f"dsh:{self._run.id}:{self._created}:{position}" if unique_id(self._run.id) else None

    def _call(self, event: Record, line: int | None, usage: Record, source: Record) -> Call:
        model = source.get("model") or self._model
        time = timestamp(event.get("time")) or self._created
        return Call(self._run.path, line, model=str(model) if model else None, usage=_usage(usage), time=time)


_HANDLERS = {
    "step/start": _Session._step_start,
    "user/message": _Session._user,
    "assistant/chunk": _Session._chunk,
    "assistant/message": _Session._reply,
    "assistant/attempt": _Session._attempt,
    "compaction/summary": _Session._compaction,
    "tool/result": _Session._result,
}


class DeepSeekHarnessReader(Reader[_Generation]):
    title = "DeepSeek Harness sessions"
    joins_files = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._sessions: list[_Session] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind == "session":
            return "createdAt" in record and "id" in record
        return isinstance(kind, str) and kind.startswith(_EVENT_FAMILIES) and "data" in record

    def feed(self, record: Record, line: int | None) -> None:
        if record.get("type") == "session":
            self._sessions.append(_Session(record, self.path, line, self.diagnostics))
            return
        if not self._sessions:
            self._sessions.append(
                _Session({"id": PurePath(self.path).stem, "createdAt": None}, self.path, line, self.diagnostics)
            )
        self._sessions[-1].feed(record, line)

    def finish(self) -> list[_Generation]:
        return [session.close() for session in self._sessions]

    @classmethod
    def combine(cls, parts: list[_Generation], diagnostics: list[Diagnostic]) -> list[Run]:
        newest = {part.session: part.version for part in sorted(parts, key=lambda part: part.version)}
        current = (part.run for part in parts if part.version == newest[part.session])
        return [run for run in current if run.calls or run.side_calls]


def _usage(usage: Record) -> Usage:
    read, write = count(usage.get("cacheReadTokens")), count(usage.get("cacheWriteTokens"))
    output = count(usage.get("outputTokens"))
    reasoning = min(output, count(usage.get("reasoningTokens")))
    return Usage(count(usage.get("inputTokens")) + read + write, output, read, write, reasoning_tokens=reasoning)


def _streamed_usage(data: Record) -> Record:
    """From version 2, an event holds its own stream."""
    chunks = (item.get("chunk") or {} for item in reversed(data.get("stream") or ()))
    return next((chunk["usage"] for chunk in chunks if chunk.get("usage")), {})


def _exit_code(action: Action, text: str, failed: bool) -> int | None:
    """A shell's result names its code only if it is not 0, and is not flagged as an error even then."""
    if action.tool not in _SHELLS:
        return None
    if found := _EXIT_CODE.search(text[-200:]):
        return int(found[1])
    unfinished = failed or action.args.get("run_in_background") or _DID_NOT_EXIT.search(text[-200:])
    return None if unfinished else 0
