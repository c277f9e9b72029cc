"""Tool calls as short, printable text."""

import json
from collections.abc import Mapping
from typing import Any

from tokentax.engine.shell import command_of
from tokentax.engine.steps import essential_args
from tokentax.masking import mask_value, printable
from tokentax.table.records import Call


def call_text(tool: str, args: Mapping[str, Any], limit: int = 120) -> str:
    if command := command_of(tool, args):
        return printable(f"$ {command}", limit)
    shown = mask_value(essential_args(tool, args))
    listed = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False, default=str)}" for name, value in shown.items())
    return printable(f"{tool}({listed})", limit)


def reply_text(call: Call, limit: int = 120) -> str:
    """What the model did with a call."""
    if not call.actions:
        return printable(f"reply: {call.text}" if call.text else "reply", limit)
    more = f" (+{len(call.actions) - 1})" if len(call.actions) > 1 else ""
    return call_text(call.actions[0].tool, call.actions[0].args, limit - len(more)) + more
