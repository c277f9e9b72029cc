"""pi sessions: a header, then entries that form a tree through `parentId`."""

from pathlib import PurePath
from typing import Any

from tokentax.engine.output import text_of
from tokentax.ingest.build import add_blocks, set_system, timestamp
from tokentax.ingest.dialogue import Dialogue, unique_id
from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.reader import Reader, Record
from tokentax.providers.fields import count, number
from tokentax.table.records import Usage

_SUMMARIES = ("compaction", "branch_summary")
_STREAM_EVENTS = ("message_start", "message_update", "message_end", "turn_end")


class PiReader(Reader[Run]):
    """Every branch was billed, so a run holds all of them, and a change of branch starts a new context."""

    title = "pi sessions"
    _model: str | None
    _last_entry: str | None

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._runs: list[Run] = []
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

    def feed(self, record: Record, line: int | None) -> None:
        kind = record.get("type")
        if kind == "session":
            self._open(str(record["id"]), str(record.get("cwd") or ""), line)
            return
        self._follow_branch(record)
        if kind in ("message", "message_end"):  # `--mode json` prints a message several times, and whole at its end.
            self._message(record, record["message"], line)
        elif record.get("usage") and kind not in _STREAM_EVENTS:
            self._side_call(record, record, "compaction" if kind in _SUMMARIES else str(record.get("kind", kind)), line)
        elif kind in _SUMMARIES and not record.get("fromHook"):
            self.note(line, "the call that wrote this summary has no logged usage and is not in the bill")
        if kind == "compaction":
            self._dialogue.restart()
        elif kind == "model_change":
            self._model = str(record["modelId"])
        if "id" in record:
            self._last_entry = str(record["id"])
            self._calls_up_to[self._last_entry] = len(self._dialogue.run.calls)

    def finish(self) -> list[Run]:
        return [run for run in self._runs if run.calls or run.side_calls]

    def _open(self, session_id: str, project: str | None, line: int | None) -> None:
        self._runs.append(Run(session_id, "pi", self.path, line, project=project or None, carries_reasoning=True))
        self._dialogue = Dialogue(self._runs[-1])
        self._model = None
        self._last_entry = None
        self._calls_up_to: dict[str | None, int] = {None: 0}

    def _follow_branch(self, entry: Record) -> None:
        parent = entry.get("parentId", self._last_entry)
        if parent != self._last_entry and parent in self._calls_up_to:
            self._dialogue.retract()
            if self._calls_up_to[parent] != len(self._dialogue.run.calls):
                self._dialogue.restart()

    def _message(self, entry: Record, message: Record, line: int | None) -> None:
        role = message["role"]
        if role == "assistant":
            self._reply(entry, message, line)
        elif role == "user":
            self._dialogue.say(text_of(message["content"] or ""))
        elif role == "system" and not self._dialogue.run.system:
            set_system(self._dialogue.run, text_of(message.get("content")))
        elif role == "toolResult":
            if action := self._dialogue.awaiting(message["toolCallId"]):
                failed = message.get("isError") is True
                # The shell tool flags every exit but 0, and then ends its text with the code.
                exit_code = 0 if action.tool == "bash" and not failed else None
                self._dialogue.answer(action, message.get("content") or "", failed, exit_code)
            if message.get("usage"):
                self._side_call(entry, message, "tool", line)

    def _reply(self, entry: Record, message: Record, line: int | None) -> None:
        call = self._call(entry, message, line)
        add_blocks(call, message.get("content"), "toolCall", self.diagnostics)
        started = timestamp(message.get("timestamp"))
        if call.time and started and started < call.time:
            call.duration_s = call.time - started
        self._model = call.model
        if call.usage == Usage() and not (call.text or call.actions):
            if message.get("stopReason") == "aborted":
                self.note(line, "a request was interrupted before it logged any usage, and is not in the bill")
        elif message.get("stopReason") == "error":  # pi leaves a failed reply out of later prompts.
            call.purpose, call.text, call.actions = "retry", "", []
            if call.usage != Usage():
                self._dialogue.run.side_calls.append(call)
            else:
                self.note(line, "a request failed before it logged any usage, and is not in the bill")
        else:
            self._dialogue.add(call)

    def _side_call(self, entry: Record, source: Record, purpose: str, line: int | None) -> None:
        call = self._call(entry, source, line)
        call.purpose = purpose
        if call.usage != Usage():
            self._dialogue.run.side_calls.append(call)

    def _call(self, entry: Record, source: Record, line: int | None) -> Call:
        usage = source.get("usage") or {}
        model = source.get("responseModel") or source.get("model") or self._model
        time = timestamp(entry.get("timestamp") or source.get("timestamp"))
        # Entry ids have only eight digits, and a fork copies them with their times.
        entry_id = f"pi:{entry['id']}:{time:.3f}" if time and "id" in entry else None
        return Call(
            self.path,
            line,
            id=unique_id(source.get("responseId")) or entry_id,
            model=str(model) if model else None,
            usage=_usage(usage),
            logged_cost_usd=number((usage.get("cost") or {}).get("total")) or None,
            time=time,
        )


def _usage(usage: Record) -> Usage:
    fresh, output = count(usage.get("input")), count(usage.get("output"))
    read, write = count(usage.get("cacheRead")), count(usage.get("cacheWrite"))
    if read <= fresh and count(usage.get("totalTokens")) == fresh + output:  # Some builds left reads in `input`.
        fresh -= read
    long_write, reasoning = min(write, count(usage.get("cacheWrite1h"))), min(output, count(usage.get("reasoning")))
    return Usage(fresh + read + write, output, read, write, long_write, reasoning)
