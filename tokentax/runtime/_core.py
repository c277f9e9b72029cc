"""Decide, for each model request, whether rules answer it."""

import json
import logging
import os
import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any, TypeVar

from tokentax.engine.rules import MAX_RULE_TURNS, SWITCH, Match, Matcher
from tokentax.engine.steps import RULE_ID_PREFIX, WINDOW
from tokentax.errors import TokentaxError
from tokentax.rules.store import load_rules
from tokentax.runtime._history import LazyHistory
from tokentax.runtime._request import ModelRequest, obstacle
from tokentax.runtime._shadow import Shadow, guesses
from tokentax.runtime._wire import tool_names

MAX_ID_CHARS = 40
"""The longest tool-call id that Chat Completions takes. Other APIs allow more."""
MAX_RULE_ID_CHARS = MAX_ID_CHARS - len(RULE_ID_PREFIX) - len("_12345678")
"""Of a longer rule id, a tool call's id holds the end, where a mined rule has its checksum."""

log = logging.getLogger("tokentax.runtime")
Reply = TypeVar("Reply")


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call that a rule made. Keep its `id` in the history: it is how the runtime and the analysis know the turn."""

    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True, slots=True)
class RuleStats:
    """One rule's record in this process. Each counts a turn of calls, or one fetch of a prefetch."""

    fired: int = 0
    predicted: int = 0
    """In shadow mode, how often it would have fired."""
    agreed: int = 0
    """How many of those calls the model went on to make."""


class Runtime:
    """The enabled rules of a rules file. One instance serves any number of runs, threads and tasks.

    With `shadow`, rules never fire, and `stats` records how often the model agreed with them. The model is asked
    after `max_turns` rule-made turns in a row. A broken file raises TokentaxError here, and nothing raises later.
    """

    def __init__(self, path: str | os.PathLike[str], *, shadow: bool = False, max_turns: int = MAX_RULE_TURNS) -> None:
        if not 1 <= max_turns <= WINDOW:
            raise TokentaxError(f"max_turns must be between 1 and {WINDOW}, not {max_turns!r}.")
        rules = [stored.rule for stored in load_rules(path).enabled]
        self._ids = [rule.id for rule in rules]
        self._matcher = Matcher(rules, max_turns)
        self._in_shadow = shadow
        self._shadow = Shadow(prefetches=any(link.prefetch for rule in rules for link in rule.links))
        self._fired: Counter[str] = Counter()
        self._predicted: Counter[str] = Counter()
        self._agreed: Counter[str] = Counter()
        self._said: dict[str, object] = {}
        self._lock = Lock()

    def next_calls(self, messages: Sequence[Any], tools: Sequence[Any]) -> list[ToolCall]:
        """The calls to make instead of asking the model. Empty when the turn is the model's.

        `messages` are those of Chat Completions, Responses or Anthropic Messages. `tools` are definitions or names.
        """
        return self._answer(lambda: ModelRequest(messages, tool_names(tools)), list) or []

    def stats(self) -> dict[str, RuleStats]:
        """By rule id, for every enabled rule."""
        with self._lock:
            return {rule: RuleStats(self._fired[rule], self._predicted[rule], self._agreed[rule]) for rule in self._ids}

    def _answer(self, describe: Callable[[], ModelRequest], forge: Callable[[list[ToolCall]], Reply]) -> Reply | None:
        """The adapters' one entry: a reply made by rules, or None if the model is to be asked, for whatever reason."""
        mode = self._mode()
        if mode == "off":
            return None
        try:
            matches = self._match(describe(), mode == "shadow")
            if not matches:
                return None
            reply = forge([_tool_call(match) for match in matches])
        except Exception as error:
            self._pass(f"checking the rules raised {type(error).__name__}", error)
            return None
        with self._lock:
            self._fired.update(guess.rule for guess in guesses(matches))
        for match in matches:
            log.info("rule %s called %s", match.rule.id, match.request.tool)
        return reply

    def _mode(self) -> str:
        """The environment can hold rules back, and can never turn a shadow into the real thing."""
        mode = os.environ.get(SWITCH, "").strip().lower()
        if mode in ("", "on"):
            return "shadow" if self._in_shadow else "on"
        if mode not in ("off", "shadow"):
            self._pass(f"{SWITCH} is {mode!r}, which is not on, off or shadow")
            return "off"
        return mode

    def _match(self, request: ModelRequest, in_shadow: bool) -> list[Match]:
        history = LazyHistory(request.messages, request.read)
        matches = self._matcher.match(history) if history.has_news else []
        if reason := obstacle(request, history, matches):
            self._pass(reason)
            matches = []
        if in_shadow and history.has_news:
            self._observe(history, matches)
        return [] if in_shadow else matches

    def _observe(self, history: LazyHistory, matches: list[Match]) -> None:
        with self._lock:
            made, agreed = self._shadow.observe(history, matches)
            self._predicted.update(guess.rule for guess in made)
            self._agreed.update(guess.rule for guess in agreed)
        for guess in agreed:
            log.info("the model agreed with rule %s", guess.rule)
        for guess in made:
            log.info("rule %s would have fired", guess.rule)

    def _pass(self, reason: str, error: Exception | None = None) -> None:
        """Say why the model is asked: as a warning the first time, and for debugging after that."""
        mark = object()
        level = logging.WARNING if self._said.setdefault(reason, mark) is mark else logging.DEBUG
        log.log(level, "tokentax leaves a request to the model when %s.", reason, exc_info=error)


def _tool_call(match: Match) -> ToolCall:
    rule = match.rule.id[-MAX_RULE_ID_CHARS:]
    call_id = f"{RULE_ID_PREFIX}{rule}_{secrets.token_hex(6)}"[:MAX_ID_CHARS]
    # The copy keeps a tool that changes its arguments from changing the history that they came from.
    return ToolCall(call_id, match.request.tool, json.loads(json.dumps(match.request.args)))
