"""Reduce a request and its response to what is new in them."""

import sys
from collections import deque
from typing import Any

from msgspec import Struct

from tokentax.engine.output import clip
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.build import new_action
from tokentax.ingest.dialogue import Heard
from tokentax.ingest.drafts import Action, Call
from tokentax.ingest.errors import MALFORMED, cause_of
from tokentax.ingest.estimates import Estimator
from tokentax.ingest.exchanges.marks import History, Mark
from tokentax.ingest.fields import Labels
from tokentax.ingest.responses import read_response
from tokentax.providers.fields import name_in
from tokentax.providers.messages import Message, merge_reply, spoken_text
from tokentax.providers.parse import billing_fields, has_counts, messages_in, system_in, tool_definitions, tools_in
from tokentax.providers.responses import stored_history
from tokentax.table.records import Diagnostic, ToolDefinition

MAX_ANCHORS = 3
"""How many replies back a request's predecessor is looked for. Harnesses forge turns, and logs lose lines."""


class Turn(Struct, gc=False, array_like=True):
    """A reply near the end of a request's history, and what followed it."""

    heard: Heard
    mark: Mark | None = None
    """Set if the reply may be that of a logged call."""
    rule_actions: list[Action] | None = None
    """Set if the tokentax runtime made the reply."""
    reasoning: bool = False


class Setup(Struct, frozen=True, gc=False, array_like=True):
    """What every request of a run repeats."""

    system: str
    system_chars: int
    tools: tuple[ToolDefinition, ...]
    opening: str
    """An extract of the first message."""


class Exchange(Struct, gc=False, array_like=True):
    call: Call
    side_calls: list[Call]
    mark: Mark
    turns: list[Turn]
    """Oldest first."""
    setup: Setup
    labels: Labels
    response_id: str | None = None
    previous_id: str | None = None
    """The response that this request continues, when the server keeps the history."""
    conversation: str | None = None
    """The conversation that this request continues, likewise."""
    compacts: bool = False


class Extractor:
    """Makes the exchanges of one file. The work for each does not grow with its history, unless usage is missing."""

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        self._path = path
        self._diagnostics = diagnostics
        self._estimator = Estimator()
        self._replies: set[tuple[int, int]] = set()
        self._toolsets: deque[tuple[Any, tuple[ToolDefinition, ...]]] = deque(maxlen=8)

    def exchange(self, request: dict[str, Any], response: dict[str, Any], labels: Labels, line: int | None) -> Exchange:
        """A call stays in the bill without a history or a reply that is malformed, if its usage is logged."""
        try:
            return self._whole(request, response, labels, line)
        except MALFORMED as error:
            if not has_counts(response.get("usage")):
                raise
            bare = self._whole({"model": request.get("model")}, billing_fields(response), labels, line)
            message = f"only the usage of this call was read: {cause_of(error)}"
            self._diagnostics.append(Diagnostic(self._path, line, message))
            return bare

    def _whole(self, request: dict[str, Any], response: dict[str, Any], labels: Labels, line: int | None) -> Exchange:
        history = History(messages_in(request))
        reply = read_response(response, self._path, line, request.get("model"))
        previous_id, conversation = stored_history(request, response)
        system = _system(request, history)
        setup = self._setup(request, history, system)
        if reply.needs_estimate:
            prompt = ([Message("system", system)] if system else []) + history.between(history.first, len(history))
            self._estimator.fill(reply.call, self._estimator.prompt_tokens(prompt, setup.tools), reply.message)
        turns = self._turns(history, anchored=not (previous_id or conversation))
        mark = history.mark(len(history), reply.message)
        self._replies.add((mark.ids, mark.content))
        return Exchange(
            reply.call,
            reply.side_calls,
            mark,
            turns,
            setup,
            labels,
            response_id=name_in(response, "id"),
            previous_id=previous_id,
            conversation=conversation,
            compacts=bool(reply.message.compaction),
        )

    def _turns(self, history: History, anchored: bool) -> list[Turn]:
        """Read back from the end of the history, as far as a reply that this file has shown."""
        turns: list[Turn] = []
        end, anchors = len(history), 0
        while True:
            after = _back(history, end, replies=False)
            turn = Turn(Heard())
            for message in history.between(after, end):
                turn.heard.add(message)
            turns.append(turn)
            if after == 0:
                return turns[::-1]
            end = _back(history, after, replies=True)
            reply = merge_reply(history.between(end, after))
            mark, turn.reasoning = history.mark(end, reply), reply.reasoning
            known = anchored and (mark.ids, mark.content) in self._replies
            if is_rule_turn(reply.tool_calls) and not known:
                turn.rule_actions = [new_action(call.id, call.name, call.arguments) for call in reply.tool_calls]
            elif anchored:
                turn.mark, anchors = mark, anchors + 1
            if known or anchors == MAX_ANCHORS:
                return turns[::-1]

    def _setup(self, request: dict[str, Any], history: History, system: str) -> Setup:
        offered = tools_in(request)
        tools = next((tools for raw, tools in self._toolsets if raw == offered), None)
        if tools is None:
            tools = tool_definitions(offered)
            self._toolsets.appendleft((offered, tools))
        opening = ""
        if history.first < len(history) and history[history.first].role == "user":
            opening = spoken_text(history[history.first].text)
        return Setup(sys.intern(clip(system)), len(system), tools, sys.intern(clip(opening)))


def _system(request: dict[str, Any], history: History) -> str:
    pieces = [system_in(request)]
    return "\n".join(filter(None, pieces + [message.text for message in history.between(0, history.first)]))


def _back(history: History, end: int, replies: bool) -> int:
    """Where the stretch that ends at `end` begins: one of the assistant's items, or one of anyone else's."""
    while end and (history[end - 1].role == "assistant") == replies:
        end -= 1
    return end
