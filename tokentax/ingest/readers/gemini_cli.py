"""Gemini CLI chats: one JSON document, or a header followed by messages and edits to the history."""

import re
from pathlib import PurePath
from typing import Any, NamedTuple

from tokentax.engine.output import text_of
from tokentax.ingest.build import new_action, set_result
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.dialogue import Dialogue
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Reader, Record
from tokentax.providers.fields import count
from tokentax.table.records import Usage

_INJECTED = ("<session_context>", "<system_note>", "<hook_context>", "System: Please continue", "I ran the following")
_DIRECTORY = re.compile(r"(?:Workspace Directories:\*\*\n +- |working in the directory: )([^\n]+)")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,4})$", re.MULTILINE)
_DID_NOT_EXIT = re.compile(r"^(?:Signal|Error): (?!\(none\))|^Exit Code: \(none\)", re.MULTILINE)
_SHELL = "run_shell_command"


class _Rewrite(NamedTuple):
    """The history was cut back or replaced."""

    lost_calls: bool
    rewound: bool


class _Chat:
    """A session's messages by id. Every update to a message logs the whole of it again, so the last copy wins."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.events: dict[str | int, Call | str | _Rewrite] = {}
        self.last_reply: str | None = None
        self.tools_done: dict[object, float] = {}
        """For each reply, when the last of its tools finished."""
        self.calls_before: dict[str, str | None] = {}

    def rewrite(self, lost_calls: bool, rewound: bool) -> None:
        self.events[len(self.events)] = _Rewrite(lost_calls, rewound)

    def to_run(self) -> Run:
        dialogue = Dialogue(self.run)
        previous: Call | None = None  # The call just before this event, if there is nothing between them.
        for key, event in self.events.items():
            if isinstance(event, str):
                dialogue.say(event)
                dialogue.time = None
            elif isinstance(event, _Rewrite):
                if event.rewound:
                    dialogue.retract()
                if event.lost_calls:
                    dialogue.restart()
            elif event.usage == Usage() and not event.actions:  # Written by the harness in the model's voice.
                continue
            elif event.usage == Usage() and previous and not previous.actions:  # The tool calls of the reply before.
                previous.actions, dialogue.time = event.actions, self.tools_done.get(key)
                continue
            else:
                dialogue.add(event)
                dialogue.time = self.tools_done.get(key)
            previous = event if isinstance(event, Call) else None
        return self.run


class GeminiCliReader(Reader[Run]):
    title = "Gemini CLI chats"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._chats = [_Chat(Run(PurePath(self.path).stem, "gemini-cli", self.path, carries_reasoning=True))]

    @staticmethod
    def recognises(record: Record) -> bool:
        if record.get("type") == "gemini":
            return "id" in record or "tokens" in record
        return ("projectHash" in record and "sessionId" in record) or (len(record) == 1 and "$set" in record)

    def feed(self, record: Record, line: int | None) -> None:
        if "projectHash" in record:
            self._open(record, line)
            self._messages(record.get("messages") or [], line)
        elif "$rewindTo" in record:
            chat = self._chats[-1]
            kept = chat.calls_before.get(str(record["$rewindTo"]))
            chat.rewrite(lost_calls=kept != chat.last_reply, rewound=True)
            chat.last_reply = kept
        elif "$set" in record:
            if "messages" in record["$set"]:
                self._replace_history(record["$set"]["messages"], line)
        else:
            self._message(record, line)

    def finish(self) -> list[Run]:
        return [run for run in map(_Chat.to_run, self._chats) if run.calls]

    def _open(self, header: Record, line: int | None) -> None:
        run = Run(str(header["sessionId"]), "gemini-cli", self.path, line, carries_reasoning=True)
        folders = PurePath(self.path).parent.parts
        if header.get("kind") == "subagent" and folders[-2:-1] == ("chats",):
            run.parent_id, folders = folders[-1], folders[:-1]
        run.project = folders[-2] if len(folders) > 1 and folders[-1] == "chats" else None
        self._chats.append(_Chat(run))

    def _replace_history(self, messages: list[Record], line: int | None) -> None:
        """Dropped messages stay billed. Those that are new and hold no usage were made up by compression."""
        chat = self._chats[-1]
        ids = [str(message["id"]) for message in messages]
        new = [message for key, message in zip(ids, messages, strict=True) if key not in chat.calls_before]
        if chat.last_reply is not None and chat.last_reply not in ids:
            chat.rewrite(lost_calls=True, rewound=False)
            if any("<state_snapshot>" in _text(message.get("content")) for message in new):
                self.note(line, "the call that compressed the history is not logged, and is not in the bill")
        opening = chat.last_reply is None
        self._messages([m for m in new if m.get("tokens") or (opening and m.get("type") == "user")], line)

    def _messages(self, messages: list[Record], line: int | None) -> None:
        for position, message in enumerate(messages, 1):
            with skip_if_malformed(f"message {position}", self.path, line, self.diagnostics):
                self._message(message, line)

    def _message(self, message: Record, line: int | None) -> None:
        kind, chat = message.get("type"), self._chats[-1]
        if kind not in ("user", "gemini"):
            return
        key = str(message.get("id") or f"#{len(chat.calls_before)}")
        if kind == "user":
            self._user(key, _parts(message.get("content")))
        else:
            call, earlier = self._call(key, message, line), chat.events.get(key)
            if isinstance(earlier, Call) and call.usage == Usage():
                call.usage = earlier.usage
            chat.events[key] = call
        if key not in chat.calls_before:
            chat.calls_before[key] = chat.last_reply
            chat.last_reply = key if kind == "gemini" else chat.last_reply

    def _user(self, key: str, parts: list[Record]) -> None:
        chat = self._chats[-1]
        if any("functionResponse" in part for part in parts):
            reply = chat.events.get(chat.last_reply or "")
            for action in reply.actions if isinstance(reply, Call) else ():
                if action.result is None:
                    _set_result(action, parts, None)
            return
        text = _text(parts)
        if text.startswith("<session_context>") and (directory := _DIRECTORY.search(text)):
            chat.run.project = directory[1]
        if said := _text([part for part in parts if not part.get("text", "").lstrip().startswith(_INJECTED)]):
            chat.events[key] = said

    def _call(self, key: str, message: Record, line: int | None) -> Call:
        time = timestamp(message.get("timestamp"))
        name = unique_id(key) or f"{self._chats[-1].run.id}:{key}:{time}"
        call = Call(
            self.path,
            line,
            id=f"gemini-cli:{name}",
            model=str(message["model"]) if message.get("model") else None,
            usage=_usage(message.get("tokens") or {}),
            time=time,
        )
        with skip_if_malformed("the content of a reply", self.path, line, self.diagnostics):
            call.text = _text(message.get("content"))
            call.actions = [_action(request) for request in message.get("toolCalls") or ()]
            times = (timestamp(request.get("timestamp")) or 0 for request in message.get("toolCalls") or ())
            self._chats[-1].tools_done[key] = max(times, default=0)
        return call


def _usage(tokens: Record) -> Usage:
    """`input` includes the cache, but `output` leaves out the thoughts."""
    thoughts = count(tokens.get("thoughts"))
    prompt, output = count(tokens.get("input")) + count(tokens.get("tool")), count(tokens.get("output")) + thoughts
    return Usage(prompt, output, count(tokens.get("cached")), reasoning_tokens=thoughts)


def _parts(content: Any) -> list[Record]:
    parts = content if isinstance(content, list) else [content or ""]
    return [{"text": part} if isinstance(part, str) else part for part in parts]


def _text(content: Any) -> str:
    return "\n".join(part["text"] for part in _parts(content) if part.get("text") and not part.get("thought"))


def _action(request: Record) -> Action:
    action = new_action(request.get("id"), request.get("name"), request.get("args"))
    _set_result(action, _parts(request.get("result")), request.get("status"))
    return action


def _set_result(action: Action, parts: list[Record], status: object) -> None:
    """The parts may also hold the results of the reply's other actions."""
    failed = status in ("error", "cancelled")
    responses = (part["functionResponse"] for part in parts if "functionResponse" in part)
    own = next((response for response in responses if response.get("id", action.id) == action.id), None)
    if own is None:
        if failed or _text(parts):
            set_result(action, _text(parts), failed)
        return
    body = own.get("response") or {}
    text = text_of(body.get("error") or body.get("output", body))
    failed = failed or bool(body.get("error"))
    set_result(action, text, failed, _exit_code(text, failed) if action.tool == _SHELL else None)


def _exit_code(text: str, failed: bool) -> int | None:
    """The code follows the output. Recent versions leave out a 0."""
    tail = text[-300:]
    if codes := _EXIT_CODE.findall(tail):
        return int(codes[-1])
    ran = text.removeprefix("<untrusted_context>").lstrip().startswith("Output: ")
    return 0 if ran and not failed and not _DID_NOT_EXIT.search(tail) else None
