"""Tell whether two findings claim the same tokens of the same call, so that their savings cannot be added up."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from tokentax.advise.leak import Site
from tokentax.replay.edits import AddOutput, AddTokens, Edit, ResizePrefix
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
        elif not isinstance(edit, AddOutput):
            self.calls.add(edit.index)

    def meets(self, other: "Claim") -> bool:
        if not (self.calls.isdisjoint(other.calls) and self.cuts.isdisjoint(other.cuts)):
            return True
        return self._shrinks(other.calls) or other._shrinks(self.calls)

    def _shrinks(self, calls: set[int]) -> bool:
        """Whether tokens are taken out of one of these calls' prompts."""
        if self.prefix or not self.cuts:
            return self.prefix and bool(calls)
        return any(
            (passed := bisect_right(self._turns, index)) and self._turns[passed - 1] in self.cuts for index in calls
        )

    @cached_property
    def _turns(self) -> list[int]:
        """The calls at which a cut or a new context begins, in order."""
        return sorted(self.cuts.union(index for index, call in enumerate(self.run.calls) if call.reset))


def claims_of(sites: Iterable[Site]) -> dict[str, Claim]:
    """By run id."""
    claims: dict[str, Claim] = {}
    for site in sites:
        if site.run.id not in claims:
            claims[site.run.id] = Claim(site.run)
        for edit in site.edits:
            claims[site.run.id].add(edit)
    return claims


def overlap(one: dict[str, Claim], other: dict[str, Claim]) -> bool:
    return any(claim.meets(other[run_id]) for run_id, claim in one.items() if run_id in other)
