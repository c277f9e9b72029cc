"""Count each run together with the subagents that it started, and rank runs by that total."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from tokentax.analysis.traces import PricedTraces
from tokentax.table.records import Run


class Families:
    """Each run's parent, and its totals with its subagents and theirs."""

    def __init__(self, traces: PricedTraces) -> None:
        self.parents = _parents(traces)
        self.usd: dict[Run, float] = defaultdict(float)
        self.tokens: Counter[Run] = Counter()
        self.subagents: Counter[Run] = Counter()
        for run in traces.runs:
            usd = traces.bill.run_usd(run)
            tokens = sum(call.usage.input_tokens + call.usage.output_tokens for call in run.billed_calls())
            ancestors = self._ancestors(run)
            self.subagents.update(ancestors)
            for owner in (run, *ancestors):
                self.usd[owner] += usd
                self.tokens[owner] += tokens

    def dearest_first(self, runs: Iterable[Run]) -> list[Run]:
        """Sort runs by their total cost. Runs with no price go by their tokens."""
        return sorted(runs, key=lambda run: (-self.usd[run], -self.tokens[run], run.id))

    def _ancestors(self, run: Run) -> list[Run]:
        ancestors = []
        while run in self.parents:
            run = self.parents[run]
            ancestors.append(run)
        return ancestors


def _parents(traces: PricedTraces) -> dict[Run, Run]:
    """Map each subagent to the run that started it. A run stands alone if that was not read, or parents form a loop."""
    by_id = {run.id: run for run in traces.runs}
    parents = {}
    for run in traces.runs:
        root = by_id[traces.roots[run.id]]
        if run.parent_id in by_id and root.parent_id not in by_id:
            parents[run] = by_id[run.parent_id]
    return parents
