"""Decide, for each model request, whether rules answer it."""

import json
import logging
import os
import re
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from tokentax.engine.rules import MAX_RULE_TURNS, SWITCH, Match, Matcher
from tokentax.engine.steps import RULE_ID_PREFIX, USER, WINDOW
from tokentax.errors import TokentaxError
from tokentax.providers.fields import fields_of
from tokentax.providers.messages import Message, ToolCall
from tokentax.providers.parse import callable_tools, parse_message
from tokentax.rules.file import load_rules
from tokentax.runtime._history import LazyHistory
from tokentax.runtime._stats import RuleStats, StatsRecorder

MAX_ID_CHARS = 40
"""The longest tool-call id that Chat Completions takes. Other APIs allow more."""
MAX_RULE_ID_CHARS = MAX_ID_CHARS - len(RULE_ID_PREFIX) - len("_12345678")
"""Of a longer rule id, a tool call's id holds the end, where a mined rule has its checksum."""
_SERVER_STATE = ("previous_response_id", "previous_message_id", "conversation", "conversation_id", "thread", "prompt")
_THINKING = ("thinking", "reasoning", "reasoning_effort")
_SIGNING_GEMINI = re.compile(r"gemini-(?![12]\b)")
_MISTRAL = re.compile(r"(?:mis|mix|codes|devs|magis|minis|pix)tral")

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
    stored: bool = False
    """The server keeps the response, so the next request may continue from its id."""


class Runtime:
    """The enabled rules of a rules file. One instance serves any number of runs, threads and tasks.

    With `shadow`, rules never fire, and `stats` records how often the model agreed with them. The model is asked
    after `max_turns` rule-made turns in a row. A broken file raises TokentaxError here, and nothing raises later.
    """

    def __init__(self, path: str | os.PathLike[str], *, shadow: bool = False, max_turns: int = MAX_RULE_TURNS) -> None:
        if not 1 <= max_turns <= WINDOW:
            raise TokentaxError(f"max_turns must be between 1 and {WINDOW}, not {max_turns!r}.")
        file = load_rules(path)
        rules = [stored.rule for stored in file.enabled]
        self._legacy_naming = file.legacy_naming
        self._matcher = Matcher(rules, max_turns)
        self._in_shadow = shadow
        prefetches = any(rule.prefetches() for rule in rules)
        self._recorder = StatsRecorder([rule.id for rule in rules], prefetches)
        self._logged_reasons: dict[str, object] = {}

    def next_calls(self, messages: Sequence[Any], tools: Sequence[Any]) -> list[ToolCall]:
        """Return the calls to make instead of asking the model. Empty when the turn is the model's.

        `messages` are those of Chat Completions, Responses or Anthropic Messages. `tools` are definitions or names.
        """
        return self._answer(lambda: ModelRequest(messages, callable_tools(tools)), list) or []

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
        mode = os.environ.get(SWITCH, "").strip().lower()
        if mode in ("", "on"):
            return "shadow" if self._in_shadow else "on"
        if mode not in ("off", "shadow"):
            self._decline(f"{SWITCH} is {mode!r}, which is not on, off or shadow")
            return "off"
        return mode

    def _match(self, request: ModelRequest, in_shadow: bool) -> list[Match]:
        """Return the calls that rules are to make for this request. In shadow mode they are only recorded."""
        history = LazyHistory(request.messages, request.parse, self._legacy_naming)
        matches = self._matcher.match(history) if history.has_news else []
        reason = _obstacle(request, history, matches)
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


def _obstacle(request: ModelRequest, history: LazyHistory, matches: list[Match]) -> str | None:
    """Return why the model must answer this request, as a clause. None if rules may."""
    settings = request.settings
    extra = settings.get("extra_body")
    if isinstance(extra, Mapping):
        settings = {**settings, **extra}
    if any(map(settings.get, _SERVER_STATE)):
        return "the server holds the history or the prompt"
    if not matches:
        return None
    return (
        _obstacle_in_settings(settings, len(matches))
        or _obstacle_at_provider(request.model.lower(), settings)
        or _obstacle_in_history(request, history)
        or _obstacle_in_tools(request.tools, matches)
    )


def _obstacle_in_settings(settings: Mapping[str, Any], calls: int) -> str | None:
    choice = settings.get("tool_choice")
    if settings.get("stream") or settings.get("background"):
        return "the response is streamed or made in the background"
    is_auto = not choice or choice == "auto" or fields_of(choice).get("type") == "auto"
    if not is_auto or settings.get("prefill"):
        return "the request forces or disables tool calls"
    if (settings.get("n") or 1) > 1:
        return "the request asks for several replies"
    one_at_a_time = settings.get("parallel_tool_calls") is False or fields_of(choice).get("disable_parallel_tool_use")
    if calls > 1 and one_at_a_time:
        return "parallel tool calls are off, and rules would make several"
    return None


def _obstacle_at_provider(model: str, settings: Mapping[str, Any]) -> str | None:
    thinking = fields_of(settings.get("thinking")).get("type")
    efforts = map(settings.get, _THINKING)
    claude_has_effort = "claude" in model and any(effort and effort != "none" for effort in efforts)
    if thinking != "disabled" and (thinking or claude_has_effort):
        return "thinking is on, and a rule cannot write the thinking that the provider expects"
    if _SIGNING_GEMINI.search(model):
        return "Gemini wants a thought signature on every tool call"
    if "deepseek" in model and thinking != "disabled" and not model.endswith("deepseek-chat"):
        return "DeepSeek wants reasoning with every tool call unless thinking is disabled"
    if _MISTRAL.search(model):
        return "Mistral takes only tool-call ids of nine characters, which cannot be marked as a rule's"
    return None


def _obstacle_in_history(request: ModelRequest, history: LazyHistory) -> str | None:
    if history.signed:
        return "the last reply holds reasoning that the provider signs or wants back"
    # The first request of a server-held conversation looks like any other. Tool calls that were sent back do not.
    if request.stored and history[-1].steps[0].tool == USER:
        return "the next request might continue from this response's id (pass store=False if it never does)"
    return None


def _obstacle_in_tools(tools: Iterable[str], matches: list[Match]) -> str | None:
    offered = set(tools)
    for match in matches:
        if match.request.tool not in offered:
            return f"rule {match.rule.id} calls {match.request.tool!r}, which the request does not offer"
    return None
