"""Make the plan: for each setup, search for changes or take the user's, and price them together."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from msgspec.structs import replace

from tokentax.errors import TokentaxError
from tokentax.figures import counted, dollars, tokens
from tokentax.harnesses import Lever
from tokentax.masking import printable
from tokentax.mine.agents import Agent
from tokentax.mine.findings import AgentFindings
from tokentax.planning.changes import describe_change, no_setting
from tokentax.planning.curve import curve_of
from tokentax.planning.lifetimes import is_uncached
from tokentax.planning.model import Assumption, Change, Curve, Option, Plan
from tokentax.planning.models import other_models
from tokentax.planning.options import caching, risky_levers, rules_left_out, uncounted_levers
from tokentax.planning.pricer import CUTS, EXPECTED, Choice, Pricer
from tokentax.planning.request import Request
from tokentax.planning.rules import deliverable_rules
from tokentax.planning.search import Assignment, Candidates, candidates_of, gains_of, saving_of, search
from tokentax.planning.setups import Setup, setups_of
from tokentax.planning.tools import is_among
from tokentax.prices import Bill
from tokentax.replay.edits import Edit
from tokentax.table.records import Run

_LIST_CHARS = 300


def searched_plan(
    agents: Sequence[AgentFindings], tasks: Mapping[str, str], bill: Bill, request: Request, cheap_model: str | None
) -> Plan:
    """Return the changes that hold on tasks that had no part in choosing them, and the options beside them."""
    by_name = {found.agent.name: found for found in agents}
    parts = []
    for setup in setups_of([found.agent for found in agents], tasks, bill):
        parts.append(_search_setup(setup, [by_name[agent.name] for agent in setup.agents], request, cheap_model))
    plan = _joined(parts)
    return replace(plan, options=(*plan.options, *other_models(bill.runs, bill)))


def given_plan(agents: Sequence[Agent], tasks: Mapping[str, str], bill: Bill, request: Request) -> Plan:
    """Return exactly the requested changes, priced on every run, even at a loss."""
    offered = {tool.name for run in bill.runs for tool in run.tools}
    for name in request.without_tool:
        if not any(is_among(tool, [name]) for tool in offered):
            known = f"they list {printable(', '.join(sorted(offered)), _LIST_CHARS) or 'no tools at all'}"
            raise TokentaxError(f"--without-tool {printable(name)}: the logs do not show that it was offered; {known}")
    parts = [_price_setup(setup, request) for setup in setups_of(agents, tasks, bill)]
    return replace(_joined(parts), searched=False)


def _search_setup(setup: Setup, agents: Sequence[AgentFindings], request: Request, cheap_model: str | None) -> Plan:
    rule_ids: dict[str, None] = {}
    rule_edits: dict[Run, list[Edit]] = {}
    options: list[Option] = []
    for found in agents:
        deliverable = deliverable_rules(found, setup.harness, setup.bill)
        rule_ids |= dict.fromkeys(deliverable.ids)
        rule_edits |= deliverable.edits
        options += rules_left_out(found.findings, deliverable.left_out)
    pricer = Pricer(setup, request.assume, rule_edits)
    candidates = candidates_of(pricer)
    choice, assignment = search(pricer, _settable(candidates, setup), tuple(rule_ids))
    uncounted = dict(uncounted_levers(pricer, choice, candidates))
    options += uncounted.values()
    options += risky_levers(pricer, choice, cheap_model)
    options += caching(setup)
    plan = _priced_together(pricer, choice, assignment)
    curves: tuple[Curve, ...] = ()
    if "compaction" in candidates:
        curves = (curve_of(pricer, candidates["compaction"], choice.get("compaction")),)
    shown = [*plan.changes, *options]
    assumptions = _assumptions(pricer, shown, bool(curves))
    notes = tuple(_search_notes(pricer, candidates.keys() - choice.keys() - uncounted.keys()))
    return replace(plan, options=tuple(options), assumptions=assumptions, curves=curves, notes=notes)


def _settable(candidates: Candidates, setup: Setup) -> Candidates:
    """Keep the values that the harness has a setting for."""
    kept = {}
    for lever, values in candidates.items():
        settable = [value for value in values if setup.harness.setting(lever, value)]
        if settable:
            kept[lever] = settable
    return kept


def _price_setup(setup: Setup, request: Request) -> Plan:
    offered = {tool.name for run in setup.runs for tool in run.tools}
    given: dict[Lever, Any] = {
        "tools": tuple(name for name in request.without_tool if any(is_among(tool, [name]) for tool in offered)),
        "compaction": request.compact_at,
        "cache_lifetime": any(not run.parent_id for run in setup.runs) and request.cache_ttl,
        "subagent_cache_lifetime": any(run.parent_id for run in setup.runs) and request.cache_ttl,
        "result_cap": request.cap_results,
        "clearing": request.clear_at,
    }
    choice = {lever: value for lever, value in given.items() if value}
    pricer = Pricer(setup, request.assume, {}, exact=True)
    plan = _priced_together(pricer, choice, dict.fromkeys(setup.runs, choice))
    notes = []
    allowed = setup.harness.thresholds
    if request.compact_at and allowed and request.compact_at not in allowed:
        limits = f"from {tokens(allowed.start)} to {tokens(allowed.stop - 1)} tokens"
        notes.append(f"With these runs' models, {setup.harness.title} can only be told to compact {limits}.")
    return replace(plan, assumptions=_assumptions(pricer, plan.changes, False), notes=tuple(notes))


def _priced_together(pricer: Pricer, choice: Choice, assignment: Assignment) -> Plan:
    gains = gains_of(pricer, choice, assignment)
    runs = pricer.setup.runs
    usd = sum(gains.values(), 0.0)
    changes = []
    for lever, gain in gains.items():
        change = describe_change(pricer, lever, choice, gain, runs)
        others_usd = saving_of(pricer, assignment, EXPECTED, [other for other in gains if other != lever])
        summary = " ".join([change.summary, *_warnings(pricer, lever, choice, change)])
        changes.append(replace(change, summary=summary, marginal_usd=usd - others_usd))
    ends = [usd, *(saving_of(pricer, assignment, scenario) for scenario in pricer.extremes)]
    return Plan(usd, min(ends), max(ends), changes=tuple(changes))


def _warnings(pricer: Pricer, lever: Lever, choice: Choice, change: Change) -> Iterator[str]:
    """Yield what would keep a change of the plan from saving its figure."""
    setup = pricer.setup
    if len(choice) > 1:
        alone = pricer.total(setup.runs, {lever: choice[lever]}).usd
        if alone < 0 < change.usd:
            yield f"Without the other changes it costs {dollars(-alone)} more."
    if lever == "compaction" and is_uncached(setup):
        yield "These runs use no cache: turn that on first, and plan again."
    if lever in CUTS and not pricer.assumed["refetch_rate"]:
        yield "This is its best case, with nothing fetched again. Live trials often lost money."
    if not change.setting and not change.target:
        yield no_setting(setup)


def _assumptions(pricer: Pricer, changes: Sequence[Change], has_curve: bool) -> tuple[Assumption, ...]:
    """Return those that any figure rests on."""
    kinds = {change.kind for change in changes}
    rows = dict(pricer.assumed.rows)
    refetch_rate = rows.pop("refetch_rate")
    used = list(rows.values()) if has_curve or "compaction" in kinds else []
    if kinds.intersection(CUTS):
        used.append(refetch_rate)
    return tuple(used)


def _search_notes(pricer: Pricer, left_alone: Container[Lever]) -> Iterator[str]:
    setup = pricer.setup
    if "compaction" in left_alone:
        yield f"Leave compaction as it is for {setup.name}: no threshold clearly pays if re-orientation is doubled."
    if "cache_lifetime" in left_alone:
        yield f"Leave the cache lifetime as it is for {setup.name}'s main conversation: the other one does not pay."
    if "subagent_cache_lifetime" in left_alone:
        yield f"Leave the cache lifetime as it is for {setup.name}'s subagents: the other one does not pay."
    unsized = pricer.tools.unsized()
    if unsized:
        tools = counted(len(unsized), "unused tool")
        yield f"{tools} of {setup.name} are deferred or have no size in the log, so removing them is not priced."
    if len(setup.sample) < len(setup.runs):
        runs = f"{len(setup.sample):,} of its {len(setup.runs):,} runs"
        yield f"The search, the options and the curve for {setup.name} rest on {runs}; changes are priced on all."


def _joined(parts: Sequence[Plan]) -> Plan:
    """Add up the plans of setups, which share no run."""
    changes = sorted(chain.from_iterable(part.changes for part in parts), key=lambda change: -change.usd)
    options = sorted(chain.from_iterable(part.options for part in parts), key=lambda option: -option.usd)
    return Plan(
        usd=sum((part.usd for part in parts), 0.0),
        low_usd=sum((part.low_usd for part in parts), 0.0),
        high_usd=sum((part.high_usd for part in parts), 0.0),
        changes=tuple(changes),
        options=tuple(options),
        assumptions=tuple(chain.from_iterable(part.assumptions for part in parts)),
        curves=tuple(chain.from_iterable(part.curves for part in parts)),
        notes=tuple(chain.from_iterable(part.notes for part in parts)),
    )
