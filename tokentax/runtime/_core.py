"""Decide, for each model request, whether rules answer it."""

import json
import logging
import os
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from tokentax.engine.rules import MAX_RULE_TURNS, Match, switch_mode
from tokentax.engine.steps import RULE_ID_PREFIX, WINDOW
from tokentax.errors import TokentaxError
from tokentax.providers.fields import listed
from tokentax.providers.messages import Message, ToolCall
from tokentax.providers.obstacles import Obstacle, continues_on_server, first_in_the_way, obstacles_in
from tokentax.providers.parse import callable_tools, parse_message
from tokentax.rules.file import load_rules
from tokentax.runtime._history import LazyHistory, LazyMatcher
from tokentax.runtime._holdout import is_drawn, opening_words, parse_holdout
from tokentax.runtime._stats import RuleStats, StatsRecorder

MAX_ID_CHARS = 40
"""The longest tool-call id that Chat Completions takes. Other APIs allow more."""
MAX_RULE_ID_CHARS = MAX_ID_CHARS - len(RULE_ID_PREFIX) - len("_12345678")
"""Of a longer rule id, a tool call's id holds the end, where a mined rule has its checksum."""

log = logging.getLogger("tokentax.runtime")
Forged = TypeVar("Forged")


class ModelRequest(NamedTuple):
    """A request to a model, as an adapter describes it."""

    messages: Sequence[Any]
    tools: Iterable[str]
    """The names of the tools on offer. It is read only if a rule matches."""
    settings: Mapping[str, Any] = {}
    """The request's options, under the names that OpenAI and Anthropic give them."""
    model: str = ""
    parse: Callable[[Any], Message] = parse_message
    """Parses one of `messages`."""
    stores: bool = False
    """The server keeps the response unless told not to, and the next request may continue from its id."""
    may_end_run: Callable[[Match], bool] | None = None
    """Tells whether an exception in this call could end the run, for an adapter that cannot catch it."""
    run: str | None = None
    """The id of its run, if the caller gave one."""


class Runtime:
    """The enabled rules of a rules file. One instance serves any number of runs, threads and tasks.

    With `shadow`, rules never fire, and `stats` records how often the model agreed with them. The model is asked
    after `max_turns` rule-made turns in a row. `holdout`, such as 0.1 or "10%", is the share of conversations that run
    without rules. A broken file raises TokentaxError here, and nothing raises later.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        shadow: bool = False,
        max_turns: int = MAX_RULE_TURNS,
        holdout: float | str = 0,
    ) -> None:
        if not 1 <= max_turns <= WINDOW:
            raise TokentaxError(f"max_turns must be between 1 and {WINDOW}, not {max_turns!r}.")
        self._holdout = parse_holdout(holdout)
        file = load_rules(path)
        rules = [stored.rule for stored in file.enabled]
        self._legacy_naming = file.legacy_naming
        self._matcher = LazyMatcher(rules, max_turns)
        self._in_shadow = shadow
        prefetches = any(rule.prefetches() for rule in rules)
        self._recorder = StatsRecorder([rule.id for rule in rules], prefetches)
        self._logged_reasons: dict[str, object] = {}

    def next_calls(
        self, messages: Sequence[Any], tools: Sequence[Any], options: Mapping[str, Any] | None = None
    ) -> list[ToolCall]:
        """Return the calls to make instead of asking the model. Empty when the turn is the model's.

        `messages` are those of Chat Completions, Responses or Anthropic Messages. `tools` are definitions or names.
        `options` are the request's other parameters, such as `model`, which show whether only the model may answer.
        """

        def describe() -> ModelRequest:
            settings = options or {}
            return ModelRequest(messages, callable_tools(tools, messages), settings, settings.get("model") or "")

        return self._answer(describe, list) or []

    def in_holdout(self, messages: Any) -> bool | None:
        """Return whether a conversation runs without rules, given its messages or the user's first one.

        Log this as `holdout`, for `tokentax verify`. It is None while there is no holdout, or no rule can fire.
        """
        try:
            return self._in_holdout(ModelRequest(listed(messages) or [messages], ()))
        except Exception as error:
            self._decline(f"checking the holdout raised {type(error).__name__}", error)
            return None

    def stats(self) -> dict[str, RuleStats]:
        """Return the record of every enabled rule, by rule id."""
        return self._recorder.stats()

    def _answer(self, describe: Callable[[], ModelRequest], forge: Callable[[list[ToolCall]], Forged]) -> Forged | None:
        """Return a reply made by rules, or None if the model is to be asked. Every adapter calls this."""
        mode = self._mode()
        if mode == "off":
            return None
        try:
            matches = self._match(describe(), mode == "shadow")
            if not matches:
                return None
            reply = forge([_tool_call(match) for match in matches])
        except Exception as error:
            self._decline(f"checking the rules raised {type(error).__name__}", error)
            return None
        self._recorder.record_fired(matches)
        return reply

    def _mode(self) -> str:
        """Return `on`, `off` or `shadow`. The environment can hold rules back, but cannot override shadow mode."""
        mode = switch_mode(self._decline)
        return "shadow" if mode == "on" and self._in_shadow else mode

    def _in_holdout(self, request: ModelRequest) -> bool | None:
        if not self._holdout or self._mode() != "on":
            return None
        if request.run:
            return is_drawn(request.run, self._holdout)
        if continues_on_server(request.settings):
            return None
        return is_drawn(opening_words(map(request.parse, request.messages)), self._holdout)

    def _match(self, request: ModelRequest, in_shadow: bool) -> list[Match]:
        """Return the calls that rules are to make for this request. In shadow mode they are only recorded."""
        history = LazyHistory(request.messages, request.parse, self._legacy_naming)
        matches = self._matcher.match(history) if history.has_news else []
        if matches and self._in_holdout(request):
            return []
        reason = _reason_to_ask(request, history, matches)
        if reason:
            self._decline(reason)
            matches = []
        if not in_shadow:
            return matches
        if history.has_news:
            self._recorder.record_shadow(history, matches)
        return []

    def _decline(self, reason: str, error: Exception | None = None) -> None:
        """Log why the model is asked: as a warning the first time, and for debugging after that."""
        mark = object()
        is_new = self._logged_reasons.setdefault(reason, mark) is mark  # One step, so only one thread warns.
        level = logging.WARNING if is_new else logging.DEBUG
        log.log(level, "tokentax leaves a request to the model when %s.", reason, exc_info=error)


def _tool_call(match: Match) -> ToolCall:
    """Return a match as a tool call, under a new id that names its rule."""
    rule = match.rule.id[-MAX_RULE_ID_CHARS:]
    call_id = f"{RULE_ID_PREFIX}{rule}_{secrets.token_hex(6)}"[:MAX_ID_CHARS]
    # The copy keeps a tool that changes its arguments from changing the history that they came from.
    return ToolCall(call_id, match.request.tool, json.loads(json.dumps(match.request.args)))


def _reason_to_ask(request: ModelRequest, history: LazyHistory, matches: list[Match]) -> str | None:
    """Return why the model must answer this request, as a clause. None if rules may."""
    if not matches:  # A history that the server holds is worth a word even so: it hides the triggers.
        return _clause(Obstacle.SERVER_HISTORY) if continues_on_server(request.settings) else None
    obstacles = list(obstacles_in(request.settings, request.model, history.tail, request.stores))
    offered = set(request.tools)
    obstacle = first_in_the_way(obstacles, offered, history, matches)
    if obstacle is Obstacle.TOOL:
        match = next(match for match in matches if match.request.tool not in offered)
        return f"rule {match.rule.id} calls {match.request.tool!r}, which the request does not offer for direct calls"
    if obstacle:
        return _clause(obstacle)
    for match in matches:
        if match.link.prefetch and request.may_end_run and request.may_end_run(match):
            return (
                f"rule {match.rule.id} prefetches {match.request.tool!r}, whose failure could end the run "
                "(leave the tool's errors and timeouts to the library's default handling)"
            )
    return None


def _clause(obstacle: Obstacle) -> str:
    return f"{obstacle.when} ({obstacle.remedy})" if obstacle.remedy else obstacle.when
