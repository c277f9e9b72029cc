"""Everything that a user can set about an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from tokentax.errors import TokentaxError
from tokentax.mine.thresholds import Thresholds
from tokentax.zones import Zone

if TYPE_CHECKING:
    from tokentax.ingest.selection import Selection

Globs = tuple[str, ...]


class Flag(NamedTuple):
    """How `--help` shows a setting. In `help`, `{default}` stands for the default."""

    group: str
    metavar: str | None
    help: str


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is a flag, a key of the settings file and an argument of `tokentax.analyze`."""

    model: Annotated[str | None, Flag("Prices", "NAME", "Reprice every call as this model.")] = None
    prices: Annotated[Path | None, Flag("Prices", "FILE", "Your own prices, laid over the bundled ones.")] = None

    task_from: Annotated[str | None, Flag("Input", "REGEX", "Take each run's task from its path.")] = None
    since: Annotated[str | None, Flag("Input", "WHEN", "Only calls from this date, time or age (7d) on.")] = None
    until: Annotated[str | None, Flag("Input", "WHEN", "Only calls up to this date, time or age.")] = None
    timezone: Annotated[
        str, Flag("Input", "ZONE", "The zone of days and dates: a name such as Europe/Paris, or local (default UTC).")
    ] = "UTC"
    project: Annotated[str | None, Flag("Input", "TEXT", "Only runs whose project or folder contains this.")] = None
    harness: Annotated[str | None, Flag("Input", "NAME", "Only runs of this harness.")] = None
    strict: Annotated[bool, Flag("Input", None, "Exit 2 if input is skipped or half understood.")] = False

    safe: Annotated[
        Globs, Flag("Effects", "TOOL", "Count rules that use this tool or command. Repeatable; takes globs.")
    ] = ()
    read: Annotated[Globs, Flag("Effects", "TOOL", "This tool or command only reads.")] = ()
    write: Annotated[Globs, Flag("Effects", "TOOL", "This tool or command changes something.")] = ()

    min_tasks: Annotated[int, Flag("Rules", "N", "Distinct tasks that a rule needs (default {default}).")] = (
        Thresholds.min_tasks
    )
    min_precision: Annotated[
        float, Flag("Rules", "P", "How often a likely rule must be right (default {default}).")
    ] = Thresholds.min_precision
    fixed_only: Annotated[bool, Flag("Rules", None, "Only rules whose action never varied.")] = False

    runs_per_day: Annotated[float | None, Flag("Report", "N", "Project daily and monthly dollars at this rate.")] = None
    cheap_model: Annotated[str | None, Flag("Report", "NAME", "Price short pick-one steps on this model.")] = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "Settings":
        """Make settings of what a user gave, where a path may be text, and globs any iterable or a single one."""
        values = dict(given)
        if values.get("prices") is not None:
            values["prices"] = Path(values["prices"])
        for name in ("safe", "read", "write"):
            globs = values.get(name, ())
            values[name] = (globs,) if isinstance(globs, str) else tuple(globs)
        return cls(**values)

    @cached_property
    def zone(self) -> Zone:
        return Zone.parse(self.timezone)

    def selection(self) -> "Selection | None":
        """Return the filters, if there are any. An age is measured from now."""
        filters = self.since, self.until, self.project, self.harness
        if all(text is None for text in filters):
            return None
        from tokentax.ingest.selection import Selection

        return Selection.parse(*filters, zone=self.zone)

    def __post_init__(self) -> None:
        _ = self.zone  # An unknown name fails here, where a settings file can be blamed for it.
        if self.min_tasks < 2:
            raise TokentaxError(f"--min-tasks must be at least 2, so that one can be held out, not {self.min_tasks}")
        if not 0.5 <= self.min_precision <= 1:
            raise TokentaxError(f"--min-precision must be between 0.5 and 1, not {self.min_precision:g}")
        if self.runs_per_day is not None and not (self.runs_per_day > 0 and isfinite(self.runs_per_day)):
            raise TokentaxError(f"--runs-per-day must be a number above 0, not {self.runs_per_day:g}")
