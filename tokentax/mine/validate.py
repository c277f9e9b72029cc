"""Mine each agent's rules, and measure the whole procedure on tasks that it did not learn from.

The rules that the user sees are learned from all tasks. Their figures are not: every saving comes from `evaluate` on
a fold's held-out runs, with the links that `learn` gave without them. Three things do draw on all tasks:

- the search space (`screen.py`), which limits what a fold may try;
- the median sizes at which a wrong guess is charged (`Index.sizes`);
- which rules are shown. `_Validation` drops those with a bad held-out record. A fold's link that stands for no rule
  that is shown gains the user nothing, so only its loss is counted (`remainder.py`).
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import sqrt
from typing import Literal, NamedTuple

from tokentax.backtest.play import play
from tokentax.backtest.score import Charges, Outcome, outcomes_of, score_run, total_scores
from tokentax.backtest.timeline import Timeline
from tokentax.effects import Overrides
from tokentax.engine.rules import Kind, Link, Matcher, Rule
from tokentax.mine.agents import Agent
from tokentax.mine.candidates import Candidate, Job, firing_order
from tokentax.mine.findings import REMAINDER, AgentFindings, make_finding
from tokentax.mine.index import Index
from tokentax.mine.learn import Learned, learn
from tokentax.mine.merge import MergedRule, members_of, merge
from tokentax.mine.remainder import NO_REMAINDER, Remainder, remainder_of
from tokentax.mine.screen import narrow, screen
from tokentax.mine.tasks import count_calls, sample_runs, split_by_task
from tokentax.mine.thresholds import Thresholds
from tokentax.prices import Bill
from tokentax.replay import worth
from tokentax.stats import Z_95
from tokentax.table.records import Run


class Validated(NamedTuple):
    """The rules that held up, and the held-out outcomes that their figures come from."""

    rules: list[MergedRule]
    outcomes: list[Outcome]
    remainder: Remainder = NO_REMAINDER


class _Fold(NamedTuple):
    """Some tasks' runs, and the links that were learned without them."""

    held_out: list[Run]
    learned: Learned


def cross_validate(
    runs: Sequence[Run], index: Index, thresholds: Thresholds, overrides: Overrides, forged: bool
) -> tuple[Validated, Validated]:
    """Return the counted rules and the rules for review, learned from all runs and scored on held-out ones."""
    space = screen(index, thresholds)
    final = learn(runs, index, space, thresholds, overrides)
    if not final.links:
        return Validated([], []), Validated([], [])

    fold_space = narrow(space, final.proposals, index, thresholds)
    folds = []
    for training, held_out in split_by_task(runs, index.task_of):
        learned = learn(training, index, fold_space, thresholds.for_fold(), overrides)
        folds.append(_Fold(held_out, learned))

    validation = _Validation(final.links, folds, index, thresholds, forged)
    counted = validation.headline(merge(validation.drop_imprecise(final.counted)))
    for_review = validation.review(merge(validation.drop_imprecise(final.for_review)), counted.rules)
    return counted, for_review


def evaluate(rules: Sequence[Rule], runs: Sequence[Run], index: Index, forged: bool) -> list[Outcome]:
    """Play rules on whole runs, and return the priced outcome of each run in which one fired."""
    if not rules:
        return []
    matcher = Matcher(rules)
    charges = Charges(matcher, index.sizes, forged)
    outcomes = []
    for run in runs:
        played = play(index.whole_timeline(run), matcher)
        if played.fetches:
            outcomes.append(score_run(played, index.task_of[run.id], charges, index.bill))
    return outcomes


@dataclass(frozen=True)
class _Validation:
    """Judges the final links, which were learned from all tasks, by what the folds' versions of them do held out."""

    final: list[Candidate]
    folds: list[_Fold]
    index: Index
    thresholds: Thresholds
    forged: bool
    _evaluated: dict[tuple[int, tuple[Rule, ...]], list[Outcome]] = field(default_factory=dict)
    """By fold and rules. Most folds learn just the final links, and so are played only once."""

    def drop_imprecise(self, links: list[Candidate]) -> list[Candidate]:
        """Return the final links that were right often enough held out.

        They are judged before merging, so that none hides in a chain.
        """
        precise = []
        for link in links:
            record = self._hit_records.get(link.job, [])
            if _is_precise(link.kind, sum(record), len(record), self.thresholds):
                precise.append(link)
        return precise

    def headline(self, rules: list[MergedRule]) -> Validated:
        """Return the counted rules that held up, with their outcomes when no other link is played."""
        while rules:
            outcomes = self._held_out(rules, lambda fold: fold.learned.counted)
            kept = self._holding_up(rules, outcomes)
            if kept == rules:
                return Validated(rules, outcomes, self._remainder(rules, outcomes))
            rules = kept
        return Validated([], [])

    def review(self, rules: list[MergedRule], counted: list[MergedRule]) -> Validated:
        """Return the rules for review that held up when played on top of the counted ones."""
        if not rules:
            return Validated([], [])
        outcomes = self._held_out(counted + rules, lambda fold: fold.learned.links)
        return Validated(self._holding_up(rules, outcomes), outcomes)

    def _final_version(self, link: Candidate) -> Candidate | None:
        """Return the final link that a fold's link stands for: the same, or one with its trigger that does its work."""
        for final in self.final:
            if final.identity == link.identity:
                return final
        for final in self.final:
            if final.trigger == link.trigger and final.does_work_of(link):
                return final
        return None

    def _rule_id(self, link: Candidate, rules: list[MergedRule]) -> str | None:
        """Return the id of the rule that is credited with what a fold's link does, if it stands for any of them."""
        final = self._final_version(link)
        for rule, members in rules:
            if final in members:
                return rule.id
        return None

    def _held_out(
        self, rules: list[MergedRule], links_of: Callable[[_Fold], list[Candidate]], others: str | None = None
    ) -> list[Outcome]:
        """Play links on each fold's held-out runs, each under the id of the rule that is credited with what it does.

        Links that stand for none of the rules get the id `others`, or are left out.
        """
        outcomes = []
        for number, fold in enumerate(self.folds):
            credited = []
            for candidate in firing_order(links_of(fold)):
                rule_id = self._rule_id(candidate, rules) or others
                if rule_id:
                    credited.append(Rule(rule_id, (candidate.link,), effect=candidate.effect))
            key = (number, tuple(credited))
            if key not in self._evaluated:
                self._evaluated[key] = evaluate(credited, fold.held_out, self.index, self.forged)
            outcomes += self._evaluated[key]
        return outcomes

    def _remainder(self, rules: list[MergedRule], outcomes: list[Outcome]) -> Remainder:
        with_losers = self._held_out(rules, lambda fold: self._with_losers(fold, rules), others=REMAINDER)
        as_written = self._held_out(rules, lambda _: members_of(rules))
        return remainder_of(outcomes, [with_losers, as_written], self.index.bill)

    def _with_losers(self, fold: _Fold, rules: list[MergedRule]) -> list[Candidate]:
        """Return a fold's versions of the rules, and those of its other links that lose money beside them held out."""
        timelines = self.index.timelines_of(fold.held_out)

        def total(candidates: list[Candidate]) -> float:
            links = [candidate.link for candidate in firing_order(candidates)]
            return sum(payoff.worth for payoff in self.index.payoffs(links, timelines).values())

        written = [link for link in fold.learned.counted if self._rule_id(link, rules)]
        others = [link for link in fold.learned.counted if link not in written]
        return written + [link for link in others if total([*written, link]) < total(written)]

    @cached_property
    def _hit_records(self) -> dict[Job, list[bool]]:
        """Whether each held-out request of a final link was a hit. Links that differ only in trigger share a record."""
        records: dict[Job, list[bool]] = defaultdict(list)
        for held_out, learned in self.folds:
            # Counted links play alone, and those for review on top of them.
            for judged, playing in ((learned.counted, learned.counted), (learned.for_review, learned.links)):
                if not judged:
                    continue
                by_link = _hits_by_link(playing, self.index.timelines_of(held_out))
                for candidate in judged:
                    final = self._final_version(candidate)
                    if final:
                        records[final.job] += by_link[candidate.link]
        return records

    def _holding_up(self, rules: list[MergedRule], outcomes: list[Outcome]) -> list[MergedRule]:
        """Return the rules that hit in enough held-out tasks and saved money."""
        min_tasks = min(Thresholds.MIN_TASKS_CONFIRMED, self.thresholds.min_tasks)
        kept = []
        for merged in rules:
            rule_id = merged.rule.id
            fired_in = outcomes_of(rule_id, outcomes)
            confirmed = {outcome.task for outcome in fired_in if outcome.scores[rule_id].hits}
            if len(confirmed) >= min_tasks and _saved_money(rule_id, fired_in, self.index.bill):
                kept.append(merged)
        return kept


def _hits_by_link(candidates: list[Candidate], timelines: list[Timeline]) -> dict[Link, list[bool]]:
    """Play links together. Return, by link, whether each request that the log can judge was a hit."""
    links = tuple(candidate.link for candidate in firing_order(candidates))
    matcher = Matcher([Rule("", links)])
    hits = defaultdict(list)
    for timeline in timelines:
        for fetch in play(timeline, matcher).fetches:
            if not fetch.assumed:
                hits[fetch.match.link].append(fetch.hit)
    return hits


def _is_precise(kind: Kind, hits: int, fired: int, thresholds: Thresholds) -> bool:
    """Return whether a link's true hit rate could be the required one. A held-out record is a small sample."""
    if not fired:
        return False
    needed = Thresholds.MIN_USED_SHARE if kind == "prefetch" else thresholds.next_precision
    standard_error = sqrt(needed * (1 - needed) / fired)
    return hits / fired >= needed - Z_95 * standard_error


def _saved_money(rule_id: str, fired_in: list[Outcome], bill: Bill) -> bool:
    saved = total_scores(fired_in)[rule_id].savings
    if saved.calls and saved.usd:
        return saved.usd > 0
    # It has no price, or it removes no call by itself and may be needed to cover the rest of another rule's call.
    return sum(worth(outcome.played.run, outcome.edits, bill) for outcome in fired_in) > 0


def mine_agent(
    agent: Agent, tasks: dict[str, str], thresholds: Thresholds, overrides: Overrides, bill: Bill, forged: bool
) -> AgentFindings:
    """Index an agent's runs, or a sample of them, cross-validate, and gather what was found.

    `forged` prices the rules for a target that keeps their turns in the prompt.
    """
    runs = [run for run in agent.runs if run.calls]
    task_of = {run.id: tasks[run.id] for run in runs}
    task_count = len(set(task_of.values()))
    if len(runs) < thresholds.min_tasks:
        return AgentFindings(agent, task_count, "none", runs_needed=thresholds.min_tasks - len(runs))
    held_out_by: Literal["task", "run"] = "task"
    if task_count < thresholds.min_tasks:  # As in a nightly job. Each run then counts as a task of its own.
        held_out_by = "run"
        task_of = {run.id: run.id for run in runs}

    sample = sample_runs(runs, task_of)
    counted, for_review = cross_validate(runs, Index(sample, task_of, bill), thresholds, overrides, forged)

    findings = []
    for merged in counted.rules:
        findings.append(make_finding(merged, counted.outcomes, agent.name, tasks, counted=True))
    for merged in for_review.rules:
        findings.append(make_finding(merged, for_review.outcomes, agent.name, tasks, counted=False))
    sampled_calls = count_calls(sample)
    return AgentFindings(
        agent,
        task_count,
        held_out_by,
        sampled_calls=sampled_calls if sampled_calls < count_calls(runs) else None,
        findings=findings,
        remainder=counted.remainder,
        outcomes=counted.outcomes,
        units=task_of,
    )
