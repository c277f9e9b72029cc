"""Join OpenCode's sessions, messages and parts into runs, whichever files and generations they came from."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.building.builder import RunBuilder
from tokentax.ingest.building.events import Reply, Reset, ToolOutput, user_role_text
from tokentax.ingest.building.totals import sum_usage, usage_beyond
from tokentax.ingest.dedupe import fullest_copies
from tokentax.ingest.fields import elapsed_s
from tokentax.ingest.readers.opencode.items import (
    Item,
    LoggedUsage,
    MessageItem,
    PartItem,
    SessionItem,
    TextBlock,
    ToolBlock,
)
from tokentax.providers.servers import routed_name
from tokentax.table.records import Action, Call, Diagnostic, Run, Usage

_ROUNDING_USD = 1e-9


class _CallBlocks(Struct, gc=False):
    """The blocks of a message that make up one call."""

    texts: list[str] = []
    actions: list[Action] = []
    outputs: list[ToolOutput] = []
    logged: LoggedUsage = LoggedUsage()


def build_runs(items: list[Item], diagnostics: list[Diagnostic]) -> list[Run]:
    """Return a run for each session. Copies of a session, a message or a part share an id, and the fullest is kept."""
    sessions = _sessions_by_id([item for item in items if isinstance(item, SessionItem)])
    parts = _parts_by_message([item for item in items if isinstance(item, PartItem) and item.block])
    messages = _fullest_messages([item for item in items if isinstance(item, MessageItem)], parts)
    histories: dict[str, list[MessageItem]] = defaultdict(list)
    for message in sorted(messages, key=lambda message: message.created or 0):
        histories[message.session_id].append(_with_parts(message, parts.pop(message.id, [])))
    for message_id, orphans in parts.items():
        diagnostics.append(Diagnostic(orphans[0].path, orphans[0].line, f"a part of the missing message {message_id}"))
    runs = [_build_run(history, sessions.get(session_id)) for session_id, history in histories.items()]
    return [run for run in runs if run.calls or run.side_calls]


def _sessions_by_id(sessions: list[SessionItem]) -> dict[str, SessionItem]:
    def size(session: SessionItem) -> tuple[float, ...]:
        return session.total.usage.input_tokens, session.total.usage.output_tokens, session.total.cost_usd

    return {session.id: session for session in fullest_copies(sessions, lambda session: session.id, size)}


def _parts_by_message(parts: list[PartItem]) -> dict[str, list[PartItem]]:
    """Group parts by message, in order of id. Of a tool part's copies, one with the result is kept."""

    def key(part: PartItem) -> tuple[str, str]:
        return part.message_id, part.id

    def has_result(part: PartItem) -> bool:
        return isinstance(part.block, ToolBlock) and part.block.output is not None

    grouped: dict[str, list[PartItem]] = defaultdict(list)
    for part in sorted(fullest_copies(parts, key, has_result), key=key):
        grouped[part.message_id].append(part)
    return grouped


def _fullest_messages(messages: list[MessageItem], parts: dict[str, list[PartItem]]) -> list[MessageItem]:
    """Keep each message's copy with the most output.

    The move to 2.x loses a message's steps and `total`, so the original wins a tie. After that the first copy does:
    of a reply's printed events, the first has the time at which it began.
    """
    places = {message: place for place, message in enumerate(messages)}

    def rank(message: MessageItem) -> tuple[int, ...]:
        is_original = message.blocks is None and message.id in parts
        return message.logged.output_as_logged, is_original, -places[message]

    return fullest_copies(messages, lambda message: message.id, rank)


def _with_parts(message: MessageItem, parts: list[PartItem]) -> MessageItem:
    """Return a 1.x message with the blocks of its parts. The model had answered when the last of its tools started."""
    if message.blocks is not None:
        return message
    blocks = tuple([part.block for part in parts if part.block])
    starts = [part.tool_started for part in parts if part.tool_started]
    return replace(message, blocks=blocks, answered=message.answered or max(starts, default=message.ended))


def _build_run(history: list[MessageItem], session: SessionItem | None) -> Run:
    origin = session or history[0]
    builder = RunBuilder(Run(history[0].session_id, "opencode", origin.path, origin.line, carries_reasoning=True))
    model: str | None = None
    provider: str | None = None
    in_total: list[LoggedUsage] = []
    for message in history:
        if message.role == "user":
            _add_user_message(builder, message)
            continue
        model, provider = message.model or model, message.provider or provider
        for blocks in _split_into_calls(message):
            _add_call(builder, message, model, provider, blocks)
            if session and (message.created or 0) >= session.counts_from:
                in_total.append(blocks.logged)
        if message.role == "compaction" and message.completed:
            builder.add(Reset("compaction"))
    if session:
        builder.update(parent_id=session.parent_id, project=session.directory)
        unlogged = _unlogged_call(session, in_total, model, history[-1].created)
        if unlogged:
            builder.add(Reply(replace(unlogged, requested_model=routed_name(provider, unlogged.model))))
    return builder.build()


def _add_user_message(builder: RunBuilder, message: MessageItem) -> None:
    """Add what a person said. OpenCode marks its own texts as synthetic, and those are no blocks."""
    for block in message.blocks or ():
        if isinstance(block, TextBlock):
            events = user_role_text(block.extract)
            events[-1].chars += block.chars - len(block.extract)
            builder.add(*events)


def _split_into_calls(message: MessageItem) -> list[_CallBlocks]:
    """Split a message at the end of each step. Its own tokens repeat its steps', so they count only if it has none."""
    finished: list[_CallBlocks] = []
    current = _CallBlocks()
    for block in message.blocks or ():
        if isinstance(block, TextBlock):
            current.texts.append(block.extract)
        elif isinstance(block, ToolBlock):
            current.actions.append(block.action)
            if block.output:
                current.outputs.append(block.output)
        else:
            current.logged = block
            finished.append(current)
            current = _CallBlocks()
    if not finished:
        current.logged = message.logged
    elif not current.actions:  # In the events of 2.x, text may sort last.
        finished[-1].texts += current.texts
        return finished
    return [*finished, current]


def _add_call(
    builder: RunBuilder, message: MessageItem, model: str | None, provider: str | None, blocks: _CallBlocks
) -> None:
    call = Call(
        message.path,
        message.line,
        id=_call_id(message, blocks),
        model=model,
        usage=blocks.logged.usage,
        logged_cost_usd=blocks.logged.cost_usd or None,
        time=message.created,
        duration_s=elapsed_s(message.created, message.answered),
        text="\n".join(blocks.texts),
        actions=tuple(blocks.actions),
        requested_model=routed_name(provider, model),
    )
    has_usage = call.usage != Usage()
    if message.role == "compaction":
        if has_usage:
            builder.add(Reply(replace(call, purpose="compaction", text="")), *blocks.outputs)
    elif has_usage or call.text or call.actions:
        builder.add(Reply(call), *blocks.outputs)


def _call_id(message: MessageItem, blocks: _CallBlocks) -> str | None:
    """Return an id that a fork shares. It copies messages under new ids, but keeps their times."""
    if not message.created:
        return None
    logged = blocks.logged
    first_action = blocks.actions[0].id if blocks.actions else ""
    return f"opencode:{message.created:.3f}:{logged.usage.input_tokens}:{logged.output_as_logged}:{first_action}"


def _unlogged_call(
    session: SessionItem, in_total: list[LoggedUsage], model: str | None, time: float | None
) -> Call | None:
    """Return what a session's total holds beyond its messages, such as the call that wrote its title."""
    usage = usage_beyond(session.total.as_in_total(), sum_usage(map(LoggedUsage.as_in_total, in_total)))
    if not usage.input_tokens:
        return None
    call = Call(
        session.path, session.line, f"opencode:{session.id}:unlogged", usage=usage, time=time, purpose="unlogged"
    )
    cost_usd = session.total.cost_usd
    for logged in in_total:
        cost_usd -= logged.cost_usd
    if cost_usd > _ROUNDING_USD:  # Titles are often written by a smaller model, so the logged cost beats a guess.
        return replace(call, logged_cost_usd=cost_usd)
    return replace(call, model=model, estimated=True)
