"""The events of `codex exec --json`. They show what was done and a running total, but not the calls themselves."""

import json
import shlex
from collections import defaultdict
from itertools import accumulate

from msgspec import Struct, field

from tokentax.engine.output import clip
from tokentax.ingest.build import new_action, set_result
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.codex.rollout import usage_since
from tokentax.ingest.spread import spread
from tokentax.providers import chat
from tokentax.providers.chat import logs_cache
from tokentax.providers.fields import number
from tokentax.table.records import Usage
from tokentax.tokens import CHARS_PER_TOKEN

_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call")
_FRAMING_TOKENS = 20


class Turn(Struct):
    calls: list[Call] = field(default_factory=list)
    """Inferred: a call ends with its tool calls. Until the turn is settled, their output counts go by length."""
    total: Usage | None = None
    """The thread's running total at its end. None if the turn failed or the log stops."""
    cache_logged: bool = False


class Events(Struct):
    """One process's share of a thread."""

    run: Run
    turns: list[Turn] = field(default_factory=lambda: [Turn()])
    running: dict[str, Action] = field(default_factory=dict)
    answered: bool = True
    """The last call's tools have reported, so whatever the model does next is another call."""

    def add(self, event: Record, line: int | None) -> None:
        kind = event["type"]
        if kind in ("item.started", "item.completed"):
            self._add_item(event["item"], kind == "item.completed", line)
        elif kind in ("turn.completed", "turn.failed"):
            if usage := event.get("usage"):
                turn = self.turns[-1]
                turn.total, turn.cache_logged = chat.parse_usage(usage), logs_cache(usage)
                turn.calls = turn.calls or [Call(self.run.path, line)]
            self.turns.append(Turn())
            self.running, self.answered = {}, True

    def _add_item(self, item: Record, completed: bool, line: int | None) -> None:
        kind, item_id = item.get("type") or item.get("item_type"), str(item.get("id"))
        if kind in _TOOL_ITEMS:
            action = self.running.get(item_id)
            if action is None:
                action = self.running[item_id] = _action(kind, item)
                self._call(line, json.dumps(action.args)).actions.append(action)
            if completed:
                _set_outcome(self.running.pop(item_id), item)
                self.answered = True
        elif completed and kind in ("agent_message", "assistant_message", "reasoning", "web_search"):
            text = str(item.get("text") or "")
            self.answered |= bool(self.running)  # A command that the model left running in the background.
            call = self._call(line, text)
            call.web_searches += kind == "web_search"
            if kind.endswith("_message"):
                call.text = clip(f"{call.text}\n{text}" if call.text else text)

    def _call(self, line: int | None, content: str) -> Call:
        calls = self.turns[-1].calls
        if self.answered:
            calls.append(Call(self.run.path, line))
            self.answered = False
        call = calls[-1]
        call.usage = Usage(0, call.usage.output_tokens + _FRAMING_TOKENS + len(content) // CHARS_PER_TOKEN)
        return call


def _action(kind: str, item: Record) -> Action:
    if kind == "command_execution":
        return new_action(item.get("id"), "exec_command", {"cmd": _unwrapped(item["command"])})
    if kind == "file_change":
        return new_action(item.get("id"), "apply_patch", {"changes": item.get("changes")})
    if kind == "mcp_tool_call":
        return new_action(item.get("id"), f"mcp__{item['server']}__{item['tool']}", item.get("arguments"))
    return new_action(item.get("id"), item["tool"], {"prompt": item.get("prompt")})


def _unwrapped(command: str) -> str:
    """What the model asked for, without the `bash -lc` that Codex runs it in."""
    try:
        words = shlex.split(command or "")  # Given None, it would wait for standard input.
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[0].endswith("sh") and words[1] in ("-c", "-lc") else command


def _set_outcome(action: Action, item: Record) -> None:
    code = number(item.get("exit_code"))
    output = item.get("aggregated_output") or item.get("error") or item.get("result") or ""
    set_result(action, output, item.get("status") in ("failed", "declined"), None if code is None else int(code))


def join_events(parts: list[Events]) -> list[Run]:
    """One run per thread. A resumed thread's totals include its earlier turns, which may be in other files."""
    threads = defaultdict(list)
    for part in parts:
        threads[part.run.id].append(part)
    return [_run(sorted(found, key=_first_total)) for found in threads.values()]


def _first_total(part: Events) -> float:
    return next((turn.total.input_tokens for turn in part.turns if turn.total), float("inf"))


def _run(parts: list[Events]) -> Run:
    run, earlier = parts[0].run, Usage()
    seen: set[object] = set()
    for turn in (turn for part in parts for turn in part.turns if not _is_cut_copy(turn, part, parts)):
        identity = turn.total or tuple((call.line, call.usage) for call in turn.calls)
        if not turn.calls or identity in seen:
            continue
        seen.add(identity)
        context = run.calls[-1].usage.input_tokens if run.calls else 0
        _settle(turn, turn.total and usage_since(turn.total, earlier), context)
        earlier = turn.total or earlier
        run.calls += turn.calls
    for index, call in enumerate(run.calls):
        call.id = f"codex:{run.id}:event:{index}"
    return run


def _is_cut_copy(turn: Turn, part: Events, parts: list[Events]) -> bool:
    """Whether a turn at which its file stops is the beginning of a turn in another file."""
    if turn is not part.turns[-1] or not turn.calls:
        return False
    done = _trail(turn)
    trails = ((_trail(rival), rival.total) for other in parts if other is not part for rival in other.turns)
    return any(trail[: len(done)] == done and (total or len(trail) > len(done)) for trail, total in trails)


def _trail(turn: Turn) -> list[object]:
    return [mark for call in turn.calls for mark in (call.line, *(action.args for action in call.actions))]


def _settle(turn: Turn, spent: Usage | None, context: int) -> None:
    """Share a turn's tokens so that each prompt exceeds the last by what its step added."""
    calls = turn.calls
    outputs = [call.usage.output_tokens for call in calls]
    results = [sum(action.result_chars for action in call.actions) // CHARS_PER_TOKEN for call in calls]
    if spent:
        outputs = spread(spent.output_tokens, outputs)
    grown = [0, *accumulate(output + result for output, result in zip(outputs[:-1], results, strict=False))]
    if spent:
        base = max((spent.input_tokens - sum(grown)) / len(calls), spent.input_tokens / len(calls) / 4)
        prompts = spread(spent.input_tokens, [base + tokens for tokens in grown])
    else:
        spent, prompts = Usage(), [context + tokens for tokens in grown]
    reads = spread(spent.cache_read_tokens, prompts)
    writes = spread(spent.cache_write_tokens, [prompt - read for prompt, read in zip(prompts, reads, strict=True)])
    thoughts = spread(spent.reasoning_tokens, outputs)
    for index, call in enumerate(calls):
        call.usage = Usage(prompts[index], outputs[index], reads[index], writes[index], 0, thoughts[index])
        call.estimated, call.cache_logged = True, turn.cache_logged
