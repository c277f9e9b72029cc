"""The share of the mined rules that a plan may count: those that are written, as the harness's target runs them."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from tokentax.backtest.eligibility import HOOK_LIMITS, HookLimits
from tokentax.backtest.play import Fetch, play
from tokentax.backtest.score import Charges, Outcome
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Link, Matcher, Rule
from tokentax.engine.steps import Turn
from tokentax.harnesses import Harness
from tokentax.mine.findings import AgentFindings
from tokentax.prices import Bill
from tokentax.replay import worth
from tokentax.replay.edits import Edit
from tokentax.table.records import Run

_Runs = Callable[[Rule], bool]
"""Whether to play a rule of a fold. Each is one link, under the id of the rule that gets the credit."""


class Deliverable(NamedTuple):
    """What one agent's counted rules come to on its harness."""

    ids: tuple[str, ...]
    """The rules that the harness's target runs, in whole or in part."""
    edits: dict[Run, list[Edit]]
    """What they did in each run while it was held out. Runs in which they did nothing are absent."""
    left_out: dict[str, str]
    """By id, why the target cannot run each of the others."""


def deliverable_rules(found: AgentFindings, harness: Harness, bill: Bill) -> Deliverable:
    """Cut an agent's counted rules to the links and the moments at which the harness's target acts.

    The remainder is never written, so it stays in the edits only if it loses money.
    """
    rules = [finding.rule for finding in found.findings if finding.counted]
    if harness.rules_target is None:
        reason = f"no target runs rules in {harness.title}"
        return Deliverable((), {}, {rule.id: reason for rule in rules})

    limits = HOOK_LIMITS.get(harness.rules_target)
    written: dict[str, Rule] = {}
    left_out: dict[str, str] = {}
    for rule in rules:
        links, why_not = limits.runnable_links(rule) if limits else (rule.links, None)
        if links:
            written[rule.id] = rule._replace(links=links)
        elif why_not:
            left_out[rule.id] = why_not
    if not written:
        return Deliverable((), {}, left_out)

    kept: list[Link] = []
    for rule in written.values():
        kept += rule.links

    @cache
    def can_run(link: Link) -> bool:
        return limits is None or limits.why_not(link, kept) is None

    def is_written(rule: Rule) -> bool:
        return rule.id in written and rule.triggers() <= written[rule.id].triggers() and can_run(rule.links[0])

    def is_remainder(rule: Rule) -> bool:
        return rule.id not in written and rule.id not in left_out and can_run(rule.links[0])

    edits = _held_out_edits(found.outcomes, is_written, limits)
    if found.remainder.outcomes:
        cheapest = list(found.remainder.outcomes)
        with_remainder = _held_out_edits(cheapest, lambda rule: is_written(rule) or is_remainder(rule), limits)
        if _worth(with_remainder, bill) < _worth(edits, bill):
            edits = with_remainder
    return Deliverable(tuple(written), edits, left_out)


def _held_out_edits(outcomes: list[Outcome], runs: _Runs, limits: HookLimits | None) -> dict[Run, list[Edit]]:
    """Return the edits of each run under some of its fold's rules. It is played again only if it loses a fetch."""
    by_run = {}
    for outcome in outcomes:
        run = outcome.played.run
        edits = outcome.edits
        if not all(_surely_stays(fetch, run, runs, limits) for fetch in outcome.played.fetches):
            matcher = Matcher(filter(runs, outcome.charges.matcher.rules))
            charges = Charges(matcher, outcome.charges.sizes)
            played = play(Timeline(run), matcher, limits.acts_on if limits else None)
            edits = [edit for _, edit in charges.edits(played)]
        if edits:
            by_run[run] = edits
    return by_run


def _surely_stays(fetch: Fetch, run: Run, runs: _Runs, limits: HookLimits | None) -> bool:
    """Return whether the target makes this fetch even if the model made its trigger, when a hook knows least."""
    match = fetch.match
    if not runs(match.rule):
        return False
    return limits is None or limits.acts_on(match, [Turn([match.trigger])], run, run.calls[fetch.at])


def _worth(edits: dict[Run, list[Edit]], bill: Bill) -> float:
    return sum(worth(run, own, bill) for run, own in edits.items())
