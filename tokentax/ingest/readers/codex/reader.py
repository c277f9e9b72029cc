"""One reader for both of Codex's formats, because a thread that is in both must be counted once."""

from tokentax.ingest.drafts import Run
from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers.codex.events import Events, join_events
from tokentax.ingest.readers.codex.forks import drop_inherited
from tokentax.ingest.readers.codex.items import REPLY_ITEMS, TOOL_OUTPUTS
from tokentax.ingest.readers.codex.rollout import Rollout, Thread, source_of
from tokentax.table.records import Diagnostic

_ROLLOUT_LINES = ("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record", "compacted")
_EVENTS = ("thread.started", "turn.started", "turn.completed", "turn.failed", "item.started", "item.completed")
_BARE_HEADER = {"id", "timestamp", "instructions", "git", "cwd", "model"}


class CodexReader(Reader[Thread | Events]):
    title = "Codex rollouts and `codex exec --json` events"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._rollouts: list[Rollout] = []
        self._events: list[Events] = []
        self._bare = False
        self._started = 0.0
        self._ancestors: set[str | None] = set()
        self._replayed: set[str] = set()

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind in _ROLLOUT_LINES:
            return isinstance(record.get("payload"), dict)
        if kind in _EVENTS:
            return "thread_id" in record or "item" in record or "usage" in record
        return _is_bare_header(record) or record.get("record_type") == "state"

    def feed(self, record: Record, line: int | None) -> None:
        kind = record.get("type")
        if kind == "session_meta":
            self._begin(record["payload"], timestamp(record.get("timestamp")) or 0, line)
        elif kind in _ROLLOUT_LINES:
            self._rollout(line).add(kind, record["payload"], record, line)
        elif kind in _EVENTS:
            if kind == "thread.started" or not self._events:
                thread = str(record.get("thread_id") or self.path)
                self._events.append(Events(Run(thread, "codex-exec", self.path, line, carries_reasoning=True)))
            self._events[-1].add(record, line)
        elif _is_bare_header(record) or (record.get("record_type") == "state" and not self._rollouts):
            self._rollouts.append(Rollout(record, self.path, line, bare=True))
            self._bare = True
        elif self._bare:
            self._rollout(line).add("response_item", record, {}, line)

    def keeps(self, record: Record) -> bool:
        """Only its header tells the first format from a plain message list."""
        return self._bare and record.get("type") in REPLY_ITEMS + TOOL_OUTPUTS and "usage" not in record

    def finish(self) -> list[Thread | Events]:
        threads = [rollout.finish() for rollout in self._rollouts]
        for thread in threads:
            if lost := thread.unbilled:
                replies = "1 reply" if len(lost) == 1 else f"{len(lost)} replies"
                self.note(lost[0].line, f"not counted: {replies} that ended before Codex logged any usage")
                thread.unbilled = []
        return [*threads, *self._events]

    @classmethod
    def combine(cls, parts: list[Thread | Events], diagnostics: list[Diagnostic]) -> list[Run]:
        threads = [part for part in parts if isinstance(part, Thread)]
        drop_inherited(threads)
        runs = [thread.run for thread in threads if thread.run.calls or thread.run.side_calls]
        logged = {run.id for run in runs}
        events = [part for part in parts if isinstance(part, Events) and part.run.id not in logged]
        return runs + [run for run in join_events(events) if run.calls]

    def _rollout(self, line: int | None) -> Rollout:
        if not self._rollouts:
            self._rollouts.append(Rollout({}, self.path, line))
        return self._rollouts[-1]

    def _begin(self, meta: Record, time: float, line: int | None) -> None:
        """A later header starts another thread, unless it is this one's again or a fork's copy of an ancestor's."""
        thread_id, (source, _) = str(meta.get("id")), source_of(meta)
        if self._rollouts:
            run = self._rollouts[-1].thread.run
            copied = not run.calls or (thread_id in self._replayed and time >= self._started)
            if thread_id == run.id or (thread_id in self._ancestors and copied):
                self._ancestors.add(source)
                self._replayed.add(thread_id)
                return
        self._rollouts.append(Rollout(meta, self.path, line))
        self._bare, self._started, self._ancestors, self._replayed = False, time, {source}, set()


def _is_bare_header(record: Record) -> bool:
    return "instructions" in record and "id" in record and "timestamp" in record and record.keys() <= _BARE_HEADER
