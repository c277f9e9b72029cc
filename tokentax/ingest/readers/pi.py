"""pi sessions: a header, then entries that form a tree through `parentId`.

Some builds of March 2026 counted reasoning twice, which the log does not reveal.

Checked against recorded logs of version 3. From documentation or source alone: the other versions.
"""

from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import with_blocks
from tokentax.ingest.building.events import Reply, Reset, system_text, tool_output, user_role_text
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.fields import elapsed_s, text_or_none, timestamp
from tokentax.ingest.reader import Place, Reader, Record
from tokentax.ingest.redaction import logged_id
from tokentax.providers.fields import count, name_in, number
from tokentax.providers.servers import routed_name
from tokentax.table.records import Call, Run, Usage

_SUMMARIES = ("compaction", "branch_summary")
_STREAM_EVENTS = ("message_start", "message_update", "message_end", "turn_end")


class PiReader(Reader[Run]):
    """Reads pi's sessions. Every branch was billed, so a run holds all of them, and a change of branch is a rewind."""

    title = "pi sessions"
    _model: str | None
    _provider: str | None
    _last_entry: str | None

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._builders: list[RunBuilder] = []
        self._open(PurePath(self.path).stem, None, None)

    @staticmethod
    def recognises(record: Record) -> bool:
        kind, message = record.get("type"), record.get("message")
        if kind == "session":
            return "id" in record and "timestamp" in record and "createdAt" not in record
        if kind == "message":
            return isinstance(message, dict) and ("role" in message or "timestamp" in message)
        if kind in _STREAM_EVENTS:
            return isinstance(message, dict) and "timestamp" in message
        return (kind == "compaction" and "tokensBefore" in record) or (kind == "agent_end" and "messages" in record)

    @staticmethod
    def place_of(record: Record) -> Place:
        return "first" if record.get("type") == "session" else "later"

    def feed(self, record: Record, line: int | None) -> None:
        kind = record.get("type")
        if kind == "session":
            self._open(str(record["id"]), text_or_none(record.get("cwd")), line)
            return
        self._follow_branch(record)
        if kind in ("message", "message_end"):  # `--mode json` prints a message several times, and whole at its end.
            self._message(record, record["message"], line)
        elif record.get("usage") and kind not in _STREAM_EVENTS:
            purpose = "compaction" if kind in _SUMMARIES else str(record.get("kind", kind))
            self._side_call(self._call(record, record, line), purpose)
        elif kind in _SUMMARIES and not record.get("fromHook"):
            self.note(line, "the call that wrote this summary has no logged usage and is not in the bill")
        if kind == "compaction":
            self._builder.add(Reset("compaction", summarised=not record.get("fromHook")))
        elif kind == "model_change":
            self._model = str(record["modelId"])
            self._provider = name_in(record, "provider")
        if "id" in record:
            self._last_entry = str(record["id"])
            self._reply_above[self._last_entry] = self._last_reply

    def finish(self) -> list[Run]:
        return [builder.build() for builder in self._builders]

    def _open(self, session_id: str, project: str | None, line: int | None) -> None:
        run = Run(session_id, "pi", self.path, line, project=project, carries_reasoning=True)
        self._builder = RunBuilder(run)
        self._builders.append(self._builder)
        self._model = self._provider = None
        self._last_entry = None
        self._last_reply: Reply | None = None
        self._reply_above: dict[str | None, Reply | None] = {None: None}
        """For each entry's id, the latest reply when it was written."""

    def _follow_branch(self, entry: Record) -> None:
        """Take back what the user said on another branch. If that branch had a reply too, this is a rewind."""
        parent = entry.get("parentId", self._last_entry)
        if parent != self._last_entry and parent in self._reply_above:
            lost_calls = self._reply_above[parent] is not self._last_reply
            self._builder.add(Reset("rewind" if lost_calls else None, retracts=True))

    def _message(self, entry: Record, message: Record, line: int | None) -> None:
        role = message["role"]
        if role == "assistant":
            self._reply(entry, message, line)
        elif role == "user":
            self._builder.add(*user_role_text(text_of(message["content"] or "")))
        elif role == "system":
            self._builder.add(system_text(text_of(message.get("content"))))
        elif role == "toolResult":
            self._result(message)
            if message.get("usage"):
                self._side_call(self._call(entry, message, line), "tool")

    def _result(self, message: Record) -> None:
        call_id, failed = str(message["toolCallId"] or ""), message.get("isError") is True
        asked = self._last_reply.call.actions if self._last_reply else ()
        from_shell = any(action.id == call_id and action.tool == "bash" for action in asked)
        # The shell tool flags every exit but 0, and then ends its text with the code.
        exit_code = 0 if from_shell and not failed else None
        self._builder.add(tool_output(call_id, message.get("content") or "", failed, exit_code))

    def _reply(self, entry: Record, message: Record, line: int | None) -> None:
        bare = self._call(entry, message, line)
        bare = replace(bare, duration_s=elapsed_s(timestamp(message.get("timestamp")), bare.time))
        call = with_blocks(bare, message.get("content"), "toolCall", self.diagnostics)
        self._model = call.model
        has_usage = call.usage != Usage()
        if not (has_usage or call.text or call.actions):
            if message.get("stopReason") == "aborted":
                self.note(line, "a request was interrupted before it logged any usage, and is not in the bill")
        elif message.get("stopReason") != "error":
            self._last_reply = Reply(call)
            self._builder.add(self._last_reply)
        elif has_usage:  # pi leaves a failed reply out of later prompts.
            self._side_call(bare, "retry")
        else:
            self.note(line, "a request failed before it logged any usage, and is not in the bill")

    def _side_call(self, call: Call, purpose: str) -> None:
        if call.usage != Usage():
            self._builder.add(Reply(replace(call, purpose=purpose)))

    def _call(self, entry: Record, source: Record, line: int | None) -> Call:
        usage = source.get("usage") or {}
        self._provider = name_in(source, "provider") or self._provider
        model = name_in(source, "responseModel", "model") or self._model
        time = timestamp(entry.get("timestamp") or source.get("timestamp"))
        # Entry ids have only eight digits, and a fork copies them with their times.
        entry_id = f"pi:{entry['id']}:{time:.3f}" if time and logged_id(entry.get("id")) else None
        return Call(
            self.path,
            line,
            id=unique_id(source.get("responseId")) or entry_id,
            model=model,
            usage=_usage(usage),
            logged_cost_usd=number((usage.get("cost") or {}).get("total")) or None,
            time=time,
            requested_model=routed_name(self._provider, name_in(source, "model") or model),
        )


def _usage(usage: Record) -> Usage:
    fresh, output = count(usage.get("input")), count(usage.get("output"))
    read, write = count(usage.get("cacheRead")), count(usage.get("cacheWrite"))
    if read <= fresh and count(usage.get("totalTokens")) == fresh + output:  # Some builds left reads in `input`.
        fresh -= read
    long_write, reasoning = min(write, count(usage.get("cacheWrite1h"))), min(output, count(usage.get("reasoning")))
    return Usage(fresh + read + write, output, read, write, long_write, reasoning)
