"""What stands beside the headline saving: its interval, its ceiling and its projection."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import contains

from msgspec import Struct
from msgspec.structs import astuple

from tokentax.analysis.totals import Totals
from tokentax.analysis.traces import PricedTraces
from tokentax.backtest.score import Outcome
from tokentax.engine.shell import command_of
from tokentax.engine.steps import essential_args
from tokentax.mine.findings import AgentFindings
from tokentax.prices import Bill
from tokentax.replay import Savings, savings
from tokentax.replay.edits import DropCall
from tokentax.stats import central_interval, resampled_sums
from tokentax.table.arguments import texts_in
from tokentax.table.growth import is_followed
from tokentax.table.records import HARMLESS, Action, Run

DAYS_PER_MONTH = 30
_RECENT_TEXTS = 96
_MAX_ARGUMENT_CHARS = 600
_SHELL_PLUMBING = frozenset({"cd", "|", "&&", ";", "2>&1", "head", "tail"})


class Interval(Struct, frozen=True):
    """Where the saving would lie, 19 times in 20, on another sample of tasks with the same bill."""

    calls: tuple[int, int]
    usd: tuple[float, float]


class Projection(Struct, frozen=True):
    """The bill at a given number of runs a day."""

    runs_per_day: float
    daily_usd_before: float
    daily_usd_after: float
    monthly_usd_before: float
    monthly_usd_after: float


class _TaskSums(Struct):
    calls: float = 0.0
    usd: float = 0.0
    saved_calls: float = 0.0
    saved_usd: float = 0.0


def interval_of(agents: Sequence[AgentFindings], totals: Totals, bill: Bill) -> Interval | None:
    """Bootstrap the headline: resample whole tasks, and scale each resample's saved share to the real bill."""
    if not any(agent.outcomes for agent in agents):
        return None
    tasks: dict[tuple[str, str], _TaskSums] = defaultdict(_TaskSums)
    for found in agents:
        for run in found.agent.runs:
            task = tasks[found.agent.name, found.units.get(run.id, "")]
            task.calls += len(run.calls) + len(run.side_calls)
            task.usd += bill.run_usd(run)
        for outcome in found.outcomes:
            tasks[found.agent.name, outcome.task].saved_calls += outcome.savings.calls
        for outcome in found.remainder.outcomes or found.outcomes:
            tasks[found.agent.name, outcome.task].saved_usd += outcome.savings.usd
    saved_calls, saved_usd = [], []
    for sums in resampled_sums([astuple(tasks[key]) for key in sorted(tasks)]):
        drawn = _TaskSums(*sums)
        saved_calls.append(_scaled(totals.calls, drawn.saved_calls, drawn.calls))
        saved_usd.append(_scaled(totals.cost_usd, drawn.saved_usd, drawn.usd))
    low, high = central_interval(saved_calls)
    return Interval((round(low), round(high)), central_interval(saved_usd))


def _scaled(total: float, part: float, whole: float) -> float:
    return total * part / whole if whole else 0.0


def ceiling_of(traces: PricedTraces, outcomes: dict[str, Outcome]) -> Savings:
    """Return the saving if every call that needed nothing new were gone too, with no misfire and no early fetch."""
    total = Savings()
    for run in traces.runs:
        gone = set(calls_on_hand(run))
        if run.id in outcomes:
            gone.update(outcomes[run.id].played.removed)
        if gone:
            total += savings(run, map(DropCall, gone), traces.bill)
    return total


def calls_on_hand(run: Run) -> Iterator[int]:
    """Yield the position of each call whose actions are all `read` or `safe` and hold no value new to the run."""
    seen: deque[str] = deque(maxlen=_RECENT_TEXTS)  # Newest first, where a value is most likely to be.
    for index, call in enumerate(run.calls):
        if call.reset:
            seen.clear()
        if call.user_text:
            seen.appendleft(call.user_text)
        for turn in call.rule_turns:
            for action in turn:
                seen.appendleft(action.result or "")
        if call.actions and is_followed(run, index) and _need_nothing_new(call.actions, seen):
            yield index
        for action in call.actions:
            short_args = [text for text in map(str, action.args.values()) if len(text) < _MAX_ARGUMENT_CHARS]
            seen.appendleft(" ".join(short_args))
            seen.appendleft(action.result or "")


def _need_nothing_new(actions: Sequence[Action], seen: deque[str]) -> bool:
    """Return whether the actions are harmless, and every value in them stands in one of the texts."""
    for action in actions:
        if action.effect not in HARMLESS:
            return False
    for action in actions:
        for value in _values(action):
            if not _is_in_any(value, seen):
                return False
    return True


def _is_in_any(value: str, texts: deque[str]) -> bool:
    return any(map(contains, texts, repeat(value)))  # The hot loop of the ceiling, kept in C.


def _values(action: Action) -> list[str]:
    """Return the values that the model had to come up with: a tool's arguments, or a command's operands."""
    command = command_of(action.tool, action.args)
    if command is None:
        return [text for text in texts_in(essential_args(action.tool, action.args)) if text]
    fixed_words = _SHELL_PLUMBING.union(action.name.split())
    return [word.strip("'\"") for word in command.split() if word not in fixed_words and word[0] != "-"]


def project(totals: Totals, saved_usd: float, runs_per_day: float) -> Projection:
    """Scale the mean run's cost, before and after the saving, to a day and a month."""
    before = totals.cost_usd / totals.runs * runs_per_day
    after = (totals.cost_usd - saved_usd) / totals.runs * runs_per_day
    return Projection(runs_per_day, before, after, before * DAYS_PER_MONTH, after * DAYS_PER_MONTH)
