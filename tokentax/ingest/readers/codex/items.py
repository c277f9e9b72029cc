"""Translate Codex's response items into events: messages, tool calls and the tools' outputs."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.building.estimates import FRAME_TOKENS
from tokentax.ingest.building.events import Input, Reply, Reset, UserText, harness_text, tool_output, user_role_text
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.codex.script import parse_script
from tokentax.ingest.readers.codex.script_actions import ScriptActions
from tokentax.providers.responses import has_search_fee, tool_name
from tokentax.table.records import Action, Call, ResetKind

TOOL_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
REPLY_ITEMS = ("message", "reasoning", "web_search_call", *TOOL_CALLS)
TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")

_INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|<([a-z_]+)[ >].*</\1>\s*$|</?image\b)", re.DOTALL)
"""Codex's own texts in the user's role: project instructions, any one element, and the tags around an image."""
_HEADER_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_JSON_EXIT_CODE = re.compile(r'"metadata": ?\{"exit_code": ?(-?\d{1,10})')
_REFUSAL = re.compile(
    r"Script failed|aborted|failed (?:to parse|in sandbox)|unsupported call|execution error"
    r"|(?:apply_patch verification|exec_command|write_stdin) failed|(?:exec command|patch) rejected"
)


class ItemTranslator:
    """Adds a thread's items to a builder. No item says which call it belongs to, so each reply waits for its usage.

    `new_call` returns a call at the current place in the log.
    """

    def __init__(self, builder: RunBuilder, new_call: Callable[[], Call]) -> None:
        self.waiting: list[Reply] = []
        """The replies of this turn that have no usage yet."""
        self._builder = builder
        self._new_call = new_call
        self._open: Reply | None = None
        """The reply that the model's next item belongs to."""
        self._actions: dict[str, list[Action]] = {}
        """Outputs name the action itself, not its id, since it may move to a reply that comes after them."""
        self._scripts: dict[Action, ScriptActions] = {}
        """For each `exec` action whose script is plain."""
        self._typed: list[Input] = []
        self._sent: list[Input] = []

    def add_typed(self, text: str) -> None:
        """Take what a person typed, as an event states it. It stands in for the user messages around it."""
        self._typed += user_role_text(text)

    def add_prompt(self, item: Record) -> None:
        """Take a message to the model. What a person said is told by its shape, in case no event states it."""
        for text in texts_of(item):
            self._open = None
            if item.get("role") != "user":
                self._builder.add(harness_text(text))
                continue
            for event in user_role_text(text, injected=_INJECTED):
                if isinstance(event, UserText):
                    self._sent.append(event)
                else:
                    self._builder.add(event)

    def add_output(self, item: Record) -> None:
        """Take a tool's output."""
        text = _output_text(item)
        call_id = str(item.get("call_id"))
        waiting = self._actions.get(call_id)
        answers = waiting.pop(0) if waiting else call_id
        output = tool_output(answers, text, _REFUSAL.match(text) is not None, _exit_code(text))
        self._builder.add(output)
        if isinstance(answers, Action) and answers in self._scripts:
            self._scripts[answers].answer(output, item.get("output"))
        self._open = None

    def add_reply_item(self, item: Record, duration_s: float | None) -> None:
        """Take something that the model wrote, and the time that it took."""
        kind = item["type"]
        if kind in TOOL_CALLS:
            action = _action_of(item)
            reply = self._open or self.begin()
            reply.extend("", action)
            reply.tokens += self._tokens(f"{action.tool} {item.get('arguments') or action.args}")
            unanswered = [each for each in self._actions.get(action.id, ()) if each in reply.call.actions]
            self._actions[action.id] = [*unanswered, action]
            self._read_script(action, item.get("input"))
        elif kind == "message":
            text = "\n".join(texts_of(item))
            reply = self._open or self.begin()
            reply.extend(text)
            reply.tokens += self._tokens(text)
        else:
            reply = self._open or self.begin()
        if kind == "web_search_call" and has_search_fee(item):
            reply.update(web_searches=reply.call.web_searches + 1)
        if duration_s:
            reply.update(duration_s=(reply.call.duration_s or 0) + duration_s)

    def add_reset(self, kind: ResetKind) -> None:
        """Take a compaction or a rollback."""
        self._builder.add(Reset(kind, summarised=kind == "compaction"))
        self._open = None

    def begin(self) -> Reply:
        """Add an empty reply, after what the user said, and return it."""
        reply = Reply(self._new_call())
        self._builder.add(*(self._typed or self._sent), reply)
        self._typed, self._sent = [], []
        self.waiting.append(reply)
        self._open = reply
        return reply

    def take_waiting(self) -> list[Reply]:
        """Return the waiting replies, which then wait no more. The model's next item begins another."""
        waiting = self.waiting
        self.waiting = []
        self._open = None
        return waiting

    def with_scripts_opened(self, reply: Reply, call: Call) -> Call:
        """Return a reply's finished call, with the calls of each plain script in place of its `exec` action."""
        actions: list[Action] = []
        for asked, finished in zip(reply.call.actions, call.actions, strict=True):
            script = self._scripts.get(asked)
            if script and script.actions:
                actions += script.actions
            else:
                actions.append(finished)
        return replace(call, actions=tuple(actions))

    def _read_script(self, action: Action, source: object) -> None:
        if action.tool == "exec" and isinstance(source, str):
            script = parse_script(source)
            if script:
                self._scripts[action] = ScriptActions(action, script)

    def _tokens(self, text: str) -> int:
        """Estimate the output for an item while its whole text is at hand. It stands if the thread logs no usage."""
        return FRAME_TOKENS + self._builder.count(text)


def merge_replies(target: Reply, replies: list[Reply]) -> None:
    """Give the target the content of all these replies, which turned out to be one call. It may be among them."""
    if replies == [target]:
        return
    calls = [reply.call for reply in replies]
    target.update(
        text="",
        actions=(),
        web_searches=sum(call.web_searches for call in calls),
        duration_s=sum(call.duration_s or 0 for call in calls) or None,
    )
    for call in calls:
        target.extend(call.text, *call.actions)


def texts_of(item: Record) -> list[str]:
    """Return the text of each of a message's blocks."""
    content = item.get("content") or []
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content if isinstance(block.get("text"), str)]


def _action_of(item: Record) -> Action:
    """Return the action for any kind of tool call. An MCP tool is named `mcp__SERVER__TOOL`."""
    kind = item["type"]
    call_id = item.get("call_id") or item.get("id")
    if kind == "local_shell_call":
        arguments = {key: value for key, value in item["action"].items() if key != "type"}
        return new_action(call_id, "local_shell", arguments)
    if kind == "tool_search_call":
        return new_action(call_id, "tool_search", item.get("arguments"))
    name = tool_name(item.get("name") or "", item.get("namespace") or "")
    if kind == "custom_tool_call":
        return new_action(call_id, name, {"input": item.get("input")})
    return new_action(call_id, name, item.get("arguments"))


def _output_text(item: Record) -> str:
    output = item.get("output", item.get("tools"))
    if isinstance(output, dict) and isinstance(output.get("content"), str):
        output = output["content"]
    return text_of(output)


def _exit_code(output: str) -> int | None:
    """Return the exit code in an output's header, or in the JSON that older versions wrap around it."""
    if output.startswith('{"output"'):
        found = _JSON_EXIT_CODE.search(output[-200:])
    else:
        header_end = max(0, output.find("\nOutput:"))
        found = _HEADER_EXIT_CODE.search(output, 0, header_end)
    return int(found[1]) if found else None
