"""Reconcile the calls of a stream with the totals on its `result` lines.

A stream logs each call's prompt exactly, but its output only as far as the first few tokens. Some calls are not logged
at all: compaction, small side calls, lines that were damaged, and every call of `--output-format json`.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from tokentax.ingest.drafts import Call, Run
from tokentax.ingest.reader import Record
from tokentax.ingest.spread import spread
from tokentax.providers import anthropic
from tokentax.providers.fields import count, number
from tokentax.table.records import Usage

_FRAMING_CHARS = 100  # What a reply costs beyond its content.
_ASSUMED_PROMPT_TOKENS = 50_000  # Where no prompt was seen: small enough to stay clear of long-context prices.
_MOST_UNLOGGED_CALLS = 10_000


class Logged(NamedTuple):
    """A call that the stream shows."""

    call: Call
    chars: int = 0
    """The size of its content while its output count is still open, and 0 once that is final."""


class Result(Struct):
    """A `result` line, with the calls since the one before it."""

    id: str
    line: int | None
    turn: Usage
    """The main conversation's calls in this turn."""
    turn_calls: int
    models: dict[str, Usage]
    """Running totals of all calls. Newer versions carry them, and the next two, across resumes."""
    searches: int
    cost_usd: float | None
    main: list[Logged] = field(default_factory=list)
    others: list[Logged] = field(default_factory=list)

    @property
    def total(self) -> Usage:
        return _sum(self.models.values())


def result_of(record: Record, session: str, line: int | None) -> Result:
    models: dict[str, Any] = record.get("modelUsage") or {}
    turn = anthropic.parse_usage(record.get("usage") or {})
    return Result(
        str(record.get("uuid") or f"{session}:{record.get('duration_ms')}:{turn.input_tokens}:{turn.output_tokens}"),
        line,
        turn,
        count(record.get("num_turns")),
        {name: _model_usage(totals) for name, totals in models.items()},
        sum(count(totals.get("webSearchRequests")) for totals in models.values()),
        number(record.get("total_cost_usd", record.get("cost_usd"))),
    )


def _model_usage(totals: dict[str, Any]) -> Usage:
    read, write = count(totals.get("cacheReadInputTokens")), count(totals.get("cacheCreationInputTokens"))
    return Usage(count(totals.get("inputTokens")) + read + write, count(totals.get("outputTokens")), read, write)


def continues(result: Result, earlier: Result) -> bool:
    """Whether a result's running totals include an earlier one's. They start again after `/clear` or an old resume."""
    if not result.models:
        return False
    own = max(result.turn.input_tokens, sum(found.call.usage.input_tokens for found in result.main))
    total, before = result.total, earlier.total
    grew = total.output_tokens >= before.output_tokens + result.turn.output_tokens
    return grew and total.input_tokens >= before.input_tokens + own


def settle(run: Run, model: str | None, results: list[Result], before: Result | None) -> None:
    """Make the calls add up to results that share running totals, less what was already spent `before` them."""
    last = results[-1]
    totals = {name: _less(usage, before.models.get(name) if before else None) for name, usage in last.models.items()}
    model = model or max(totals, key=lambda name: totals[name].input_tokens, default=None)
    seen: list[Logged] = []
    for result in results:
        name = result.main[0].call.model if result.main else model
        unlogged = _add_up(result.main, result.turn, 0 if result.main else result.turn_calls)
        seen += [Logged(found.call) if result.turn.output_tokens else found for found in result.main]
        seen += map(Logged, _add_unlogged(run, result, "turn", name, unlogged))
        seen += result.others
    for name, found in _by_model(seen, totals).items():
        calls = _add_unlogged(run, last, name, name, _add_up(found, totals[name], 0))
        seen += map(Logged, calls)
    searches = last.searches - (before.searches if before else 0) - sum(found.call.web_searches for found in seen)
    if seen and searches > 0:
        seen[-1].call.web_searches += searches
    if last.cost_usd is not None:
        spent = max(0.0, last.cost_usd - ((before.cost_usd or 0) if before else 0))
        run.logged_cost_usd = (run.logged_cost_usd or 0) + spent


def _add_up(seen: Sequence[Logged], total: Usage, calls: int) -> list[Usage]:
    """Share the missing output among the open calls. Returns the usage of the calls that only the total shows."""
    missing = _less(total, _sum(found.call.usage for found in seen))
    if not missing.input_tokens:
        calls = 0
    elif not calls:
        prompts = [found.call.usage.input_tokens for found in seen]
        typical = sum(prompts) / len(prompts) if any(prompts) else _ASSUMED_PROMPT_TOKENS
        calls = max(1, round(missing.input_tokens / typical))
    calls = min(calls, _MOST_UNLOGGED_CALLS)
    still_open = [found for found in seen if found.chars] or ([] if calls else list(seen))
    weights = [found.chars + _FRAMING_CHARS for found in still_open]
    typical_weight = math.ceil(sum(weights) / len(weights)) if weights else 1
    shares = spread(missing.output_tokens, weights + [typical_weight] * calls)
    for (call, _), share in zip(still_open, shares, strict=False):
        call.usage = replace(call.usage, output_tokens=call.usage.output_tokens + share)
        call.estimated |= missing.output_tokens > 0
    return _divide(missing, shares[len(weights) :])


def _divide(usage: Usage, outputs: list[int]) -> list[Usage]:
    kinds = (usage.fresh_tokens, usage.cache_read_tokens, usage.cache_write_tokens - usage.long_write_tokens)
    columns = [spread(tokens, [1] * len(outputs)) for tokens in (*kinds, usage.long_write_tokens)]
    return [
        Usage(fresh + read + short + long, output, read, short + long, long)
        for fresh, read, short, long, output in zip(*columns, outputs, strict=True)
    ]


def _add_unlogged(run: Run, result: Result, scope: str, model: str | None, usages: list[Usage]) -> list[Call]:
    time = next((call.time for call in reversed(run.calls) if call.time), None)
    name, prefix = model and _plain(model), f"claude:{result.id}:{scope}"
    calls = [
        Call(run.path, result.line, f"{prefix}:{index}", name, usage, estimated=True, time=time, purpose="unlogged")
        for index, usage in enumerate(usages)
    ]
    run.side_calls += calls
    return calls


def _by_model(seen: list[Logged], totals: dict[str, Usage]) -> dict[str, list[Logged]]:
    """Totals are keyed by the name that was asked for, which may be an alias of the model that replied."""
    if not totals:
        return {}
    groups: dict[str, list[Logged]] = {name: [] for name in totals}
    busiest = sorted(totals, key=lambda name: -totals[name].input_tokens)
    for found in seen:
        model = found.call.model or ""
        similar = (name for name in busiest if model in name or _plain(name) in model)
        groups[model if model in totals else next(similar, busiest[0])].append(found)
    return groups


def _plain(model: str) -> str:
    """Without a context-window suffix such as `[1m]`."""
    return model.partition("[")[0]


def _sum(usages: Iterable[Usage]) -> Usage:
    return Usage(*map(sum, zip(*map(astuple, usages), strict=True)))


def _less(total: Usage, part: Usage | None) -> Usage:
    if part is None:
        return total
    _, output, read, write, long, _ = (max(0, a - b) for a, b in zip(astuple(total), astuple(part), strict=True))
    fresh = max(0, total.fresh_tokens - part.fresh_tokens)
    return Usage(fresh + read + write, output, read, write, min(long, write))
