"""The labelled call table as polars frames, and as a file. Every text that came from a trace is masked."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from io import BytesIO
from itertools import chain
from operator import itemgetter
from typing import Any

import polars as pl

from tokentax.analysis.analyzer import Analyzer, Label
from tokentax.masking import mask, mask_value
from tokentax.prompts.terms import reread_tokens
from tokentax.table.growth import result_tokens
from tokentax.table.projects import Projects
from tokentax.table.records import Run, Tags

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
        "project": pl.String(),
        "tags": pl.String(),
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

Row = dict[str, Any]
_CONTROL = r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]"


def runs_frame(analyzer: Analyzer) -> pl.DataFrame:
    """Return one row for each run or subagent run."""
    return _frame(_run_rows(analyzer), RUNS)


def calls_frame(analyzer: Analyzer) -> pl.DataFrame:
    """Return one labelled row for each billed call."""
    runs = analyzer.traces.runs
    projects = Projects(runs)
    return _frame(chain.from_iterable(_call_rows(run, projects.of(run), analyzer) for run in runs), CALLS)


def actions_frame(analyzer: Analyzer) -> pl.DataFrame:
    """Return one row for each action of a conversation, those of rule turns too."""
    return _frame(chain.from_iterable(map(_action_rows, analyzer.traces.runs)), ACTIONS)


def encode_table(frame: pl.DataFrame, kind: str) -> bytes:
    """Return the bytes of a `parquet`, `csv` or `jsonl` file."""
    buffer = BytesIO()
    if kind == "parquet":
        frame.write_parquet(buffer)
    elif kind == "csv":
        # A spreadsheet would run a cell that starts like a formula.
        frame.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")).write_csv(buffer)
    else:
        frame.write_ndjson(buffer)
    return buffer.getvalue()


def with_controls_escaped(frame: pl.DataFrame) -> pl.DataFrame:
    """Spell line breaks and control and invisible characters as JSON does, such as `\\n` and `\\u001b`."""
    columns = []
    for column in frame.select(pl.col(pl.String)):
        controls = column.str.extract_all(_CONTROL).explode().drop_nulls().unique()
        escapes = {control: json.dumps(control).strip('"') for control in controls}
        if escapes:
            columns.append(column.str.replace_many(escapes))
    return frame.with_columns(columns)


def _frame(rows: Iterable[Row], schema: pl.Schema) -> pl.DataFrame:
    """Pick the columns by name. Given the dicts, polars would fill a missing column with nulls and say nothing."""
    return pl.DataFrame(map(itemgetter(*schema), rows), schema, orient="row")


def _run_rows(analyzer: Analyzer) -> Iterator[Row]:
    traces = analyzer.traces
    for run in traces.runs:
        outcome = analyzer.outcomes.get(run.id)
        yield {
            "run_id": mask(run.id),
            "parent_run_id": _masked(run.parent_id),
            "harness": _masked(run.harness),
            "agent": _masked(analyzer.agent_names[run.id]),
            "task": mask(traces.tasks[run.id]),
            "success": run.success,
            "project": _masked(run.project),
            "calls": len(run.calls) + len(run.side_calls),
            "cost_usd": traces.bill.run_usd(run),
            "saved_usd": outcome.savings.usd if outcome else 0.0,
            "path": _masked(run.path),
        }


def _call_rows(run: Run, project: str | None, analyzer: Analyzer) -> Iterator[Row]:
    labelled = list(zip(run.calls, analyzer.labels(run), reread_tokens(run.calls), strict=True))
    labelled += [(call, Label("side"), 0) for call in run.side_calls]
    run_id, task = mask(run.id), mask(analyzer.traces.tasks[run.id])
    for number, (call, label, reread) in enumerate(labelled, 1):
        usage = call.usage
        yield {
            "schema_version": TABLE_VERSION,
            "run_id": run_id,
            "call": number,
            "label": label.kind,
            "rule_id": label.rule,
            "counted": label.counted,
            "harness": _masked(run.harness),
            "task": task,
            "success": run.success,
            "model": _masked(call.model),
            "time": None if call.time is None else datetime.fromtimestamp(call.time, UTC),
            "duration_ms": None if call.duration_s is None else round(call.duration_s * 1000),
            "input_tokens": usage.input_tokens,
            "cache_read_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
            "reread_tokens": reread,
            "output_tokens": usage.output_tokens,
            "reasoning_tokens": usage.reasoning_tokens,
            "estimated": call.estimated,
            "cost_usd": analyzer.traces.bill.costs.get(call),
            "logged_cost_usd": call.logged_cost_usd,
            "tool_calls": len(call.actions),
            "tools": _masked(", ".join(action.name for action in call.actions)),
            "path": _masked(call.path),
            "line": call.line,
            "project": _masked(project),
            "tags": _tags_text(call.tags),
        }


def _action_rows(run: Run) -> Iterator[Row]:
    run_id, tokens = mask(run.id), result_tokens(run)
    for number, call in enumerate(run.calls, 1):
        for by_rule, actions in ((True, call.rule_actions()), (False, call.actions)):
            for action in actions:
                yield {
                    "run_id": run_id,
                    "call": number,
                    "tool": _masked(action.tool),
                    "name": _masked(action.name),
                    "effect": action.effect,
                    "by_rule": by_rule,
                    "args": json.dumps(mask_value(action.args), ensure_ascii=False, default=str),
                    "result": _masked(action.result),
                    "result_tokens": tokens[action],
                    "failed": action.failed,
                    "exit_code": action.exit_code,
                }


@lru_cache(maxsize=1024)
def _tags_text(tags: Tags) -> str | None:
    """Return tags as the text of a JSON object, which every file format can hold under one schema."""
    return json.dumps(mask_value(dict(tags)), ensure_ascii=False) if tags else None


@lru_cache(maxsize=1024)
def _masked(text: str | None) -> str | None:
    return None if text is None else mask(text)
