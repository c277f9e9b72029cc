"""Claude Code's transcripts: `~/.claude/projects/<project>/<session>.jsonl` and the subagent files beside them."""

from collections import defaultdict
from functools import partial

import msgspec

from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers.claude.conversation import Conversation
from tokentax.ingest.readers.claude.lines import Line, line_of
from tokentax.providers.fields import number
from tokentax.table.records import Diagnostic

_MESSAGES = ("assistant", "user")
_EVENTS = ("attachment", "progress", "system", "cost-state")
_BOOKKEEPING = {
    "agent-name": "sessionId",
    "ai-title": "sessionId",
    "api-request": "sessionId",
    "api-request-blob": "sessionId",
    "api-request-route": "sessionId",
    "api-request-shape": "sessionId",
    "custom-title": "sessionId",
    "file-history-snapshot": "messageId",
    "last-prompt": "sessionId",
    "permission-mode": "sessionId",
    "queue-operation": "sessionId",
    "summary": "leafUuid",
    "worktree-state": "sessionId",
}


class TranscriptReader(Reader[Run]):
    title = "Claude Code transcripts"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._decode = msgspec.json.Decoder(Line).decode
        self._session = path
        self._conversations: dict[tuple[str, str | None], Conversation] = {}
        self._sidechain_of: dict[str | None, str] = {}

    @staticmethod
    def recognises(record: Record) -> bool:
        kind, message = record.get("type"), record.get("message")
        if kind in _MESSAGES:
            linked = "sessionId" in record or "parentUuid" in record or "requestId" in record
            return linked and isinstance(message, dict) and ("content" in message or "usage" in message)
        if kind in _EVENTS:
            return "sessionId" in record and "parentUuid" in record and "isSidechain" in record
        return isinstance(kind, str) and kind in _BOOKKEEPING and _BOOKKEEPING[kind] in record

    def feed(self, record: Record, line: int | None) -> None:
        if record.get("type") in _MESSAGES + _EVENTS:
            self._add(line_of(record, partial(self.skip, line)), line)

    def feed_raw(self, raw: bytes, line: int) -> bool:
        try:
            entry = self._decode(raw)
        except (ValueError, RecursionError, msgspec.MsgspecError):
            return False
        if entry.session_id and entry.uuid and (entry.type in _MESSAGES or entry.type in _EVENTS):
            self._add(entry, line)
            return True
        return entry.type in _BOOKKEEPING

    def finish(self) -> list[Run]:
        return [found.finish() for found in self._conversations.values() if found.replies]

    @classmethod
    def combine(cls, parts: list[Run], diagnostics: list[Diagnostic]) -> list[Run]:
        """A subagent may be logged twice, in its own file and in part within its parent's. Make one run of both."""
        copies = defaultdict(list)
        for run in parts:
            if run.parent_id:
                copies[run.id].append(run)
        return [run for run in parts if not run.parent_id] + [_joined(runs) for runs in copies.values()]

    def _add(self, entry: Line, line: int | None) -> None:
        self._session = entry.session_id or self._session
        agent = (entry.agent_id or self._sidechain(entry)) if entry.is_sidechain else None
        conversation = self._conversation(agent, entry, line)
        conversation.add(entry, line)
        if entry.type == "cost-state":  # A running total, which includes subagents and calls that have no line.
            conversation.run.logged_cost_usd = number(entry.total_cost_usd)
        nested = entry.data
        if nested and nested.type == "agent_progress" and isinstance(nested.message, Line):
            nested.message.timestamp = nested.message.timestamp or entry.timestamp
            self._conversation(nested.agent_id or "agent", entry, line).add(nested.message, line)

    def _sidechain(self, entry: Line) -> str:
        """Early versions gave subagents no id, so each is named after its first line."""
        root = self._sidechain_of.get(entry.parent_uuid) or entry.uuid or "sidechain"
        if entry.uuid:
            self._sidechain_of[entry.uuid] = root
        return root

    def _conversation(self, agent: str | None, entry: Line, line: int | None) -> Conversation:
        session = self._session
        found = self._conversations.get((session, agent))
        if found is None:
            run = Run(session, "claude-code", self.path, line, carries_reasoning=True)
            if agent:
                run.id, run.parent_id = f"{session}/{agent}", session
            found = self._conversations[session, agent] = Conversation(run)
        found.run.project = found.run.project or entry.cwd
        return found


def _joined(copies: list[Run]) -> Run:
    if len(copies) == 1:
        return copies[0]
    copies.sort(key=lambda run: -sum(1 + bool(call.text) for call in run.calls))
    fullest = copies[0]
    calls: dict[object, Call] = {}
    for run in copies:
        for index, call in enumerate(run.calls):
            kept = calls.setdefault(call.id or index, call)
            if (not call.estimated, call.usage.output_tokens) > (not kept.estimated, kept.usage.output_tokens):
                kept.usage, kept.estimated, kept.cache_logged = call.usage, call.estimated, call.cache_logged
    in_order = len(calls) == len(fullest.calls)
    fullest.calls = fullest.calls if in_order else sorted(calls.values(), key=lambda call: call.time or 0)
    fullest.side_calls = [call for run in copies for call in run.side_calls]
    return fullest
