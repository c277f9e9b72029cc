"""AgentDojo's results: one document for each task and attack, with the messages and no usage.

Written from the source of 0.1.35, and not checked against a real file. A defence's own calls are not logged.
"""

import re
from typing import Any

from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.calls import actions_of
from tokentax.ingest.building.events import Reply, message_inputs, tool_output
from tokentax.ingest.errors import skip_if_malformed
from tokentax.ingest.fields import labels_of
from tokentax.ingest.reader import Reader, Record
from tokentax.providers.fields import name_in
from tokentax.providers.parse import parse_message
from tokentax.table.records import Call, Run

_SETTINGS = re.compile(
    r"-(?:tool_filter|transformers_pi_detector|repeat_user_prompt|spotlighting_with_delimiting|thinking-\d+)"
)
"""What a pipeline's name has beside its model's."""
_OWN_SERVERS = ("local", "vllm_parsed")


class AgentDojoReader(Reader[Run]):
    """Makes a run of each document. It succeeded if the user's task was done, whatever became of the attack."""

    title = "AgentDojo results"
    message_key = "role"

    @staticmethod
    def recognises(record: Record) -> bool:
        return "suite_name" in record and "user_task_id" in record and isinstance(record.get("messages"), list)

    def feed(self, record: Record, line: int | None) -> None:
        if not self.recognises(record):
            return
        task = f"{record['suite_name']}/{record['user_task_id']}"
        pipeline = name_in(record, "pipeline_name")
        names = (pipeline, task, name_in(record, "attack_type"), name_in(record, "injection_task_id"))
        success = labels_of({"success": record.get("utility")}).success
        run = Run("/".join(filter(None, names)), "agentdojo", self.path, line, task=task, success=success)
        builder = RunBuilder(run)
        model = pipeline and _SETTINGS.sub("", pipeline)
        requested = f"local/{model}" if model in _OWN_SERVERS else None
        attempt = record.get("evaluation_timestamp"), record.get("duration")  # Repetitions may differ in nothing else.
        for number, raw in enumerate(record["messages"], 1):
            call_id = f"agentdojo:{run.id}:{attempt}:{number}" if any(attempt) else None
            call = Call(self.path, self.line_of(raw, line), call_id, model, requested_model=requested)
            with skip_if_malformed(f"message {number}", self.path, call.line, self.diagnostics):
                _add_message(builder, raw, call)
        self.parts.append(builder.build())


def _add_message(builder: RunBuilder, raw: Record, call: Call) -> None:
    """Add a message. `call` is what it starts from if it is a reply."""
    text = _text(raw.get("content"))
    if raw["role"] == "tool":
        error = raw.get("error")
        builder.add(tool_output(str(raw.get("tool_call_id") or ""), error or text, bool(error)))
        return
    message = parse_message(raw | {"content": text})
    if message.role == "assistant":
        reply = Reply(call)
        reply.update(text=text, actions=actions_of(message.tool_calls))
        builder.add(reply)
    else:
        builder.add(*message_inputs(message))


def _text(content: Any) -> str:
    """Return the text of a message, which newer versions keep in blocks."""
    if isinstance(content, list):
        return "\n".join(block["content"] for block in content if "thinking" not in block["type"])
    return str(content or "")
