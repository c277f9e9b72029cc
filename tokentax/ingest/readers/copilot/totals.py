"""Share the totals of `session.shutdown` between a session's calls. Many versions log input nowhere else."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.building.events import Reply, UsageTotal
from tokentax.ingest.building.totals import (
    MOST_UNLOGGED_CALLS,
    fit_to_total,
    sum_usage,
    usage_beyond,
)
from tokentax.ingest.reader import Record
from tokentax.providers.fields import count, count_in, number, object_in
from tokentax.providers.usage import inclusive
from tokentax.table.records import Call, Usage

_USD_PER_NANO_CREDIT = 1e-11


class _ModelTotal(NamedTuple):
    requests: int = 0
    usage: Usage = Usage()


class Shutdown(NamedTuple):
    """The totals at the end of a process. Newer versions carry them over when a session is resumed."""

    place: Call
    """An empty call with its line and its time."""
    models: dict[str, _ModelTotal]
    cost_usd: float

    @property
    def requests(self) -> int:
        return sum(total.requests for total in self.models.values())

    @property
    def output(self) -> int:
        return sum(total.usage.output_tokens for total in self.models.values())


class Settled(Struct):
    """What a session's totals add to its calls."""

    calls: dict[Reply, Call] = {}
    unlogged: list[Call] = []
    cost_usd: float | None = None


def parse_usage(usage: Record) -> Usage:
    """Parse a call's or a model's counts. The input includes the cache, and the output the reasoning."""
    read, write = count_in(usage, "cacheReadTokens", "cachedInput"), count(usage.get("cacheWriteTokens"))
    prompt, output = count_in(usage, "inputTokens", "input"), count_in(usage, "outputTokens", "output")
    reasoning = min(output, count(usage.get("reasoningTokens")))
    return inclusive(Usage(prompt, output, read, write, reasoning_tokens=reasoning))


def parse_shutdown(data: Record, place: Call) -> Shutdown:
    models = {}
    for model, metrics in object_in(data, "modelMetrics").items():
        models[model] = _ModelTotal(count(object_in(metrics, "requests").get("count")), parse_usage(metrics["usage"]))
    return Shutdown(place, models, (number(data.get("totalNanoAiu")) or 0) * _USD_PER_NANO_CREDIT)


def settle(shutdowns: list[tuple[Shutdown, list[Reply]]], estimates: dict[Reply, Call]) -> Settled:
    """Fit the estimated calls to the totals, each of which is given with the replies since the one before."""
    settled = Settled()
    earlier: Shutdown | None = None
    for shutdown, logged in shutdowns:
        if not shutdown.models:
            continue
        replies = [reply for reply in logged if reply in estimates]
        gained = _since(shutdown, earlier) if earlier and _includes(shutdown, earlier, replies) else shutdown
        earlier = shutdown
        settled.cost_usd = (settled.cost_usd or 0) + gained.cost_usd or None
        by_model = _by_model(replies, gained)
        for model, total in gained.models.items():
            _settle_model(total, by_model[model], estimates, replace(shutdown.place, model=model), settled)
    return settled


def with_totals(estimates: dict[Reply, Call], settled: Settled) -> Iterator[Call]:
    """Yield one agent's calls. Those that no total covers gain what the last estimate before them fell short by."""
    hidden_tokens = 0
    for reply, call in estimates.items():
        if reply in settled.calls:
            hidden_tokens = max(0, settled.calls[reply].usage.input_tokens - call.usage.input_tokens)
            yield settled.calls[reply]
        elif call.estimated:
            yield replace(call, usage=replace(call.usage, input_tokens=call.usage.input_tokens + hidden_tokens))
        else:
            hidden_tokens = 0
            yield call


def _includes(shutdown: Shutdown, earlier: Shutdown, replies: list[Reply]) -> bool:
    """Return whether totals carry on from earlier ones: none fell, and their gain fits the replies at least as well."""
    for model, before in earlier.models.items():
        now = shutdown.models.get(model, _ModelTotal())
        if now.requests < before.requests or now.usage.input_tokens < before.usage.input_tokens:
            return False
    turns = [reply.call for reply in replies if not reply.call.purpose]
    if all(call.usage.output_tokens for call in turns):
        seen, now_size, size_before = sum(call.usage.output_tokens for call in turns), shutdown.output, earlier.output
    else:
        seen, now_size, size_before = len(turns), shutdown.requests, earlier.requests
    return abs(now_size - size_before - seen) <= abs(now_size - seen)


def _since(shutdown: Shutdown, earlier: Shutdown) -> Shutdown:
    models = {}
    for model, now in shutdown.models.items():
        before = earlier.models.get(model, _ModelTotal())
        if now != before:
            models[model] = _ModelTotal(now.requests - before.requests, usage_beyond(now.usage, before.usage))
    return Shutdown(shutdown.place, models, max(0, shutdown.cost_usd - earlier.cost_usd))


def _by_model(replies: list[Reply], shutdown: Shutdown) -> dict[str, list[Reply]]:
    """Group replies under the totals' models. A turn of no such model goes to that with most requests left over."""
    groups: dict[str, list[Reply]] = defaultdict(list)
    for reply in sorted(replies, key=lambda reply: reply.call.model not in shutdown.models):
        spare = {model: total.requests - len(groups[model]) for model, total in shutdown.models.items()}
        if reply.call.model in spare:
            groups[str(reply.call.model)].append(reply)
        elif spare and not reply.call.purpose and max(spare.values()) > 0:
            groups[max(spare, key=spare.__getitem__)].append(reply)
    return groups


def _settle_model(
    total: _ModelTotal, replies: list[Reply], estimates: dict[Reply, Call], blank: Call, settled: Settled
) -> None:
    """Share what one model's total holds beyond the calls with usage of their own. `blank` has its name."""
    turns = [reply for reply in replies if not reply.call.purpose]
    requests = total.requests or len(turns)
    # A total may leave out side calls, and turns that came before a crash or were rewound.
    covered = turns[max(0, len(turns) - requests) :]
    covered += [reply for reply in replies if reply.call.purpose][: requests - len(covered)]
    known = [reply.call.usage for reply in covered if reply.call.usage.input_tokens]
    rest = usage_beyond(total.usage, sum_usage(known))
    if not rest.input_tokens:
        return
    waiting = [reply for reply in covered if not reply.call.usage.input_tokens]
    calls = [replace(estimates[reply], model=blank.model) for reply in waiting]
    missing = min(max(requests - len(covered), 0 if calls else 1), MOST_UNLOGGED_CALLS)
    if missing:
        prompt = sum(call.usage.input_tokens for call in calls) // max(1, len(calls))
        output = max(0, rest.output_tokens - sum(call.usage.output_tokens for call in calls)) // missing
        calls += [replace(blank, usage=Usage(prompt, output), purpose="unlogged") for _ in range(missing)]
    shares = fit_to_total(UsageTotal(rest, cache_logged=True, hides_opening=True), calls)
    if len(shares) == 1:
        shares = [replace(shares[0], estimated=False)]
    settled.calls.update(zip(waiting, shares, strict=False))
    settled.unlogged += shares[len(waiting) :]
