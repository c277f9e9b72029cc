"""Name the settings that changed between two sides. A difference that the tasks alone could make is not named."""

from collections.abc import Iterator, Sequence

from tokentax.compare.change import MIN_UNITS
from tokentax.compare.model import Seen, SettingChange, SettingKind
from tokentax.compare.side import Side, SideObservation, SidePresence, SideResults
from tokentax.figures import first_few, tokens
from tokentax.stats import fisher_exact

THRESHOLD_SLACK = 1.15
"""How far past its threshold a prompt may get, since a harness counts tokens in its own way."""
CAP_SLACK = 1.5
"""The same for a result and its cap."""
_MIN_CUTS = 3
"""A tool is capped if this many of its results say that they were cut short."""
_MIN_SUBAGENT_RUNS = 4
"""The task picks the kind of subagent, and with it the model and the tools, so fewer runs show no setting."""
_MIN_MIXED_RUNS = 3
"""Where the runs of one side differ among themselves, fewer than this show no setting."""
_RARE = 0.1
_CHANCE = 0.002
"""A name came or went if half of one side has it, at most `_RARE` of the other, and Fisher's test gives under this."""
_MIN_OPENING_TOKENS = 50
_MIN_OPENING_SHARE = 0.01
_MAX_NAMED = 6

_Found = tuple[SettingKind, str, Seen, Seen]
"""A kind of setting, a sentence on how it changed, and its value on each side."""


def setting_changes(base: Side, new: Side) -> list[SettingChange]:
    """Return what changed for each harness that both sides have, the main conversation before the subagents."""
    changes = []
    for after in new.observations:
        before = counterpart(after, base)
        if before:
            for kind, summary, was, now in _differences(before, after):
                changes.append(SettingChange(kind, after.harness, after.subagents, summary, was, now))
    return changes


def counterpart(observation: SideObservation, side: Side) -> SideObservation | None:
    """Return the side's observation for the same harness, and for subagents if this one is."""
    for other in side.observations:
        if (other.harness, other.subagents) == (observation.harness, observation.subagents):
            return other
    return None


def _differences(before: SideObservation, after: SideObservation) -> Iterator[_Found]:
    least_runs = _MIN_SUBAGENT_RUNS if after.subagents else 1
    if _compacts_earlier(before, after) or _compacts_earlier(after, before):
        summary = f"Compaction: {compaction_text(before)} → {compaction_text(after)}."
        yield "compaction", summary, before.compacts_at_tokens, after.compacts_at_tokens
    yield from _swap("cache_lifetime", "Cache lifetime", before.cache_lifetimes, after.cache_lifetimes)
    yield from _prefix_differences(before, after, least_runs)
    yield from _cap_differences(before, after)
    yield from _swap("model", "Model", before.models, after.models, least_runs)


def _swap(
    kind: SettingKind, title: str, before: SidePresence, after: SidePresence, least_runs: int = 1
) -> Iterator[_Found]:
    """Yield what each side usually has, if a name went or came."""
    if _only_in(before, after, least_runs) or _only_in(after, before, least_runs):
        was, now = usual(before), usual(after)
        yield kind, f"{title}: {listed(was)} → {listed(now)}.", was, now


def _compacts_earlier(observation: SideObservation, other: SideObservation) -> bool:
    """Tell whether it compacts at a size that the other went well past."""
    if observation.compacts_at_tokens is None:
        return False
    limit = max(observation.compacts_at_tokens, observation.largest_prompt_tokens)
    return (other.compacts_at_tokens or other.largest_prompt_tokens) > THRESHOLD_SLACK * limit


def compaction_text(observation: SideObservation) -> str:
    """Say at what size the runs compact, or how large they got."""
    if observation.compacts_at_tokens is None:
        return f"no threshold seen up to {tokens(observation.largest_prompt_tokens)} tokens"
    return f"at about {tokens(round(observation.compacts_at_tokens, -3) or observation.compacts_at_tokens)} tokens"


def _prefix_differences(before: SideObservation, after: SideObservation, least_runs: int) -> Iterator[_Found]:
    """Yield the tools that went and came, or else the change in the opening prompt's size."""
    gone, added = [], []
    if lists_tools(before) and lists_tools(after):
        gone = _only_in(before.tools, after.tools, least_runs)
        added = _only_in(after.tools, before.tools, least_runs)
    if gone:
        yield "tools", f"No longer offered: {listed(gone)}.", tuple(gone), ()
    if added:
        yield "tools", f"Newly offered: {listed(added)}.", (), tuple(added)
    if not (gone or added or after.subagents) and opening_change(before, after):
        was, now = before.opening_tokens[1], after.opening_tokens[1]
        yield "opening", f"Opening prompt: {was:,} → {now:,} tokens.", was, now


def lists_tools(observation: SideObservation) -> bool:
    """Tell whether most of the runs log the tools that they were offered."""
    return 2 * observation.tools.runs > observation.runs


def opening_change(before: SideObservation, after: SideObservation) -> int:
    """Return the tokens that the opening prompt gained, or 0 if the two sides' sizes overlap or are too few."""
    if min(before.runs, after.runs) < MIN_UNITS:
        return 0
    smaller, larger = sorted([before.opening_tokens, after.opening_tokens])
    gap = larger[0] - smaller[2]
    if gap < max(_MIN_OPENING_TOKENS, _MIN_OPENING_SHARE * smaller[1]):
        return 0
    return after.opening_tokens[1] - before.opening_tokens[1]


def _cap_differences(before: SideObservation, after: SideObservation) -> Iterator[_Found]:
    for tool in sorted(before.results.keys() & after.results.keys()):
        was, now = before.results[tool], after.results[tool]
        if _is_cut_shorter(was, now) or _is_cut_shorter(now, was):
            summary = f"Results of `{tool}`: {cap_text(was)} → {cap_text(now)}."
            yield "result_cap", summary, was.largest_tokens, now.largest_tokens


def is_capped(results: SideResults) -> bool:
    return results.cut >= _MIN_CUTS


def _is_cut_shorter(results: SideResults, other: SideResults) -> bool:
    """Tell whether it cut results of a size that the other side let through again and again."""
    limit = max(CAP_SLACK * results.largest_tokens, results.smallest_cut_tokens or 0)
    return is_capped(results) and other.fifth_largest_tokens >= limit


def cap_text(results: SideResults) -> str:
    """Say how large a tool's results got. A cap may be higher than the largest that it let through."""
    largest = f"up to {tokens(results.largest_tokens)} tokens"
    if is_capped(results):
        return f"{largest}, with {results.cut:,} cut short"
    return largest


def _only_in(side: SidePresence, other: SidePresence, least_runs: int) -> list[str]:
    """Return the names that all of a side's runs have and none of the other's, or nearly so and beyond chance."""
    if min(side.runs, other.runs) < least_runs:
        return []
    is_telling = min(side.runs, other.runs) >= _MIN_MIXED_RUNS or (_is_uniform(side) and _is_uniform(other))
    found = []
    for name, count in sorted(side.names.items()):
        other_count = other.names.get(name, 0)
        if not side.runs / 2 <= count <= side.runs or other_count > _RARE * other.runs:
            continue
        is_unanimous = is_telling and count == side.runs and not other_count
        if is_unanimous or fisher_exact(count, side.runs, count + other_count, side.runs + other.runs) < _CHANCE:
            found.append(name)
    return found


def _is_uniform(presence: SidePresence) -> bool:
    return all(count == presence.runs for count in presence.names.values())


def usual(presence: SidePresence) -> tuple[str, ...]:
    """Return the names that are not rare, commonest first."""
    counts = presence.names
    most = max(counts.values(), default=0)
    common = [name for name in counts if counts[name] > _RARE * most]
    return tuple(sorted(common, key=lambda name: (-counts[name], name)))


def listed(names: Sequence[str], most: int = _MAX_NAMED) -> str:
    """List the first few names as code, and count the rest."""
    return first_few([f"`{name}`" for name in names], most)
