"""Price what a plan does not count, each option on top of the changes that it does."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from tokentax.effects import is_bookkeeping, loads_tools
from tokentax.figures import counted
from tokentax.harnesses import Lever
from tokentax.mine.findings import Finding
from tokentax.planning.changes import describe_change, no_setting
from tokentax.planning.lifetimes import is_uncached
from tokentax.planning.model import CACHE_ON, Option
from tokentax.planning.models import cheaper_model
from tokentax.planning.pricer import Choice, Pricer
from tokentax.planning.search import MIN_TASKS, TRIVIAL_SHARE, Candidates, best_choice
from tokentax.planning.setups import Setup
from tokentax.prices import reasoning_caveat
from tokentax.replay import saved_usd
from tokentax.replay.misses import UNCACHED, misses

CAP_TOKENS = 4000
CLEARING_TOKENS = 100_000
"""The default of Anthropic's API. Under a compaction threshold, a share of that threshold is priced instead."""
_CLEARING_SHARE = 0.7

_REFETCHING = "No log shows how much the agent would fetch again, and live trials often lost money."
_WHY: dict[Lever, str] = {
    "result_cap": _REFETCHING,
    "clearing": _REFETCHING,
    "todo_tools": "No log shows whether the agent stays on course without its list.",
    "polls": "No log shows whether the model would wait as told.",
    "subagent_model": "No log shows whether that model does the job as well, or in as few calls.",
}


def uncounted_levers(pricer: Pricer, choice: Choice, candidates: Candidates) -> Iterator[tuple[Lever, Option]]:
    """Yield the levers that would have been counted, but for a setting to hand over or other tasks to bear them out."""
    setup = pricer.setup
    for lever, values in candidates.items():
        if lever in choice:
            continue
        best = best_choice(pricer, setup.sample, {lever: values}, choice)
        if lever not in best:
            continue
        if not setup.harness.setting(lever, best[lever]):
            why = ""
        elif setup.task_count < MIN_TASKS:
            why = "The runs cover one task, so it was chosen on the task that it is scored on."
        else:
            why = "It saved nothing on the tasks that had no part in choosing it."
        yield lever, _option(pricer, choice, lever, best[lever], why)


def risky_levers(pricer: Pricer, choice: Choice, cheap_model: str | None) -> Iterator[Option]:
    """Yield the levers whose worth depends on what the model would do, where that worth is not trivial."""
    setup = pricer.setup
    subagents = [run for run in setup.runs if run.parent_id]
    values: dict[Lever, Any] = {
        "result_cap": CAP_TOKENS,
        "clearing": min(CLEARING_TOKENS, int(round(_CLEARING_SHARE * choice.get("compaction", 1e6), -4))),
        "todo_tools": tuple(sorted(tool for tool in pricer.tools.used if _keeps_a_list(tool))),
        "polls": "longer",
        "subagent_model": subagents and (cheap_model or cheaper_model(subagents, setup.bill)),
    }
    for lever, value in values.items():
        if not value or abs(_gain(pricer, choice, lever, value)) <= TRIVIAL_SHARE * setup.usd:
            continue
        caveat = reasoning_caveat(subagents, setup.bill, value) if lever == "subagent_model" else None
        yield _option(pricer, choice, lever, value, f"{_WHY[lever]} {caveat or ''}")


def caching(setup: Setup) -> Iterator[Option]:
    """Yield turning the cache on, for runs that pay for none. It is priced alone."""
    if not is_uncached(setup):
        return
    usd = 0.0
    for run in setup.runs:
        cures = [edit for miss in misses(run, setup.bill) if miss.cause in UNCACHED for edit in miss.cure]
        usd += saved_usd(run, cures, setup.bill)
    if usd > 0:
        yield Option(
            kind="cache_lifetime",
            agent=setup.name,
            value=CACHE_ON,
            summary="Turn on prompt caching, which these runs show no sign of.",
            usd=usd,
            why="The log may only leave out the cache's counts, so see your invoice. It is priced without the plan.",
            setting=setup.harness.setting("cache_lifetime", "5m") if setup.harness.owns_code else None,
        )


def rules_left_out(findings: list[Finding], reasons: Mapping[str, str]) -> Iterator[Option]:
    """Yield, for each reason, the counted rules that no target can run. They are priced alone."""
    for reason in dict.fromkeys(reasons.values()):
        own = [finding for finding in findings if reasons.get(finding.rule.id) == reason]
        yield Option(
            kind="rules",
            agent=own[0].agent,
            value=tuple(finding.rule.id for finding in own),
            summary=f"Run {counted(len(own), 'rule')} that no target supports in this harness.",
            usd=sum(finding.score.savings.usd for finding in own),
            why=f"It cannot be handed over: {reason}.",
        )


def _keeps_a_list(tool: str) -> bool:
    return is_bookkeeping(tool) and not loads_tools(tool)


def _gain(pricer: Pricer, choice: Choice, lever: Lever, value: Any) -> float:
    setup = pricer.setup
    gain = pricer.total(setup.sample, {**choice, lever: value}).usd - pricer.total(setup.sample, choice).usd
    return gain * setup.sample_scale


def _option(pricer: Pricer, choice: Choice, lever: Lever, value: Any, why: str) -> Option:
    usd = _gain(pricer, choice, lever, value)
    change = describe_change(pricer, lever, {**choice, lever: value}, usd, pricer.setup.sample)
    if change.setting is None:
        why = f"{no_setting(pricer.setup)} {why}"
    return Option(**asdict(change), why=why.strip())
