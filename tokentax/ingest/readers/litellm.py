"""LiteLLM's StandardLoggingPayload: one record per request, as its callbacks and proxy write them.

`prompt_tokens` includes the cache, even for Claude. Hits in LiteLLM's own cache are not billed. It gives Claude's
responses ids of its own, so a call that another tool also logged counts twice.

Checked against the SDK 1.114 on a mock server. From documentation or source alone: the proxy, and embeddings.
"""

import base64
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from tokentax.ingest.fields import Labels, cost_in, elapsed_s, labels_of, mapping, timestamp
from tokentax.ingest.linking.exchange import Exchange, ExchangeReader
from tokentax.ingest.linking.runs import runs_of
from tokentax.ingest.reader import Place, Reader, Record
from tokentax.ingest.tags import CALLER_FIELDS, merge_tags, parties_in, tags_of
from tokentax.providers.fields import name_in, object_in, without_placeholders
from tokentax.providers.parse import PROMPT_FIELDS, has_counts
from tokentax.table.records import Diagnostic, Run, Tags

_REDACTED = "redacted-by-litellm"
_CONVERSATIONS = ("completion", "responses", "messages", "generate_content", "pass_through")
_PRICE_TERMS = ("service_tier", "background", "tool_usage", "system_fingerprint", "timings")
"""What is read of a response whose reply is redacted."""
_WRAPPED_ID = "resp_bGl0ZWxsbT"  # `resp_`, then `litellm:` in base64


class LiteLlmReader(Reader[Exchange]):
    title = "LiteLLM logging payloads"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._exchange_reader = ExchangeReader(path, diagnostics)
        self._exchanges: list[Exchange] = []
        self._remarks: defaultdict[str, list[int | None]] = defaultdict(list)

    @staticmethod
    def recognises(record: Record) -> bool:
        return "call_type" in record and "startTime" in record and ("response_cost" in record or "spend" in record)

    @staticmethod
    def place_of(record: Record) -> Place:
        return "either"

    def feed(self, record: Record, line: int | None) -> None:
        if not self.recognises(record):
            raise ValueError("not a LiteLLM payload: it needs call_type, startTime and response_cost")
        cost = cost_in(record, "response_cost", "spend")
        if str(record.get("cache_hit")).lower() == "true":
            self._remarks["requests answered from LiteLLM's own cache, which cost nothing"].append(line)
        elif record.get("status") == "failure" and not cost:
            self._remarks["requests that failed"].append(line)
        else:
            self._exchanges.append(self._exchange(record, cost, line))

    def finish(self) -> list[Exchange]:
        for remark, lines in self._remarks.items():
            self.note(lines[0], f"{remark}: {len(lines)}")
        return self._exchanges

    @classmethod
    def combine(cls, parts: list[Exchange], diagnostics: list[Diagnostic]) -> list[Run]:
        # Unless it is given a session, LiteLLM makes up an id for each request. Such an id names no run.
        calls: defaultdict[str | None, set[str | None]] = defaultdict(set)
        for exchange in parts:
            calls[exchange.labels.run_id].add(exchange.call.id)
        exchanges = []
        for exchange in parts:
            if len(calls[exchange.labels.run_id]) == 1:
                exchanges.append(replace(exchange, labels=replace(exchange.labels, run_id=None)))
            else:
                exchanges.append(exchange)
        return runs_of(exchanges, "litellm", diagnostics)

    def _exchange(self, payload: Record, cost: float | None, line: int | None) -> Exchange:
        kind, labels = str(payload["call_type"]), _labels(payload)
        is_conversation = any(word in kind for word in _CONVERSATIONS)
        has_messages = is_conversation and not _is_redacted(payload.get("messages"))
        logged = object_in(payload, "response")
        served_by = {"url": payload.get("api_base"), "custom_llm_provider": payload.get("custom_llm_provider")}
        request = without_placeholders(mapping(payload.get("model_parameters"))) | served_by
        response = {
            "id": _provider_id(name_in(payload, "id", "request_id")),
            "model": payload.get("model"),
            "usage": _usage(payload),
        }
        if has_messages:
            request["messages"] = payload["messages"]
            response = logged | response
        else:
            request = {name: value for name, value in request.items() if name not in PROMPT_FIELDS}
            response = {name: logged.get(name) for name in _PRICE_TERMS} | response
        start, end = timestamp(payload["startTime"]), timestamp(payload.get("endTime"))
        duration = elapsed_s(start, end)
        exchange = self._exchange_reader.read(request, response, labels, line).with_tags(_tags(payload))
        call = replace(
            exchange.call, logged_cost_usd=cost or exchange.call.logged_cost_usd, time=end or start, duration_s=duration
        )
        if not is_conversation:  # A file's embeddings and the like are the side calls of one run.
            purpose = "embedding" if "embedding" in kind else kind
            return replace(exchange, call=replace(call, purpose=purpose), labels=Labels(), conversation=self.path)
        if not has_messages:
            self._remarks["requests logged without their messages, which give a bill but no rules"].append(line)
            return replace(exchange, call=call, conversation=labels.run_id)
        return replace(exchange, call=call)


def _is_redacted(messages: Any) -> bool:
    """Return whether a payload's messages were left out, or replaced by LiteLLM's mark."""
    first = messages[0] if isinstance(messages, list) and messages else messages
    if not first:
        return True
    content = first.get("content") if isinstance(first, dict) else first
    return bool(content == _REDACTED)


def _usage(payload: Record) -> Record:
    """Return the fullest usage in the payload. Its own two counts have no cache detail."""
    in_metadata = object_in(object_in(payload, "metadata"), "usage_object")
    in_response = object_in(object_in(payload, "response"), "usage")
    for usage in (in_metadata, in_response):
        if has_counts(usage) and usage.get("total_tokens") != 0:
            return usage
    return in_metadata | {name: payload.get(name) for name in ("prompt_tokens", "completion_tokens")}


def _labels(payload: Record) -> Labels:
    metadata = object_in(payload, "metadata")
    given = labels_of(object_in(metadata, "requester_metadata") | object_in(metadata, "spend_logs_metadata"))
    return given.over(labels_of(payload)).over(Labels(name_in(payload, "trace_id")))


def _tags(payload: Record) -> Tags:
    """Return the tags that the requester gave, over what the proxy knows. A spend log's `user` owns the key."""
    metadata = mapping(payload.get("metadata"))
    given = tags_of(
        metadata.get("spend_logs_metadata"),
        metadata.get("requester_metadata"),
        {"tags": payload.get("request_tags"), "user": payload.get("end_user")},
    )
    known = tags_of(
        {name: metadata.get(name) for name in CALLER_FIELDS},
        {"team_id": payload.get("team_id"), "key_owner": payload.get("user")},
        parties_in(object_in(payload, "model_parameters")),
    )
    return merge_tags(given, known)


def _provider_id(name: str | None) -> str | None:
    """Return the id that LiteLLM wrapped in its own. It logs `previous_response_id` as the provider knows it."""
    if not name or not name.startswith(_WRAPPED_ID):
        return name
    try:
        return base64.b64decode(name.removeprefix("resp_") + "==").decode().rpartition("response_id:")[2]
    except ValueError:
        return name
