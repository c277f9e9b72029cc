"""Paths into JSON as people write them: `orders[*].id`, `items[0]`, `prices[*keys]`, `["a key with spaces"]`."""

import json
import re

from tokentax.engine.values import EACH, KEYS, JsonPath

_PLAIN_KEY = r"[\w-]+"
_PART = re.compile(rf'(?:^|(?<=.)\.)({_PLAIN_KEY})|\[(?:(\*|\*keys)|(-?[0-9]{{1,18}})|("(?:[^"\\]|\\.)*"))\]')


def path_text(path: JsonPath, many: bool = False) -> str:
    """Only a path to `many` values has wildcards. In any other, `*` is a key like the rest."""

    def part(key: str | int) -> str:
        if (many and key in (EACH, KEYS)) or isinstance(key, int):
            return f"[{key}]"
        return f".{key}" if re.fullmatch(_PLAIN_KEY, key) else f"[{json.dumps(key, ensure_ascii=False)}]"

    return "".join(map(part, path)).removeprefix(".")


def parse_path(text: str, many: bool = False) -> JsonPath:
    """Raises ValueError if the text is not a path."""
    path: list[str | int] = []
    position = 0
    while position < len(text):
        found = _PART.match(text, position)
        if found is None:
            raise ValueError(f"`{text}` is not a path such as `orders[0].id`")
        key, wildcard, index, quoted = found.groups()
        if wildcard and not many:
            raise ValueError(f"`[{wildcard}]` only works in the path of `each`")
        path.append(key or wildcard or (int(index) if index else json.loads(quoted)))
        position = found.end()
    return tuple(path)
