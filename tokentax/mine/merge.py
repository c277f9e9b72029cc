"""Merge chosen links into few rules: parallel calls into one link, twins into one trigger, and chains into one rule.

Merging changes how rules read, never what they do.
"""

from collections import defaultdict
from typing import NamedTuple

from tokentax.effects import strongest
from tokentax.engine.guards import Previous
from tokentax.engine.rules import Kind, Link, Rule, RuleAction
from tokentax.engine.sources import Const, Fields
from tokentax.engine.steps import USER
from tokentax.mine.candidates import Candidate
from tokentax.mine.choose import firing_order
from tokentax.rules.identity import rule_id, sort_key

_MAX_CHAIN = 4
_KINDS: tuple[Kind, ...] = ("fixed", "likely", "prefetch")


class Merged(NamedTuple):
    rule: Rule
    members: list[Candidate]


class _Joined(NamedTuple):
    link: Link
    members: list[Candidate]


def merge(candidates: list[Candidate]) -> list[Merged]:
    return [_rule(chain) for chain in _chains(_twins(_gathered(candidates)))]


def _gathered(candidates: list[Candidate]) -> list[_Joined]:
    """Links that wait for the user's message each look for something else in it, so they stay apart."""
    groups: dict[Link, list[Candidate]] = defaultdict(list)
    for candidate in firing_order(candidates):
        link = candidate.link
        groups[link if link.after == (USER,) else link._replace(actions=())].append(candidate)
    return [
        _Joined(link._replace(actions=tuple(member.action for member in members)), members)
        for link, members in groups.items()
    ]


def _twins(links: list[_Joined]) -> list[_Joined]:
    groups: dict[Link, list[Candidate]] = defaultdict(list)
    for link, members in links:
        groups[link._replace(after=())] += members
    return [
        _Joined(link._replace(after=tuple(sorted({member.link.after[0] for member in members}))), members)
        for link, members in groups.items()
    ]


def _chains(links: list[_Joined]) -> list[list[_Joined]]:
    """Join two links where one alone makes the step that the other waits for. A fetch is judged on its own."""

    def feeds(first: _Joined, second: _Joined) -> bool:
        if first is second or first.link.prefetch or second.link.prefetch:
            return False
        if any(isinstance(guard, Previous) and guard.value not in first.link.after for guard in second.link.guards):
            return False
        return set(second.link.after) <= {action.name for action in first.link.actions}

    def depth(joined: _Joined) -> tuple[int, str]:
        return sum(feeds(other, joined) for other in links), sort_key((joined.link.after, joined.link.guards))

    chains: list[list[_Joined]] = []
    left = sorted(links, key=depth)
    while left:
        chain = [left.pop(next((n for n, each in enumerate(left) if not any(feeds(o, each) for o in left)), 0))]
        while len(chain) < _MAX_CHAIN:
            followers = [other for other in left if feeds(chain[-1], other)]
            if len(followers) != 1 or sum(feeds(other, followers[0]) for other in links) > 1:
                break
            chain.append(followers[0])
            left.remove(followers[0])
        chains.append(chain)
    return chains


def _rule(chain: list[_Joined]) -> Merged:
    members = [member for joined in chain for member in joined.members]
    links = tuple(
        link._replace(actions=tuple(_complete(action, own) for action in link.actions)) for link, own in chain
    )
    kind = max((member.kind for member in members), key=_KINDS.index)
    effect = strongest(member.effect for member in members)
    return Merged(Rule(rule_id([joined.link for joined in chain]), links, kind, effect), members)


def _complete(action: RuleAction, members: list[Candidate]) -> RuleAction:
    incidental = next(member.incidental for member in members if member.action == action)
    extra = tuple((name, Const(value)) for name, value in sorted(incidental.items()))
    return action._replace(args=Fields(action.args.fields + extra))
