"""Where the rest of the money goes. Each kind of advice proposes edits, and the replay prices them."""

from collections.abc import Iterator, Mapping, Sequence

from tokentax.advise.advice import Advice
from tokentax.advise.batching import batchable_steps
from tokentax.advise.cache import cache_misses
from tokentax.advise.copying import copying
from tokentax.advise.leak import Leak
from tokentax.advise.overhead import fixed_overhead
from tokentax.advise.overlaps import Claim, claims_of, overlap
from tokentax.advise.oversized import oversized_results
from tokentax.advise.pricing import PricedLeak, Scale
from tokentax.advise.repeats import repeats
from tokentax.advise.routing import routing
from tokentax.advise.runaway import runaway_runs
from tokentax.mine.agents import Agent
from tokentax.mine.findings import AgentFindings
from tokentax.prices import Bill

TRIVIAL_SHARE = 0.005
"""Advice that is worth less than this share of the bill is left out."""


def advise(agents: Sequence[AgentFindings], bill: Bill, cheap_model: str | None = None) -> list[Advice]:
    """The advice, dearest first, except that a fix which gives up work follows those that do not."""
    scale = Scale((run for found in agents for run in found.agent.runs), bill)
    by_rules = {
        outcome.played.run.id: Claim(outcome.played.run, set(outcome.played.removed))
        for found in agents
        for outcome in found.outcomes
    }
    removed = {run_id: claim.calls for run_id, claim in by_rules.items()}
    leaks = _leaks([found.agent for found in agents], removed, bill, cheap_model)
    priced = (PricedLeak(leak, scale) for leak in leaks)
    kept = [each for each in priced if each.leak.asked_for or each.saving > TRIVIAL_SHARE * scale.total]
    kept.sort(key=lambda each: (each.saving <= 0, each.leak.loses_work, -each.saving))
    claims = [(each.leak.kind, claims_of(each.leak.sites)) for each in kept]
    rivals = [("rules", by_rules), *claims]
    return [
        Advice(
            kind,
            each.leak.summary,
            each.leak.fix_at_a_loss if each.saving < 0 else each.leak.fix,
            calls=sum({(site.run.id, site.index): site.calls for site in each.leak.sites}.values()),
            usd=each.saving if scale.in_dollars else 0.0,
            evidence=each.evidence(),
            overlaps=sorted({rival for rival, theirs in rivals if rival != kind and overlap(own, theirs)}),
        )
        for each, (kind, own) in zip(kept, claims, strict=True)
    ]


def _leaks(
    agents: Sequence[Agent], removed: Mapping[str, set[int]], bill: Bill, cheap_model: str | None
) -> Iterator[Leak]:
    runs = [run for agent in agents for run in agent.runs]
    yield from oversized_results(runs)
    yield from cache_misses(runs, bill)
    yield from fixed_overhead(agents)
    yield from batchable_steps(agents, removed)
    yield from repeats(runs, removed)
    yield from copying(agents)
    yield from runaway_runs(agents, bill)
    if cheap_model:
        yield from routing(runs, removed, bill, cheap_model)
