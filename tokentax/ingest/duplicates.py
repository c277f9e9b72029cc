"""Count each billed call once, however many files, forks and formats repeat it.

Runs are ranked by their content, and the first to hold a call keeps it. Paths only break exact ties, so the order and
the names of files change no total.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.echoes import drop_echoes
from tokentax.ingest.naming import UUID, RunNames, label
from tokentax.ingest.twins import match_twins
from tokentax.table.records import Diagnostic

_NO_TIME = 1e18


def count_once(runs: list[Run], diagnostics: list[Diagnostic]) -> tuple[list[Run], int]:
    """The runs without copies, in order of time and with unique ids, and the number of calls that were dropped."""
    before = sum(map(_size, runs))
    ledger = _Ledger(diagnostics)
    for run in sorted(match_twins(drop_echoes(runs)), key=_rank):
        ledger.add(run)
    kept = sorted(ledger.runs, key=lambda run: (_start(run), run.id, run.path, run.line or 0))
    ledger.names.settle(kept)
    return kept, before - sum(map(_size, kept))


class _Ledger:
    """The calls seen so far, and the run that keeps each."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        self.runs: list[Run] = []
        self.names = RunNames()
        self._diagnostics = diagnostics
        self._calls: dict[Hashable, Call] = {}
        self._owners: dict[Hashable, Run] = {}
        self._histories: dict[Hashable, Run] = {}
        self._sessions: dict[tuple[str, str], Run] = {}

    def add(self, run: Run) -> None:
        anchor = next((call.id for call in run.billed_calls() if call.id), None)
        heir = self._drop_known_calls(run, anchor) if anchor else self._drop_known_history(run)
        if heir is None:
            heir = self._sessions.get((run.harness, run.id))
            heir = heir if heir and _resumes(run, heir) else None
        if heir is None:
            self.runs.append(run)
            self._sessions[run.harness, run.id] = run
        else:
            _merge(run, heir)
            self.names.replace(run, heir)

    def _drop_known_calls(self, run: Run, anchor: str) -> Run | None:
        """Remove the calls that other runs keep. Returns the run that takes what is left, if there is one."""
        size, tokens, talked = _size(run), total_tokens(run) if run.logged_cost_usd else 0, bool(run.calls)
        run.calls, shared = self._new_calls(run, run.calls, anchor)
        run.side_calls, shared_aside = self._new_calls(run, run.side_calls, anchor)
        key = shared if talked else shared_aside
        owner = None if key is None else self.names.current(self._owners[key])
        if owner is None:
            return None
        if run.calls:
            self._keep_share_of_cost(run, tokens)
            return owner if owner.id == run.id and owner.calls and owner.calls[-1] is self._calls[key] else None
        if not _has_cost(owner) and size - len(run.side_calls) == _size(owner):
            owner.logged_cost_usd = run.logged_cost_usd
        run.logged_cost_usd = None
        return owner

    def _new_calls(self, run: Run, calls: list[Call], anchor: str) -> tuple[list[Call], Hashable | None]:
        """The calls not seen before, and the key of the last one that another run keeps."""
        kept: list[Call] = []
        shared = None
        gap = False
        for key, call in zip(_keys(calls, anchor), calls, strict=True):
            first = self._calls.setdefault(key, call)
            if first is call:
                self._owners[key] = run
                # The step from the last kept call to this one spans the copies, so it is not one step's growth.
                call.new_context = call.new_context or (gap and call.purpose is None)
                kept.append(call)
                gap = False
                continue
            _complete(first, call)
            if self._owners[key] is not run:
                shared, gap = key, bool(kept)
        return kept, shared

    def _keep_share_of_cost(self, run: Run, tokens: int) -> None:
        if run.logged_cost_usd and tokens:
            run.logged_cost_usd *= total_tokens(run) / tokens
            message = "the logged total covers calls that another run also holds; it was split by tokens"
            self._diagnostics.append(Diagnostic(run.path, run.line, message, "note"))

    def _drop_known_history(self, run: Run) -> Run | None:
        """With no call ids, only a whole run can be told to be a copy: of another run, or of its beginning.

        Two tries of a task can open alike, so equal calls alone prove nothing.
        """
        steps = list(_history(run))
        whole = hash((steps[-1], run.success, _results(run.calls[-1]) if run.calls else (), len(run.side_calls)))
        may_be_cut = run.success is None and any(call.time or call.actions for call in run.calls)
        names = {run.id, label(run)}
        for name in sorted(names):
            original = self._histories.get((name, whole))
            if original is None and may_be_cut:
                original = self._histories.get((name, steps[-1]))
            if original and (original.id == run.id or original.path != run.path):
                run.calls, run.side_calls, run.logged_cost_usd = [], [], None
                return self.names.current(original)
        self._histories.update({(name, step): run for name in names for step in (*steps, whole)})
        return None


def _rank(run: Run) -> tuple[Any, ...]:
    """Main runs before subagents, then the earliest, and a run before any that is only its beginning."""
    times = [call.time or _NO_TIME for call in run.calls]
    times.append(math.inf)
    estimated = sum(call.estimated for call in run.calls)
    last = _answers(run.calls[-1]) if run.calls else 0
    known = (run.logged_cost_usd is not None) + (run.success is not None) + len(run.side_calls)
    return run.parent_id is not None, times, estimated, -last, -known, len(run.path), run.path, run.line or 0


def _keys(calls: list[Call], anchor: str) -> Iterator[Hashable]:
    """A call with no id is known by its content and by an id from the same run."""
    seen: Counter[int] | None = None
    for call in calls:
        if call.id:
            yield call.id
            continue
        seen = seen or Counter()
        content = _fingerprint(call)
        seen[content] += 1
        yield anchor, content, seen[content]


def _fingerprint(call: Call) -> int:
    asked = tuple([(action.id, action.name, repr(action.args)) for action in call.actions])
    return hash((call.model, call.usage, call.time, call.user_text, call.text, call.purpose, asked))


def _results(call: Call) -> tuple[str | None, ...]:
    return tuple([action.result for action in call.actions])


def _history(run: Run) -> Iterator[int]:
    """For each call, a hash of the run up to its reply. The results are left out, as a cut copy may lack them."""
    state = hash((run.harness, run.task, run.system))
    for call in run.calls or run.side_calls:
        state = hash((state, _fingerprint(call)))
        yield state
        state = hash((state, _results(call)))


def _complete(kept: Call, copy: Call) -> None:
    """Take from a copy whatever it knows better. Logged usage beats an estimate, and then more output beats less."""
    if _usage_quality(copy) > _usage_quality(kept):
        kept.usage, kept.estimated, kept.cache_logged = copy.usage, copy.estimated, copy.cache_logged
        kept.web_searches = max(kept.web_searches, copy.web_searches)
        if copy.logged_cost_usd is not None:
            kept.logged_cost_usd = copy.logged_cost_usd
    if _answers(copy) > _answers(kept):
        kept.actions = copy.actions
    kept.text = max(kept.text, copy.text, key=len)
    for field in ("model", "time", "duration_s", "service_tier", "region", "logged_cost_usd"):
        if getattr(kept, field) is None:
            setattr(kept, field, getattr(copy, field))


def _usage_quality(call: Call) -> tuple[int, ...]:
    usage = call.usage
    logged = usage.input_tokens > 0 and not call.estimated
    return logged, usage.output_tokens, call.cache_logged, usage.long_write_tokens


def _answers(call: Call) -> int:
    return sum(1 + (action.result is not None) for action in call.actions)


def _resumes(run: Run, earlier: Run) -> bool:
    """Whether a run carries on a session from another file. Short ids repeat by chance, so only a UUID is trusted."""
    if not (run.calls and earlier.calls and UUID.search(run.id)) or run.path == earlier.path:
        return False
    last, first = earlier.calls[-1], run.calls[0]
    if last.time is None or first.time is None or (run.parent_id, run.task) != (earlier.parent_id, earlier.task):
        return False
    return first.time > last.time and first.usage.input_tokens >= last.usage.input_tokens


def _merge(run: Run, heir: Run) -> None:
    """Hand what is left of a run to the one that it repeats or continues."""
    heir.calls += run.calls
    heir.side_calls += run.side_calls
    if run.logged_cost_usd is not None:
        heir.logged_cost_usd = (heir.logged_cost_usd or 0) + run.logged_cost_usd
    if run.success is not None and (heir.success is None or run.calls):
        heir.success = run.success
    heir.task, heir.project, heir.tools = heir.task or run.task, heir.project or run.project, heir.tools or run.tools
    if not heir.system_chars:
        heir.system, heir.system_chars = run.system, run.system_chars


def _has_cost(run: Run) -> bool:
    return run.logged_cost_usd is not None or any(call.logged_cost_usd is not None for call in run.billed_calls())


def _size(run: Run) -> int:
    return len(run.calls) + len(run.side_calls)


def total_tokens(run: Run) -> int:
    """The measure by which a logged total cost is split."""
    return sum(call.usage.input_tokens + call.usage.output_tokens for call in run.billed_calls())


def _start(run: Run) -> float:
    return next((call.time for call in run.billed_calls() if call.time), _NO_TIME)
