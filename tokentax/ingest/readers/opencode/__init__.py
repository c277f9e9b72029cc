"""OpenCode 1.x and 2.x: exports, printed events, the SQLite store, and the JSON files that came before it."""

import sqlite3
from typing import Any

from tokentax.ingest.drafts import Run
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers.opencode.parts import Item, Message, parse_message, parse_part, parse_session
from tokentax.ingest.readers.opencode.runs import join
from tokentax.ingest.readers.opencode.store import read_store
from tokentax.table.records import Diagnostic


class OpenCodeReader(Reader[Item]):
    title = "OpenCode exports, stores and `run --format json` events"
    joins_files = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._items: list[Item | None] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        if "sessionID" in record:
            return "part" in record or ("role" in record or "messageID" in record)
        first = record["messages"][:1] if "info" in record and isinstance(record.get("messages"), list) else []
        if any(isinstance(message, dict) and "info" in message and "parts" in message for message in first):
            return True
        return _is_session(record.get("info") if "messages" in record else record)

    def feed(self, record: Record, line: int | None) -> None:
        if not self.recognises(record):
            return
        if "messages" in record:
            self._export(record["info"], record["messages"], line)
        elif "part" in record:
            self._event(record, line)
        else:
            parse = parse_part if "messageID" in record else parse_message if "role" in record else parse_session
            self._items.append(parse(record, self.path, line))

    def finish(self) -> list[Item]:
        return [item for item in self._items if item]

    @classmethod
    def combine(cls, parts: list[Item], diagnostics: list[Diagnostic]) -> list[Run]:
        return join(parts, diagnostics)

    @classmethod
    def read_database(
        cls, connection: sqlite3.Connection, path: str, diagnostics: list[Diagnostic]
    ) -> list[Item] | None:
        return read_store(connection, path, diagnostics)

    def _event(self, event: Record, line: int | None) -> None:
        """`opencode run --format json` prints the parts of replies, but not their messages, and so no model."""
        part = parse_part(event["part"], self.path, line)
        time = timestamp(event.get("timestamp"))
        reply = Message(part.message_id, str(event["sessionID"]), self.path, line, "assistant", created=time)
        self._items += [reply, part]

    def _export(self, info: Record, messages: list[Record], line: int | None) -> None:
        self._items.append(parse_session(info, self.path, line))
        for position, message in enumerate(messages, 1):
            with skip_if_malformed(f"message {position}", self.path, line, self.diagnostics):
                own = {"sessionID": info["id"]} | message.get("info", message)
                owners = {"sessionID": info["id"], "messageID": own["id"]}
                parts = [
                    parse_part(part | owners | {"id": part.get("id") or f"{n:06}"}, self.path, line)
                    for n, part in enumerate(message.get("parts", ()))
                ]
                self._items += [parse_message(own, self.path, line), *parts]


def _is_session(info: object) -> bool:
    return isinstance(info, dict) and str(info.get("id")).startswith("ses_") and isinstance(info.get("time"), dict)
