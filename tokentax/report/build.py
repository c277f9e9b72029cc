"""Turn an analysis into the report. Text from traces is masked and made printable here, once for all formats."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tokentax.advise import Advice
from tokentax.analysis.analyzer import Analyzer
from tokentax.analysis.headline import interval_of, project
from tokentax.analysis.totals import breakdown
from tokentax.analysis.traces import PricedTraces
from tokentax.backtest.score import Score
from tokentax.effects import strongest
from tokentax.figures import counted
from tokentax.ingest import tally
from tokentax.masking import printable
from tokentax.mine.findings import REMAINDER, AgentFindings, Finding
from tokentax.prices import Bill
from tokentax.report.answers import answers_for
from tokentax.report.baseline import list_rates, run_rows, tool_rows
from tokentax.report.model import AdviceRow, AgentRow, Answers, HeldOut, Inputs, Place, Report, RuleRow
from tokentax.rules.describe import describe, shape_of
from tokentax.table.records import Diagnostic, Run


def build_report(analyzer: Analyzer, by: Sequence[str] = (), by_run: bool = True) -> Report:
    """`by_run` adds the rows that gates and `diff` need, which take a while on large inputs."""
    traces, settings = analyzer.traces, analyzer.traces.settings
    runs = {run.id: run for run in traces.runs}
    return Report(
        totals=analyzer.totals,
        savings=analyzer.savings,
        savings_interval=interval_of(analyzer.agents, analyzer.totals, analyzer.traces.bill),
        ceiling=analyzer.ceiling,
        projection=project(analyzer.totals, analyzer.savings, settings.runs_per_day) if settings.runs_per_day else None,
        rules=(*map(rule_row, analyzer.findings), *_remainder(analyzer)),
        advice=tuple(_advice_row(advice, runs) for advice in analyzer.advice),
        agents=tuple(_agent_row(found, traces.bill) for found in analyzer.agents),
        models=tuple(printable(row.key, 80) for row in breakdown(traces, "model") if row.key != "unknown"),
        repriced_as=settings.model,
        breakdowns={
            dimension: tuple(replace(row, key=printable(row.key)) for row in breakdown(traces, dimension))
            for dimension in by
        },
        inputs=inputs_of(traces),
        notes=tuple(map(printable, (*traces.bill.notes, *_mining_notes(analyzer)))),
        diagnostics=diagnostics_of(traces),
        rates=list_rates(traces),
        tools=tool_rows(traces) if by_run else (),
        runs=run_rows(traces) if by_run else (),
    )


def held_out(score: Score) -> HeldOut:
    return HeldOut(score.fired, score.hits, score.lower_bound)


def rule_row(finding: Finding) -> RuleRow:
    rule, score, answers = finding.rule, finding.score, answers_for(finding)
    return RuleRow(
        rule.id,
        rule.kind,
        printable(describe(rule)),
        rule.effect,
        finding.counted,
        finding.tasks,
        held_out(score),
        score.savings,
        score.model_seconds,
        shape_of(rule),
        finding.agent,
        Answers(printable(answers.clear_signal), answers.always_the_same, answers.cheap_to_undo),
        tuple(finding.warnings),
        tuple(sorted({printable(name) for link in rule.links for name in link.after})),
        tuple(sorted({printable(action.name) for link in rule.links for action in link.actions})),
    )


def inputs_of(traces: PricedTraces) -> Inputs:
    table, counts = traces.table, tally(traces.table.diagnostics)
    lost = counts["skipped_record"], counts["skipped_file"], counts["unrelated_file"]
    return Inputs(table.files, *lost, table.duplicate_calls)


def diagnostics_of(traces: PricedTraces) -> tuple[Diagnostic, ...]:
    found = traces.table.diagnostics
    return tuple(Diagnostic(printable(each.path), each.line, printable(each.message), each.kind) for each in found)


def place(run: Run, index: int, note: str = "") -> Place:
    call = run.calls[index]
    return Place(printable(run.id), index + 1, printable(call.path), call.line, printable(note, 200))


def _remainder(analyzer: Analyzer) -> Iterator[RuleRow]:
    score = analyzer.remainder
    if score.fired:
        effect = strongest(finding.rule.effect for finding in analyzer.findings if finding.counted)
        summary = "Rules that only some folds chose, or that did not hold up."
        yield RuleRow(
            REMAINDER,
            "remainder",
            summary,
            effect,
            True,
            len(score.tasks),
            held_out(score),
            score.savings,
            score.model_seconds,
        )


def _advice_row(advice: Advice, runs: dict[str, Run]) -> AdviceRow:
    evidence = tuple(place(runs[run_id], index, note) for run_id, index, note in advice.evidence)
    summary, fix = printable(advice.summary), printable(advice.fix)
    return AdviceRow(advice.kind, summary, advice.calls, advice.usd, fix, tuple(advice.overlaps), evidence)


def _agent_row(found: AgentFindings, bill: Bill) -> AgentRow:
    runs = found.agent.runs
    cost = sum(map(bill.run_usd, runs), 0.0)
    return AgentRow(
        found.agent.name,
        len(runs),
        found.tasks,
        cost,
        found.validation,
        found.runs_needed,
        found.sampled_calls,
        found.savings,
        printable(runs[0].path),
    )


def _mining_notes(analyzer: Analyzer) -> Iterator[str]:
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
    if made := sum(len(call.rule_turns) for run in analyzer.traces.runs for call in run.calls):
        yield f"Rules already made {counted(made, 'turn')} here, which are no evidence; `tokentax verify` prices them."
