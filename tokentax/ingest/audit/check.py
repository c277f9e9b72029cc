"""Report the sampled fields whose values no call has."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from itertools import chain
from operator import add
from pathlib import PurePath

from tokentax.ingest.audit.names import Kind
from tokentax.ingest.audit.sample import Count, Group, Sample
from tokentax.providers.parse import FREE_REFUSAL
from tokentax.table.records import Call, Diagnostic, Run, lineage

_SHOWN_FIELDS = 4
_NOTHING = (0,) * 6
_NUMBERING = re.compile(r":\d+$")

_Counts = tuple[int, ...]
"""Fresh input, cache reads, cache writes, long writes, output and reasoning."""
_Figures = dict[Kind | None, set[int]]


class _Suspicion(Enum):
    """Which counts of a file must be some call's. The more calls lack usage, the more counts may be theirs."""

    PLAIN = auto()
    USUAL = auto()
    ANY = auto()

    def covers(self, count: Count) -> bool:
        return count.is_plain or self is _Suspicion.ANY or (self is _Suspicion.USUAL and count.is_usual)


def audit(traces: Mapping[str, Sample], others: Mapping[str, Sample], runs: Sequence[Run]) -> Iterator[Diagnostic]:
    """Yield a diagnostic for each file whose sample shows what the runs lack. Pass the runs with their copies.

    `others` are the files in no known format. One counts only if the runs below its folder lack their usage.
    """
    by_id = {run.id: run for run in runs}
    families: dict[Run, list[Run]] = defaultdict(list)
    holders: dict[str, list[Run]] = defaultdict(list)
    by_trace: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_trace[_NUMBERING.sub("", run.id)].append(run)
        families[lineage(run, by_id)[-1]].append(run)
        for path in {run.path, *[call.path for call in run.billed_calls()]}:
            holders[path].append(run)

    searches = {}
    for path, sample in traces.items():
        traced = [run for trace in sorted(sample.traces) for run in by_trace[trace]]
        own = list(dict.fromkeys(holders[path] + traced))
        free_lines = {call.line for run in own for call in run.side_calls if call.purpose == FREE_REFUSAL}
        groups = [group for group in sample.groups if group.line not in free_lines]
        searches[path] = _Search(groups, own, families, _suspicion(own))
        if sample.tool_calls and own and not any(next(run.all_actions(), None) for run in own):
            yield _misread(path, "tool calls", sample.tool_calls)
    below = _by_folder(holders) if others else {}
    for path, sample in others.items():
        near = below.get(PurePath(path).parent)
        if near and sample.groups and _suspicion(near) is _Suspicion.ANY:
            searches[path] = _Search(sample.groups, near, families, _Suspicion.PLAIN)
    # A fork, or a later part of a log, repeats calls that another file's run keeps.
    _clear_whole_matches(list(searches.values()), _calls_of(runs))
    for path, search in searches.items():
        if search.untaken:
            yield _misread(path, "token counts", search.untaken)


class _Search:
    """Looks for one file's counts among the figures of its runs.

    A field is taken up if any of its values is: many logs also hold counts that a later record corrects.
    """

    def __init__(
        self, groups: list[Group], runs: list[Run], families: Mapping[Run, list[Run]], suspicion: _Suspicion
    ) -> None:
        self.untaken: dict[str, int] = {}
        """The fields that are in doubt, each with its first line."""
        self.groups: list[list[Count]] = []
        for group in groups:
            plain = [count for count in group.counts if count.is_plain]
            others = [[count] for count in group.counts if not count.is_plain and suspicion.covers(count)]
            for counts in filter(None, [plain, *others]):
                self.groups.append(counts)
                for count in counts:
                    self.untaken.setdefault(count.field, group.line)
        # A whole match is the best that a group can have, and in most files the runs' first calls give one.
        members = [member for run in runs for member in families.get(run, [run])]
        first_calls = [member.calls[0] for member in members if member.calls]
        _clear_whole_matches([self], chain(first_calls, _calls_of(members)))
        if self.untaken:
            self._settle(_sums(runs, families))
        self.untaken |= _outgrown(groups, runs)

    def open_groups(self) -> list[list[Count]]:
        """Return the groups that have a field in doubt."""
        if not self.untaken:
            return []
        return [group for group in self.groups if any(count.field in self.untaken for count in group)]

    def clear(self, counts: list[Count]) -> None:
        for count in counts:
            self.untaken.pop(count.field, None)

    def _settle(self, candidates: Iterable[_Counts]) -> None:
        """Match each group with the candidate that has most of its values, so that no chance equality clears one."""
        groups = self.open_groups()
        holding = _by_value(groups)
        best: dict[int, list[Count]] = defaultdict(list)
        for figures in map(_figures, candidates):
            if not self.untaken:
                return
            for index in {index for value in figures[None] for index in holding.get(value, ())}:
                found = _found(groups[index], figures)
                if len(found) == len(groups[index]):
                    self.clear(found)
                best[index] = max(best[index], found, key=len)
        for found in best.values():
            self.clear(found)


def _outgrown(groups: list[Group], runs: list[Run]) -> dict[str, int]:
    """Return the running totals that begin as a first call's count, and grow past the sum of all the calls."""
    totals = [(count, group.line) for group in groups for count in group.counts if not count.is_plain]
    totals = [(count, line) for count, line in totals if count.kind in ("input", "output", "read")]
    if not (totals and runs and runs[0].calls):
        return {}
    openings = [_figures(_counts_of(call)) for call in runs[0].calls[:2]]
    running = {count.field for count, _ in totals if any(count.value in each[count.kind] for each in openings)}
    if not running:
        return {}
    whole = _figures(tuple(map(sum, zip(*map(_counts_of, _calls_of(runs)), strict=True))))
    return {each.field: line for each, line in totals if each.field in running and each.value > max(whole[each.kind])}


def _clear_whole_matches(searches: list[_Search], calls: Iterable[Call]) -> None:
    """Clear each group of several counts that are all those of one call."""
    waiting = [(search, group) for search in searches for group in search.open_groups() if len(group) > 1]
    # Each is looked up by its rarest value: thousands of subagents may open with prompts of one size.
    uses = Counter(count.value for _, group in waiting for count in group)
    holding = _by_value([[min(group, key=lambda count: (uses[count.value], -count.value))] for _, group in waiting])
    unsettled = {search for search, _ in waiting}
    for call in calls:
        if not unsettled:
            return
        figures = _figures(_counts_of(call))
        for value in holding.keys() & figures[None]:
            for search, group in map(waiting.__getitem__, holding[value]):
                if search.untaken and all(count.value in figures[count.kind] for count in group):
                    search.clear(group)
                    if not search.untaken:
                        unsettled.discard(search)


def _by_folder(holders: Mapping[str, list[Run]]) -> dict[PurePath, list[Run]]:
    """Return the runs of the files in each folder, and in the folders just below it."""
    below: dict[PurePath, dict[Run, None]] = defaultdict(dict)
    for path, runs in holders.items():
        for folder in PurePath(path).parents[:2]:
            below[folder] |= dict.fromkeys(runs)
    return {folder: list(runs) for folder, runs in below.items()}


def _by_value(groups: list[list[Count]]) -> dict[int, list[int]]:
    holding = defaultdict(list)
    for index, group in enumerate(groups):
        for count in group:
            holding[count.value].append(index)
    return holding


def _found(group: list[Count], figures: _Figures) -> list[Count]:
    """Return the counts that are among the figures, alone or as one of two parts of the input that were added up."""
    found = [count for count in group if count.value in figures[count.kind]]
    rest = [count for count in group if count not in found and count.kind in ("input", None)]
    for count in rest:
        if any(count.value + other.value in figures["input"] for other in rest if other is not count):
            found.append(count)
    return found


def _sums(runs: list[Run], families: Mapping[Run, list[Run]]) -> Iterator[_Counts]:
    """Yield each call's counts, and the totals that a log may keep: of a run so far, of a model, and of all."""
    everything: _Counts = _NOTHING
    for run in runs:
        totals: dict[str | None, _Counts] = defaultdict(lambda: _NOTHING)
        for call in _calls_of(families.get(run, [run])):
            counts = _counts_of(call)
            yield counts
            for key in {call.model, None}:
                totals[key] = tuple(map(add, totals[key], counts))
            yield from (totals[call.model], totals[None])
        for call in run.billed_calls():
            everything = tuple(map(add, everything, _counts_of(call)))
        yield everything


def _calls_of(runs: Iterable[Run]) -> Iterator[Call]:
    return chain.from_iterable(map(Run.billed_calls, runs))


def _counts_of(call: Call) -> _Counts:
    usage = call.usage
    fresh = usage.fresh_tokens if usage.fresh_tokens >= 0 else usage.input_tokens
    cache = usage.cache_read_tokens, usage.cache_write_tokens, usage.long_write_tokens
    return fresh, *cache, usage.output_tokens, usage.reasoning_tokens


def _figures(counts: _Counts) -> _Figures:
    """Return every number in which some log states these counts, by kind. Under None are all of them."""
    fresh, read, write, long_write, output, reasoning = counts
    inputs = {fresh, fresh + write, fresh + read, fresh + read + write}
    outputs = {output, output - reasoning}
    figures: _Figures = {
        "input": inputs | {long_write, write - long_write},  # Anthropic names each lifetime's writes as input.
        "output": outputs,
        "read": {read},
        "write": {write, long_write, write - long_write},
        "reasoning": {reasoning},
        "total": {one + other for one in inputs for other in outputs},
    }
    figures[None] = {read + write}.union(*figures.values())
    return figures


def _suspicion(runs: list[Run]) -> _Suspicion:
    lacks = [call.estimated or not (call.usage.input_tokens and call.usage.output_tokens) for call in _calls_of(runs)]
    if 2 * sum(lacks) >= len(lacks):
        return _Suspicion.ANY
    return _Suspicion.USUAL if any(lacks) else _Suspicion.PLAIN


def _misread(path: str, what: str, fields: Mapping[str, int]) -> Diagnostic:
    names = ", ".join(f"`{field}`" for field in list(fields)[:_SHOWN_FIELDS])
    if len(fields) > _SHOWN_FIELDS:
        names += f" and {len(fields) - _SHOWN_FIELDS} more"
    return Diagnostic(path, min(fields.values()), f"the {what} in {names} were not understood", "misread")
