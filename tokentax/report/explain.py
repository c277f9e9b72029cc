"""Build and draw the result of `explain`: one rule's evidence, and a run replayed with it."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from msgspec import Struct
from rich.console import Console
from rich.text import Text

from tokentax.analysis.analyzer import Analyzer
from tokentax.backtest.score import Outcome
from tokentax.errors import TokentaxError
from tokentax.figures import counted, dollars, location
from tokentax.masking import printable
from tokentax.mine.findings import REMAINDER, Finding
from tokentax.prices import Bill
from tokentax.replay import replay
from tokentax.report import phrases
from tokentax.report.build import places_of, rule_row
from tokentax.report.evidence import ArgumentSource, argument_sources, cite_runs
from tokentax.report.model import SCHEMA_VERSION, Place, RuleRow
from tokentax.report.quoting import reply_text
from tokentax.report.terminal import heading, plain_table, prose, say, show

_MAX_PLACES = 50
_SHOWN_PLACES = 5
_SHOWN_CALLS = 40
_CALLS_BEFORE_THE_RULE = 4


class ReplayedCall(Struct, frozen=True):
    """One call as it was logged, and with the rules applied."""

    call: int
    action: str
    input_tokens_before: int
    usd_before: float
    input_tokens_after: int | None
    """None if the call is gone."""
    usd_after: float
    removed_by: str | None


class Explanation(Struct, frozen=True, kw_only=True):
    """A rule's evidence in one agent's runs."""

    rule: RuleRow
    arguments: tuple[ArgumentSource, ...]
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


def explain_rule(analyzer: Analyzer, wanted: str) -> Explanations:
    """Explain the rule whose id is `wanted`, or starts with it."""
    by_id: dict[str, list[Finding]] = {}
    for finding in analyzer.findings:
        by_id.setdefault(finding.rule.id, []).append(finding)
    findings = by_id[_find_rule(wanted, list(by_id))]
    return Explanations(explanations=tuple(_explanation(finding, analyzer.traces.bill) for finding in findings))


def _find_rule(wanted: str, ids: list[str]) -> str:
    if wanted in ids:
        return wanted
    matches = [rule_id for rule_id in ids if rule_id.startswith(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise TokentaxError(f"{wanted!r} is the start of several rules: {', '.join(matches)}")
    if wanted == REMAINDER:
        raise TokentaxError("the remainder is no rule: it is what some folds' rules lost")
    if not ids:
        raise TokentaxError(f"no rule {wanted!r}: these traces and options give no rules")
    close = get_close_matches(wanted, ids, n=1)
    hint = f" (did you mean {close[0]}?)" if close else ""
    raise TokentaxError(f"no rule {wanted!r}{hint}. The rules are: {', '.join(ids)}")


def _explanation(finding: Finding, bill: Bill) -> Explanation:
    runs = {outcome.played.run.id: outcome.played.run for outcome in finding.outcomes}
    median = _median_outcome(finding)
    return Explanation(
        rule=rule_row(finding),
        arguments=tuple(argument_sources(finding.rule)),
        supporting=places_of(cite_runs(finding, hit=True, limit=_MAX_PLACES), runs),
        counter_examples=places_of(cite_runs(finding, hit=False, limit=_MAX_PLACES), runs),
        replayed_run=printable(median.played.run.id),
        replay=tuple(_replayed_calls(median, bill)),
    )


def _median_outcome(finding: Finding) -> Outcome:
    """Return the run with the median saving, among those where the rule removed a call if there are any."""
    rule_id = finding.rule.id
    helped = [outcome for outcome in finding.outcomes if outcome.scores[rule_id].savings.calls]
    ranked = sorted(helped or finding.outcomes, key=lambda outcome: outcome.scores[rule_id].savings.usd)
    return ranked[len(ranked) // 2]


def _replayed_calls(outcome: Outcome, bill: Bill) -> Iterator[ReplayedCall]:
    run, removed = outcome.played.run, outcome.played.removed
    for index, after in enumerate(replay(run, outcome.edits, bill)):
        call = run.calls[index]
        yield ReplayedCall(
            call=index + 1,
            action=reply_text(call),
            input_tokens_before=call.usage.input_tokens,
            usd_before=bill.usd(call),
            input_tokens_after=after.usage.input_tokens if after.usage else None,
            usd_after=after.cost_usd,
            removed_by=removed[index].match.rule.id if index in removed else None,
        )


def render_explanations(result: Explanations, console: Console) -> None:
    """Draw each explanation in the terminal."""
    for number, explanation in enumerate(result.explanations):
        if number:
            console.print()
        _draw_rule(console, explanation.rule)
        _draw_arguments(console, explanation.arguments)
        _draw_places(console, "Supporting runs", explanation.supporting)
        _draw_places(console, "Counter-examples", explanation.counter_examples)
        _draw_replay(console, explanation)


def _draw_rule(console: Console, rule: RuleRow) -> None:
    status = "counted" if rule.counted else "not counted, needs review"
    say(console, Text.assemble((rule.id, "bold"), f" · {rule.agent} · {rule.kind} {rule.shape} · {status}"))
    say(console, prose(rule.summary, "bold"))
    console.print()
    bound = f"at least {rule.held_out.lower_bound:.0%} with 95% confidence"
    say(console, f"{phrases.record(rule)} ({bound}); seen in {counted(rule.tasks, 'task')}", "Held out  ")
    say(console, f"{dollars(rule.savings.usd)}, {phrases.gain(rule)}", "Saves     ")
    if rule.why:
        say(console, prose(f"{rule.why[0].upper()}{rule.why[1:]}.", "yellow"), "Review    ")
    for warning in rule.warnings:
        say(console, Text(warning, "yellow"), "Warning   ")
    if rule.answers:
        for question, answer in (
            ("Is there a clear signal?", rule.answers.clear_signal),
            ("Was the action always the same?", rule.answers.always_the_same),
            ("Is a wrong guess cheap to undo?", rule.answers.cheap_to_undo),
        ):
            heading(console, question)
            say(console, answer, "  ")


def _draw_arguments(console: Console, arguments: Sequence[ArgumentSource]) -> None:
    heading(console, "Arguments", "" if arguments else "none")
    for argument in arguments:
        say(console, f"`{argument.tool}.{argument.name}`: {argument.source}", "  ")
        for pattern in argument.patterns:
            show(console, [Text(f"    regex {pattern}", "dim")])


def _draw_places(console: Console, title: str, places: Sequence[Place]) -> None:
    if not places:
        heading(console, title, "none")
    elif len(places) > _SHOWN_PLACES:
        heading(console, title, f"the first {_SHOWN_PLACES}")
    else:
        heading(console, title)
    for place in places[:_SHOWN_PLACES]:
        show(console, [Text(f"  {location(place.path, place.line)}, call {place.call}")])
        say(console, Text(place.note, "dim"), "    ")


def _draw_replay(console: Console, explanation: Explanation) -> None:
    """Draw the calls from just before the first that the rule removes, and the whole run's totals."""
    calls, rule_id = explanation.replay, explanation.rule.id
    heading(console, "A typical run with all rules applied", explanation.replayed_run)
    first_removed = next((index for index, call in enumerate(calls) if call.removed_by == rule_id), 0)
    start = max(0, min(first_removed - _CALLS_BEFORE_THE_RULE, len(calls) - _SHOWN_CALLS))
    table = plain_table("call", "action", "input", "after", "cost", "after", left=(1,))
    for call in calls[start : start + _SHOWN_CALLS]:
        action = Text(call.action)
        action.truncate(max(16, console.width - 50), overflow="ellipsis")
        input_after, cost_after, style = _after(call, rule_id)
        input_before, cost_before = f"{call.input_tokens_before:,}", dollars(call.usd_before)
        table.add_row(str(call.call), action, input_before, input_after, cost_before, cost_after, style=style)
    table.add_row("", f"all {counted(len(calls), 'call')}", *_total_cells(calls), style="bold")
    console.print(table)
    say(console, Text(phrases.ASSUMPTION, "dim"))


def _total_cells(calls: Sequence[ReplayedCall]) -> tuple[str, ...]:
    input_before = input_after = 0
    for call in calls:
        input_before += call.input_tokens_before
        input_after += call.input_tokens_after or 0
    usd_before = sum(call.usd_before for call in calls)
    usd_after = sum(call.usd_after for call in calls)
    return f"{input_before:,}", f"{input_after:,}", dollars(usd_before), dollars(usd_after)


def _after(call: ReplayedCall, rule_id: str) -> tuple[str, str, str]:
    """Return a call's input and cost with the rules applied, and the style of its row."""
    if call.input_tokens_after is not None:
        return f"{call.input_tokens_after:,}", dollars(call.usd_after), ""
    if call.removed_by == rule_id:
        return "gone", "this rule", "green"
    return "gone", "other rule", "dim"
