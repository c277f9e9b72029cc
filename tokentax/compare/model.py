"""A comparison as plain data. It is the JSON output of `diff`, and what the other formats draw."""

from typing import Literal

from msgspec import Struct

from tokentax.report.model import GateResult

DIFF_VERSION = 1

SettingKind = Literal["compaction", "cache_lifetime", "tools", "opening", "result_cap", "model"]
Seen = int | tuple[str, ...] | None
"""A size in tokens, or the names of lifetimes, models or the tools that only this side has. None for no threshold."""
Sighting = Literal["seen", "absent", "unknown"]
Verdict = Literal["agrees", "better", "worse", "too_few", "too_different", "not_applied"]
"""How the measured interval stands to the range of a plan's prediction.

`better` and `worse`: it lies wholly below or above it. A clear rise where a saving was predicted is `worse` too.
`too_few`: there is no interval, or it holds both the prediction and no change at all.
`too_different`: the prices, the model, the agents or the size of the work differ.
`not_applied`: no change is seen, and one is absent.
"""


class Figures(Struct, frozen=True):
    """All the runs of one side. A figure that the logs do not give is None."""

    runs: int
    success_rate: float | None
    cost_per_run_usd: float | None
    cost_per_success_usd: float | None
    model_calls_per_run: float
    tool_calls_per_run: float
    tokens_per_tool_call: float | None
    cache_hit_rate: float | None
    reread_share: float | None


class Change(Struct, frozen=True):
    """The change in cost per run. If it is paired, it covers the shared tasks only, and weighs each alike."""

    paired: bool
    shared_tasks: int
    base_runs: int
    new_runs: int
    base_usd: float
    new_usd: float
    relative: float | None
    """0.25 is a rise of a quarter. None if a side cost nothing."""
    interval: tuple[float, float] | None
    """The 95% interval of `relative`. None with too few runs."""
    resampled: Literal["tasks", "runs"] | None


class SuccessChange(Struct, frozen=True):
    """The change in the success rate, over the runs with a logged outcome. They are paired as in `Change`."""

    paired: bool
    shared_tasks: int
    base_runs: int
    new_runs: int
    base_rate: float
    new_rate: float
    difference: float
    """-0.25 is a fall of 25 points."""
    interval: tuple[float, float] | None
    """The 95% interval of `difference`. None with too few runs."""
    fell: bool
    """The interval lies below zero."""


class Cause(Struct, frozen=True):
    """One part of the change in cost per run. The parts add up to the whole."""

    kind: Literal["step", "opening", "other"]
    name: str
    usd_per_run: float
    model_calls_per_run: tuple[float, float] | None = None
    """Base and new."""
    tokens_per_result: tuple[float | None, float | None] = (None, None)


class RuleChange(Struct, frozen=True):
    id: str
    status: Literal["new", "gone", "variant", "deployed"]
    """A `variant` is a new id for steps that a rule of the base made too, under another guard or in another chain."""
    summary: str
    usd_per_run: float
    """For a `deployed` rule, what it was worth in the base, or 0 if it was not found there."""
    made: int = 0
    """The tool calls that it made in the new runs."""


class SettingChange(Struct, frozen=True):
    """A setting that the runs show to have changed."""

    kind: SettingKind
    harness: str
    subagents: bool
    summary: str
    base: Seen
    new: Seen


class PlannedChange(Struct, frozen=True):
    """A change of the plan, and what the new runs show of it."""

    kind: str
    agent: str
    summary: str
    usd: float
    """What the plan said that it saves, on the plan's own runs."""
    status: Sighting
    """`absent` if the runs show that it is not in force, and `unknown` if they cannot show either."""
    evidence: str


class Prediction(Struct, frozen=True):
    """A predicted change in cost, signed like `Change.relative`: -0.25 is a saving of a quarter."""

    relative: float
    range: tuple[float, float]


class PlanCheck(Struct, frozen=True):
    """A plan's prediction, held against the measured change."""

    given: bool
    """The user named the plan. If not, it is the base's own."""
    verdict: Verdict
    summary: str
    predicted: Prediction
    expected: Prediction
    """The prediction without the absent changes. The verdict is on this."""
    changes: tuple[PlannedChange, ...]
    notes: tuple[str, ...]


class Diff(Struct, frozen=True, kw_only=True):
    schema_version: int = DIFF_VERSION
    base: Figures
    new: Figures
    change: Change
    success: SuccessChange | None = None
    """None if a side logs no outcome."""
    gates: tuple[GateResult, ...]
    warnings: tuple[str, ...]
    """Why the dollars of the two sides cannot be compared. Any of these fails a gate."""
    causes: tuple[Cause, ...]
    rules: tuple[RuleChange, ...]
    notes: tuple[str, ...]
    settings: tuple[SettingChange, ...] = ()
    plan: PlanCheck | None = None
    """None if no plan was given and the base has none with a change."""
