"""Mask JSON values, such as a tool call's arguments, in which a field's name or an item's neighbours can tell."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tokentax.masking.names import is_secret, secrecy
from tokentax.masking.text import MASK, mask, masked_at, secret_spans

_MAX_DEPTH = 100
_LABEL_KEY = re.compile(r"(?:name|key|id|type|field|header|label|variable|selector|element)$", re.IGNORECASE)
_INPUT_BOX = re.compile(r"[ _-]?(?:input|field|box|textbox)\b", re.IGNORECASE)
_SEPARATOR = '", "'


def mask_value(value: Any, name: str = "", depth: int = 0) -> Any:
    """Return a copy of a JSON value with secrets masked, whether their text or their field's name gives them away."""
    if depth > _MAX_DEPTH:
        return MASK
    if isinstance(value, Mapping):
        return _mask_mapping(value, name, depth + 1)
    if isinstance(value, list | tuple):
        items = [mask_value(item, name, depth + 1) for item in _masked_together(value)]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, str):
        return MASK if is_secret(name, value) else mask(value)
    is_number = isinstance(value, int) and not isinstance(value, bool)
    if is_number and is_secret(name, str(value)):
        return MASK
    return value


def looks_secret(value: Any, name: str = "") -> bool:
    """Return whether a JSON value, passed as the argument `name`, holds anything that would be masked."""
    masked = mask_value(value, name)
    return masked is not value and bool(masked != value)


def _mask_mapping(mapping: Mapping[Any, Any], name: str, depth: int) -> dict[Any, Any]:
    is_typed_in = "selector" in mapping or "element" in mapping
    masked = {}
    for key, item in mapping.items():
        item_name = str(key)
        if item_name.lower().endswith("value") or (key == "text" and is_typed_in):
            item_name = _name_of_value(mapping, name) or item_name
        elif secrecy(name) == "always" and secrecy(item_name) == "never":
            item_name = "key"  # In `{"passwords": {"prod": ...}}`, what looks random is secret.
        masked_key = mask(key) if isinstance(key, str) else key
        masked[masked_key] = mask_value(item, item_name, depth)
    return masked


def _name_of_value(mapping: Mapping[Any, Any], outer_name: str) -> str:
    """Find the telling name in `{"name": "X-Api-Key", "value": ...}` or `{"password": {"value": ...}}`."""
    labels = [label for key, label in mapping.items() if isinstance(label, str) and _LABEL_KEY.search(str(key))]
    for label in (*labels, outer_name):
        name = _INPUT_BOX.sub("", label)
        if secrecy(name) != "never":
            return name
    return ""


def _masked_together(items: Sequence[Any]) -> Sequence[Any]:
    """Mask a list's texts as the list reads when written out. It may be a command's words, or a name and a value."""
    words = [str(item) if isinstance(item, str | int) else "" for item in items]
    spans = secret_spans(f'["{_SEPARATOR.join(words)}"]')
    if not spans:
        return items
    masked, start, passed = [], len('["'), 0
    for item, word in zip(items, words, strict=True):
        end = start + len(word)
        while passed < len(spans) and spans[passed][1] <= start:
            passed += 1
        inside = []
        for index in range(passed, len(spans)):
            left, right = spans[index]
            if left >= end:
                break
            inside.append((max(left - start, 0), right - start))
        masked.append(masked_at(word, inside) if word and inside else item)
        start = end + len(_SEPARATOR)
    return masked
