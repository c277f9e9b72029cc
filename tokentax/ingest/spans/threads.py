"""Sort model calls into conversations, and give each tool call its result."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from tokentax.ingest.drafts import Action, Call, Run
from tokentax.ingest.spans.span import Prompt, Span
from tokentax.ingest.spans.tree import Tree

_UNIQUE_ID_CHARS = 16  # Shorter tool-call ids may be counters, which mean something only within a trace.
_CANDIDATES = 8


class Thread(Struct):
    """A run that later calls may continue."""

    run: Run
    first: Span
    last: Span
    keys: tuple[Hashable, ...] = ()


class Threads:
    """Takes model and tool spans in order of time."""

    def __init__(self, harness: str, tree: Tree) -> None:
        self.all: list[Thread] = []
        self._harness = harness
        self._tree = tree
        self._open: dict[Hashable, dict[str, Thread]] = defaultdict(dict)
        self._runs_in_trace: dict[str, int] = defaultdict(int)
        self._latest: dict[tuple[str, str | None], Thread] = {}
        """By trace and scope. The scope None stands for the whole trace."""
        self._requested: dict[tuple[str, str], tuple[Action, Thread]] = {}
        self._last_tool: dict[str, tuple[Span, Thread]] = {}
        self._callers: dict[tuple[str, str], Thread] = {}
        """By trace and tool span."""
        self._executed: set[int] = set()

    def add_call(self, span: Span) -> None:
        assert span.call
        thread = self._continued_by(span) or self._start(span)
        if span.prompt:
            _add_prompt(thread.run, span, span.prompt)
        if thread.run.calls and span.metered and thread.last.metered and thread.last.call:
            span.call.new_context = span.call.usage.input_tokens < thread.last.call.usage.input_tokens
        thread.run.calls.append(span.call)
        for key in thread.keys:
            del self._open[key][thread.run.id]
        thread.last, thread.keys = span, tuple(set(self._offers(span, span.call)))
        for key in thread.keys:
            self._open[key][thread.run.id] = thread
        self._latest[span.trace, self._scope(span)] = self._latest[span.trace, None] = thread
        self._requested.update({(span.trace, action.id): (action, thread) for action in span.call.actions if action.id})

    def add_tool(self, span: Span) -> None:
        """Attach an execution to the call that asked for it. One that the program made of its own accord has none."""
        assert span.action
        found = self._requested.pop((span.trace, span.action.id), None) or self._request_for(span, span.action)
        if found:
            action, thread = found
            _copy_result(span.action, action)
            self._executed.add(id(action))
            self._callers[span.trace, span.id] = thread
            self._last_tool[span.trace] = span, thread

    def new_run(self, span: Span) -> Run:
        self._runs_in_trace[span.trace] += 1
        number = self._runs_in_trace[span.trace]
        name = span.trace if number == 1 else f"{span.trace}:{number}"
        return Run(name, self._harness, span.path, span.line, project=span.project)

    def _start(self, span: Span) -> Thread:
        thread = Thread(self.new_run(span), span, span)
        if parent := self._parent_of(span):
            thread.run.parent_id = parent.run.id
        self.all.append(thread)
        return thread

    def _parent_of(self, span: Span) -> Thread | None:
        scopes = [outer for outer in self._tree.ancestors(span) if outer.kind != "model"]
        for depth, outer in enumerate(scopes):
            key = span.trace, outer.id
            if thread := self._callers.get(key) or (self._latest.get(key) if depth else None):
                return thread
        tool, thread = self._last_tool.get(span.trace, (None, None))  # Some producers log a subagent beside its tool.
        return thread if tool and span.start < span.end <= tool.end else None

    def _scope(self, span: Span) -> str:
        scope = self._tree.scope(span)
        return scope.id if scope else ""

    def _continued_by(self, span: Span) -> Thread | None:
        for key in self._seeks(span):
            for thread in islice(reversed(self._open.get(key, {}).values()), _CANDIDATES):
                if _may_follow(thread.last, span):
                    return thread
        return None

    def _offers(self, span: Span, call: Call) -> Iterator[Hashable]:
        """The keys under which the next call can find this one."""
        if span.prompt:
            yield from _history_keys(span, (span.prompt.history, span.reply_mark))
        yield from _id_keys(span, call.actions)
        yield from self._place_keys(span)

    def _seeks(self, span: Span) -> Iterator[Hashable]:
        """The keys of the call before this one, from the best evidence to the weakest."""
        prompt = span.prompt
        if prompt and prompt.extends:
            yield from _history_keys(span, prompt.extends)
        if prompt:
            yield from _id_keys(span, prompt.results)
        if prompt is None or prompt.extends or prompt.results:
            yield from self._place_keys(span)

    def _place_keys(self, span: Span) -> Iterator[Hashable]:
        assert span.call
        role = span.prompt.system if span.prompt else span.call.model
        yield "scope", span.trace, self._scope(span), role
        if span.session and all(outer.kind != "tool" for outer in self._tree.ancestors(span)):
            yield "session", span.session, span.agent, role

    def _request_for(self, span: Span, ran: Action) -> tuple[Action, Thread] | None:
        own = self._latest.get((span.trace, self._scope(span)))
        thread = own or self._latest.get((span.trace, None))
        if thread is None:
            return None
        call = thread.run.calls[-1]
        waiting = [action for action in call.actions if action.tool == ran.tool and id(action) not in self._executed]
        if waiting:
            return next((action for action in waiting if action.args == ran.args), waiting[0]), thread
        if own and (thread.last.reply_mark is None or ran.tool in call.text):  # Not logged, or asked for in text.
            call.actions.append(ran)
            return ran, thread
        return None


def _history_keys(span: Span, history: Hashable) -> Iterator[Hashable]:
    yield "history", span.trace, history
    yield "history", history


def _id_keys(span: Span, actions: Sequence[Action]) -> Iterator[Hashable]:
    for action in actions:
        if action.id:
            yield "id", action.id, "" if len(action.id) >= _UNIQUE_ID_CHARS else span.trace


def _may_follow(before: Span, after: Span) -> bool:
    """False for two agents, even if one was handed the other's history, and for calls that ran side by side."""
    if before.agent != after.agent or (before.session and after.session and before.session != after.session):
        return False
    if before.prompt and after.prompt:
        return before.prompt.system == after.prompt.system or before.prompt.tools == after.prompt.tools
    return after.end >= before.end and after.start >= (before.start + before.end) / 2


def _add_prompt(run: Run, span: Span, prompt: Prompt) -> None:
    """Take what a request shows of the time since the last reply."""
    if not run.system:
        run.system, run.system_chars = prompt.system, prompt.system_chars
    run.tools = run.tools or prompt.tools
    asked = list(run.calls[-1].actions) if run.calls else []
    for actions in prompt.rule_turns:
        run.calls.append(Call(span.path, span.line, actions=actions))
        asked += actions
    by_id = {action.id: action for action in asked if action.id}
    if any(result.id in by_id for result in prompt.results):
        for result in prompt.results:
            if result.id in by_id:
                _copy_result(result, by_id[result.id])
    elif len(prompt.results) == len(asked):  # There are no ids, or the reply was logged with its items' ids instead.
        for result, action in zip(prompt.results, asked, strict=True):
            _copy_result(result, action)
    if prompt.rule_turns and span.call and span.call.user_text is not None:  # The rules answered what was said.
        turn = run.calls[-len(prompt.rule_turns)]
        turn.user_text, turn.user_chars = span.call.user_text, span.call.user_chars
        span.call.user_text, span.call.user_chars = None, 0


def _copy_result(source: Action, action: Action) -> None:
    """The text that the model saw comes last and wins. A failure stands, whichever record shows it."""
    if source.result is not None:
        action.result, action.result_chars = source.result, source.result_chars
        action.exit_code = action.exit_code if source.exit_code is None else source.exit_code
        action.failed |= source.failed
