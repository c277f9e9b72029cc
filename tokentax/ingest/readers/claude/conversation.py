"""Build one run from Claude Code's lines, which log each content block of a reply on its own."""

import json
import re
import sys
from typing import Any

from msgspec import Struct, field

from tokentax.engine.output import clip
from tokentax.ingest.build import add_user_text, estimate_usage, new_action, set_result, set_system
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.fields import timestamp
from tokentax.ingest.hooked import HookOutput
from tokentax.ingest.readers.claude.lines import Attachment, Block, Line, Message, ToolDetail, blocks_of
from tokentax.ingest.responses import SHORTEST_RESPONSE_ID, set_usage, side_iterations
from tokentax.providers.fields import count, number
from tokentax.table.records import ToolDefinition
from tokentax.tokens import CHARS_PER_TOKEN

_INJECTED = re.compile(
    r"\s*(?:\[Request interrupted|<(?:task-notification|local-command-|system-reminder|ide_|bash-std|teammate-message"
    r"|user-prompt-submit-hook))"
)
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
_COMMAND_ARGS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
_BEFORE_ANY_CALL, _NO_HISTORY = -1, -2


class Reply(Struct, gc=False):
    """A call, with what is needed only while its lines arrive."""

    call: Call
    index: int
    requested_at: float | None
    restarted: bool
    """Its history does not reach back to an earlier call."""
    usage: dict[str, Any] | None = None
    side_calls: list[Call] = field(default_factory=list)
    chars: int = 0
    """The size of its content. Measured only where the logged output may fall short."""


class Conversation:
    """The lines of one agent. Pass `partial_output` if their output counts were taken before the reply ended."""

    def __init__(self, run: Run, partial_output: bool = False) -> None:
        self.run = run
        self.replies: list[Reply] = []
        self._partial_output = partial_output
        self._by_id: dict[str, Reply] = {}
        self._actions: dict[str, tuple[Action, Call]] = {}
        self._call_above: dict[str | None, int] = {None: _NO_HISTORY}
        """For each line's uuid, the index of the nearest call in its history."""
        self._said: list[str] = []
        self._hooked = HookOutput()
        self._command: str | None = None
        self._compacted = False
        self._input_time: str | float | None = None
        self._input_since_reply = False

    def add(self, entry: Line, line: int | None) -> None:
        above = self._call_above.get(entry.parent_uuid, len(self.replies) - 1)
        repeated = entry.uuid is not None and entry.uuid in self._call_above
        if entry.type in ("assistant", "user"):
            message = entry.message
            if not isinstance(message, Message):
                raise ValueError(f"the {entry.type} line has no message")
            if entry.type == "user":
                self._add_input(entry, message, repeated)
            elif message.model != "<synthetic>" and not entry.is_api_error_message:
                above = self._add_reply(entry, message, above, line).index
        elif not repeated:
            self._add_event(entry)
        if entry.uuid:
            self._call_above[entry.uuid] = above

    def update_usage(self, message_id: str, usage: dict[str, Any]) -> None:
        """Take the final counts of a reply, which may name only those that changed."""
        if reply := self._by_id.get(message_id):
            known = {name: value for name, value in usage.items() if value is not None}
            _keep_fullest(reply, (reply.usage or {}) | known)

    def finish(self) -> Run:
        previous = None
        for reply in self.replies:
            call = reply.call
            if call.estimated or not (call.usage.input_tokens or call.usage.output_tokens):
                _estimate(reply, None if call.new_context else previous)
            if previous and reply.restarted and call.usage.input_tokens <= previous.usage.input_tokens:
                call.new_context = True
            self.run.calls.append(call)
            self.run.side_calls += reply.side_calls
            previous = call
        return self.run

    def _add_reply(self, entry: Line, message: Message, above: int, line: int | None) -> Reply:
        own_id = entry.request_id or entry.uuid
        call_id = message.id or (own_id and f"claude:{own_id}")
        reply = self._by_id.get(call_id) if call_id else None
        if reply and self._input_since_reply and _is_placeholder(reply, message):
            call_id = own_id and f"claude:{own_id}"
            reply = self._by_id.get(call_id) if call_id else None
        cost = None if entry.cost_usd is None else number(entry.cost_usd)
        time = timestamp(entry.timestamp)
        if reply is None:
            call = Call(self.run.path, line, call_id, message.model and sys.intern(message.model), time=time)
            reply = Reply(call, len(self.replies), timestamp(self._input_time), above == _NO_HISTORY)
            _keep_fullest(reply, message.usage)
            self._begin(reply, above, message.id)
        elif message.usage != reply.usage:
            _keep_fullest(reply, message.usage)
        call = reply.call
        if cost is not None:
            call.logged_cost_usd = max(cost, call.logged_cost_usd or 0)
        if time and reply.requested_at and time > reply.requested_at:
            call.duration_s = time - reply.requested_at
        measure = self._partial_output or not call.usage.output_tokens
        for block in blocks_of(message.content):
            if self._add_block(call, block) and measure:
                reply.chars += len(block.text or block.thinking or f"{block.name}{block.input}")
        return reply

    def _begin(self, reply: Reply, above: int, message_id: str | None) -> None:
        call = reply.call
        rewound = _BEFORE_ANY_CALL <= above < reply.index - 1
        call.new_context = bool(self.replies) and (self._compacted or rewound)
        for text in self._said or filter(None, [self._command]):
            add_user_text(call, text)
        self._hooked.deliver(call)
        self._said, self._command, self._input_time = [], None, None
        self._compacted = self._input_since_reply = False
        self.replies.append(reply)
        for key in (call.id, message_id):
            if key:
                self._by_id[key] = reply

    def _add_block(self, call: Call, block: Block) -> bool:
        """False if the call already has this block."""
        if block.type == "tool_use":
            held = self._actions.get(block.id or "")
            if block.id and held and held[1] is call:
                return False
            action = new_action(block.id, block.name, block.input)
            call.actions.append(action)
            self._actions[action.id] = action, call
        elif block.text:
            text = clip(block.text)
            if text in call.text:
                return False
            call.text = clip(f"{call.text}\n{text}") if call.text else text
        return True

    def _add_input(self, entry: Line, message: Message, repeated: bool) -> None:
        human = not (repeated or entry.is_meta or entry.is_synthetic or entry.is_compact_summary)
        for block in blocks_of(message.content):
            if block.type != "tool_result":
                if human and block.text:
                    self._hear(block.text)
            elif held := self._actions.get(block.tool_use_id or ""):
                action, call = held
                if action.result is None and isinstance(entry.tool_use_result, ToolDetail):
                    call.web_searches += count(entry.tool_use_result.search_count)
                set_result(action, block.content, bool(block.is_error))
                self._hooked.carrier = action
        if not repeated:
            self._compacted |= bool(entry.is_compact_summary)
            self._input_time, self._input_since_reply = entry.timestamp, True

    def _add_event(self, entry: Line) -> None:
        attached = entry.attachment
        if entry.subtype in ("compact_boundary", "microcompact_boundary"):
            self._compacted = True
        elif entry.subtype == "local_command" and isinstance(entry.content, str):
            self._hear(entry.content)
        elif attached and attached.type == "prompt_snapshot":
            _describe(self.run, attached)
        elif attached and attached.type == "hook_additional_context":
            for text in attached.content if isinstance(attached.content, list) else [attached.content]:
                self._hooked.add(text)
        elif attached and attached.type == "queued_command" and attached.command_mode in (None, "prompt"):
            for block in blocks_of(attached.prompt):
                if block.text:
                    self._hear(block.text)

    def _hear(self, text: str) -> None:
        """Keep what a person typed. A command that the harness answered itself counts only if nothing else was said."""
        if text.startswith("<command-") and (name := _COMMAND.search(text)):
            arguments = _COMMAND_ARGS.search(text)
            self._command = f"{name[1]} {arguments[1] if arguments else ''}".strip()
            self._said.append(self._command)
        elif text.startswith("<local-command-std") and self._said[-1:] == [self._command]:
            self._said.pop()
        elif not _INJECTED.match(text):
            self._said.append(text)


def _describe(run: Run, snapshot: Attachment) -> None:
    """Newer versions log the system prompt and the tools, in one snapshot or two."""
    if snapshot.system_prompt and not run.system_chars:
        set_system(run, "\n".join(snapshot.system_prompt))
    if snapshot.tools and not run.tools:
        sizes = ((str(tool["name"]), len(json.dumps(tool.get("schema") or tool))) for tool in snapshot.tools)
        run.tools = tuple(ToolDefinition(name, chars) for name, chars in sizes)


def _keep_fullest(reply: Reply, usage: dict[str, Any] | None) -> None:
    """The lines of a reply log its usage so far, so the one with most output is the latest."""
    if usage and count(usage.get("output_tokens")) >= reply.call.usage.output_tokens:
        usage = usage if "input_tokens" in usage else (reply.usage or {}) | usage
        set_usage(reply.call, usage)
        reply.side_calls = side_iterations(reply.call, usage)
        reply.usage = usage


def _is_placeholder(reply: Reply, message: Message) -> bool:
    """Whether a gateway gave this message the id of an earlier reply, which had another prompt."""
    if len(message.id or "") >= SHORTEST_RESPONSE_ID or not message.usage:
        return False
    other = Call("", None)
    set_usage(other, message.usage)
    return 0 != reply.call.usage.input_tokens != other.usage.input_tokens != 0


def _estimate(reply: Reply, previous: Call | None) -> None:
    """Size a call that logged no usage from the call before it and the text since."""
    call, carried, chars = reply.call, 0, reply.call.user_chars
    if previous:
        carried = previous.usage.input_tokens + previous.usage.output_tokens
        chars += sum(action.result_chars for action in previous.actions)
    estimate_usage(call, carried + chars // CHARS_PER_TOKEN, max(1, reply.chars // CHARS_PER_TOKEN))
