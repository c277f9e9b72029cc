"""Write any result as JSON, byte for byte the same for the same input."""

import json
from typing import Any

import msgspec

from tokentax.report.ci_logs import defuse_json

_PLACES = 12
"""Enough for any price, and few enough to hide the order in which floats were added."""


def to_data(result: object) -> Any:
    """Return a result as dicts, lists and rounded numbers."""
    return _rounded(msgspec.to_builtins(result))


def to_json(result: object) -> str:
    """Return a result as indented JSON that is safe to print in a CI log."""
    return defuse_json(json.dumps(to_data(result), indent=2)) + "\n"


def _rounded(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, _PLACES) + 0.0  # Adding zero turns -0.0 into 0.0.
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return value
