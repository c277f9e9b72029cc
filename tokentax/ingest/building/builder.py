"""Build a run from events: pair results with actions, and give each call what came before it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

from msgspec.structs import replace

from tokentax.engine.output import MAX_TEXT_CHARS, clip
from tokentax.ingest.building.estimates import (
    TokenCounter,
    estimated_calls,
    lacks_usage,
    made_by_rule,
    reply_tokens,
    text_tokens,
)
from tokentax.ingest.building.events import Event, Input, Reply, Reset, System, ToolOutput, UserText, answered
from tokentax.ingest.fields import Labels, elapsed_s, with_labels
from tokentax.table.records import Action, Call, ResetKind, Run

MAX_WAIT_S = 1800
"""A longer wait for a reply is a pause, not the time that a model took."""


class RunBuilder:
    """Collects one conversation's events, in the order in which they happened.

    `run` is the run with no calls yet. Pass `late_usage` if a reply's usage may be logged after its content: the
    builder then keeps no whole text, and any estimate is made from extracts. `count` gives the tokens of a text.
    """

    def __init__(self, run: Run, late_usage: bool = False, count: TokenCounter = text_tokens) -> None:
        self.run = run
        self.count = count
        self.events: list[Event] = []
        self._late_usage = late_usage
        self._whole_texts: list[Input] = []

    def update(self, **fields: Any) -> None:
        """Change these fields of the run."""
        self.run = replace(self.run, **fields)

    def label(self, labels: Labels) -> None:
        """Take the task, the project and the outcome from a log's labels."""
        self.run = with_labels(self.run, labels)

    def add(self, *events: Event) -> None:
        """Take the next events. Long texts are kept only until it is known whether an estimate needs them."""
        self.events += events
        for event in events:
            if isinstance(event, Reply):
                self._shorten(event)
            elif isinstance(event, Input):
                if self._late_usage:
                    event.whole = ""
                elif event.whole:
                    self._whole_texts.append(event)
                if isinstance(event, System) and not self.run.system_chars:
                    self.update(system=event.text, system_chars=event.chars)

    def _shorten(self, reply: Reply) -> None:
        """Leave only extracts of a reply and the inputs before it, after counting their tokens if it has no usage."""
        needs_tokens = not self._late_usage and lacks_usage(reply)
        if needs_tokens:
            reply.tokens = reply.tokens or reply_tokens(reply.call, self.count)
        if len(reply.call.text) > MAX_TEXT_CHARS:
            reply.update(text=clip(reply.call.text))
        if not self._whole_texts or reply.call.purpose or made_by_rule(reply.call):
            return
        for event in self._whole_texts:
            if needs_tokens:
                event.tokens = self.count(event.whole)
            event.whole = ""
        self._whole_texts.clear()

    def build(self) -> Run:
        """Return the run that the events so far add up to. It changes nothing, so it may be called again."""
        return self.run_of(self.calls().values())

    def run_of(self, calls: Iterable[Call]) -> Run:
        """Return the run with these calls, side calls apart."""
        conversation, side_calls = [], []
        for call in calls:
            if call.purpose:
                side_calls.append(call)
            else:
                conversation.append(call)
        return replace(self.run, calls=tuple(conversation), side_calls=tuple(side_calls))

    def calls(self) -> dict[Reply, Call]:
        """Return the finished call of each billed reply, in order. Rule turns that no call follows cost nothing."""
        outputs = _pair_outputs(self.events)
        estimated = estimated_calls(self.events, self.run.tools, self.count)
        calls: dict[Reply, Call] = {}
        since = _SinceLastCall()
        latest: Reply | None = None
        for event in self.events:
            if isinstance(event, Reply):
                call = estimated.get(event, event.call)
                actions = _answered_actions(call, outputs)
                if call.purpose:
                    calls[event] = replace(call, actions=actions)
                elif made_by_rule(call):
                    since.add_rule_turn(actions)
                else:
                    calls[event] = since.complete(call, actions)
                    latest = event
            elif isinstance(event, Input):
                since.add_input(event)
            elif isinstance(event, Reset):
                since.add_reset(event)
                if event.summarised and latest:
                    calls[latest] = replace(calls[latest], then_summarised=True)
        return calls


class _SinceLastCall:
    """What has happened since the conversation's last call."""

    def __init__(self) -> None:
        self._has_call = False
        self._said: list[UserText] = []
        self._reset: ResetKind | None = None
        self._ready_at: float | None = None
        self._attached: dict[Hashable, tuple[tuple[int, Action], ...]] = {}
        """By the action that they came with, so that an output which is logged twice brings them once."""
        self._rule_turns: tuple[tuple[Action, ...], ...] = ()

    def add_input(self, event: Input) -> None:
        self._ready_at = event.time
        if event.attached:
            answers = event.answers if isinstance(event, ToolOutput) else ""
            self._attached.setdefault(answers or len(self._attached), event.attached)
        if isinstance(event, UserText):
            self._said.append(event)

    def add_reset(self, event: Reset) -> None:
        if event.retracts:
            self._said = []
        if self._has_call:
            self._reset = self._reset or event.kind

    def add_rule_turn(self, actions: tuple[Action, ...]) -> None:
        self._end_attached_turns()
        self._rule_turns += (actions,)

    def complete(self, call: Call, actions: tuple[Action, ...]) -> Call:
        """Return the next call with its answered actions and all that came before it, and start afresh."""
        if self._attached:
            self._end_attached_turns()
        duration_s = call.duration_s
        if duration_s is None:
            duration_s = wait_s(self._ready_at, call.time)
        call = replace(call, actions=actions, reset=self._reset, rule_turns=self._rule_turns, duration_s=duration_s)
        if self._said:
            user_text = clip("\n".join(event.text for event in self._said))
            call = replace(call, user_text=user_text, user_chars=sum(event.chars for event in self._said))
            self._said = []
        self._has_call = True
        self._reset = self._ready_at = None
        self._rule_turns = ()
        return call

    def _end_attached_turns(self) -> None:
        """Make a rule turn of each group of attached results that were fetched together."""
        turns: dict[int, list[Action]] = defaultdict(list)
        for attached in self._attached.values():
            for number, action in attached:
                turns[number].append(action)
        self._rule_turns += tuple(tuple(turns[number]) for number in sorted(turns))
        self._attached = {}


def wait_s(start: float | None, end: float | None) -> float | None:
    """Return the seconds between two times, if a model can have taken that long."""
    seconds = elapsed_s(start, end)
    return seconds if seconds and seconds <= MAX_WAIT_S else None


def _answered_actions(call: Call, outputs: dict[Action, ToolOutput]) -> tuple[Action, ...]:
    actions = []
    for action in call.actions:
        output = outputs.get(action)
        actions.append(action if output is None else answered(action, output))
    return tuple(actions)


def _pair_outputs(events: list[Event]) -> dict[Action, ToolOutput]:
    """Find the output that answers each action. An id that is used again means its latest action."""
    outputs: dict[Action, ToolOutput] = {}
    by_id: dict[str, Action] = {}
    latest: tuple[Action, ...] = ()
    unplaced: list[ToolOutput] = []
    for event in events:
        if isinstance(event, Reply) and not event.call.purpose:
            if unplaced:
                _pair_by_position(latest, unplaced, outputs)
            latest = event.call.actions
            for action in reversed(latest):
                if action.id:
                    by_id[action.id] = action
        elif isinstance(event, ToolOutput):
            if isinstance(event.answers, Action):
                _answer(event.answers, event, outputs)
            elif event.answers in by_id:
                _answer(by_id.pop(event.answers), event, outputs)
            elif event.by_position or not event.answers or _asks_twice(latest, event.answers):
                unplaced.append(event)
    _pair_by_position(latest, unplaced, outputs)
    return outputs


def _answer(action: Action, output: ToolOutput, outputs: dict[Action, ToolOutput]) -> None:
    """Record an action's output. The text of the first stands, and so does a failure that only a second shows."""
    first = outputs.setdefault(action, output)
    if first is not output:
        exit_code = output.exit_code if first.exit_code is None else first.exit_code
        outputs[action] = replace(first, failed=first.failed or output.failed, exit_code=exit_code)


def _asks_twice(actions: tuple[Action, ...], call_id: str) -> bool:
    return [action.id for action in actions].count(call_id) > 1


def _pair_by_position(
    actions: tuple[Action, ...], unplaced: list[ToolOutput], outputs: dict[Action, ToolOutput]
) -> None:
    """Move the outputs that no id placed, in order, to the actions that have none."""
    waiting = [action for action in actions if action not in outputs]
    outputs.update(zip(waiting, unplaced, strict=False))
    unplaced.clear()
