"""Join OpenCode's sessions, messages and parts into runs, whichever files and generations they came from."""

from collections import defaultdict
from functools import reduce

from tokentax.ingest.dialogue import Dialogue
from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.readers.opencode.parts import Charge, Content, Item, Message, Part, Session, Text
from tokentax.table.records import Diagnostic, Usage


def join(items: list[Item], diagnostics: list[Diagnostic]) -> list[Run]:
    """Copies of a session, a message or a part share an id, and the fullest is kept."""
    sessions = {item.id: item for item in sorted((i for i in items if isinstance(i, Session)), key=lambda s: s.total)}
    parts = _parts_by_message([item for item in items if isinstance(item, Part) and item.content])
    messages: dict[str, Message] = {}
    for message in (item for item in items if isinstance(item, Message)):
        messages[message.id] = max(messages.get(message.id, message), message, key=lambda m: _fullness(m, parts))
    for key, orphans in parts.items():
        if key not in messages:
            diagnostics.append(Diagnostic(orphans[0].path, orphans[0].line, f"a part of the missing message {key}"))
    histories: defaultdict[str, list[Message]] = defaultdict(list)
    for message in sorted(messages.values(), key=lambda message: message.created or 0):
        if message.content is None:
            message.content = [part.content for part in parts.get(message.id, ()) if part.content]
            starts = (part.tool_started for part in parts.get(message.id, ()) if part.tool_started)
            message.answered = message.answered or max(starts, default=message.ended)
        histories[message.session_id].append(message)
    runs = (_run(history, sessions.get(key)) for key, history in histories.items())
    return [run for run in runs if run.calls or run.side_calls]


def _parts_by_message(parts: list[Part]) -> dict[str, list[Part]]:
    answered_last = sorted(parts, key=lambda part: isinstance(part.content, Action) and part.content.result is not None)
    grouped: defaultdict[str, list[Part]] = defaultdict(list)
    for _, part in sorted({(part.message_id, part.id): part for part in answered_last}.items()):
        grouped[part.message_id].append(part)
    return dict(grouped)


def _fullness(message: Message, parts: dict[str, list[Part]]) -> tuple[int, bool]:
    """The move to 2.x loses a message's steps and `total`, so the original wins a tie."""
    return message.charge.output, message.content is None and message.id in parts


def _run(history: list[Message], session: Session | None) -> Run:
    origin = session or history[0]
    run = Run(history[0].session_id, "opencode", origin.path, origin.line, carries_reasoning=True)
    dialogue = Dialogue(run)
    model: str | None = None
    counted: list[Charge] = []
    for message in history:
        if message.role == "user":
            for text in (item for item in message.content or () if isinstance(item, Text)):
                dialogue.say(*text)
            continue
        model = message.model or model
        for content, charge in _steps(message):
            _add(dialogue, message, _call(message, model, content, charge))
            if session and (message.created or 0) >= session.counts_from:
                counted.append(charge)
        if message.role == "compaction" and message.completed:
            dialogue.restart()
    if session:
        run.parent_id, run.project = session.parent_id, session.directory
        run.side_calls += _unlogged(session, counted, model, history[-1].created)
    return run


def _steps(message: Message) -> list[tuple[list[Content], Charge]]:
    """A message's own tokens repeat those of its steps, so they count only where it has none."""
    steps: list[tuple[list[Content], Charge]] = []
    content: list[Content] = []
    for item in message.content or ():
        if isinstance(item, Charge):
            steps.append((content, item))
            content = []
        else:
            content.append(item)
    if steps and all(isinstance(item, Text) for item in content):  # In the events of 2.x, text may sort last.
        steps[-1][0].extend(content)
    else:
        steps.append((content, Charge() if steps else message.charge))
    return steps


def _call(message: Message, model: str | None, content: list[Content], charge: Charge) -> Call:
    call = Call(message.path, message.line, model=model, usage=charge.usage(), time=message.created)
    call.logged_cost_usd = charge.cost_usd or None
    call.text = "\n".join(item.extract for item in content if isinstance(item, Text))
    call.actions = [item for item in content if isinstance(item, Action)]
    if message.created:  # A fork copies messages under new ids, but keeps their times.
        asked = call.actions[0].id if call.actions else ""
        call.id = f"opencode:{message.created:.3f}:{call.usage.input_tokens}:{charge.output}:{asked}"
        if message.answered and message.answered > message.created:
            call.duration_s = message.answered - message.created
    return call


def _add(dialogue: Dialogue, message: Message, call: Call) -> None:
    metered = call.usage != Usage()
    if message.role == "compaction":
        if metered:
            call.purpose, call.text = "compaction", ""
            dialogue.run.side_calls.append(call)
    elif metered or call.text or call.actions:
        dialogue.add(call)


def _unlogged(session: Session, counted: list[Charge], model: str | None, time: float | None) -> list[Call]:
    """What the session's total holds beyond its messages, such as the call that wrote its title."""
    rest = reduce(Charge.less, counted, session.total)
    usage = rest.usage()
    if not usage.input_tokens:
        return []
    call = Call(session.path, session.line, f"opencode:{session.id}:unlogged", usage=usage, time=time)
    call.purpose = "unlogged"
    if rest.cost_usd > 1e-9:  # Titles are often written by a smaller model, so the logged cost beats a guess.
        call.logged_cost_usd = rest.cost_usd
    else:
        call.model, call.estimated = model, True
    return [call]
