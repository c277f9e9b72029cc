"""LangSmith runs: rows of a bulk or command line export, pages from the API, and trees with `child_runs`.

Checked against the SDK's uploads. From documentation or source alone: the bulk export, and that of the command line,
which has no tokens, model or messages without `--full`.
"""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from tokentax.ingest.building.calls import with_usage
from tokentax.ingest.fields import decoded, first, mapping, text_or_none, timestamp
from tokentax.ingest.reader import Record
from tokentax.ingest.spans.payloads import read_request, read_response
from tokentax.ingest.spans.reader import SpanReader
from tokentax.ingest.spans.span import Span, SpanKind
from tokentax.ingest.tags import tags_of
from tokentax.providers import langchain
from tokentax.providers.fields import number
from tokentax.providers.parse import has_counts
from tokentax.table.records import Call

_KINDS: dict[str, SpanKind] = {"llm": "model", "tool": "tool"}
_OTHER_TYPES = ("chain", "retriever", "embedding", "prompt", "parser")


class LangSmithReader(SpanReader):
    title = "LangSmith exports"
    harness = "langsmith"

    @staticmethod
    def recognises(record: Record) -> bool:
        runs = record.get("runs")
        return _is_run(runs[0] if isinstance(runs, list) and runs else record)

    def rows(self, record: Record) -> Iterable[Any]:
        waiting = [record] if _is_run(record) else list(record["runs"])
        while waiting:
            row = waiting.pop()
            yield row
            waiting += mapping(row).get("child_runs") or ()

    def span(self, row: Record, line: int | None) -> Span:
        extra = mapping(row.get("extra"))
        metadata = mapping(extra.get("metadata") or first(row, "metadata", "custom_metadata"))
        run_id = str(first(row, "id", "run_id") or row["id"])
        run_type = str(row.get("run_type")).strip().lower()
        start = timestamp(row.get("start_time")) or 0.0
        root = str(row.get("dotted_order") or "").partition(".")[0].partition("Z")[2]
        span = Span(
            self.path,
            line,
            trace=str(row.get("trace_id") or root or run_id),
            id=run_id,
            parent=str(row.get("parent_run_id") or ""),
            kind=_KINDS.get(run_type, "other"),
            name=str(row.get("name") or ""),
            start=start,
            end=timestamp(row.get("end_time")) or start,
            failed=bool(row.get("error")) or row.get("status") == "error",
            agent=str(first(metadata, "lc_agent_name", "langgraph_node") or ""),
            # The run's own `session_id` is the project.
            session=str(first(metadata, "thread_id", "session_id", "conversation_id") or ""),
            project=text_or_none(row.get("session_name")),
            tags=tags_of(metadata, {"tags": row.get("tags")}),
        )
        if span.kind == "model":
            _read_model(span, _columns(row), metadata, mapping(extra.get("invocation_params")))
            is_brief = "id" not in row and "token_usage" not in row and "duration_ms" not in row
            if is_brief and not (span.has_usage or span.failed):
                self.misread(line, "a model run has no `token_usage`; export it again with --full")
        elif span.kind == "tool":
            output = _sole(row.get("outputs"), "output") if row.get("outputs") else row.get("error")
            span.set_tool(span.name, extra.get("tool_call_id"), _sole(row.get("inputs"), "input"), output)
        elif run_type not in _OTHER_TYPES and (_columns(row).get("total_tokens") or "ls_model_name" in metadata):
            self.misread(line, f"a run has tokens or a model, but its `run_type` is {row.get('run_type')!r}, not llm")
        return span


def _is_run(row: object) -> bool:
    if not isinstance(row, dict) or "run_type" not in row:
        return False
    return "trace_id" in row or "dotted_order" in row or "id" in row or ("run_id" in row and "start_time" in row)


def _columns(row: Record) -> Record:
    """Return a run with its counts and costs at the top. The command line puts each kind in an object."""
    return row | mapping(row.get("token_usage")) | mapping(row.get("costs"))


def _sole(payload: Any, name: str) -> Any:
    """Return a payload without the object that LangSmith wraps around a value that is none."""
    payload = decoded(payload)
    return payload[name] if isinstance(payload, dict) and payload.keys() == {name} else payload


def _read_model(span: Span, row: Record, metadata: Record, parameters: Record) -> None:
    outputs = mapping(row.get("outputs"))
    response = read_response(outputs)
    model = response.model or metadata.get("ls_model_name") or first(parameters, "model", "model_name")
    cost = number(row.get("total_cost")) or None
    span.set_call(model, response.id, logged_cost_usd=cost)
    span.call = _with_counts(span.call, row, outputs, metadata)
    request = read_request(row.get("inputs"), tools=parameters.get("tools"))
    span.set_content(request.with_terms(parameters, metadata), response)


def _with_counts(call: Call, row: Record, outputs: Record, metadata: Record) -> Call:
    """Return the call with the provider's own counts, or else the export's, which LangSmith may have estimated."""
    usage = mapping(outputs.get("usage_metadata") or metadata.get("usage_metadata") or _generation_usage(outputs))
    raw = outputs.get("usage") or first(mapping(outputs.get("llm_output")), "token_usage", "usage")
    if not usage and has_counts(raw):
        return with_usage(call, raw)
    usage = usage or row
    inputs = mapping(first(usage, "input_token_details", "prompt_token_details"))
    details = mapping(first(usage, "output_token_details", "completion_token_details"))
    usage = usage | {"input_token_details": inputs, "output_token_details": details}
    tier = langchain.tier_in(usage) or call.service_tier
    return replace(call, usage=langchain.parse_usage(usage), cache_logged=bool(inputs), service_tier=tier)


def _generation_usage(outputs: Record) -> Any:
    generation = outputs.get("generations")
    while isinstance(generation, list) and generation:
        generation = generation[0]
    message = mapping(mapping(generation).get("message"))
    return mapping(message.get("kwargs") or message).get("usage_metadata")
