"""Learn an agent's rules, and measure the whole procedure on tasks that it did not learn from."""

from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NamedTuple

from tokentax.backtest.binder import RememberingBinder
from tokentax.backtest.charges import Charges, Typical
from tokentax.backtest.play import play
from tokentax.backtest.score import Outcome, score_run, total_scores
from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Matcher, Rule
from tokentax.mine.agents import Agent
from tokentax.mine.candidates import Candidate
from tokentax.mine.choose import Chooser, firing_order
from tokentax.mine.evidence import Evidence
from tokentax.mine.finder import Finder
from tokentax.mine.findings import REMAINDER, AgentFindings, Finding
from tokentax.mine.merge import Merged, merge
from tokentax.mine.options import MiningOptions
from tokentax.mine.sample import sample_runs
from tokentax.mine.tasks import stable_order
from tokentax.mine.verdicts import counterpart, held_up, hit_record, is_precise, warnings_for
from tokentax.prices import Bill
from tokentax.table.records import Run

FOLDS = 5


class _Chosen(NamedTuple):
    counted: list[Candidate]
    for_review: list[Candidate]


class _Fold(NamedTuple):
    held_out: Set[str]
    chosen: _Chosen


def mine_agent(agent: Agent, tasks: dict[str, str], options: MiningOptions, bill: Bill, forged: bool) -> AgentFindings:
    runs = [run for run in agent.runs if run.calls]
    task_count = len({tasks[run.id] for run in runs})
    if len(runs) < options.min_tasks:
        return AgentFindings(agent, task_count, "none", runs_needed=options.min_tasks - len(runs))
    by_task = task_count >= options.min_tasks
    units = {run.id: tasks[run.id] if by_task else run.id for run in runs}
    result = AgentFindings(agent, task_count, "task" if by_task else "run", units=units)
    sample = sample_runs(runs, units)
    if (learned := sum(len(run.calls) for run in sample)) < sum(len(run.calls) for run in runs):
        result.sampled_calls = learned
    _Validation(runs, sample, tasks, options, bill, forged, result).run()
    return result


class _Validation:
    def __init__(
        self,
        runs: list[Run],
        sample: list[Run],
        tasks: dict[str, str],
        options: MiningOptions,
        bill: Bill,
        forged: bool,
        result: AgentFindings,
    ) -> None:
        self.runs, self.tasks, self.options, self.bill, self.forged = runs, tasks, options, bill, forged
        self.result = result
        self.final: list[Candidate] = []
        self.evidence = evidence = Evidence((result.units[run.id], Timeline(run)) for run in sample)
        binder = RememberingBinder()
        self.finder = Finder(evidence, options, binder)
        self.typical = Typical([timeline for _, timeline in evidence.timelines])
        self.chooser = Chooser(evidence.timelines, self.typical, bill, binder)
        self.timelines = {id(timeline.run): timeline for _, timeline in evidence.timelines}
        self.sampled_units = {unit for unit, _ in evidence.timelines}

    def run(self) -> None:
        final = self._choose(self.finder.from_all(self.sampled_units), self.sampled_units, self.options.min_tasks)
        folds = list(self._folds()) if final.counted or final.for_review else []
        self.final = final.counted + final.for_review
        precise = self._precise(folds)
        counted = self._count(merge([each for each in precise if each.counted]), folds)
        for_review = merge([each for each in precise if not each.counted])
        reviewed = [
            outcome
            for held_out, chosen in (folds if for_review else ())
            for outcome in self._test(chosen.counted + chosen.for_review, held_out, counted + for_review)
        ]
        self.result.findings += self._findings(for_review, reviewed, counted=False)

    def _count(self, rules: list[Merged], folds: list[_Fold]) -> list[Merged]:
        """Work out the headline, and return the rules that are in it. With none, there is nothing to save."""
        result = self.result
        while rules:
            outcomes = [each for held_out, chosen in folds for each in self._test(chosen.counted, held_out, rules)]
            findings = list(self._findings(rules, outcomes, counted=True))
            listed = {finding.rule.id for finding in findings}
            unlisted = {rule: score for rule, score in total_scores(outcomes).items() if rule not in listed}
            gains = (score.savings for rule, score in unlisted.items() if rule != REMAINDER)
            rules = [merged for merged in rules if merged.rule.id in listed]
            # What a dropped rule lost stays in the remainder. What it gained would never reach the user.
            if rules and not any(saved.usd > 0 or (not saved.usd and saved.calls) for saved in gains):
                result.findings, result.outcomes = findings, outcomes
                for score in unlisted.values():
                    result.remainder.add(score)
                break
        return rules

    def _choose(self, candidates: list[Candidate], units: Set[str], min_units: int) -> _Chosen:
        counted = self.chooser.choose([each for each in candidates if each.counted], units, min_units)
        others = [each for each in candidates if not each.counted]
        return _Chosen(counted, self.chooser.choose(others, units, min_units, given=counted))

    def _folds(self) -> Iterator[_Fold]:
        ranked = sorted(set(self.result.units.values()), key=stable_order)
        for fold in range(min(FOLDS, len(ranked))):
            held_out = set(ranked[fold::FOLDS])
            training = self.sampled_units - held_out
            # A fold sees only part of the evidence, so it asks for the same part of the minimum.
            min_units = max(1, self.options.min_tasks * (FOLDS - 1) // FOLDS)
            yield _Fold(held_out, self._choose(self.finder.from_part(training, min_units), training, min_units))

    def _precise(self, folds: list[_Fold]) -> list[Candidate]:
        """The final links that were right often enough held out, judged by action so that none hides in a chain."""
        records: dict[object, list[bool]] = defaultdict(list)
        for held_out, (counted, for_review) in folds:
            for judged, given in ((counted, []), (for_review, counted)):
                matcher = Matcher([Rule("", tuple(each.link for each in firing_order(given + judged)))])
                plays = [play(line, matcher) for unit, line in self.evidence.timelines if judged and unit in held_out]
                for each in judged:
                    if same := counterpart(each, self.final):
                        records[same.job] += hit_record(plays, each.link)
        return [
            each
            for each in self.final
            if is_precise(each.kind, sum(records[each.job]), len(records[each.job]), self.options)
        ]

    def _test(self, chosen: list[Candidate], held_out: Set[str], rules: list[Merged]) -> Iterator[Outcome]:
        """Play a fold's links, less those that stand for a final link which is in none of the rules."""
        owners = {None: REMAINDER} | {member: rule.id for rule, members in rules for member in members}
        credited = ((owners.get(counterpart(each, self.final)), each) for each in firing_order(chosen))
        matcher = Matcher(Rule(owner, (each.link,), effect=each.effect) for owner, each in credited if owner)
        runs = [run for run in self.runs if self.result.units[run.id] in held_out]
        charges = Charges(matcher, self.typical, self.forged)
        for run in runs if chosen else ():
            played = play(self.timelines.get(id(run)) or Timeline(run), matcher)
            if played.fetches:
                yield score_run(played, self.result.units[run.id], charges, self.bill)

    def _findings(self, rules: list[Merged], outcomes: list[Outcome], counted: bool) -> Iterator[Finding]:
        """The rules that held up."""
        scores = total_scores(outcomes)
        for rule, members in rules:
            score = scores[rule.id]
            own = [outcome for outcome in outcomes if rule.id in outcome.scores]
            if held_up(rule, score, own, self.options, self.bill):
                found = [timeline.run for member in members for timeline in member.backing]
                found += [outcome.played.run for outcome in own if outcome.scores[rule.id].hits]
                backing = list({run.id: run for run in found}.values())
                kind = "likely" if rule.kind == "fixed" and score.hits < score.fired else rule.kind
                tasks = len({self.tasks[run.id] for run in backing})
                finding = Finding(rule._replace(kind=kind), self.result.agent.name, counted, score, tasks, own)
                finding.warnings += warnings_for(rule, backing, own)
                yield finding
