"""Turn an analysis into the report. Text from traces is masked and made printable here, once for all formats."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from math import fsum

from msgspec.structs import replace

from tokentax.advise import Advice
from tokentax.advise.pricing import Citation
from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.headline import Projection, interval_of, project
from tokentax.analysis.omitted import omitted_of
from tokentax.analysis.totals import totals_of
from tokentax.analysis.traces import PricedTraces
from tokentax.backtest.score import Score, total_scores
from tokentax.effects import strongest
from tokentax.figures import counted
from tokentax.harnesses import harness_of
from tokentax.ingest import tally
from tokentax.masking import printable
from tokentax.mine.findings import REMAINDER, AgentFindings, Finding
from tokentax.mine.tasks import stable_order
from tokentax.planning.model import Plan
from tokentax.prices import Bill
from tokentax.prices.schema import RATE_NAMES
from tokentax.profile.groups import Group, Groups
from tokentax.profile.ledger import result_costs
from tokentax.profile.tree import Node
from tokentax.replay import Savings
from tokentax.report.deployed import deployed_rules
from tokentax.report.evidence import answers_for
from tokentax.report.model import (
    AdviceRow,
    AgentRow,
    HeldOut,
    Inputs,
    Place,
    PlanReport,
    ProfileReport,
    Report,
    RuleRow,
    RunRow,
    Slice,
    ToolRow,
)
from tokentax.report.observations import observations_of
from tokentax.report.plan.quoting import quoted_plan, rule_ids
from tokentax.report.quoting import NOTE_CHARS, Quoter, name_text
from tokentax.report.spending import Spending
from tokentax.rules.describe import describe, shape_of
from tokentax.rules.objections import why_review
from tokentax.table.growth import result_tokens
from tokentax.table.records import Call, Diagnostic, Run

GroupsByKey = dict[str, tuple[Group, ...]]


def build_report(
    analyzer: Analyzer,
    groups: GroupsByKey | None = None,
    by_run: bool = True,
    with_plan: bool = True,
    with_ceiling: bool = True,
) -> Report:
    """Return the report, with these splits of the bill. The switches leave out slow parts that nobody will read.

    `by_run` adds the rows that gates need, and that let a saved report stand in for its traces in a later `diff`.
    They hold names and figures only.
    """
    rest = cache(lambda: _report_without_plan(analyzer, groups or {}, by_run, with_ceiling))
    plan = analyzer.plan_beside(rest) if with_plan else Plan()
    return replace(rest(), plan=quoted_plan(plan, Quoter()), plan_projection=_projection(analyzer, plan.usd))


def _report_without_plan(analyzer: Analyzer, groups: GroupsByKey, by_run: bool, with_ceiling: bool) -> Report:
    traces = analyzer.traces
    runs = {run.id: run for run in traces.runs}
    return Report(
        totals=analyzer.totals,
        omitted=omitted_of(traces),
        savings=analyzer.savings,
        no_rules=analyzer.no_rules,
        savings_interval=interval_of(analyzer.agents, analyzer.totals, traces.bill),
        ceiling=analyzer.ceiling if with_ceiling else Savings(),
        projection=_projection(analyzer, analyzer.savings.usd),
        rules=(*map(rule_row, analyzer.findings), *_remainder(analyzer)),
        advice=tuple(_advice_row(advice, runs) for advice in analyzer.advice),
        agents=tuple(_agent_row(found, traces.bill) for found in analyzer.agents),
        models=_models(traces),
        repriced_as=traces.settings.model,
        subscriptions=_subscriptions(traces),
        groups=groups,
        timezone=traces.settings.zone.name,
        breakdowns={key: tuple(map(_slice, rows)) for key, rows in groups.items()},
        inputs=inputs_of(traces),
        notes=tuple(map(printable, (*traces.bill.notes, *_mining_notes(analyzer)))),
        diagnostics=diagnostics_of(traces),
        rates=_list_rates(traces),
        tools=_tool_rows(traces) if by_run else (),
        runs=run_rows(traces) if by_run else (),
        observations=observations_of(traces) if by_run else (),
        deployed=deployed_rules(traces.runs),
    )


def build_plan_report(analyzer: Analyzer, plan: Plan) -> PlanReport:
    """Return the report of one plan. It takes no advice, and no mining unless the plan names rules."""
    traces = analyzer.traces
    named = rule_ids((*plan.changes, *plan.options))
    rules = []
    if named:
        rules = [rule_row(finding) for finding in analyzer.findings if finding.rule.id in named]
    return PlanReport(
        totals=analyzer.totals,
        omitted=omitted_of(traces),
        plan=quoted_plan(plan, Quoter()),
        plan_projection=_projection(analyzer, plan.usd),
        rules=tuple(rules),
        models=_models(traces),
        repriced_as=traces.settings.model,
        subscriptions=_subscriptions(traces),
        inputs=inputs_of(traces),
        notes=tuple(map(printable, traces.bill.notes)),
        diagnostics=diagnostics_of(traces),
    )


def build_profile_report(traces: PricedTraces, tree: Node, groups: GroupsByKey) -> ProfileReport:
    """Return the report of what the bill was spent on. It takes no mining."""
    return ProfileReport(
        totals=totals_of(traces),
        omitted=omitted_of(traces),
        tree=tree,
        groups=groups,
        timezone=traces.settings.zone.name,
        models=_models(traces),
        repriced_as=traces.settings.model,
        inputs=inputs_of(traces),
        notes=tuple(map(printable, traces.bill.notes)),
        diagnostics=diagnostics_of(traces),
    )


def held_out(score: Score) -> HeldOut:
    """Return a score's hits and fires, with the hit rate's lower bound."""
    return HeldOut(score.fired, score.hits, score.lower_bound)


def rule_row(finding: Finding) -> RuleRow:
    """Describe a mined rule and its held-out record."""
    rule, score = finding.rule, finding.score
    triggers = set(map(printable, rule.triggers()))
    tools = {printable(action.name) for action in rule.actions()}
    return RuleRow(
        id=rule.id,
        kind=rule.kind,
        summary=describe(rule),
        effect=rule.effect,
        counted=finding.counted,
        tasks=finding.tasks,
        held_out=held_out(score),
        savings=score.savings,
        model_seconds=score.model_seconds,
        shape=shape_of(rule),
        agent=finding.agent,
        answers=answers_for(finding),
        warnings=tuple(finding.warnings),
        after=tuple(sorted(triggers)),
        tools=tuple(sorted(tools)),
        effect_guessed=finding.guessed,
        why=None if finding.counted else why_review(rule),
    )


def inputs_of(traces: PricedTraces) -> Inputs:
    """Count the files that were read, and what was left out."""
    counts = tally(traces.table.diagnostics)
    return Inputs(
        files=traces.table.files,
        skipped_records=counts["skipped_record"],
        skipped_files=counts["skipped_file"],
        unrelated_files=counts["unrelated_file"],
        duplicate_calls=traces.table.duplicate_calls,
        misread=counts["misread"],
    )


def diagnostics_of(traces: PricedTraces) -> tuple[Diagnostic, ...]:
    """Return the messages about the input, masked."""
    found = traces.table.diagnostics
    return tuple(Diagnostic(printable(each.path), each.line, printable(each.message), each.kind) for each in found)


def places_of(citations: Iterable[Citation], runs: Mapping[str, Run]) -> tuple[Place, ...]:
    """Give each cited call its file and line. `runs` is by id."""
    places = []
    for run_id, index, note in citations:
        call = runs[run_id].calls[index]
        places.append(Place(printable(run_id), index + 1, printable(call.path), call.line, printable(note, NOTE_CHARS)))
    return tuple(places)


def _projection(analyzer: Analyzer, saved_usd: float) -> Projection | None:
    runs_per_day = analyzer.traces.settings.runs_per_day
    if not runs_per_day:
        return None
    return project(analyzer.totals, saved_usd, runs_per_day)


def _models(traces: PricedTraces) -> tuple[str, ...]:
    return tuple(group.name for group in Groups(traces, name_text).by("model") if not group.other)


def _subscriptions(traces: PricedTraces) -> tuple[str, ...]:
    by_harness: dict[str, list[Run]] = defaultdict(list)
    for run in traces.runs:
        by_harness[run.harness].append(run)
    harnesses = [harness_of(runs, traces.bill) for runs in by_harness.values()]
    return tuple(sorted({harness.title for harness in harnesses if harness.has_subscription}))


def _slice(group: Group) -> Slice:
    return Slice(group.name, group.runs, group.calls, group.input_tokens, group.output_tokens, group.usd)


def _remainder(analyzer: Analyzer) -> Iterator[RuleRow]:
    """Yield the row that makes the rules add up to the headline, if one is needed."""
    remainder = analyzer.remainder
    if remainder.savings != Savings():
        score = total_scores(list(remainder.outcomes))[REMAINDER]
        yield RuleRow(
            id=REMAINDER,
            kind="remainder",
            summary="Taken off for what the folds' rules did differently from those that are written.",
            effect=strongest(finding.rule.effect for finding in analyzer.findings if finding.counted),
            counted=True,
            tasks=len(score.tasks),
            held_out=held_out(score),
            savings=remainder.savings,
        )


def _advice_row(advice: Advice, runs: dict[str, Run]) -> AdviceRow:
    evidence = places_of(advice.evidence, runs)
    summary, fix = printable(advice.summary), printable(advice.fix)
    return AdviceRow(advice.kind, summary, advice.calls, advice.usd, fix, tuple(advice.overlaps), evidence)


def _agent_row(found: AgentFindings, bill: Bill) -> AgentRow:
    runs = found.agent.runs
    return AgentRow(
        name=found.agent.name,
        runs=len(runs),
        tasks=found.tasks,
        cost_usd=sum(map(bill.run_usd, runs), 0.0),
        validation=found.validation,
        runs_needed=found.runs_needed,
        sampled_calls=found.sampled_calls,
        savings=found.savings,
        path=printable(runs[0].path),
    )


def _mining_notes(analyzer: Analyzer) -> Iterator[str]:
    """Yield what a reader must know about how the rules were found."""
    agents = analyzer.agents
    for found in agents:
        whose = f" for {found.agent.name}" if len(agents) > 1 else ""
        if found.validation == "run" and found.findings:
            tasks = counted(found.tasks, "task")
            yield f"The runs{whose} cover only {tasks}, so rules were validated by run and hold for those tasks only."
        if found.sampled_calls:
            yield f"Rules{whose} were learned from a sample of {found.sampled_calls:,} calls; every call is priced."
    short = [found for found in agents if found.runs_needed]
    if short and len(short) < len(agents):
        needs = f"{short[0].agent.name} needs {counted(short[0].runs_needed, 'more run')}"
        yield f"Too few runs to look for rules in {len(short)} of {len(agents)} agents: {needs}."
    made = 0
    for run in analyzer.traces.runs:
        made += sum(len(call.rule_turns) for call in run.calls)
    if made:
        yield f"Rules already made {counted(made, 'turn')} here, which are no evidence; `tokentax verify` prices them."


def run_rows(traces: PricedTraces) -> tuple[RunRow, ...]:
    """Return a row for each run that a person or a job started, with its subagents counted in."""
    families: dict[str, list[Run]] = defaultdict(list)
    for run in sorted(traces.runs, key=lambda run: run.id):
        families[traces.roots[run.id]].append(run)
    return tuple(_run_row(root, families[root], traces) for root in sorted(families))


def _tool_rows(traces: PricedTraces) -> tuple[ToolRow, ...]:
    calls: Counter[str] = Counter()
    sizes: Counter[str] = Counter()
    usd: dict[str, float] = defaultdict(float)
    for run in traces.runs:
        tokens, costs = result_tokens(run), result_costs(run, traces.bill)
        for action in run.all_actions():
            name = name_text(action.name)
            calls[name] += 1
            sizes[name] += tokens[action]
            usd[name] += costs[action].usd
    return tuple(ToolRow(name, calls[name], sizes[name], usd[name]) for name in sorted(calls))


def _list_rates(traces: PricedTraces) -> dict[str, dict[str, float]]:
    """Return today's rates for the models that priced the bill. Reports that disagree on them used different tables."""
    rate_cards = traces.bill.rate_cards
    names = set()
    for run in traces.runs:
        for call in run.billed_calls():
            names.add(traces.bill.priced_name(call))
    found = {}
    for name in sorted(filter(None, names)):
        listing, rate_card = rate_cards.book.find(name), rate_cards[name, None, None]
        if listing and rate_card:
            rates = rate_card.rates(None, 0)
            found[name_text(listing.name)] = {kind: getattr(rates, kind) * 1e6 for kind in RATE_NAMES}
    return found


def _run_row(root: str, family: list[Run], traces: PricedTraces) -> RunRow:
    spending = Spending()
    calls: list[Call] = []
    success = None
    for run in family:
        spending.add(run, traces.bill)
        calls += run.billed_calls()
        if run.id == root:
            success = run.success
    task = traces.tasks[root]
    return RunRow(
        id=printable(root),
        task=None if task == f"run-{root}" else _task_name(task),
        success=success,
        calls=len(calls),
        cost_usd=fsum(map(traces.bill.usd, calls)),
        opening_usd=spending.opening_usd,
        opening_reread_usd=spending.opening_reread_usd,
        step_usd=_by_shown_name(spending.step_usd),
        step_calls=_by_shown_name(spending.step_calls),
    )


def _task_name(task: str) -> str:
    """Return the task's key, or a digest if masking or clipping would change it, so that tasks stay distinct."""
    if name_text(task) == task:
        return task
    return f"task-{stable_order(task).hex()}"


def _by_shown_name(figures: dict[str, float]) -> dict[str, float]:
    """Key figures by their masked names, adding up those that then share one."""
    merged: dict[str, float] = defaultdict(float)
    for name in sorted(figures):
        merged[name_text(name)] += figures[name]
    return dict(merged)
