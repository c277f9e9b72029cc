"""Count each billed call once, however many files, forks and formats repeat it.

This module says which ids identify a call, which of two copies wins, and which run keeps it. Runs are ranked by their
content, and the first to hold a call keeps it. Paths only break exact ties, so the order and the names of files change
no total. Readers that must drop copies before they can build a run use the same functions.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import attrgetter
from pathlib import PurePath
from typing import Any, TypeVar

from msgspec.structs import replace

from tokentax.ingest.redaction import is_redacted, logged_id
from tokentax.ingest.run_ids import UUID, id_without_file_name, with_unique_ids
from tokentax.ingest.tags import merge_tags
from tokentax.table.records import Call, Diagnostic, Run, Usage

Item = TypeVar("Item")

_SHORTEST_ID = 16
_SHORTEST_RANDOM_ID = 20
_SHORTEST_TOOL_CALL_ID = 12
_NO_TIME = 1e18
_SAME_CALL_S = 600
"""The lines of one reply, any of which may open a copy of it, are written within so many seconds."""
_FILLED_FROM_COPIES = (
    "id",
    "model",
    "time",
    "duration_s",
    "service_tier",
    "region",
    "logged_cost_usd",
    "requested_model",
)


# Ids


def unique_id(value: object) -> str | None:
    """Return a logged id, unless it is a template's placeholder or so short that another call may have it too."""
    if isinstance(value, str) and len(value) >= _SHORTEST_ID and "{{" not in value:
        return logged_id(value)
    return None


def may_be_counter(response_id: str) -> bool:
    """Return whether another conversation may repeat an id: it is redacted, or as short as a prefix and a number."""
    return len(response_id) < _SHORTEST_RANDOM_ID or is_redacted(response_id)


def is_random_tool_call_id(tool_call_id: str) -> bool:
    """Return whether a tool call's id is long enough to be evidence that two records are of one conversation."""
    return len(tool_call_id) >= _SHORTEST_TOOL_CALL_ID and not is_redacted(tool_call_id)


def placeholder_ids(
    calls: Iterable[Call], size: Callable[[Call], Hashable] = lambda call: call.usage.input_tokens
) -> set[str]:
    """Return the ids that were given to calls of different sizes, and so identify nothing.

    By default only the prompt counts, since a copy may have been saved before the reply ended.
    """
    sizes: dict[str, Hashable] = {}
    placeholders = set()
    for call in calls:
        if call.id and sizes.setdefault(call.id, size(call)) != size(call):
            placeholders.add(call.id)
    return placeholders


def find_copies(calls: Sequence[Call], is_same: Callable[[Call, Call], bool]) -> tuple[set[Call], set[Call]]:
    """Return the calls that are copies of others, and those whose id identifies nothing.

    `is_same` tells whether two calls with one id are one call. The copy in the longest file is the one that is kept, so
    that a cut copy does not take a call away from those that follow it.
    """
    file_sizes = Counter(call.path for call in calls)
    firsts: dict[str, Call] = {}
    placeholders, counting_files = set(), set()
    for call in sorted(calls, key=lambda call: -file_sizes[call.path]):
        first = firsts.setdefault(call.id, call) if call.id else call
        if first is not call and not is_same(first, call):
            placeholders.add(call.id)
            counting_files |= {first.path, call.path}
    copies, unidentified = set(), set()
    for call in calls:
        # Where ids are counters, two runs that open alike share their first ids without being copies.
        if call.id in placeholders or (call.path in counting_files and may_be_counter(call.id or "")):
            unidentified.add(call)
        elif call.id and firsts[call.id] is not call:
            copies.add(call)
    return copies, unidentified


# Copies


def fullest_copies(items: Iterable[Item], key: Callable[[Item], Hashable], rank: Callable[[Item], Any]) -> list[Item]:
    """Keep one item for each key, in the place of the first: that of the highest rank, or the last of several such."""
    kept: dict[Hashable, Item] = {}
    for item in items:
        name = key(item)
        if name not in kept or rank(item) >= rank(kept[name]):
            kept[name] = item
    return list(kept.values())


def merge_calls(kept: Call, copy: Call) -> Call:
    """Return a call with whatever its copy knows better. Logged usage beats an estimate; then most output wins."""
    changes: dict[str, Any] = {}
    for name in _FILLED_FROM_COPIES:
        if getattr(kept, name) is None:
            changes[name] = getattr(copy, name)
    if _usage_quality(copy) > _usage_quality(kept):
        changes.update(usage=copy.usage, estimated=copy.estimated, cache_logged=copy.cache_logged)
        changes["web_searches"] = max(kept.web_searches, copy.web_searches)
        if copy.logged_cost_usd is not None:
            changes["logged_cost_usd"] = copy.logged_cost_usd
    if copy.then_summarised:
        changes["then_summarised"] = True
    if _action_detail(copy) > _action_detail(kept):
        changes["actions"] = copy.actions
    return replace(kept, text=max(kept.text, copy.text, key=len), tags=merge_tags(kept.tags, copy.tags), **changes)


def _usage_quality(call: Call) -> tuple[int, ...]:
    usage = call.usage
    logged = usage.input_tokens > 0 and not call.estimated
    return logged, usage.output_tokens, call.cache_logged, usage.long_write_tokens


def _action_detail(call: Call) -> int:
    """Count a call's actions and their results."""
    return len(call.actions) + sum(action.result is not None for action in call.actions)


def merge_partial_copies(copies: Sequence[Run]) -> Run:
    """Return one run with the calls of several copies, each of which may have left any of them out."""
    fullest, *others = sorted(copies, key=lambda run: -len(run.calls) - sum(call.text != "" for call in run.calls))
    if not others:
        return fullest
    calls: dict[object, Call] = {}
    side_calls: list[Call] = []
    for run in (fullest, *others):
        side_calls += run.side_calls
        for index, call in enumerate(run.calls):
            key = call.id or index
            calls[key] = merge_calls(calls.get(key, call), call)
    merged = list(calls.values())
    if len(merged) > len(fullest.calls):
        merged.sort(key=lambda call: call.time or 0)
    return replace(fullest, calls=tuple(merged), side_calls=tuple(side_calls))


def count_once(runs: list[Run], diagnostics: list[Diagnostic]) -> tuple[list[Run], int]:
    """Return the runs without copies, in order of time and with unique ids, and how many calls were dropped."""
    calls_before = sum(map(_size, runs))
    runs = _separate_namesakes(_without_constant_ids(runs))
    runs = list(map(_without_repeated_files, runs))
    runs = _without_cut_calls(runs)
    runs = _without_repeated_summaries(runs)
    runs = _match_formats([run for run in runs if _size(run)])
    owners = _Owners(_repeated_ids(runs), diagnostics)
    for run in sorted(runs, key=_rank):
        owners.add(run)
    kept, merged = owners.result()
    kept.sort(key=lambda run: (_start(run), run.id, run.path, run.line or 0))
    return with_unique_ids(kept, merged), calls_before - sum(map(_size, kept))


def _size(run: Run) -> int:
    return len(run.calls) + len(run.side_calls)


def _start(run: Run) -> float:
    return next((call.time for call in run.billed_calls() if call.time), _NO_TIME)


def _ids(run: Run) -> list[str | None]:
    return [call.id for call in run.billed_calls()]


def _repeated_ids(runs: list[Run]) -> set[str]:
    """Return the ids that several calls have. Most runs have none of them, and need no closer look."""
    uses = Counter(chain.from_iterable(map(_ids, runs)))
    return {name for name, count in uses.items() if count > 1 and name}


def without_ids(runs: list[Run], ids: set[str]) -> list[Run]:
    """Return the runs with no id on the calls that have one of these."""
    if not ids:
        return runs
    return [run.with_calls(lambda call: replace(call, id=None) if call.id in ids else call) for run in runs]


def _with_ids(runs: list[Run], ids: dict[Call, str]) -> list[Run]:
    """Return the runs with these calls under new ids."""
    if not ids:
        return runs
    return [run.with_calls(lambda call: replace(call, id=ids.get(call, call.id))) for run in runs]


# Copies that ids alone cannot match


def _without_constant_ids(runs: list[Run]) -> list[Run]:
    """Forget the ids that were redacted: those that read so, and those that one file gives to different prompts."""
    constants: set[str] = set()
    for run in runs:
        ids = list(filter(None, _ids(run)))
        constants.update(filter(is_redacted, ids))
        if len(set(ids)) < len(ids):
            logged = [call for call in run.billed_calls() if call.path == run.path and not call.estimated]
            constants |= placeholder_ids(logged)
    return without_ids(runs, constants)


def _separate_namesakes(runs: list[Run]) -> list[Run]:
    """Tell apart the calls of different sessions that share an id: a counter such as `msg_1`, or a constant."""
    repeated = _repeated_ids(runs)
    if not repeated:
        return runs
    holders: dict[str, dict[Call, Run]] = defaultdict(dict)
    for run in runs:
        for call in run.billed_calls():
            if call.id in repeated and not call.estimated:
                holders[call.id][call] = run
    ids = {}
    for name, namesakes in holders.items():
        sessions = {logged_id(run.parent_id or run.id) or run.path for run in namesakes.values()}
        if len(sessions) > 1 and may_be_counter(name) and placeholder_ids(namesakes):
            ids.update({call: f"{name}:{call.usage.input_tokens}" for call in namesakes})
        elif _are_unrelated(namesakes):
            ids.update({call: f"{name}:{call.time}" for call in namesakes})
    return _with_ids(runs, ids)


def _are_unrelated(namesakes: dict[Call, Run]) -> bool:
    """Return whether two main runs of a harness gave an id, at different times, to other prompts or other actions."""
    calls = sorted((call for call, run in namesakes.items() if call.time and not run.parent_id), key=attrgetter("time"))
    for one, other in pairwise(calls):
        is_later = (other.time or 0) - (one.time or 0) > _SAME_CALL_S
        if is_later and namesakes[one].harness == namesakes[other].harness and _differ(one, other):
            return True
    return False


def _differ(one: Call, other: Call) -> bool:
    """Return whether two calls have prompts of different sizes, or both have actions and share none."""
    sizes = {one.usage.input_tokens, other.usage.input_tokens} - {0}
    asked = [{repr(action.args) for action in call.actions} for call in (one, other)]
    return len(sizes) > 1 or (all(asked) and asked[0].isdisjoint(asked[1]))


def _without_repeated_files(run: Run) -> Run:
    """Drop the calls with no id that a run has twice because its reader joined two copies of one file."""
    if all(_ids(run)) or all(call.id or call.path == run.path for call in run.billed_calls()):
        return run
    first_paths: dict[Hashable, str] = {}

    def is_first(call: Call) -> bool:
        key = (call.time, call.usage, call.text, *(action.id for action in call.actions))
        return bool(call.id) or first_paths.setdefault(key, call.path) == call.path

    return replace(run, calls=tuple(filter(is_first, run.calls)), side_calls=tuple(filter(is_first, run.side_calls)))


def _without_cut_calls(runs: list[Run]) -> list[Run]:
    """Drop the last call of a copy that was cut before that call's id or usage, which the whole session has."""
    copies = Counter((run.harness, run.id) for run in runs)
    whole_calls: dict[Hashable, list[Call]] = defaultdict(list)
    for run in runs:
        if copies[run.harness, run.id] > 1:
            for call in run.calls:
                if call.time and call.id and not call.estimated:
                    whole_calls[run.harness, run.id, call.time].append(call)

    def uncut(run: Run, calls: tuple[Call, ...]) -> tuple[Call, ...]:
        if not calls:
            return calls
        rivals = whole_calls.get((run.harness, run.id, calls[-1].time), ())
        return calls[:-1] if any(_is_cut_from(whole, calls[-1]) for whole in rivals) else calls

    return [replace(run, calls=uncut(run, run.calls), side_calls=uncut(run, run.side_calls)) for run in runs]


def _is_cut_from(whole: Call, last: Call) -> bool:
    if whole.path == last.path or whole.id == last.id:
        return False
    unidentified = last.id is None or last.purpose is not None
    return last.estimated or (unidentified and last.usage == whole.usage)


# One conversation in two formats


def _without_repeated_summaries(runs: list[Run]) -> list[Run]:
    """Drop the calls that a harness's own log has as summary calls with no response id. Only their counts match."""
    harnesses: dict[Usage, str] = {}
    for run in runs:
        for call in run.side_calls:
            if call.purpose == "compaction" and call.usage.input_tokens and not _is_providers(call.id):
                harnesses[call.usage] = run.harness
    if not harnesses:
        return runs
    kept = []
    for run in runs:
        calls = tuple(call for call in run.calls if harnesses.get(call.usage, run.harness) == run.harness)
        kept.append(replace(run, calls=calls))
    return kept


def _match_formats(runs: list[Run]) -> list[Run]:
    """Drop the runs that were converted from another. In other pairs of formats, give the copies of a call one id."""
    if len({run.harness for run in runs}) == 1:
        return runs
    holders: dict[Hashable, Run] = {}
    originals: dict[Run, Run] = {}
    ids: dict[Call, str] = {}
    for run in sorted(runs, key=lambda run: (run.converted, -len(run.calls), run.harness, run.path)):
        rivals = [holders.setdefault(key, run) for key in _conversation_keys(run)]
        if run.calls:
            neighbour = holders.setdefault(_folder_key(run), run)
            if run.converted:
                rivals.append(neighbour)
        other = next((rival for rival in rivals if rival.harness != run.harness and not rival.converted), None)
        if other and run.converted:
            originals[run] = other
        elif other:
            _share_ids(run, other, ids)
    return _without_conversions(dict(zip(runs, _with_ids(runs, ids), strict=True)), originals)


def _conversation_keys(run: Run) -> Iterator[Hashable]:
    """Yield what only the same conversation has: its session's UUID, and the provider's tool-call ids."""
    if UUID.fullmatch(run.id) and not is_redacted(run.id):
        yield run.id
    for call in run.calls:
        if call.actions and unique_id(call.actions[0].id):
            yield call.actions[0].id, call.usage.input_tokens


def _folder_key(run: Run) -> Hashable:
    """Return what a conversion with an id of its own shares with its source: folder, agent and first prompt."""
    return PurePath(run.path).parent, run.harness.rpartition(":")[2], run.calls[0].usage.input_tokens


def _share_ids(run: Run, other: Run, ids: dict[Call, str]) -> None:
    """Add to `ids` a common id for the copies of each call. Within one conversation, its prompt's size tells which."""

    def id_of(call: Call) -> str | None:
        return ids.get(call, call.id)

    common = set(map(id_of, run.calls)) & set(map(id_of, other.calls)) - {None}
    unmatched = {call.usage.input_tokens: call for call in other.calls if id_of(call) not in common}
    for call in run.calls:
        size = call.usage.input_tokens
        if id_of(call) in common or size not in unmatched:
            continue
        copy = unmatched.pop(size)
        if not (_is_providers(id_of(call)) and _is_providers(id_of(copy))):
            ids[call] = ids[copy] = id_of(copy) or id_of(call) or f"copy:{other.path}:{other.id}:{size}"


def _is_providers(call_id: str | None) -> bool:
    """Return whether an id is the provider's. Those that readers make up are `format:...`."""
    return call_id is not None and ":" not in call_id


def _without_conversions(latest: dict[Run, Run], originals: dict[Run, Run]) -> list[Run]:
    """Return the latest form of each run that is no conversion, with the labels that its conversion had.

    A conversion's subagents go with it, unless the original shows none.
    """
    for conversion, original in originals.items():
        latest[original] = _with_labels_of(conversion, latest[original])
    replaced = {(conversion.harness, conversion.id): original for conversion, original in originals.items()}
    parent_ids = {run.parent_id for run in latest if not run.converted}
    kept = []
    for logged, run in latest.items():
        if logged in originals:
            continue
        parent = replaced.get((run.harness, run.parent_id or ""))
        if parent is None:
            kept.append(run)
        elif parent.id not in parent_ids:
            kept.append(replace(run, parent_id=parent.id))
    return kept


def _with_labels_of(conversion: Run, original: Run) -> Run:
    model = next((call.model for call in conversion.calls if call.model), None)
    return replace(
        original,
        task=original.task or conversion.task,
        project=original.project or conversion.project,
        success=conversion.success if original.success is None else original.success,
        calls=tuple(replace(call, model=call.model or model) for call in original.calls),
    )


# Which run keeps a call


def _rank(run: Run) -> tuple[Any, ...]:
    """Order main runs before subagents, then the earliest, and a run before any that is only its beginning."""
    times = [call.time or _NO_TIME for call in run.calls]
    times.append(math.inf)
    estimated = sum([call.estimated for call in run.calls])
    last_detail = _action_detail(run.calls[-1]) if run.calls else 0
    known = (run.logged_cost_usd is not None) + (run.success is not None) + len(run.side_calls)
    return run.parent_id is not None, times, estimated, -last_detail, -known, len(run.path), run.path, run.line or 0


class _Owners:
    """Takes runs in order of rank, and leaves each call with the first run that has it."""

    def __init__(self, repeated_ids: set[str], diagnostics: list[Diagnostic]) -> None:
        self._repeated_ids = repeated_ids
        self._diagnostics = diagnostics
        self._kept: dict[Run, Run] = {}
        """For each run that is kept, what it holds now."""
        self._heirs: dict[Run, Run] = {}
        """For each other run, the kept one that it was merged into."""
        self._firsts: dict[Hashable, tuple[Call, Run]] = {}
        """By key, a call's first copy and the run that had it."""
        self._completed: dict[Call, Call] = {}
        """For a first copy, the call with what later copies added."""
        self._histories: dict[Hashable, Run] = {}
        self._sessions: dict[tuple[str, str], Run] = {}

    def add(self, run: Run) -> None:
        """Keep what is new in a run: as a run of its own, or in the run that it repeats or continues."""
        ids = _ids(run)
        first_id = next(filter(None, ids), None)
        if all(ids) and self._repeated_ids.isdisjoint(ids):
            rest, heir = run, None
        elif first_id:
            rest, heir = self._without_known_calls(run, first_id)
        else:
            rest, heir = self._without_known_history(run)
        earlier = self._sessions.get((run.harness, run.id))
        if heir is None and earlier and _resumes(rest, self._kept[earlier]):
            heir = earlier
        if heir is None:
            self._kept[run] = rest
            self._sessions[run.harness, run.id] = run
        else:
            self._kept[heir] = _merge_runs(self._kept[heir], rest)
            self._heirs[run] = heir

    def result(self) -> tuple[list[Run], dict[Run, Run]]:
        """Return the runs that are kept, and for each run that was merged the one that holds its calls."""
        final = {logged: self._with_completed_calls(run) for logged, run in self._kept.items()}
        return list(final.values()), {run: final[heir] for run, heir in self._heirs.items()}

    def _with_completed_calls(self, run: Run) -> Run:
        if not self._completed or self._completed.keys().isdisjoint(run.billed_calls()):
            return run
        return run.with_calls(lambda call: self._completed.get(call, call))

    def _without_known_calls(self, run: Run, first_id: str) -> tuple[Run, Run | None]:
        """Return the run less the calls that others keep, and the run that takes what is left, if one does."""
        calls, last_shared = self._new_calls(run, run.calls, first_id)
        side_calls, last_shared_aside = self._new_calls(run, run.side_calls, first_id)
        rest = replace(run, calls=calls, side_calls=side_calls)
        shared = last_shared if run.calls else last_shared_aside
        if shared is None:
            return rest, None
        first_copy, holder = self._firsts[shared]
        heir = self._heirs.get(holder, holder)
        owner = self._kept[heir]
        if calls:
            continues = owner.id == run.id and owner.calls[-1:] == (first_copy,)
            return self._with_share_of_cost(rest, run), heir if continues else None
        is_whole_copy = _size(run) - len(side_calls) == _size(owner)
        if is_whole_copy and not _has_logged_cost(self._with_completed_calls(owner)):
            self._kept[heir] = replace(owner, logged_cost_usd=run.logged_cost_usd)
        return replace(rest, logged_cost_usd=None), heir

    def _new_calls(self, run: Run, calls: tuple[Call, ...], first_id: str) -> tuple[tuple[Call, ...], Hashable | None]:
        """Return the calls that were not seen before, and the key of the last one that another run keeps."""
        kept: list[Call] = []
        last_shared = None
        after_gap = False
        for key, call in zip(_call_keys(calls, first_id), calls, strict=True):
            if key not in self._firsts:
                # The step from the last kept call to this one spans the copies, so it is not one step's growth.
                if after_gap and not (call.reset or call.purpose):
                    call = replace(call, reset="gap")
                self._firsts[key] = call, run
                kept.append(call)
                after_gap = False
                continue
            first_copy, holder = self._firsts[key]
            self._completed[first_copy] = merge_calls(self._completed.get(first_copy, first_copy), call)
            if holder is not run:
                last_shared, after_gap = key, bool(kept)
        return tuple(kept), last_shared

    def _with_share_of_cost(self, rest: Run, whole: Run) -> Run:
        shared = with_share_of_cost(rest, whole)
        if shared is not rest:
            message = "the logged total covers calls that another run also holds; it was split by tokens"
            self._diagnostics.append(Diagnostic(rest.path, rest.line, message, "note"))
        return shared

    def _without_known_history(self, run: Run) -> tuple[Run, Run | None]:
        """Return a run that has no call ids, or else none of it and the run that it is a copy or a beginning of.

        Two tries of a task can open alike, so equal calls alone prove nothing: the runs must have one name too.
        """
        beginnings = list(_history_hashes(run))
        last_results = _results(run.calls[-1]) if run.calls else ()
        whole = hash((beginnings[-1], run.success, last_results, len(run.side_calls)))
        may_be_cut = run.success is None and any(call.time or call.actions for call in run.calls)
        names = sorted({run.id, id_without_file_name(run)})
        for name in names:
            original = self._histories.get((name, whole))
            if original is None and may_be_cut:
                original = self._histories.get((name, beginnings[-1]))
            if original and (original.id == run.id or original.path != run.path):
                nothing = replace(run, calls=(), side_calls=(), logged_cost_usd=None)
                return nothing, self._heirs.get(original, original)
        for name in names:
            for history in (*beginnings, whole):
                self._histories[name, history] = run
        return run, None


def with_share_of_cost(rest: Run, whole: Run) -> Run:
    """Return what is left of a run with its share, by tokens, of the total cost that was logged for the whole."""
    if not whole.logged_cost_usd or not _tokens(whole):
        return rest
    return replace(rest, logged_cost_usd=whole.logged_cost_usd * (_tokens(rest) / _tokens(whole)))


def _tokens(run: Run) -> int:
    return sum(call.usage.input_tokens + call.usage.output_tokens for call in run.billed_calls())


def _has_logged_cost(run: Run) -> bool:
    return run.logged_cost_usd is not None or any(call.logged_cost_usd is not None for call in run.billed_calls())


def _call_keys(calls: tuple[Call, ...], first_id: str) -> Iterator[Hashable]:
    """Yield each call's id. A call with none is known by its content and by the first id of its run."""
    seen: dict[int, int] = defaultdict(int)
    for call in calls:
        if call.id:
            yield call.id
        else:
            content = _content_hash(call)
            seen[content] += 1
            yield first_id, content, seen[content]


def _content_hash(call: Call) -> int:
    asked = tuple([(action.id, action.name, repr(action.args)) for action in call.actions])
    return hash((call.model, call.usage, call.time, call.user_text, call.text, call.purpose, asked))


def _results(call: Call) -> tuple[str | None, ...]:
    return tuple([action.result for action in call.actions])


def _history_hashes(run: Run) -> Iterator[int]:
    """Yield, for each call, a hash of the run up to its reply. Its results are left out: a cut copy may lack them."""
    state = hash((run.harness, run.task, run.system))
    for call in run.calls or run.side_calls:
        state = hash((state, _content_hash(call)))
        yield state
        state = hash((state, _results(call)))


def _resumes(run: Run, earlier: Run) -> bool:
    """Return whether a run goes on with a session from another file. Short ids repeat by chance, so it needs a UUID."""
    if not (run.calls and earlier.calls and UUID.search(run.id)) or run.path == earlier.path:
        return False
    if is_redacted(run.id):
        return False
    last, first = earlier.calls[-1], run.calls[0]
    if last.time is None or first.time is None or (run.parent_id, run.task) != (earlier.parent_id, earlier.task):
        return False
    return first.time > last.time and first.usage.input_tokens >= last.usage.input_tokens


def _merge_runs(heir: Run, rest: Run) -> Run:
    """Return a run with what is left of another that repeats or continues it."""
    merged = replace(
        heir,
        calls=heir.calls + rest.calls,
        side_calls=heir.side_calls + rest.side_calls,
        task=heir.task or rest.task,
        project=heir.project or rest.project,
        worktrees=tuple(dict(rest.worktrees + heir.worktrees).items()),
        tools=heir.tools if heir.tools_in_prompt() else rest.tools or heir.tools,
    )
    if rest.logged_cost_usd is not None:
        merged = replace(merged, logged_cost_usd=(heir.logged_cost_usd or 0) + rest.logged_cost_usd)
    if rest.success is not None and (heir.success is None or rest.calls):
        merged = replace(merged, success=rest.success)
    if not heir.system_chars:
        merged = replace(merged, system=rest.system, system_chars=rest.system_chars)
    return merged
