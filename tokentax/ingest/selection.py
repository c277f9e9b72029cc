"""Choose calls by time, project and harness."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from msgspec.structs import replace

from tokentax.errors import TokentaxError
from tokentax.ingest.dedupe import with_share_of_cost
from tokentax.table.records import Call, Diagnostic, Run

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

    @classmethod
    def parse(
        cls,
        since: str | None = None,
        until: str | None = None,
        project: str | None = None,
        harness: str | None = None,
        now: datetime | None = None,
    ) -> "Selection":
        """From the text of options. Dates and times with no zone are UTC, and a date for `until` includes that day."""
        now = now or datetime.now(UTC)
        start = None if since is None else _moment("--since", since, now, timedelta())
        end = None if until is None else _moment("--until", until, now, timedelta(days=1))
        if start is not None and end is not None and start >= end:
            raise TokentaxError(f"--since {since} is not before --until {until}")
        return cls(start, end, project, harness)


def _moment(option: str, text: str, now: datetime, into_day: timedelta) -> float:
    text = text.strip()
    if age := _AGE.fullmatch(text):
        return now.timestamp() - float(age[1]) * _UNIT_S[age[2].lower()]
    try:
        return (
            datetime.combine(date.fromisoformat(text), datetime.min.time(), UTC).timestamp() + into_day.total_seconds()
        )
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        examples = "a date (2026-03-01), a time (2026-03-01T09:30+01:00) or an age (30m, 12h, 7d, 2w)"
        raise TokentaxError(f"{option} {text!r} is not {examples}") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def select(runs: list[Run], selection: Selection, diagnostics: list[Diagnostic]) -> list[Run]:
    """The selected runs, each cut to the selected time. Raises TokentaxError if nothing is left."""
    if selection.harness is not None:
        runs = _of_harness(runs, selection.harness)
    if selection.project is not None:
        runs = _of_project(runs, selection.project)
    if selection.since is not None or selection.until is not None:
        runs = _of_period(runs, selection, diagnostics)
    return runs


def _of_harness(runs: list[Run], harness: str) -> list[Run]:
    """A harness that is named `format:agent` is also selected by its format."""

    def plain(name: str) -> str:
        return re.sub("[ _]", "-", name.casefold()) + ":"

    if chosen := [run for run in runs if plain(run.harness).startswith(plain(harness))]:
        return chosen
    raise TokentaxError(f"no run is from harness {harness!r}. Found: {_listed({run.harness for run in runs})}")


def _of_project(runs: list[Run], project: str) -> list[Run]:
    wanted = project.casefold().rstrip("/\\")
    inherited = {run.id: run.project for run in runs}
    if chosen := [
        run for run in runs if wanted in (run.project or inherited.get(run.parent_id or "") or "").casefold()
    ]:
        return chosen
    found = {run.project for run in runs if run.project}
    hint = f"Found: {_listed(found)}" if found else "These logs name no project"
    raise TokentaxError(f"no run is in a project that matches {project!r}. {hint}")


def _of_period(runs: list[Run], selection: Selection, diagnostics: list[Diagnostic]) -> list[Run]:
    since = float("-inf") if selection.since is None else selection.since
    until = float("inf") if selection.until is None else selection.until
    times = [call.time for run in runs for call in run.billed_calls() if call.time is not None]
    if not any(since <= time < until for time in times):
        hint = f"The calls run from {_day(min(times))} to {_day(max(times))}" if times else "These logs have no times"
        raise TokentaxError(f"no call is in the chosen period. {hint}")
    untimed: Counter[str] = Counter()
    chosen = []
    for run in runs:
        untimed.update(run.path for call in run.billed_calls() if call.time is None)
        part = replace(run, calls=_within(run.calls, since, until), side_calls=_within(run.side_calls, since, until))
        if part.calls or part.side_calls:
            chosen.append(with_share_of_cost(part, run))
    for path, count in untimed.items():
        calls = "1 call has" if count == 1 else f"{count:,} calls have"
        diagnostics.append(Diagnostic(path, None, f"left out of the chosen period: {calls} no time", "note"))
    return chosen


def _within(calls: tuple[Call, ...], since: float, until: float) -> tuple[Call, ...]:
    """Return the calls of the period, with a reset where some between two of them were left out."""
    kept: list[Call] = []
    after_gap = False
    for call in calls:
        if call.time is None or not since <= call.time < until:
            after_gap = bool(kept)
            continue
        kept.append(replace(call, reset=call.reset or "gap") if after_gap else call)
        after_gap = False
    return tuple(kept)


def _day(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).date().isoformat()


def _listed(names: set[str]) -> str:
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return ", ".join(sorted(names)[:20]) + more
