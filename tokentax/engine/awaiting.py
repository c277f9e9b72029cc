"""Let one coroutine serve both callers that await and callers that do not."""

from collections.abc import Awaitable, Coroutine, Generator
from types import coroutine
from typing import Any


def eagerly(work: Coroutine[Any, Any, Any]) -> Any:
    """Run a coroutine with no event loop, and return its result. If it reaches `pause`, return one for the rest."""
    try:
        work.send(None)
    except StopIteration as finished:
        return finished.value
    return awaited(_rest_of(work))


@coroutine
def pause() -> Generator[None, None, None]:
    """Stop a coroutine that `eagerly` runs, until its caller awaits the rest."""
    yield


@coroutine
def _rest_of(work: Any) -> Generator[Any, Any, Any]:
    return (yield from work)  # `await` refuses a coroutine that has started.


async def awaited(work: Awaitable[Any]) -> Any:
    """Return what an awaitable gives. Unlike the awaitable, a call of this can be made a task."""
    return await work


async def settled(value: Any) -> Any:
    """Return a value, after awaiting it for as long as it is pending."""
    while is_pending(value):
        value = await value
    return value


def is_pending(value: Any) -> bool:
    """Return whether a value must be awaited before it can be used."""
    return isinstance(value, Awaitable) and not isinstance(value, str)
