"""A run as plain data: each call as it was logged, and as it would be with the counted rules."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from tokentax.analysis.analyzer import Analyzer, Label
from tokentax.backtest.play import Fetch, Played
from tokentax.masking import printable
from tokentax.replay import Replayed, replay
from tokentax.report.model import SCHEMA_VERSION
from tokentax.report.show.quoting import Quoter
from tokentax.table.growth import result_tokens
from tokentax.table.records import Action, Call, Effect, Run

_TEXT_CHARS = 600
_NAME_CHARS = 80


class ShownAction(Struct, frozen=True):
    request: str
    effect: Effect
    result: str | None
    """An extract. None if the log has no result."""
    result_tokens: int
    failed: bool


class RuleAction(Struct, frozen=True):
    """A tool call that a rule would make."""

    rule: str
    request: str
    stands_in_for: int | None
    """The call in which the model asked for it. None if it never did, so that the result is wasted."""


class ShownCall(Struct, frozen=True, kw_only=True):
    call: int
    """Counted from 1. Side calls follow the conversation."""
    label: Literal["decision", "fixed", "final", "side"]
    rule: str | None
    """The rule that can make this call's actions."""
    purpose: str | None
    model: str | None
    new_context: bool
    user: str | None
    """What a person said since the previous call. None if nobody spoke."""
    deployed_actions: tuple[ShownAction, ...]
    """What deployed rules did just before this call, according to the log."""
    rule_actions: tuple[RuleAction, ...]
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
    calls: int
    input_tokens: int
    output_tokens: int
    usd: float


class RunSummary(Struct, frozen=True, kw_only=True):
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
    schema_version: int = SCHEMA_VERSION
    run: RunSummary
    calls: tuple[ShownCall, ...]


def show_run(analyzer: Analyzer, run: Run) -> ShownRun:
    view = RunView(analyzer, run, Quoter())
    return ShownRun(run=view.summary(), calls=tuple(map(view.call, range(len(view.calls)))))


class RunView:
    """Quotes calls one at a time, because masking is slow and a reader may want only a few."""

    def __init__(self, analyzer: Analyzer, run: Run, quoter: Quoter) -> None:
        outcome = analyzer.outcomes.get(run.id)
        self.calls = list(run.billed_calls())
        self._run = run
        self._bill = analyzer.traces.bill
        self._result_tokens = result_tokens(run)
        self._task = analyzer.traces.tasks[run.id]
        self._quoter = quoter
        self._labels: list[Label | None] = [*analyzer.labels(run), *(None for _ in run.side_calls)]
        self._after = replay(run, outcome.edits if outcome else (), analyzer.traces.bill)
        self._after += [Replayed(call.usage, self._bill.usd(call)) for call in run.side_calls]
        self._fetches = _extra_fetches(outcome.played) if outcome else {}

    def summary(self) -> RunSummary:
        run, line = self._run, self._quoter.line
        return RunSummary(
            id=line(run.id),
            parent=run.parent_id and line(run.parent_id),
            harness=printable(run.harness, _NAME_CHARS),
            task=line(self._task),
            path=line(run.path),
            line=run.line,
            success=run.success,
            unpriced_calls=sum(not self._bill.is_priced(call) for call in self.calls),
            before=_sums([Replayed(call.usage, self._bill.usd(call)) for call in self.calls]),
            after=_sums(self._after),
        )

    def call(self, index: int) -> ShownCall:
        call, label, quoter = self.calls[index], self._labels[index], self._quoter
        after, usd_after = self._after[index]
        return ShownCall(
            call=index + 1,
            label=label.kind if label else "side",
            rule=quoter.rule(label.rule) if label and label.rule else None,
            purpose=call.purpose and quoter.line(call.purpose, _NAME_CHARS),
            model=call.model and printable(call.model, _NAME_CHARS),
            new_context=call.reset is not None and index > 0,
            user=call.user_text and quoter.block(call.user_text, _TEXT_CHARS),
            deployed_actions=self._deployed(call),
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

    def _deployed(self, call: Call) -> tuple[ShownAction, ...]:
        return tuple(self._action(action) for turn in call.rule_turns for action in turn)

    def _action(self, action: Action) -> ShownAction:
        result = action.result and self._quoter.block(action.result, _TEXT_CHARS)
        request = self._quoter.request(action.tool, action.args)
        return ShownAction(request, action.effect, result, self._result_tokens[action], action.failed)

    def _rule_action(self, fetch: Fetch) -> RuleAction:
        request = self._quoter.request(fetch.match.request.tool, fetch.match.request.args)
        return RuleAction(self._quoter.rule(fetch.match.rule.id), request, fetch.place[0] + 1 if fetch.place else None)


def _extra_fetches(played: Played) -> dict[int, list[Fetch]]:
    """By the first call that would read their results, the rules' actions that no removed call before it shows."""
    removed, extra = played.removed, defaultdict(list)
    for fetch in played.fetches:
        reader = fetch.at
        while reader in removed:
            reader += 1
        if fetch.place is None or fetch.place[0] >= reader:
            extra[reader].append(fetch)
    return extra


def _sums(calls: list[Replayed]) -> Sums:
    made = [usage for usage, _ in calls if usage]
    tokens_in, tokens_out = sum(usage.input_tokens for usage in made), sum(usage.output_tokens for usage in made)
    return Sums(len(made), tokens_in, tokens_out, sum((usd for _, usd in calls), 0.0))
