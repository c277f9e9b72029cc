"""A request's messages as the turns that the back-test shows the matcher, read lazily from the end."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Literal, overload

from msgspec import Struct

from tokentax.engine.steps import USER, Step, Turn, is_rule_turn, request_key
from tokentax.providers.messages import spoken_text

_MAX_REMEMBERED_CHARS = 500


class Result(Struct, frozen=True):
    id: str
    content: Any
    is_error: bool = False


class Message(Struct, frozen=True):
    """What rules need of a message, in any library's format."""

    role: Literal["user", "assistant", "other"]
    text: str = ""
    calls: Sequence[tuple[str, str, Any]] = ()
    """Each call's id, tool and arguments."""
    results: Sequence[Result] = ()
    signed: bool = False
    """It holds reasoning that the provider signs, or wants back with every tool call."""
    compacts: bool = False
    """The provider replaced all that came before with a summary."""


class ToolStep(Step):
    """A step with its tool call's id. A look far back reads little but names, so arguments are parsed late."""

    def __init__(self, call: tuple[str, str, Any], result: Result | None) -> None:
        self.id, self.tool, self._arguments = call
        self._output = None if result is None else "" if result.content is None else result.content
        self._is_error = result is not None and result.is_error
        self._exit_code = None

    @cached_property
    def args(self) -> dict[str, Any]:  # type: ignore[override]
        return _as_object(self._arguments)

    @property
    def key(self) -> str:
        short = isinstance(self._arguments, str) and len(self._arguments) <= _MAX_REMEMBERED_CHARS
        return _key_of(self.tool, self._arguments) if short else request_key(self.tool, self.args)


class LazyHistory(Sequence[Turn]):
    """The turns, oldest first. Most checks look at the last one alone, so each is converted when first reached."""

    def __init__(self, messages: Sequence[Any], read: Callable[[Any], Message]) -> None:
        self._exchanges = _exchanges(map(read, reversed(messages)))
        reply, heard = next(self._exchanges)
        self._newest_first = _turns(reply, heard)
        self.has_news = bool(heard and self._newest_first)
        """The request ends with results or with the user's words. Otherwise the last turn was already acted on."""
        self.signed = any(message.signed for message in reply)
        """The latest reply holds signed reasoning."""

    def _reach(self, depth: int) -> bool:
        """Convert this many turns. False if there are fewer."""
        while len(self._newest_first) < depth:
            exchange = next(self._exchanges, None)
            if exchange is None:
                return False
            self._newest_first += _turns(*exchange)
        return True

    def __reversed__(self) -> Iterator[Turn]:
        turns, depth = self._newest_first, 0
        while depth < len(turns) or self._reach(depth + 1):
            yield turns[depth]
            depth += 1

    def __iter__(self) -> Iterator[Turn]:
        return reversed([turn for turn in reversed(self)])  # noqa: C416 - `list` would trust the length.

    def __len__(self) -> int:
        """Stops counting at two: the matcher only asks whether a turn is the first, and a full count reads it all."""
        return sum(1 for _ in islice(reversed(self), 2))

    @overload
    def __getitem__(self, index: int) -> Turn: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Turn]: ...
    def __getitem__(self, index: int | slice) -> Turn | Sequence[Turn]:
        if isinstance(index, int) and index < 0 and self._reach(-index):
            return self._newest_first[-index - 1]
        return list(iter(self))[index]


def _exchanges(newest_first: Iterator[Message]) -> Iterator[tuple[list[Message], list[Message]]]:
    """Each reply's messages with those that followed it, newest first. The last has no reply: it opens the context."""
    reply: list[Message] = []
    heard: list[Message] = []
    for message in newest_first:
        if message.compacts:
            reply = []
            break
        if message.role == "assistant":
            reply.insert(0, message)
            continue
        if reply:
            yield reply, heard
            reply, heard = [], []
        heard.insert(0, message)
    if reply:
        yield reply, heard
        heard = []
    yield [], heard


def _turns(reply: list[Message], heard: list[Message]) -> list[Turn]:
    """One exchange's turns, newest first. A context opens with the user's turn, even if nobody spoke."""
    said, turns = [], []
    results: list[Result] = []
    for message in heard:
        results.extend(message.results)
        if message.text and message.role == "user" and (text := spoken_text(message.text)):
            said.append(text)
    if said or not reply:
        turns.append(Turn([Step(USER, {}, "\n".join(said))]))
    if calls := reply[0].calls if len(reply) == 1 else [call for message in reply for call in message.calls]:
        steps = list(map(ToolStep, calls, _answers(calls, results)))
        turns.append(Turn(steps, is_rule_turn(steps)))
    return turns


def _answers(calls: Sequence[tuple[str, str, Any]], results: list[Result]) -> Sequence[Result | None]:
    """Each call's result: the one with its id, or else the next that names no call."""
    if len(calls) == len(results) == 1:
        return results
    ids = [call[0] for call in calls]
    if ids == [result.id for result in results]:
        return results
    by_id = {result.id: result for result in results}
    strays = (result for result in results if result.id not in ids)
    return [by_id.get(call_id) or next(strays, None) for call_id in ids]


@lru_cache(maxsize=4096)
def _key_of(tool: str, arguments: str) -> str:
    """Each request of a run sends the same calls again."""
    return request_key(tool, _as_object(arguments))


def _as_object(arguments: Any) -> dict[str, Any]:
    parsed = arguments
    if isinstance(arguments, str):
        try:
            parsed = json.loads(arguments) if arguments.strip() else None
        except ValueError:
            return {"input": arguments}
    if isinstance(parsed, dict):
        return parsed
    return {} if parsed is None else {"input": arguments}
