"""Everything that a user can set about an analysis."""

from dataclasses import dataclass
from math import isfinite
from pathlib import Path

from tokentax.errors import TokentaxError
from tokentax.mine.thresholds import Thresholds


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str | None = None
    prices: Path | None = None
    safe: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    task_from: str | None = None
    min_tasks: int = Thresholds.min_tasks
    min_precision: float = Thresholds.min_precision
    fixed_only: bool = False
    cheap_model: str | None = None
    runs_per_day: float | None = None
    since: str | None = None
    until: str | None = None
    project: str | None = None
    harness: str | None = None
    strict: bool = False

    def __post_init__(self) -> None:
        if self.min_tasks < 2:
            raise TokentaxError(f"--min-tasks must be at least 2, so that one can be held out, not {self.min_tasks}")
        if not 0.5 <= self.min_precision <= 1:
            raise TokentaxError(f"--min-precision must be between 0.5 and 1, not {self.min_precision:g}")
        if self.runs_per_day is not None and not (self.runs_per_day > 0 and isfinite(self.runs_per_day)):
            raise TokentaxError(f"--runs-per-day must be a number above 0, not {self.runs_per_day:g}")
