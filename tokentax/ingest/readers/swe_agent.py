"""SWE-agent trajectories. Usage is logged only for the whole run, so each call's share is an estimate.

The totals are its own count, not the provider's, and show no cache use. Checked against three recorded logs. From
documentation or source alone: retries.
"""

import re
from collections import defaultdict, deque
from pathlib import PurePath

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import actions_of, new_action
from tokentax.ingest.building.events import (
    Input,
    Reply,
    UsageTotal,
    harness_text,
    system_text,
    tool_output,
    user_role_text,
)
from tokentax.ingest.building.totals import sum_usage, usage_beyond
from tokentax.ingest.fields import mapping, text_or_none
from tokentax.ingest.reader import Reader, Record
from tokentax.providers.fields import count, number, object_in
from tokentax.providers.messages import ToolCall
from tokentax.providers.parse import parse_message
from tokentax.table.records import Action, Call, Run, Usage

_EDITOR_COMMAND = re.compile(r"(\w+) *(?:(\d+):(\d+))?(.*?)\nend_of_\1\b\s*(.*)", re.DOTALL)


class SweAgentReader(Reader[Run]):
    """Reads SWE-agent's trajectories, each attempt as a run. Some versions log nested objects as JSON text."""

    title = "SWE-agent trajectories"
    message_key = "observation"

    @staticmethod
    def recognises(record: Record) -> bool:
        if "info" not in record or "trajectory" not in record:
            return False
        return "history" in record or "model_stats" in mapping(record["info"])

    def feed(self, record: Record, line: int | None) -> None:
        if not self.recognises(record):
            return
        name = PurePath(self.path).name.partition(".traj")[0]
        if record.get("attempts"):  # The top level repeats the best of them.
            runs = []
            for position, attempt in enumerate(record["attempts"], 1):
                runs.append(self._read_attempt(attempt, f"{name}/attempt-{position}", line))
            runs[-1] = _with_review(runs, _stats(record))
        else:
            runs = [self._read_attempt(record, name, line)]
        self.parts += [run for run in runs if run.calls]

    def _read_attempt(self, record: Record, name: str, line: int | None) -> Run:
        config = mapping(record.get("replay_config"))
        stats = _stats(record)
        task = text_or_none(object_in(config, "problem_statement").get("id"))
        model = text_or_none(object_in(object_in(config, "agent"), "model").get("name"))
        cost = number(stats.get("instance_cost")) or None
        history = record.get("history") or []
        steps = list(filter(_is_by_model, record["trajectory"]))

        builder = RunBuilder(Run(name, "swe-agent", self.path, line, task=task, logged_cost_usd=cost))
        builder.add(*_first_prompt(history))
        tool_calls = _tool_calls_by_command(history)
        for step in steps:
            actions = _actions(step, tool_calls)
            text = text_of(step.get("response"))
            builder.add(Reply(Call(self.path, self.line_of(step, line), model=model, text=text, actions=actions)))
            for action in actions:
                builder.add(tool_output(action, step.get("observation")))
            if not builder.run.project:
                builder.update(project=text_or_none(mapping(step.get("state")).get("working_dir")))

        total = _total_usage(stats)
        if total.input_tokens:
            builder.add(UsageTotal(total))
        requests = count(stats.get("api_calls"))
        if requests > len(steps):
            self.note(line, f"the totals of {requests} requests are shared between the {len(steps)} logged steps")
        return builder.build()


def _stats(record: Record) -> Record:
    return mapping(record["info"].get("model_stats"))


def _total_usage(stats: Record) -> Usage:
    return Usage(count(stats.get("tokens_sent")), count(stats.get("tokens_received")))


def _is_by_model(step: Record) -> bool:
    """Return whether the model wrote a step. When the harness gives up, it says so in the model's voice."""
    return not text_of(step.get("response")).startswith("Exit due to")


def _first_prompt(history: list[Record]) -> list[Input]:
    """Return the system prompt, the demonstrations and the task."""
    events: list[Input] = []
    for message in history:
        text = text_of(message.get("content"))
        if message["role"] == "system":
            events.append(system_text(text))
        elif message.get("is_demo"):
            events.append(harness_text(text))
        elif message["role"] == "user":
            events += user_role_text(text)
        else:
            break
    return events


def _tool_calls_by_command(history: list[Record]) -> dict[str, deque[ToolCall]]:
    """Return what the model asked for, under the command that the harness made of it. Steps hold only the command."""
    found: dict[str, deque[ToolCall]] = defaultdict(deque)
    for message in history:
        if message.get("tool_calls") and not message.get("is_demo"):
            command = (message.get("action") or "").strip()
            found[command].extend(parse_message(message).tool_calls[:1])
    return found


def _actions(step: Record, tool_calls: dict[str, deque[ToolCall]]) -> tuple[Action, ...]:
    """Return a step's action, if it has one: the next tool call that gave its command, or else the command itself."""
    command = text_of(step.get("action")).strip()
    if tool_calls.get(command):
        return actions_of([tool_calls[command].popleft()])
    if command:
        return (_written_action(command),)
    return ()


def _written_action(command: str) -> Action:
    """Return the action for a command in a reply's text.

    An editor command holds source code up to an end marker, which is not to be read as a shell script.
    """
    found = "\nend_of_" in command and _EDITOR_COMMAND.match(command)
    if not found:
        return new_action(None, "bash", {"command": command})
    name, start, end, text, rest = found.groups()
    arguments: Record = {}
    if start:
        arguments.update(start_line=int(start), end_line=int(end))
    arguments["text"] = text.removeprefix("\n")
    if rest:
        arguments["then"] = rest
    return new_action(None, name, arguments)


def _with_review(attempts: list[Run], stats: Record) -> Run:
    """Return the last attempt with what the totals hold beyond all of them.

    That went on reviewing them, with a model that the log does not name.
    """
    *others, last = attempts
    usages = []
    for attempt in attempts:
        usages += [call.usage for call in attempt.calls]
    rest = usage_beyond(_total_usage(stats), sum_usage(usages))
    if not rest.input_tokens:
        return last
    review = Call(last.path, last.line, usage=rest, estimated=True, cache_logged=False, purpose="unlogged")
    last = replace(last, side_calls=(review,))
    total_cost = number(stats.get("instance_cost")) or 0
    others_cost = sum(attempt.logged_cost_usd or 0 for attempt in others)
    if total_cost > others_cost:
        return replace(last, logged_cost_usd=total_cost - others_cost)
    return last
