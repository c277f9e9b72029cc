"""The stamps of what an analysis is made from, under which the cache keeps its results."""

import os
import stat
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from tokentax.analysis.settings import Settings
from tokentax.cache import combined, digest, file_stamp
from tokentax.errors import TokentaxError
from tokentax.ingest.io.sources import find_sources, sources_stamp
from tokentax.table.records import Diagnostic, Run

if TYPE_CHECKING:
    from tokentax.ingest.selection import Selection
    from tokentax.prices import Bill


def traces_stamp(
    files: str | None, prices: str | None, settings: Settings, selection: "Selection | None"
) -> str | None:
    """Return the stamp of priced traces. An age such as `7d` is another selection each time, and so another stamp."""
    return combined(files, prices, digest(settings, selection), _local_zone_stamp())


def unread_traces_stamp(paths: Sequence[str], settings: Settings) -> str | None:
    """Return the stamp that the traces at these paths would have if they were read now."""
    passed_over: list[Diagnostic] = []
    try:
        selection = settings.selection()
        files = sources_stamp(find_sources(paths, passed_over), passed_over)
    except TokentaxError:  # Reading reports it.
        return None
    return traces_stamp(files, prices_stamp(settings), settings, selection)


def prices_stamp(settings: Settings) -> str | None:
    """Return the stamp of the user's prices, the model to price as, and today, whose rates a call with no time gets."""
    own: str | None = ""
    if settings.prices:
        try:
            status = settings.prices.stat()
        except OSError:
            return None
        own = file_stamp(status) if stat.S_ISREG(status.st_mode) else None
    return combined(own, settings.model or "", datetime.now(UTC).date().isoformat())


def _local_zone_stamp() -> str:
    return digest(os.environ.get("TZ"), os.path.realpath("/etc/localtime"), time.tzname, time.timezone)


def runs_stamp(runs: Sequence[Run], tasks: Mapping[str, str], bill: "Bill") -> str | None:
    """Return the stamp of all that the runs hold, with their tasks and what the bill inferred from any runs.

    It does not change with the files or the filters that gave the runs, nor with other runs beside them.
    """
    stamps = []
    for run in runs:
        costs = [(bill.costs.get(call), call in bill.local_calls) for call in run.billed_calls()]
        try:
            stamps.append(digest(msgspec.msgpack.encode((run, tasks[run.id], costs))))
        except (OverflowError, ValueError, TypeError, RecursionError):  # Such as an argument of over 64 bits.
            return None
    return digest(stamps, bill.fitted_rates, bill.observed_caches)
