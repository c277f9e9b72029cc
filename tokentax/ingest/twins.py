"""Match one conversation that was logged in two formats, where the logs share no response ids."""

from collections.abc import Hashable, Iterator
from pathlib import PurePath

from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.naming import UUID

_UNIQUE_ID_CHARS = 16


def match_twins(runs: list[Run]) -> list[Run]:
    """The runs less those converted from another of them. In other twins, the copies of a call get one id."""
    if len({run.harness for run in runs}) == 1:
        return runs
    holders: dict[Hashable, Run] = {}
    originals: dict[int, Run] = {}
    for run in sorted(runs, key=lambda run: (run.converted, -len(run.calls), run.harness, run.path)):
        rivals = [holders.setdefault(sign, run) for sign in _signs(run)]
        if run.calls:
            neighbour = holders.setdefault(_place(run), run)
            rivals += [neighbour] if run.converted else []
        twin = next((rival for rival in rivals if rival.harness != run.harness and not rival.converted), None)
        if twin and run.converted:
            originals[id(run)] = twin
            _hand_over(run, twin)
        elif twin:
            _share_ids(run, twin)
    return _without_conversions(runs, originals)


def _signs(run: Run) -> Iterator[Hashable]:
    """What only the same conversation has: its session's UUID, and the provider's tool-call ids."""
    if UUID.fullmatch(run.id):
        yield run.id
    for call in run.calls:
        if call.actions and len(call.actions[0].id) >= _UNIQUE_ID_CHARS:
            yield call.actions[0].id, call.usage.input_tokens


def _place(run: Run) -> Hashable:
    """A converter may give the session an id of its own, but it writes beside its source and names the agent."""
    return PurePath(run.path).parent, run.harness.rpartition(":")[2], run.calls[0].usage.input_tokens


def _hand_over(conversion: Run, original: Run) -> None:
    original.task, original.project = original.task or conversion.task, original.project or conversion.project
    original.success = conversion.success if original.success is None else original.success
    model = next((call.model for call in conversion.calls if call.model), None)
    for call in original.calls:
        call.model = call.model or model


def _without_conversions(runs: list[Run], originals: dict[int, Run]) -> list[Run]:
    """A conversion's subagents go with it, unless the original shows none."""
    replaced = {(run.harness, run.id): originals[id(run)] for run in runs if id(run) in originals}
    parents = {run.parent_id for run in runs if not run.converted}
    kept = []
    for run in runs:
        original = replaced.get((run.harness, run.parent_id or ""))
        if id(run) not in originals and not (original and original.id in parents):
            run.parent_id = original.id if original else run.parent_id
            kept.append(run)
    return kept


def _share_ids(run: Run, twin: Run) -> None:
    """Within one conversation, a prompt's size tells which call it is."""
    own, known = {call.id for call in run.calls if call.id}, {call.id for call in twin.calls if call.id}
    unmatched: dict[int, Call] = {call.usage.input_tokens: call for call in twin.calls if call.id not in own}
    for call in run.calls:
        other = None if call.id in known else unmatched.pop(call.usage.input_tokens, None)
        if other and not (_has_response_id(call) and _has_response_id(other)):
            call.id = other.id = other.id or call.id or f"twin:{twin.path}:{twin.id}:{call.usage.input_tokens}"


def _has_response_id(call: Call) -> bool:
    """The ids that readers make up have a prefix."""
    return call.id is not None and ":" not in call.id
