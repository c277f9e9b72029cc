"""mini-swe-agent trajectories: version 1 with commands in fenced blocks, and version 2 with parsed actions."""

import math
import re
from pathlib import PurePath
from typing import Any

from tokentax.ingest.build import new_action, set_system
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.dialogue import Dialogue
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import timestamp
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.responses import set_usage
from tokentax.providers.fields import count, number
from tokentax.providers.messages import Message, merge_reply
from tokentax.providers.parse import has_counts, parse_message
from tokentax.providers.usage import service_tier
from tokentax.table.records import Diagnostic

_COMMAND_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)(\n```|\Z)", re.DOTALL)
_RETURN_CODE = re.compile(r"\s*<returncode>(-?\d{1,4})</returncode>")
_HUMAN_OPENINGS = ("The user added a new task", "Interrupted by user")
_NOT_RUN_OPENINGS = ("The last command <command>", "Command not executed")


class MiniSweAgentReader(Reader[Run]):
    title = "mini-swe-agent trajectories"
    message_key = "role"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._runs: list[Run] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        info = record.get("info")
        named = str(record.get("trajectory_format")).startswith("mini-swe-agent")
        return "messages" in record and (named or (isinstance(info, dict) and "model_stats" in info))

    def feed(self, record: Record, line: int | None) -> None:
        if not self.recognises(record):
            return
        info = record.get("info") or {}
        config, stats = info.get("config") or {}, info.get("model_stats") or {}
        cost, requests = number(stats.get("instance_cost")), count(stats.get("api_calls"))
        task, project = record.get("instance_id"), (config.get("environment") or {}).get("cwd")
        run = Run(str(task or PurePath(self.path).name.partition(".traj")[0]), "mini-swe-agent", self.path, line)
        run.task, run.project = str(task) if task else None, str(project) if project else None
        trajectory = _Trajectory(run, (config.get("model") or {}).get("model_name"), self.diagnostics)
        for position, message in enumerate(record["messages"], 1):
            at = self.line_of(message, line)
            with skip_if_malformed(f"message {position}", self.path, at, self.diagnostics):
                trajectory.feed(message, at)
        calls = list(run.billed_calls())
        if requests > len(calls):
            self.note(line, f"{requests - len(calls)} of {requests} requests left no reply and add no tokens")
        if cost and not math.isclose(sum(call.logged_cost_usd or 0 for call in calls), cost, rel_tol=1e-6):
            run.logged_cost_usd = cost
            for call in calls:
                call.logged_cost_usd = None
        if calls:
            self._runs.append(run)

    def finish(self) -> list[Run]:
        return self._runs


class _Trajectory:
    """Folds one trajectory's messages into a run."""

    def __init__(self, run: Run, model: object, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics = diagnostics
        self._line = run.line
        self._run = run
        self._dialogue = Dialogue(run)
        self._model = model

    def feed(self, raw: Record, line: int | None) -> None:
        extra, self._line = raw.get("extra") or {}, line
        if raw.get("object") == "response":  # Models on the Responses API store the response as the message.
            self._reply(raw.get("output") or (), raw, extra)
        elif raw.get("role") == "assistant":
            self._run.carries_reasoning |= bool(raw.get("reasoning_content"))
            self._reply([raw], extra.get("response") or {}, extra)
        elif (message := parse_message(raw)).role == "system":
            set_system(self._run, message.text)
            self._dialogue.inject(message.text)
        elif message.role == "user":
            self._user(message.text, extra)
        elif message.results:
            result = message.results[0]
            if action := self._dialogue.awaiting(result.id):
                self._answer(action, result.content, extra)
        self._dialogue.time = timestamp(extra.get("timestamp"))

    def _reply(self, items: Any, response: Record, extra: Record) -> None:
        call = self._call(response, extra)
        with skip_if_malformed("the content of a reply", call.path, call.line, self._diagnostics):
            self._fill(call, merge_reply(map(parse_message, items)), extra)
        self._dialogue.add(call)

    def _fill(self, call: Call, message: Message, extra: Record) -> None:
        call.text = message.text
        if message.tool_calls:
            call.actions = [new_action(request.id, request.name, request.arguments) for request in message.tool_calls]
        else:
            commands = [action["command"] for action in extra["actions"]] if "actions" in extra else _written(call.text)
            call.actions = [new_action(None, "bash", {"command": command}) for command in commands]
        self._run.carries_reasoning |= message.reasoning

    def _user(self, text: str, extra: Record) -> None:
        """Only the task and interruptions come from a person. The rest are results and the harness's complaints."""
        if isinstance(extra.get("response"), dict):  # A reply that could not be parsed was billed, and then dropped.
            call = self._call(extra["response"], extra)
            call.purpose = "retry"
            self._run.side_calls.append(call)
            self._dialogue.inject(text)
        elif text.startswith(_HUMAN_OPENINGS) or not (self._run.calls or extra.get("interrupt_type")):
            self._dialogue.say(text)
        elif action := self._dialogue.awaiting():
            self._answer(action, text, extra)
        else:
            self._dialogue.inject(text)

    def _answer(self, action: Action, content: Any, extra: Record) -> None:
        text = content if isinstance(content, str) else ""
        printed = _RETURN_CODE.match(text)
        code = number(extra.get("returncode", printed and printed[1]))
        failed = bool(extra.get("exception_info")) or text.startswith(_NOT_RUN_OPENINGS)
        self._dialogue.answer(action, content, failed, None if code is None else int(code))

    def _call(self, response: Record, extra: Record) -> Call:
        model, usage = response.get("model") or self._model, response.get("usage") or {}
        call = Call(self._run.path, self._line, unique_id(response.get("id")), str(model) if model else None)
        call.service_tier = service_tier(response.get("service_tier"))
        if has_counts(usage):
            set_usage(call, usage)
        call.logged_cost_usd = number(extra.get("cost", usage.get("cost"))) or None
        call.time = timestamp(extra.get("timestamp") or response.get("created") or response.get("created_at"))
        return call


def _written(text: str) -> list[str]:
    """The command in a reply. The harness runs nothing unless there is exactly one."""
    commands = [command.strip() for command, closed in _COMMAND_BLOCK.findall(text) if closed]
    return commands if len(commands) == 1 else []
