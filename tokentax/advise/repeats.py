"""Requests whose answer was already in the context: the same read again, or the same failure again and again."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass

from tokentax.advise.fixes import Fix, worded
from tokentax.advise.leak import Leak, Site, code, commonest
from tokentax.advise.signals import is_poll
from tokentax.engine.steps import essential_args
from tokentax.figures import counted
from tokentax.replay.edits import AddTokens, DropCall, Edit
from tokentax.table.growth import is_followed, resent_tokens, result_tokens_after
from tokentax.table.records import HARMLESS, Action, Run

FAIR_TRIES = 2
"""One retry of a failure is reasonable."""

_READ_FIX = Fix(
    "Tell the agent to reuse results, or answer a repeat with `unchanged`.",
    "{no_setting} for it: ask in {instructions} for results to be reused.",
)
_FAILURE_FIX = Fix(
    "Make the error say what to change, and refuse a third identical try.",
    "{no_setting} for it: say in {instructions} what to do when it fails.",
)
_PENDING = re.compile(r"\b(?:running|pending|queued|waiting|starting|processing|in.progress|not ready)\b", re.I)
_STATUS_CHARS = 500
_LOOK_ALIKES = 8


@dataclass(slots=True)
class _SeenRequest:
    action: Action
    index: int
    """The call that first got it."""
    times: int = 1


class _SeenRequests(dict[tuple[str, str | None], list[_SeenRequest]]):
    """The requests that still hold, found by their result so that arguments are seldom compared."""

    def record(self, action: Action, index: int) -> _SeenRequest:
        """Count an action, and return the entry that it shares with identical earlier ones."""
        alike = self.setdefault((action.name, action.result), [])
        for seen in alike[-_LOOK_ALIKES:]:
            if essential_args(action.tool, action.args) == essential_args(seen.action.tool, seen.action.args):
                seen.times += 1
                return seen
        alike.append(_SeenRequest(action, index))
        return alike[-1]


def repeats(runs: Iterable[Run], removed: Mapping[str, Container[int]]) -> Iterator[Leak]:
    """Yield a leak for reads and one for failures. `removed` holds the calls that rules remove."""
    reads: list[Site] = []
    failures: list[Site] = []
    for run in runs:
        for index, repeated in _repeated(run):
            if not is_followed(run, index) or index in removed.get(run.id, ()):
                continue
            action, _ = repeated[0]
            sites = failures if action.failed else reads
            sites.append(_site(run, index, repeated))
    if reads:
        summary = (
            f"{counted(len(reads), 'call')} to {commonest(reads)} fetched a result that was already in the context."
        )
        yield Leak("repeats", summary, worded(_READ_FIX, reads), reads)
    if failures:
        summary = (
            f"{counted(len(failures), 'call')} to {commonest(failures)} retried what had failed the same way twice."
        )
        yield Leak("repeats", summary, worded(_FAILURE_FIX, failures), failures)


def _repeated(run: Run) -> Iterator[tuple[int, list[tuple[Action, int]]]]:
    """Yield each call that repeats itself, with those actions and the call that first made each."""
    reads, failures = _SeenRequests(), _SeenRequests()
    # A read repeats only if no write, unknown action or wait came between. A failure is also new once the user speaks.
    for index, call in enumerate(run.calls):
        if call.reset or call.rule_turns:
            reads.clear()
        if call.reset or call.user_text is not None:
            failures.clear()
        repeated = []
        for action in call.actions:
            if action.failed and action.result is not None and not is_poll(action):
                seen = failures.record(action, index)
                if seen.times > FAIR_TRIES:
                    repeated.append((action, seen.index))
                if action.effect != "read":
                    reads.clear()
            elif action.effect not in HARMLESS or is_poll(action):
                reads.clear()
                failures.clear()
            elif action.effect == "read" and action.result:
                seen = reads.record(action, index)
                if seen.times > 1 and not _is_pending(action.result):
                    repeated.append((action, seen.index))
        if repeated:
            yield index, repeated


def _is_pending(result: str) -> bool:
    """Return whether a result says that a job is not done yet, so that asking again is a poll."""
    return len(result) < _STATUS_CHARS and _PENDING.search(result) is not None


def _site(run: Run, index: int, repeated: list[tuple[Action, int]]) -> Site:
    call = run.calls[index]
    action, first = repeated[0]
    growth = max(0, run.calls[index + 1].usage.input_tokens - call.usage.input_tokens - resent_tokens(run, index))
    tokens = result_tokens_after(run, index)
    size = min(growth, sum(tokens[each] for each, _ in repeated))
    edits: list[Edit] = [AddTokens(index + 1, -size)]
    if len(repeated) == len(call.actions):
        edits.append(DropCall(index))
        size += call.usage.input_tokens
    note = f"{code(action.name)} had the same arguments and result in call {first + 1}"
    return Site(run, index, edits, size, note, action.name)
