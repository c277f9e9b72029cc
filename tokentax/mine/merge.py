"""Merge selected links into few rules. Merging changes how rules read, never what they do.

Parallel calls become one link, links that differ only in their trigger become one, and a chain becomes one rule.
"""

from collections import defaultdict
from typing import NamedTuple

from tokentax.backtest.spelling import JOIN_STDERR
from tokentax.effects import strongest
from tokentax.engine.guards import Previous
from tokentax.engine.rules import Kind, Link, Rule, RuleAction
from tokentax.engine.shell import command_key
from tokentax.engine.sources import Const, Fields, Source, Template
from tokentax.engine.steps import USER
from tokentax.mine.candidates import Candidate, firing_order
from tokentax.rules.identity import rule_id, sort_key

_MAX_CHAIN = 4
_SUREST_FIRST: tuple[Kind, ...] = ("fixed", "likely", "prefetch")


class MergedRule(NamedTuple):
    """A rule, and the candidates that it was made of."""

    rule: Rule
    members: list[Candidate]


class _MergedLink(NamedTuple):
    link: Link
    members: list[Candidate]


def merge(candidates: list[Candidate]) -> list[MergedRule]:
    """Return rules that together do what the candidates do."""
    links = _merge_triggers(_merge_parallel_calls(candidates))
    return [_make_rule(chain) for chain in _find_chains(links)]


def members_of(rules: list[MergedRule]) -> list[Candidate]:
    """Return the candidates that the rules were made of."""
    members = []
    for merged in rules:
        members += merged.members
    return members


def _merge_parallel_calls(candidates: list[Candidate]) -> list[_MergedLink]:
    """Make one link of those that differ only in their action."""
    groups: dict[Link, list[Candidate]] = defaultdict(list)
    for candidate in firing_order(candidates):
        if candidate.trigger == USER:  # Each of these looks for something else in the message, so they stay apart.
            groups[candidate.link].append(candidate)
        else:
            groups[candidate.link._replace(actions=())].append(candidate)
    merged = []
    for link, members in groups.items():
        actions = tuple(member.action for member in members)
        merged.append(_MergedLink(link._replace(actions=actions), members))
    return merged


def _merge_triggers(links: list[_MergedLink]) -> list[_MergedLink]:
    """Make one link of those that differ only in their trigger."""
    groups: dict[Link, list[Candidate]] = defaultdict(list)
    for link, members in links:
        groups[link._replace(after=())] += members
    merged = []
    for link, members in groups.items():
        triggers = sorted({member.trigger for member in members})
        merged.append(_MergedLink(link._replace(after=tuple(triggers)), members))
    return merged


def _find_chains(links: list[_MergedLink]) -> list[list[_MergedLink]]:
    """Sort links into chains. Two are joined where one alone makes the step that the other waits for."""
    chains = []
    left = sorted(links, key=lambda each: (_count_feeders(each, links), sort_key((each.link.after, each.link.guards))))
    while left:
        head = _chain_head(left)
        chain = [head]
        left.remove(head)
        while len(chain) < _MAX_CHAIN:
            followers = [each for each in left if _feeds(chain[-1].link, each.link)]
            if len(followers) != 1 or _count_feeders(followers[0], links) > 1:
                break
            chain.append(followers[0])
            left.remove(followers[0])
        chains.append(chain)
    return chains


def _chain_head(links: list[_MergedLink]) -> _MergedLink:
    """Return the first link that none of the others feeds, or in a cycle simply the first."""
    for merged in links:
        if not _count_feeders(merged, links):
            return merged
    return links[0]


def _count_feeders(merged: _MergedLink, links: list[_MergedLink]) -> int:
    return sum(_feeds(other.link, merged.link) for other in links)


def _feeds(first: Link, second: Link) -> bool:
    """Return whether the first link makes every step that the second waits for. A prefetch is judged on its own."""
    if first is second or first.prefetch or second.prefetch:
        return False
    for guard in second.guards:
        if isinstance(guard, Previous) and guard.value not in first.after:
            return False
    return set(second.after) <= {action.name for action in first.actions}


def _make_rule(chain: list[_MergedLink]) -> MergedRule:
    essential_links = []  # Incidental arguments play no part in the id.
    links = []
    members = []
    for merged in chain:
        essential_links.append(merged.link)
        links.append(_with_incidental_args(merged))
        members += merged.members
    kind = max((member.kind for member in members), key=_SUREST_FIRST.index)
    effect = strongest(member.effect for member in members)
    rule = Rule(rule_id(essential_links), tuple(links), kind, effect)
    return MergedRule(rule, members)


def _with_incidental_args(merged: _MergedLink) -> Link:
    """Return the link with the captions, time limits and `2>&1` that the model gave each of its actions."""
    first_members: dict[RuleAction, Candidate] = {}
    for member in merged.members:
        first_members.setdefault(member.action, member)
    actions = []
    for action in merged.link.actions:
        member = first_members[action]
        fields = dict(action.args.fields)
        if member.joins_stderr:
            key = command_key(fields)
            fields[key] = _with_stderr(fields[key])
        for name, value in sorted(member.incidental_args.items()):
            fields[name] = Const(value)
        actions.append(action._replace(args=Fields(tuple(fields.items()))))
    return merged.link._replace(actions=tuple(actions))


def _with_stderr(command: Source) -> Source:
    match command:
        case Const(str(text)):
            return Const(text + JOIN_STDERR)
        case Template((*parts, str(text)), shell):
            return Template((*parts, text + JOIN_STDERR), shell)
        case Template(whole, shell):
            return Template((*whole, JOIN_STDERR), shell)
    return command
