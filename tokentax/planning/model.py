"""The plan as plain data. It is the `plan` key of the JSON output, and what the other formats draw."""

from typing import Literal

from msgspec import Struct

from tokentax.harnesses import Setting, Value

NO_SETTING = "No setting for it is known"

Kind = Literal["rules", "compaction", "cache_lifetime", "tools", "result_cap", "clearing", "model"]
CACHE_ON = "on"
"""The value of the option that turns caching on."""


class Change(Struct, frozen=True, kw_only=True):
    """One change to one agent, with what it saves."""

    kind: Kind
    agent: str
    """An agent, or a harness if one settings file governs all of its agents."""
    value: Value
    """For rules, their ids."""
    summary: str
    usd: float
    """What it adds to the changes before it. Negative if it costs more."""
    marginal_usd: float | None = None
    """For one of a plan's changes, what the total loses if only this one is left out."""
    setting: Setting | None = None
    """None for rules, and where the harness has no setting."""
    target: str | None = None
    """For rules, the target that runs them."""
    break_even: float | None = None
    """For a cap or clearing, the share of results fetched again at which it stops paying."""
    more_compactions: int | None = None
    """For a threshold, how many more than were logged, over all runs. Negative for fewer."""


class Option(Change, frozen=True, kw_only=True):
    """A change that is priced, and not counted."""

    why: str
    bill_usd: float | None = None
    """For another model, the whole bill at its prices."""


class Assumption(Struct, frozen=True):
    """A figure that the replay needs and the edited run cannot show."""

    name: str
    agent: str
    value: float
    source: Literal["measured", "reference", "given"]
    summary: str


class Point(Struct, frozen=True):
    """What the runs would cost at one compaction threshold."""

    tokens: int
    cost_usd: float
    low_usd: float
    """The least, with re-orientation halved."""
    high_usd: float
    """The most, with re-orientation doubled."""
    compactions: int


class Curve(Struct, frozen=True):
    """An agent's cost against its compaction threshold, with nothing else changed."""

    agent: str
    logged_usd: float
    logged_compactions: int
    chosen_tokens: int | None
    points: tuple[Point, ...]
    """Lowest threshold first."""


class Plan(Struct, frozen=True):
    """The changes that cut the bill, replayed together."""

    usd: float = 0.0
    """The sum of the changes."""
    low_usd: float = 0.0
    high_usd: float = 0.0
    searched: bool = True
    """The changes were chosen on other tasks than they were scored on. If not, the user gave them."""
    changes: tuple[Change, ...] = ()
    """Largest saving first."""
    options: tuple[Option, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    curves: tuple[Curve, ...] = ()
    notes: tuple[str, ...] = ()
    """Why a lever was left alone, and what else a reader of these figures must know."""
