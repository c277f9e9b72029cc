"""Choose calls by time, project and harness."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from msgspec.structs import replace

from tokentax.errors import TokentaxError
from tokentax.figures import first_few
from tokentax.ingest.dedupe import with_share_of_cost
from tokentax.table.projects import Projects
from tokentax.table.records import Call, Diagnostic, Run
from tokentax.zones import Zone

_AGE = re.compile(r"(\d+(?:\.\d+)?) ?([mhdw])", re.IGNORECASE)
_UNIT_S = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}


@dataclass(frozen=True)
class Selection:
    """Which calls to keep. Times are seconds since the epoch."""

    since: float | None = None
    until: float | None = None
    """The first moment that is left out."""
    project: str | None = None
    """Part of the project's name or path, in any case."""
    harness: str | None = None
    zone: Zone = field(default_factory=Zone)

    @classmethod
    def parse(
        cls,
        since: str | None = None,
        until: str | None = None,
        project: str | None = None,
        harness: str | None = None,
        now: datetime | None = None,
        zone: Zone | None = None,
    ) -> "Selection":
        """Parse the options' text. A date or time with no zone is in `zone`. A date for `until` includes that day."""
        now = now or datetime.now(UTC)
        zone = zone or Zone()
        start = _moment("--since", since, now, zone, days_on=0)
        end = _moment("--until", until, now, zone, days_on=1)
        if start is not None and end is not None and start >= end:
            raise TokentaxError(f"--since {since} is not before --until {until}")
        return cls(start, end, project, harness, zone)

    def covers(self, time: float | None) -> bool:
        """Return whether a time is known and lies in the period."""
        if time is None or (self.since is not None and time < self.since):
            return False
        return self.until is None or time < self.until


def _moment(option: str, text: str | None, now: datetime, zone: Zone, days_on: int) -> float | None:
    """Return the time that an age, a date or a time stands for. A date means the midnight so many days on."""
    if text is None:
        return None
    text = text.strip()
    age = _AGE.fullmatch(text)
    if age:
        return now.timestamp() - float(age[1]) * _UNIT_S[age[2].lower()]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        examples = "a date (2026-03-01), a time (2026-03-01T09:30+01:00) or an age (30m, 12h, 7d, 2w)"
        raise TokentaxError(f"{option} {text!r} is not {examples}") from None
    try:
        return zone.seconds(moment + timedelta(days=days_on) if _is_date(text) else moment)
    except (OverflowError, ValueError, OSError):  # The ends of the calendar, where no call is.
        return math.inf if moment.year > now.year else -math.inf


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True


def select(runs: list[Run], selection: Selection, diagnostics: list[Diagnostic]) -> list[Run]:
    """Return the selected runs, each cut to the selected time. Raises TokentaxError if nothing is left."""
    all_runs = runs
    if selection.harness is not None:
        runs = _of_harness(runs, selection.harness)
    if selection.project is not None:
        runs = _of_project(runs, selection.project, Projects(all_runs))
    if selection.since is not None or selection.until is not None:
        runs = _of_period(runs, selection, diagnostics)
    return runs


def _of_harness(runs: list[Run], harness: str) -> list[Run]:
    """Return the runs of a harness. One that is named `format:agent` is also selected by its format."""

    def plain(name: str) -> str:
        return re.sub("[ _]", "-", name.casefold()) + ":"

    chosen = [run for run in runs if plain(run.harness).startswith(plain(harness))]
    if not chosen:
        raise TokentaxError(f"no run is from harness {harness!r}. Found: {_listed({run.harness for run in runs})}")
    return chosen


def _of_project(runs: list[Run], project: str, projects: Projects) -> list[Run]:
    """Return the runs that have the text in their project's name, or in their folder or else their parent's."""

    def plain(name: str | None) -> str:
        return (name or "").casefold().replace("\\", "/")

    wanted = plain(project).rstrip("/")
    folders = {run.id: run.project for run in runs}
    chosen = []
    for run in runs:
        folder = run.project or folders.get(run.parent_id or "")
        if wanted in plain(folder) or wanted in plain(projects.of(run)):
            chosen.append(run)
    if not chosen:
        names = set(filter(None, map(projects.of, runs)))
        hint = f"Found: {_listed(names)}" if names else "These logs name no project"
        raise TokentaxError(f"no run is in a project that matches {project!r}. {hint}")
    return chosen


def _of_period(runs: list[Run], selection: Selection, diagnostics: list[Diagnostic]) -> list[Run]:
    """Return what the runs have within the period, and note the calls that have no time."""
    untimed: Counter[str] = Counter()
    chosen = []
    for run in runs:
        untimed.update(run.path for call in run.billed_calls() if call.time is None)
        part = replace(run, calls=_within(run.calls, selection), side_calls=_within(run.side_calls, selection))
        if part.calls or part.side_calls:
            chosen.append(with_share_of_cost(part, run))
    if not chosen:
        raise TokentaxError(f"no call is in the chosen period. {_period_of(runs, selection.zone)}")
    for path, count in untimed.items():
        calls = "1 call has" if count == 1 else f"{count:,} calls have"
        diagnostics.append(Diagnostic(path, None, f"left out of the chosen period: {calls} no time", "note"))
    return chosen


def _within(calls: tuple[Call, ...], selection: Selection) -> tuple[Call, ...]:
    """Return the calls of the period, with a reset where some between two of them were left out."""
    kept: list[Call] = []
    after_gap = False
    for call in calls:
        if not selection.covers(call.time):
            after_gap = bool(kept)
            continue
        kept.append(replace(call, reset=call.reset or "gap") if after_gap else call)
        after_gap = False
    return tuple(kept)


def _period_of(runs: list[Run], zone: Zone) -> str:
    times: list[float] = []
    for run in runs:
        times += [call.time for call in run.billed_calls() if call.time is not None]
    if not times:
        return "These logs have no times"
    return f"The calls run from {zone.day(min(times))} to {zone.day(max(times))} ({zone.name})"


def _listed(names: set[str]) -> str:
    return first_few(sorted(names), 20)
