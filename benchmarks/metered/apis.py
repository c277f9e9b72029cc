"""The two APIs that the meter speaks: what a request's prompt is, how it is cached, and how a reply is streamed."""

import json
from typing import Any, Protocol

from benchmarks.metered.cache import FIVE_MINUTES, ONE_HOUR, Block, PrefixCache, Tokens
from benchmarks.metered.script import Reply

Json = dict[str, Any]


class Api(Protocol):
    path: str

    def wants_summary(self, request: Json) -> bool: ...

    def prompt_tokens(self, request: Json, cache: PrefixCache, now: float) -> Tokens: ...

    def content(self, reply: Reply, is_summary: bool, call_id: str) -> list[Json]: ...

    def events(self, request: Json, content: list[Json], tokens: Tokens, call_id: str) -> list[Json]: ...


class Messages:
    """Anthropic's API, which caches up to the markers that the client sets, and charges for writing."""

    path = "/v1/messages"

    def wants_summary(self, request: Json) -> bool:
        return "detailed summary of" in json.dumps(request["messages"][-1])

    def prompt_tokens(self, request: Json, cache: PrefixCache, now: float) -> Tokens:
        parts = [tool for tool in request["tools"] if not tool.get("defer_loading")]
        # This line changes with every conversation. It is addressed to the provider, and is no part of the prompt.
        parts += [part for part in request["system"] if not part["text"].startswith("x-anthropic-billing-header")]
        for message in request["messages"]:
            if isinstance(message["content"], str):
                parts.append({"type": "text", "text": message["content"]})
            else:
                parts += message["content"]
        return cache.serve(request["model"], [self._block(part) for part in parts], now)

    def content(self, reply: Reply, is_summary: bool, call_id: str) -> list[Json]:
        if is_summary:
            return [{"type": "text", "text": f"<summary>{reply.text}</summary>"}]
        content: list[Json] = [{"type": "text", "text": reply.text}]
        if reply.reads:
            use = {"name": "Read", "input": {"file_path": reply.reads.name}}
            if reply.by_shell:
                use = {"name": "Bash", "input": {"command": f"cat {reply.reads.name}"}}
            content.append({"type": "tool_use", "id": f"toolu_{call_id}", **use})
        return content

    def events(self, request: Json, content: list[Json], tokens: Tokens, call_id: str) -> list[Json]:
        usage = {
            "input_tokens": tokens.uncached,
            "cache_read_input_tokens": tokens.read,
            "cache_creation_input_tokens": tokens.written_5m + tokens.written_1h,
            "cache_creation": {
                "ephemeral_5m_input_tokens": tokens.written_5m,
                "ephemeral_1h_input_tokens": tokens.written_1h,
            },
            "output_tokens": 1,
        }
        message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": request["model"]}
        events: list[Json] = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
        stop_reason = "end_turn"
        for index, block in enumerate(content):
            if block["type"] == "tool_use":
                stop_reason = "tool_use"
                empty = {**block, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            else:
                empty = {**block, "text": ""}
                delta = {"type": "text_delta", "text": block["text"]}
            events.append({"type": "content_block_start", "index": index, "content_block": empty})
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
            events.append({"type": "content_block_stop", "index": index})
        ending = {"delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": tokens.output}}
        return [*events, {"type": "message_delta", **ending}, {"type": "message_stop"}]

    def _block(self, part: Json) -> Block:
        content = dict(part)
        marker = content.pop("cache_control", None)
        if marker is None:
            return Block.of(content)
        return Block.of(content, ONE_HOUR if marker.get("ttl") == "1h" else FIVE_MINUTES)


class Responses:
    """OpenAI's API, which caches every prefix unasked, serves it in steps, and charges nothing for writing."""

    path = "/v1/responses"
    _STEP_TOKENS = 128
    _UNSEEN_KEYS = ("id", "internal_chat_message_metadata_passthrough")
    """What an item carries for the client's own use."""

    def wants_summary(self, request: Json) -> bool:
        return request["input"][-1]["type"] == "compaction_trigger"

    def prompt_tokens(self, request: Json, cache: PrefixCache, now: float) -> Tokens:
        blocks = []
        for item in (*request["tools"], *request["input"]):
            seen = {key: value for key, value in item.items() if key not in self._UNSEEN_KEYS}
            blocks.append(Block.of(seen, FIVE_MINUTES))
        served = cache.serve(request["model"] + request["prompt_cache_key"], blocks, now)
        read = served.read - served.read % self._STEP_TOKENS
        return Tokens(uncached=served.prompt - read, read=read)

    def content(self, reply: Reply, is_summary: bool, call_id: str) -> list[Json]:
        if is_summary:
            return [{"type": "compaction", "encrypted_content": reply.text}]
        text = {"type": "output_text", "text": reply.text}
        content: list[Json] = [{"type": "message", "role": "assistant", "content": [text]}]
        if reply.reads:
            use = {"name": "exec_command", "arguments": json.dumps({"cmd": f"cat {reply.reads.name}"})}
            content.append({"type": "function_call", "call_id": f"call_{call_id}", **use})
        return content

    def events(self, request: Json, content: list[Json], tokens: Tokens, call_id: str) -> list[Json]:
        response = {"id": f"resp_{call_id}"}
        usage = {
            "input_tokens": tokens.prompt,
            "input_tokens_details": {"cached_tokens": tokens.read},
            "output_tokens": tokens.output,
            "total_tokens": tokens.prompt + tokens.output,
        }
        return [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in content),
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]
