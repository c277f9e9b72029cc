"""Read the fields that logs put beside their messages: times, costs, labels, and JSON that is written as text."""

import json
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokentax.ingest.redaction import logged_id
from tokentax.providers.fields import dollars, first_of, name_in, number
from tokentax.table.records import Run

_RUN_IDS = ("run_id", "session_id", "conversation_id", "thread_id", "simulation_id")
_TASK_IDS = ("task_id", "instance_id", "problem_id", "case_id")
_VERDICTS = ("success", "resolved", "passed", "reward")
_NESTS = ("metadata", "meta", "info", "run_info", "reward_info")
_WORDS = {"true": True, "false": False}

unreadable_times: ContextVar[list[str]] = ContextVar("unreadable_times")
"""Set while a file is read. It gets the first text that `timestamp` could not read."""


class Labels(Struct, frozen=True, gc=False, array_like=True):
    """What a log says about the run that a record belongs to."""

    run_id: str | None = None
    task: str | None = None
    success: bool | None = None
    project: str | None = None

    def over(self, other: "Labels") -> "Labels":
        """Return these labels, with the other's where these have none."""
        success = other.success if self.success is None else self.success
        return Labels(self.run_id or other.run_id, self.task or other.task, success, self.project or other.project)


def with_labels(run: Run, labels: Labels) -> Run:
    """Return the run with the labels that it lacks. The last word on its outcome stands."""
    success = run.success if labels.success is None else labels.success
    return replace(run, task=run.task or labels.task, project=run.project or labels.project, success=success)


def labels_of(record: dict[str, Any]) -> Labels:
    """Return the labels at the top of a record, or else in its metadata."""
    fields = with_metadata(record)
    return Labels(
        logged_id(name_in(fields, *_RUN_IDS)),
        name_in(fields, *_TASK_IDS),
        _verdict(first_of(fields, *_VERDICTS)),
        name_in(fields, "project", "cwd"),
    )


def with_metadata(record: dict[str, Any]) -> dict[str, Any]:
    """Return the record, with the fields of its metadata objects beneath its own."""
    for name in _NESTS:
        nest = record.get(name)
        if isinstance(nest, dict):
            record = nest | record
    return record


def cost_in(fields: dict[str, Any], *names: str) -> float | None:
    """Return a logged cost in dollars, under one of the usual names or of these."""
    return dollars(first_of(fields, "cost_usd", "cost", *names))


def time_in(fields: dict[str, Any]) -> float | None:
    return timestamp(first_of(fields, "timestamp", "time", "ts", "created_at"))


def duration_in(fields: dict[str, Any]) -> float | None:
    seconds = _figure(first_of(fields, "duration_s", "latency_s", "latency_sec", "generation_time_seconds"))
    if seconds is None:
        milliseconds = _figure(first_of(fields, "duration_ms", "latency_ms"))
        if milliseconds is None:
            return None
        seconds = milliseconds / 1000
    return seconds if seconds >= 0 else None


def elapsed_s(start: float | None, end: float | None) -> float | None:
    """Return the seconds between two logged times. None if one is missing, or if they show no time passing."""
    return end - start if start and end and start < end else None


def text_or_none(value: object) -> str | None:
    """Return a logged name, id or path as text, or None if it is absent or empty."""
    return str(value) if value else None


def whole_number(value: object) -> int | None:
    """Return a logged integer, such as an exit code, or None if it is absent. Raises ValueError for a non-number."""
    found = number(value)
    return None if found is None else int(found)


def _figure(value: Any) -> float | None:
    """Return a number, or None for anything else. A home-made log may use a name in a way of its own."""
    try:
        return number(value)
    except ValueError:
        return None


def _verdict(value: Any) -> bool | None:
    """Return whether a run succeeded, from a flag or from a reward on which only full marks succeed."""
    if isinstance(value, bool):
        return value
    try:
        reward = number(value)
    except ValueError:
        return _WORDS.get(str(value).lower())
    return None if reward is None else reward > 1 - 1e-6


def timestamp(value: object) -> float | None:
    """Return seconds since the epoch, from ISO text (UTC if it has no zone) or from seconds down to nanoseconds."""
    if value is None:
        return None
    if isinstance(value, str) and (":" in value or not value.replace(".", "", 1).isdigit()):
        try:
            moment = datetime.fromisoformat(value.strip())
        except ValueError:
            examples = unreadable_times.get([])
            if value.strip() and not examples:
                examples.append(value[:40])
            return None
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=UTC)
        return moment.timestamp()
    try:
        seconds = number(value)
    except ValueError:
        return None
    if seconds is None or seconds <= 0:
        return None
    while seconds > 1e11:
        seconds /= 1000
    return seconds


def decoded(value: Any) -> Any:
    """Return the object or array that a string holds. Anything else, such as JSON that was cut short, as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def mapping(value: Any) -> dict[str, Any]:
    """Return an object that may be written as JSON text, or an empty one for anything else."""
    found = decoded(value)
    return found if isinstance(found, dict) else {}


def first(source: dict[str, Any], *names: str) -> Any:
    """Return the first of these fields that is neither null nor an empty string, as exporters write a missing one."""
    for name in names:
        value = source.get(name)
        if value is not None and value != "":
            return value
    return None


def present(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields that are not null."""
    return {name: value for name, value in fields.items() if value is not None}
