"""What a compaction or a cut result sets off: as the user gave it, else as their logs show, else as others' do."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median_low
from typing import Literal

from tokentax.planning.compactions import LoggedCompaction
from tokentax.planning.model import Assumption
from tokentax.planning.request import ASSUMPTIONS
from tokentax.planning.setups import Setup
from tokentax.table.growth import SUMMARY_TOKENS
from tokentax.table.records import Run, Usage
from tokentax.tokens import CHARS_PER_TOKEN

REORIENTATION_TOKENS = 12_000
REORIENTATION_CALLS = 3
"""Both were measured on 84 real compactions of Claude Code and Codex."""
MIN_FOR_SIZES = 3
"""The compactions that it takes to measure a summary or a restart, which vary little."""
MIN_FOR_REORIENTATION = 10
"""And to measure re-orientation, which varies by more than its own size."""


class Assumed:
    """One setup's assumptions, by the names in `ASSUMPTIONS`."""

    def __init__(self, setup: Setup, logged: Sequence[LoggedCompaction], given: Mapping[str, float]) -> None:
        self._setup = setup
        self.rows: dict[str, Assumption] = {}
        outputs = [call.usage.output_tokens for run in setup.runs for call in run.calls if call.actions]
        self.reply_tokens = median_low(outputs or [0])
        """The output of a call that the log does not have."""

        summaries = [each.summary_call.usage.output_tokens for each in logged if each.summary_call]
        restarts = list(map(self._restart_tokens, logged))
        cached = [each.next_call.usage.cache_read_tokens for each in logged]
        growth = map(LoggedCompaction.extra_growth, logged)
        reads = map(LoggedCompaction.extra_reads, logged)
        self._measure("summary_tokens", filter(None, summaries), MIN_FOR_SIZES, SUMMARY_TOKENS)
        self._set_summary_cache_rate([each.summary_call.usage for each in logged if each.summary_call])
        self._measure("restart_tokens", restarts, MIN_FOR_SIZES, setup.harness.restart_tokens)
        if len(cached) >= MIN_FOR_SIZES:
            self._measure("cached_tokens", cached, MIN_FOR_SIZES, 0)
        else:
            self._set("cached_tokens", _shared_tokens(setup.runs), "measured", ": what the runs' first prompts share")
        self._measure("reorientation_tokens", growth, MIN_FOR_REORIENTATION, REORIENTATION_TOKENS)
        self._measure("reorientation_calls", reads, MIN_FOR_REORIENTATION, REORIENTATION_CALLS)
        self._set("refetch_rate", 0, "reference", ": none, which is the best case")
        for name, value in given.items():
            self._set(name, value, "given", "")

    def __getitem__(self, name: str) -> float:
        return self.rows[name].value

    def _set_summary_cache_rate(self, usages: Sequence[Usage]) -> None:
        """A harness's request for a summary either extends the conversation or does not, whatever a pause made miss."""
        harness = self._setup.harness
        if any(2 * usage.cache_read_tokens > usage.input_tokens for usage in usages):
            self._set("summary_cache_rate", 1, "measured", ": all, as logged ones do")
        elif len(usages) >= MIN_FOR_SIZES:
            self._set("summary_cache_rate", 0, "measured", ": none, as logged ones do")
        elif harness.caches_summary_call:
            self._set("summary_cache_rate", 1, "reference", ": all, since it extends the conversation")
        else:
            self._set("summary_cache_rate", 0, "reference", f": none, since {harness.title} sends another prefix")

    def _restart_tokens(self, compaction: LoggedCompaction) -> float:
        opening = self._setup.openings[compaction.run]
        kept = self._setup.harness.kept_share * (compaction.size_before - opening)
        return compaction.next_call.usage.input_tokens - opening - kept

    def _measure(self, name: str, figures: Iterable[float | None], enough: int, usual: float) -> None:
        known = [figure for figure in figures if figure is not None]
        if len(known) >= enough:
            self._set(name, max(0, round(fmean(known))), "measured", f": the mean of {len(known):,} compactions")
        else:
            self._set(name, usual, "reference", f": as in other teams' logs, until {enough} compactions show it here")

    def _set(self, name: str, value: float, source: Literal["measured", "reference", "given"], how: str) -> None:
        meaning = ASSUMPTIONS[name]
        summary = f"{meaning[0].upper()}{meaning[1:]}{how}."
        self.rows[name] = Assumption(name, self._setup.name, value, source, summary)


def _shared_tokens(runs: Sequence[Run]) -> int:
    """Return how much of a first prompt is the same in every run: what it finds in the cache, or the logged text."""
    mains = [run for run in runs if not run.parent_id] or runs
    reads = [run.calls[0].usage.cache_read_tokens for run in mains if not run.calls[0].reset]
    chars = [run.system_chars + sum(tool.chars for tool in run.tools_in_prompt()) for run in mains]
    return max(median_low(list(filter(None, reads)) or [0]), median_low(chars) // CHARS_PER_TOKEN)
