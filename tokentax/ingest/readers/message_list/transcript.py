"""Turn one conversation's messages into a run, a message at a time."""

from typing import Any

from tokentax.engine.output import clip
from tokentax.ingest.build import set_system
from tokentax.ingest.dialogue import Dialogue, Heard
from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.estimates import Estimator
from tokentax.ingest.fields import cost_in, duration_in, time_in
from tokentax.ingest.reader import Record
from tokentax.ingest.readers.message_list.documents import Settings
from tokentax.ingest.responses import SHORTEST_RESPONSE_ID, Reply, read_response
from tokentax.ingest.spread import share_total
from tokentax.providers.chat import logs_cache
from tokentax.providers.fields import first_of, name_in
from tokentax.providers.messages import Message, merge_reply
from tokentax.providers.parse import billing_fields, has_counts, is_response, parse_message, parse_usage
from tokentax.table.records import Diagnostic, Usage

_RESPONSE_IDS = ("msg_", "chatcmpl-", "resp_", "gen-")


class Transcript:
    """Each reply of the assistant is one call, whose prompt is everything before it."""

    def __init__(self, run: Run, settings: Settings, estimator: Estimator, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics = diagnostics
        self._last_response: Record | None = None
        self.run = run
        self._model = settings.model
        self._estimator = estimator
        self._open: tuple[Call, Message] | None = None
        """The last reply, while further items may still belong to it."""
        self._user_spoke = self._compacted = False
        run.tools = settings.tools
        self._dialogue = Dialogue(run, estimator)
        if settings.system:
            self._dialogue.inject(settings.system)
        set_system(run, settings.system)

    def add(self, raw: Any, line: int | None) -> None:
        if not isinstance(raw, dict):
            raise ValueError(f"expected a message, found {type(raw).__name__}")
        if "role" not in raw and isinstance(raw.get("data"), dict):  # LangChain's serialised form
            raw = {"type": raw.get("type")} | raw["data"]
        message = None if raw.get("role") == "assistant" or is_response(raw) else parse_message(raw)
        if message is None or message.role == "assistant":
            self._reply(raw, line)
        elif message.role == "other" and "role" in raw and has_counts(raw.get("usage")):  # A role such as `agent`.
            self._reply(raw | {"role": "assistant"}, line)
        elif raw.get("requestor") != "user":  # A simulated user's own tools are hidden from the agent.
            self._hear(message)
        self._dialogue.time = None if self._open else time_in(raw)

    def restarts(self, raw: Record) -> bool:
        """Whether this message opens another conversation, by giving the system prompt again."""
        if not self.run.calls or not self.run.system or raw.get("role") not in ("system", "developer"):
            return False
        return parse_message(raw).text[:40] == self.run.system[:40]

    def share_totals(self, fields: Record) -> None:
        """Use the run's logged totals where its calls have no figures of their own."""
        calls = [call for call in self.run.calls if call.usage.input_tokens]
        if all(call.logged_cost_usd is None for call in calls):
            self.run.logged_cost_usd = cost_in(fields, "agent_cost", "total_cost", "total_cost_usd")
        usage = first_of(fields, "usage", "total_usage", "token_usage")
        if has_counts(usage) and calls and all(call.estimated for call in calls):
            share_total(parse_usage(usage), calls, logs_cache(usage))

    def _hear(self, message: Message) -> None:
        heard = Heard()
        heard.add(message)
        self._dialogue.hear(heard)
        self._user_spoke |= message.role == "user"
        if message.role == "system" and not self.run.system:
            set_system(self.run, message.text)
        self._open = None if message.role != "other" else self._open
        self._dialogue.carry(message)

    def _reply(self, raw: Record, line: int | None) -> None:
        if raw.get("id") and raw == self._last_response:  # Logged twice, under an id too short to be trusted.
            return
        self._last_response = raw if is_response(raw) else None
        reply = self._read(_as_response(raw), line)
        call, message = reply.call, reply.message
        call.logged_cost_usd, call.time = cost_in(raw), time_in(raw) or call.time
        call.duration_s = duration_in(raw)
        if self._is_scripted(raw, reply):
            self._dialogue.carry(message)
        elif self._open and _continues(self._open[0], raw, reply):
            self._extend(*self._open, reply)
        else:
            self._start(reply)

    def _read(self, response: Record, line: int | None) -> Reply:
        with skip_if_malformed("the content of a reply", self.run.path, line, self._diagnostics):
            return read_response(response, self.run.path, line, self._model)
        return read_response(billing_fields(response), self.run.path, line, self._model)

    def _is_scripted(self, raw: Record, reply: Reply) -> bool:
        """A greeting before anyone has spoken was written by the harness, unless something shows that it was billed."""
        opening = not self._user_spoke and not self.run.calls and not reply.message.tool_calls
        return opening and reply.needs_estimate and reply.call.logged_cost_usd is None and not is_response(raw)

    def _start(self, reply: Reply) -> None:
        call = reply.call
        if reply.needs_estimate:
            self._dialogue.estimate(call, reply.message)
        call.new_context, self._compacted = self._compacted, bool(reply.message.compaction)
        self._dialogue.measure(call)
        self._dialogue.carry(reply.message)
        self.run.carries_reasoning |= reply.message.reasoning
        self.run.side_calls += reply.side_calls
        if call.purpose:
            self.run.side_calls.append(call)
        else:
            self._dialogue.append(call)
            self._open = call, reply.message

    def _extend(self, call: Call, before: Message, reply: Reply) -> None:
        known = {action.id for action in call.actions if action.id}
        added = [action for action in reply.call.actions if action.id not in known]
        call.actions += added
        self._dialogue.expect(added)
        whole = merge_reply([Message("assistant", before.text), reply.message])
        call.text = clip(whole.text)
        call.logged_cost_usd = reply.call.logged_cost_usd or call.logged_cost_usd
        if not reply.needs_estimate:
            call.usage, call.cache_logged, call.estimated = reply.call.usage, reply.call.cache_logged, False
        elif call.estimated:
            more = self._estimator.prompt_tokens([reply.message])
            call.usage = Usage(call.usage.input_tokens, call.usage.output_tokens + more)
        self._open = call, Message("assistant", call.text)
        self._dialogue.carry(reply.message)


def _as_response(raw: Record) -> Record:
    """A reply, with the fields of the response wherever its harness kept them."""
    if is_response(raw):
        fields, usage = raw, raw.get("usage")
    else:
        nests = (raw.get(name) for name in ("response_metadata", "raw_data", "metadata", "extra", "response"))
        fields = {key: value for nest in nests if isinstance(nest, dict) for key, value in nest.items() if value} | raw
        usage = next(filter(has_counts, map(fields.get, ("usage", "usage_metadata", "token_usage"))), None)
        usage = usage or (raw if has_counts(raw) else None)
    # A message's own id may be a mere counter, and calls that share an id are counted once.
    name = str(raw.get("id"))
    unique = len(name) >= SHORTEST_RESPONSE_ID and (fields is raw or bool(usage and name.startswith(_RESPONSE_IDS)))
    return raw | {"id": name if unique else None, "usage": usage, "model": name_in(fields, "model", "model_name")}


def _continues(call: Call, raw: Record, reply: Reply) -> bool:
    """Whether this is more of the same reply: another Responses item, or another record of one response."""
    if call.id and reply.call.id:
        return call.id == reply.call.id and call.usage.input_tokens == reply.call.usage.input_tokens
    if is_response(raw) or not (reply.needs_estimate or call.estimated):
        return False
    return reply.needs_estimate or "role" not in raw
