"""Put a comparison together: the figures, the gates, and how the sides differ."""

from collections.abc import Iterator

from msgspec.structs import replace

from tokentax.compare.change import causes_of, measure, pair
from tokentax.compare.gates import increase_gate, success_gate
from tokentax.compare.model import Change, Diff, Figures
from tokentax.compare.prediction import check_plan
from tokentax.compare.render import clear_fall
from tokentax.compare.rules import rule_changes, rule_notes
from tokentax.compare.settings import listed, setting_changes
from tokentax.compare.side import SavedPlan, Side, total_cost
from tokentax.compare.success import judged, measure_success
from tokentax.figures import counted, dollars
from tokentax.prices.names import name_key
from tokentax.report import phrases
from tokentax.report.limits import Limits
from tokentax.report.model import GateResult


def build_diff(base: Side, new: Side, limits: Limits, model: str | None = None, plan: SavedPlan | None = None) -> Diff:
    """Compare two sides, and hold the change against `plan`, or else against the base's own plan.

    `model` is the listed name of the model that the user asked both to be priced as.
    """
    pairing = pair(base.runs, new.runs)
    change = measure(pairing)
    diff = Diff(
        base=_figures(base),
        new=_figures(new),
        change=change,
        success=measure_success(base.runs, new.runs),
        gates=(),
        warnings=tuple(_pricing_warnings(base, new, model)),
        causes=causes_of(pairing, base, new),
        rules=tuple(rule_changes(base, new)),
        notes=tuple(_notes(base, new, change)),
        settings=tuple(setting_changes(base, new)),
    )
    gates = tuple(_gates(diff, base, new, limits))
    return replace(diff, gates=gates, plan=check_plan(plan, base, new, diff))


def _gates(diff: Diff, base: Side, new: Side, limits: Limits) -> Iterator[GateResult]:
    """Yield a verdict for each limit that is set. The one on cost never hides a clear fall in success."""
    small_samples = limits.gate_small_samples
    if limits.fail_on_increase is not None:
        gate = increase_gate(diff.change, limits.fail_on_increase, small_samples, diff.causes, not diff.warnings)
        if fall := clear_fall(diff):
            gate = replace(gate, message=f"{gate.message} This gate judges only the cost, and {fall}.")
        yield gate
    if limits.fail_on_success_drop is not None:
        yield success_gate(diff.success, base.runs, new.runs, limits.fail_on_success_drop, small_samples)


def _figures(side: Side) -> Figures:
    totals, runs = side.totals, len(side.runs)
    with_outcome = judged(side.runs)
    successes = sum(bool(run.success) for run in with_outcome)
    per_run = per_success = None
    if phrases.is_priced(totals):
        per_run = total_cost(side.runs) / runs
        per_success = _ratio(total_cost(with_outcome), successes)
    return Figures(
        runs=runs,
        success_rate=_ratio(successes, len(with_outcome)),
        cost_per_run_usd=per_run,
        cost_per_success_usd=per_success,
        model_calls_per_run=totals.calls / runs,
        tool_calls_per_run=totals.tool_calls / runs,
        tokens_per_tool_call=_ratio(sum(tool.result_tokens for tool in side.tools), totals.tool_calls),
        cache_hit_rate=_ratio(totals.cache_read_tokens, totals.input_tokens),
        reread_share=_ratio(totals.reread_tokens, totals.input_tokens + totals.output_tokens),
    )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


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
        if side.inputs.misread:
            yield f"Some input in {name} was not understood, so its total is wrong. `tokentax analyze` says where."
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
    yield from rule_notes(base, new)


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
    logged = len(judged(side.runs))
    if 0 < logged < len(side.runs):
        yield f"Success is logged for {logged:,} of {len(side.runs):,} runs in {name}, and counted over those."


def _named(base: Side, new: Side) -> tuple[tuple[str, Side], ...]:
    return ("the base", base), ("the new runs", new)


def _models(side: Side) -> str:
    return listed(side.models, 2) or "none"
