"""DeepSeek Harness sessions, format versions 0 to 4: a header, then events.

Failed tries and compactions are side calls. Checked against the maker's test recordings of version 0. From
documentation or source alone: versions 1 to 4, forks and compaction.
"""

import re
from collections.abc import Hashable
from pathlib import PurePath
from typing import Any, NamedTuple

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.engine.steps import asks_for_background
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import with_blocks
from tokentax.ingest.building.events import Reply, Reset, harness_text, system_text, tool_output, user_role_text
from tokentax.ingest.dedupe import fullest_copies, unique_id
from tokentax.ingest.fields import elapsed_s, text_or_none, timestamp
from tokentax.ingest.reader import Place, Reader, Record
from tokentax.providers.fields import count
from tokentax.providers.parse import tool_definitions
from tokentax.providers.servers import routed_name
from tokentax.table.records import Action, Call, Diagnostic, Run, Usage

_EVENT_FAMILIES = ("agent/", "assistant/", "compaction/", "request/", "session/", "system/", "tool/", "user/")
_VERSION_IN_NAME = re.compile(r"\.v(\d{1,3})\.jsonl")
_SHELLS = ("bash", "pwsh")
_EXIT_CODE = re.compile(r"\[exit code: (-?\d{1,4})\]\s*\Z")
_DID_NOT_EXIT = re.compile(r"^\[(?:timed out|killed)", re.MULTILINE)
_STATUS_CHARS = 200
"""How far from the end of a command's result its exit code may be."""


class _SessionCopy(NamedTuple):
    """One file's copy of a session. A migration writes a new file and leaves the old one."""

    session: Hashable
    version: int
    run: Run


class DeepSeekHarnessReader(Reader[_SessionCopy]):
    """Reads DeepSeek Harness's sessions, each in the highest format version that the files have of it."""

    title = "DeepSeek Harness sessions"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._sessions: list[_DeepSeekSession] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind == "session":
            return "createdAt" in record and "id" in record
        return isinstance(kind, str) and kind.startswith(_EVENT_FAMILIES) and "data" in record

    @staticmethod
    def place_of(record: Record) -> Place:
        return "first" if record.get("type") == "session" else "later"

    def feed(self, record: Record, line: int | None) -> None:
        if record.get("type") == "session":
            self._open(record, line)
            return
        if not self._sessions:
            self._open({"id": PurePath(self.path).stem, "createdAt": None}, line)
        self._sessions[-1].add(record, line)

    def finish(self) -> list[_SessionCopy]:
        return [session.finish() for session in self._sessions]

    @classmethod
    def combine(cls, parts: list[_SessionCopy], diagnostics: list[Diagnostic]) -> list[Run]:
        """Drop each session's older versions. Copies of its newest are counted once later, like any others."""
        newest = fullest_copies(parts, key=lambda part: part.session, rank=lambda part: part.version)
        versions = {part.session: part.version for part in newest}
        runs = [part.run for part in parts if part.version == versions[part.session]]
        return [run for run in runs if run.calls or run.side_calls]

    def _open(self, header: Record, line: int | None) -> None:
        self._sessions.append(_DeepSeekSession(header, self.path, line, self.diagnostics))


class _DeepSeekSession:
    """Translates one session's events."""

    def __init__(self, header: Record, path: str, line: int | None, diagnostics: list[Diagnostic]) -> None:
        name = str(header["id"])
        version_in_name = _VERSION_IN_NAME.search(PurePath(path).name)
        self._diagnostics = diagnostics
        self._created = timestamp(header["createdAt"])
        self._version = count(header.get("version", version_in_name and version_in_name[1]))
        self._seed_length = count(header.get("seedLength"))
        self._key = unique_id(name) or (name, self._created, PurePath(path).parent.name)
        self._model: str | None = None
        self._provider: object = None
        self._step_started: float | None = None
        self._stream_ended = False
        run = Run(name, "deepseek-harness", path, line, project=text_or_none(header.get("cwd")), carries_reasoning=True)
        if header.get("origin") == "subagent":
            run = replace(run, parent_id=text_or_none(header.get("parentSession")))
        self._begin(run)

    def add(self, event: Record, line: int | None) -> None:
        """Take the session's next event."""
        kind, data = event.get("type"), event.get("data")
        if not isinstance(kind, str | None):
            raise ValueError("the event's type is not a string")
        if kind in ("request/header", "system/message"):
            self._configure(data)
        elif self._seed_length and count(event.get("seq", self._seed_length)) < self._seed_length:
            return  # A fork's copy of its parent's history.
        elif kind == "session/end-seed" and data and data.get("inherited") is True:
            self._begin(self._builder.run)
        elif isinstance(event.get("surfaceOp"), dict):  # It replaces earlier messages with a summary or a stub.
            self._builder.add(Reset("compaction"))
        elif kind == "step/start":
            self._bill_unclaimed_stream()
            self._step_started = timestamp(event.get("time"))
        elif kind == "user/message":
            self._add_user_message(event["data"])
        elif kind == "assistant/chunk":
            self._add_chunk(event, line)
        elif kind == "assistant/message":
            self._add_reply(event, line)
        elif kind == "assistant/attempt":
            self._add_side_call(self._call(event, line, _streamed_usage(event["data"]), {}), "retry")
        elif kind == "compaction/summary":
            self._add_compaction(event, line)
        elif kind == "tool/result":
            self._add_result(event["data"])

    def finish(self) -> _SessionCopy:
        self._bill_unclaimed_stream()
        return _SessionCopy(self._key, self._version, self._builder.build())

    def _begin(self, run: Run) -> None:
        """Start the run's own history. Any calls so far were those of the session that it was forked from."""
        self._builder = RunBuilder(run)
        self._calls = 0
        self._side_calls = 0
        self._last_actions: tuple[Action, ...] = ()
        self._streamed: Call | None = None
        """Usage from a stream that no message has claimed yet."""

    def _configure(self, data: Any) -> None:
        header = data.get("header") or {}
        config = header.get("config") or {}
        self._model = config.get("model") or self._model
        self._provider = config.get("provider") or self._provider
        tools = tool_definitions(header.get("tools"))
        if tools:
            self._builder.update(tools=tools)
        system = header.get("system") or data.get("message", {}).get("content")
        if system and not self._builder.run.system:
            self._builder.add(system_text(text_of(system)))

    def _add_user_message(self, data: Record) -> None:
        text = text_of(data["content"] or "")
        if data["source"]["kind"] == "user":
            self._builder.add(*user_role_text(text))
        else:
            self._builder.add(harness_text(text))

    def _add_chunk(self, event: Record, line: int | None) -> None:
        """Keep a stream's usage. Versions 0 and 1 log each chunk, and a failed try shows only here."""
        chunk = event["data"]["chunk"]
        if self._stream_ended:
            self._bill_unclaimed_stream()
        if chunk["type"] == "usage":
            self._streamed = self._call(event, line, chunk["usage"], {})
        self._stream_ended = chunk["type"] == "finish"

    def _bill_unclaimed_stream(self) -> None:
        if self._streamed:
            self._add_side_call(self._streamed, "retry")
        self._streamed = None

    def _add_reply(self, event: Record, line: int | None) -> None:
        data = event["data"]
        message = data.get("message", data)  # The earliest logs have no wrapper.
        source = message.get("source") or message.get("provenance") or {}
        blocks = message.get("content") or []
        call = self._call(event, line, data.get("usage") or _streamed_usage(data), source)
        if self._streamed and call.usage == Usage():
            call = replace(call, usage=self._streamed.usage)
        self._streamed = None
        if not blocks and call.usage == Usage():
            return
        call = replace(call, duration_s=elapsed_s(self._step_started, call.time))
        message_id = unique_id(message.get("id"))
        call_id = f"dsh:{message_id}" if message_id else self._id_by_position(f"call-{self._calls}")
        call = with_blocks(replace(call, id=call_id), blocks, "tool-call", self._diagnostics)
        self._builder.add(Reply(call))
        self._calls += 1
        self._last_actions = call.actions

    def _add_compaction(self, event: Record, line: int | None) -> None:
        data = event["data"]
        self._add_side_call(self._call(event, line, data.get("usage") or {}, data), "compaction")
        self._builder.add(Reset("compaction"))

    def _add_result(self, data: Record) -> None:
        result = data.get("message", data)
        if "toolCallId" not in result and "callId" not in result:  # Up to version 3 it is the message's only block.
            result = result["content"][0]
        call_id = str(result.get("toolCallId", result.get("callId")) or "")
        content = result.get("content") or ""
        failed = result.get("isError") is True
        exit_code = None
        for action in self._last_actions:
            if action.tool in _SHELLS and call_id in (action.id, ""):
                exit_code = _exit_code(action, text_of(content), failed)
        self._builder.add(tool_output(call_id, content, failed, exit_code))

    def _add_side_call(self, call: Call, purpose: str) -> None:
        if call.usage != Usage():
            call_id = self._id_by_position(f"side-{self._side_calls}")
            self._builder.add(Reply(replace(call, id=call_id, purpose=purpose)))
            self._side_calls += 1

    def _id_by_position(self, position: str) -> str | None:
        """Return an id for a call that has none, if the session's own id is unique."""
        session_id = unique_id(self._builder.run.id)
        return session_id and f"dsh:{session_id}:{self._created}:{position}"

    def _call(self, event: Record, line: int | None, usage: Record, source: Record) -> Call:
        model = text_or_none(source.get("model") or self._model)
        time = timestamp(event.get("time")) or self._created
        routed = routed_name(source.get("provider") or self._provider, model)
        return Call(self._builder.run.path, line, model=model, usage=_usage(usage), time=time, requested_model=routed)


def _usage(usage: Record) -> Usage:
    """Return a call's usage. `inputTokens` leaves the cache out."""
    read = count(usage.get("cacheReadTokens"))
    write = count(usage.get("cacheWriteTokens"))
    output = count(usage.get("outputTokens"))
    reasoning = min(output, count(usage.get("reasoningTokens")))
    return Usage(count(usage.get("inputTokens")) + read + write, output, read, write, reasoning_tokens=reasoning)


def _streamed_usage(data: Record) -> Record:
    """Return the last usage in an event's own stream, which it holds from version 2."""
    for item in reversed(data.get("stream") or ()):
        usage: Record | None = (item.get("chunk") or {}).get("usage")
        if usage:
            return usage
    return {}


def _exit_code(action: Action, text: str, failed: bool) -> int | None:
    """Return a shell command's exit code. Its result names it only if it is not 0, and is not flagged even then."""
    tail = text[-_STATUS_CHARS:]
    printed = _EXIT_CODE.search(tail)
    if printed:
        return int(printed[1])
    if failed or asks_for_background(action.args) or _DID_NOT_EXIT.search(tail):
        return None
    return 0
