"""SWE-agent trajectories. Usage is logged only for the whole run, so each call's share is an estimate."""

import json
import re
from collections import defaultdict, deque
from pathlib import PurePath
from typing import Any

from tokentax.engine.output import text_of
from tokentax.ingest.build import new_action, set_system
from tokentax.ingest.dialogue import Dialogue
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.spread import share_total
from tokentax.providers.fields import count, number
from tokentax.providers.messages import ToolCall
from tokentax.providers.parse import parse_message
from tokentax.table.records import Usage

_EDITOR_COMMAND = re.compile(r"(\w+) *(?:(\d+):(\d+))?(.*?)\nend_of_\1\b\s*(.*)", re.DOTALL)


class SweAgentReader(Reader[Run]):
    title = "SWE-agent trajectories"
    message_key = "observation"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._runs: list[Run] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        return (
            "info" in record
            and "trajectory" in record
            and ("history" in record or "model_stats" in _object(record["info"]))
        )

    def feed(self, record: Record, line: int | None) -> None:
        if not self.recognises(record):
            return
        name = PurePath(self.path).name.partition(".traj")[0]
        if attempts := record.get("attempts"):  # The top level repeats the best of them.
            runs = [self._run(attempt, f"{name}/attempt-{n}", line) for n, attempt in enumerate(attempts, 1)]
            _add_review(runs, _stats(record))
        else:
            runs = [self._run(record, name, line)]
        self._runs += [run for run in runs if run.calls]

    def finish(self) -> list[Run]:
        return self._runs

    def _run(self, record: Record, name: str, line: int | None) -> Run:
        config, stats = _object(record.get("replay_config")), _stats(record)
        task = (config.get("problem_statement") or {}).get("id")
        model = ((config.get("agent") or {}).get("model") or {}).get("name")
        run = Run(name, "swe-agent", self.path, line, task=str(task) if task else None)
        run.logged_cost_usd = number(stats.get("instance_cost")) or None
        dialogue = Dialogue(run)
        _read_opening(record.get("history") or [], dialogue)
        tool_calls = _tool_calls(record.get("history") or [])
        for step in record["trajectory"]:
            reply, command = text_of(step.get("response")), text_of(step.get("action")).strip()
            if reply.startswith("Exit due to"):  # The harness gave up, in the model's voice.
                continue
            call = Call(self.path, self.line_of(step, line), model=str(model) if model else None, text=reply)
            if tool_calls[command]:
                asked = tool_calls[command].popleft()
                call.actions = [new_action(asked.id, asked.name, asked.arguments)]
            elif command:
                call.actions = [_written_action(command)]
            dialogue.add(call)
            if action := dialogue.awaiting():
                dialogue.answer(action, step.get("observation"))
            run.project = run.project or _directory(step)
        _fit_to_totals([call for call in run.calls if call.estimated], stats)
        if (requests := count(stats.get("api_calls"))) > len(run.calls):
            self.note(line, f"the totals of {requests} requests are shared between the {len(run.calls)} logged steps")
        return run


def _object(value: Any) -> Record:
    """A field that some versions log as JSON text."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _stats(record: Record) -> Record:
    return _object(record["info"].get("model_stats"))


def _directory(step: Record) -> str | None:
    directory = _object(step.get("state")).get("working_dir")
    return str(directory) if directory else None


def _read_opening(history: list[Record], dialogue: Dialogue) -> None:
    """The system prompt, demonstrations and task, which make up the first prompt."""
    for message in history:
        text = text_of(message.get("content"))
        if message["role"] == "system":
            set_system(dialogue.run, text)
        if message["role"] == "system" or message.get("is_demo"):
            dialogue.inject(text)
        elif message["role"] == "user":
            dialogue.say(text)
        else:
            return


def _tool_calls(history: list[Record]) -> defaultdict[str, deque[ToolCall]]:
    """What the model asked for, under the command that the harness made of it. Steps hold only the command."""
    found: defaultdict[str, deque[ToolCall]] = defaultdict(deque)
    for message in history:
        if message.get("tool_calls") and not message.get("is_demo"):
            found[(message.get("action") or "").strip()].extend(parse_message(message).tool_calls[:1])
    return found


def _written_action(command: str) -> Action:
    """An editor command holds source code up to an end marker, which is not to be read as a shell script."""
    found = _EDITOR_COMMAND.match(command) if "\nend_of_" in command else None
    if found is None:
        return new_action(None, "bash", {"command": command})
    name, start, end, text, rest = found.groups()
    lines = {"start_line": int(start), "end_line": int(end)} if start else {}
    return new_action(None, name, lines | {"text": text.removeprefix("\n")} | ({"then": rest} if rest else {}))


def _fit_to_totals(calls: list[Call], stats: Record) -> None:
    sent, received = count(stats.get("tokens_sent")), count(stats.get("tokens_received"))
    if calls and sent:
        share_total(Usage(sent, received), calls, cache_logged=False)


def _add_review(runs: list[Run], stats: Record) -> None:
    """What the totals hold beyond the attempts went on reviewing them, with a model that the log does not name."""
    last = runs[-1]
    usages = [call.usage for run in runs for call in run.calls]
    prompt = count(stats.get("tokens_sent")) - sum(usage.input_tokens for usage in usages)
    output = count(stats.get("tokens_received")) - sum(usage.output_tokens for usage in usages)
    if prompt > 0:
        usage = Usage(prompt, max(0, output))
        last.side_calls.append(
            Call(last.path, last.line, usage=usage, estimated=True, cache_logged=False, purpose="unlogged")
        )
        others = sum(run.logged_cost_usd or 0 for run in runs[:-1])
        if (total := number(stats.get("instance_cost")) or 0) > others:
            last.logged_cost_usd = total - others
