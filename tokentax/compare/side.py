"""One side of a comparison: the part of a JSON report that `diff` reads, and of a saved plan.

This is a stored format. Every later release must open a version-1 report, so these types are kept apart from the
report's own: a field that is added here needs a default, and keys that are not named here are ignored.
"""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from math import fsum
from pathlib import Path
from typing import IO, Annotated, Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import msgspec
from msgspec import Meta, Struct

from tokentax.errors import TokentaxError, os_cause
from tokentax.masking import printable
from tokentax.report.as_json import to_data
from tokentax.report.model import SCHEMA_VERSION, Report

_HEAD_BYTES = 1024
_MAX_BYTES = 1 << 30
_OPENING = re.compile(r'\s*\{\s*(?:"schema_version"\s*:\s*\d+\s*,\s*"(?!run_id")|"advice"\s*:\s*\[)')
"""A report as tokentax writes it, or with its keys sorted. A call table has a version too, and then `run_id`."""
_SAVE_A_PLAN = "Save one with `tokentax plan PATH... -o DIR`, or with `--format json`."

_HUGE = 10**15
_Count = Annotated[int, Meta(ge=0, le=_HUGE)]
_Amount = Annotated[float, Meta(ge=-_HUGE, le=_HUGE)]


class SideTotals(Struct, frozen=True):
    calls: _Count
    tool_calls: _Count
    input_tokens: _Count
    output_tokens: _Count
    cache_read_tokens: _Count
    reread_tokens: _Count
    unpriced_calls: _Count
    estimated_calls: _Count
    local_calls: _Count = 0


class SideRun(Struct, frozen=True):
    task: str | None
    success: bool | None
    calls: _Count
    cost_usd: Annotated[float, Meta(ge=0, le=_HUGE)]
    opening_usd: _Amount
    opening_reread_usd: _Amount
    step_usd: dict[str, _Amount]
    step_calls: dict[str, _Amount]


def total_cost(runs: Iterable[SideRun]) -> float:
    return fsum(run.cost_usd for run in runs)


class SideTool(Struct, frozen=True):
    name: str
    calls: _Count
    result_tokens: _Count


class SideSavings(Struct, frozen=True):
    usd: _Amount


class SideRule(Struct, frozen=True):
    id: str
    kind: str
    summary: str
    savings: SideSavings
    after: frozenset[str]
    tools: frozenset[str]


class SideDeployedRule(Struct, frozen=True):
    id: str
    calls: _Count
    tools: frozenset[str]


class SideAgent(Struct, frozen=True):
    runs_needed: _Count


class SideInputs(Struct, frozen=True):
    skipped_records: _Count
    skipped_files: _Count
    misread: _Count = 0


class SidePresence(Struct, frozen=True):
    runs: _Count
    names: dict[str, _Count]


class SideResults(Struct, frozen=True):
    largest_tokens: _Count
    fifth_largest_tokens: _Count
    cut: _Count
    smallest_cut_tokens: _Count | None


class SideObservation(Struct, frozen=True):
    harness: str
    subagents: bool
    runs: _Count
    compacts_at_tokens: _Count | None
    largest_prompt_tokens: _Count
    opening_tokens: tuple[_Count, _Count, _Count]
    cache_lifetimes: SidePresence
    models: SidePresence
    tools: SidePresence
    results: dict[str, SideResults]
    rule_turns: _Count


class SavedChange(Struct, frozen=True):
    kind: str
    agent: str
    value: _Count | str | tuple[str, ...]
    summary: str
    usd: _Amount
    marginal_usd: _Amount | None = None


class SidePlan(Struct, frozen=True):
    usd: _Amount
    low_usd: _Amount
    high_usd: _Amount
    changes: tuple[SavedChange, ...]


class PlanTotals(Struct, frozen=True):
    calls: _Count
    cost_usd: _Amount


class SavedPlan(Struct, frozen=True):
    """A plan, with the bill that it was made for."""

    totals: PlanTotals
    plan: SidePlan


class Side(Struct, frozen=True):
    """The base runs or the new runs."""

    totals: SideTotals
    runs: Annotated[tuple[SideRun, ...], Meta(min_length=1)]
    tools: tuple[SideTool, ...]
    rules: tuple[SideRule, ...]
    agents: tuple[SideAgent, ...]
    inputs: SideInputs
    models: tuple[str, ...]
    repriced_as: str | None
    rates: dict[str, dict[str, _Amount]]
    observations: tuple[SideObservation, ...] = ()
    plan: SidePlan | None = None
    deployed: tuple[SideDeployedRule, ...] = ()

    def own_plan(self) -> SavedPlan | None:
        """Return the plan that was made for these runs, if it changes anything."""
        if self.plan is None or not self.plan.changes:
            return None
        return SavedPlan(PlanTotals(self.totals.calls, total_cost(self.runs)), self.plan)


def side_of(report: Report) -> Side:
    """Convert a report by way of its JSON, so that traces and their saved report give the same diff to the digit."""
    return msgspec.convert(to_data(report), Side)


def read_saved(path: Path) -> Side | None:
    """Return the report in this file, or in a folder or zip that holds nothing else. None if it is not one."""
    try:
        with _only_file(path) as file:
            if file is None:
                return None
            head = file.read(_HEAD_BYTES)
            if not _OPENING.match(head.decode(json.detect_encoding(head), "replace")):
                return None
            content = head + file.read(_MAX_BYTES)
    except (OSError, BadZipFile, RuntimeError, EOFError, zlib.error):
        return None  # Reading it as traces gives the cause.
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        if b'"totals"' not in head:
            return None
        raise TokentaxError(f"{path} is a saved report that is cut short or damaged: {error}") from None
    if "totals" not in data and "savings" not in data:
        return None
    return _side_from_json(data, str(path))


def read_plan(path: Path) -> SavedPlan:
    """Return the plan in the JSON of `plan` or `analyze`."""
    try:
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise TokentaxError(f"{path}: cannot read the plan: {os_cause(error)}") from None
    except json.JSONDecodeError as error:
        raise TokentaxError(f"{path}:{error.lineno}: this is not JSON ({error.msg}). {_SAVE_A_PLAN}") from None
    except (ValueError, RecursionError):
        raise TokentaxError(f"{path}: this is not JSON. {_SAVE_A_PLAN}") from None
    if not isinstance(data, dict) or data.get("plan") is None:
        raise TokentaxError(f"{path} holds no plan. {_SAVE_A_PLAN}")
    _refuse_later_version(data, str(path))
    try:
        return msgspec.convert(_cleaned(data, cache(printable)), SavedPlan)
    except (msgspec.ValidationError, RecursionError) as error:
        raise TokentaxError(f"{path} is not a whole plan: {error}") from None


@contextmanager
def _only_file(path: Path) -> Iterator[IO[bytes] | None]:
    """Open the one file at this path, or give None. A pipe is left unread.

    A CI artifact comes as a zip, or unpacked into a folder.
    """
    entries = path.rglob("*") if path.is_dir() else [path]
    files = list(islice(filter(Path.is_file, entries), 2))
    if len(files) != 1:
        yield None
    elif is_zipfile(files[0]):
        with ZipFile(files[0]) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            yield archive.open(members[0]) if len(members) == 1 else None
    else:
        with files[0].open("rb") as file:
            yield file


def _side_from_json(data: dict[str, Any], name: str) -> Side:
    version = data.get("schema_version")
    if type(version) is not int or version < 1:
        raise TokentaxError(f"{name}: schema_version is {version!r}, so this is no report of `tokentax analyze`")
    _refuse_later_version(data, name)
    try:
        return msgspec.convert(_cleaned(data, cache(printable)), Side)
    except (msgspec.ValidationError, RecursionError) as error:
        raise TokentaxError(f"{name} is not a whole report of `tokentax analyze --format json`: {error}") from None


def _refuse_later_version(data: dict[str, Any], name: str) -> None:
    version = data.get("schema_version")
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise TokentaxError(
            f"{name} is a version {version} report, and this tokentax reads up to version {SCHEMA_VERSION}: "
            "upgrade tokentax, or compare the traces"
        )


def _cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    """Clean every text in JSON data. Anybody may have edited a saved report, so it is trusted no more than a trace."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {clean(key): _cleaned(item, clean) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item, clean) for item in value]
    return value
