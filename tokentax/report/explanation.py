"""One rule's evidence as plain data: where its arguments come from, where it held and where not, and a replay."""

from collections.abc import Iterator
from difflib import get_close_matches

from msgspec import Struct

from tokentax.analysis.analyzer import Analyzer
from tokentax.backtest.play import Fetch
from tokentax.backtest.score import Outcome
from tokentax.errors import TokentaxError
from tokentax.masking import printable
from tokentax.mine.findings import REMAINDER, Finding
from tokentax.replay import replay
from tokentax.report.actions import call_text, reply_text
from tokentax.report.build import place, rule_row
from tokentax.report.model import SCHEMA_VERSION, Place, RuleRow
from tokentax.rules.describe import describe_items, describe_source

_MAX_PLACES = 50


class Argument(Struct, frozen=True):
    tool: str
    name: str
    source: str
    patterns: tuple[str, ...]
    """The regular expressions that pick it out of text."""


class ReplayedCall(Struct, frozen=True):
    call: int
    action: str
    input_tokens_before: int
    usd_before: float
    input_tokens_after: int | None
    """None if the call is gone."""
    usd_after: float
    removed_by: str | None


class Explanation(Struct, frozen=True, kw_only=True):
    rule: RuleRow
    arguments: tuple[Argument, ...]
    supporting: tuple[Place, ...]
    """One for each of the first runs where it hit."""
    counter_examples: tuple[Place, ...]
    replayed_run: str
    replay: tuple[ReplayedCall, ...]
    """The run in which the rule saved the median amount, with all rules applied."""


class Explanations(Struct, frozen=True, kw_only=True):
    """One for each agent that has the rule."""

    schema_version: int = SCHEMA_VERSION
    explanations: tuple[Explanation, ...]


def explain(analyzer: Analyzer, wanted: str) -> Explanations:
    """`wanted` is a rule's id, or the start of one."""
    ids = list(dict.fromkeys(finding.rule.id for finding in analyzer.findings))
    matches = [wanted] if wanted in ids else [rule for rule in ids if rule.startswith(wanted)]
    if len(matches) != 1:
        raise TokentaxError(_no_such_rule(wanted, matches, ids))
    findings = [finding for finding in analyzer.findings if finding.rule.id == matches[0]]
    return Explanations(explanations=tuple(_explanation(finding, analyzer) for finding in findings))


def _no_such_rule(wanted: str, matches: list[str], ids: list[str]) -> str:
    if matches:
        return f"{wanted!r} is the start of several rules: {', '.join(matches)}"
    if wanted == REMAINDER:
        return "the remainder is no rule: it adds up the rules that only some folds chose"
    if not ids:
        return f"no rule {wanted!r}: these traces and options give no rules"
    close = get_close_matches(wanted, ids, n=1)
    return f"no rule {wanted!r}{f' (did you mean {close[0]}?)' if close else ''}. The rules are: {', '.join(ids)}"


def _explanation(finding: Finding, analyzer: Analyzer) -> Explanation:
    rule = finding.rule.id
    supporting: list[Place] = []
    against: list[Place] = []
    for outcome in sorted(finding.outcomes, key=lambda each: (each.played.run.path, each.played.run.line or 0)):
        fetches = [fetch for fetch in outcome.played.fetches if fetch.match.rule.id == rule]
        if len(supporting) < _MAX_PLACES:
            supporting += [_cite(outcome, fetch) for fetch in [fetch for fetch in fetches if fetch.hit][:1]]
        if len(against) < _MAX_PLACES:
            against += [_cite(outcome, fetch) for fetch in [fetch for fetch in fetches if not fetch.hit][:1]]
    helped = [outcome for outcome in finding.outcomes if outcome.scores[rule].savings.calls] or finding.outcomes
    typical = sorted(helped, key=lambda outcome: outcome.scores[rule].savings.usd)[len(helped) // 2]
    return Explanation(
        rule=rule_row(finding),
        arguments=tuple(_arguments(finding)),
        supporting=tuple(supporting),
        counter_examples=tuple(against),
        replayed_run=printable(typical.played.run.id),
        replay=tuple(_replayed(typical, analyzer)),
    )


def _arguments(finding: Finding) -> Iterator[Argument]:
    for link, action in ((each, action) for each in finding.rule.links for action in each.actions):
        for name, source in action.args.fields:
            refs = list(source.refs())
            text = describe_source(source, link)
            if action.each and any(ref.origin == "item" for ref in refs):
                text += f", for {describe_items(action.each, link)}"
                refs.append(action.each)
            patterns = tuple(printable(ref.pattern) for ref in refs if ref.pattern)
            yield Argument(printable(action.tool), printable(name), printable(text), patterns)


def _cite(outcome: Outcome, fetch: Fetch) -> Place:
    run, request = outcome.played.run, fetch.match.request
    made = call_text(request.tool, request.args, 80)
    if fetch.hit and fetch.place:
        return place(run, fetch.place[0], made)
    if fetch.match.link.prefetch:
        return place(run, fetch.at, f"{made} was not asked for while it was fresh")
    index = next(index for index in range(fetch.at, len(run.calls)) if index not in outcome.played.removed)
    return place(run, index, f"instead of {made}: {reply_text(run.calls[index], 80)}")


def _replayed(outcome: Outcome, analyzer: Analyzer) -> Iterator[ReplayedCall]:
    run, removed = outcome.played.run, outcome.played.removed
    for index, (call, after) in enumerate(
        zip(run.calls, replay(run, outcome.edits, analyzer.traces.bill), strict=True)
    ):
        yield ReplayedCall(
            index + 1,
            reply_text(call),
            call.usage.input_tokens,
            analyzer.traces.bill.usd(call),
            after.usage.input_tokens if after.usage else None,
            after.cost_usd,
            removed[index].match.rule.id if index in removed else None,
        )
