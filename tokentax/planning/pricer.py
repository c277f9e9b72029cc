"""Price a choice of values for the levers, by turning it into edits and policies for one replay of each run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from tokentax.advise.batching import BatchShape, foldable
from tokentax.harnesses import Lever
from tokentax.planning.assumptions import Assumed
from tokentax.planning.compactions import LoggedCompaction, logged_compactions
from tokentax.planning.setups import Setup
from tokentax.planning.tools import Tools
from tokentax.prompts.terms import seconds_of
from tokentax.replay import saved_usd
from tokentax.replay.edits import DropCall, Edit, Reprice, ResizePrefix, SetLifetime
from tokentax.replay.policies import CapResults, ClearResults, Compact, CompactionCosts, Refetching
from tokentax.table.records import Run

Choice = Mapping[Lever, Any]
"""A `Value` for each lever that is changed, and the ids of the rules that are run."""

CUTS: tuple[Lever, ...] = ("result_cap", "clearing")
"""The levers that cut results, which the agent may then fetch again."""
_DROPPED_SHAPES: dict[Lever, BatchShape] = {"todo_tools": "to-do", "polls": "polls"}
"""The levers that drop the calls of one shape."""
NEAR_SHARE = 0.8
"""A prompt of this share of a threshold may reach it, by edits or by tokens that the log does not show."""
PESSIMISTIC_REFETCH_RATE = 0.6
"""The most that a study of real coding sessions found, by a method that overcounts."""


class Scenario(NamedTuple):
    """One way for the assumptions to be off."""

    reorientation: float = 1.0
    """A multiple of what is assumed."""
    refetch_rate: float | None = None
    """In place of what is assumed."""


EXPECTED = Scenario()
DOUBLED = Scenario(2.0)
HALVED = Scenario(0.5)


class Priced(NamedTuple):
    usd: float = 0.0
    """Saved."""
    compactions: int = 0
    """Those of the edited run, logged or not."""


_Key = tuple[frozenset[tuple[Lever, Any]], Scenario]


def without(choice: Choice, lever: Lever) -> dict[Lever, Any]:
    return {other: value for other, value in choice.items() if other != lever}


def summed(parts: Iterable[Priced]) -> Priced:
    return Priced(*map(sum, zip(*parts, strict=True)))


class Pricer:
    """Prices choices for one setup, and remembers each replay. `rule_edits` are what the rules do in each run.

    A cap cuts only as the harness's setting does, unless the pricer is `exact`.
    """

    def __init__(
        self, setup: Setup, given: Mapping[str, float], rule_edits: Mapping[Run, list[Edit]], exact: bool = False
    ) -> None:
        self.setup = setup
        self.exact = exact
        self.tools = Tools(setup)
        self.compactions = {run: logged_compactions(run) for run in setup.runs}
        logged = [each for own in self.compactions.values() for each in own]
        self.assumed = Assumed(setup, logged, given)
        self._rule_edits = rule_edits
        self._priced: dict[_Key, dict[Run, Priced]] = defaultdict(dict)
        self._drops_by_shape: dict[Run, dict[BatchShape, list[Edit]]] = {}

    @cached_property
    def extremes(self) -> tuple[Scenario, Scenario]:
        """The scenarios that give a plan's range."""
        rate = self.assumed["refetch_rate"]
        most = min(1.0, 2 * rate) if self.assumed.rows["refetch_rate"].source == "given" else PESSIMISTIC_REFETCH_RATE
        return DOUBLED._replace(refetch_rate=most), HALVED._replace(refetch_rate=rate / 2)

    def total(self, runs: Iterable[Run], choice: Choice, scenario: Scenario = EXPECTED) -> Priced:
        known = self._priced[frozenset(choice.items()), scenario]
        return summed([known.get(run) or self.price(run, choice, scenario) for run in runs])

    def price(self, run: Run, choice: Choice, scenario: Scenario = EXPECTED) -> Priced:
        """Return what a choice saves in a run. Choices that differ only in what cannot reach it share a replay."""
        known = self._priced[frozenset(choice.items()), scenario]
        if run not in known:
            own = {lever: value for lever, value in choice.items() if self._reaches(lever, value, run)}
            scenario = self._narrowed(scenario, own)
            shared = self._priced[frozenset(own.items()), scenario]
            if run not in shared:
                shared[run] = self._replay(run, own, scenario)
            known[run] = shared[run]
        return known[run]

    def undone(self, run: Run, threshold: int) -> list[LoggedCompaction]:
        """Return the logged compactions that a threshold takes over. One far below it was asked for, and stays."""
        if not self.compactions[run]:
            return []
        least = NEAR_SHARE * min(threshold, self.setup.largest_prompt)
        return [each for each in self.compactions[run] if each.size_before >= least]

    def _narrowed(self, scenario: Scenario, choice: Choice) -> Scenario:
        """Return as much of a scenario as bears on a choice."""
        reorientation, refetch_rate = scenario
        if "compaction" not in choice:
            reorientation = 1.0
        if refetch_rate == self.assumed["refetch_rate"] or choice.keys().isdisjoint(CUTS):
            refetch_rate = None
        return Scenario(reorientation, refetch_rate)

    def _reaches(self, lever: Lever, value: Any, run: Run) -> bool:
        """Return whether a value can change anything in a run."""
        match lever:
            case "rules":
                return run in self._rule_edits
            case "compaction" if self.undone(run, value):
                return True
            case "compaction" | "clearing":
                return bool(self.setup.largest_prompts[run] >= NEAR_SHARE * value)
            case "cache_lifetime":
                return not run.parent_id
            case "subagent_cache_lifetime" | "subagent_model":
                return bool(run.parent_id)
            case "todo_tools" | "polls":
                return bool(self._drops(run, lever))
        return True

    def _drops(self, run: Run, lever: Lever) -> list[Edit]:
        if run not in self._drops_by_shape:
            self._drops_by_shape[run] = defaultdict(list)
            for shape, site in foldable(run, (), _DROPPED_SHAPES.values()):
                self._drops_by_shape[run][shape].append(DropCall(site.index))
        return self._drops_by_shape[run][_DROPPED_SHAPES[lever]]

    def _replay(self, run: Run, choice: Choice, scenario: Scenario) -> Priced:
        compactions = len(self.compactions[run])
        edits: list[Edit] = []
        for lever, value in choice.items():
            edits += self._edits(lever, value, run, scenario)
        rate = self.assumed["refetch_rate"] if scenario.refetch_rate is None else scenario.refetch_rate
        refetching = Refetching(rate, self.assumed.reply_tokens)
        cuts: list[CapResults | ClearResults] = []
        if "result_cap" in choice:
            cap = choice["result_cap"]
            cuts.append(CapResults(cap, refetching, {} if self.exact else self.tools.cut_sizes(cap)))
        if "clearing" in choice:
            cuts.append(ClearResults(choice["clearing"], refetching))
        compacts = []
        if "compaction" in choice:
            compactions -= len(self.undone(run, choice["compaction"]))
            costs = self._compaction_costs(run, scenario)
            compacts.append(Compact(choice["compaction"], costs, self.setup.harness.recounts_reasoning))
        usd = saved_usd(run, edits, self.setup.bill, [*cuts, *compacts])
        return Priced(usd, compactions + sum(each.count for each in compacts))

    def _edits(self, lever: Lever, value: Any, run: Run, scenario: Scenario) -> Iterator[Edit]:
        match lever:
            case "rules":
                yield from self._rule_edits[run]
            case "tools":
                yield ResizePrefix(-self.tools.tokens(run, value))
            case "cache_lifetime" | "subagent_cache_lifetime":
                yield SetLifetime(seconds_of(value), self.setup.idle_s.get(run, 0.0))
            case "subagent_model":
                yield Reprice(value)
            case "compaction" if undone := self.undone(run, value):
                # A logged compaction is never credited with more than is assumed, even where a new one is charged more.
                costs = self._compaction_costs(run, Scenario(min(1.0, scenario.reorientation)))
                for each in undone:
                    yield from each.undoing(costs.reorientation_tokens, costs.reorientation_calls)
            case "todo_tools" | "polls":
                yield from self._drops(run, lever)

    def _compaction_costs(self, run: Run, scenario: Scenario) -> CompactionCosts:
        assumed, harness, opening = self.assumed, self.setup.harness, self.setup.openings[run]
        return CompactionCosts(
            instruction_tokens=harness.instruction_tokens,
            summary_cache_rate=assumed["summary_cache_rate"],
            summary_tokens=round(assumed["summary_tokens"]),
            opening_tokens=opening,
            restart_tokens=round(assumed["restart_tokens"]),
            kept_share=harness.kept_share,
            cached_tokens=min(opening, round(assumed["cached_tokens"])),
            reorientation_tokens=round(scenario.reorientation * assumed["reorientation_tokens"]),
            reorientation_calls=round(scenario.reorientation * assumed["reorientation_calls"]),
            reply_tokens=assumed.reply_tokens,
        )
