"""Turn a run into plain data for `show` and the HTML viewer: each call as logged, and with the counted rules."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from tokentax.advise.cache import why_missed
from tokentax.advise.oversized import CAP_TOKENS
from tokentax.analysis.analyzer import Analyzer
from tokentax.backtest.play import Fetch, Played
from tokentax.engine.rules import Effect
from tokentax.figures import duration, tokens
from tokentax.prices import Bill
from tokentax.profile.ledger import result_costs
from tokentax.prompts.segments import extensions
from tokentax.prompts.terms import pause_s
from tokentax.replay import Replayed, replay
from tokentax.replay.misses import Miss, MissCause, misses
from tokentax.report.evidence import next_kept_call
from tokentax.report.model import SCHEMA_VERSION
from tokentax.report.quoting import Quoter, name_text
from tokentax.table.growth import result_tokens
from tokentax.table.records import Action, ResetKind, Run

RESETS: dict[ResetKind, str] = {
    "compaction": "the history was compacted or cleared",
    "rewind": "the conversation went back to an earlier point",
    "gap": "calls are missing here",
}
_TEXT_CHARS = 600
_PAUSE_S = 300
"""The shortest pause to show. It is the shortest lifetime of a cache."""


class ShownAction(Struct, frozen=True):
    """A logged tool call and its result, quoted."""

    request: str
    effect: Effect
    result: str | None
    """An extract. None if the log has no result."""
    result_tokens: int
    failed: bool
    tool: str
    large_result_usd: float | None
    """What a large result went on to cost, over all the calls that read it. None for any other, or with no price."""


class ShownMiss(Struct, frozen=True):
    """A part of the previous prompt that a call paid for again."""

    cause: MissCause
    tokens: int
    label: str


class ShownRuleAction(Struct, frozen=True):
    """A tool call that a rule would make."""

    rule: str
    request: str
    stands_in_for: int | None
    """The call in which the model asked for it. None if it never did, so that the result is wasted."""


class ShownCall(Struct, frozen=True, kw_only=True):
    """A model call, what led up to it, and its usage before and after the rules."""

    call: int
    """Counted from 1. Side calls follow the conversation."""
    label: Literal["decision", "fixed", "final", "side"]
    rule: str | None
    """The rule that can make this call's actions."""
    purpose: str | None
    model: str | None
    new_context: bool
    interruptions: tuple[str, ...]
    """A pause or a reset since the previous call, in words."""
    cache_miss: ShownMiss | None
    user: str | None
    """What a person said since the previous call. None if nobody spoke."""
    deployed_actions: tuple[ShownAction, ...]
    """What deployed rules did just before this call, according to the log."""
    rule_actions: tuple[ShownRuleAction, ...]
    """What the counted rules would do before this call, other than the actions of the removed calls just above."""
    text: str
    actions: tuple[ShownAction, ...]
    input_tokens: int
    cache_read_tokens: int
    output_tokens: int
    estimated: bool
    usd: float | None
    """None if the call has no price."""
    removed: bool
    """A counted rule removes it. A `fixed` call that stays belongs to a rule that needs review."""
    input_tokens_after: int
    cache_read_tokens_after: int
    usd_after: float | None


class Sums(Struct, frozen=True):
    """The totals of a run's calls."""

    calls: int
    input_tokens: int
    output_tokens: int
    usd: float


class RunSummary(Struct, frozen=True, kw_only=True):
    """Where a run came from, and its totals before and after the rules."""

    id: str
    parent: str | None
    """For a subagent, the run that started it."""
    harness: str
    task: str
    path: str
    line: int | None
    success: bool | None
    unpriced_calls: int
    before: Sums
    after: Sums
    """With the rules that were learned while this run was held out."""


class ShownRun(Struct, frozen=True, kw_only=True):
    """The JSON output of `show`, and what the terminal draws."""

    schema_version: int = SCHEMA_VERSION
    run: RunSummary
    calls: tuple[ShownCall, ...]


def show_run(analyzer: Analyzer, run: Run) -> ShownRun:
    """Return the whole of a run, quoted."""
    view = RunView(analyzer, run, Quoter())
    return ShownRun(run=view.summary(), calls=tuple(map(view.call, range(len(view.calls)))))


class RunView:
    """A replayed run. It quotes calls one at a time, because masking is slow and a reader may want only a few."""

    def __init__(self, analyzer: Analyzer, run: Run, quoter: Quoter) -> None:
        self.calls = list(run.billed_calls())
        self.run = run
        self._bill = analyzer.traces.bill
        self.result_tokens = result_tokens(run)
        self.large_results = _large_results(run, self._bill)
        self.misses = {miss.call: _shown_miss(miss) for miss in misses(run, self._bill)}
        self.pauses = _pauses(run)
        self.resets = {index: call.reset for index, call in enumerate(run.calls) if index and call.reset}
        self._task = analyzer.traces.tasks[run.id]
        self._quoter = quoter
        self._labels = dict(zip(run.calls, analyzer.labels(run), strict=True))
        self.before = [Replayed(call.usage, self._bill.usd(call)) for call in self.calls]
        self.after = self.before
        self._fetches: dict[int, list[Fetch]] = {}
        outcome = analyzer.outcomes.get(run.id)
        if outcome:
            side_calls = self.before[len(run.calls) :]
            self.after = replay(run, outcome.edits, self._bill) + side_calls
            self._fetches = _extra_fetches(outcome.played)

    def summary(self) -> RunSummary:
        """Return the run's origin and totals."""
        run, line = self.run, self._quoter.line
        return RunSummary(
            id=line(run.id),
            parent=run.parent_id and line(run.parent_id),
            harness=name_text(run.harness),
            task=line(self._task),
            path=line(run.path),
            line=run.line,
            success=run.success,
            unpriced_calls=sum(not self._bill.is_priced(call) for call in self.calls),
            before=_sums(self.before),
            after=_sums(self.after),
        )

    def call(self, index: int) -> ShownCall:
        """Quote one of `calls`."""
        call, quoter = self.calls[index], self._quoter
        label = self._labels.get(call)
        after, usd_after = self.after[index]
        return ShownCall(
            call=index + 1,
            label=label.kind if label else "side",
            rule=quoter.rule(label.rule) if label and label.rule else None,
            purpose=call.purpose and quoter.name(call.purpose),
            model=call.model and name_text(call.model),
            new_context=call.reset is not None and index > 0,
            interruptions=tuple(self._interruptions(index)),
            cache_miss=self.misses.get(index),
            user=call.user_text and quoter.block(call.user_text, _TEXT_CHARS),
            deployed_actions=tuple(map(self._action, call.rule_actions())),
            rule_actions=tuple(map(self._rule_action, self._fetches.get(index, ()))),
            text=quoter.block(call.text, _TEXT_CHARS),
            actions=tuple(map(self._action, call.actions)),
            input_tokens=call.usage.input_tokens,
            cache_read_tokens=call.usage.cache_read_tokens,
            output_tokens=call.usage.output_tokens,
            estimated=call.estimated,
            usd=self._bill.costs.get(call),
            removed=after is None,
            input_tokens_after=after.input_tokens if after else 0,
            cache_read_tokens_after=after.cache_read_tokens if after else 0,
            usd_after=usd_after if self._bill.is_priced(call) else None,
        )

    def _interruptions(self, index: int) -> Iterator[str]:
        if index in self.pauses:
            yield f"a pause of {duration(self.pauses[index])}"
        if index in self.resets:
            yield RESETS[self.resets[index]]

    def _action(self, action: Action) -> ShownAction:
        return ShownAction(
            request=self._quoter.request(action.tool, action.args),
            effect=action.effect,
            result=action.result and self._quoter.block(action.result, _TEXT_CHARS),
            result_tokens=self.result_tokens[action],
            failed=action.failed,
            tool=name_text(action.tool),
            large_result_usd=self.large_results.get(action),
        )

    def _rule_action(self, fetch: Fetch) -> ShownRuleAction:
        request = self._quoter.request(fetch.match.request.tool, fetch.match.request.args)
        stands_in_for = fetch.place[0] + 1 if fetch.place else None
        return ShownRuleAction(self._quoter.rule(fetch.match.rule.id), request, stands_in_for)


def _large_results(run: Run, bill: Bill) -> dict[Action, float]:
    """Return what each large result went on to cost, if it cost anything.

    Its size is that of its segment, which leaves out growth that its text is too short to explain.
    """
    large = set()
    for extension in extensions(run):
        for segment in extension.segments:
            if segment.kind == "result" and segment.tokens > CAP_TOKENS:
                large.add(segment.action)
    if not large:
        return {}
    return {action: cost.usd for action, cost in result_costs(run, bill).items() if cost.usd and action in large}


def _shown_miss(miss: Miss) -> ShownMiss:
    label = f"cache miss: paid again for {tokens(miss.tokens)} tokens {why_missed(miss.cause)}"
    return ShownMiss(miss.cause, miss.tokens, label)


def _pauses(run: Run) -> dict[int, float]:
    """Return each long pause in seconds, by the position of the call after it."""
    pauses = {}
    for index, (previous, call) in enumerate(pairwise(run.calls), 1):
        seconds = pause_s(previous, call)
        if seconds >= _PAUSE_S:
            pauses[index] = seconds
    return pauses


def _extra_fetches(played: Played) -> dict[int, list[Fetch]]:
    """Return the rules' actions that no removed call shows, by the first call that would read their results."""
    removed, extra = played.removed, defaultdict(list)
    for fetch in played.fetches:
        reader = next_kept_call(fetch.at, removed)
        if fetch.place is None or fetch.place[0] >= reader:
            extra[reader].append(fetch)
    return extra


def _sums(calls: list[Replayed]) -> Sums:
    made = [call.usage for call in calls if call.usage]
    return Sums(
        calls=len(made),
        input_tokens=sum(usage.input_tokens for usage in made),
        output_tokens=sum(usage.output_tokens for usage in made),
        usd=sum((call.cost_usd for call in calls), 0.0),
    )
