"""Write a conversation as each producer would log it."""

import json
import uuid
from collections.abc import Iterator
from datetime import datetime

from samples.conversation import Conversation, Json, Reply

_UNCACHED_TAIL_TOKENS = 3
"""What follows Claude Code's last cache breakpoint."""


def claude_code_transcript(run: Conversation, project: str) -> list[Json]:
    session = str(uuid.UUID(int=run.rng.getrandbits(128), version=4))
    records: list[Json] = []
    if run.agent.system:
        records.append(
            {
                "type": "attachment",
                "uuid": f"{run.rng.getrandbits(32):08x}",
                "parentUuid": None,
                "isSidechain": False,
                "sessionId": session,
                "cwd": project,
                "timestamp": _iso(run.replies[0].started),
                "attachment": {"type": "prompt_snapshot", "systemPrompt": [run.agent.system]},
            }
        )
    for reply in run.replies:
        for moment, message in _anthropic_messages(reply, run.agent.model):
            records.append(
                {
                    "type": message["role"],
                    "uuid": f"{run.rng.getrandbits(32):08x}",
                    "parentUuid": records[-1]["uuid"] if records else None,
                    "sessionId": session,
                    "cwd": project,
                    "timestamp": _iso(moment),
                    "message": message,
                }
            )
    return records


def message_list(run: Conversation) -> Json:
    """A whole run as Chat Completions messages, with usage on each of the assistant's."""
    messages: list[Json] = [{"role": "system", "content": run.agent.system}]
    for reply in run.replies:
        messages += [{**message, "timestamp": _iso(reply.started)} for message in _user_messages(reply)]
        messages.append({**_assistant_message(reply), "timestamp": _iso(reply.finished), "usage": _chat_usage(reply)})
        if reply.tool:
            messages += [{**message, "timestamp": _iso(reply.tool.finished)} for message in _tool_messages(reply)]
    return {"task_id": run.task, "success": run.success, "model": run.agent.model, "messages": messages}


def request_log(run: Conversation, tools: list[Json]) -> Iterator[Json]:
    """One Chat Completions request and response a line."""
    run_id = run.new_id()
    history: list[Json] = [{"role": "system", "content": run.agent.system}]
    for reply in run.replies:
        history += _user_messages(reply)
        message = _assistant_message(reply)
        yield {
            "run_id": run_id,
            "task_id": run.task,
            **({"success": run.success} if reply is run.replies[-1] else {}),
            "timestamp": _iso(reply.finished),
            "request": {"model": run.agent.model, "messages": list(history), "tools": tools},
            "response": {
                "id": f"chatcmpl-{reply.id}",
                "object": "chat.completion",
                "model": run.agent.model,
                "choices": [{"message": message, "finish_reason": "tool_calls" if reply.tool else "stop"}],
                "usage": _chat_usage(reply),
            },
        }
        history += [message, *_tool_messages(reply)]


def _anthropic_messages(reply: Reply, model: str) -> Iterator[tuple[datetime, Json]]:
    """Claude Code writes a line for each content block, and repeats the usage on every one."""
    for message in _user_messages(reply):
        yield reply.started, message
    blocks: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    if tool := reply.tool:
        blocks.append({"type": "tool_use", "id": f"toolu_{tool.id}", "name": tool.name, "input": tool.args})
    read = max(reply.cached_tokens - _UNCACHED_TAIL_TOKENS, 0)
    usage = {
        "input_tokens": _UNCACHED_TAIL_TOKENS,
        "cache_creation_input_tokens": reply.prompt_tokens - read - _UNCACHED_TAIL_TOKENS,
        "cache_read_input_tokens": read,
        "output_tokens": reply.output_tokens,
    }
    for block in blocks:
        yield (
            reply.finished,
            {"id": f"msg_{reply.id}", "role": "assistant", "model": model, "content": [block], "usage": usage},
        )
    if tool:
        result = {"type": "tool_result", "tool_use_id": f"toolu_{tool.id}", "content": tool.result}
        yield tool.finished, {"role": "user", "content": [{**result, "is_error": True} if tool.failed else result]}


def _user_messages(reply: Reply) -> list[Json]:
    return [{"role": "user", "content": reply.user_text}] if reply.user_text else []


def _assistant_message(reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text or None}
    if tool := reply.tool:
        function = {"name": tool.name, "arguments": json.dumps(tool.args, separators=(",", ":"))}
        message["tool_calls"] = [{"id": f"call_{tool.id}", "type": "function", "function": function}]
    return message


def _tool_messages(reply: Reply) -> list[Json]:
    tool = reply.tool
    return [{"role": "tool", "tool_call_id": f"call_{tool.id}", "content": tool.result}] if tool else []


def _chat_usage(reply: Reply) -> Json:
    """OpenAI caches prefixes of 1,024 tokens or more, in steps of 128."""
    cached = reply.cached_tokens // 128 * 128 if reply.cached_tokens >= 1024 else 0
    usage: Json = {
        "prompt_tokens": reply.prompt_tokens,
        "completion_tokens": reply.output_tokens,
        "prompt_tokens_details": {"cached_tokens": cached},
    }
    if reply.reasoning_tokens:
        usage["completion_tokens_details"] = {"reasoning_tokens": reply.reasoning_tokens}
    return usage


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
