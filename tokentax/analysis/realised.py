"""What deployed rules saved: put the calls that they skipped back into a copy of each run, and reprice it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from tokentax.backtest.timeline import Timeline
from tokentax.engine.attach import ATTACHED_ID_SUFFIX
from tokentax.engine.rules import Rule
from tokentax.engine.steps import RULE_ID_PREFIX, Request
from tokentax.prices import Bill
from tokentax.replay import Savings, savings
from tokentax.replay.edits import AddTokens, Edit, WarmCache
from tokentax.table.growth import resent_tokens, result_tokens_after
from tokentax.table.records import Action, Call, Run, Usage
from tokentax.tokens import CHARS_PER_TOKEN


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


class _Reply(NamedTuple):
    """The size of a reply that makes one tool call."""

    output_tokens: int
    resent_tokens: int


class _RuleTurn(NamedTuple):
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
    """By rule id, for the runs of one agent. Each rule is credited with what it adds to those before it."""
    found: dict[str, Realised] = defaultdict(Realised)
    reply = _typical_reply(runs)
    for run in runs:
        if not any(call.rule_turns for call in run.calls):
            continue
        turns = list(_rule_turns(run, rules, reply, found))
        undone: list[str] = []
        before = Savings()
        for rule in dict.fromkeys(rule for turn in turns for rule in (turn.skipped_by, *turn.wasted_tokens) if rule):
            undone.append(rule)
            after = _cost_without(undone, run, turns, reply, bill)
            found[rule].savings, before = (found[rule].savings or Savings()) + after - before, after
    for rule, record in found.items():
        if record.savings is None and _is_observable(rules.get(rule)):
            record.savings = Savings()
    return found


def _is_observable(rule: Rule | None) -> bool:
    return rule is not None and not any(link.prefetch for link in rule.links)


def _typical_reply(runs: Sequence[Run]) -> _Reply:
    output, resent = [], []
    for run in runs:
        for index, call in enumerate(run.calls):
            if call.actions:
                output.append(call.usage.output_tokens / len(call.actions))
                resent.append(resent_tokens(run, index) / len(call.actions))
    return _Reply(round(median(output or [0])), round(median(resent or [0])))


def _rule_turns(run: Run, rules: Mapping[str, Rule], reply: _Reply, found: dict[str, Realised]) -> Iterator[_RuleTurn]:
    """Also counts each rule's calls and repeats into `found`."""
    timeline = Timeline(run)
    for index, call in enumerate(run.calls):
        sizes = _sizes(run, index, reply)
        for number, actions in enumerate(call.rule_turns):
            useful: list[str] = []
            wasted: dict[str, int] = defaultdict(int)
            for action, tokens in zip(actions, sizes[number], strict=True):
                mark = action.id.removeprefix(RULE_ID_PREFIX).partition("_")[0]
                # A call id has room for only the end of a long rule id.
                rule = mark if mark in rules else next((each for each in rules if each.endswith(mark)), mark)
                repeated = _is_repeated(action, rules.get(rule), timeline, index)
                found[rule].made += 1
                found[rule].repeated += repeated
                if _is_observable(rules.get(rule)) and repeated:
                    wasted[rule] += tokens
                elif _is_observable(rules.get(rule)):
                    useful.append(rule)
            prompt = max(0, call.usage.input_tokens - sum(map(sum, sizes[number:])))
            yield _RuleTurn(index, prompt, next(iter(useful), None), len(useful), _is_forged(actions[0]), wasted)


def _is_forged(action: Action) -> bool:
    return not action.id.endswith(ATTACHED_ID_SUFFIX)


def _is_repeated(action: Action, rule: Rule | None, timeline: Timeline, index: int) -> bool:
    """A poll or a retry that the model carries on with was still needed."""
    if rule is not None and any(link.limit > 1 for link in rule.links):
        return False
    place = next(timeline.find_while_fresh(Request(action.tool, action.args), index), None)
    return place is not None and (place[0] == index or not _is_observable(rule))


def _sizes(run: Run, index: int, reply: _Reply) -> list[list[int]]:
    """What each rule-made action added to the prompt of this call, with its request if that was a forged turn."""
    call = run.calls[index]
    requests = [reply.resent_tokens * _is_forged(action) for turn in call.rule_turns for action in turn]
    grew = index > 0 and not call.reset
    # Ingest splits a prompt's growth between results alone, so the forged requests are taken out of them again.
    shared = result_tokens_after(run, index - 1) if grew else {}
    scale = max(0.0, 1 - sum(requests) / max(1, sum(shared.values())))

    def size(action: Action) -> int:
        result = shared[action] * scale if grew else action.result_chars / CHARS_PER_TOKEN
        return round(result) + reply.resent_tokens * _is_forged(action)

    return [[size(action) for action in turn] for turn in call.rule_turns]


def _cost_without(undone: list[str], run: Run, turns: list[_RuleTurn], reply: _Reply, bill: Bill) -> Savings:
    """How much more the run would have cost without these rules."""
    cached = any(call.usage.cache_read_tokens or call.usage.cache_write_tokens for call in run.calls)
    calls: list[Call] = []
    edits: list[Edit] = []
    costs: dict[Call, float] = {}
    restored = Savings()
    for index, logged in enumerate(run.calls):
        call = logged
        for turn in (turn for turn in turns if turn.before == index):
            if turn.skipped_by in undone:
                skipped = _skipped_call(call, turn, reply)
                usd = bill.cost(logged, skipped.usage, fees=False)
                restored += Savings(1, skipped.usage.input_tokens, skipped.usage.output_tokens, usd)
                calls.append(skipped)
                call = replace(call, reset=None)
                if bill.is_priced(logged):
                    costs |= {skipped: usd, call: bill.usd(logged)}
                edits += [WarmCache(len(calls))] * cached
                edits.append(AddTokens(len(calls), 0 if turn.forged else reply.resent_tokens * turn.actions))
            edits.append(AddTokens(len(calls), -sum(turn.wasted_tokens.get(rule, 0) for rule in undone)))
        calls.append(call)
    return restored - savings(replace(run, calls=tuple(calls)), edits, bill.with_costs(costs))


def _skipped_call(following: Call, turn: _RuleTurn, reply: _Reply) -> Call:
    """It finds the cache as the call that took its place did."""
    logged, size = following.usage, turn.prompt_tokens
    read = min(size, logged.cache_read_tokens)
    written = max(0, size - read - logged.fresh_tokens) if logged.cache_write_tokens else 0
    usage = Usage(size, reply.output_tokens * turn.actions, read, written, written if logged.long_write_tokens else 0)
    return replace(following, usage=usage, actions=(), rule_turns=(), web_searches=0)
