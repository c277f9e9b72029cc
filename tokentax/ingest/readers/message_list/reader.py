"""Sort a file's records into conversations."""

from pathlib import PurePath
from typing import Any

from tokentax.ingest.build import apply_labels
from tokentax.ingest.drafts import Run
from tokentax.ingest.errors import MALFORMED
from tokentax.ingest.estimates import Estimator
from tokentax.ingest.fields import labels_of, with_metadata
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers.message_list.documents import Document, Settings, documents, holds_conversation, is_message
from tokentax.ingest.readers.message_list.transcript import Transcript
from tokentax.providers.fields import name_in
from tokentax.providers.parse import assemble_stream, is_response, is_stream_event, parse_message
from tokentax.table.records import Diagnostic

_MAX_OPEN_STREAMS = 64


class MessageListReader(Reader[Run]):
    """A record is a whole conversation, a collection of them, one message, one response or a piece of a stream."""

    title = "OpenAI or Anthropic message lists, and responses without requests"
    joins_files = True
    message_key = "role"

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._estimator = Estimator()
        self._runs: list[Run] = []
        self._by_id: dict[str | None, Transcript] = {}
        self._current: Transcript | None = None
        self._last_document: Document | None = None
        self._responded = False
        self._streams: dict[str | None, tuple[int | None, list[Record]]] = {}
        """The first line and the events of each open stream. Only Chat Completions chunks name theirs."""

    @staticmethod
    def recognises(record: Record) -> bool:
        return is_message(record) or is_response(record) or is_stream_event(record) or holds_conversation(record)

    @staticmethod
    def interrupts(record: Record) -> bool:
        """Harnesses' bookkeeping lines have a type, and may hold a copy of the history."""
        return "type" not in record or is_response(record) or is_stream_event(record)

    def feed(self, record: Record, line: int | None) -> None:
        if is_stream_event(record):
            self._event(record, line)
        elif is_message(record) or is_response(record) or parse_message(record).role != "other":
            self._end_streams()
            self._message(record, line)
        elif holds_conversation(record):
            self._end_streams()
            for document in documents(record):
                nested = document.fields is not record and document.messages
                self._document(document, self.line_of(document.messages[0], line) if nested else line)
        elif record.get("error"):
            self.note(line, "a failed request, which has no usage")
        elif transcript := self._by_id.get((labels := labels_of(record)).run_id):
            apply_labels(transcript.run, labels)

    def finish(self) -> list[Run]:
        self._end_streams()
        for run in self._runs:
            if not run.calls and not run.side_calls:
                self.skip(run.line, f"run {run.id} has no reply from a model")
        return [run for run in self._runs if run.calls or run.side_calls]

    @classmethod
    def combine(cls, parts: list[Run], diagnostics: list[Diagnostic]) -> list[Run]:
        """Forget any id that was given to prompts of different sizes, since it identifies nothing."""
        calls = [call for run in parts for call in run.billed_calls() if call.id]
        sizes = {call.id: call.usage.input_tokens for call in calls}
        placeholders = {call.id for call in calls if sizes[call.id] != call.usage.input_tokens}
        for call in calls:
            if call.id in placeholders:
                call.id = None
        return parts

    def _open(self, name: str | None, settings: Settings, line: int | None) -> Transcript:
        number = f"#{len(self._runs) + 1}" if self._runs else ""
        self._runs.append(Run(name or PurePath(self.path).stem + number, "messages", self.path, line))
        self._current = Transcript(self._runs[-1], settings, self._estimator, self.diagnostics)
        return self._current

    def _message(self, record: Record, line: int | None) -> None:
        labels = labels_of(record)
        transcript = self._by_id.get(labels.run_id) if labels.run_id else self._current
        if self._last_document and not is_response(record):
            transcript = self._last_document = None
        if transcript is None or (not labels.run_id and transcript.restarts(record)):
            transcript = self._open(labels.run_id, Settings(), line)
        transcript.add(record, line)
        if record.get("role") != "tool":  # There, `success` is the tool's.
            apply_labels(transcript.run, labels)
        self._by_id[labels.run_id] = self._current = transcript
        self._responded = True

    def _document(self, document: Document, line: int | None) -> None:
        labels = labels_of(document.fields)
        transcript, start = self._current, self._already_read(document)
        if transcript is None or not start:
            transcript = self._open(labels.run_id or _name(document.fields, labels.task), document.settings, line)
        self._last_document, self._responded = document, False
        self._by_id[labels.run_id] = transcript
        for number, message in enumerate(document.messages[start:], start + 1):
            try:
                transcript.add(message, self.line_of(message, line))
            except MALFORMED as error:
                self.skip(self.line_of(message, line), f"message {number} of run {transcript.run.id}: {error}")
        apply_labels(transcript.run, labels)
        transcript.share_totals(with_metadata(document.fields))

    def _already_read(self, document: Document) -> int:
        """How many messages repeat the record before, in logs that save the whole history after every step."""
        last, messages = self._last_document, document.messages
        if last is None or _identity(last.fields) != _identity(document.fields):
            return 0
        known = len(last.messages)
        if known >= len(messages) or messages[:known] != last.messages:
            return 0
        while self._responded and known < len(messages) and parse_message(messages[known]).role == "assistant":
            known += 1
        return known

    def _event(self, event: Record, line: int | None) -> None:
        name = name_in(event, "id")
        if event.get("type") in ("message_start", "response.created"):
            self._end_streams()
        elif name not in self._streams and len(self._streams) == _MAX_OPEN_STREAMS:
            self._end_stream(next(iter(self._streams)))
        if name or event.get("type") or event.get("choices"):
            self._streams.setdefault(name, (line, []))[1].append(event)
        if event.get("type") == "response.completed" or (name and event.get("usage") and not event.get("choices")):
            self._end_stream(name)

    def _end_streams(self) -> None:
        for name in list(self._streams):
            self._end_stream(name)

    def _end_stream(self, name: str | None) -> None:
        line, events = self._streams.pop(name)
        try:
            if is_response(response := assemble_stream(events)):
                self._message(response, line)
            else:
                self.skip(line, "a stream whose start is missing")
        except MALFORMED as error:
            self.skip(line, f"a damaged stream: {error}")


def _name(fields: Record, task: str | None) -> str | None:
    trial = name_in(fields, "trial")
    return name_in(fields, "id") or (f"task-{task}-trial-{trial}" if task and trial else None)


def _identity(fields: Record) -> tuple[Any, ...]:
    labels = labels_of(fields)
    return labels.run_id, labels.task, fields.get("id"), fields.get("trial")
