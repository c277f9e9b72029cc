"""Cut from newly mined rules the work that a folder's rules already do, or that their owner has ruled on.

Ids cannot tell: another sample of the same runs picks another guard, or cuts a chain elsewhere. So each mined rule is
taken apart into single calls after single triggers, and those are played on the runs beside the folder's rules.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Check, Deployment, verify_rules
from tokentax.backtest.score import Score
from tokentax.backtest.timeline import ActionPlace
from tokentax.engine.rules import Link, Rule, RuleAction
from tokentax.export.evidence import scaled
from tokentax.replay import Savings
from tokentax.rules.describe import describe
from tokentax.rules.file import RuleFile, StoredRule
from tokentax.rules.identity import content_id


class Piece(NamedTuple):
    """One call of a mined rule after one of its triggers, with its record on the runs."""

    link: Link
    """The link that it is part of."""
    trigger: str
    action: RuleAction
    check: Check
    misnamed: bool
    """It would do something else in a file that names shell commands as the first release did."""


def pieces_of(mined: RuleFile, traces: PricedTraces, forged: bool, legacy_naming: bool) -> dict[str, list[Piece]]:
    """Return the pieces of each mined rule, by its id."""
    parts = []
    singles: list[StoredRule] = []
    for stored in mined.rules:
        for link, trigger, action in _parts(stored.rule):
            parts.append((stored.rule.id, link, trigger, action))
            single = link._replace(after=(trigger,), actions=(action,))
            singles.append(replace(stored, rule=stored.rule._replace(id=str(len(singles)), links=(single,))))
    checks = as_named = verify_rules(RuleFile(tuple(singles)), traces, Deployment(forged)).checks
    if legacy_naming:
        as_named = verify_rules(RuleFile(tuple(singles), legacy_naming=True), traces, Deployment(forged)).checks
    pieces = defaultdict(list)
    for (rule, link, trigger, action), check, named in zip(parts, checks, as_named, strict=True):
        misnamed = (check.covered, check.score.fired) != (named.covered, named.score.fired)
        pieces[rule].append(Piece(link, trigger, action, check, misnamed))
    return pieces


class KeptWork:
    """What a folder's rules do in the runs, whether they are on or off."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self._rules = {check.stored.rule.id for check in checks}
        self._covered: dict[tuple[str, ActionPlace], str] = {}
        self._ruled_on: set[str] = set()
        """The rules that are off, edited or written by hand. No new rule may do any of their work."""
        self._own_versions: dict[tuple[str, str], str] = {}
        """By a trigger and a call's name, the rule in which the owner wrote how that step is made."""
        for check in checks:
            rule = check.stored.rule
            self._covered |= dict.fromkeys(check.covered, rule.id)
            is_own = content_id(rule.links) != rule.id
            if is_own or not check.stored.enabled:
                self._ruled_on.add(rule.id)
            if is_own:
                self._own_versions |= {(trigger, action.name): rule.id for _, trigger, action in _parts(rule)}

    def has(self, rule_id: str) -> bool:
        return rule_id in self._rules

    def owner_of(self, piece: Piece, rule: Rule) -> str | None:
        """Return the id of the kept rule that has this piece's work, if one does."""
        for links in _stretches(rule.links):
            if piece.link in links and self.has(content_id(links)):
                return content_id(links)  # It was mined as these links, whatever has been made of it since.
        if (piece.trigger, piece.action.name) in self._own_versions:
            return self._own_versions[piece.trigger, piece.action.name]
        owners = sorted(self._covered[place] for place in piece.check.covered if place in self._covered)
        for owner in owners:
            if owner in self._ruled_on:
                return owner
        if 2 * len(owners) > len(piece.check.covered):
            return max(owners, key=owners.count)
        return None

    def rest_of(self, stored: StoredRule, pieces: Sequence[Piece], left: Sequence[Piece]) -> StoredRule:
        """Return the rule with only the pieces that are left, and the share of its evidence that no other rule has."""
        whole, new = Score(), Score()
        for piece in pieces:
            whole.add(piece.check.score)
        for piece in left:
            covered = piece.check.covered
            taken = sum(self._covered.get(place, stored.rule.id) != stored.rule.id for place in covered)
            share = 1 - taken / max(1, len(covered))
            new.add(_with_share(piece.check.score, share))
        if stored.evidence:
            stored = replace(stored, evidence=scaled(stored.evidence, whole, new))
        if len(left) == len(pieces):
            return stored
        links = tuple(_joined(left))
        rule = stored.rule._replace(id=content_id(links), links=links)
        return replace(stored, rule=rule, summary=describe(rule))


def _parts(rule: Rule) -> Iterator[tuple[Link, str, RuleAction]]:
    for link in rule.links:
        for trigger in link.after:
            for action in link.actions:
                yield link, trigger, action


def _stretches(links: tuple[Link, ...]) -> Iterator[tuple[Link, ...]]:
    for start in range(len(links)):
        for end in range(start + 1, len(links) + 1):
            yield links[start:end]


def _with_share(score: Score, share: float) -> Score:
    saved = score.savings
    savings = Savings(
        calls=round(saved.calls * share),
        input_tokens=round(saved.input_tokens * share),
        output_tokens=round(saved.output_tokens * share),
        usd=saved.usd * share,
    )
    return Score(score.fired, score.hits, savings, score.model_seconds, score.tasks)


def _joined(pieces: Sequence[Piece]) -> Iterator[Link]:
    """Yield the fewest links that do what the pieces do."""
    actions: dict[tuple[Link, str], list[RuleAction]] = defaultdict(list)
    for piece in pieces:
        actions[piece.link, piece.trigger].append(piece.action)
    triggers: dict[Link, list[str]] = defaultdict(list)
    for (link, trigger), own in actions.items():
        triggers[link._replace(actions=tuple(own))].append(trigger)
    for link, after in triggers.items():
        yield link._replace(after=tuple(after))
