"""Bounded forms of OpenCode's sessions, messages and parts, which it may keep in a file each."""

from typing import Literal, NamedTuple

from msgspec import Struct

from tokentax.engine.output import clip
from tokentax.ingest.build import new_action, set_result
from tokentax.ingest.drafts import Action
from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Record
from tokentax.providers.fields import count, number, object_in
from tokentax.table.records import Usage


class Charge(NamedTuple):
    """Tokens as they were logged, and their cost. `fresh` leaves the cache out."""

    fresh: int = 0
    output: int = 0
    reasoning: int = 0
    read: int = 0
    write: int = 0
    cost_usd: float = 0
    """0 where OpenCode has no price, as on a subscription."""
    output_has_reasoning: bool = False

    def usage(self) -> Usage:
        output = self.output + (0 if self.output_has_reasoning else self.reasoning)
        return Usage(self.fresh + self.read + self.write, output, self.read, self.write, 0, self.reasoning)

    def less(self, other: "Charge") -> "Charge":
        """What is left of a total. No count falls below 0."""
        fresh, output, reasoning, read, write = (max(0, a - b) for a, b in zip(self[:5], other[:5], strict=True))
        return Charge(fresh, output, reasoning, read, write, self.cost_usd - other.cost_usd)


class Text(NamedTuple):
    extract: str
    chars: int


Content = Text | Action | Charge
"""A charge ends a step, which is one call."""


class Session(Struct):
    id: str
    path: str
    line: int | None
    parent_id: str | None
    directory: str | None
    total: Charge
    counts_from: float
    """The total leaves out messages from before this time: those that a 2.x fork copied."""


class Message(Struct):
    id: str
    session_id: str
    path: str
    line: int | None
    role: Literal["user", "assistant", "compaction"]
    model: str | None = None
    created: float | None = None
    answered: float | None = None
    ended: float | None = None
    """When its tools had finished too."""
    charge: Charge = Charge()
    completed: bool = True
    """False for a compaction that left the history as it was."""
    content: list[Content] | None = None
    """None in 1.x, where it is kept in parts."""


class Part(Struct):
    id: str
    message_id: str
    path: str
    line: int | None
    content: Content | None
    """None for the kinds that say nothing about calls."""
    tool_started: float | None = None


Item = Session | Message | Part


def parse_session(info: Record, path: str, line: int | None) -> Session:
    directory = info.get("directory") or (info.get("location") or {}).get("directory")
    forked = timestamp(info["time"].get("created")) if info.get("fork") else None
    total = _charge(info, old=False)
    return Session(str(info["id"]), path, line, _name(info.get("parentID")), _name(directory), total, forked or 0)


def parse_message(info: Record, path: str, line: int | None) -> Message | None:
    """A message of either generation. None for one that is neither a person's nor a model's."""
    old = "role" in info
    role = info["role" if old else "type"]
    if role not in ("user", "assistant", "compaction"):
        return None
    if role == "assistant" and info.get("summary") is True:
        role = "compaction"
    times = info.get("time") or {}
    message = Message(str(info["id"]), str(info["sessionID"]), path, line, role, charge=_charge(info, old))
    message.model = _name(info.get("modelID") or (info.get("model") or {}).get("id"))
    message.created, message.answered = timestamp(times.get("created")), timestamp(times.get("streamed"))
    message.ended = timestamp(times.get("completed"))
    message.completed = not info.get("error")
    if not old:
        blocks = [{"type": "text", "text": info["text"]}] if role == "user" else info.get("content") or ()
        message.content = [content for block in blocks if (content := _content(block))]
    return message


def parse_part(part: Record, path: str, line: int | None) -> Part:
    """A part of a 1.x message, or of a printed event."""
    key = part.get("partID") or part["id"]  # In the events of 2.x, a tool part's `id` is the tool call's.
    started = timestamp(object_in(object_in(part, "state"), "time").get("start"))
    return Part(str(key), str(part["messageID"]), path, line, _content(part), started)


def _name(value: object) -> str | None:
    return str(value) if value else None


def _charge(source: Record, old: bool) -> Charge:
    """Output included reasoning in early versions. `total` tells which it is, and is absent in the earliest and 2.x."""
    tokens = source.get("tokens") or {}
    cache = tokens.get("cache") or {}
    fresh, output, reasoning = (count(tokens.get(name)) for name in ("input", "output", "reasoning"))
    read, write, total = count(cache.get("read")), count(cache.get("write")), count(tokens.get("total"))
    included = reasoning <= output and (total != fresh + output + reasoning + read + write if total else old)
    return Charge(fresh, output, reasoning, read, write, number(source.get("cost")) or 0, included)


def _content(block: Record) -> Content | None:
    kind = block["type"]
    if kind == "text" and not (block.get("synthetic") or block.get("ignored")):
        return Text(clip(block["text"].strip()), len(block["text"]))
    if kind == "step-finish":
        return _charge(block, old=True)
    return _action(block) if kind == "tool" else None


def _action(block: Record) -> Action:
    state = object_in(block, "state")
    action = new_action(
        block.get("callID") or block.get("id"), block.get("tool") or block.get("name"), state.get("input")
    )
    if state.get("status") == "error":
        error = state.get("error")
        set_result(action, error.get("message") if isinstance(error, dict) else error, is_error=True)
    elif state.get("status") == "completed":
        metadata = object_in(state, "metadata")
        code = number((metadata.get("metadata") or metadata).get("exit"))  # The events of 2.x nest it twice.
        # A request for a tool that does not exist is logged as a completed call of `invalid`.
        output = state.get("output") or state.get("content") or ""
        set_result(action, output, action.tool == "invalid", None if code is None else int(code))
    return action
