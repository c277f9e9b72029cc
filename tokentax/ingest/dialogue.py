"""Assemble a run from its replies and from what was said between them, in the order they happened."""

from typing import Any

from msgspec import Struct, field

from tokentax.engine.output import clip
from tokentax.engine.steps import is_rule_turn
from tokentax.ingest.build import add_user_text, copy_result, new_result, set_result
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.estimates import Estimator
from tokentax.ingest.finishing import MAX_GAP_S
from tokentax.providers.messages import Message, ToolCall, ToolResult, spoken_text
from tokentax.tokens import CHARS_PER_TOKEN

_UNCOUNTED_MESSAGES = 200
"""How many messages may wait to be tokenized, in case the next reply has usage and makes that needless."""


class Heard(Struct, gc=False, array_like=True):
    """A bounded extract of the messages between two replies."""

    results: list[Action] = field(default_factory=list)
    """Each holds a result and the id of the action that it answers."""
    user_text: str | None = None
    user_chars: int = 0

    def add(self, message: Message) -> None:
        self.results += [new_result(one.id, one.content, one.is_error, one.exit_code) for one in message.results]
        if message.role == "user" and (text := spoken_text(message.text)):
            add_user_text(self, text)


class Dialogue:
    """Holds what happened since the last call until the next one takes it, and the size of the context so far."""

    def __init__(self, run: Run, estimator: Estimator | None = None) -> None:
        self.run = run
        self.time: float | None = None
        """When the last thing that the model waited for happened, if the log says."""
        self._estimator = estimator or Estimator()
        self._unanswered: dict[str, Action] = {}
        self._said = Heard()
        self._restarted = False
        self._context_tokens = self._estimator.prompt_tokens((), run.tools)
        self._uncounted: list[Message] = []

    def say(self, text: str, chars: int | None = None) -> None:
        """A person's message. `chars` is its whole size, if `text` is an extract."""
        self.hear(Heard([], text, chars or len(text)))
        self.inject(text)

    def inject(self, text: str) -> None:
        """Text that the harness put in the prompt."""
        self.carry(Message("user", text))

    def carry(self, message: Message) -> None:
        """A message that later prompts hold."""
        self._uncounted.append(message)
        if len(self._uncounted) > _UNCOUNTED_MESSAGES:
            self._count()

    def hear(self, heard: Heard, by_position: bool = True) -> None:
        """Take results and speech. With `by_position`, a result of unknown id answers the first action still open."""
        strays = []
        for holder in heard.results:
            if action := self._unanswered.pop(holder.id, None):
                copy_result(holder, action)
            else:
                strays.append(holder)
        for holder in strays if by_position else ():
            if action := self.awaiting():
                copy_result(holder, action)
        if heard.user_text is not None:
            add_user_text(self._said, heard.user_text)
            self._said.user_chars += heard.user_chars - len(heard.user_text)

    def restart(self) -> None:
        """The history was compacted or rewound. What is left of it is taken to be the size of the first prompt."""
        if self.run.calls:
            self._restarted = True
            self._context_tokens = self.run.calls[0].usage.input_tokens
            self._uncounted = [Message("user", self._said.user_text)] if self._said.user_text else []

    def retract(self) -> None:
        """What was said since the last call was taken back."""
        self._said = Heard()

    def add(self, call: Call) -> None:
        """The next call, with its whole text. Missing counts are estimated, unless a tokentax rule made it."""
        by_rule = is_rule_turn(call.actions)
        if not by_rule and (not call.usage.input_tokens or (call.estimated and not call.usage.output_tokens)):
            # A command that was written out in the reply has no id, and is already part of the text.
            requests = [ToolCall(action.id, action.tool, action.args) for action in call.actions if action.id]
            self.estimate(call, Message("assistant", call.text, requests))
        self.measure(call, call.usage.output_tokens)
        self._context_tokens += sum(action.result_chars for action in call.actions) // CHARS_PER_TOKEN
        call.text = clip(call.text)
        self.append(call)

    def estimate(self, call: Call, reply: Message) -> None:
        """Fill in the counts that the next call lacks."""
        self._estimator.fill(call, 0 if call.usage.input_tokens else self._count(), reply)

    def measure(self, call: Call, reply_tokens: int = 0) -> None:
        """Take the size of the context from the next call's prompt."""
        if call.usage.input_tokens:
            self._context_tokens, self._uncounted = call.usage.input_tokens + reply_tokens, []

    def append(self, call: Call) -> None:
        """The next call, whose usage is settled."""
        call.user_text, call.user_chars = self._said.user_text, self._said.user_chars
        call.new_context |= self._restarted
        if call.duration_s is None and call.time and self.time and 0 < call.time - self.time <= MAX_GAP_S:
            call.duration_s = call.time - self.time
        self._said, self._restarted, self.time = Heard(), False, None
        self.run.calls.append(call)
        self.expect(call.actions)

    def expect(self, actions: list[Action]) -> None:
        """Wait for the results of these actions. An id that is used again means its latest action."""
        self._unanswered.update((action.id, action) for action in reversed(actions) if action.id)

    def awaiting(self, call_id: object = None) -> Action | None:
        """The last call's action of this id, or its first, if it has no result yet."""
        waiting = (action for call in self.run.calls[-1:] for action in call.actions if action.result is None)
        return next((action for action in waiting if not call_id or action.id == str(call_id)), None)

    def answer(self, action: Action, content: Any, is_error: bool = False, exit_code: int | None = None) -> None:
        """The result of an action that `awaiting` gave."""
        set_result(action, content, is_error, exit_code)
        self.carry(Message("tool", results=[ToolResult(action.id, content)]))

    def _count(self) -> int:
        self._context_tokens += self._estimator.prompt_tokens(self._uncounted)
        self._uncounted = []
        return self._context_tokens
