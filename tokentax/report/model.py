"""The report as plain data. It is the JSON output, and what the other formats draw."""

from typing import Literal

from msgspec import Struct, field

from tokentax.analysis.headline import Interval, Projection
from tokentax.analysis.omitted import Omitted
from tokentax.analysis.totals import Totals
from tokentax.engine.rules import Effect
from tokentax.planning.model import Plan
from tokentax.profile.groups import Group
from tokentax.profile.tree import Node
from tokentax.replay import Savings
from tokentax.report.deployed import DeployedRule
from tokentax.report.observations import Observation
from tokentax.rules.describe import Shape
from tokentax.table.records import Diagnostic

SCHEMA_VERSION = 1


class HeldOut(Struct, frozen=True):
    fired: int
    """Turns of actions, or single fetches for a prefetch rule."""
    hits: int
    lower_bound: float
    """The hit rate's one-sided 95% lower bound."""


class Answers(Struct, frozen=True):
    """Whether a rule can be trusted, in plain words."""

    clear_signal: str
    always_the_same: str
    cheap_to_undo: str


class RuleRow(Struct, frozen=True):
    """A rule, or the one `remainder` row, which is never a gain."""

    id: str
    kind: Literal["fixed", "likely", "prefetch", "remainder"]
    summary: str
    effect: Effect
    counted: bool
    tasks: int
    held_out: HeldOut
    savings: Savings
    model_seconds: float | None = None
    shape: Shape | None = None
    agent: str | None = None
    answers: Answers | None = None
    warnings: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """The steps that trigger it."""
    tools: tuple[str, ...] = ()
    """The steps that it makes."""
    effect_guessed: bool = False
    """It is taken for harmless only because of a tool's name."""
    why: str | None = None
    """Why a mined rule is not counted."""


class Place(Struct, frozen=True):
    run: str
    call: int
    """Counted from 1."""
    path: str
    line: int | None
    note: str


class AdviceRow(Struct, frozen=True):
    kind: str
    summary: str
    calls: int
    usd: float
    """An upper bound. Never add it to the savings or to other advice."""
    fix: str
    overlaps: tuple[str, ...]
    evidence: tuple[Place, ...]


class AgentRow(Struct, frozen=True):
    name: str
    runs: int
    tasks: int
    cost_usd: float
    validation: Literal["task", "run", "none"]
    runs_needed: int
    """How many more runs it would take to look for rules."""
    sampled_calls: int | None
    """How many calls rules were learned from, if not all."""
    savings: Savings
    path: str
    """Where one of its runs is."""


class Slice(Struct, frozen=True):
    """A `Group` under the names of the first release."""

    key: str
    runs: int
    calls: int
    input_tokens: int
    output_tokens: int
    cost_usd: float


class Inputs(Struct, frozen=True):
    files: int
    skipped_records: int
    skipped_files: int
    unrelated_files: int
    duplicate_calls: int
    misread: int = 0
    """Places where usage, tool calls or replies were not understood. If there are any, the total is wrong."""


class RunRow(Struct, frozen=True):
    """A run that a person or a job started, with its subagents."""

    id: str
    task: str | None
    success: bool | None
    calls: int
    cost_usd: float
    opening_usd: float
    """Spent on sending the first prompt, with its instructions and tool definitions, on every call."""
    opening_reread_usd: float
    """The part of that which was spent after the first call."""
    step_usd: dict[str, float]
    """The rest, as `diff` blames it on steps: the calls that chose each, and its results. It is not a step's cost."""
    step_calls: dict[str, float]
    """Model calls by the step that they chose. Parallel steps share their call."""


class ToolRow(Struct, frozen=True):
    """A tool, or a shell command such as `$ make test`."""

    name: str
    calls: int
    result_tokens: int
    usd: float | None = None
    """The step's cost: what its results cost, first and re-read. None in a report that was saved without it."""


class GateResult(Struct, frozen=True):
    """The verdict of one gate. Only `failed` changes the exit code."""

    name: str
    status: Literal["passed", "failed", "undecided"]
    limit: float
    value: float | None
    """None if the figure cannot be trusted, which fails the gate."""
    message: str


class Report(Struct, frozen=True, kw_only=True):
    schema_version: int = SCHEMA_VERSION
    totals: Totals
    omitted: Omitted | None = None
    """Never part of `totals`. None in a report that was saved without it."""
    plan: Plan = field(default_factory=Plan)
    """Absent from a report that was saved without one."""
    savings: Savings
    """Held out, net of misfires, from counted rules only."""
    no_rules: str | None = None
    """Why no rule is counted, if none is."""
    savings_interval: Interval | None
    ceiling: Savings
    projection: Projection | None
    """Before and after `savings`."""
    plan_projection: Projection | None = None
    """Before and after the plan."""
    rules: tuple[RuleRow, ...]
    advice: tuple[AdviceRow, ...]
    agents: tuple[AgentRow, ...]
    models: tuple[str, ...]
    """As logged, dearest first."""
    repriced_as: str | None
    subscriptions: tuple[str, ...] = ()
    """The harnesses that were seen and can be paid for by the month."""
    groups: dict[str, tuple[Group, ...]] = {}
    """For each key of `--by`, rows that add up to the bill."""
    timezone: str = "UTC"
    """The zone that days are in."""
    breakdowns: dict[str, tuple[Slice, ...]]
    inputs: Inputs
    notes: tuple[str, ...]
    """What a reader needs to know to trust the figures."""
    diagnostics: tuple[Diagnostic, ...]
    gates: tuple[GateResult, ...] = ()
    rates: dict[str, dict[str, float]]
    """By model, its standard list prices in dollars per million tokens."""
    tools: tuple[ToolRow, ...]
    runs: tuple[RunRow, ...]
    observations: tuple[Observation, ...] = ()
    deployed: tuple[DeployedRule, ...] = ()


class PlanReport(Struct, frozen=True, kw_only=True):
    """The output of `tokentax plan`. Its fields mean what they do in a `Report`."""

    schema_version: int = SCHEMA_VERSION
    totals: Totals
    omitted: Omitted | None = None
    plan: Plan
    plan_projection: Projection | None = None
    rules: tuple[RuleRow, ...] = ()
    """Only those that the plan names."""
    models: tuple[str, ...] = ()
    repriced_as: str | None = None
    subscriptions: tuple[str, ...] = ()
    inputs: Inputs
    notes: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()


class ProfileReport(Struct, frozen=True, kw_only=True):
    """The output of `tokentax profile`. Its other fields mean what they do in a `Report`."""

    schema_version: int = SCHEMA_VERSION
    totals: Totals
    omitted: Omitted
    tree: Node
    groups: dict[str, tuple[Group, ...]]
    timezone: str = "UTC"
    models: tuple[str, ...]
    repriced_as: str | None
    inputs: Inputs
    notes: tuple[str, ...]
    diagnostics: tuple[Diagnostic, ...]


AnyReport = Report | PlanReport
"""A report that has a plan."""
BillReport = AnyReport | ProfileReport
