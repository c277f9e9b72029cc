"""Walk through a run call by call, applying its edits and then its policies to the prompt model."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tokentax.prices import Bill
from tokentax.prompts.cache import Cache
from tokentax.prompts.prompt import Prompt
from tokentax.prompts.segments import Segment, extensions
from tokentax.replay.edits import (
    AddOutput,
    AddTokens,
    CallEdit,
    ChangeModel,
    DropCall,
    Edit,
    FillCache,
    Reprice,
    ResizePrefix,
    SetLifetime,
    UndoCompaction,
    WarmCache,
)
from tokentax.replay.state import Policy, State
from tokentax.table.records import Call, Run, Usage


class EditedCall(Struct, gc=False):
    """What became of a logged call."""

    call: Call
    usage: Usage | None
    """None if it is never made."""
    model: str | None = None
    """Its new model, if it has one."""
    extra_calls: tuple[Usage, ...] = ()
    """The calls that are made just before it, which the log does not have."""


class Walk:
    """One replay. Iterating over it yields the calls that differ from the log, and skips the stretches that do not."""

    def __init__(self, run: Run, edits: Iterable[Edit], bill: Bill, policies: Sequence[Policy] = ()) -> None:
        self._run = run
        self._policies = policies
        self._model: str | None = None
        self._edits: dict[int, list[CallEdit]] = defaultdict(list)
        self._undone: dict[int, UndoCompaction] = {}
        self._lost_replies: set[int] = set()
        """The calls whose prompts lack the reply of the call before."""
        self._state = State(Prompt(), Cache(run, bill.cache_terms))
        for edit in edits:
            self._take(edit)

    def _take(self, edit: Edit) -> None:
        match edit:
            case DropCall(index, keep_reply):
                if not keep_reply:
                    self._lost_replies.add(index + 1)
                self._edits[index].append(edit)
            case ResizePrefix(tokens):
                self._state.prompt.prefix_change += tokens
            case SetLifetime(seconds, idle_s):
                self._state.cache.ask_for(seconds, idle_s)
            case Reprice(model):
                self._model = model
            case UndoCompaction(index):
                self._undone[index] = edit
            case _:
                self._edits[edit.index].append(edit)

    def __iter__(self) -> Iterator[EditedCall]:
        calls, added = self._run.calls, extensions(self._run)
        state, prompt, cache = self._state, self._state.prompt, self._state.cache
        stops = sorted(self._edits)
        can_skip = not (self._policies or self._model or self._undone)
        index = 0
        while index < len(calls):
            call = state.call = calls[index]
            if index in self._undone:
                prompt.keep_history(call.usage.input_tokens, self._undone[index].exchange_tokens)
            else:
                prompt.extend(added[index], call.usage.input_tokens)
            cache.arrive(call, prompt, index in self._undone)
            if index in self._lost_replies:
                _remove_reply(prompt)
            if index in self._edits or self._policies:
                edited = self._edit(index)
            else:
                edited = EditedCall(call, cache.send(call, prompt), self._model)
            if edited.usage is not call.usage or edited.model or edited.extra_calls:
                yield edited
            elif can_skip and prompt.is_as_logged and cache.is_as_logged:
                passed = bisect_right(stops, index)
                if passed == len(stops):
                    break
                index = self._skip(index, stops[passed] - 1)
            index += 1
        yield from self._side_calls()

    def _skip(self, index: int, last: int) -> int:
        """Pass over the calls after `index` up to `last`, in which nothing differs. Return the one reached."""
        last = min(last, len(self._run.calls) - 1)
        if last <= index:
            return index
        call, prompt, cache = self._run.calls[last], self._state.prompt, self._state.cache
        prefix = min(prompt.segments[0].tokens, call.usage.input_tokens)
        prompt.restart([Segment("prefix", prefix), Segment("unexplained", call.usage.input_tokens - prefix)])
        cache.arrive(call, prompt)
        cache.send(call, prompt)
        return last

    def _edit(self, index: int) -> EditedCall:
        state = self._state
        call, prompt, cache = state.call, state.prompt, state.cache
        state.clear()
        for edit in self._edits.get(index, ()):
            _apply(edit, state)
        for policy in self._policies:
            policy.before_call(state)
        if state.dropped:
            cache.bypass()
            return EditedCall(call, None)
        usage = cache.send_elsewhere(call, prompt, state.model) if state.model else cache.send(call, prompt)
        if state.more_output:
            usage = replace(usage, output_tokens=usage.output_tokens + state.more_output)
        if state.refreshes:
            state.extra_calls += (Usage(usage.cache_read_tokens, 0, usage.cache_read_tokens),) * state.refreshes
        return EditedCall(call, usage, state.model or self._model, state.extra_calls)

    def _side_calls(self) -> Iterator[EditedCall]:
        spared = {undone.summary_call for undone in self._undone.values()}
        for call in self._run.side_calls:
            if call in spared:
                yield EditedCall(call, None)
            elif self._model:
                yield EditedCall(call, call.usage, self._model)


def _remove_reply(prompt: Prompt) -> None:
    if prompt.newest < len(prompt.segments) and prompt.segments[prompt.newest].kind == "reply":
        prompt.resize(prompt.newest, 0)


def _apply(edit: CallEdit, state: State) -> None:
    match edit:
        case DropCall():
            state.dropped = True
        case AddTokens(_, tokens):
            state.prompt.add(tokens)
        case AddOutput(_, tokens):
            state.more_output += tokens
        case ChangeModel(_, model):
            state.model = model
        case WarmCache(_, refreshes):
            state.cache.keep_alive()
            state.cache.store_all()
            state.refreshes = refreshes
        case FillCache():
            state.cache.store_all()
