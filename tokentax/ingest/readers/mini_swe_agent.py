"""mini-swe-agent trajectories: version 1 with commands in fenced blocks, and version 2 with parsed actions.

`Submitted` does not mean solved, so runs have no outcome. Checked against recorded logs of both versions. From
documentation or source alone: Responses models, and replies that could not be parsed.
"""

import math
import re
from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import actions_of, new_action, with_usage
from tokentax.ingest.building.events import Reply, ToolOutput, harness_text, system_text, tool_output, user_role_text
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import text_or_none, timestamp, whole_number
from tokentax.ingest.reader import Reader, Record
from tokentax.providers.fields import count, number, object_in
from tokentax.providers.messages import Message, merge_reply
from tokentax.providers.parse import has_counts, parse_message
from tokentax.providers.usage import service_tier
from tokentax.table.records import Action, Call, Diagnostic, Run

_COMMAND_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)(\n```|\Z)", re.DOTALL)
_RETURN_CODE = re.compile(r"\s*<returncode>(-?\d{1,4})</returncode>")
_HUMAN_OPENINGS = ("The user added a new task", "Interrupted by user")
_NOT_RUN_OPENINGS = ("The last command <command>", "Command not executed")


class MiniSweAgentReader(Reader[Run]):
    """Reads mini-swe-agent's trajectories. Each record is a whole run."""

    title = "mini-swe-agent trajectories"
    message_key = "role"

    @staticmethod
    def recognises(record: Record) -> bool:
        if "messages" not in record:
            return False
        named = str(record.get("trajectory_format")).startswith("mini-swe-agent")
        return named or "model_stats" in object_in(record, "info")

    def feed(self, record: Record, line: int | None) -> None:
        if not self.recognises(record):
            return
        info = record.get("info") or {}
        config = info.get("config") or {}
        stats = info.get("model_stats") or {}
        cost = number(stats.get("instance_cost"))
        requests = count(stats.get("api_calls"))
        task = text_or_none(record.get("instance_id"))
        name = task or PurePath(self.path).name.partition(".traj")[0]
        project = text_or_none(object_in(config, "environment").get("cwd"))
        builder = RunBuilder(Run(name, "mini-swe-agent", self.path, line, task=task, project=project))
        translator = _MiniSweTranslator(builder, object_in(config, "model").get("model_name"), self.diagnostics)
        for position, message in enumerate(record["messages"], 1):
            message_line = self.line_of(message, line)
            with skip_if_malformed(f"message {position}", self.path, message_line, self.diagnostics):
                translator.add(message, message_line)
        missing = requests - sum(isinstance(event, Reply) for event in builder.events)
        if missing > 0:
            self.note(line, f"{missing} of {requests} requests left no reply and add no tokens")
        self.parts.append(_with_total_cost(builder.build(), cost))


class _MiniSweTranslator:
    """Translates one trajectory's messages into events."""

    def __init__(self, builder: RunBuilder, model: object, diagnostics: list[Diagnostic]) -> None:
        self._builder = builder
        self._model = model
        self._diagnostics = diagnostics
        self._has_replied = False

    def add(self, raw: Record, line: int | None) -> None:
        """Take the next message."""
        extra = raw.get("extra") or {}
        if raw.get("object") == "response":  # Models on the Responses API store the response as the message.
            self._add_reply(self._call(raw, extra, line), raw.get("output") or (), extra)
            return
        if raw.get("role") == "assistant":
            if raw.get("reasoning_content"):
                self._builder.update(carries_reasoning=True)
            self._add_reply(self._call(extra.get("response") or {}, extra, line), [raw], extra)
            return
        message = parse_message(raw)
        if message.role == "system":
            self._builder.add(system_text(message.text))
        elif message.role == "user":
            self._add_user_message(message.text, extra, line)
        elif message.results:
            result = message.results[0]
            self._builder.add(_output(result.id, result.content, extra))
        if not isinstance(extra, dict):  # Checked last, since a system prompt is read without it.
            raise ValueError("its `extra` is not an object")

    def _add_reply(self, call: Call, items: Any, extra: Record) -> None:
        reply = Reply(call)
        with skip_if_malformed("the content of a reply", call.path, call.line, self._diagnostics):
            message = merge_reply(map(parse_message, items))
            reply.update(text=message.text)
            reply.update(actions=_actions(message, extra))
            if message.reasoning:
                self._builder.update(carries_reasoning=True)
        self._builder.add(reply)
        self._has_replied = True

    def _add_user_message(self, text: str, extra: Record, line: int | None) -> None:
        """Add a message in the user's role.

        Only the task and interruptions come from a person. The rest are results and the harness's complaints.
        """
        time = timestamp(extra.get("timestamp"))
        if isinstance(extra.get("response"), dict):  # A reply that could not be parsed was billed, and then dropped.
            retry = replace(self._call(extra["response"], extra, line), purpose="retry")
            self._builder.add(Reply(retry), harness_text(text, time))
        elif text.startswith(_HUMAN_OPENINGS) or not (self._has_replied or extra.get("interrupt_type")):
            self._builder.add(*user_role_text(text, time))
        else:
            self._builder.add(_output("", text, extra))

    def _call(self, response: Record, extra: Record, line: int | None) -> Call:
        """Return the call that a stored response bills, with no content yet."""
        usage = response.get("usage") or {}
        call = Call(
            self._builder.run.path,
            line,
            id=unique_id(response.get("id")),
            model=text_or_none(response.get("model") or self._model),
            logged_cost_usd=number(extra.get("cost", usage.get("cost"))) or None,
            service_tier=service_tier(response.get("service_tier")),
            time=timestamp(extra.get("timestamp") or response.get("created") or response.get("created_at")),
        )
        return with_usage(call, usage) if has_counts(usage) else call


def _actions(message: Message, extra: Record) -> tuple[Action, ...]:
    """Return a reply's tool calls, or else the commands that the harness found in its text."""
    if message.tool_calls:
        return actions_of(message.tool_calls)
    if "actions" in extra:
        commands = [action["command"] for action in extra["actions"]]
    else:
        commands = _written_commands(message.text)
    return tuple(new_action(None, "bash", {"command": command}) for command in commands)


def _written_commands(text: str) -> list[str]:
    """Return the command in a reply's text. The harness runs nothing unless there is exactly one."""
    commands = [command.strip() for command, closed in _COMMAND_BLOCK.findall(text) if closed]
    return commands if len(commands) == 1 else []


def _output(call_id: str, content: Any, extra: Record) -> ToolOutput:
    """Return a command's result. Version 2 logs the exit code beside it, and version 1 only prints it."""
    text = content if isinstance(content, str) else ""
    printed = _RETURN_CODE.match(text)
    exit_code = whole_number(extra.get("returncode", printed and printed[1]))
    failed = bool(extra.get("exception_info")) or text.startswith(_NOT_RUN_OPENINGS)
    return tool_output(call_id, content, failed, exit_code, timestamp(extra.get("timestamp")))


def _with_total_cost(run: Run, cost: float | None) -> Run:
    """Return the run with the logged total in place of its calls' costs, if those do not add up to it."""
    calls_cost = sum(call.logged_cost_usd or 0 for call in run.billed_calls())
    if not cost or math.isclose(calls_cost, cost, rel_tol=1e-6):
        return run
    return replace(run.with_calls(lambda call: replace(call, logged_cost_usd=None)), logged_cost_usd=cost)
