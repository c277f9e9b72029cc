"""Find copies of calls that ids cannot match, before ids are compared."""

from collections import defaultdict
from collections.abc import Hashable

from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.responses import SHORTEST_RESPONSE_ID


def drop_echoes(runs: list[Run]) -> list[Run]:
    """The runs without such copies. A run that held nothing else goes."""
    _separate_short_ids(runs)
    namesakes: defaultdict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        namesakes[run.harness, run.id].append(run)
        if any(call.path != run.path and not call.id for call in run.billed_calls()):
            _drop_repeats_across_files(run)
    for group in namesakes.values():
        if len(group) > 1:
            _drop_unfinished_calls(group)
    return [run for run in runs if run.calls or run.side_calls]


def _separate_short_ids(runs: list[Run]) -> None:
    """An id such as `msg_1` may be a counter. In another session and with another prompt, it is another call."""
    uses: defaultdict[str, list[tuple[str, Call]]] = defaultdict(list)
    for run in runs:
        for call in run.billed_calls():
            if call.id and len(call.id) < SHORTEST_RESPONSE_ID and not call.estimated:
                uses[call.id].append((run.parent_id or run.id, call))
    for name, found in uses.items():
        if len({session for session, _ in found}) > 1 and len({call.usage.input_tokens for _, call in found}) > 1:
            for _, call in found:
                call.id = f"{name}:{call.usage.input_tokens}"


def _drop_repeats_across_files(run: Run) -> None:
    """A reader that joins files into one run cannot tell that two of them are the same file."""
    homes: dict[Hashable, str] = {}

    def is_first(call: Call) -> bool:
        key = (call.time, call.usage, call.text, *(action.id for action in call.actions))
        return homes.setdefault(key, call.path) == call.path

    run.calls = [call for call in run.calls if call.id or is_first(call)]
    run.side_calls = [call for call in run.side_calls if call.id or is_first(call)]


def _drop_unfinished_calls(runs: list[Run]) -> None:
    """A copy that was cut in mid-call ends before that call's id or usage, which the whole session has."""
    finished: defaultdict[float | None, list[Call]] = defaultdict(list)
    for call in (call for run in runs for call in run.calls if call.time and call.id and not call.estimated):
        finished[call.time].append(call)
    for calls in (calls for run in runs for calls in (run.calls, run.side_calls) if calls):
        if any(_finishes(call, calls[-1]) for call in finished.get(calls[-1].time, ())):
            calls.pop()


def _finishes(call: Call, last: Call) -> bool:
    if call.path == last.path or call.id == last.id:
        return False
    return last.estimated or ((last.id is None or last.purpose is not None) and last.usage == call.usage)
