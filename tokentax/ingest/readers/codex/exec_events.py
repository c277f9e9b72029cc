"""The events of `codex exec --json`. They show what was done and a running total, but not the calls themselves."""

import json
import math
import shlex
from collections import defaultdict
from collections.abc import Hashable

from msgspec import Struct, field
from msgspec.structs import replace

from tokentax.engine.shell import shell_script
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.building.estimates import tokens_by_length
from tokentax.ingest.building.events import Reply, ToolOutput, UsageTotal, shortened, tool_output
from tokentax.ingest.building.totals import usage_since
from tokentax.ingest.dedupe import fullest_copies
from tokentax.ingest.fields import whole_number
from tokentax.ingest.reader import Record
from tokentax.ingest.redaction import logged_id
from tokentax.providers import chat
from tokentax.providers.responses import has_search_fee
from tokentax.table.records import Action, Call, Run, Usage

_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call")
_MESSAGE_ITEMS = ("agent_message", "assistant_message")
_FRAMING_TOKENS = 20
"""What an item costs beyond the content that its event shows."""


class ExecTurn(Struct):
    """All that the agent did for one prompt, which Codex calls a turn."""

    events: list[Reply | ToolOutput] = field(default_factory=list)
    """The replies are inferred: one ends with its tool calls."""
    total: Usage | None = None
    """The thread's running total at its end. None if the turn failed or the log stops."""
    cache_logged: bool = False

    def replies(self) -> list[Reply]:
        return [event for event in self.events if isinstance(event, Reply)]


class ExecProcess:
    """Takes the events of one process in order, and holds its share of a thread."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.turns = [ExecTurn()]
        self._running: set[str] = set()
        """The ids of the tool items that have started and not completed."""
        self._open: Reply | None = None
        """The reply that the model's next item belongs to. None once a tool has reported."""

    def add(self, event: Record, line: int | None) -> None:
        """Take the next event."""
        kind = event["type"]
        if kind in ("item.started", "item.completed"):
            self._add_item(event["item"], kind == "item.completed", line)
        elif kind in ("turn.completed", "turn.failed"):
            self._end_turn(event.get("usage"), line)

    def _end_turn(self, usage: Record | None, line: int | None) -> None:
        turn = self.turns[-1]
        if usage:
            turn.total = chat.parse_usage(usage)
            turn.cache_logged = chat.logs_cache(usage)
            if not turn.events:
                turn.events.append(Reply(Call(self.run.path, line)))
        self.turns.append(ExecTurn())
        self._running = set()
        self._open = None

    def _add_item(self, item: Record, completed: bool, line: int | None) -> None:
        kind = item.get("type") or item.get("item_type")
        if kind in _TOOL_ITEMS:
            self._add_tool_item(kind, item, completed, line)
        elif completed and kind in (*_MESSAGE_ITEMS, "reasoning", "web_search"):
            text = str(item.get("text") or "")
            if self._running:  # A command that the model left running in the background.
                self._open = None
            reply = self._reply_with(text, line)
            if kind in _MESSAGE_ITEMS:
                reply.extend(text)
            elif kind == "web_search" and has_search_fee(item):
                reply.update(web_searches=reply.call.web_searches + 1)

    def _add_tool_item(self, kind: str, item: Record, completed: bool, line: int | None) -> None:
        item_id = str(item.get("id") or "")
        key = logged_id(item_id) or f"{kind} {item.get('command')} {item.get('tool')} {item.get('arguments')}"
        if key not in self._running:
            action = _action_of(kind, item)
            self._reply_with(json.dumps(action.args), line).extend("", action)
            self._running.add(key)
        if completed:
            self._running.remove(key)
            self.turns[-1].events.append(_output_of(item_id, item))
            self._open = None

    def _reply_with(self, content: str, line: int | None) -> Reply:
        """Return the open reply, or else a new one, with this content counted in its output."""
        if self._open is None:
            self._open = Reply(Call(self.run.path, line))
            self.turns[-1].events.append(self._open)
        self._open.tokens += _FRAMING_TOKENS + tokens_by_length(content)
        return self._open


def _action_of(kind: str, item: Record) -> Action:
    """Return an item's action, under the name that its tool has in a rollout."""
    if kind == "command_execution":
        return new_action(item.get("id"), "exec_command", {"cmd": _unwrapped(item["command"])})
    if kind == "file_change":
        return new_action(item.get("id"), "apply_patch", {"changes": item.get("changes")})
    if kind == "mcp_tool_call":
        return new_action(item.get("id"), f"mcp__{item['server']}__{item['tool']}", item.get("arguments"))
    return new_action(item.get("id"), item["tool"], {"prompt": item.get("prompt")})


def _unwrapped(command: str) -> str:
    """Return what the model asked for, without the `bash -lc` that Codex runs it in."""
    try:
        words = shlex.split(command or "")  # Given None, it would wait for standard input.
    except ValueError:
        return command
    script = shell_script(words)
    return command if script is None else script


def _output_of(item_id: str, item: Record) -> ToolOutput:
    exit_code = whole_number(item.get("exit_code"))
    content = item.get("aggregated_output") or item.get("error") or item.get("result") or ""
    failed = item.get("status") in ("failed", "declined")
    output = tool_output(item_id, content, failed, exit_code)
    shortened([output])
    return output


def join_processes(processes: list[ExecProcess]) -> list[Run]:
    """Return a run for each thread. A resumed one's totals include its earlier turns, which may be in other files."""
    threads = defaultdict(list)
    for process in sorted(processes, key=_first_total):
        threads[process.run.id].append(process)
    runs = map(_thread_run, threads.values())
    return [run for run in runs if run.calls]


def _first_total(process: ExecProcess) -> float:
    for turn in process.turns:
        if turn.total:
            return turn.total.input_tokens
    return math.inf


def _thread_run(processes: list[ExecProcess]) -> Run:
    """Build one thread's run. What a total gained is shared by the replies since the last, a failed turn's included."""
    builder = RunBuilder(processes[0].run, late_usage=True, count=tokens_by_length)
    earlier = Usage()
    for turn in _distinct_turns(processes):
        builder.add(*turn.events)
        if turn.total:
            builder.add(UsageTotal(usage_since(turn.total, earlier), turn.cache_logged, hides_opening=True))
            earlier = turn.total
    calls = builder.calls().values()
    return builder.run_of(replace(call, id=f"codex:{builder.run.id}:event:{n}") for n, call in enumerate(calls))


def _distinct_turns(processes: list[ExecProcess]) -> list[ExecTurn]:
    """Return one copy of each of a thread's turns, in order."""
    turns = []
    for process in processes:
        *ended, last = process.turns
        turns += [turn for turn in ended if turn.events]
        if last.events and not _is_cut_copy(last, [other for other in processes if other is not process]):
            turns.append(last)
    return fullest_copies(turns, _turn_key, _turn_rank)


def _turn_key(turn: ExecTurn) -> Hashable:
    """Return what the copies of a turn share. No event has a lasting id."""
    return turn.total or tuple((reply.call.line, reply.tokens) for reply in turn.replies())


def _turn_rank(turn: ExecTurn) -> tuple[int, int]:
    """Prefer the copy with most events, then that with the shortest path, as for runs."""
    return len(turn.events), -len(turn.replies()[0].call.path)


def _is_cut_copy(last: ExecTurn, others: list[ExecProcess]) -> bool:
    """Return whether the turn at which a file stops is the beginning of a turn in another file."""
    beginning = _outline(last)
    for process in others:
        for turn in process.turns:
            outline = _outline(turn)
            goes_further = turn.total or len(outline) > len(beginning)
            if goes_further and outline[: len(beginning)] == beginning:
                return True
    return False


def _outline(turn: ExecTurn) -> list[object]:
    """Return the line of each reply and the arguments of each action, in order."""
    outline: list[object] = []
    for reply in turn.replies():
        outline.append(reply.call.line)
        outline += [action.args for action in reply.call.actions]
    return outline
