"""Give logged actions the effects that a rules file vouches for, as `--read` would have when it was mined."""

from collections.abc import Sequence

from msgspec.structs import replace

from tokentax.analysis.settings import Settings
from tokentax.backtest.timeline import Timeline
from tokentax.effects import Overrides
from tokentax.engine.rules import Effect, Match, Matcher
from tokentax.prices import Bill
from tokentax.rules.file import StoredRule
from tokentax.table.records import HARMLESS, Action, Run

_Corrections = dict[tuple[str, str, Effect], Effect]
"""By an action's tool, name and classed effect, the effect that the file gives it."""


def vouched(
    runs: Sequence[Run], rules: Sequence[StoredRule], legacy_naming: bool, settings: Settings
) -> list[Timeline]:
    """Return the runs' timelines, in which the calls that these rules make have the effect that the file says.

    So have the other calls of the same name that were classed alike. `--write` overrules the file.
    """
    read: set[str] = set()
    for stored in rules:
        if stored.evidence:
            read.update(stored.evidence.read)
    if read:
        runs = Overrides(read=[*settings.read, *sorted(read)], write=settings.write).apply(list(runs))
    timelines = [Timeline(run, legacy_naming) for run in runs]
    corrections = _corrections(timelines, Matcher(stored.rule for stored in rules))
    if not corrections:
        return timelines

    def correct(action: Action) -> Action:
        return replace(action, effect=corrections.get((action.tool, action.name, action.effect), action.effect))

    corrected = [run.with_calls(lambda call: call.with_actions(correct)) for run in runs]
    return [Timeline(run, legacy_naming) for run in Overrides(write=settings.write).apply(corrected)]


def bill_for(copies: Sequence[Run], runs: Sequence[Run], bill: Bill) -> Bill:
    """Return a bill in which each call of the copies costs what its original does."""
    costs = {}
    for copy, run in zip(copies, runs, strict=True):
        for call, original in zip(copy.billed_calls(), run.billed_calls(), strict=True):
            if call is not original and bill.is_priced(original):
                costs[call] = bill.usd(original)
    return bill.with_costs(costs)


def _corrections(timelines: Sequence[Timeline], matcher: Matcher) -> _Corrections:
    corrections: _Corrections = {}
    for timeline in timelines:
        asked: dict[str, Match] = {}
        for _, history in timeline.histories():
            for match in matcher.match(history):
                asked[match.request.key] = match
        for call, steps in zip(timeline.run.calls, timeline.steps, strict=True):
            for action, step in zip(call.actions, steps, strict=True):
                if step.key not in asked:
                    continue
                effect = _effect(asked[step.key], action.effect)
                if effect != action.effect:
                    corrections[action.tool, action.name, action.effect] = effect
    return corrections


def _effect(match: Match, classed: Effect) -> Effect:
    """Return the effect of a call that a rule makes. Whoever runs a prefetch takes what it fetches for a read."""
    given = match.rule.effect
    if match.link.prefetch and classed == "unknown" and given != "write":
        return "read"
    if given == "read" or (given == "safe" and classed not in HARMLESS):
        return given
    return classed
