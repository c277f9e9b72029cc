"""Walk through a run call by call, applying its edits and then its policies to the prompt model."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tokentax.prices import Bill
from tokentax.prompts.cache import Cache
from tokentax.prompts.prompt import Prompt
from tokentax.prompts.segments import Segment, extensions
from tokentax.prompts.steady import steady_ends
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

_LOGGED_SIZE = attrgetter("usage.input_tokens")
_SHORTEST_STRETCH = 3
"""Fewer calls are quicker to take singly."""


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
    """One replay. Iterating over it yields the calls that may differ from the log.

    It skips the stretches that do not, and takes in one step a steady one in which no edit or policy acts.
    """

    def __init__(self, run: Run, edits: Iterable[Edit], bill: Bill, policies: Sequence[Policy] = ()) -> None:
        self._run = run
        self._policies = policies
        self._model: str | None = None
        self._edits: dict[int, list[CallEdit]] = defaultdict(list)
        self._undone: dict[int, UndoCompaction] = {}
        self._lost_replies: set[int] = set()
        """The calls whose prompts lack the reply of the call before."""
        self._state = State(run, Prompt(), Cache(run, bill.cache_terms))
        for edit in edits:
            self._take(edit)
        self._stops = [*self._edits, *self._undone, len(run.calls)]
        """The calls that are taken singly even if they are steady, in order."""
        for policy in policies:
            self._stops += policy.stops(run)
        self._stops.sort()

    def _take(self, edit: Edit) -> None:
        match edit:
            case DropCall():
                if not edit.keep_reply:
                    self._lost_replies.add(edit.index + 1)
                self._edits[edit.index].append(edit)
            case ResizePrefix():
                self._state.prompt.prefix_change += edit.tokens
            case SetLifetime():
                self._state.cache.ask_for(edit.seconds, edit.idle_s)
            case Reprice():
                self._model = edit.model
            case UndoCompaction():
                self._undone[edit.index] = edit
            case _:
                self._edits[edit.index].append(edit)

    def __iter__(self) -> Iterator[EditedCall]:
        calls, added = self._run.calls, extensions(self._run)
        state, prompt, cache = self._state, self._state.prompt, self._state.cache
        ends, stops = steady_ends(self._run), self._stops
        can_skip = not (self._policies or self._model or self._undone)
        index = 0
        while index < len(calls):
            call = state.call = calls[index]
            state.index = index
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
            differs = edited.usage is not call.usage or edited.model or edited.extra_calls
            if differs:
                yield edited
            index += 1
            if can_skip and prompt.is_as_logged and cache.is_as_logged:
                if not differs:
                    passed = bisect_left(stops, index)
                    if stops[passed] >= len(calls):
                        break
                    self._skip(index, stops[passed])
                    index = stops[passed]
            elif edited.usage and ends[index] - index >= _SHORTEST_STRETCH:
                end = self._idle_until(index, ends[index])
                if end - index >= _SHORTEST_STRETCH:
                    prompt.grow(added[index:end], calls[end - 1].usage.input_tokens)
                    yield from self._send_steady(calls[index:end])
                    index = end
        if self._undone or self._model:
            yield from self._side_calls()

    def _idle_until(self, start: int, end: int) -> int:
        """Return the first of these steady calls to which more can happen than that the prompt is shifted."""
        calls, prompt = self._run.calls, self._state.prompt
        end = min(end, self._stops[bisect_left(self._stops, start)])
        if end - start < _SHORTEST_STRETCH or not self._state.cache.is_settled(calls[start], prompt):
            return start
        for policy in self._policies:
            end = bisect_left(calls, policy.idle_below() - prompt.shift, start, end, key=_LOGGED_SIZE)
        return end

    def _send_steady(self, calls: Sequence[Call]) -> Iterable[EditedCall]:
        cache, shift = self._state.cache, self._state.prompt.shift
        usages = cache.send_steady(calls, shift)
        if not (shift or self._model) and cache.is_as_logged:
            return ()
        return map(EditedCall, calls, usages, repeat(self._model))

    def _skip(self, start: int, end: int) -> None:
        """Pass over these calls, in which nothing differs."""
        if end == start:
            return
        call, prompt, cache = self._run.calls[end - 1], self._state.prompt, self._state.cache
        prefix = min(prompt.segments[0].tokens, call.usage.input_tokens)
        prompt.restart([Segment("prefix", prefix), Segment("unexplained", call.usage.input_tokens - prefix)])
        cache.arrive(call, prompt)
        cache.send(call, prompt)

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
        case AddTokens():
            state.prompt.add(edit.tokens)
        case AddOutput():
            state.more_output += edit.tokens
        case ChangeModel():
            state.model = edit.model
        case WarmCache():
            state.cache.keep_alive()
            state.cache.store_all()
            state.refreshes = edit.refreshes
        case FillCache():
            state.cache.store_all()
