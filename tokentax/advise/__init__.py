"""Find where the rest of the money goes. Each kind of advice proposes edits, and the replay prices them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tokentax.advise.batching import batchable_steps
from tokentax.advise.cache import cache_misses
from tokentax.advise.copying import copying
from tokentax.advise.leak import Leak
from tokentax.advise.overhead import fixed_overhead
from tokentax.advise.overlaps import Claim, claims_of, overlap
from tokentax.advise.oversized import oversized_results
from tokentax.advise.pricing import Citation, PricedLeak, Scale
from tokentax.advise.repeats import repeats
from tokentax.advise.routing import routing
from tokentax.advise.runaway import runaway_runs
from tokentax.mine.findings import AgentFindings
from tokentax.prices import Bill
from tokentax.table.records import Run

TRIVIAL_SHARE = 0.005
"""Advice that is worth less than this share of the bill is left out."""


@dataclass
class Advice:
    """A leak that no rule can stop, with what stopping it could be worth.

    Its texts are plain sentences. They quote traces only between backticks, which is what `--no-content` blanks.
    Mask them for output.
    """

    kind: str
    summary: str
    fix: str
    calls: int
    """How many calls it concerns."""
    usd: float
    """An upper bound, from the replay. Negative if the change would cost more."""
    evidence: list[Citation] = field(default_factory=list)
    """The dearest examples."""
    overlaps: list[str] = field(default_factory=list)
    """The other kinds of advice, or `rules`, that claim some of the same dollars."""


def advise(agents: Sequence[AgentFindings], bill: Bill, cheap_model: str | None = None) -> list[Advice]:
    """Return the advice, dearest first, except that a fix which gives up work follows those that do not."""
    runs: list[Run] = []
    rule_claims: dict[str, Claim] = {}
    removed: dict[str, set[int]] = {}
    for found in agents:
        runs += found.agent.runs
        for outcome in found.outcomes:
            run = outcome.played.run
            removed[run.id] = set(outcome.played.removed)
            rule_claims[run.id] = Claim(run, removed[run.id])

    scale = Scale(runs, bill)
    kept = []
    for leak in _leaks(agents, runs, removed, bill, cheap_model):
        priced = PricedLeak(leak, scale)
        if leak.asked_for or priced.saving > TRIVIAL_SHARE * scale.total:
            kept.append(priced)
    kept.sort(key=lambda priced: (priced.saving <= 0, priced.leak.loses_work, -priced.saving))

    claims = [(priced.leak.kind, claims_of(priced.leak.sites)) for priced in kept]
    rivals = [("rules", rule_claims), *claims]
    advice = []
    for priced, (kind, own) in zip(kept, claims, strict=True):
        overlaps = {rival for rival, theirs in rivals if rival != kind and overlap(own, theirs)}
        advice.append(_advice(priced, scale, sorted(overlaps)))
    return advice


def _advice(priced: PricedLeak, scale: Scale, overlaps: list[str]) -> Advice:
    leak = priced.leak
    calls_by_place = {(site.run.id, site.index): site.calls for site in leak.sites}
    return Advice(
        kind=leak.kind,
        summary=leak.summary,
        fix=leak.fix_at_a_loss if priced.saving < 0 else leak.fix,
        calls=sum(calls_by_place.values()),
        usd=priced.saving if scale.in_dollars else 0.0,
        evidence=priced.evidence(),
        overlaps=overlaps,
    )


def _leaks(
    findings: Sequence[AgentFindings],
    runs: Sequence[Run],
    removed: Mapping[str, set[int]],
    bill: Bill,
    cheap_model: str | None,
) -> Iterator[Leak]:
    """Yield the leaks of every kind. `removed` holds, by run id, the calls that rules remove."""
    agents = [found.agent for found in findings]
    yield from oversized_results(runs)
    yield from cache_misses(runs, bill)
    yield from fixed_overhead(findings)
    yield from batchable_steps(agents, removed)
    yield from repeats(runs, removed)
    yield from copying(agents)
    yield from runaway_runs(agents, bill)
    if cheap_model:
        yield from routing(runs, removed, bill, cheap_model)
