"""Gather what the model said and did into replies, for usage to be attached to when it is logged."""

from collections.abc import Callable

from tokentax.engine.output import clip
from tokentax.ingest.build import add_user_text
from tokentax.ingest.drafts import Action, Call
from tokentax.ingest.hooked import HookOutput
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.codex import items
from tokentax.table.records import Usage
from tokentax.tokens import CHARS_PER_TOKEN, count_tokens


class Replies:
    """The replies that have no usage yet. Each carries an estimate, which stands only if the thread logs none at all.

    Pass `tokenize` where that is known from the start. Otherwise the estimate is by length, which costs nothing.
    """

    def __init__(self, new_call: Callable[[], Call], tokenize: bool) -> None:
        self.waiting: list[Call] = []
        self.abandoned = 0
        """How many of those belong to turns that ended without logging usage for them."""
        self._new_call = new_call
        self._tokenize = tokenize
        self._actions: dict[str, Action] = {}
        self._typed: list[str] = []
        self._sent: list[str] = []
        self._hooked = HookOutput()
        self._context_tokens = 0
        self._new_context = False
        self._open = False

    def add_input(self, text: str) -> None:
        self._context_tokens += self._tokens(text)
        self._open = False

    def hear(self, text: str) -> None:
        """What a person typed, as an event states it."""
        self._typed.append(text)

    def add_prompt(self, item: Record) -> None:
        """A message to the model. Where no event says what the person typed, it is told from injected text by shape."""
        for text in items.texts_of(item):
            self.add_input(text)
            if item.get("role") == "user" and not items.is_injected(text):
                self._sent.append(text)
            elif item.get("role") == "developer":
                self._hooked.add(text)

    def add_output(self, item: Record) -> None:
        text = items.output_of(item)
        self.add_input(text)
        if action := self._actions.pop(str(item.get("call_id")), None):
            items.set_output(action, text)
            self._hooked.carrier = action

    def add_reply_item(self, item: Record) -> None:
        action = items.action_of(item) if item["type"] in items.TOOL_CALLS else None
        text = "\n".join(items.texts_of(item)) if item["type"] == "message" else ""
        call = self.waiting[-1] if self._open else self._begin()
        tokens = self._tokens(f"{action.tool} {item.get('arguments') or action.args}" if action else text)
        call.usage = Usage(call.usage.input_tokens, call.usage.output_tokens + tokens)
        self._context_tokens += tokens
        call.web_searches += item["type"] == "web_search_call" and _is_search(item)
        _add_text(call, text)
        if action:
            call.actions.append(action)
            self._actions[action.id] = action

    def restart(self) -> None:
        """The history was compacted or rolled back."""
        self._new_context, self._open = True, False

    def abandon(self) -> None:
        self.abandoned, self._open = len(self.waiting), False

    def forget_abandoned(self) -> None:
        self.waiting, self.abandoned = self.waiting[self.abandoned :], 0

    def move_to(self, call: Call) -> list[Call]:
        """Give a billed call the waiting content. Returns the abandoned replies, of which it gets only the prompts."""
        for index, reply in enumerate(self.waiting):
            call.new_context |= reply.new_context
            if reply.user_text is not None:
                add_user_text(call, reply.user_text)
                call.user_chars += reply.user_chars - len(reply.user_text)
            if index >= self.abandoned:
                _add_text(call, reply.text)
                call.actions += reply.actions
                call.web_searches += reply.web_searches
                call.duration_s = (call.duration_s or 0) + (reply.duration_s or 0) or None
        lost = self.waiting[: self.abandoned]
        self.waiting, self.abandoned, self._open = [], 0, False
        return lost

    def bill(self, call: Call) -> list[Call]:
        """As `move_to`, for a call whose usage has just been logged, perhaps ahead of its content."""
        if len(self.waiting) == self.abandoned:
            self._begin()
        return self.move_to(call)

    def _begin(self) -> Call:
        call = self._new_call()
        call.usage, call.estimated, call.cache_logged = Usage(self._context_tokens), True, False
        for text in self._typed or self._sent:
            add_user_text(call, text)
        self._hooked.deliver(call)
        call.new_context = self._new_context
        self._typed, self._sent, self._new_context, self._open = [], [], False, True
        self.waiting.append(call)
        return call

    def _tokens(self, text: str) -> int:
        return count_tokens(text) if self._tokenize else -(-len(text) // CHARS_PER_TOKEN)


def _add_text(call: Call, text: str) -> None:
    if text:
        call.text = clip(f"{call.text}\n{text}" if call.text else text)


def _is_search(item: Record) -> bool:
    """Opening a page that a search found is not charged as a search."""
    action = item.get("action")
    return not isinstance(action, dict) or action.get("type") not in ("open_page", "find_in_page", "find")
