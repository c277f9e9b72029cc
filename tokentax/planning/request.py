"""What a user can ask of a plan: changes to price in place of a search, and assumptions of their own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from tokentax.errors import TokentaxError

ASSUMPTIONS = {
    "summary_tokens": "the output of a summary call",
    "summary_cache_rate": "the share of a summary call's history that it reads from the cache",
    "restart_tokens": "how far above a run's first prompt the prompt starts again after a compaction",
    "cached_tokens": "how much of that prompt the cache still holds",
    "reorientation_tokens": "the extra tokens that the agent reads after a compaction",
    "reorientation_calls": "the extra calls in which it reads them",
    "refetch_rate": "the share of capped or cleared results that the agent fetches again",
}
_MOST = {"tokens": 1_000_000, "calls": 100, "rate": 1}
"""By the last word of an assumption's name."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is a flag of `tokentax plan`."""

    compact_at: int | None = None
    cache_ttl: str | None = None
    without_tool: tuple[str, ...] = ()
    cap_results: int | None = None
    clear_at: int | None = None
    assume: Mapping[str, float] = field(default_factory=dict)

    @property
    def gives_changes(self) -> bool:
        return self != Request(assume=self.assume)


def parse_assumptions(pairs: Iterable[str]) -> dict[str, float]:
    """Read the `NAME=NUMBER` of each `--assume`."""
    assumed = {}
    for pair in pairs:
        name, _, text = pair.partition("=")
        if name not in ASSUMPTIONS:
            raise TokentaxError(f"--assume {pair}: the assumptions are {', '.join(ASSUMPTIONS)}")
        try:
            value = float(text)
        except ValueError:
            raise TokentaxError(f"--assume {pair}: write {name}=NUMBER") from None
        most = _MOST[name.rpartition("_")[2]]
        if not 0 <= value <= most:
            raise TokentaxError(f"--assume {pair}: the number must be from 0 to {most:,}")
        assumed[name] = value
    return assumed
