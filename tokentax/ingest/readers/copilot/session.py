"""Translate the events of one Copilot CLI session, those of its subagents among them."""

import re

from msgspec.structs import replace

from tokentax.engine.output import text_of
from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import new_action
from tokentax.ingest.building.estimates import tokens_by_length
from tokentax.ingest.building.events import Reply, Reset, harness_text, system_text, tool_output, user_role_text
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import duration_in, text_or_none, timestamp, whole_number
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.copilot.totals import Shutdown, parse_shutdown, parse_usage, settle, with_totals
from tokentax.ingest.redaction import logged_id
from tokentax.providers.fields import count, name_in, object_in
from tokentax.providers.servers import routed_name
from tokentax.table.records import Call, Diagnostic, Run, Usage

_EXIT_CODE = re.compile(r"<(?:shellId: \S+ completed|exited) with exit code (-?\d{1,10})>\s*\Z")
_STATUS_CHARS = 200
_LONGEST_RESPONSE_ID = 128
"""A longer one is a token that Copilot's service made of the provider's id."""
_MODEL_FIELDS = {
    "session.start": "selectedModel",
    "session.model_change": "newModel",
    "session.auto_mode_resolved": "chosenModel",
}


class CopilotSession:
    """Takes a session's events in order. Its calls are final only once its totals have been shared between them."""

    def __init__(self, path: str, line: int | None, diagnostics: list[Diagnostic]) -> None:
        self.name = path
        self._run = Run(path, "copilot-cli", path, line, carries_reasoning=True)
        self._diagnostics = diagnostics
        self._agents: dict[str | None, _Agent] = {}
        self._since_shutdown: list[Reply] = []
        self._shutdowns: list[tuple[Shutdown, list[Reply]]] = []

    def add(self, event: Record, line: int | None) -> None:
        """Take the next event."""
        kind, data = event["type"], event["data"]
        place = Call(self._run.path, line, time=timestamp(event.get("timestamp")))
        if kind == "session.shutdown":
            shutdown = parse_shutdown(data, place)
            if any(total.requests and not total.usage.input_tokens for total in shutdown.models.values()):
                self._diagnostics.append(Diagnostic(place.path, line, "`modelMetrics` has no `inputTokens`", "misread"))
            self._end_stretch()
            self._shutdowns.append((shutdown, self._since_shutdown))
            self._since_shutdown = []
            return
        if kind in ("session.start", "session.resume"):
            self.name = logged_id(data.get("sessionId")) or self.name
            project = self._run.project or name_in(object_in(data, "context"), "cwd")
            self._run = replace(self._run, project=project)
        name = name_in(event, "agentId") or name_in(data, "parentToolCallId")
        if name not in self._agents:
            self._agents[name] = _Agent(replace(self._run, line=line), self._diagnostics)
        self._agents[name].add(kind, data, place)

    def finish(self) -> list[Run]:
        """Return the main run and those of its subagents."""
        self._end_stretch()
        calls = {name: agent.builder.calls() for name, agent in self._agents.items()}
        estimates = {reply: call for own in calls.values() for reply, call in own.items()}
        settled = settle(self._shutdowns, estimates)
        for reply, call in estimates.items():
            if call.estimated and reply not in settled.calls:
                message = "no session.shutdown covers this call, so its prompt is estimated, without the tools"
                self._diagnostics.append(Diagnostic(call.path, call.line, message, "note"))
                break
        runs = []
        for name, agent in self._agents.items():
            run = agent.builder.run_of(with_totals(calls[name], settled))
            if name:
                runs.append(replace(run, id=f"{self.name}/{name}", parent_id=self.name, project=self._run.project))
            else:
                self._run = replace(run, project=self._run.project)
        side_calls = (*self._run.side_calls, *settled.unlogged)
        return [replace(self._run, id=self.name, side_calls=side_calls, logged_cost_usd=settled.cost_usd), *runs]

    def _end_stretch(self) -> None:
        for agent in self._agents.values():
            self._since_shutdown += agent.take_replies()
        self._since_shutdown.sort(key=lambda reply: reply.call.line or 0)


class _Agent:
    """Translates the events of the main agent or of a subagent."""

    def __init__(self, run: Run, diagnostics: list[Diagnostic]) -> None:
        self.builder = RunBuilder(run, late_usage=True, count=tokens_by_length)
        self._diagnostics = diagnostics
        self._model: str | None = None
        self._replies: list[Reply] = []
        self._open: tuple[object, Reply] | None = None
        """The reply that more messages or its usage may still come for, after its response's id."""
        self._receipts: list[tuple[object, Call]] = []
        """Usage that no message has claimed yet, each after its response's id."""
        self._billed: set[tuple[object, Usage]] = set()

    def add(self, kind: str, data: Record, place: Call) -> None:
        """Take an event. `place` is an empty call with its line and its time."""
        if kind == "assistant.message":
            self._add_message(data, place)
        elif kind in ("session.usage_record", "assistant.usage"):
            self._add_receipt(data.get("usage") or data, place)
        elif kind == "tool.execution_complete":
            self._add_result(data, place.time)
        elif kind == "user.message":
            self._add_user_message(data, place.time)
        elif kind == "assistant.turn_start":
            self._open = None
        elif kind == "system.message" and not self.builder.run.system_chars:
            self.builder.add(system_text(text_of(data.get("content"))))
        elif kind == "system.notification":
            self.builder.add(harness_text(text_of(data.get("content")), place.time))
        elif kind == "session.compaction_complete":
            self._add_compaction(data, place)
        elif kind in ("session.truncation", "session.context_cleared"):
            self.builder.add(Reset("compaction"))
        elif kind == "session.snapshot_rewind" or data.get("infoType") == "rewind":
            self.builder.add(Reset("rewind", retracts=True))
        elif kind in _MODEL_FIELDS:
            self._model = name_in(data, _MODEL_FIELDS[kind]) or self._model

    def take_replies(self) -> list[Reply]:
        """Return the replies since the last time, with a side call for each usage that no message claimed."""
        for _, call in self._receipts:
            self._add_reply(Reply(replace(call, purpose="side")))
        replies = self._replies
        self._replies, self._receipts, self._open = [], [], None
        return replies

    def _add_reply(self, reply: Reply) -> None:
        self.builder.add(reply)
        self._replies.append(reply)

    def _add_message(self, data: Record, place: Call) -> None:
        """Take a reply, or one of the chunks into which a reply is split at its reasoning."""
        response_id, output = data.get("apiCallId"), count(data.get("outputTokens"))
        is_chunk = data.get("chunkIndex") if "chunkIndex" in data else logged_id(response_id)
        if self._open and self._open[0] == response_id and is_chunk:
            reply = self._open[1]
        else:
            own_id = unique_id(data.get("messageId"))
            call_id = _response_id(response_id) or (own_id and f"copilot:{own_id}")
            self._model = name_in(data, "model") or self._model
            reply = Reply(replace(place, id=call_id, model=self._model))
            self._add_reply(reply)
            self._open = response_id, reply
            self._claim_receipt(response_id, reply)
        if not reply.exact and output > reply.call.usage.output_tokens:
            reply.update(usage=Usage(0, output))
        with skip_if_malformed("the content of a reply", place.path, place.line, self._diagnostics):
            requests = data.get("toolRequests") or ()
            actions = [new_action(each.get("toolCallId"), each.get("name"), each.get("arguments")) for each in requests]
            reply.extend(text_of(data.get("content") or ""), *actions)

    def _add_receipt(self, data: Record, place: Call) -> None:
        """Take one call's usage, which comes just before its message or just after, and may come twice."""
        response_id, usage = data.get("apiCallId"), parse_usage(data)
        if usage.output_tokens and not usage.input_tokens:
            self._diagnostics.append(Diagnostic(place.path, place.line, "the usage has no `inputTokens`", "misread"))
        if not usage.input_tokens or (response_id, usage) in self._billed:
            return
        self._billed.add((response_id, usage))
        model = name_in(data, "model") or self._model
        provider = "local" if str(data.get("byokKind")).startswith("local") else data.get("modelProvider")
        duration_s = duration_in({"duration_ms": data.get("duration")})
        call = replace(place, id=_response_id(response_id), model=model, usage=usage, duration_s=duration_s)
        self._receipts.append((response_id, replace(call, requested_model=routed_name(provider, model))))
        if self._open and not self._open[1].exact:
            self._claim_receipt(*self._open)

    def _claim_receipt(self, response_id: object, reply: Reply) -> None:
        for receipt in reversed(self._receipts):
            receipt_id, call = receipt
            if receipt_id == response_id or not (receipt_id and response_id):
                self._receipts.remove(receipt)
                reply.update(
                    model=call.model, usage=call.usage, duration_s=call.duration_s, requested_model=call.requested_model
                )
                reply.exact = True
                return

    def _add_result(self, data: Record, time: float | None) -> None:
        if data.get("isUserRequested"):
            return
        self._open = None
        text = text_of(object_in(data, "result").get("content") or object_in(data, "error").get("message") or "")
        exit_code = whole_number(object_in(data, "shellExecution").get("exitCode"))
        printed = _EXIT_CODE.search(text[-_STATUS_CHARS:])
        if exit_code is None and printed:
            exit_code = int(printed[1])
        self.builder.add(tool_output(str(data["toolCallId"]), text, data.get("success") is False, exit_code, time))

    def _add_user_message(self, data: Record, time: float | None) -> None:
        self._open = None
        text = text_of(data.get("content") or "")
        if data.get("isAutopilotContinuation") or not str(data.get("source") or "user").startswith(("user", "agent-")):
            self.builder.add(harness_text(text, time))
        else:
            self.builder.add(*user_role_text(text, time))

    def _add_compaction(self, data: Record, place: Call) -> None:
        spent = object_in(data, "compactionTokensUsed")
        usage = parse_usage(spent)
        if usage.input_tokens:
            own_id = unique_id(data.get("serviceRequestId") or data.get("requestId"))
            model = text_or_none(spent.get("model")) or self._model
            call = replace(place, id=own_id and f"copilot:{own_id}", model=model, usage=usage, purpose="compaction")
            self._receipts = [each for each in self._receipts if _size(each[1].usage) != _size(usage)]
            self._add_reply(Reply(call))
        if data.get("success") is not False:
            self.builder.add(Reset("compaction", summarised=not usage.input_tokens))


def _response_id(value: object) -> str | None:
    name = unique_id(value)
    return name if name and len(name) <= _LONGEST_RESPONSE_ID else None


def _size(usage: Usage) -> tuple[int, int]:
    return usage.input_tokens, usage.output_tokens
