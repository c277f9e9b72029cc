"""Synthetic lines of Codex's rollouts and events."""

import json


def line(kind, **payload):
    return {"type": kind, "payload": payload}


def event(kind, **fields):
    return line("event_msg", type=kind, **fields)


def item(kind, **fields):
    return line("response_item", type=kind, **fields)


def message(role, text):
    return item("message", role=role, content=[{"type": "input_text", "text": text}])


def command(call_id, cmd):
    return item("function_call", name="exec_command", call_id=call_id, arguments=json.dumps({"cmd": cmd}))


def output(call_id, text):
    return item("function_call_output", call_id=call_id, output=text)


def tokens(prompt, output=0, **more):
    return {"input_tokens": prompt, "cached_input_tokens": 0, "output_tokens": output, **more}


def counted(total, last):
    """Each is a usage object, a prompt size or None."""
    total, last = (tokens(value) if isinstance(value, int) else value for value in (total, last))
    return event("token_count", info={"total_token_usage": total, "last_token_usage": last})


def recorded(response_id, prompt):
    return line("token_usage_record", response_id=response_id, usage=tokens(prompt))


def rollout(thread, *lines, minute=0, **meta):
    lines = [line("session_meta", id=thread, cwd="/src/shop", **meta), line("turn_context", model="gpt-5.4"), *lines]
    return [
        {"timestamp": f"2026-04-01T10:{minute:02}:{second:02}.000Z", "ordinal": second, **found}
        for second, found in enumerate(lines)
    ]


def events(thread, *lines):
    return [{"type": "thread.started", "thread_id": thread}, {"type": "turn.started"}, *lines]


def said(text):
    return {"type": "item.completed", "item": {"id": "item_9", "type": "agent_message", "text": text}}


def ran(item_id, cmd, code=0, text="", stage="completed"):
    fields = {"command": f"/bin/bash -lc '{cmd}'", "aggregated_output": text, "exit_code": code}
    return {"type": f"item.{stage}", "item": {"id": item_id, "type": "command_execution", **fields}}


def completed(usage):
    return {"type": "turn.completed", "usage": usage}


def script(call_id, source):
    return item("custom_tool_call", name="exec", call_id=call_id, input=source)


def script_output(call_id, *prints, status="Script completed"):
    texts = [f"{status}\nWall time 0.1 seconds\nOutput:\n", *prints]
    blocks = [{"type": "input_text", "text": text} for text in texts]
    return item("custom_tool_call_output", call_id=call_id, output=blocks)
