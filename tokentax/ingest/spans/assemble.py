"""Turn the spans of all files into runs."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from tokentax.ingest.dedupe import unique_id
from tokentax.ingest.drafts import Run
from tokentax.ingest.errors import MALFORMED, cause_of
from tokentax.ingest.reader import Reader, Record
from tokentax.ingest.spans.estimates import estimate_missing
from tokentax.ingest.spans.span import Span
from tokentax.ingest.spans.threads import Thread, Threads
from tokentax.ingest.spans.tree import Tree, distinct_calls, logged_counts
from tokentax.ingest.spread import share_total
from tokentax.table.records import Diagnostic


class SpanReader(Reader[Span]):
    """A reader of a tracing format. A trace may be split over batches and files, in any order."""

    harness: ClassVar[str]
    joins_files = True

    def __init__(self, path: str, diagnostics: list[Diagnostic]) -> None:
        super().__init__(path, diagnostics)
        self._spans: list[Span] = []
        self._shared: dict[Any, Any] = {}

    @abstractmethod
    def rows(self, record: Record) -> Iterable[Any]:
        """The raw spans in a record."""

    @abstractmethod
    def span(self, row: Any, line: int | None) -> Span:
        """One raw span in neutral form."""

    def feed(self, record: Record, line: int | None) -> None:
        for row in self.rows(record) if self.recognises(record) else ():
            self.keep(partial(self.span, row, line), line)

    def keep(self, read: Callable[[], Span], line: int | None) -> None:
        """Read one span. A bad one is reported and costs no other span in its batch."""
        try:
            span = read()
        except MALFORMED as error:
            self.skip(line, f"a span was skipped: {cause_of(error)}")
            return
        if prompt := span.prompt:  # Every call repeats these, and one copy will do.
            prompt.system = self._shared.setdefault(prompt.system, prompt.system)
            prompt.tools = self._shared.setdefault(prompt.tools, prompt.tools)
        self._spans.append(span)

    def finish(self) -> list[Span]:
        return self._spans

    @classmethod
    def combine(cls, parts: list[Span], diagnostics: list[Diagnostic]) -> list[Run]:
        tree = Tree(parts)
        tree.inherit()
        calls = distinct_calls(tree)
        _name_calls(calls)
        threads = Threads(cls.harness, tree)
        kept = set(map(id, calls))
        for span in tree.spans:
            if id(span) in kept:
                threads.add_call(span)
            elif span.action:
                threads.add_tool(span)
        for thread in threads.all:
            _estimate(thread)
        totals = _use_totals(tree, calls)
        diagnostics += _notes(tree, calls, totals)
        return [thread.run for thread in threads.all] + [_total_run(threads, span) for span in totals]


def _name_calls(spans: list[Span]) -> None:
    """Name a call after its span if it has no response id, or a placeholder that different calls have."""
    uses = Counter(name for name, _ in {(span.call.id, logged_counts(span)) for span in spans if span.call})
    for span in spans:
        if span.call and (not unique_id(span.call.id) or uses[span.call.id] > 1):
            span.call.id = f"span:{span.trace}:{span.id}"
        if span.call and not (span.metered and span.call.usage.input_tokens):
            span.call.estimated = True


def _estimate(thread: Thread) -> None:
    prompt = thread.first.prompt
    estimate_missing(thread.run, prompt.earlier_chars if prompt else 0)


def _use_totals(tree: Tree, calls: list[Span]) -> list[Span]:
    """Use an agent's total only where nothing within it has usage. Returns the agents that show no calls at all."""
    totals = [span for span in tree.spans if span.kind == "agent" and span.metered]
    if not totals:
        return []
    within: dict[int, list[Span]] = defaultdict(list)
    for span in calls + totals:
        for outer in tree.ancestors(span):
            within[id(outer)].append(span)
    for total in totals:
        inner = within[id(total)]
        if inner and total.call and not any(span.metered for span in inner):
            share_total(total.call.usage, [span.call for span in inner if span.call], total.call.cache_logged)
    return [total for total in totals if not within[id(total)]]


def _total_run(threads: Threads, span: Span) -> Run:
    assert span.call
    span.call.id, span.call.purpose, span.call.estimated = f"span:{span.trace}:{span.id}", "unlogged", True
    run = threads.new_run(span)
    run.side_calls.append(span.call)
    return run


def _notes(tree: Tree, calls: list[Span], totals: list[Span]) -> list[Diagnostic]:
    traces = {span.trace for span in calls + totals}
    useful = {span.path for span in tree.spans if span.trace in traces}
    idle = {span.path for span in tree.spans} - useful if traces else set()  # With no runs at all, ingest says so.
    unknown = [span for span in calls if span.call and not span.metered and not span.call.usage.input_tokens]
    messages = {
        "none of these spans belongs to a trace with a model call": idle,
        "an agent span has a token total but no model spans; it counts as one call": {span.path for span in totals},
        "some model spans have neither usage nor messages; their tokens are missing": {span.path for span in unknown},
    }
    return [Diagnostic(path, None, message, "note") for message, paths in messages.items() for path in sorted(paths)]
