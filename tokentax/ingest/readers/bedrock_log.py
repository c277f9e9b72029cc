"""Amazon Bedrock's model invocation log, from S3 or in CloudWatch's envelopes.

Written from documentation, and not checked against a real log. A record without its bodies gives a bill but no rules.
An application profile hides the model, unless the response names it.
"""

import json
from collections import defaultdict
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.errors import MALFORMED, cause_of, skip_if_malformed
from tokentax.ingest.fields import Labels, decoded, labels_of, mapping, timestamp
from tokentax.ingest.linking.exchange import MAX_REPLIES_BACK, Exchange, ExchangeReader, Prompt, read_prompt
from tokentax.ingest.linking.fingerprints import Messages
from tokentax.ingest.linking.runs import runs_of
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers import BEDROCK_BODY_FILE
from tokentax.ingest.tags import tags_of
from tokentax.providers import bedrock
from tokentax.providers.fields import Fields, fields_of, first_of, listed, name_in, number, object_in
from tokentax.providers.parse import (
    assemble_stream,
    common_request,
    common_response,
    has_counts,
    is_stream_event,
    messages_in,
    parse_receipt,
    system_in,
    tool_definitions,
    tools_in,
)
from tokentax.table.records import Diagnostic, Run

_SCHEMA = "ModelInvocationLog"
_EVENT_LISTS = ("events", "logEvents", "results")
_PERMISSION_CHECK = "Permissions are correctly set"
"""How the line begins that Bedrock writes when logging is turned on."""


class _Piece(Struct, frozen=True, gc=False, array_like=True):
    """A record of the log, or a body that was too large for one and has a file of its own."""

    request_id: str | None
    record: Exchange | None = None
    prompt: Prompt | None = None
    response: Exchange | None = None


class BedrockLogReader(Reader[_Piece]):
    """Bills each record by its counts, and links it by its bodies where those were logged."""

    title = "Amazon Bedrock invocation logs"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._exchange_reader = ExchangeReader(path, diagnostics)
        self._failed: list[int | None] = []
        self._body_file = BEDROCK_BODY_FILE.search(path)
        self._body: list[Record] = []
        """In a file that is one body: the body, or the events of its stream."""

    @staticmethod
    def recognises(record: Record) -> bool:
        return record.get("schemaType") == _SCHEMA or any(_SCHEMA in text for text in _enveloped(record))

    def feed(self, record: Record, line: int | None) -> None:
        if self._body_file:
            self._body.append(record)
        elif record.get("schemaType") == _SCHEMA:
            self._add(record, line)
        elif _enveloped(record):
            for text in _enveloped(record):
                self._add_enveloped(text, line)
        elif record.get("messageType") != "CONTROL_MESSAGE" and record.get("events") != []:
            raise ValueError(f"not a record of Bedrock's log: it needs the schemaType {_SCHEMA}")

    def finish(self) -> list[_Piece]:
        if self._failed:
            self.note(self._failed[0], f"requests that failed: {len(self._failed)}")
        if self._body_file and self._body:
            return [self._body_piece(self._body_file["request"], self._body_file["side"])]
        return self.parts

    @classmethod
    def combine(cls, parts: list[_Piece], diagnostics: list[Diagnostic]) -> list[Run]:
        prompts = {piece.request_id: piece.prompt for piece in parts if piece.prompt}
        responses = {piece.request_id: piece.response for piece in parts if piece.response}
        logged = {piece.request_id for piece in parts if piece.record}
        exchanges = []
        bare: dict[str, list[int | None]] = defaultdict(list)
        for piece in parts:
            exchange = piece.record or (None if piece.request_id in logged else piece.response)
            if exchange is None:
                continue
            exchange = _with_bodies(exchange, prompts.get(piece.request_id), responses.get(piece.request_id))
            if not (exchange.prompt.fingerprint.length or exchange.call.purpose):
                bare[exchange.call.path].append(exchange.call.line)
                exchange = replace(exchange, conversation=exchange.labels.run_id)
            exchanges.append(exchange)
        for path, lines in bare.items():
            remark = "requests whose body was not logged, or is in a file that was not given; they give no rules"
            diagnostics.append(Diagnostic(path, lines[0], f"{remark}: {len(lines)}", "note"))
        return runs_of(exchanges, "bedrock", diagnostics)

    def _add_enveloped(self, text: str, line: int | None) -> None:
        if text.startswith(_PERMISSION_CHECK):
            return
        try:
            self._add(json.loads(text), line)
        except MALFORMED as error:
            self.skip(line, f"an event of CloudWatch cannot be read: {cause_of(error)}")

    def _add(self, record: Record, line: int | None) -> None:
        sent, came = object_in(record, "input"), object_in(record, "output")
        if record.get("errorCode") and not came.get("outputTokenCount"):
            self._failed.append(line)
            return
        model = str(record["modelId"])
        is_embedding = "embed" in model
        request = common_request(({} if is_embedding else mapping(sent.get("inputBodyJson"))) | _options(record))
        response: Record = {}
        with skip_if_malformed("the body of a response", self.path, line, self.diagnostics):
            response = _response(decoded(came.get("outputBodyJson")))
        if not _has_whole_usage(response) and sent.get("inputTokenCount") is not None:
            response["usage"] = _counts(sent, came, is_embedding)
        if not has_counts(response.get("usage")):
            self.misread(line, f"a call to {model} is missing, because it has no inputTokenCount")
            return
        response["id"] = response.get("id") or record.get("requestId")
        metadata = object_in(record, "requestMetadata") or object_in(request, "metadata")
        exchange = self._exchange_reader.read(request, response, labels_of(metadata), line)
        exchange = exchange.with_tags(tags_of(metadata, {"caller": object_in(record, "identity").get("arn")}))
        milliseconds = number(object_in(response, "metrics").get("latencyMs"))
        time, duration = timestamp(record.get("timestamp")), milliseconds and milliseconds / 1000
        call = replace(exchange.call, time=time, duration_s=duration)
        exchange = replace(exchange, call=call, side_calls=[replace(side, time=time) for side in exchange.side_calls])
        if is_embedding:  # A file's embeddings are the side calls of one run.
            call = replace(call, purpose="embedding")
            exchange = replace(exchange, call=call, labels=Labels(), conversation=self.path)
        self.parts.append(_Piece(name_in(record, "requestId"), exchange))

    def _body_piece(self, request_id: str, side: str) -> _Piece:
        if side == "output":
            response = _response(self._body if is_stream_event(self._body[0]) else self._body[0])
            return _Piece(request_id, response=self._exchange_reader.read({}, response, Labels(), 1))
        request = common_request(self._body[0])
        messages, tools = Messages(messages_in(request)), tool_definitions(tools_in(request))
        return _Piece(request_id, prompt=read_prompt(messages, system_in(request), tools, MAX_REPLIES_BACK))


def _enveloped(record: Record) -> list[str]:
    """Return the texts of the CloudWatch events in a record: one event, a page, a subscription's batch or a query."""
    texts = []
    for event in (record, *listed(first_of(record, *_EVENT_LISTS))):
        text = first_of(_event_fields(event), "message", "@message")
        if isinstance(text, dict) and text.get("schemaType") == _SCHEMA:
            text = json.dumps(text)
        if isinstance(text, str):
            texts.append(text)
    return texts


def _event_fields(event: Any) -> Fields:
    """Return an event's fields, which a query lists as pairs."""
    if isinstance(event, list):
        return {str(cell.get("field")): cell.get("value") for cell in map(fields_of, event)}
    return fields_of(event)


def _options(record: Record) -> Record:
    """Return what a record says of its request outside the body."""
    return {name: record[name] for name in ("modelId", "serviceTier", "performanceConfig") if record.get(name)}


def _response(body: Any) -> Record:
    """Return a logged response, which is empty if its body was left out."""
    response = assemble_stream(body) if isinstance(body, list) else mapping(body)
    return dict(common_response(response))


def _has_whole_usage(response: Record) -> bool:
    """Return whether a body has all its counts. Those beat the record's, since they show the cache's lifetimes."""
    return has_counts(response.get("usage")) and not parse_receipt(response["usage"]).incomplete


def _counts(sent: Record, came: Record, is_embedding: bool) -> Record:
    """Return a record's own counts as a usage object."""
    counts = {name: value for name, value in sent.items() if name in bedrock.COUNTS}
    return counts | {"outputTokenCount": 0 if is_embedding else came.get("outputTokenCount")}


def _with_bodies(exchange: Exchange, prompt: Prompt | None, response: Exchange | None) -> Exchange:
    """Return a record's exchange with the bodies that have files of their own."""
    if prompt:
        exchange = replace(exchange, prompt=prompt)
    if response is None:
        return exchange
    logged, answered = exchange.call, response.call
    call = replace(logged, text=answered.text, actions=answered.actions, purpose=logged.purpose or answered.purpose)
    if not answered.estimated:
        call = replace(call, usage=answered.usage, service_tier=answered.service_tier or logged.service_tier)
    return replace(exchange, call=call, reply=response.reply, side_calls=response.side_calls)
