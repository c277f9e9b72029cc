"""Read one thread from the lines of a Codex rollout, and match the usage that they log to its replies."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tokentax.ingest.building.builder import RunBuilder, wait_s
from tokentax.ingest.building.estimates import tokens_by_length
from tokentax.ingest.building.events import Reply, Reset, system_text
from tokentax.ingest.building.totals import usage_since
from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.codex.items import (
    REPLY_ITEMS,
    TOOL_OUTPUTS,
    ItemTranslator,
    merge_replies,
    texts_of,
)
from tokentax.ingest.readers.codex.threads import CodexThread, TokenCount, source_of
from tokentax.ingest.redaction import is_redacted, logged_id
from tokentax.providers import chat
from tokentax.providers.fields import number, object_in
from tokentax.providers.messages import definition_chars
from tokentax.providers.responses import tool_name
from tokentax.providers.servers import routed_name
from tokentax.providers.usage import service_tier
from tokentax.table.records import Call, Run, ToolDefinition, Usage
from tokentax.table.worktrees import repository_name

_IMPORTED_TURN = "external-import-turn"
_IMPORT_END = "<EXTERNAL SESSION IMPORTED>"
_SUMMARY_START_CHARS = 200
_RANDOM_TURN_ID = re.compile(r"[0-9a-fA-F-]{32}")


class Rollout:
    """Takes a thread's lines in order. `bare` is the first format, which had no envelope and no usage.

    Usage is logged in two ways, often both for one call: the older `token_count`, with a running total, and the newer
    `token_usage_record`, with the response's id.
    """

    def __init__(self, meta: Record, path: str, line: int | None, bare: bool = False) -> None:
        self._source_id, is_subagent = source_of(meta)
        run = Run(
            logged_id(meta.get("id")) or path,
            "codex",
            path,
            line,
            parent_id=self._source_id if is_subagent else None,
            project=_text(meta.get("cwd")),
            tools=tuple(_tool_definitions(meta.get("dynamic_tools") or ())),
            carries_reasoning=True,
            provider=_text(meta.get("model_provider")),
            repository=repository_name(object_in(meta, "git").get("repository_url")),
        )
        self.id = run.id
        self.billed: list[Reply] = []
        """The replies that have their usage."""
        self.imported: list[Reply] = []
        """The replies that came with another agent's conversation, and were never calls."""
        self._importing = False
        self._builder = RunBuilder(run) if bare else RunBuilder(run, late_usage=True, count=tokens_by_length)
        instructions = _instructions(meta)
        if instructions:
            self._builder.add(system_text(instructions))
        self._items = ItemTranslator(self._builder, self._new_call)
        self._first_own_ordinal = number(meta.get("subagent_history_start_ordinal")) or 0
        self._model = _text(meta.get("model"))
        self._provider = run.provider
        self._tier = service_tier(meta.get("service_tier"))
        self._turn_id: str | None = None
        self._line = line
        self._time = meta.get("timestamp")
        self._item_time: float | None = None
        self._total = Usage()
        self._total_restarts = 0
        self._counts: dict[str | None, TokenCount] = {}
        self._abandoned: list[Reply] = []
        """The replies of turns that ended without logging usage for them."""
        self._billed_early: Reply | None = None
        """A reply whose usage came before its content, as it did in versions of late 2025."""
        self._only_recorded: dict[tuple[int, int], Reply] = {}
        """By size, this turn's replies that have a `token_usage_record` and no `token_count` yet."""
        self._only_counted: Reply | None = None
        self._compaction_ids: set[str | None] = set()

    def add(self, kind: object, payload: Record, envelope: Record, line: int | None) -> None:
        """Take the next line. Of those that a subagent inherited, only the settings and the running total count."""
        self._line = line
        self._time = envelope.get("timestamp") or self._time
        ordinal = number(envelope.get("ordinal"))
        inherited = ordinal is not None and ordinal < self._first_own_ordinal
        if kind == "turn_context":
            self._complete_early_reply()
            self._set_importing(payload.get("turn_id"))
            self._apply_settings(payload)
        elif kind == "event_msg" and payload.get("type") == "token_count":
            self._add_count(payload.get("info") or {}, inherited)
        elif kind == "event_msg" and payload.get("type") == "thread_settings_applied":
            self._apply_settings(payload.get("thread_settings") or payload)
        elif inherited:
            return
        elif kind == "event_msg":
            self._add_event(payload)
        elif kind == "response_item":
            self._add_item(payload)
        elif kind == "token_usage_record":
            self._add_record(payload)
        elif kind == "compacted":
            self._add_compaction(payload)

    def finish(self) -> tuple[CodexThread, list[Call]]:
        """Return the thread, and the calls that were left out because they logged no usage though others did."""
        self._end_turn()
        if self.billed:
            replies = self.billed
            left_out = [reply.call for reply in self._abandoned]
        else:
            replies = [reply for reply in self._abandoned if reply.call.text or reply.call.actions]
            left_out = []
            for index, reply in enumerate(replies):
                reply.update(id=f"codex:{self.id}:estimate:{index}")
        for reply in replies:
            if reply.call.id in self._compaction_ids:
                reply.update(purpose="compaction")
        kept = set(replies)
        builder = self._builder
        builder.events = [event for event in builder.events if not isinstance(event, Reply) or event in kept]
        calls = [self._items.with_scripts_opened(reply, call) for reply, call in builder.calls().items()]
        return CodexThread(builder.run_of(calls), self._source_id, self._counts), left_out

    def _new_call(self) -> Call:
        return self._with_settings(Call(self._builder.run.path, self._line, time=timestamp(self._time)))

    def _with_settings(self, call: Call) -> Call:
        routed = routed_name(self._provider, self._model)
        return replace(call, model=self._model, requested_model=routed, service_tier=self._tier)

    def _apply_settings(self, settings: Record) -> None:
        self._model = _text(settings.get("model")) or self._model
        self._turn_id = _text(settings.get("turn_id")) or self._turn_id
        self._provider = _text(settings.get("model_provider_id")) or self._provider
        if self._provider != self._builder.run.provider:  # It no longer holds for the whole run.
            self._builder.update(provider=None)
        if not self._builder.run.project:
            self._builder.update(project=_text(settings.get("cwd")))
        if "service_tier" in settings:
            self._tier = service_tier(settings["service_tier"])

    def _add_event(self, event: Record) -> None:
        kind = event.get("type")
        if kind == "task_started":
            self._end_turn()
            self._turn_id = _text(event.get("turn_id"))
            self._set_importing(self._turn_id)
        elif kind == "agent_message" and event.get("message") == _IMPORT_END:
            self._end_import()
        elif kind == "turn_aborted":
            self._end_turn()
        elif kind == "user_message" and event.get("kind") in (None, "plain"):
            self._items.add_typed(_text(event.get("message")) or "")
        elif kind == "item_completed" and event["item"].get("type") == "UserMessage":
            self._items.add_typed("\n".join(texts_of(event["item"])))
        elif kind == "item_completed" and event["item"].get("type") == "AgentMessage":
            if texts_of(event["item"]) == [_IMPORT_END]:
                self._end_import()
        elif kind == "thread_rolled_back":
            self._items.add_reset("rewind")

    def _add_item(self, item: Record) -> None:
        kind = item.get("type")
        previous_time = self._item_time
        self._item_time = timestamp(self._time)
        if kind in TOOL_OUTPUTS:
            self._items.add_output(item)
        elif kind == "message" and item.get("role") != "assistant":
            self._complete_early_reply()
            self._items.add_prompt(item)
        elif kind in REPLY_ITEMS:
            # A tool's time ends with its output, which is an item too, so the time since any item is the model's.
            self._items.add_reply_item(item, wait_s(previous_time, self._item_time))
            if kind == "message" and texts_of(item) == [_IMPORT_END]:
                self._end_import()

    def _add_compaction(self, payload: Record) -> None:
        """Note which call wrote the summary. Older versions name none, but their summary is the last reply's text."""
        self._complete_early_reply()
        response_id = _text(payload.get("compaction_response_id"))
        if logged_id(response_id):
            self._compaction_ids.add(response_id)
        elif response_id and self.billed:
            self._compaction_ids.add(self.billed[-1].call.id)
        elif self.billed:
            last = self.billed[-1].call
            summary = _text(payload.get("message")) or ""
            if last.text and not last.actions and last.text[:_SUMMARY_START_CHARS] in summary:
                self._compaction_ids.add(last.id)
        self._items.add_reset("compaction")

    def _end_turn(self) -> None:
        self._complete_early_reply()
        self._set_importing(None)
        self._abandoned += self._items.take_waiting()
        self._only_recorded.clear()

    # Imported conversations

    def _set_importing(self, turn_id: object) -> None:
        """Go on in this turn, which may be an imported one."""
        if self._importing:
            self._drop_imported(self._items.take_waiting())
        self._importing = str(turn_id).startswith(_IMPORTED_TURN)

    def _end_import(self) -> None:
        """Take the mark that follows an imported conversation, whose turns may have had ordinary ids."""
        if not self.billed:
            self._drop_imported(self._abandoned + self._items.take_waiting())
            self._abandoned = []

    def _drop_imported(self, replies: list[Reply]) -> None:
        self.imported += replies
        self._builder.add(Reset(None, retracts=True))

    # Usage

    def _add_count(self, info: Record, inherited: bool) -> None:
        """Take a `token_count`. It is repeated whenever rate limits change, so only a new total is a new call."""
        total = _counted_usage(info.get("total_token_usage") or {})
        last = info.get("last_token_usage")
        usage = _counted_usage(last) if last else usage_since(total, self._total)
        if info.get("total_token_usage"):
            if total == self._total:
                return
            if total.input_tokens < self._total.input_tokens:
                self._total_restarts += 1
            self._total = total
        if inherited or not (usage.input_tokens or usage.output_tokens):
            return
        count = TokenCount((*_size(total), *_size(usage)), self._turn_id)
        reply = self._only_recorded.pop(_size(usage), None)
        if reply is None:
            self._model = _text(info.get("model")) or self._model
            reply = self._only_counted = self._bill(self._counted_id(count), usage)
        self._counts[reply.call.id] = count

    def _counted_id(self, count: TokenCount) -> str:
        """Return an id for a call that has no response id. Forks of one thread share it, if its turn's id is random.

        Other turn ids are counters, as in early versions and in imported sessions (`external-import-turn-3`).
        """
        scope = count.turn_id
        if not (scope and _RANDOM_TURN_ID.search(scope) and not is_redacted(scope)):
            scope = f"{self.id}:{self._time}:{self._total_restarts}"
        tokens = "-".join(map(str, count.tokens))
        return f"codex:{scope}:{tokens}"

    def _add_record(self, record: Record) -> None:
        """Take a `token_usage_record`. Most are mirrored by a `token_count`, just before or after."""
        usage = chat.parse_usage(record["usage"])
        response_id = logged_id(_text(record.get("response_id")))
        counted = self._only_counted
        if counted and _size(counted.call.usage) == _size(usage):
            call_id = response_id or counted.call.id
            self._counts[call_id] = self._counts.pop(counted.call.id)
            counted.update(id=call_id, usage=usage)
        else:
            call_id = response_id or f"codex:{self.id}:{self._time}:{usage.input_tokens}"
            self._only_recorded[_size(usage)] = self._bill(call_id, usage)
        self._only_counted = None

    def _bill(self, call_id: str, usage: Usage) -> Reply:
        """Make one call of the waiting replies, with this usage, and return it. With none, its content is to come."""
        if self._source_id and not self.billed:
            self._forget_source_history()
        self._billed_early = None
        if not self._items.waiting:
            self._billed_early = self._items.begin()
        waiting = self._items.take_waiting()
        time = waiting[0].call.time or timestamp(self._time)
        reply = waiting[-1]  # So that every prompt and reset among them comes before the call.
        merge_replies(reply, waiting)
        reply.update(id=call_id, usage=usage, line=self._line, time=time)
        reply.call = self._with_settings(reply.call)
        reply.exact = True
        self.billed.append(reply)
        return reply

    def _forget_source_history(self) -> None:
        """Drop the turns so far, prompts and all. They are the source's, which were copied without their usage."""
        if self._abandoned:
            events = self._builder.events
            del events[: events.index(self._abandoned[-1]) + 1]
            self._abandoned = []

    def _complete_early_reply(self) -> None:
        """Give a reply that was billed ahead of its content the content that has come since."""
        if self._billed_early:
            merge_replies(self._billed_early, self._items.take_waiting())
            self._billed_early = None


def _counted_usage(usage: Record) -> Usage:
    """Parse a `token_count`'s usage. A total beside zeros is Codex's guess at the size of a history, not a call."""
    if usage.get("input_tokens") == usage.get("output_tokens") == 0:
        return Usage()
    return chat.parse_usage(usage)


def _instructions(meta: Record) -> str | None:
    """Return the system prompt in a header."""
    instructions = meta.get("base_instructions") or meta.get("instructions")
    if isinstance(instructions, dict):
        return _text(instructions.get("text"))
    return _text(instructions)


def _tool_definitions(tools: Iterable[Record], namespace: str = "") -> Iterator[ToolDefinition]:
    """Yield the tools that an app added, those in namespaces too, under the names that their actions have."""
    for tool in tools:
        name = str(tool["name"])
        if tool.get("type") == "namespace":
            yield from _tool_definitions(tool.get("tools") or (), name)
        else:
            deferred = bool(tool.get("deferLoading"))
            yield ToolDefinition(tool_name(name, namespace), definition_chars(tool), deferred=deferred)


def _size(usage: Usage) -> tuple[int, int]:
    """Return the counts on which a call's two kinds of usage agree."""
    return usage.input_tokens, usage.output_tokens


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
