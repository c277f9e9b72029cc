"""Mine each agent's rules, and measure the whole procedure on tasks that it did not learn from.

The rules that the user sees are learned from all tasks. Their figures are not: every saving comes from `evaluate` on
a fold's held-out runs, with the links that `learn` gave without them. Three things do draw on all tasks:

- the search space (`screen.py`), which limits what a fold may try;
- the median sizes at which a wrong guess is charged (`Index.sizes`);
- which rules are shown. `_Validation` drops those with a bad held-out record, and then leaves the
  folds' versions of them out of the headline, as the user will not get them.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

from tokentax.backtest.charges import Charges
from tokentax.backtest.play import Fetch, play
from tokentax.backtest.score import Outcome, Score, score_run, total_scores
from tokentax.effects import Overrides
from tokentax.engine.rules import Kind, Link, Matcher, Rule
from tokentax.mine.agents import Agent, find_agents
from tokentax.mine.candidates import Candidate, Job, firing_order
from tokentax.mine.findings import REMAINDER, AgentFindings, make_finding
from tokentax.mine.index import Index
from tokentax.mine.learn import Learned, learn
from tokentax.mine.merge import MergedRule, merge
from tokentax.mine.screen import SearchSpace, narrow, screen
from tokentax.mine.tasks import sample_runs, stable_order
from tokentax.mine.thresholds import Thresholds
from tokentax.prices import Bill
from tokentax.replay import worth
from tokentax.stats import Z_95
from tokentax.table.records import Run


class Fold(NamedTuple):
    """Some tasks' runs, and the links that were learned without them."""

    held_out: list[Run]
    learned: Learned


def mine_agents(
    runs: Sequence[Run],
    tasks: dict[str, str],
    thresholds: Thresholds,
    overrides: Overrides,
    bill: Bill,
    forged: bool = False,
) -> list[AgentFindings]:
    """Mine each agent apart. `forged` prices the rules for a target that keeps their turns in the prompt."""
    return [_mine_agent(agent, tasks, thresholds, overrides, bill, forged) for agent in find_agents(runs, tasks, bill)]


def _mine_agent(
    agent: Agent, tasks: dict[str, str], thresholds: Thresholds, overrides: Overrides, bill: Bill, forged: bool
) -> AgentFindings:
    """Return an agent's rules, learned from all of its runs, with their held-out records."""
    runs = [run for run in agent.runs if run.calls]
    task_of = {run.id: tasks[run.id] for run in runs}
    task_count = len(set(task_of.values()))
    if len(runs) < thresholds.min_tasks:
        return AgentFindings(agent, task_count, "none", runs_needed=thresholds.min_tasks - len(runs))
    by_task = task_count >= thresholds.min_tasks
    if not by_task:  # As in a nightly job. Each run then counts as a task of its own.
        task_of = {run.id: run.id for run in runs}

    sample = sample_runs(runs, task_of)
    index = Index(sample, task_of, bill)
    space = screen(index, thresholds)
    final = learn(runs, index, space, thresholds, overrides)
    folds = []
    if final.links:
        folds = learn_folds(runs, index, narrow(space, final.proposals, index, thresholds), thresholds, overrides)

    validation = _Validation(final.links, folds, index, thresholds, forged)
    precise = validation.precise_links()
    counted = validation.headline(merge([link for link in precise if link.counted]))
    for_review = validation.review(merge([link for link in precise if not link.counted]), counted.rules)

    findings = []
    for verdict, is_counted in ((counted, True), (for_review, False)):
        for merged in verdict.rules:
            findings.append(make_finding(merged, verdict.outcomes, agent.name, tasks, is_counted))
    sampled_calls = _count_calls(sample)
    return AgentFindings(
        agent,
        task_count,
        "task" if by_task else "run",
        sampled_calls=sampled_calls if sampled_calls < _count_calls(runs) else None,
        findings=findings,
        remainder=_remainder(counted),
        outcomes=counted.outcomes,
        units=task_of,
    )


def learn_folds(
    runs: Sequence[Run], index: Index, space: SearchSpace, thresholds: Thresholds, overrides: Overrides
) -> list[Fold]:
    """Deal the tasks into folds, and for each fold learn links from the runs of all other tasks."""
    tasks = sorted({index.task_of[run.id] for run in runs}, key=stable_order)
    folds = []
    for number in range(min(Thresholds.FOLDS, len(tasks))):
        held_out_tasks = set(tasks[number :: Thresholds.FOLDS])
        held_out = [run for run in runs if index.task_of[run.id] in held_out_tasks]
        training = [run for run in runs if index.task_of[run.id] not in held_out_tasks]
        folds.append(Fold(held_out, learn(training, index, space, thresholds.for_fold(), overrides)))
    return folds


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


class _Verdict(NamedTuple):
    """The rules that held up, and the held-out outcomes that their figures come from."""

    rules: list[MergedRule]
    outcomes: list[Outcome]


@dataclass(frozen=True)
class _Validation:
    """Judges the links that were learned from all tasks by what the folds' versions of them do held out."""

    final: list[Candidate]
    folds: list[Fold]
    index: Index
    thresholds: Thresholds
    forged: bool

    def precise_links(self) -> list[Candidate]:
        """Return the final links that were right often enough held out.

        They are judged before merging, so that none hides in a chain. Those that differ only in their trigger share
        one record.
        """
        fired: Counter[Job] = Counter()
        hits: Counter[Job] = Counter()
        for held_out, learned in self.folds:
            for judged, playing in ((learned.counted, learned.counted), (learned.for_review, learned.links)):
                if not judged:
                    continue
                fetches = self._judgeable_fetches(playing, held_out)
                for link in judged:
                    final = self._final_version(link)
                    if final:
                        fired[final.job] += len(fetches[link.link])
                        hits[final.job] += sum(fetch.hit for fetch in fetches[link.link])
        return [link for link in self.final if is_precise(link.kind, hits[link.job], fired[link.job], self.thresholds)]

    def headline(self, rules: list[MergedRule]) -> _Verdict:
        """Return the counted rules that held up, with the outcomes that add up to the headline.

        What a dropped rule lost stays in the headline. What it gained would never reach the user, so then the folds
        are played again without it.
        """
        while rules:
            outcomes = []
            for held_out, learned in self.folds:
                outcomes += evaluate(self._credit(learned.counted, rules), held_out, self.index, self.forged)
            kept = [merged for merged in rules if self._held_up(merged.rule, outcomes)]
            dropped = [merged.rule for merged in rules if merged not in kept]
            scores = total_scores(outcomes)
            if kept and not any(_gained(scores[rule.id]) for rule in dropped):
                return _Verdict(kept, outcomes)
            rules = kept
        return _Verdict([], [])

    def review(self, rules: list[MergedRule], counted: list[MergedRule]) -> _Verdict:
        """Return the rules for review that held up when played on top of the counted ones."""
        if not rules:
            return _Verdict([], [])
        outcomes = []
        for held_out, learned in self.folds:
            outcomes += evaluate(self._credit(learned.links, counted + rules), held_out, self.index, self.forged)
        return _Verdict([merged for merged in rules if self._held_up(merged.rule, outcomes)], outcomes)

    def _final_version(self, link: Candidate) -> Candidate | None:
        """Return the final link that a fold's link stands for: the same, or one with its trigger that does its work."""
        same_trigger = [final for final in self.final if final.trigger == link.trigger]
        for final in same_trigger:
            if final.identity == link.identity:
                return final
        for final in same_trigger:
            if final.does_work_of(link):
                return final
        return None

    def _credit(self, links: list[Candidate], rules: list[MergedRule]) -> list[Rule]:
        """Make a rule of each of a fold's links, under the id of the rule that is credited with what it does.

        A link with no final version goes to the remainder. One whose final version is in none of the rules is left out.
        """
        rule_ids: dict[Candidate | None, str] = {None: REMAINDER}
        for rule, members in rules:
            rule_ids.update(dict.fromkeys(members, rule.id))
        credited = []
        for link in firing_order(links):
            rule_id = rule_ids.get(self._final_version(link))
            if rule_id:
                credited.append(Rule(rule_id, (link.link,), effect=link.effect))
        return credited

    def _judgeable_fetches(self, links: list[Candidate], held_out: list[Run]) -> dict[Link, list[Fetch]]:
        """Play links on the sampled part of some runs. Return, by link, the fetches that the log can judge."""
        matcher = Matcher([Rule("", tuple(link.link for link in firing_order(links)))])
        fetches = defaultdict(list)
        for timeline in self.index.timelines_of(held_out):
            for fetch in play(timeline, matcher).fetches:
                if not fetch.assumed:
                    fetches[fetch.match.link].append(fetch)
        return fetches

    def _held_up(self, rule: Rule, outcomes: list[Outcome]) -> bool:
        """Return whether a rule hit in enough held-out tasks and saved money."""
        fired_in = [outcome for outcome in outcomes if rule.id in outcome.scores]
        confirmed = {outcome.task for outcome in fired_in if outcome.scores[rule.id].hits}
        if len(confirmed) < min(Thresholds.MIN_TASKS_CONFIRMED, self.thresholds.min_tasks):
            return False
        saved = total_scores(fired_in)[rule.id].savings
        if saved.calls and saved.usd:
            return saved.usd > 0
        # It has no price, or it removes no call by itself and may be needed to cover the rest of another rule's call.
        return sum(worth(outcome.played.run, outcome.edits, self.index.bill) for outcome in fired_in) > 0


def is_precise(kind: Kind, hits: int, fired: int, thresholds: Thresholds) -> bool:
    """Return whether a link's true hit rate could be the required one. A held-out record is a small sample."""
    if not fired:
        return False
    needed = Thresholds.MIN_USED_SHARE if kind == "prefetch" else thresholds.next_precision
    standard_error = sqrt(needed * (1 - needed) / fired)
    return hits / fired >= needed - Z_95 * standard_error


def _gained(score: Score) -> bool:
    """Return whether a rule saved dollars or, where calls have no price, calls."""
    if score.savings.usd:
        return score.savings.usd > 0
    return score.savings.calls > 0


def _remainder(headline: _Verdict) -> Score:
    """Add up what the headline holds beside its rules: links that only some folds chose, and dropped rules' losses."""
    shown = {merged.rule.id for merged in headline.rules}
    remainder = Score()
    for rule_id, score in total_scores(headline.outcomes).items():
        if rule_id not in shown:
            remainder.add(score)
    return remainder


def _count_calls(runs: list[Run]) -> int:
    return sum(len(run.calls) for run in runs)
