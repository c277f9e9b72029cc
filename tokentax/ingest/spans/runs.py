"""Turn the spans of all files into runs. Messages link the model spans where they can, and the trace elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from tokentax.ingest.building.events import ToolOutput
from tokentax.ingest.building.totals import share_total
from tokentax.ingest.dedupe import is_random_tool_call_id, placeholder_ids, unique_id
from tokentax.ingest.fields import Labels
from tokentax.ingest.linking.chains import Chain, chains_of
from tokentax.ingest.linking.exchange import Exchange, read_prompt
from tokentax.ingest.linking.fingerprints import Messages
from tokentax.ingest.linking.linker import Linker, Predecessor
from tokentax.ingest.spans.span import Span
from tokentax.ingest.spans.tools import ToolMatcher
from tokentax.ingest.spans.tree import SpanTree
from tokentax.table.records import Call, Diagnostic, Run

_CANDIDATES = 8
_NO_PROMPT = read_prompt(Messages([]), "", (), replies_back=0)


def runs_in_spans(spans: list[Span], harness: str, diagnostics: list[Diagnostic]) -> list[Run]:
    """Return the runs in these spans, each named after its trace."""
    tree = SpanTree(spans)
    calls = tree.distinct_calls()
    _identify(calls)
    tools = ToolMatcher(tree, set(calls))
    exchanges = [_exchange(span, tools.outputs[span]) for span in calls]
    linker = Linker(exchanges, traced=True, may_follow=lambda before, after: _may_follow(calls[before], calls[after]))
    linker.link_by_messages()
    _link_by_place(calls, tree, linker)
    names = _RunNames()
    runs = _named_runs(chains_of(exchanges, linker.predecessors, harness), calls, tools.callers, names)
    totals = _agent_totals(tree, calls)
    runs = _with_totals_shared(runs, totals)
    bare_totals = [agent for agent, inner in totals.items() if not inner]
    diagnostics += _notes(tree, calls, bare_totals, runs)
    return runs + [_total_run(agent, names.next(agent), harness) for agent in bare_totals]


def _own_id(span: Span) -> str:
    return f"span:{span.trace}:{span.id}"


def _identify(calls: list[Span]) -> None:
    """Name a call after its span if its response id identifies nothing, and mark those that need an estimate."""
    placeholders = placeholder_ids(
        (span.call for span in calls), size=lambda call: (call.usage.input_tokens, call.usage.output_tokens)
    )
    for span in calls:
        call = span.call
        trusted = unique_id(call.id) and call.id not in placeholders
        estimated = call.estimated or not call.usage.input_tokens
        span.call = replace(call, id=call.id if trusted else _own_id(span), estimated=estimated)


def _exchange(span: Span, outputs: list[ToolOutput]) -> Exchange:
    return Exchange(
        span.call,
        span.prompt or _NO_PROMPT,
        span.reply,
        source=span.trace,
        labels=Labels(project=span.project),
        agent=(span.agent, span.session),
        may_be_cut=True,  # Exporters limit the number and the length of attributes.
        earlier_chars=span.earlier_chars,
        outputs=outputs,
    )


# Spans that their messages do not link


def _link_by_place(calls: list[Span], tree: SpanTree, linker: Linker) -> None:
    """Link each remaining span to the latest one whose actions it answers, or else that ran in the same place."""
    open_ends: dict[Hashable, list[int]] = defaultdict(list)
    for index, span in enumerate(calls):
        places = _places(span, tree)
        if index not in linker.predecessors and not _opens_conversation(span):
            stretch = (span.prompt or _NO_PROMPT).latest_linkable()
            for earlier in _candidates([*_answered_ids(span), *places], open_ends, linker):
                if linker.link(index, Predecessor(earlier, stretch)):
                    break
        for key in (*places, *(_id_key(span, action.id) for action in span.call.actions if action.id)):
            open_ends[key].append(index)


def _candidates(keys: list[Hashable], open_ends: dict[Hashable, list[int]], linker: Linker) -> Iterator[int]:
    """Yield, for each key in turn, the last few spans that have it and no successor, latest first."""
    for key in keys:
        indexes = open_ends[key]
        found: list[int] = []
        while indexes and len(found) < _CANDIDATES:
            index = indexes.pop()
            if index not in linker.followed:
                found.append(index)
        indexes += reversed(found)
        yield from found


def _opens_conversation(span: Span) -> bool:
    """Return whether a span's messages are logged, and hold neither a reply nor a result."""
    return span.prompt is not None and not span.prompt.linkable() and not _answered_ids(span)


def _answered_ids(span: Span) -> list[Hashable]:
    """Return the keys of the actions whose results end a span's messages."""
    prompt = span.prompt or _NO_PROMPT
    inputs = prompt.stretches[prompt.latest_linkable()].inputs
    return [_id_key(span, str(event.answers)) for event in inputs if isinstance(event, ToolOutput)]


def _id_key(span: Span, action_id: str) -> Hashable:
    """Return an action's key. An id that may be a counter means something only within its trace."""
    return "action", action_id, "" if is_random_tool_call_id(action_id) else span.trace


def _places(span: Span, tree: SpanTree) -> list[Hashable]:
    """Return where a span ran, and in what role: in which agent or tool and, outside any tool, in which session."""
    role = span.prompt.system if span.prompt else span.call.model
    scopes = tree.scopes(span)
    places: list[Hashable] = [("scope", span.trace, next(iter(scopes), None), role)]
    if span.session and all(scope.kind != "tool" for scope in scopes):
        places.append(("session", span.session, span.agent, role))
    return places


def _may_follow(before: Span, after: Span) -> bool:
    """Return False for two sessions, for calls that ran side by side or in the other order, and for two agents.

    One agent may have been handed another's history. If they have no names, their instructions and tools differ.
    """
    if 0 < after.start < before.start:
        return False
    if before.agent != after.agent or (before.session and after.session and before.session != after.session):
        return False
    if before.prompt and after.prompt:
        return before.prompt.system == after.prompt.system or before.prompt.tools == after.prompt.tools
    return after.end >= before.end and after.start >= (before.start + before.end) / 2


# Runs


class _RunNames:
    """Names the runs of a trace `TRACE`, `TRACE:2` and so on."""

    def __init__(self) -> None:
        self._runs_in_trace: Counter[str] = Counter()

    def next(self, first: Span) -> str:
        self._runs_in_trace[first.trace] += 1
        number = self._runs_in_trace[first.trace]
        return first.trace if number == 1 else f"{first.trace}:{number}"


def _named_runs(chains: list[Chain], calls: list[Span], callers: dict[Span, Span], names: _RunNames) -> list[Run]:
    """Return each chain's run, with its name and that of the run on whose behalf it ran."""
    run_ids: dict[Span | None, str] = {}
    runs = []
    for members, run in chains:
        first = calls[members[0]]
        name = names.next(first)
        runs.append(replace(run, id=name, parent_id=run_ids.get(callers.get(first))))
        run_ids.update({calls[index]: name for index in members})
    return runs


def _agent_totals(tree: SpanTree, calls: list[Span]) -> dict[Span, list[Span]]:
    """Return each agent span that has usage, with the calls and the other such agents inside it."""
    totals: dict[Span, list[Span]] = {span: [] for span in tree.spans if span.kind == "agent" and span.has_usage}
    if totals:
        for span in [*calls, *totals]:
            for outer in tree.ancestors(span):
                if outer in totals:
                    totals[outer].append(span)
    return totals


def _with_totals_shared(runs: list[Run], totals: dict[Span, list[Span]]) -> list[Run]:
    """Share an agent's total between the calls inside it, but only where none of them has usage."""
    built = {call.id: call for run in runs for call in run.billed_calls()}
    shared: dict[Call, Call] = {}
    for agent, inner in totals.items():
        calls = [built[span.call.id] for span in inner if span.call.id in built]
        if calls and not any(span.has_usage for span in inner):
            shares = share_total(agent.call.usage, calls, agent.call.cache_logged)
            shared.update(zip(calls, shares, strict=True))
    if not shared:
        return runs
    return [run.with_calls(lambda call: shared.get(call, call)) for run in runs]


def _total_run(agent: Span, name: str, harness: str) -> Run:
    """Return a run for an agent span that shows no calls at all, with its total as one side call."""
    call = replace(agent.call, id=_own_id(agent), purpose="unlogged", estimated=True)
    return Run(name, harness, agent.path, agent.line, side_calls=(call,), project=agent.project)


def _notes(tree: SpanTree, calls: list[Span], bare_totals: list[Span], runs: list[Run]) -> list[Diagnostic]:
    """Return a note for each file that holds spans which could not be counted as usual."""
    traces = {span.trace for span in calls + bare_totals}
    idle = set()
    if traces:  # With no runs at all, ingest says so.
        idle = {span.path for span in tree.spans} - {span.path for span in tree.spans if span.trace in traces}
    totalled = {span.path for span in bare_totals}
    without_usage = {span.call.id for span in calls if not span.has_usage}
    unsized = set()
    for run in runs:
        unsized |= {call.path for call in run.calls if call.id in without_usage and not call.usage.input_tokens}
    messages = {
        "none of these spans belongs to a trace with a model call": idle,
        "an agent span has a token total but no model spans; it counts as one call": totalled,
        "some model spans have neither usage nor messages; their tokens are missing": unsized,
    }
    notes = []
    for message, paths in messages.items():
        notes += [Diagnostic(path, None, message, "note") for path in sorted(paths)]
    return notes
