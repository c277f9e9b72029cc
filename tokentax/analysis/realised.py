"""What deployed rules saved: put the calls that they skipped back into a copy of each run, and reprice it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Rule
from tokentax.engine.steps import Request
from tokentax.prices import Bill
from tokentax.prompts.terms import resized
from tokentax.replay import Savings, savings
from tokentax.replay.edits import AddTokens, Edit, WarmCache
from tokentax.table.growth import resent_tokens, rule_call_tokens
from tokentax.table.records import Action, Call, Run
from tokentax.table.rule_calls import is_forged, rule_mark


@dataclass
class Realised:
    """One rule's record in runs that were made with it."""

    made: int = 0
    """Tool calls."""
    repeated: int = 0
    """Those that the model asked for again, which saved nothing."""
    savings: Savings | None = None
    """None if no log can show it: a fetch that was wanted and one that was not look the same."""

    def add(self, other: "Realised") -> None:
        self.made += other.made
        self.repeated += other.repeated
        if other.savings is not None:
            self.savings = (self.savings or Savings()) + other.savings


class _ReplySize(NamedTuple):
    """The median size of a reply that makes one tool call."""

    output_tokens: int
    resent_tokens: int


class _RuleTurn(NamedTuple):
    """A turn that a deployed rule made."""

    before: int
    """The position of the logged call that follows."""
    prompt_tokens: int
    """The prompt as it stood when the turn was made."""
    skipped_by: str | None
    """The rule that spared the model this turn, if one did."""
    actions: int
    forged: bool
    wasted_tokens: dict[str, int]
    """By rule, the results that the model then asked for again."""


def realise(runs: Sequence[Run], rules: Mapping[str, Rule], bill: Bill) -> dict[str, Realised]:
    """Return each deployed rule's record in one agent's runs. A rule is credited with what it adds to those before."""
    deployed = list(filter(_has_rule_turns, runs))
    if not deployed:
        return {}
    found: dict[str, Realised] = defaultdict(Realised)
    reply = _median_reply(runs)
    for run in deployed:
        turns = list(_rule_turns(run, rules, found))
        undone: list[str] = []
        before = Savings()
        for rule in _rules_in(turns):
            undone.append(rule)
            after = _cost_without(undone, run, turns, reply, bill)
            found[rule].savings = (found[rule].savings or Savings()) + after - before
            before = after
    for rule, record in found.items():
        if record.savings is None and _is_observable(rules.get(rule)):
            record.savings = Savings()
    return found


def _has_rule_turns(run: Run) -> bool:
    return any(call.rule_turns for call in run.calls)


def _rules_in(turns: list[_RuleTurn]) -> list[str]:
    """Return the rules that saved or wasted something, in the order in which they first did."""
    rules: list[str | None] = []
    for turn in turns:
        rules += [turn.skipped_by, *turn.wasted_tokens]
    return list(dict.fromkeys(filter(None, rules)))


def _is_observable(rule: Rule | None) -> bool:
    """Tell whether a log can show what the rule saved, which it cannot for a prefetch or an unknown rule."""
    return rule is not None and not rule.prefetches()


def _median_reply(runs: Sequence[Run]) -> _ReplySize:
    output, resent = [], []
    for run in runs:
        for index, call in enumerate(run.calls):
            if call.actions:
                output.append(call.usage.output_tokens / len(call.actions))
                resent.append(resent_tokens(run, index) / len(call.actions))
    return _ReplySize(round(median(output or [0])), round(median(resent or [0])))


def _rule_turns(run: Run, rules: Mapping[str, Rule], found: dict[str, Realised]) -> Iterator[_RuleTurn]:
    """Yield a run's rule turns, and count each rule's calls and repeats into `found`."""
    timeline = Timeline(run)
    for index, call in enumerate(run.calls):
        sizes = _sizes(run, index)
        for number, actions in enumerate(call.rule_turns):
            useful: list[str] = []
            wasted: dict[str, int] = defaultdict(int)
            for action, tokens in zip(actions, sizes[number], strict=True):
                rule = _rule_of(action, rules)
                repeated = _is_repeated(action, rules.get(rule), timeline, index)
                found[rule].made += 1
                if repeated:
                    found[rule].repeated += 1
                if not _is_observable(rules.get(rule)):
                    continue
                if repeated:
                    wasted[rule] += tokens
                else:
                    useful.append(rule)
            prompt = max(0, call.usage.input_tokens - sum(map(sum, sizes[number:])))
            yield _RuleTurn(index, prompt, next(iter(useful), None), len(useful), is_forged(actions[0]), wasted)


def _rule_of(action: Action, rules: Mapping[str, Rule]) -> str:
    """Return the id of the rule that made an action. A call id has room for only the end of a long rule id."""
    mark = rule_mark(action)
    if mark in rules:
        return mark
    return next((rule for rule in rules if rule.endswith(mark)), mark)


def _is_repeated(action: Action, rule: Rule | None, timeline: Timeline, index: int) -> bool:
    """Tell whether the model asked for this action again. A poll or a retry that it goes on with was still needed."""
    if rule is not None and any(link.limit > 1 for link in rule.links):
        return False
    place = next(timeline.find_while_fresh(Request(action.tool, action.args), index), None)
    return place is not None and (place[0] == index or not _is_observable(rule))


def _sizes(run: Run, index: int) -> list[list[int]]:
    """Return, by rule turn, what each action added to this call's prompt."""
    turns = run.calls[index].rule_turns
    if not turns:
        return []
    sizes = rule_call_tokens(run, index)
    return [[sizes[action] for action in turn] for turn in turns]


def _cost_without(undone: list[str], run: Run, turns: list[_RuleTurn], reply: _ReplySize, bill: Bill) -> Savings:
    """Return how much more the run would have cost without these rules."""
    cached = any(call.usage.cache_read_tokens or call.usage.cache_write_tokens for call in run.calls)
    calls: list[Call] = []
    edits: list[Edit] = []
    costs: dict[Call, float] = {}
    restored = Savings()
    for index, logged in enumerate(run.calls):
        call = logged
        for turn in turns:
            if turn.before != index:
                continue
            if turn.skipped_by in undone:
                skipped = _skipped_call(call, turn, reply)
                usd = bill.cost(logged, skipped.usage, fees=False)
                restored += Savings(1, skipped.usage.input_tokens, skipped.usage.output_tokens, usd)
                calls.append(skipped)
                call = replace(call, reset=None)
                if bill.is_priced(logged):
                    costs |= {skipped: usd, call: bill.usd(logged)}
                if cached:
                    edits.append(WarmCache(len(calls)))
                request_tokens = 0 if turn.forged else reply.resent_tokens * turn.actions
                edits.append(AddTokens(len(calls), request_tokens))
            wasted_tokens = sum(turn.wasted_tokens.get(rule, 0) for rule in undone)
            edits.append(AddTokens(len(calls), -wasted_tokens))
        calls.append(call)
    return restored - savings(replace(run, calls=tuple(calls)), edits, bill.with_costs(costs))


def _skipped_call(following: Call, turn: _RuleTurn, reply: _ReplySize) -> Call:
    """Return the call that a rule turn spared. It finds the cache as the call that took its place did."""
    logged, size = following.usage, turn.prompt_tokens
    usage = resized(logged, size, min(size, logged.cache_read_tokens))
    usage = replace(usage, output_tokens=reply.output_tokens * turn.actions, reasoning_tokens=0)
    return replace(following, usage=usage, actions=(), rule_turns=(), web_searches=0)
