"""Price what rules did in a run, as edits for the replay, and credit each saving to exactly one rule."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import median
from typing import Any

from tokentax.backtest.play import Fetch, Played
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Link, Matcher, requests
from tokentax.engine.steps import MatchContext, triggers
from tokentax.prices import Bill
from tokentax.replay import Savings, savings
from tokentax.replay.edits import AddTokens, DropCall, Edit
from tokentax.stats import Z_95, wilson
from tokentax.table.growth import is_followed, resent_tokens, result_tokens_after

_FAN_OUT_SAMPLE = 200
_ANY_TOOL = ""


class MedianSizes:
    """What the log cannot show about a tool call that the model never made, taken from those that it did make."""

    def __init__(self, timelines: Sequence[Timeline]) -> None:
        results: dict[str, list[int]] = defaultdict(list)
        replies = []
        for timeline in timelines:
            for index, call in enumerate(timeline.run.calls):
                if not call.actions:
                    continue
                replies.append(resent_tokens(timeline.run, index) // len(call.actions))
                tokens = result_tokens_after(timeline.run, index)
                for action, step in zip(call.actions, timeline.steps[index], strict=True):
                    for key in {step.name, action.tool, _ANY_TOOL}:
                        results[key].append(tokens[action])
        self.request_tokens = round(median(replies)) if replies else 0
        """What one tool call adds to later prompts, without its result."""
        self._result_tokens = {key: round(median(sizes)) for key, sizes in results.items()}
        self._timelines = timelines
        self._runs = [timeline.run for timeline in timelines]
        self._fan_outs: dict[tuple[Link, str], float] = {}

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the timelines, which are large and seldom needed again."""
        return {**vars(self), "_timelines": ()}

    def result_tokens(self, name: str, tool: str) -> int:
        """Return the median result of the actions with this name, else with this tool, else of all."""
        for key in (name, tool, _ANY_TOOL):
            if key in self._result_tokens:
                return self._result_tokens[key]
        return 0

    def fan_out(self, link: Link, name: str) -> float:
        """Return how many calls a link makes, on average, after a step of this name."""
        if (link, name) not in self._fan_outs:
            contexts = islice(self._contexts(name), _FAN_OUT_SAMPLE)
            counts = [len(list(requests(link, context))) for context in contexts]
            self._fan_outs[link, name] = sum(counts) / len(counts) if counts else 0.0
        return self._fan_outs[link, name]

    def _contexts(self, name: str) -> Iterator[MatchContext]:
        self._timelines = self._timelines or [Timeline(run) for run in self._runs]
        for timeline in self._timelines:
            for _, history in timeline.histories():
                for trigger_name, step in triggers(history):
                    if trigger_name == name:
                        yield MatchContext(history, step)


class Charges:
    """Turns what a set of rules did into edits: calls removed, results that came early, and results nobody wanted.

    With `forged`, each rule-made call stays in the prompt as a turn of its own.
    """

    def __init__(self, matcher: Matcher, sizes: MedianSizes, forged: bool = False) -> None:
        self.matcher = matcher
        self.sizes = sizes
        self._forged = forged
        self._request_tokens = sizes.request_tokens if forged else 0
        self._wasted: dict[tuple[str, str], int] = {}

    def edits(self, played: Played) -> Iterator[tuple[Fetch, Edit]]:
        """Yield each edit with the fetch that caused it, in firing order."""
        removed = played.removed
        calls = played.run.calls
        for fetch in played.fetches:
            if fetch.place is None:
                yield fetch, AddTokens(fetch.at, self.wasted_tokens(fetch.name, fetch.match.request.tool))
                continue
            call, position = fetch.place
            read_early = any(between not in removed for between in range(fetch.at, call + 1))
            if read_early:
                action = calls[call].actions[position]
                tokens = result_tokens_after(played.run, call)[action] + self._request_tokens
                yield fetch, AddTokens(fetch.at, tokens)
                if is_followed(played.run, call):
                    yield fetch, AddTokens(call + 1, -tokens)  # From here on, the logged prompts hold it.
            if fetch.removes is not None:
                yield fetch, DropCall(fetch.removes, keep_reply=self._forged)

    def wasted_tokens(self, name: str, tool: str) -> int:
        """Return the tokens of an unwanted result, and of the further calls that it would set off once deployed."""
        if (name, tool) not in self._wasted:
            self._wasted[name, tool] = round(self._wasted_tokens(name, tool, causes=()))
        return self._wasted[name, tool]

    def _wasted_tokens(self, name: str, tool: str, causes: tuple[str, ...]) -> float:
        """`causes` names the unwanted steps that led to this one."""
        tokens: float = self.sizes.result_tokens(name, tool) + self._request_tokens
        if name in causes:
            return tokens
        for _, link in self.matcher.links_after(name):
            if not causes and not _reads_result(link):
                continue  # It needed no result, so it was played like any other.
            share = self.sizes.fan_out(link, name) / len(link.actions)
            for action in link.actions:
                tokens += share * self._wasted_tokens(action.name, action.tool, (*causes, name))
        return tokens


def _reads_result(link: Link) -> bool:
    """Return whether a link's guards or arguments need its trigger's result."""
    if any("output" in guard.reads or guard.outcome is False for guard in link.guards):
        return True
    return any(ref.origin == "result" and ref.step in (None, *link.after) for ref in link.refs())


@dataclass(slots=True)
class Score:
    """One rule's record. A fire is one turn of actions, or one fetch of a prefetch."""

    fired: int = 0
    hits: int = 0
    savings: Savings = field(default_factory=Savings)
    model_seconds: float | None = None
    """The model time of the removed calls. None if the log has no timing for them."""
    tasks: set[str] = field(default_factory=set)
    """The tasks in which it fired."""

    def add(self, other: "Score") -> None:
        """Add another record to this one."""
        self.fired += other.fired
        self.hits += other.hits
        self.savings += other.savings
        self.tasks |= other.tasks
        if other.model_seconds is not None:
            self.model_seconds = (self.model_seconds or 0.0) + other.model_seconds

    @property
    def lower_bound(self) -> float:
        """The hit rate's 95% Wilson lower bound. The sample size is the number of tasks, not of fires."""
        if not self.fired:
            return 0.0
        return wilson(self.hits / self.fired, len(self.tasks), Z_95)[0]


@dataclass(slots=True, eq=False)
class Outcome:
    """One run with the rules applied."""

    played: Played
    task: str
    edits: list[Edit]
    scores: dict[str, Score]
    """By rule id. Their savings add up to the saving from all of `edits`."""
    charges: Charges
    """What made the edits, from all the rules that were played."""

    @property
    def savings(self) -> Savings:
        """What all rules saved together."""
        return sum((score.savings for score in self.scores.values()), Savings())


def score_run(played: Played, task: str, charges: Charges, bill: Bill) -> Outcome:
    """Price what rules did in a run.

    Each rule, in the order in which they first fired, is credited with what it adds to those before it.
    """
    fetches_by_rule: dict[str, list[Fetch]] = defaultdict(list)
    for fetch in played.fetches:
        fetches_by_rule[fetch.match.rule.id].append(fetch)
    edits_by_rule: dict[str, list[Edit]] = defaultdict(list)
    for fetch, edit in charges.edits(played):
        edits_by_rule[fetch.match.rule.id].append(edit)

    scores = {}
    edits: list[Edit] = []
    saved_before = Savings()
    for rule_id, fetches in fetches_by_rule.items():
        edits += edits_by_rule[rule_id]
        saved = savings(played.run, edits, bill)
        fires = _fires(fetches)
        seconds = _model_seconds(played, fetches)
        scores[rule_id] = Score(len(fires), sum(fires), saved - saved_before, seconds, {task})
        saved_before = saved
    return Outcome(played, task, edits, scores, charges)


def total_scores(outcomes: list[Outcome]) -> dict[str, Score]:
    """Add up the scores by rule id. A rule that never fired gets an empty score when it is looked up."""
    totals: dict[str, Score] = defaultdict(Score)
    for outcome in outcomes:
        for rule_id, score in outcome.scores.items():
            totals[rule_id].add(score)
    return totals


def outcomes_of(rule_id: str, outcomes: list[Outcome]) -> list[Outcome]:
    """Return the outcomes of the runs in which a rule fired."""
    return [outcome for outcome in outcomes if rule_id in outcome.scores]


def _fires(fetches: list[Fetch]) -> list[bool]:
    """Return, for each of one rule's fires, whether it was a hit. A turn is one if all of its actions are."""
    prefetches = []
    turns: dict[int, bool] = {}
    for fetch in fetches:
        if fetch.assumed:
            continue  # The log cannot judge it. It is charged all the same.
        if fetch.match.link.prefetch:
            prefetches.append(fetch.hit)
        else:
            turns[fetch.turn] = turns.get(fetch.turn, True) and fetch.hit
    return [*prefetches, *turns.values()]


def _model_seconds(played: Played, fetches: list[Fetch]) -> float | None:
    """Return the model time of the calls that the fetches removed, or None if the log times none of them."""
    total = None
    for fetch in fetches:
        if fetch.removes is None:
            continue
        seconds = played.run.calls[fetch.removes].duration_s
        if seconds is not None:
            total = (total or 0.0) + seconds
    return total
