"""A model request as an adapter describes it, and the reasons why a rule must not answer one."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from tokentax.engine.rules import Match
from tokentax.engine.steps import USER
from tokentax.runtime._history import LazyHistory, Message
from tokentax.runtime._wire import field, read_message

_SERVER_STATE = ("previous_response_id", "previous_message_id", "conversation", "conversation_id", "thread", "prompt")
_THINKING = ("thinking", "reasoning", "reasoning_effort")
_SIGNING_GEMINI = re.compile(r"gemini-(?![12]\b)")
_MISTRAL = re.compile(r"(?:mis|mix|codes|devs|magis|minis|pix)tral")


class ModelRequest(NamedTuple):
    messages: Sequence[Any]
    tools: Iterable[str]
    """The names of the tools on offer. It is read only if a rule matches."""
    settings: Mapping[str, Any] = {}
    """The request's options, under the names that OpenAI and Anthropic give them."""
    model: str = ""
    read: Callable[[Any], Message] = read_message
    stored: bool = False
    """The server keeps the response, so the next request may continue from its id."""


def obstacle(request: ModelRequest, history: LazyHistory, matches: list[Match]) -> str | None:
    """Why the model must answer this request, as a clause. None if rules may."""
    settings = request.settings
    if isinstance(extra := settings.get("extra_body"), Mapping):
        settings = {**settings, **extra}
    if any(map(settings.get, _SERVER_STATE)):
        return "the server holds the history or the prompt"
    if not matches:
        return None
    return (
        _in_settings(settings, len(matches))
        or _at_provider(request.model.lower(), settings)
        or _in_history(request, history)
        or _in_tools(request.tools, matches)
    )


def _in_settings(settings: Mapping[str, Any], calls: int) -> str | None:
    choice = settings.get("tool_choice")
    if settings.get("stream") or settings.get("background"):
        return "the response is streamed or made in the background"
    if (choice and "auto" not in (choice, field(choice, "type"))) or settings.get("prefill"):
        return "the request forces or disables tool calls"
    if (settings.get("n") or 1) > 1:
        return "the request asks for several replies"
    if calls > 1 and (settings.get("parallel_tool_calls") is False or field(choice, "disable_parallel_tool_use")):
        return "parallel tool calls are off, and rules would make several"
    return None


def _at_provider(model: str, settings: Mapping[str, Any]) -> str | None:
    thinking = field(settings.get("thinking"), "type")
    efforts = (settings.get(name) for name in _THINKING) if "claude" in model else ()
    if thinking != "disabled" and (thinking or any(effort and effort != "none" for effort in efforts)):
        return "thinking is on, and a rule cannot write the thinking that the provider expects"
    if _SIGNING_GEMINI.search(model):
        return "Gemini wants a thought signature on every tool call"
    if "deepseek" in model and thinking != "disabled" and not model.endswith("deepseek-chat"):
        return "DeepSeek wants reasoning with every tool call unless thinking is disabled"
    if _MISTRAL.search(model):
        return "Mistral takes only tool-call ids of nine characters, which cannot be marked as a rule's"
    return None


def _in_history(request: ModelRequest, history: LazyHistory) -> str | None:
    if history.signed:
        return "the last reply holds reasoning that the provider signs or wants back"
    # The first request of a server-held conversation looks like any other. Tool calls that were sent back do not.
    if request.stored and history[-1].steps[0].tool == USER:
        return "the next request might continue from this response's id (pass store=False if it never does)"
    return None


def _in_tools(tools: Iterable[str], matches: list[Match]) -> str | None:
    offered = set(tools)
    for match in matches:
        if match.request.tool not in offered:
            return f"rule {match.rule.id} calls {match.request.tool!r}, which the request does not offer"
    return None
