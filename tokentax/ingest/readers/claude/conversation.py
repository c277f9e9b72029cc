"""Translate one agent's lines into events. Claude Code logs each content block of a reply on a line of its own."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tokentax.engine.output import clip
from tokentax.ingest.building.builder import RunBuilder, wait_s
from tokentax.ingest.building.calls import new_action, side_calls_of, with_usage
from tokentax.ingest.building.estimates import tokens_by_length
from tokentax.ingest.building.events import (
    Reply,
    Reset,
    UserText,
    harness_text,
    system_text,
    tool_output,
    user_role_text,
)
from tokentax.ingest.dedupe import may_be_counter
from tokentax.ingest.fields import timestamp
from tokentax.ingest.readers.claude.lines import Attachment, ContentBlock, Line, LineMessage, ToolDetail, blocks_of
from tokentax.ingest.redaction import is_redacted, logged_id
from tokentax.providers import anthropic
from tokentax.providers.fields import count, number
from tokentax.providers.messages import definition_chars
from tokentax.providers.parse import FREE_REFUSAL, parse_usage
from tokentax.table.records import Action, Call, Run, ToolDefinition, Usage
from tokentax.tokens import CHARS_PER_TOKEN

_INJECTED = re.compile(
    r"\s*(?:\[Request interrupted|<(?:task-notification|ide_|bash-std|teammate-message|user-prompt-submit-hook))"
)
"""The openings of texts in the user's role that are Claude Code's own to their end."""
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
_COMMAND_ARGS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)
_PLACEHOLDER_TOOL = "DeferredToolPlaceholder"
"""Sent only to switch on the API's deferred loading. It is no tool that the model or a setting can name."""
_NO_HISTORY = -2
"""In place of the index of a reply, for a line with no parent. A line that comes before the first reply has -1."""


class ClaudeReply(Reply):
    """A reply, with what is needed only while its lines arrive."""

    index: int = 0
    """Its position among the conversation's replies."""
    request_id: str | None = None
    requested_at: str | float | None = None
    ended_at: str | float | None = None
    """The times, as logged, of the last line before it and of its own last line."""
    logged_usage: dict[str, Any] | None = None
    side_replies: tuple[Reply, ...] = ()
    """The work that its usage lists beside its own counts, such as an advisor's."""
    fallbacks: tuple[ContentBlock, ...] = ()
    """The blocks that say why a model declined and another took over."""
    chars: int = 0
    """The size of its content. Measured only where the logged output may fall short."""


class ClaudeConversation:
    """Takes one agent's lines in order. Pass `partial_output` if their output was counted before the reply ended."""

    def __init__(self, run: Run, partial_output: bool = False) -> None:
        self.builder = RunBuilder(run, late_usage=True, count=tokens_by_length)
        self.replies: list[ClaudeReply] = []
        self._partial_output = partial_output
        self._prompts = _Prompts(self.builder)
        self._by_id: dict[str, ClaudeReply] = {}
        self._constants: set[str] = set()
        """The ids that turned out to identify nothing."""
        self._unanswered: dict[str, list[ClaudeReply]] = defaultdict(list)
        """By id, the reply that made each tool call that has no result yet."""
        self._reply_above: dict[str | None, int] = {None: _NO_HISTORY}
        """For each line's uuid, the index of the nearest reply in its history."""
        self._restarts: dict[int, Reset] = {}
        """By index, the reset before each reply whose history reaches no earlier one. `finish` decides its kind."""
        self._input_time: str | float | None = None
        self._input_since_reply = False

    def add(self, entry: Line, line: int | None) -> None:
        """Take the next line, which may repeat an earlier one."""
        above = self._reply_above.get(entry.parent_uuid, len(self.replies) - 1)
        repeated = entry.uuid is not None and entry.uuid in self._reply_above
        if entry.type in ("assistant", "user"):
            message = entry.message
            if not isinstance(message, LineMessage):
                raise ValueError(f"the {entry.type} line has no message")
            if entry.type == "user":
                self._add_user_line(entry, message, repeated)
            elif message.model != "<synthetic>" and not entry.is_api_error_message:
                above = self._add_reply_line(entry, message, above, line).index
        elif not repeated:
            self._add_other_line(entry)
        if entry.uuid:
            self._reply_above[entry.uuid] = above

    def update_usage(self, message_id: str, usage: dict[str, Any]) -> ClaudeReply | None:
        """Take the final counts of a reply, which may name only those that changed, and return the reply."""
        reply = self._by_id.get(message_id)
        if reply:
            changed = {name: value for name, value in usage.items() if value is not None}
            _take_usage(reply, (reply.logged_usage or {}) | changed)
        return reply

    def finish(self) -> dict[Reply, Call]:
        """Add what depends on each reply's final usage, and return the finished calls. Call it once, at the end."""
        for index, reset in self._restarts.items():
            # A link may only be missing. If so, the prompt went on growing.
            if 0 < self.replies[index].call.usage.input_tokens <= self.replies[index - 1].call.usage.input_tokens:
                reset.kind = "rewind"
        for reply in self.replies:
            reply.tokens = max(1, reply.chars // CHARS_PER_TOKEN)
            reply.update(duration_s=wait_s(timestamp(reply.requested_at), timestamp(reply.ended_at)))
            if reply.side_replies:
                self.builder.add(*reply.side_replies)
        return self.builder.calls()

    def _add_reply_line(self, entry: Line, message: LineMessage, above: int, line: int | None) -> ClaudeReply:
        """Start or continue the reply that an `assistant` line belongs to, and return it."""
        call_id, reply = self._find_reply(entry, message)
        cost = None if entry.cost_usd is None else number(entry.cost_usd)
        if reply is None:
            model = message.model and sys.intern(message.model)
            call = Call(self.builder.run.path, line, call_id, model, time=timestamp(entry.timestamp))
            reply = ClaudeReply(
                call, index=len(self.replies), requested_at=self._input_time, request_id=entry.request_id
            )
            _take_usage(reply, message.usage)
            self._begin(reply, above, message.id)
        elif message.usage != reply.logged_usage:
            _take_usage(reply, message.usage)
        if cost is not None:
            reply.update(logged_cost_usd=max(cost, reply.call.logged_cost_usd or 0))
        reply.ended_at = entry.timestamp or reply.ended_at
        for block in blocks_of(message.content):
            self._add_block(reply, block)
        if message.stop_reason == "refusal" and not self._partial_output:
            _take_refusal(reply, message)
        return reply

    def _find_reply(self, entry: Line, message: LineMessage) -> tuple[str | None, ClaudeReply | None]:
        """Return the id of a line's call, and the reply that the line continues, if any."""
        if message.id and not self._is_constant(message.id, entry, message):
            return message.id, self._by_id.get(message.id)
        if entry.request_id and not self._is_constant(f"claude:{entry.request_id}", entry, message):
            call_id = f"claude:{entry.request_id}"
            return call_id, self._by_id.get(call_id)
        own_id = entry.uuid and f"claude:{entry.uuid}"
        if message.id and self.replies and self._continues(self.replies[-1], message):
            return own_id, self.replies[-1]
        return own_id, self._by_id.get(own_id or "")

    def _is_constant(self, call_id: str, entry: Line, message: LineMessage) -> bool:
        """Return whether an id was redacted, or was also given to an earlier reply that had another prompt."""
        if call_id in self._constants or is_redacted(call_id.removeprefix("claude:")):
            return True
        earlier = self._by_id.get(call_id)
        if not (earlier and message.usage and self._input_since_reply):
            return False
        same_request = logged_id(entry.request_id) and entry.request_id == earlier.request_id != message.id
        if same_request and not may_be_counter(call_id):
            return False  # A reply's prompt grows while the provider runs tools.
        sizes = {earlier.call.usage.input_tokens, parse_usage(message.usage).input_tokens} - {0}
        if len(sizes) > 1:
            self._constants.add(call_id)
            earlier.update(id=f"{call_id}:{earlier.call.time}:{earlier.call.usage.input_tokens}")
        return call_id in self._constants

    def _continues(self, last: ClaudeReply, message: LineMessage) -> bool:
        """Return whether a line whose ids say nothing is of the last reply. Results may come between its lines."""
        prompt_tokens = parse_usage(message.usage or {}).input_tokens
        if not prompt_tokens:
            return not self._input_since_reply
        return prompt_tokens == last.call.usage.input_tokens

    def _begin(self, reply: ClaudeReply, above: int, message_id: str | None) -> None:
        """Add a new reply, after the reset that its place in the tree of lines implies."""
        if above == _NO_HISTORY:
            if self.replies:
                self._restarts[reply.index] = Reset(None)
                self.builder.add(self._restarts[reply.index])
        elif above < reply.index - 1:
            self.builder.add(Reset("rewind"))
        self._prompts.end()
        self.builder.add(reply)
        self.replies.append(reply)
        self._input_time = None
        self._input_since_reply = False
        for key in (reply.call.id, message_id):
            if key:
                self._by_id[key] = reply

    def _add_block(self, reply: ClaudeReply, block: ContentBlock) -> None:
        """Add a block to a reply, unless an earlier line had it."""
        if block.type == "tool_use":
            action = new_action(block.id, block.name, block.input)
            if block.id and reply.call.actions and _request_in(action) in map(_request_in, reply.call.actions):
                return
            reply.update(actions=(*reply.call.actions, action))
            self._unanswered[action.id].append(reply)
        elif block.type == "fallback":
            if block not in reply.fallbacks:
                reply.fallbacks += (block,)
                _take_usage(reply, reply.logged_usage)
            return
        elif block.text:
            text = clip(block.text)
            if text in reply.call.text:
                return
            reply.extend(text)
        if self._partial_output or not reply.call.usage.output_tokens:
            reply.chars += len(block.text or block.thinking or f"{block.name}{block.input}")

    def _add_user_line(self, entry: Line, message: LineMessage, repeated: bool) -> None:
        from_harness = entry.is_meta or entry.is_synthetic or entry.is_compact_summary
        if entry.is_compact_summary and not repeated:
            self.builder.add(Reset("compaction", summarised=True))
        for block in blocks_of(message.content):
            if block.type == "tool_result":
                self._add_result(entry, block)
            elif repeated or not block.text:
                continue
            elif from_harness:
                self.builder.add(harness_text(block.text))
            else:
                self._prompts.add(block.text)
        if not repeated:
            self._input_time = entry.timestamp
            self._input_since_reply = True

    def _add_result(self, entry: Line, block: ContentBlock) -> None:
        """Add a tool's result, and charge any searches that it took to the reply that asked for it."""
        call_id = block.tool_use_id or ""
        if not self._unanswered.get(call_id):
            return
        reply = self._unanswered[call_id].pop()
        detail = entry.tool_use_result
        if isinstance(detail, ToolDetail) and detail.search_count:
            reply.update(web_searches=reply.call.web_searches + count(detail.search_count))
        self.builder.add(tool_output(call_id, block.content, bool(block.is_error)))

    def _add_other_line(self, entry: Line) -> None:
        if entry.subtype in ("compact_boundary", "microcompact_boundary"):
            self.builder.add(Reset("compaction", summarised=entry.subtype == "compact_boundary"))
        elif entry.subtype == "local_command" and isinstance(entry.content, str):
            self._prompts.add(entry.content)
        elif entry.shape:
            system = [block.text for block in blocks_of(entry.shape.system) if block.text]
            self._add_opening(system, entry.shape.tools)
        elif entry.attachment:
            self._add_attachment(entry.attachment)

    def _add_attachment(self, attachment: Attachment) -> None:
        if attachment.type == "prompt_snapshot":
            self._add_opening(attachment.system_prompt, attachment.tools)
        elif attachment.type == "deferred_tools_delta":
            self._offer(ToolDefinition(str(name), deferred=True) for name in attachment.added_names or ())
        elif attachment.type == "hook_additional_context":
            texts = attachment.content if isinstance(attachment.content, list) else [attachment.content]
            for text in texts:
                if isinstance(text, str):
                    self.builder.add(harness_text(text))
        elif attachment.type == "queued_command" and attachment.command_mode in (None, "prompt"):
            for block in blocks_of(attachment.prompt):
                if block.text:
                    self._prompts.add(block.text)

    def _add_opening(self, system: list[str] | None, tools: list[dict[str, Any]] | None) -> None:
        """Take the first system prompt and the first tools. Newer versions log them in snapshots and request shapes."""
        run = self.builder.run
        if system and not run.system_chars:
            self.builder.add(system_text("\n".join(system)))
        if tools and not run.tools_in_prompt():
            self._offer(_tool_definition(tool) for tool in tools if tool["name"] != _PLACEHOLDER_TOOL)

    def _offer(self, tools: Iterable[ToolDefinition]) -> None:
        """Add tools to the run's. Of two with one name, that whose size is known stands."""
        offered = {tool.name: tool for tool in self.builder.run.tools}
        for tool in tools:
            if tool.chars or tool.name not in offered:
                offered[tool.name] = tool
        self.builder.update(tools=tuple(offered.values()))


class _Prompts:
    """Translates the texts in the user's role, slash commands among them.

    A command that the harness answered itself counts only if nothing else was said before the next reply.
    """

    def __init__(self, builder: RunBuilder) -> None:
        self._builder = builder
        self._command: str | None = None
        """The latest command, held back until it is known whether it counts."""
        self._command_answered = False
        self._user_spoke = False

    def add(self, text: str) -> None:
        """Take the next text."""
        command = _command_in(text)
        if command is not None:
            self._release_command()
            self._command = command
        elif text.startswith("<local-command-std") and self._command is not None:
            self._command_answered = True
        else:
            events = user_role_text(text, injected=_INJECTED)
            if isinstance(events[-1], UserText):
                self._release_command()
                self._user_spoke = True
            self._builder.add(*events)

    def end(self) -> None:
        """End the prompt, as a reply begins."""
        if not self._user_spoke:
            self._command_answered = False
        self._release_command()
        self._user_spoke = False

    def _release_command(self) -> None:
        if self._command is not None and not self._command_answered:
            self._builder.add(*user_role_text(self._command))
            self._user_spoke = True
        self._command = None
        self._command_answered = False


def _request_in(action: Action) -> object:
    """Return what two lines with the same tool call share: its id, or if that was redacted, what it asks."""
    return logged_id(action.id) or (action.tool, action.args)


def _command_in(text: str) -> str | None:
    """Return a slash command as it was typed, if the text is the markup for one."""
    name = text.startswith("<command-") and _COMMAND.search(text)
    if not name:
        return None
    arguments = _COMMAND_ARGS.search(text)
    if not arguments:
        return name[1].strip()
    return f"{name[1]} {arguments[1]}".strip()


def _tool_definition(tool: dict[str, Any]) -> ToolDefinition:
    definition = tool.get("schema") or tool
    deferred = isinstance(definition, dict) and bool(definition.get("defer_loading"))
    return ToolDefinition(str(tool["name"]), definition_chars(definition), deferred=deferred)


def _take_usage(reply: ClaudeReply, usage: dict[str, Any] | None) -> None:
    """Give a reply this usage, unless it has a later one. Each line logs the usage so far, so most output is latest."""
    if not usage or count(usage.get("output_tokens")) < reply.call.usage.output_tokens:
        return
    if "input_tokens" not in usage:
        usage = (reply.logged_usage or {}) | usage
    call = reply.call = with_usage(reply.call, usage)
    reply.exact = call.usage.output_tokens > 0 and not call.estimated
    side_usage = anthropic.side_usage(usage, reply.fallbacks)
    if anthropic.fallback_model(usage):
        reply.update(model=anthropic.fallback_model(usage))
    reply.side_replies = tuple(map(Reply, side_calls_of(call, side_usage))) if side_usage else ()
    reply.logged_usage = usage


def _take_refusal(reply: ClaudeReply, message: LineMessage) -> None:
    """Take the usage off a refusal that is not billed."""
    ending = {"stop_reason": message.stop_reason, "stop_details": message.stop_details, "usage": reply.logged_usage}
    if not reply.chars and anthropic.is_free_refusal(ending):
        reply.update(usage=Usage(), estimated=False, purpose=FREE_REFUSAL)
