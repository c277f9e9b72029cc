"""Join a conversation's events with its ledger of usage."""

from itertools import pairwise
from pathlib import PurePath

from msgspec import Struct, field
from msgspec.structs import astuple

from tokentax.engine.output import clip
from tokentax.ingest.build import apply_labels, copy_result
from tokentax.ingest.building.calls import inclusive
from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.dialogue import Dialogue
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.fields import Labels
from tokentax.ingest.readers.openhands.events import Event
from tokentax.table.records import Usage


class Conversation(Struct):
    """As much of one as a file holds."""

    path: str
    line: int | None
    folder: PurePath | None = None
    """Set if the conversation is spread over the files of a folder."""
    events: list[Event] = field(default_factory=list)
    ledger: list[Call] = field(default_factory=list)
    """Every billed call, with usage and nothing else."""
    labels: Labels = Labels()
    model: str | None = None
    cost_usd: float | None = None

    def response_ids(self) -> set[str | None]:
        return {event.call.id for event in self.events if event.call and event.call.id}


def build_run(conversation: Conversation, claimed: set[str | None]) -> Run:
    """`claimed` holds the response ids in any conversation's events, since a ledger lists its subagents' calls too."""
    name = conversation.labels.run_id or (conversation.folder and conversation.folder.name) or conversation.path
    run = Run(str(name), "openhands", conversation.path, conversation.line)
    apply_labels(run, conversation.labels)
    events = _whole_replies(conversation.events)
    if conversation.ledger:
        run.side_calls = _apply_ledger(events, conversation.ledger, claimed)
    else:
        run.side_calls = _apply_running_totals(events)
    dialogue = Dialogue(run)
    for event in events:
        _play(event, dialogue)
    model = conversation.model or next((call.model for call in run.calls if call.model), None)
    for call in run.billed_calls():
        call.id, call.model = unique_id(call.id), call.model or model
    if all(call.logged_cost_usd is None for call in run.billed_calls()):
        run.logged_cost_usd = conversation.cost_usd
    return run


def _whole_replies(events: list[Event]) -> list[Event]:
    """The events without copies, and with one reply for each call that holds all its actions and their results."""
    kept: list[Event] = []
    asked: dict[str, Action] = {}
    last: Call | None = None
    for event in {event.id: event for event in events}.values():
        if event.kind == "result" and event.action:
            if action := asked.pop(event.action.id, None):
                copy_result(event.action, action)
                kept.append(event)
            continue
        if not (event.call and last and event.call.id and event.call.id == last.id):
            kept.append(event)
            last = event.call or last
        if last and event.call:
            last.text = last.text or event.text
            if event.action:
                last.actions.append(asked.setdefault(event.action.id, event.action))
    return kept


def _apply_ledger(events: list[Event], ledger: list[Call], claimed: set[str | None]) -> list[Call]:
    """Copy the ledger's figures to the calls. Returns the entries that no event shows."""
    places = {entry.id: place for place, entry in enumerate(ledger) if entry.id}
    spare = {place for place, entry in enumerate(ledger) if entry.id not in claimed}
    place = -1
    for event in events:
        call = event.call
        if call is None or (call.id not in places if call.id else place + 1 not in spare):
            continue
        place = places[call.id] if call.id else place + 1  # Older logs give a plain message no response id.
        spare.discard(place)
        entry = ledger[place]
        if call.usage == Usage():
            call.usage = entry.usage
        call.id, call.model = entry.id, call.model or entry.model
        call.logged_cost_usd, call.duration_s = entry.logged_cost_usd, entry.duration_s
        call.time = entry.time or call.time  # Events have local times with no zone.
    return [ledger[place] for place in sorted(spare)]


def _apply_running_totals(events: list[Event]) -> list[Call]:
    """Give calls with no usage the growth of the running total. Returns the growth that no call explains."""
    unlogged = []
    totals = [(event.call, event.accumulated) for event in events if event.call and event.accumulated]
    for (_, before), (call, after) in pairwise([(None, Usage()), *totals]):
        assert call
        before = before if before.input_tokens <= after.input_tokens else Usage()
        counts = zip(astuple(after), astuple(before), astuple(call.usage), strict=True)
        rest = Usage(*(max(0, now - then - own) for now, then, own in counts))
        if call.usage == Usage():
            call.usage = inclusive(rest)
        elif rest.input_tokens and rest.output_tokens:
            unlogged.append(Call(call.path, call.line, usage=inclusive(rest), time=call.time, purpose="unlogged"))
    return unlogged


def _play(event: Event, dialogue: Dialogue) -> None:
    run = dialogue.run
    if event.kind == "system" and not run.system:
        run.system, run.system_chars, run.tools = clip(event.text), event.chars, event.tools
        dialogue.inject(event.text)
    elif event.kind == "result":
        dialogue.time = event.time
    elif event.kind == "user":
        dialogue.say(event.text, event.chars)
    elif event.kind == "reply" and event.call:
        dialogue.add(event.call)
    elif event.kind == "condensation" and event.call:
        dialogue.restart()
        if event.call.usage != Usage():
            event.call.purpose = "compaction"
            run.side_calls.append(event.call)
