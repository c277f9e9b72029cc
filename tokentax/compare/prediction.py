"""Hold a saved plan's prediction against the measured change. Both are shares of the cost, since the runs differ."""

from collections.abc import Iterator

from tokentax.compare.applied import governs, look_for
from tokentax.compare.change import MIN_UNITS
from tokentax.compare.model import Diff, PlanCheck, Prediction, Verdict
from tokentax.compare.side import SavedPlan, Side, total_cost
from tokentax.figures import dollars, fraction

_UNLIKE = 2
"""Two sets of runs are unlike if a figure of one is more than this many times the other's."""


def check_plan(given: SavedPlan | None, base: Side, new: Side, diff: Diff) -> PlanCheck | None:
    """Say which changes of the given plan, or else the base's own, the new runs show, and whether they paid."""
    saved = given or base.own_plan()
    if saved is None:
        return None
    planned = tuple(look_for(each, base, new) for each in saved.plan.changes)
    absent = [change for change, each in zip(saved.plan.changes, planned, strict=True) if each.status == "absent"]
    is_seen = any(each.status == "seen" for each in planned)
    left_out_usd = sum(each.usd if each.marginal_usd is None else each.marginal_usd for each in absent)
    expected = _prediction(saved, left_out_usd)
    notes = []
    verdict: Verdict = "not_applied"
    if not planned:
        summary = "The plan has no change to look for."
    elif not is_seen and not given:
        summary = "The new runs show none of the changes in the base's plan. `--plan` tests a saved one in full."
    elif not is_seen and absent:
        summary = "The new runs show none of the plan's changes, so they do not test it."
    else:
        verdict, summary = _judge(expected, diff.change.interval, list(_unlikeness(saved, base, new, diff)))
        if not is_seen:
            notes.append("None of the plan's changes can be seen, so the measured change may have another cause.")
        notes += _notes(saved, new, diff)
    return PlanCheck(given is not None, verdict, summary, _prediction(saved), expected, planned, tuple(notes))


def _prediction(saved: SavedPlan, left_out_usd: float = 0.0) -> Prediction:
    plan = saved.plan

    def relative(saving_usd: float) -> float:
        return fraction(left_out_usd - saving_usd, saved.totals.cost_usd)

    low, high = sorted([relative(plan.low_usd), relative(plan.high_usd)])
    return Prediction(relative(plan.usd), (low, high))


def _judge(expected: Prediction, interval: tuple[float, float] | None, unlike: list[str]) -> tuple[Verdict, str]:
    if unlike:
        return "too_different", f"The runs are too different to test the plan: {'; '.join(unlike)}."
    if interval is None:
        return "too_few", f"The runs are too few to test the plan: it takes {MIN_UNITS} tasks on each side."
    lowest, highest = interval
    # The figures of a saved report are rounded.
    least, most = expected.range[0] - 1e-6, expected.range[1] + 1e-6
    if highest < least:
        return "better", "The new runs are cheaper than predicted."
    if lowest > most:
        return "worse", "The new runs are dearer than predicted."
    if lowest <= 0 <= highest:
        return "too_few", "The runs are too few, or vary too much, to tell the prediction from no change at all."
    if lowest > 0 > expected.relative:
        return "worse", "The new runs are dearer than before, which the plan's range allowed for."
    return "agrees", "The measured change agrees with the prediction."


def _unlikeness(saved: SavedPlan, base: Side, new: Side, diff: Diff) -> Iterator[str]:
    """Yield each reason why the measured change says nothing about the plan."""
    if diff.warnings or diff.change.relative is None:
        yield "their dollars cannot be compared"
        return
    if new.observations and not any(
        governs(each, observation) for each in saved.plan.changes for observation in new.observations
    ):
        yield "no new run is of an agent that it changes"
    if any(setting.kind == "model" and not setting.subagents for setting in diff.settings):
        yield "the model changed too"
    calls_before, calls_after = base.totals.calls / len(base.runs), new.totals.calls / len(new.runs)
    if not diff.change.paired and _are_unlike(calls_before, calls_after):
        yield f"they did other tasks, of {calls_before:,.0f} against {calls_after:,.0f} calls a run"
    planned_usd = fraction(saved.totals.cost_usd, saved.totals.calls)
    base_usd = fraction(total_cost(base.runs), base.totals.calls)
    if _are_unlike(planned_usd, base_usd):
        yield f"it was made for runs that cost {dollars(planned_usd)} a call, and the base costs {dollars(base_usd)}"


def _are_unlike(one: float, other: float) -> bool:
    return max(one, other) > _UNLIKE * min(one, other)


def _notes(saved: SavedPlan, new: Side, diff: Diff) -> Iterator[str]:
    """Yield what else is in the measured change."""
    planned = set()
    for each in saved.plan.changes:
        planned |= {(each.kind, observation.harness) for observation in new.observations if governs(each, observation)}
    others = []
    for setting in diff.settings:
        kind = "tools" if setting.kind == "opening" else setting.kind
        if (kind, setting.harness) not in planned:
            others.append(setting.kind.replace("_", " "))
    if others:
        yield f"The measured change includes settings that the plan does not have: {', '.join(dict.fromkeys(others))}."
    if diff.success and diff.success.fell:
        yield "Success fell, so a saving may come from runs that gave up early."
    if not diff.change.paired:
        yield "The runs are not paired by task, so the measured change includes any change in the work."
