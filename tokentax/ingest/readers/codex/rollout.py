"""Build one thread's run from the lines of a Codex rollout."""

import json
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import astuple

from tokentax.ingest.build import set_system
from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.fields import timestamp
from tokentax.ingest.finishing import MAX_GAP_S
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.codex import items
from tokentax.ingest.readers.codex.replies import Replies
from tokentax.providers import chat
from tokentax.providers.fields import number
from tokentax.providers.usage import service_tier
from tokentax.table.records import ToolDefinition, Usage

_UUID_CHARS = 32  # Early turn ids were counters, which are not unique.


class Count(NamedTuple):
    """Where a call stands in its thread's running total. A fork's copy of the call has the same one."""

    tokens: tuple[int, ...]
    turn: str | None


class Thread(Struct):
    run: Run
    source_id: str | None
    """The thread that this one was forked or spawned from, and whose history it may repeat."""
    counts: dict[str | None, Count] = field(default_factory=dict)
    """By call id."""
    unbilled: list[Call] = field(default_factory=list)
    """Replies that logged no usage, in a thread that otherwise does."""


def source_of(meta: Record) -> tuple[str | None, bool]:
    """The thread that a header descends from, and whether as a subagent."""
    spawn: Any = meta
    for key in ("source", "subagent", "thread_spawn", "parent_thread_id"):
        spawn = spawn.get(key) if isinstance(spawn, dict) else None
    parent = meta.get("parent_thread_id") or spawn
    source = parent or meta.get("forked_from_id")
    return (str(source) if source else None), bool(parent) or meta.get("thread_source") == "subagent"


class Rollout:
    """Takes a thread's lines in order. `bare` is the first format, which had no envelope and no usage."""

    def __init__(self, meta: Record, path: str, line: int | None, bare: bool = False) -> None:
        source, subagent = source_of(meta)
        self._run = Run(str(meta.get("id") or path), "codex", path, line, carries_reasoning=True)
        self._run.parent_id = source if subagent else None
        self._run.project = _text(meta.get("cwd"))
        self._run.tools = tuple(
            ToolDefinition(str(tool["name"]), len(json.dumps(tool))) for tool in meta.get("dynamic_tools") or ()
        )
        self.thread = Thread(self._run, source)
        self._replies = Replies(self._new_call, tokenize=bare)
        instructions = meta.get("base_instructions") or meta.get("instructions")
        system = _text(instructions.get("text") if isinstance(instructions, dict) else instructions) or ""
        set_system(self._run, system)
        self._replies.add_input(system)
        self._first_own_ordinal = number(meta.get("subagent_history_start_ordinal")) or 0
        self._model, self._tier = _text(meta.get("model")), service_tier(meta.get("service_tier"))
        self._turn: str | None = None
        self._line, self._time = line, meta.get("timestamp")
        self._total, self._resets = Usage(), 0
        self._item_time: float | None = None
        self._ahead: Call | None = None
        """A call whose usage came before its content, as it did in versions of late 2025."""
        self._only_recorded: dict[tuple[int, int], Call] = {}
        self._only_counted: Call | None = None
        self._compactions: set[str | None] = set()

    def add(self, kind: object, payload: Record, envelope: Record, line: int | None) -> None:
        self._line, self._time = line, envelope.get("timestamp") or self._time
        ordinal = number(envelope.get("ordinal"))
        inherited = ordinal is not None and ordinal < self._first_own_ordinal
        if kind == "turn_context":
            self._catch_up()
            self._apply(payload)
        elif kind == "event_msg" and payload.get("type") == "token_count":
            self._add_count(payload.get("info") or {}, inherited)
        elif kind == "event_msg" and payload.get("type") == "thread_settings_applied":
            self._apply(payload.get("thread_settings") or payload)
        elif inherited:
            return
        elif kind == "event_msg":
            self._add_event(payload)
        elif kind == "response_item":
            self._add_item(payload)
        elif kind == "token_usage_record":
            self._add_record(payload)
        elif kind == "compacted":
            self._compact(payload)

    def finish(self) -> Thread:
        self._catch_up()
        run, waiting = self._run, self._replies.waiting
        if run.calls:
            self.thread.unbilled += waiting
        else:
            run.calls = [call for call in waiting if call.text or call.actions]
            for index, call in enumerate(run.calls):
                call.id = f"codex:{run.id}:estimate:{index}"
        for call in run.calls:
            if call.id in self._compactions:
                call.purpose = "compaction"
                run.side_calls.append(call)
        for call, following in zip(run.calls, run.calls[1:], strict=False):
            if call.purpose and following.user_text is None:
                following.user_text, following.user_chars = call.user_text, call.user_chars
            following.new_context |= call.purpose is not None
        run.calls = [call for call in run.calls if not call.purpose]
        return self.thread

    def _new_call(self) -> Call:
        return Call(self._run.path, self._line, model=self._model, service_tier=self._tier, time=timestamp(self._time))

    def _apply(self, settings: Record) -> None:
        self._model = _text(settings.get("model")) or self._model
        self._turn = _text(settings.get("turn_id")) or self._turn
        self._run.project = self._run.project or _text(settings.get("cwd"))
        if "service_tier" in settings:
            self._tier = service_tier(settings["service_tier"])

    def _add_event(self, event: Record) -> None:
        kind = event.get("type")
        if kind == "task_started":
            self._end_turn()
            self._turn = _text(event.get("turn_id"))
        elif kind == "turn_aborted":
            self._end_turn()
        elif kind == "user_message" and event.get("kind") in (None, "plain"):
            self._replies.hear(_text(event.get("message")) or "")
        elif kind == "item_completed" and event["item"].get("type") == "UserMessage":
            self._replies.hear("\n".join(items.texts_of(event["item"])))
        elif kind == "thread_rolled_back":
            self._replies.restart()

    def _add_item(self, item: Record) -> None:
        kind, before = item.get("type"), self._item_time
        now = self._item_time = timestamp(self._time)
        if kind in items.TOOL_OUTPUTS:
            self._replies.add_output(item)
        elif kind == "message" and item.get("role") != "assistant":
            self._catch_up()
            self._replies.add_prompt(item)
        elif kind in items.REPLY_ITEMS:
            self._replies.add_reply_item(item)
            if now and before and 0 < now - before <= MAX_GAP_S:  # A tool's time ends with its output, an item too.
                reply = self._replies.waiting[-1]
                reply.duration_s = (reply.duration_s or 0) + now - before

    def _add_count(self, info: Record, inherited: bool) -> None:
        """The older kind of usage. It is repeated whenever rate limits change, so only a new total is a new call."""
        total = chat.parse_usage(info.get("total_token_usage") or {})
        last = info.get("last_token_usage")
        usage = chat.parse_usage(last) if last else usage_since(total, self._total)
        if info.get("total_token_usage"):
            if total == self._total:
                return
            self._resets += total.input_tokens < self._total.input_tokens
            self._total = total
        if inherited or not (usage.input_tokens or usage.output_tokens):
            return
        count = Count((total.input_tokens, total.output_tokens, usage.input_tokens, usage.output_tokens), self._turn)
        call = self._only_recorded.pop(_size(usage), None)
        if call is None:
            scope = (
                self._turn if len(self._turn or "") >= _UUID_CHARS else f"{self._run.id}:{self._time}:{self._resets}"
            )
            self._model = _text(info.get("model")) or self._model
            call = self._only_counted = self._bill(f"codex:{scope}:{'-'.join(map(str, count.tokens))}", usage)
        self.thread.counts[call.id] = count

    def _add_record(self, record: Record) -> None:
        """The newer kind of usage. Most are mirrored by the older kind, just before or after."""
        usage, response_id = chat.parse_usage(record["usage"]), _text(record.get("response_id"))
        call = self._only_counted
        if call and _size(call.usage) == _size(usage):
            self.thread.counts[response_id or call.id] = self.thread.counts.pop(call.id)
            call.id, call.usage = response_id or call.id, usage
        else:
            call_id = response_id or f"codex:{self._run.id}:{self._time}:{usage.input_tokens}"
            self._only_recorded[_size(usage)] = self._bill(call_id, usage)
        self._only_counted = None

    def _bill(self, call_id: str, usage: Usage) -> Call:
        call = self._new_call()
        call.id, call.usage = call_id, usage
        replies = self._replies
        if self.thread.source_id and not self._run.calls:
            replies.forget_abandoned()  # The source's history, copied without its usage.
        if len(replies.waiting) > replies.abandoned:
            first = replies.waiting[replies.abandoned]
            self._ahead, call.time = None, first.time or call.time
        else:
            self._ahead = call
        self.thread.unbilled += replies.bill(call)
        self._run.calls.append(call)
        return call

    def _catch_up(self) -> None:
        if self._ahead:
            self._replies.move_to(self._ahead)
            self._ahead = None

    def _end_turn(self) -> None:
        self._catch_up()
        self._replies.abandon()
        self._only_recorded.clear()

    def _compact(self, payload: Record) -> None:
        """Older versions name no response, but their summary is the text of the last reply."""
        self._catch_up()
        last = self._run.calls[-1] if self._run.calls else None
        if response_id := _text(payload.get("compaction_response_id")):
            self._compactions.add(response_id)
        elif last and last.text and not last.actions and last.text[:200] in (_text(payload.get("message")) or ""):
            self._compactions.add(last.id)
        self._replies.restart()


def usage_since(total: Usage, earlier: Usage) -> Usage:
    """What a running total gained. One that fell has started again from zero."""
    if total.input_tokens < earlier.input_tokens or total.output_tokens < earlier.output_tokens:
        return total
    prompt, output, read, write, long_write, reasoning = (
        max(0, after - before) for after, before in zip(astuple(total), astuple(earlier), strict=True)
    )
    read = min(read, prompt)
    write = min(write, prompt - read)
    return Usage(prompt, output, read, write, min(long_write, write), min(reasoning, output))


def _size(usage: Usage) -> tuple[int, int]:
    return usage.input_tokens, usage.output_tokens


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
