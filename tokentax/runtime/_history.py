"""A request's messages as the turns that the back-test shows the matcher, read lazily from the end."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any, overload

from tokentax.engine.rules import Link, Matcher
from tokentax.engine.steps import USER, WINDOW, History, Request, Step, Turn, is_rule_turn, request_key
from tokentax.providers.chat import may_call
from tokentax.providers.messages import Message, ToolCall, ToolResult, parse_arguments, spoken_text
from tokentax.providers.parse import parse_message

_MAX_CACHED_ARGUMENT_CHARS = 500
_MAX_SCANNED_MESSAGES = 3 * WINDOW
"""In a longer history, it is quicker to convert the turns that a rule can see."""


class ToolStep(Step):
    """A step with its tool call's id. A look far back reads little but names, so arguments are parsed late."""

    def __init__(self, call: ToolCall, result: ToolResult | None) -> None:
        self.id = call.id
        self.tool = call.name
        self._arguments = call.arguments
        if result is None:
            self._output, self._is_error, self._exit_code = None, False, None
        else:
            self._output = "" if result.content is None else result.content
            self._is_error = result.is_error
            self._exit_code = result.exit_code

    @cached_property
    def args(self) -> dict[str, Any]:  # type: ignore[override]
        return parse_arguments(self._arguments)

    @property
    def key(self) -> str:
        if isinstance(self._arguments, str) and len(self._arguments) <= _MAX_CACHED_ARGUMENT_CHARS:
            return _cached_key(self.tool, self._arguments)
        return request_key(self.tool, self.args)


class _LegacyToolStep(ToolStep):
    legacy_naming = True


@lru_cache(maxsize=4096)
def _cached_key(tool: str, arguments: str) -> str:
    """Return a call's request key. It is cached because each request of a run sends the same calls again."""
    return request_key(tool, parse_arguments(arguments))


class LazyHistory(Sequence[Turn]):
    """The turns, oldest first. Most checks look at the last one alone, so each is converted when first reached."""

    def __init__(self, messages: Sequence[Any], parse: Callable[[Any], Message], legacy_naming: bool = False) -> None:
        self._step_type = _LegacyToolStep if legacy_naming else ToolStep
        self._messages, self._parse = messages, parse
        self._keys_by_tool: dict[str, set[str]] = {}
        self._replies = _split_at_replies(map(parse, reversed(messages)))
        reply, following = next(self._replies)
        self._newest_first = _turns(reply, following, self._step_type)
        self.has_news = bool(following and self._newest_first)
        """The request ends with results or with the user's words. Otherwise the last turn was already acted on."""
        self.tail = reply + following
        """The messages from the latest reply on."""

    def surely_lacks(self, request: Request) -> bool:
        """Return True only if no message makes this request. It takes no results and builds no turns."""
        if len(self._messages) > _MAX_SCANNED_MESSAGES:
            return False
        if request.tool not in self._keys_by_tool:
            self._keys_by_tool[request.tool] = set(self._keys_of(request.tool))
        return request.key not in self._keys_by_tool[request.tool]

    def _keys_of(self, tool: str) -> Iterator[str]:
        is_own_format = self._parse is not parse_message
        for raw in reversed(self._messages):
            if is_own_format or may_call(raw, tool):
                message = self._parse(raw)
                if message.compaction:
                    return
                for call in message.tool_calls:
                    if call.name == tool:
                        yield ToolStep(call, None).key

    def _reach(self, depth: int) -> bool:
        """Convert this many turns. Return False if there are fewer."""
        turns = self._newest_first
        if len(turns) >= depth:
            return True
        for reply, following in self._replies:
            turns += _turns(reply, following, self._step_type)
            if len(turns) >= depth:
                return True
        return False

    def __reversed__(self) -> Iterator[Turn]:
        turns = self._newest_first
        depth = 0
        while depth < len(turns) or self._reach(depth + 1):
            yield turns[depth]
            depth += 1

    def __iter__(self) -> Iterator[Turn]:
        return reversed(list(reversed(self)))

    def __len__(self) -> int:
        """Count the turns, up to two: the matcher only asks whether a turn is the first, and a full count reads all."""
        self._reach(2)
        return min(len(self._newest_first), 2)

    @overload
    def __getitem__(self, index: int) -> Turn: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Turn]: ...
    def __getitem__(self, index: int | slice) -> Turn | Sequence[Turn]:
        if isinstance(index, int) and index < 0 and self._reach(-index):
            return self._newest_first[-index - 1]
        return list(iter(self))[index]


class LazyMatcher(Matcher):
    """A matcher that spares a `LazyHistory` the look at every turn with which a `once` link fires."""

    def _is_due(self, link: Link, history: History, request: Request) -> bool:
        if link.once and isinstance(history, LazyHistory) and history.surely_lacks(request):
            return True
        return super()._is_due(link, history, request)


def _split_at_replies(newest_first: Iterator[Message]) -> Iterator[tuple[list[Message], list[Message]]]:
    """Yield each reply's messages with those that followed it, newest reply first.

    The last pair has no reply: it holds the messages that open the context, which a compaction also does.
    """
    reply: list[Message] = []
    following: list[Message] = []
    for message in newest_first:
        if message.compaction:
            reply = []
            break
        if message.role == "assistant":
            reply.insert(0, message)
            continue
        if reply:
            yield reply, following
            reply, following = [], []
        following.insert(0, message)
    if reply:
        yield reply, following
        following = []
    yield [], following


def _turns(reply: list[Message], following: list[Message], step_type: type[ToolStep]) -> list[Turn]:
    """Return the turns of a reply and of what followed it, newest first."""
    said = []
    results: list[ToolResult] = []
    for message in following:
        results += message.results
        if message.text and message.role == "user" and (text := spoken_text(message.text)):
            said.append(text)
    calls: list[ToolCall] = []
    for message in reply:
        calls += message.tool_calls
    turns = []
    if said or not reply:  # A context opens with the user's turn, even if nobody spoke.
        turns.append(Turn([Step(USER, {}, "\n".join(said))]))
    if calls:
        turns.append(Turn(_steps(calls, results, step_type), is_rule_turn(calls)))
    return turns


def _steps(calls: list[ToolCall], results: list[ToolResult], step_type: type[ToolStep]) -> list[ToolStep]:
    """Pair each call with its result: the one with its id, or else the next that names no call."""
    if len(calls) == 1 and len(results) == 1:
        return [step_type(calls[0], results[0])]
    ids = [call.id for call in calls]
    if ids == [result.id for result in results]:
        return list(map(step_type, calls, results))
    by_id = {result.id: result for result in results}
    strays = (result for result in results if result.id not in ids)
    return [step_type(call, by_id.get(call.id) or next(strays, None)) for call in calls]
