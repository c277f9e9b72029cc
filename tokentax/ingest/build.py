"""What readers use to turn logged values into bounded rows of the call table."""

import sys
from typing import Any, Protocol

from msgspec.structs import replace

from tokentax.effects import classify
from tokentax.engine.attach import ATTACH_MARK, attach, detach
from tokentax.engine.output import clip, exit_code_in, reports_failure, text_of
from tokentax.engine.steps import step_name
from tokentax.ingest.building.calls import _bounded as bounded
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import Labels
from tokentax.providers.messages import parse_arguments
from tokentax.table.records import Diagnostic

MEDIA_CHARS = 6000
"""An image or a document weighs about as much as this much text, whatever the size of its encoding."""
UNNAMED_TOOL = "(unnamed)"


def new_action(call_id: object, tool: object, arguments: Any) -> Action:
    """A tool call. `arguments` is an object or its JSON text; anything else is kept under `input`."""
    args = parse_arguments(arguments)
    tool = sys.intern(tool) if tool and isinstance(tool, str) else UNNAMED_TOOL
    return Action(str(call_id or ""), tool, sys.intern(step_name(tool, args)), bounded(args), classify(tool, args))


def add_blocks(call: Call, content: Any, tool_type: str, diagnostics: list[Diagnostic]) -> None:
    """Give a call the text and tool calls in its content blocks. It stays in the bill whatever they hold."""
    with skip_if_malformed("the content of a reply", call.path, call.line, diagnostics):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
        call.text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        requests = (block for block in blocks if block["type"] == tool_type)
        call.actions = [new_action(block.get("id"), block.get("name"), block.get("arguments")) for block in requests]


def set_result(action: Action, content: Any, is_error: bool = False, exit_code: int | None = None) -> None:
    """Attach a result. Pass the flag and the exit code where the log has fields for them; the text is read too."""
    text = text_of(content)
    media = 0 if isinstance(content, str) else text.count("[media]")
    own, action.result = _extracts(text)
    action.result_chars = len(text) + media * MEDIA_CHARS
    action.exit_code = exit_code_in(own) if exit_code is None else exit_code
    action.failed = is_error or reports_failure(own, action.exit_code)


def has_attachment(text: str) -> bool:
    """Whether a rule attached something. A search of source code is far quicker if it does not end in a space."""
    return "[tokentax" in text and ATTACH_MARK in text


def _extracts(text: str) -> tuple[str, str]:
    """An extract without and with the results that rules attached, which stay apart for `fold_rule_turns` to find."""
    if not has_attachment(text):
        own = clip(text)
        return own, own
    rest, attached = detach(text)
    own = clip(rest)
    return own, attach(own, [each._replace(output=clip(each.output)) for each in attached])


def new_result(call_id: str, content: Any, is_error: bool = False, exit_code: int | None = None) -> Action:
    """A result that has yet to find the action of this id."""
    holder = Action(call_id, "", "", {}, "unknown")
    set_result(holder, content, is_error, exit_code)
    return holder


def copy_result(holder: Action, action: Action) -> None:
    action.result, action.result_chars = holder.result, holder.result_chars
    action.failed, action.exit_code = holder.failed, holder.exit_code


class _Listener(Protocol):
    user_text: str | None
    user_chars: int


def add_user_text(call: _Listener, text: str) -> None:
    """Record something that a person said before this call."""
    call.user_text = _extracts(text if call.user_text is None else f"{call.user_text}\n{text}")[1]
    call.user_chars += len(text)


def estimate_usage(call: Call, prompt_tokens: int, output_tokens: int) -> None:
    """Put estimates in place of the counts that the log lacks."""
    usage = call.usage
    call.estimated, call.cache_logged = True, call.cache_logged and usage.input_tokens > 0
    call.usage = replace(
        usage, input_tokens=usage.input_tokens or prompt_tokens, output_tokens=usage.output_tokens or output_tokens
    )


def set_system(run: Run, text: str) -> None:
    run.system, run.system_chars = clip(text), len(text)


def apply_labels(run: Run, labels: Labels) -> None:
    """The last word on a run's outcome stands."""
    run.task, run.project = run.task or labels.task, run.project or labels.project
    run.success = run.success if labels.success is None else labels.success
