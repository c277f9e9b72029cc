"""Reconcile the calls of a stream with the totals on its `result` lines.

A stream logs each call's prompt exactly, but its output only as far as the first few tokens. Some calls are not logged
at all: compaction, small side calls, lines that were damaged, and every call of `--output-format json`.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.building.totals import ASSUMED_PROMPT_TOKENS, MOST_UNLOGGED_CALLS, spread, sum_usage, usage_beyond
from tokentax.ingest.reader import Record
from tokentax.ingest.redaction import logged_id
from tokentax.providers import anthropic
from tokentax.providers.fields import count, number
from tokentax.table.records import Call, Run, Usage

UNLOGGED = "unlogged"
"""The purpose of a call that only a total shows."""

_FRAMING_CHARS = 100  # What a reply costs beyond its content.


class StreamedCall(NamedTuple):
    """A call that the stream shows."""

    call: Call
    chars: int = 0
    """The size of its content while its output count is still open, and 0 once that is final."""


class ResultLine(Struct, frozen=True):
    """A `result` line, with the calls since the one before it."""

    id: str
    line: int | None
    main_usage: Usage
    """The main conversation's calls since the previous result."""
    main_call_count: int
    models: dict[str, Usage]
    """Running totals of all calls. Newer versions keep them, and the next two, across resumes."""
    searches: int
    cost_usd: float | None
    main: list[StreamedCall] = []
    others: list[StreamedCall] = []
    """The calls of subagents, and side calls."""

    @property
    def total(self) -> Usage:
        return sum_usage(self.models.values())


class StreamSession(Struct, frozen=True):
    """One file's share of a session, before its calls are reconciled with its totals."""

    main: Run
    subagents: list[Run]
    model: str | None
    results: list[ResultLine]


_NOTHING_SPENT = ResultLine("", None, Usage(), 0, {}, 0, None)


def parse_result(record: Record, session: str, line: int | None) -> ResultLine:
    """Return a `result` line, as yet with no calls."""
    models: dict[str, Any] = record.get("modelUsage") or {}
    usage = anthropic.parse_usage(record.get("usage") or {})
    fallback_id = f"{session}:{record.get('duration_ms')}:{usage.input_tokens}:{usage.output_tokens}"
    usages = {}
    searches = 0
    for name, totals in models.items():
        usages[name] = _model_usage(totals)
        searches += count(totals.get("webSearchRequests"))
    return ResultLine(
        id=logged_id(record.get("uuid")) or fallback_id,
        line=line,
        main_usage=usage,
        main_call_count=count(record.get("num_turns")),
        models=usages,
        searches=searches,
        cost_usd=number(record.get("total_cost_usd", record.get("cost_usd"))),
    )


def _model_usage(totals: dict[str, Any]) -> Usage:
    read, write = count(totals.get("cacheReadInputTokens")), count(totals.get("cacheCreationInputTokens"))
    return Usage(count(totals.get("inputTokens")) + read + write, count(totals.get("outputTokens")), read, write)


def reconcile(session: StreamSession, known: list[ResultLine]) -> list[Run]:
    """Return a session's runs, with calls that add up to its totals. `known` holds its results from every file."""
    reconciler = _Reconciler(session)
    before = _spent_before(session.results, known)
    for results in _by_running_total(session.results):
        reconciler.settle(results, before)
        before = _NOTHING_SPENT
    return reconciler.runs()


def _spent_before(results: list[ResultLine], known: list[ResultLine]) -> ResultLine:
    """Return the latest result of another file that these results' running totals include."""
    if not results:
        return _NOTHING_SPENT
    own_ids = {result.id for result in results}
    included = [result for result in known if result.id not in own_ids and _continues(results[0], result)]
    return max(included, key=lambda result: result.total.input_tokens, default=_NOTHING_SPENT)


def _by_running_total(results: list[ResultLine]) -> list[list[ResultLine]]:
    """Split the results wherever their running totals start again, as after `/clear` or an old version's resume."""
    groups: list[list[ResultLine]] = []
    for result in results:
        if groups and _continues(result, groups[-1][-1]):
            groups[-1].append(result)
        else:
            groups.append([result])
    return groups


def _continues(result: ResultLine, earlier: ResultLine) -> bool:
    """Return whether a result's running totals include an earlier one's."""
    if not result.models:
        return False
    own_input = max(result.main_usage.input_tokens, sum(call.usage.input_tokens for call, _ in result.main))
    total, before = result.total, earlier.total
    output_grew = total.output_tokens >= before.output_tokens + result.main_usage.output_tokens
    return output_grew and total.input_tokens >= before.input_tokens + own_input


class _Reconciler:
    """Works out what the totals add to a session's calls. The session itself is left as it is."""

    def __init__(self, session: StreamSession) -> None:
        self._session = session
        self._revised: dict[Call, Call] = {}
        self._unlogged: list[Call] = []
        self._cost_usd: float | None = None

    def runs(self) -> list[Run]:
        """Return the session's runs, with all that was settled."""
        main = self._session.main
        main = replace(main, side_calls=(*main.side_calls, *self._unlogged), logged_cost_usd=self._cost_usd)
        return [run.with_calls(self._latest) for run in (main, *self._session.subagents)]

    def settle(self, results: list[ResultLine], before: ResultLine) -> None:
        """Make the calls add up to results that share running totals, less what was already spent `before` them."""
        last = results[-1]
        totals = {name: usage_beyond(usage, before.models.get(name, Usage())) for name, usage in last.models.items()}
        model = self._session.model or max(totals, key=lambda name: totals[name].input_tokens, default=None)
        seen: list[StreamedCall] = []
        for result in results:
            seen += self._settle_main(result, model)
            seen += result.others
        for name, calls in _by_model(seen, totals).items():
            unlogged = self._share_output(calls, totals[name])
            seen += self._add_unlogged(last, name, name, unlogged)
        self._settle_searches(seen, last.searches - before.searches)
        if last.cost_usd is not None:
            spent_usd = max(0.0, last.cost_usd - (before.cost_usd or 0))
            self._cost_usd = (self._cost_usd or 0) + spent_usd

    def _latest(self, call: Call) -> Call:
        return self._revised.get(call, call)

    def _settle_main(self, result: ResultLine, model: str | None) -> list[StreamedCall]:
        """Make the main conversation's calls add up to a result's own usage, and return them with any that it adds."""
        calls = result.main
        if calls:
            model = calls[0].call.model
            unlogged = self._share_output(calls, result.main_usage)
        else:
            unlogged = self._share_output(calls, result.main_usage, result.main_call_count)
        if result.main_usage.output_tokens:  # Their output is final now.
            calls = [StreamedCall(call) for call, _ in calls]
        return calls + self._add_unlogged(result, "turn", model, unlogged)

    def _share_output(self, seen: Sequence[StreamedCall], total: Usage, logged_count: int = 0) -> list[Usage]:
        """Share the missing output among the open calls, and return the usage of each call that only the total shows.

        `logged_count` is the number of those, if the log gives it.
        """
        usages = [self._latest(call).usage for call, _ in seen]
        missing = usage_beyond(total, sum_usage(usages))
        unlogged_count = 0
        if missing.input_tokens:
            unlogged_count = min(logged_count or _count_prompts(missing.input_tokens, usages), MOST_UNLOGGED_CALLS)
        still_open = [streamed for streamed in seen if streamed.chars]
        if not (still_open or unlogged_count):
            still_open = list(seen)
        weights = [chars + _FRAMING_CHARS for _, chars in still_open]
        mean_weight = math.ceil(sum(weights) / len(weights)) if weights else 1
        shares = spread(missing.output_tokens, weights + [mean_weight] * unlogged_count)
        if missing.output_tokens:
            for (call, _), share in zip(still_open, shares, strict=False):
                latest = self._latest(call)
                usage = replace(latest.usage, output_tokens=latest.usage.output_tokens + share)
                self._revised[call] = replace(latest, usage=usage, estimated=True)
        return _divide(missing, shares[len(weights) :])

    def _add_unlogged(
        self, result: ResultLine, scope: str, model: str | None, usages: list[Usage]
    ) -> list[StreamedCall]:
        """Add a side call for each usage, and return them. `scope` sets their ids apart from the result's others."""
        main = self._session.main
        time = _last_time(main)
        model = model and _without_window(model)
        calls = []
        for index, usage in enumerate(usages):
            call_id = f"claude:{result.id}:{scope}:{index}"
            calls.append(
                Call(main.path, result.line, call_id, model, usage, estimated=True, time=time, purpose=UNLOGGED)
            )
        self._unlogged += calls
        return list(map(StreamedCall, calls))

    def _settle_searches(self, seen: list[StreamedCall], searches: int) -> None:
        """Give the last call the web searches that no call shows."""
        missing = searches - sum(self._latest(call).web_searches for call, _ in seen)
        if seen and missing > 0:
            latest = self._latest(seen[-1].call)
            self._revised[seen[-1].call] = replace(latest, web_searches=latest.web_searches + missing)


def _last_time(run: Run) -> float | None:
    for call in reversed(run.calls):
        if call.time:
            return call.time
    return None


def _count_prompts(input_tokens: int, usages: list[Usage]) -> int:
    """Estimate how many calls like these it takes to make up so much input."""
    mean_prompt: float = ASSUMED_PROMPT_TOKENS
    seen_tokens = sum_usage(usages).input_tokens
    if seen_tokens:
        mean_prompt = seen_tokens / len(usages)
    return max(1, round(input_tokens / mean_prompt))


def _divide(usage: Usage, outputs: list[int]) -> list[Usage]:
    """Return a usage for each output, with an equal share of each kind of input."""
    equal = [1] * len(outputs)
    fresh_shares = spread(usage.fresh_tokens, equal)
    reads = spread(usage.cache_read_tokens, equal)
    short_writes = spread(usage.cache_write_tokens - usage.long_write_tokens, equal)
    long_writes = spread(usage.long_write_tokens, equal)
    usages = []
    for output, fresh, read, short, long in zip(outputs, fresh_shares, reads, short_writes, long_writes, strict=True):
        usages.append(Usage(fresh + read + short + long, output, read, short + long, long))
    return usages


def _by_model(seen: list[StreamedCall], totals: dict[str, Usage]) -> dict[str, list[StreamedCall]]:
    """Group the calls under the names by which the totals are kept."""
    if not totals:
        return {}
    groups: dict[str, list[StreamedCall]] = {name: [] for name in totals}
    busiest_first = sorted(totals, key=lambda name: -totals[name].input_tokens)
    for streamed in seen:
        groups[_requested_name(streamed.call.model or "", busiest_first)].append(streamed)
    return groups


def _requested_name(model: str, names: list[str]) -> str:
    """Return the name under which a model was asked for, which may be an alias of it. The first, if none is like it."""
    if model in names:
        return model
    for name in names:
        if model in name or _without_window(name) in model:
            return name
    return names[0]


def _without_window(model: str) -> str:
    """Return a model's name without a context-window suffix such as `[1m]`."""
    return model.partition("[")[0]
