"""OpenHands: SDK conversations with a file for each event, older event lists, and evaluation output."""

from collections import Counter
from pathlib import PurePath

from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.fields import Labels, first, labels_of, mapping, timestamp
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.readers.openhands.conversation import Conversation, build_run
from tokentax.ingest.readers.openhands.events import is_event, read_event, token_usage
from tokentax.providers.fields import number
from tokentax.table.records import Diagnostic

_EVENT_FOLDERS = ("events", "event_cache")


class OpenHandsReader(Reader[Conversation]):
    title = "OpenHands conversations"
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._conversations: list[Conversation] = []
        self._listed: Conversation | None = None

    @staticmethod
    def recognises(record: Record) -> bool:
        return is_event(record) or _is_state(record) or _is_evaluation(record)

    def feed(self, record: Record, line: int | None) -> None:
        if is_event(record):
            event = read_event(record, self.path, line)
            opens = record["id"] in (0, "0") or record.get("kind") == "SystemPromptEvent"
            if self._listed is None or opens:
                folder = PurePath(self.path).parent
                self._listed = Conversation(self.path, line, folder.parent if folder.name in _EVENT_FOLDERS else None)
                self._conversations.append(self._listed)
            self._listed.events += [event] if event else []
        elif _is_state(record):
            self._conversations.append(self._state(record, line))
        elif _is_evaluation(record):
            self._conversations.append(self._evaluation(record, line))

    def finish(self) -> list[Conversation]:
        return self._conversations

    @classmethod
    def combine(cls, parts: list[Conversation], diagnostics: list[Diagnostic]) -> list[Run]:
        folders: dict[PurePath, Conversation] = {}
        # The state comes first, then the events by number, which older versions do not pad with zeros.
        for part in sorted(parts, key=lambda part: (not part.labels.run_id, len(part.path), part.path)):
            if part.folder and (whole := folders.setdefault(part.folder, part)) is not part:
                whole.events += part.events
                whole.ledger += part.ledger
        conversations = [*folders.values(), *(part for part in parts if not part.folder)]
        claimed = {response for conversation in conversations for response in conversation.response_ids()}
        runs = {id(conversation): build_run(conversation, claimed) for conversation in conversations}
        for folder, conversation in folders.items():
            if folder.parent.name == "subagents" and (parent := folders.get(folder.parent.parent)):
                runs[id(conversation)].parent_id = runs[id(parent)].id
        return list(runs.values())

    def _state(self, record: Record, line: int | None) -> Conversation:
        agent = mapping(record.get("agent"))
        labels = labels_of({"run_id": record.get("id"), "cwd": mapping(record.get("workspace")).get("working_dir")})
        state = Conversation(self.path, line, PurePath(self.path).parent, labels=labels)
        state.model = mapping(agent.get("llm")).get("model")
        for name, metrics in _metrics_by_use(record).items():
            self._add_ledger(state, name, metrics, cache_apart=agent.get("kind") == "ACPAgent")
        return state

    def _evaluation(self, record: Record, line: int | None) -> Conversation:
        report = mapping(record.get("report") or mapping(record.get("test_result")).get("report"))
        task = str(record["instance_id"])
        conversation = Conversation(self.path, line, labels=Labels(task, task, labels_of(report).success))
        conversation.events = [event for raw in record["history"] if (event := read_event(raw, self.path, line))]
        self._add_ledger(conversation, "agent", mapping(record.get("metrics")))
        return conversation

    def _add_ledger(self, conversation: Conversation, use: str, metrics: Record, cache_apart: bool = False) -> None:
        entries, costs = metrics.get("token_usages") or [], metrics.get("costs") or []
        latencies = {each.get("response_id"): each.get("latency") for each in metrics.get("response_latencies") or ()}
        uses = Counter(entry.get("response_id") for entry in entries)
        for place, entry in enumerate(entries):
            response = entry.get("response_id")
            call = Call(self.path, conversation.line, usage=token_usage(entry, cache_apart))
            call.id = str(response) if response and uses[response] == 1 else None
            call.model = first(entry, "model") or metrics.get("model_name")
            call.purpose = "compaction" if "condenser" in use else "unlogged"
            call.duration_s = number(latencies.get(response))
            if len(costs) == len(entries):  # Costs have no ids, and one of zero is left out.
                call.logged_cost_usd = number(costs[place].get("cost")) or None
                call.time = timestamp(costs[place].get("timestamp"))
            conversation.ledger.append(call)
        conversation.cost_usd = (conversation.cost_usd or 0) + (number(metrics.get("accumulated_cost")) or 0) or None


def _metrics_by_use(record: Record) -> Record:
    return mapping(first(mapping(record.get("stats")), "usage_to_metrics", "service_to_metrics"))


def _is_state(record: Record) -> bool:
    stats = record.get("stats")
    return isinstance(stats, dict) and ("usage_to_metrics" in stats or "service_to_metrics" in stats)


def _is_evaluation(record: Record) -> bool:
    history = record.get("history")
    return "instance_id" in record and isinstance(history, list) and any(is_event(mapping(raw)) for raw in history[:1])
