"""What every part of the page is built from."""

from collections.abc import Callable
from pathlib import PurePath
from typing import NamedTuple

from tokentax.analysis.analyzer import Analyzer
from tokentax.figures import dollars, tokens
from tokentax.report.show.find import dearest_first
from tokentax.report.show.quoting import Quoter, Withholder
from tokentax.table.records import Call, Run


class Link(NamedTuple):
    """A call in the viewer."""

    run: int
    """The run's rank by cost, from 1."""
    call: int
    """Counted from 1."""
    title: str
    note: str

    @property
    def href(self) -> str:
        return f"#run-{self.run}-call-{self.call}"


class Context:
    def __init__(self, analyzer: Analyzer, content: bool) -> None:
        self.analyzer = analyzer
        self.quoter = Quoter() if content else Withholder(finding.rule.id for finding in analyzer.findings)
        self.runs = dearest_first(analyzer.traces.runs, analyzer.traces.bill)
        self.ranks = {run.id: rank for rank, run in enumerate(self.runs, 1)}
        self.priced = analyzer.totals.unpriced_calls < analyzer.totals.calls
        self.format: Callable[[float], str] = dollars if self.priced else tokens
        self.links: list[Link] = []
        """Every link so far. The viewer keeps these calls first."""

    def run(self, run_id: str) -> Run:
        return self.runs[self.ranks[run_id] - 1]

    def amount(self, call: Call) -> float:
        """What charts weigh a call by: its dollars, or its tokens if no call has a price."""
        return (
            self.analyzer.traces.bill.usd(call) if self.priced else call.usage.input_tokens + call.usage.output_tokens
        )

    def removed(self, run: Run) -> set[int]:
        outcome = self.analyzer.outcomes.get(run.id)
        return set(outcome.played.removed) if outcome else set()

    def title(self, run: Run) -> str:
        """The logged task and the user's first words say more than an id does. The file's name is next best."""
        words = (run.task and f"Task {run.task}:", run.calls[0].user_text if run.calls else None)
        return self.quoter.line(" ".join(filter(None, words)).removesuffix(":") or PurePath(run.path).name, 90)

    def link(self, run: Run, index: int, note: str = "") -> Link:
        self.links.append(Link(self.ranks[run.id], index + 1, self.title(run), self.quoter.line(note, 200)))
        return self.links[-1]
