"""The labelled call table as polars frames. Every text that came from a trace is masked."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import polars as pl

from tokentax.analysis.analyzer import Analyzer, Label
from tokentax.analysis.totals import reread_tokens
from tokentax.masking import mask, mask_value
from tokentax.table.growth import result_tokens
from tokentax.table.records import Call, Run

TABLE_VERSION = 1

RUNS = pl.Schema(
    {
        "run_id": pl.String(),
        "parent_run_id": pl.String(),
        "harness": pl.String(),
        "agent": pl.String(),
        "task": pl.String(),
        "success": pl.Boolean(),
        "project": pl.String(),
        "calls": pl.Int64(),
        "cost_usd": pl.Float64(),
        "saved_usd": pl.Float64(),
        "path": pl.String(),
    }
)
CALLS = pl.Schema(
    {
        "schema_version": pl.Int64(),
        "run_id": pl.String(),
        "call": pl.Int64(),
        "label": pl.String(),
        "rule_id": pl.String(),
        "counted": pl.Boolean(),
        "harness": pl.String(),
        "task": pl.String(),
        "success": pl.Boolean(),
        "model": pl.String(),
        "time": pl.Datetime("ms", "UTC"),
        "duration_ms": pl.Int64(),
        "input_tokens": pl.Int64(),
        "cache_read_tokens": pl.Int64(),
        "cache_write_tokens": pl.Int64(),
        "reread_tokens": pl.Int64(),
        "output_tokens": pl.Int64(),
        "reasoning_tokens": pl.Int64(),
        "estimated": pl.Boolean(),
        "cost_usd": pl.Float64(),
        "logged_cost_usd": pl.Float64(),
        "tool_calls": pl.Int64(),
        "tools": pl.String(),
        "path": pl.String(),
        "line": pl.Int64(),
    }
)
ACTIONS = pl.Schema(
    {
        "run_id": pl.String(),
        "call": pl.Int64(),
        "tool": pl.String(),
        "name": pl.String(),
        "effect": pl.String(),
        "by_rule": pl.Boolean(),
        "args": pl.String(),
        "result": pl.String(),
        "result_tokens": pl.Int64(),
        "failed": pl.Boolean(),
        "exit_code": pl.Int64(),
    }
)

Row = tuple[Any, ...]


def runs_frame(analyzer: Analyzer) -> pl.DataFrame:
    agents = {run.id: found.agent.name for found in analyzer.agents for run in found.agent.runs}
    rows = (
        (
            *(mask(run.id), _masked(run.parent_id), run.harness, agents[run.id], mask(analyzer.traces.tasks[run.id])),
            *(run.success, _masked(run.project), len(run.calls) + len(run.side_calls)),
            analyzer.traces.bill.run_usd(run),
            analyzer.outcomes[run.id].savings.usd if run.id in analyzer.outcomes else 0.0,
            run.path,
        )
        for run in analyzer.traces.runs
    )
    return pl.DataFrame(rows, RUNS, orient="row")


def calls_frame(analyzer: Analyzer) -> pl.DataFrame:
    return pl.DataFrame((row for run in analyzer.traces.runs for row in _call_rows(run, analyzer)), CALLS, orient="row")


def actions_frame(analyzer: Analyzer) -> pl.DataFrame:
    rows = (
        (
            *(mask(run.id), number, mask(action.tool), mask(action.name), action.effect, turn is not call.actions),
            json.dumps(mask_value(action.args), ensure_ascii=False, default=str),
            *(_masked(action.result), tokens[action], action.failed, action.exit_code),
        )
        for run, tokens in zip(analyzer.traces.runs, map(result_tokens, analyzer.traces.runs), strict=True)
        for number, call in enumerate(run.calls, 1)
        for turn in (*call.rule_turns, call.actions)
        for action in turn
    )
    return pl.DataFrame(rows, ACTIONS, orient="row")


def _masked(text: str | None) -> str | None:
    return None if text is None else mask(text)


def _call_rows(run: Run, analyzer: Analyzer) -> Iterator[Row]:
    labelled: list[tuple[Call, Label | None, int]] = [
        *zip(run.calls, analyzer.labels(run), reread_tokens(run), strict=True),
        *((call, None, 0) for call in run.side_calls),
    ]
    run_id, task = mask(run.id), mask(analyzer.traces.tasks[run.id])
    for number, (call, label, reread) in enumerate(labelled, 1):
        usage = call.usage
        yield (
            *(TABLE_VERSION, run_id, number, *(label or ("side", None, False))),
            *(run.harness, task, run.success, _masked(call.model)),
            None if call.time is None else datetime.fromtimestamp(call.time, UTC),
            None if call.duration_s is None else round(call.duration_s * 1000),
            *(usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens, reread),
            *(usage.output_tokens, usage.reasoning_tokens, call.estimated),
            *(analyzer.traces.bill.costs.get(call), call.logged_cost_usd),
            *(len(call.actions), mask(", ".join(action.name for action in call.actions)), call.path, call.line),
        )
