"""Logs of requests to a model's API, each with its response.

Tools that the provider runs are not actions, and of those only web searches are charged.

Checked against recorded logs, OpenAI's and Anthropic's SDKs, google-genai 3.12 and boto3 1.45. From documentation or
source alone: Responses streams, batches, Llama's and Titan's bodies, Gemini's streamed arguments, and Code Assist.
"""

import json
from collections import defaultdict
from functools import reduce
from itertools import islice
from typing import Any

from msgspec.structs import replace

from tokentax.ingest.fields import Labels, cost_in, duration_in, labels_of, time_in, with_labels
from tokentax.ingest.linking.exchange import Exchange, ExchangeReader
from tokentax.ingest.linking.runs import runs_of
from tokentax.ingest.reader import Place, Reader, Record
from tokentax.ingest.tags import merge_tags, parties_in, tags_of
from tokentax.providers import bedrock, gemini
from tokentax.providers.fields import fields_of, first_of, name_in, object_in, without_placeholders
from tokentax.providers.parse import (
    PROMPT_FIELDS,
    assemble_stream,
    common_request,
    common_response,
    is_response,
    is_stream_event,
    is_unanswered,
    stream_events,
)
from tokentax.table.records import HOLDOUT_TAG, Diagnostic, Run, Tags

LOG_VERSION = 1
"""What the proxy writes as each line's `log_version`."""

_REQUESTS = ("request", "request_body", "req", "kwargs", "params", "modelInput")
_RESPONSES = ("response", "response_body", "resp", "res", "completion", "chunks", "events", "result", "modelOutput")
_BODIES = ("body", "json", "chunks", "events")
_PROMPTS = (*PROMPT_FIELDS, "previous_response_id", "contents")
_ADDRESSES = ("url", "path", "endpoint", "base_url", "api_base")
_BESIDE_REQUEST = (
    *("model", "modelId", "service_tier", "serviceTier", "performanceConfigLatency", "inference_geo"),
    "custom_llm_provider",
    "provider",
)
"""What a line or an envelope may say of a request, outside its body."""
_BESIDE_RESPONSE = ("ResponseMetadata", "$metadata", "serviceTier", "performanceConfigLatency")
_BATCH_FIELDS = ("custom_id", "recordId", "processed_time")
"""What marks a batch result: of OpenAI or Anthropic, of Bedrock, and of Vertex AI."""
_NAMED_FIELDS = 6


class RequestLogReader(Reader[Exchange | Labels]):
    """A record is `{"request", "response"}`. One that has only a run id and labels says how that run ended."""

    title = "OpenAI, Anthropic, Gemini and Bedrock request/response logs"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._exchange_reader = ExchangeReader(path, diagnostics)
        self._unanswered: list[int | None] = []

    @staticmethod
    def recognises(record: Record) -> bool:
        if "log_version" in record and "request" in record and "response" in record:
            return True
        response = _logged_response(record)
        if (response is None and "request" not in record and "modelInput" not in record) or is_stream_event(record):
            return False
        request = _named_request(record)
        if any(field in request for field in _PROMPTS) and ("response" in record or "error" in record):
            return any(name in request for name in ("model", "modelId", "messages", "contents")) or _is_body(response)
        return "recordId" in record or _is_body(response)

    @staticmethod
    def place_of(record: Record) -> Place:
        return "either"

    def feed(self, record: Record, line: int | None) -> None:
        version = record.get("log_version")
        if type(version) is int and version > LOG_VERSION:
            raise ValueError(f"log_version is {version}, and this tokentax reads up to {LOG_VERSION}: upgrade it")
        expects_response = "response" in record or record.get("error")
        record = without_placeholders(record)
        request, labels = _request(record), labels_of(record)
        try:
            response = _response(record)
        except _UnknownResponseError as error:
            self.misread(line, f"a call is missing, because its response was not understood: {error}")
            return
        if response is not None:
            self.parts.append(self._exchange(record, request, response, labels, line))
            return
        if _has_prompt(request) or expects_response:
            self._unanswered.append(line)
        elif not labels.run_id:
            raise ValueError("neither a request nor a response")
        if labels.run_id:
            self.parts.append(labels)

    def finish(self) -> list[Exchange | Labels]:
        if self._unanswered:
            self.note(self._unanswered[0], f"requests that failed or had no response: {len(self._unanswered)}")
        return self.parts

    @classmethod
    def combine(cls, parts: list[Exchange | Labels], diagnostics: list[Diagnostic]) -> list[Run]:
        outcomes: dict[str | None, list[Labels]] = defaultdict(list)
        for part in parts:
            if isinstance(part, Labels):
                outcomes[part.run_id].append(part)
        runs = runs_of([part for part in parts if isinstance(part, Exchange)], "api-log", diagnostics)
        return [reduce(with_labels, outcomes[run.id], run) for run in runs]

    def _exchange(
        self, record: Record, request: Record, response: Record, labels: Labels, line: int | None
    ) -> Exchange:
        if isinstance(request.get("metadata"), dict):
            labels = labels.over(labels_of(request["metadata"]))
        exchange = self._exchange_reader.read(request, response, labels, line).with_tags(_tags(record, request))
        cost = cost_in(record, "response_cost", "total_cost") or exchange.call.logged_cost_usd
        time = time_in(record) or exchange.call.time
        call = replace(exchange.call, logged_cost_usd=cost, duration_s=duration_in(record), time=time)
        if _is_batch_result(record):
            call, *side_calls = [replace(each, service_tier="batch") for each in (call, *exchange.side_calls)]
            return replace(exchange, call=call, side_calls=side_calls)
        if not _has_prompt(request) and not exchange.conversation:  # Responses alone are linked by their order.
            return replace(exchange, call=call, conversation=f"{self.path}:{labels.run_id}")
        return replace(exchange, call=call)


class _UnknownResponseError(Exception):
    """A request was answered, in a shape that is no API's that we know."""


def _is_batch_result(record: Record) -> bool:
    if any(name in record for name in _BATCH_FIELDS):
        return True
    is_geminis = "key" in record and record.keys() <= {"key", "request", "response"}
    return is_geminis and gemini.is_response(object_in(record, "response"))


def _has_prompt(request: Record) -> bool:
    return any(field in request for field in _PROMPTS)


def _named_request(record: Record) -> Record:
    """Return the request that has a field of its own, with what its envelope says. A logger may drop its prompt."""
    bare: Record = {}
    for name in _REQUESTS:
        body = _body(record.get(name))
        if isinstance(body, dict):
            # Gemini Code Assist wraps the request once more.
            request = _beside_request(object_in(record, name)) | body | object_in(body, "request")
            if _has_prompt(request):
                return request
            bare = bare or request
    return bare


def _beside_request(fields: Record) -> Record:
    found = {name: fields[name] for name in _BESIDE_REQUEST if name in fields}
    address = name_in(fields, *_ADDRESSES)
    return found | {"url": address} if address else found


def _request(record: Record) -> Record:
    """Return the request, under a name of its own or spread over the record. It may have no prompt."""
    request = _named_request(record)
    if not _has_prompt(request) and _has_prompt(record):
        request = record
    return common_request(_beside_request(record) | request)


def _tags(record: Record, request: Record) -> Tags:
    """Return the tags of a line, over those that its request sent to the provider."""
    own = {HOLDOUT_TAG: record.get(HOLDOUT_TAG), "tags": record.get("tags")}
    logged = tags_of(own, parties_in(record), record.get("metadata"))
    sent = tags_of(request.get("metadata"), parties_in(request), object_in(request, "extra_body").get("metadata"))
    return merge_tags(logged, sent)


def _logged_response(record: Record) -> Any:
    """Return the response as it was logged. Beside a request, one of a known shape may have any name."""
    response = first_of(record, *_RESPONSES)
    if response is None and "request" in record:
        return next((value for name, value in record.items() if name != "request" and _is_body(value)), None)
    return response


def _is_body(logged: Any) -> bool:
    """Return whether this is a response or a stream of a known API."""
    body = _body(logged)
    return is_response(body) or (isinstance(body, list) and any(map(is_stream_event, body[:3])))


def _response(record: Record) -> Record | None:
    """Return the whole response, or None if the request failed or is still running."""
    logged = _logged_response(record)
    body, envelope = _body(logged), fields_of(logged)
    if not body or str(first_of(envelope, "status_code", "status")).startswith(("4", "5")):
        return None
    response = _assembled(body) if isinstance(body, list) else body
    if not isinstance(response, dict):
        raise ValueError("the response is neither JSON nor a stream of events")
    response = common_response({name: envelope[name] for name in _BESIDE_RESPONSE if name in envelope} | response)
    if is_unanswered(response):
        return None
    if not response.get("usage"):
        response = response | {"usage": first_of(record, "usage", "usageMetadata", "usage_metadata")}
    if not any(field in response for field in ("choices", "output", "content", "tool_calls")) and not response["usage"]:
        raise _UnknownResponseError(_names(body))
    return response


def _assembled(events: list[Any]) -> Record:
    response = assemble_stream(list(map(_body, events)))
    if not response:
        raise _UnknownResponseError(_names(events))
    return response


def _names(body: Any) -> str:
    """Name the fields of a response, or of a stream's last event."""
    fields = fields_of(body[-1] if isinstance(body, list) else body)
    return ", ".join(islice(fields, _NAMED_FIELDS))


def _body(value: Any) -> Any:
    """Return what an HTTP envelope, a batch result, JSON text or server-sent events hold."""
    if isinstance(value, dict):
        value = _enclosed(value)
    if not isinstance(value, str):
        return value
    value = bedrock.without_bytes_mark(value)
    try:
        return stream_events(value) if value.lstrip().startswith(("data:", "event:")) else json.loads(value)
    except (ValueError, RecursionError):
        return value


def _enclosed(envelope: Record) -> Any:
    if envelope.get("type") == "succeeded":
        return envelope.get("message")
    if isinstance(envelope.get("stream"), list):
        return envelope["stream"]
    if "candidates" in object_in(envelope, "response"):
        return envelope["response"]
    return first_of(envelope, *_BODIES) or envelope
