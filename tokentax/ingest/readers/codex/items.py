"""Read Codex's response items: the model's messages and tool calls, and the tools' outputs."""

import re

from tokentax.engine.output import text_of
from tokentax.ingest.build import new_action, set_result
from tokentax.ingest.drafts import Action
from tokentax.ingest.reader import Record

TOOL_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "tool_search_call")
REPLY_ITEMS = ("message", "reasoning", "web_search_call", *TOOL_CALLS)
TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")

_INJECTED = re.compile(r"\s*(?:# AGENTS\.md instructions|<([a-z_]+)[ >].*</\1>\s*$|</?image\b)", re.DOTALL)
_HEADER_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,10})$", re.MULTILINE)
_JSON_EXIT_CODE = re.compile(r'"metadata": ?\{"exit_code": ?(-?\d{1,10})')
_REFUSAL = re.compile(
    r"Script failed|aborted|failed (?:to parse|in sandbox)|unsupported call|execution error"
    r"|(?:apply_patch verification|exec_command|write_stdin) failed|(?:exec command|patch) rejected"
)


def texts_of(item: Record) -> list[str]:
    content = item.get("content") or []
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content if isinstance(block.get("text"), str)]


def is_injected(text: str) -> bool:
    """Whether text in the user's role is the harness's own, such as `<environment_context>`."""
    return _INJECTED.match(text) is not None


def action_of(item: Record) -> Action:
    call_id = item.get("call_id") or item.get("id")
    if item["type"] == "local_shell_call":
        return new_action(call_id, "local_shell", {key: v for key, v in item["action"].items() if key != "type"})
    if item["type"] == "tool_search_call":
        return new_action(call_id, "tool_search", item.get("arguments"))
    name, namespace = item.get("name") or "", item.get("namespace") or ""
    if namespace.startswith("mcp__") and not name.startswith(namespace):
        name = f"{namespace.rstrip('_')}__{name.lstrip('_')}"
    custom = item["type"] == "custom_tool_call"
    return new_action(call_id, name, {"input": item.get("input")} if custom else item.get("arguments"))


def output_of(item: Record) -> str:
    output = item.get("output", item.get("tools"))
    if isinstance(output, dict) and isinstance(output.get("content"), str):
        output = output["content"]
    return text_of(output)


def set_output(action: Action, text: str) -> None:
    """The exit code is in a header, or in the JSON that older versions wrap around a command's output."""
    if text.startswith('{"output"'):
        found = _JSON_EXIT_CODE.search(text[-200:])
    else:
        end = text.find("\nOutput:")
        found = _HEADER_EXIT_CODE.search(text, 0, end) if end > 0 else None
    set_result(action, text, _REFUSAL.match(text) is not None, int(found[1]) if found else None)
