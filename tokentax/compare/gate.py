"""The gate on a rise in cost per run."""

from collections.abc import Sequence

from tokentax.compare.change import MIN_UNITS
from tokentax.compare.model import Cause, Change
from tokentax.compare.render import interval_text, signed_dollars, signed_share
from tokentax.report.gates import exceeds, percent
from tokentax.report.model import GateResult

_NAME = "fail-on-increase"


def increase_gate(
    change: Change, limit: float, small_samples: bool = False, causes: Sequence[Cause] = (), comparable: bool = True
) -> GateResult:
    """Fail if the rise is over the limit and its interval lies above zero, or if there is no figure to trust."""
    rise, interval = change.relative, change.interval
    if not comparable or rise is None:
        cause = "a side cost nothing" if comparable else "the sides are not priced fully and alike"
        return GateResult(_NAME, "failed", limit, None, f"The change cannot be judged, since {cause}.")
    figure = f"The cost per run changed by {signed_share(rise)}"
    if interval is None and not small_samples:
        message = (
            f"{figure}, but there are too few runs to tell that from noise, so nothing was decided. It takes "
            f"{MIN_UNITS} tasks, or {MIN_UNITS} runs with every task tried twice, on each side. "
            "`--gate-small-samples` gates on the plain figure."
        )
        return GateResult(_NAME, "undecided", limit, rise, message)
    if interval:
        figure += f" ({interval_text(interval)})"
    else:
        figure += " (the plain figure, with too few runs for an interval)"
    if not exceeds(rise, limit):
        return GateResult(_NAME, "passed", limit, rise, f"{figure}, within the limit of {percent(limit)}.")
    if interval and not exceeds(interval[0], 0):
        message = f"{figure}. That is over the limit of {percent(limit)}, but may be noise. More runs would tell."
        return GateResult(_NAME, "undecided", limit, rise, message)
    message = (
        f"{figure}, {(rise - limit) * 100:,.1f} points over the limit of {percent(limit)}.{_where_to_look(causes)}"
    )
    return GateResult(_NAME, "failed", limit, rise, message)


def _where_to_look(causes: Sequence[Cause]) -> str:
    if not causes:
        return ""
    top = max(causes, key=lambda cause: cause.usd_per_run)
    name = f"`{top.name}`" if top.kind == "step" else top.name
    return f" Look first at {name} ({signed_dollars(top.usd_per_run)} a run)."
