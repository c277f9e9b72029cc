"""Hold what every part of the page is built from, and record its links into the viewer."""

from pathlib import PurePath
from typing import NamedTuple

from tokentax.advise.pricing import Citation
from tokentax.analysis.analyzer import Analyzer
from tokentax.report import phrases
from tokentax.report.families import Families
from tokentax.report.quoting import NOTE_CHARS, Quoter, Redactor
from tokentax.table.records import Call, Run

_TITLE_CHARS = 90


class CallLink(NamedTuple):
    """A call in the viewer."""

    run: int
    """The run's place in `PageContext.runs`, from 1."""
    call: int
    """Counted from 1."""
    title: str
    note: str

    @property
    def href(self) -> str:
        return f"#run-{self.run}-call-{self.call}"


class PageContext:
    """The analysis, its runs ranked by cost, and how to weigh and quote their calls. `content=False` quotes nothing."""

    def __init__(self, analyzer: Analyzer, content: bool) -> None:
        self.analyzer = analyzer
        self.bill = analyzer.traces.bill
        self.quoter = Quoter() if content else Redactor(finding.rule.id for finding in analyzer.findings)
        self.families = Families(analyzer.traces)
        dearest = self.families.dearest_first(analyzer.traces.runs)
        self.runs = sorted(dearest, key=lambda run: run in self.families.parents)
        """The dearest first, each counted with its subagents. The subagents themselves come after all other runs."""
        self.ranks = {run.id: rank for rank, run in enumerate(self.runs, 1)}
        self.priced = phrases.is_priced(analyzer.totals)
        self.links: list[CallLink] = []
        """Every link so far. The viewer keeps these calls first."""
        self.linked_runs: list[int] = []
        """The runs that are linked as a whole."""

    def amount(self, call: Call) -> float:
        """Return what charts weigh a call by: its dollars, or its tokens if no call has a price."""
        if self.priced:
            return self.bill.usd(call)
        return call.usage.input_tokens + call.usage.output_tokens

    def title(self, run: Run) -> str:
        """Name a run by its logged task and the user's first words, which say more than an id, or else by its file."""
        words = []
        if run.task:
            words.append(f"Task {run.task}:")
        if run.calls and run.calls[0].user_text:
            words.append(run.calls[0].user_text)
        title = " ".join(words).removesuffix(":") or PurePath(run.path).name
        return self.quoter.line(title, _TITLE_CHARS)

    def run_href(self, run: Run) -> str:
        """Return a run's address, and have the viewer keep that run."""
        rank = self.ranks[run.id]
        self.linked_runs.append(rank)
        return f"#run-{rank}"

    def link(self, citation: Citation) -> CallLink:
        """Return a link to a call, and have the viewer keep that call."""
        rank = self.ranks[citation.run_id]
        title = self.title(self.runs[rank - 1])
        link = CallLink(rank, citation.call + 1, title, self.quoter.line(citation.note, NOTE_CHARS))
        self.links.append(link)
        return link
