"""Look for each change of a plan in the new runs."""

import re
from collections.abc import Callable

from tokentax.compare.model import PlannedChange, Sighting
from tokentax.compare.settings import (
    CAP_SLACK,
    THRESHOLD_SLACK,
    cap_text,
    compaction_text,
    counterpart,
    is_capped,
    listed,
    lists_tools,
    opening_change,
    usual,
)
from tokentax.compare.side import SavedChange, Side, SideObservation
from tokentax.figures import counted, tokens
from tokentax.planning.tools import is_among

_MOST = 0.8
"""A change is in force if this share of the runs show it."""
_NUMBER = re.compile(r" \d+$")
"""Ends the name of an agent whose harness has several."""

_Found = tuple[Sighting, str]
"""Whether the change can be seen, and the evidence as a sentence."""


def look_for(change: SavedChange, base: Side, new: Side) -> PlannedChange:
    """Return the change with what the new runs show of it."""
    status, evidence = _look(change, base, new)
    if status == "absent" and change.kind != "rules" and _NUMBER.search(change.agent):
        status, evidence = "unknown", f"{evidence} That may be another agent of the same harness."
    return PlannedChange(change.kind, change.agent, change.summary, change.usd, status, evidence)


def governs(change: SavedChange, observation: SideObservation) -> bool:
    """Tell whether a change is for these runs. A harness's changes hold for its subagents too, but for the lifetime."""
    name = _NUMBER.sub("", change.agent)
    harnesses = name.removesuffix(" subagent")
    if observation.harness not in harnesses.split(" and "):
        return False
    if name != harnesses:
        return observation.subagents
    return not (observation.subagents and change.kind == "cache_lifetime")


def _look(change: SavedChange, base: Side, new: Side) -> _Found:
    if not new.observations:
        return "unknown", "The new report was saved without its settings: save it again."
    observations = [observation for observation in new.observations if governs(change, observation)]
    if not observations:
        return "unknown", f"No new run is of `{change.agent}`."
    if change.kind == "rules":
        return _rules(change, observations, new)
    check = _CHECKS.get(change.kind)
    if check is None:
        return "unknown", "Logs do not show this setting."
    found = [check(change, counterpart(observation, base), observation) for observation in observations]
    for status, evidence in found:
        if status != "unknown":
            return status, evidence
    return found[0]


def _names(change: SavedChange) -> tuple[str, ...]:
    return change.value if isinstance(change.value, tuple) else (str(change.value),)


def _size(change: SavedChange) -> int:
    return change.value if isinstance(change.value, int) else 0


def _rules(change: SavedChange, observations: list[SideObservation], new: Side) -> _Found:
    made = sum(observation.rule_turns for observation in observations)
    if made:
        return "seen", f"Rules made {counted(made, 'turn')}."
    if set(_names(change)) <= {rule.id for rule in new.rules}:
        return "absent", "The model still makes these steps."
    return "unknown", "No turn is marked as a rule's."


def _compaction(change: SavedChange, before: SideObservation | None, after: SideObservation) -> _Found:
    planned, seen = _size(change), after.compacts_at_tokens
    if seen is None:
        if after.largest_prompt_tokens > THRESHOLD_SLACK * planned:
            return "absent", f"Prompts reach {tokens(after.largest_prompt_tokens)} tokens."
        return "unknown", f"Too few runs got that far: the largest prompt has {tokens(after.largest_prompt_tokens)}."
    evidence = f"It compacts {compaction_text(after)}."
    earlier = before and before.compacts_at_tokens
    is_unmoved = earlier and abs(seen - earlier) < abs(seen - planned)
    if is_unmoved or not planned / THRESHOLD_SLACK <= seen <= planned * THRESHOLD_SLACK:
        return "absent", evidence
    return "seen", evidence


def _cache_lifetime(change: SavedChange, before: SideObservation | None, after: SideObservation) -> _Found:
    lifetimes = after.cache_lifetimes
    if not lifetimes.runs:
        return "unknown", "No cache write with a known lifetime is logged."
    count = lifetimes.names.get(str(change.value), 0)
    if not count:
        return "absent", f"The cache is written for {listed(usual(lifetimes))}."
    evidence = f"It is `{change.value}` in {count:,} of {counted(lifetimes.runs, 'run')}."
    if count < _MOST * lifetimes.runs:
        return "absent", evidence
    return "seen", evidence


def _tools(change: SavedChange, before: SideObservation | None, after: SideObservation) -> _Found:
    names = _names(change)
    still = [name for name in names if _runs_offered(name, after) > (1 - _MOST) * after.tools.runs]
    if still:
        return "absent", f"Still offered: {listed(still)}."
    # Some logs list only a part of the tools, so one that the base does not list either proves nothing.
    if before and lists_tools(after) and all(_runs_offered(name, before) for name in names):
        return "seen", "They are no longer offered."
    if before and opening_change(before, after) < 0:
        shrunk = tokens(-opening_change(before, after))
        return "unknown", f"The logs do not list them, but the opening prompt is {shrunk} tokens shorter."
    return "unknown", "The logs do not list them."


def _runs_offered(name: str, observation: SideObservation) -> int:
    """Count the runs that were offered a tool, or a tool of the MCP server of this name."""
    counts = [count for tool, count in observation.tools.names.items() if is_among(tool, [name])]
    return max(counts, default=0)


def _result_cap(change: SavedChange, before: SideObservation | None, after: SideObservation) -> _Found:
    limit = CAP_SLACK * _size(change)
    for tool, results in after.results.items():
        was_larger = before and tool in before.results and before.results[tool].largest_tokens > limit
        if was_larger and is_capped(results) and results.largest_tokens <= limit:
            return "seen", f"Results of `{tool}` are {cap_text(results)}."
    for tool, results in after.results.items():
        if results.fifth_largest_tokens > limit:
            return "absent", f"Results of `{tool}` are {cap_text(results)}."
    return "unknown", "Too few results were large enough to show a cap."


_CHECKS: dict[str, Callable[[SavedChange, SideObservation | None, SideObservation], _Found]] = {
    "compaction": _compaction,
    "cache_lifetime": _cache_lifetime,
    "tools": _tools,
    "result_cap": _result_cap,
}
