"""Judge rules by their held-out record, and say what to be wary of."""

from collections.abc import Iterable
from math import sqrt

from tokentax.backtest.play import Played
from tokentax.backtest.score import Outcome, Score
from tokentax.engine.rules import Kind, Link, Rule
from tokentax.mine.candidates import Candidate
from tokentax.mine.options import MIN_USED_SHARE, MiningOptions
from tokentax.prices import Bill
from tokentax.replay import worth
from tokentax.stats import Z_95
from tokentax.table.records import Run

_MIN_CONFIRMATIONS = 3
_TWIN_OVERLAP = 0.8


def counterpart(chosen: Candidate, final: list[Candidate]) -> Candidate | None:
    """The final link that a fold's link stands for: the same one, or a twin that covers the same actions."""
    alike = [each for each in final if each.link.after == chosen.link.after]
    same = (each for each in alike if each.identity == chosen.identity)
    twins = (each for each in alike if len(chosen.covers & each.covers) >= _TWIN_OVERLAP * len(chosen.covers))
    return next(same, None) or next(twins, None)


def hit_record(plays: Iterable[Played], link: Link) -> list[bool]:
    return [fetch.hit for played in plays for fetch in played.fetches if fetch.match.link == link and not fetch.assumed]


def is_precise(kind: Kind, hits: int, fired: int, options: MiningOptions) -> bool:
    """Whether the hit rate could be the required one. A held-out record is a small sample, so it may fall short."""
    needed = 1 if options.fixed_only else MIN_USED_SHARE if kind == "prefetch" else options.min_precision
    return fired > 0 and hits / fired >= needed - Z_95 * sqrt(needed * (1 - needed) / fired)


def held_up(rule: Rule, score: Score, outcomes: list[Outcome], options: MiningOptions, bill: Bill) -> bool:
    confirmed = {outcome.task for outcome in outcomes if outcome.scores[rule.id].hits}
    if len(confirmed) < min(_MIN_CONFIRMATIONS, options.min_tasks):
        return False
    # A rule may remove no call by itself and still be needed, to cover the rest of another rule's call.
    if score.savings.calls and score.savings.usd:
        return score.savings.usd > 0
    return sum(worth(outcome.played.run, outcome.edits, bill) for outcome in outcomes) > 0


def warnings_for(rule: Rule, backing: list[Run], outcomes: list[Outcome]) -> list[str]:
    return _failure_warning(backing) + _knock_on_warning(rule, outcomes)


def _failure_warning(runs: list[Run]) -> list[str]:
    known = [run.success for run in runs if run.success is not None]
    failed = known.count(False)
    if failed * 2 <= len(known):
        return []
    return [f"{failed} of the {len(known)} runs that support this rule failed, so it may automate a mistake."]


def _knock_on_warning(rule: Rule, outcomes: list[Outcome]) -> list[str]:
    fetches = [fetch for outcome in outcomes for fetch in outcome.played.fetches if fetch.match.rule.id == rule.id]
    assumed = sum(fetch.assumed for fetch in fetches)
    if rule.effect == "read" or assumed * 10 <= len(fetches):
        return []
    return [f"Other rules' wrong guesses would set it off up to {assumed} more times; those are charged."]
