"""Put a figure on a leak and on its dearest examples, through the replay."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from operator import attrgetter, itemgetter
from typing import NamedTuple

from tokentax.advise.leak import Leak, Site
from tokentax.figures import dollars
from tokentax.prices import Bill
from tokentax.replay import saved_usd, worth
from tokentax.replay.edits import Edit
from tokentax.table.records import Call, Run

MAX_EVIDENCE = 20


class Citation(NamedTuple):
    """A call that shows a leak, or what a rule did."""

    run_id: str
    call: int
    """A position in `Run.calls`."""
    note: str


class Scale:
    """Weighs edits in dollars, or at typical rates if no call of the bill has a price."""

    def __init__(self, runs: Iterable[Run], bill: Bill) -> None:
        self.bill = bill
        calls: list[Call] = []
        for run in runs:
            calls += run.billed_calls()
        usd = sum(map(bill.usd, calls))
        self.in_dollars = usd > 0
        self.total = usd or sum(bill.weight(call, call.usage) for call in calls)

    def saving(self, run: Run, edits: Iterable[Edit]) -> float:
        """Return what the edits save, in the unit of `total`."""
        if self.in_dollars:
            return saved_usd(run, edits, self.bill)
        return worth(run, edits, self.bill)


class PricedLeak:
    """A leak with its saving. Each run is replayed once, with the edits of all its sites."""

    def __init__(self, leak: Leak, scale: Scale) -> None:
        self.leak = leak
        self._scale = scale
        self._sites: dict[str, list[Site]] = defaultdict(list)
        for site in leak.sites:
            self._sites[site.run.id].append(site)
        self._savings: dict[str, float] = {}
        for run_id, sites in self._sites.items():
            edits: list[Edit] = []
            for site in sites:
                edits += site.edits
            self._savings[run_id] = scale.saving(sites[0].run, edits)
        self.saving = sum(self._savings.values(), 0.0)

    def evidence(self) -> list[Citation]:
        """Cite the largest sites, dearest first, each priced as if it were the only change to its run."""
        largest = nlargest(MAX_EVIDENCE, self.leak.sites, key=attrgetter("size"))
        priced = [(self._alone(site), site) for site in largest]
        priced.sort(key=itemgetter(0), reverse=True)
        return [Citation(site.run.id, site.index, self._note(site, usd)) for usd, site in priced]

    def _alone(self, site: Site) -> float:
        if len(self._sites[site.run.id]) == 1 and not site.whole:
            return self._savings[site.run.id]
        return self._scale.saving(site.run, site.whole or site.edits)

    def _note(self, site: Site, usd: float) -> str:
        priced = self._scale.in_dollars and self._scale.bill.is_priced(site.run.calls[site.index])
        return f"{site.note}: {dollars(usd)}" if priced else site.note
