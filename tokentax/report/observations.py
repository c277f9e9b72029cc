"""What the runs show of each harness's settings. A saved report keeps it, so that `diff` can name what changed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from statistics import median_low

from msgspec import Struct

from tokentax.analysis.traces import PricedTraces
from tokentax.prices import Bill
from tokentax.prices.book import LOCAL
from tokentax.prompts.terms import lifetime_name
from tokentax.report.quoting import name_text
from tokentax.table.growth import follows_summary, opening_tokens, result_tokens, result_tokens_after
from tokentax.table.records import Action, Run
from tokentax.tokens import CHARS_PER_TOKEN

_NEAR_TOP = 0.75
"""A compaction or a cut at less than this share of the largest size was not set off by a limit."""
_NOTICE_WORDS = ("truncated", "too large", "exceeds maximum", "elided")
_NOTICE_CHARS = 600
"""A harness says at one end of a result that it cut it."""
_WHOLE_SIZE = re.compile(
    r"(?:too large|content|result) \((?P<size>\d[\d,]{0,12}(?:\.\d)?) ?(?P<unit>KB|MB|characters|tokens)\)"
    r"|original token count: (?P<tokens>\d{1,12})"
)
_UNIT_CHARS = {"KB": 1024, "MB": 1024**2, "characters": 1, "tokens": CHARS_PER_TOKEN}
_MIN_CAP_TOKENS = 200


class Presence(Struct, frozen=True):
    """How many runs had each tool, model or cache lifetime. The subagents of one run count as one."""

    runs: int
    """Those that show any."""
    names: dict[str, int]


class ResultSizes(Struct, frozen=True):
    """How large one tool's results got."""

    largest_tokens: int
    fifth_largest_tokens: int
    cut: int
    """The results that say that they were cut short."""
    smallest_cut_tokens: int | None
    """The cap is at most this."""


class Observation(Struct, frozen=True):
    """The settings that one harness's main conversations show, or its subagents."""

    harness: str
    subagents: bool
    runs: int
    """Counted as in `Presence`."""
    compacts_at_tokens: int | None
    """None unless it compacted at least twice near its largest prompt."""
    largest_prompt_tokens: int
    opening_tokens: tuple[int, int, int]
    """The first prompt less the user's message: its 10th, 50th and 90th percentile."""
    cache_lifetimes: Presence
    models: Presence
    tools: Presence
    results: dict[str, ResultSizes]
    rule_turns: int


def observations_of(traces: PricedTraces) -> tuple[Observation, ...]:
    """Return an observation for each harness's main conversations, and one for its subagents."""
    groups: dict[tuple[str, bool], list[Run]] = defaultdict(list)
    for run in traces.runs:
        if run.calls:
            groups[name_text(run.harness), run.parent_id is not None].append(run)
    return tuple(
        _observation(harness, subagents, runs, traces) for (harness, subagents), runs in sorted(groups.items())
    )


def _observation(harness: str, subagents: bool, runs: list[Run], traces: PricedTraces) -> Observation:
    calls = [call for run in runs for call in run.calls]
    largest = max(call.usage.input_tokens for call in calls)
    return Observation(
        harness=harness,
        subagents=subagents,
        runs=len({traces.roots[run.id] for run in runs}),
        compacts_at_tokens=_threshold(runs, largest),
        largest_prompt_tokens=largest,
        opening_tokens=_opening_percentiles(runs),
        cache_lifetimes=_presence(runs, traces, lambda run: _cache_lifetime(run, traces.bill)),
        models=_presence(runs, traces, lambda run: _main_model(run, traces.bill)),
        tools=_presence(runs, traces, lambda run: [tool.name for tool in run.tools]),
        results=_result_sizes(runs),
        rule_turns=sum(len(call.rule_turns) for call in calls),
    )


def _threshold(runs: list[Run], largest: int) -> int | None:
    """Return the size at which the runs compact, unless their compactions may have been asked for by hand."""
    sizes = [size for run in runs for size in _compaction_sizes(run)]
    near_top = [size for size in sizes if size >= _NEAR_TOP * largest]
    if len(near_top) < 2 or 3 * len(near_top) < len(sizes):
        return None
    return median_low(near_top)


def _compaction_sizes(run: Run) -> Iterator[int]:
    """Yield the size halfway between the last prompt before each compaction and the one that was not sent."""
    for index in range(1, len(run.calls)):
        if follows_summary(run, index):
            last = run.calls[index - 1].usage
            added = last.output_tokens + sum(result_tokens_after(run, index - 1).values())
            yield last.input_tokens + min(added, last.input_tokens // 4) // 2


def _opening_percentiles(runs: list[Run]) -> tuple[int, int, int]:
    sizes = sorted(map(opening_tokens, runs))
    tail = len(sizes) // 10
    return sizes[tail], median_low(sizes), sizes[-1 - tail]


def _presence(runs: list[Run], traces: PricedTraces, names_in: Callable[[Run], Iterable[str]]) -> Presence:
    by_root: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        for name in names_in(run):
            by_root[traces.roots[run.id]].add(name_text(name))
    counts = Counter(name for names in by_root.values() for name in names)
    return Presence(len(by_root), dict(sorted(counts.items())))


def _cache_lifetime(run: Run, bill: Bill) -> Iterator[str]:
    """Yield the lifetime that most of the run's cache writes had, such as `5m`, if its model's lifetimes are known."""
    written = sum(call.usage.cache_write_tokens for call in run.calls)
    long = sum(call.usage.long_write_tokens for call in run.calls)
    writer = max(run.calls, key=lambda call: call.usage.cache_write_tokens)
    terms = bill.cache_terms(writer, bill.logged_name(writer))
    if not (written and terms and writer.cache_logged):
        return
    seconds = terms.long_lifetime_s if 2 * long > written else terms.lifetime_s
    if seconds:
        yield lifetime_name(seconds)


def _main_model(run: Run, bill: Bill) -> Iterator[str]:
    """Yield the model of most of the run's calls, under its listed name if it has one."""
    for model, _ in Counter(map(bill.logged_name, run.calls)).most_common(1):
        if model:
            listing = bill.rate_cards.book.find(model)
            yield listing.name if listing and listing is not LOCAL else model


def _result_sizes(runs: list[Run]) -> dict[str, ResultSizes]:
    by_tool: dict[str, dict[Action, int]] = defaultdict(dict)
    for run in runs:
        for action, grown in result_tokens(run).items():
            # A harness may log more of a result than it sent, and a prompt may grow by more than its results.
            by_tool[name_text(action.tool)][action] = min(grown, action.result_chars // CHARS_PER_TOKEN)
    found = {}
    for tool, sizes in sorted(by_tool.items()):
        largest, *_, fifth = nlargest(5, [*sizes.values(), 0, 0, 0, 0])
        cuts = list(_cut_sizes(sizes, largest))
        found[tool] = ResultSizes(largest, fifth, len(cuts), min(cuts, default=None))
    return found


def _cut_sizes(sizes: dict[Action, int], largest: int) -> Iterator[int]:
    """Yield the size of each result that was cut short: its whole size if it says so, or else what was left.

    Any text can hold the words of a notice, so one that gives no size counts only in the largest results.
    """
    for action, size in sizes.items():
        ends = action.result or ""
        if len(ends) > 2 * _NOTICE_CHARS:
            ends = ends[:_NOTICE_CHARS] + ends[-_NOTICE_CHARS:]
        if not any(map(ends.__contains__, _NOTICE_WORDS)):
            continue
        whole = _WHOLE_SIZE.search(ends)
        if whole and whole["tokens"]:
            yield int(whole["tokens"])
        elif whole:
            yield round(float(whole["size"].replace(",", "")) * _UNIT_CHARS[whole["unit"]] / CHARS_PER_TOKEN)
        elif size >= max(_MIN_CAP_TOKENS, _NEAR_TOP * largest):
            yield size
