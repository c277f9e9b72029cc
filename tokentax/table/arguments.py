"""Look through a tool call's arguments."""

from collections.abc import Iterator
from typing import Any


def texts_in(value: dict[str, Any] | list[Any]) -> Iterator[str]:
    """Yield every string and number at any depth, as text."""
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict | list):
            yield from texts_in(item)
        elif item is not None and not isinstance(item, bool):
            yield str(item)
