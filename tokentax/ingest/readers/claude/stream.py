"""What `claude -p` and the Agent SDK print with `--output-format stream-json` or `json`."""

from collections import defaultdict
from functools import partial
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from tokentax.ingest.drafts import Run
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers.claude.conversation import Conversation
from tokentax.ingest.readers.claude.lines import line_of
from tokentax.ingest.readers.claude.totals import Logged, Result, continues, result_of, settle
from tokentax.table.records import Diagnostic, ToolDefinition
from tokentax.tokens import CHARS_PER_TOKEN


class Session(Struct):
    """One file's share of a session, before its calls are reconciled with its totals."""

    main: Run
    model: str | None = None
    subagents: list[Run] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)


class _Stream:
    """The lines of one session. Subagents are told apart by the tool call that started them."""

    def __init__(self, run: Run) -> None:
        self.session = Session(run)
        self._conversations: dict[str | None, Conversation] = {None: Conversation(run, partial_output=True)}
        self._taken: dict[str | None, int] = defaultdict(int)
        self._streaming: dict[str | None, str] = {}
        self._final: set[str | None] = set()
        self._results: dict[str, Result] = {}

    def conversation(self, agent: str | None, line: int | None) -> Conversation:
        if agent not in self._conversations:
            main = self.session.main
            run = Run(f"{main.id}/{agent}", main.harness, main.path, line, parent_id=main.id, project=main.project)
            run.carries_reasoning = True
            self._conversations[agent] = Conversation(run, partial_output=True)
        return self._conversations[agent]

    def start(self, record: Record) -> None:
        tools = tuple(ToolDefinition(name) for name in record.get("tools") or () if isinstance(name, str))
        model, project = record.get("model"), record.get("cwd")
        self.session.main.tools = tools
        self.session.main.project = project if isinstance(project, str) else None
        self.session.model = model if isinstance(model, str) else None

    def add_event(self, agent: str | None, event: dict[str, Any], line: int | None) -> None:
        """With `--include-partial-messages`, the provider's own events give each reply's final usage."""
        if event.get("type") == "message_start":
            self._streaming[agent] = str(event["message"]["id"])
        elif event.get("type") == "message_delta" and event.get("usage") and agent in self._streaming:
            self.conversation(agent, line).update_usage(self._streaming[agent], event["usage"])
            self._final.add(self._streaming[agent])

    def add_result(self, result: Result) -> None:
        if self._results.setdefault(result.id, result) is result:
            result.main, result.others = self._take_calls()

    def finish(self) -> tuple[Session, list[Logged]]:
        """The session, and the calls with an open output count that no result covers."""
        main, others = self._take_calls()
        _, *self.session.subagents = [conversation.finish() for conversation in self._conversations.values()]
        self.session.results = list(self._results.values())
        return self.session, [found for found in main + others if found.chars]

    def _take_calls(self) -> tuple[list[Logged], list[Logged]]:
        main: list[Logged] = []
        others: list[Logged] = []
        for agent, conversation in self._conversations.items():
            for reply in conversation.replies[self._taken[agent] :]:
                chars = 0 if reply.call.id in self._final else max(1, reply.chars)
                (others if agent else main).append(Logged(reply.call, chars))
                others += map(Logged, reply.side_calls)
            self._taken[agent] = len(conversation.replies)
        return main, others


class StreamReader(Reader[Session]):
    title = "Claude Code stream-json and json output"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._session = path
        self._streams: dict[str, _Stream] = {}

    @staticmethod
    def recognises(record: Record) -> bool:
        if "sessionId" in record:
            return False
        kind = record.get("type")
        if "session_id" not in record and "parent_tool_use_id" not in record:
            opens = kind == "system" and record.get("subtype") == "init" and "tools" in record
            return opens or (kind == "result" and "subtype" in record and "usage" in record)
        if kind in ("assistant", "user"):
            return isinstance(record.get("message"), dict)
        return kind in ("stream_event", "rate_limit_event") or (kind in ("system", "result") and "subtype" in record)

    def feed(self, record: Record, line: int | None) -> None:
        kind = record.get("type")
        if kind not in ("assistant", "user", "system", "stream_event", "result"):
            return
        session = self._session = str(record.get("session_id") or self._session)
        if session not in self._streams:
            self._streams[session] = _Stream(Run(session, "claude-stream", self.path, line, carries_reasoning=True))
        stream, agent = self._streams[session], str(record.get("parent_tool_use_id") or "") or None
        if kind == "result":
            stream.add_result(result_of(record, session, line))
        elif kind == "stream_event":
            stream.add_event(agent, record["event"], line)
        elif record.get("subtype") == "init":
            stream.start(record)
        elif kind != "system" or record.get("subtype") == "compact_boundary":
            stream.conversation(agent, line).add(line_of(record, partial(self.skip, line)), line)

    def finish(self) -> list[Session]:
        sessions = []
        for stream in self._streams.values():
            session, uncovered = stream.finish()
            sessions.append(session)
            for call, chars in uncovered:
                output = max(call.usage.output_tokens, chars // CHARS_PER_TOKEN)
                call.usage, call.estimated = replace(call.usage, output_tokens=output), True
            if uncovered:
                self.note(uncovered[0].call.line, "no result line follows, so output tokens from here on are estimated")
        return sessions

    @classmethod
    def combine(cls, parts: list[Session], diagnostics: list[Diagnostic]) -> list[Run]:
        """A resumed session's totals may include those of another file."""
        results: dict[str, list[Result]] = defaultdict(list)
        for session in parts:
            results[session.main.id] += session.results
        for session in parts:
            _settle(session, results[session.main.id])
        runs = (run for session in parts for run in (session.main, *session.subagents))
        return [run for run in runs if run.calls or run.side_calls]


def _settle(session: Session, known: list[Result]) -> None:
    if not session.results:
        return
    own = {result.id for result in session.results}
    carried = (result for result in known if result.id not in own and continues(session.results[0], result))
    before = max(carried, key=lambda result: result.total.input_tokens, default=None)
    group: list[Result] = []
    for result in session.results:
        if group and not continues(result, group[-1]):
            settle(session.main, session.model, group, before)
            group, before = [], None
        group.append(result)
    settle(session.main, session.model, group, before)
