"""Tell whether two findings claim the same tokens of the same call, so that their savings cannot be added up."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from tokentax.advise.leak import Site
from tokentax.replay.edits import AddTokens, ChangeModel, DropCall, Edit, FillCache, ResizePrefix, WarmCache
from tokentax.table.records import Run


@dataclass
class Claim:
    """What some edits save on in one run."""

    run: Run
    calls: set[int] = field(default_factory=set)
    """The calls that are dropped, or whose whole prompt gets another price."""
    cuts: set[int] = field(default_factory=set)
    """The calls from which tokens are taken out, until the context ends."""
    prefix: bool = False

    def add(self, edit: Edit) -> None:
        if isinstance(edit, ResizePrefix):
            self.prefix = True
        elif isinstance(edit, AddTokens):
            self.cuts.add(edit.index)
        elif isinstance(edit, DropCall | ChangeModel | WarmCache | FillCache):
            self.calls.add(edit.index)

    def meets(self, other: "Claim") -> bool:
        """Return whether both claims save on the same tokens."""
        if not (self.calls.isdisjoint(other.calls) and self.cuts.isdisjoint(other.cuts)):
            return True
        return self._shrinks(other.calls) or other._shrinks(self.calls)

    def _shrinks(self, calls: set[int]) -> bool:
        """Return whether tokens are taken out of one of these calls' prompts."""
        if self.prefix:
            return bool(calls)
        if not self.cuts:
            return False
        for index in calls:
            passed = bisect_right(self._boundaries, index)
            if passed and self._boundaries[passed - 1] in self.cuts:
                return True
        return False

    @cached_property
    def _boundaries(self) -> list[int]:
        """The calls at which a cut or a reset falls, in order."""
        resets = {index for index, call in enumerate(self.run.calls) if call.reset}
        return sorted(self.cuts | resets)


def claims_of(sites: Iterable[Site]) -> dict[str, Claim]:
    """Return what the sites' edits save on, by run id."""
    claims: dict[str, Claim] = {}
    for site in sites:
        if site.run.id not in claims:
            claims[site.run.id] = Claim(site.run)
        for edit in site.edits:
            claims[site.run.id].add(edit)
    return claims


def overlap(one: dict[str, Claim], other: dict[str, Claim]) -> bool:
    """Return whether two findings' claims meet in any run."""
    return any(claim.meets(other[run_id]) for run_id, claim in one.items() if run_id in other)
