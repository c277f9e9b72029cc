"""Put a comparison together: the figures, the gate, the rules that came and went, and how the sides differ."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tokentax.compare.change import MIN_UNITS, causes_of, measure, pair
from tokentax.compare.model import Cause, Change, Diff, Figures, RuleChange
from tokentax.compare.prediction import check_plan
from tokentax.compare.render import interval_text, signed_dollars, signed_share
from tokentax.compare.settings import setting_changes
from tokentax.compare.side import SavedPlan, Side, SideRule, SideRun, total_cost
from tokentax.figures import counted, dollars
from tokentax.mine.findings import REMAINDER
from tokentax.prices.book import name_key
from tokentax.report import phrases
from tokentax.report.gates import exceeds, percent
from tokentax.report.limits import Limits
from tokentax.report.model import GateResult

_GATE = "fail-on-increase"


def build_diff(base: Side, new: Side, limits: Limits, model: str | None = None, plan: SavedPlan | None = None) -> Diff:
    """Compare two sides, and hold the change against `plan`, or else against the base's own plan.

    `model` is the listed name of the model that the user asked both to be priced as.
    """
    pairing = pair(base.runs, new.runs)
    change = measure(pairing)
    causes = causes_of(pairing, base, new)
    warnings = tuple(_pricing_warnings(base, new, model))
    gates = []
    if limits.fail_on_increase is not None:
        gates.append(increase_gate(change, limits.fail_on_increase, limits.gate_small_samples, causes, not warnings))
    diff = Diff(
        base=_figures(base),
        new=_figures(new),
        change=change,
        gates=tuple(gates),
        warnings=warnings,
        causes=causes,
        rules=tuple(rule_changes(base, new)),
        notes=tuple(_notes(base, new, change)),
        settings=tuple(setting_changes(base, new)),
    )
    return replace(diff, plan=check_plan(plan, base, new, diff))


def increase_gate(
    change: Change, limit: float, small_samples: bool = False, causes: Sequence[Cause] = (), comparable: bool = True
) -> GateResult:
    """Fail if the rise is over the limit and its interval lies above zero, or if there is no figure to trust."""
    rise, interval = change.relative, change.interval
    if not comparable or rise is None:
        cause = "a side cost nothing" if comparable else "the sides are not priced fully and alike"
        return GateResult(_GATE, "failed", limit, None, f"The change cannot be judged, since {cause}.")
    figure = f"The cost per run changed by {signed_share(rise)}"
    if interval is None and not small_samples:
        message = (
            f"{figure}, but there are too few runs to tell that from noise, so nothing was decided. It takes "
            f"{MIN_UNITS} tasks, or {MIN_UNITS} runs with every task tried twice, on each side. "
            "`--gate-small-samples` gates on the plain figure."
        )
        return GateResult(_GATE, "undecided", limit, rise, message)
    if interval:
        figure += f" ({interval_text(interval)})"
    else:
        figure += " (the plain figure, with too few runs for an interval)"
    if not exceeds(rise, limit):
        return GateResult(_GATE, "passed", limit, rise, f"{figure}, within the limit of {percent(limit)}.")
    if interval and not exceeds(interval[0], 0):
        message = f"{figure}. That is over the limit of {percent(limit)}, but may be noise. More runs would tell."
        return GateResult(_GATE, "undecided", limit, rise, message)
    message = (
        f"{figure}, {(rise - limit) * 100:,.1f} points over the limit of {percent(limit)}.{_where_to_look(causes)}"
    )
    return GateResult(_GATE, "failed", limit, rise, message)


def _where_to_look(causes: Sequence[Cause]) -> str:
    if not causes:
        return ""
    top = max(causes, key=lambda cause: cause.usd_per_run)
    name = f"`{top.name}`" if top.kind == "step" else top.name
    return f" Look first at {name} ({signed_dollars(top.usd_per_run)} a run)."


def _figures(side: Side) -> Figures:
    totals, runs = side.totals, len(side.runs)
    judged = _judged(side)
    successes = sum(bool(run.success) for run in judged)
    per_run = per_success = None
    if totals.unpriced_calls < totals.calls:
        per_run = total_cost(side.runs) / runs
        per_success = _ratio(total_cost(judged), successes)
    return Figures(
        runs=runs,
        success_rate=_ratio(successes, len(judged)),
        cost_per_run_usd=per_run,
        cost_per_success_usd=per_success,
        model_calls_per_run=totals.calls / runs,
        tool_calls_per_run=totals.tool_calls / runs,
        tokens_per_tool_call=_ratio(sum(tool.result_tokens for tool in side.tools), totals.tool_calls),
        cache_hit_rate=_ratio(totals.cache_read_tokens, totals.input_tokens),
        reread_share=_ratio(totals.reread_tokens, totals.input_tokens + totals.output_tokens),
    )


def _judged(side: Side) -> list[SideRun]:
    return [run for run in side.runs if run.success is not None]


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def rule_changes(base: Side, new: Side) -> list[RuleChange]:
    """Return new rules, those that are gone, and then variants; none if a side had too few runs to show its rules."""
    if not (_was_mined(base) and _was_mined(new)):
        return []
    before, after = _rules_by_id(base), _rules_by_id(new)
    changes, variants = [], []
    for rule in after.values():
        if rule.id in before:
            continue
        usd_per_run = rule.savings.usd / len(new.runs)
        if _is_variant(rule, before):
            variants.append(RuleChange(rule.id, "variant", rule.summary, usd_per_run))
        else:
            changes.append(RuleChange(rule.id, "new", rule.summary, usd_per_run))
    for rule in before.values():
        if rule.id not in after and not _is_variant(rule, after):
            changes.append(RuleChange(rule.id, "gone", rule.summary, rule.savings.usd / len(base.runs)))
    return changes + variants


def _was_mined(side: Side) -> bool:
    return any(not agent.runs_needed for agent in side.agents)


def _rules_by_id(side: Side) -> dict[str, SideRule]:
    return {rule.id: rule for rule in side.rules if rule.kind != REMAINDER}


def _is_variant(rule: SideRule, others: dict[str, SideRule]) -> bool:
    """Tell whether related rules of the other side make the same tool calls.

    Another sample of the same agent often picks another guard or trigger, or cuts a chain elsewhere.
    """
    covered: set[str] = set()
    for other in others.values():
        if other.tools == rule.tools or other.after & rule.after:
            covered |= other.tools
    return rule.tools <= covered


def _pricing_warnings(base: Side, new: Side, model: str | None) -> Iterator[str]:
    """Yield the reasons why the dollars cannot be compared."""
    differing = [name for name in sorted(base.rates) if _rates_differ(base.rates[name], new.rates.get(name, {}))]
    if _repriced_as(base) != _repriced_as(new):
        yield (
            f"The sides are priced differently: the base {_pricing(base)}, and the new runs {_pricing(new)}. "
            "A saved report cannot be repriced, so use the same `--model` for both."
        )
    elif model is not None and _repriced_as(base) != name_key(model):
        yield f"Both saved reports are priced {_pricing(base)}, and `--model {model}` cannot reprice them."
    elif differing:
        yield (
            f"The sides used different prices for `{differing[0]}`. "
            "Save the report again with the same `--prices` and the same release, or compare the traces."
        )
    for name, side in _named(base, new):
        if side.totals.unpriced_calls:
            calls = f"{side.totals.unpriced_calls:,} of {counted(side.totals.calls, 'call')}"
            yield f"There is no price for {calls} in {name}. Give one with `--prices FILE` or `--model`."


def _repriced_as(side: Side) -> str | None:
    """Return the key of the model that a side was repriced as.

    A repriced report has one model's rates, under the listed name, however `--model` spelled it.
    """
    return side.repriced_as and name_key(next(iter(side.rates), side.repriced_as))


def _pricing(side: Side) -> str:
    return f"as `{side.repriced_as}`" if side.repriced_as else "as logged"


def _rates_differ(before: dict[str, float], after: dict[str, float]) -> bool:
    return any(after.get(kind, rate) != rate for kind, rate in before.items())


def _notes(base: Side, new: Side, change: Change) -> Iterator[str]:
    """Yield the ways in which the sides differ that the agent did not cause."""
    yield from _pairing_notes(base, new, change)
    if set(base.models) != set(new.models):
        yield f"The logged models differ: {_models(base)} in the base, and {_models(new)} in the new runs."
    for name, side in _named(base, new):
        yield from _input_notes(name, side)
    if not (_was_mined(base) and _was_mined(new)):
        yield "Rules are not compared, since a side has too few runs to look for them."


def _pairing_notes(base: Side, new: Side, change: Change) -> Iterator[str]:
    if not change.paired:
        few = f"Only {counted(change.shared_tasks, 'task')}" if change.shared_tasks else "No task"
        yield (
            f"{few} ran on both sides, so runs are not paired and a different mix of tasks would show as a change. "
            "If the paths name the tasks, use `--task-from`."
        )
        return
    shared = {run.task for run in base.runs} & {run.task for run in new.runs}
    shared.discard(None)
    for name, side in _named(base, new):
        costs = [run.cost_usd for run in side.runs if run.task not in shared]
        if costs:
            left_out = f"{counted(len(costs), 'run')} in {name} ({dollars(sum(costs) / len(costs))} a run)"
            yield f"The change leaves out {left_out} with no matching task on the other side."
    has_repeated_tries = max(change.base_runs, change.new_runs) > change.shared_tasks
    if has_repeated_tries and change.shared_tasks > 1:
        yield "Each task counts once in the change, at the mean of its tries."


def _input_notes(name: str, side: Side) -> Iterator[str]:
    skipped = phrases.skipped(side.inputs.skipped_records, side.inputs.skipped_files)
    if skipped:
        yield f"Skipped {skipped} in {name}, so the cost may be too low."
    if side.totals.estimated_calls:
        yield f"Usage is estimated for {counted(side.totals.estimated_calls, 'call')} in {name}."
    judged = len(_judged(side))
    if 0 < judged < len(side.runs):
        yield f"Success is logged for {judged:,} of {len(side.runs):,} runs in {name}, and counted over those."


def _named(base: Side, new: Side) -> tuple[tuple[str, Side], ...]:
    return ("the base", base), ("the new runs", new)


def _models(side: Side) -> str:
    listed = ", ".join(f"`{name}`" for name in side.models[:2]) or "none"
    if len(side.models) > 2:
        return f"{listed} and {len(side.models) - 2} more"
    return listed
