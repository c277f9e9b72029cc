"""One reader for both of Codex's formats, because a thread that is in both must be counted once."""

from collections.abc import Sequence

from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Place, Reader, Record
from tokentax.ingest.readers.codex.exec_events import ExecProcess, join_processes
from tokentax.ingest.readers.codex.items import REPLY_ITEMS, TOOL_OUTPUTS
from tokentax.ingest.readers.codex.rollout import Rollout
from tokentax.ingest.readers.codex.threads import CodexThread, own_runs, source_of
from tokentax.ingest.redaction import logged_id
from tokentax.table.records import Diagnostic, Run

_ROLLOUT_LINES = ("session_meta", "turn_context", "response_item", "event_msg", "token_usage_record", "compacted")
_EVENTS = ("thread.started", "turn.started", "turn.completed", "turn.failed", "item.started", "item.completed")
_BARE_HEADER = {"id", "timestamp", "instructions", "git", "cwd", "model"}

_Part = CodexThread | ExecProcess | Run


class CodexReader(Reader[_Part]):
    """Hands each line to the rollout or the `codex exec` process that it belongs to."""

    title = "Codex rollouts and `codex exec --json` events"
    joins_files = True
    superseded = (
        r"payload\.(info\.total|thread|turn)_token_usage\.[a-z_]+_tokens",  # A fork's starts from its ancestor's.
        r"payload\.info\.last_token_usage\.total_tokens",  # After an import, the size of the history.
        r"payload\.type=function_call",  # That of an interrupted reply gets a note.
    )

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._rollouts: list[Rollout] = []
        self._processes: list[ExecProcess] = []
        self._bare = False
        """Whether the current rollout is in the first format, whose items have no envelope."""
        self._started = 0.0
        self._ancestors: set[str | None] = set()
        """The threads that the current one descends from."""
        self._replayed: set[str] = set()
        """Those whose headers it has repeated."""

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind in _ROLLOUT_LINES:
            return isinstance(record.get("payload"), dict)
        if kind in _EVENTS:
            return "thread_id" in record or "item" in record or "usage" in record
        return _is_bare_header(record) or record.get("record_type") == "state"

    @staticmethod
    def place_of(record: Record) -> Place:
        if record.get("type") in ("session_meta", "thread.started"):
            return "either"  # A fork repeats its source's header, and a resumed thread its own.
        return "first" if _is_bare_header(record) else "later"

    def feed(self, record: Record, line: int | None) -> None:
        kind = record.get("type")
        if kind == "session_meta":
            self._begin(record["payload"], timestamp(record.get("timestamp")) or 0, line)
        elif kind in _ROLLOUT_LINES:
            self._rollout(line).add(kind, record["payload"], record, line)
        elif kind in _EVENTS:
            if kind == "thread.started" or not self._processes:
                thread = logged_id(record.get("thread_id")) or self.path
                self._processes.append(ExecProcess(Run(thread, "codex-exec", self.path, line, carries_reasoning=True)))
            self._processes[-1].add(record, line)
        elif _is_bare_header(record) or (record.get("record_type") == "state" and not self._rollouts):
            self._rollouts.append(Rollout(record, self.path, line, bare=True))
            self._bare = True
        elif self._bare:
            self._rollout(line).add("response_item", record, {}, line)

    def keeps(self, record: Record) -> bool:
        """Keep the items of the first format, which only its header tells from a plain message list."""
        return self._bare and record.get("type") in REPLY_ITEMS + TOOL_OUTPUTS and "usage" not in record

    def finish(self) -> list[_Part]:
        threads = []
        for rollout in self._rollouts:
            thread, left_out = rollout.finish()
            threads.append(thread)
            if rollout.imported:
                self.note(rollout.imported[0].call.line, "not counted: replies that were imported from another agent")
            if left_out:
                replies = "1 reply" if len(left_out) == 1 else f"{len(left_out)} replies"
                self.note(left_out[0].line, f"not counted: {replies} that ended before Codex logged any usage")
        return [*threads, *self._processes]

    @staticmethod
    def runs_within(parts: Sequence[_Part]) -> list[Run]:
        return [part.run for part in parts if isinstance(part, CodexThread)]

    @classmethod
    def combine(cls, parts: list[_Part], diagnostics: list[Diagnostic]) -> list[Run]:
        """Join both formats. A thread's rollout replaces its `codex exec` events."""
        threads = [part for part in parts if isinstance(part, CodexThread)]
        runs = [run for run in own_runs(threads) if run.calls or run.side_calls]
        logged = {run.id for run in runs}
        processes = [part for part in parts if isinstance(part, ExecProcess) and part.run.id not in logged]
        return runs + join_processes(processes)

    def _rollout(self, line: int | None) -> Rollout:
        """Return the current rollout, starting one if the file has had no header."""
        if not self._rollouts:
            self._rollouts.append(Rollout({}, self.path, line))
        return self._rollouts[-1]

    def _begin(self, meta: Record, time: float, line: int | None) -> None:
        """Start another thread, unless the header is this one's again or a fork's copy of an ancestor's."""
        thread_id = str(meta.get("id"))
        source, _ = source_of(meta)
        if self._rollouts:
            current = self._rollouts[-1]
            copied = not current.billed or (thread_id in self._replayed and time >= self._started)
            if thread_id == current.id or (thread_id in self._ancestors and copied):
                self._ancestors.add(source)
                self._replayed.add(thread_id)
                return
        self._rollouts.append(Rollout(meta, self.path, line))
        self._bare = False
        self._started = time
        self._ancestors = {source}
        self._replayed = set()


def _is_bare_header(record: Record) -> bool:
    return "instructions" in record and "id" in record and "timestamp" in record and record.keys() <= _BARE_HEADER
