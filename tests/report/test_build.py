import json

import jsonschema
import pytest
from msgspec.structs import replace

from scripts.make_schema import SCHEMA_FILE, schema_text
from tests.cli.test_diff import FROZEN
from tests.compare.builders import tokentax
from tests.synthetic import Script, analyzer_of
from tokentax.engine.attach import Attached, attach
from tokentax.report.build import run_rows


@pytest.fixture(scope="module")
def report():
    flags = ("--by", "day", "--runs-per-day", "9", "--max-cost-per-run", "1", "--format", "json")
    return json.loads(tokentax("analyze", "--sample", *flags).out)


def test_the_schema_is_current():
    assert SCHEMA_FILE.read_text() == schema_text(), "run `python scripts/make_schema.py`"


def test_real_stored_and_extended_reports_validate(report):
    schema = json.loads(SCHEMA_FILE.read_text())
    extended = report | {"later": 1, "totals": report["totals"] | {"later": 1}}
    for each in (report, extended, json.loads(FROZEN.read_text())):
        jsonschema.validate(each, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report | {"totals": {}}, schema)


def test_rows_add_up_to_the_totals(report):
    totals, runs = report["totals"], report["runs"]
    assert (len(runs), sum(run["calls"] for run in runs)) == (totals["runs"], totals["calls"])
    assert sum(tool["calls"] for tool in report["tools"]) == totals["tool_calls"]
    assert sum(run["cost_usd"] for run in runs) == pytest.approx(totals["cost_usd"])
    for run in runs:
        assert run["opening_usd"] + sum(run["step_usd"].values()) == pytest.approx(run["cost_usd"])
        assert sum(run["step_calls"].values()) == pytest.approx(run["calls"])


def test_a_step_pays_for_its_call_and_for_every_reading_of_its_result(tmp_path):
    script = Script("Go.").call("big", {}, tokens=1000).call("small", {}).reply()
    [row] = run_rows(analyzer_of(tmp_path, [script]).traces)
    assert (row.opening_usd, row.opening_reread_usd) == pytest.approx((3 * 0.003, 2 * 0.003))
    assert row.step_usd == pytest.approx({"big": 0.0006 + 2 * 0.001, "small": 0.00066 + 0.0001, "(reply)": 0.00072})


def test_what_a_rule_fetched_at_the_start_is_no_part_of_the_opening_prompt(tmp_path):
    found = Attached("a-1", "find", {}, "y" * 4000)
    [row] = run_rows(analyzer_of(tmp_path, [Script(attach("Go.", [found])).call("small", {}).reply()]).traces)
    assert (row.opening_usd, row.step_usd["find"]) == pytest.approx((2 * 0.002, 2 * 0.001), rel=0.05)


def test_subagents_fold_into_their_parent_and_secret_tasks_stay_apart(tmp_path):
    scripts = [Script(f"Go {n}.", run_id=f"r{n}", task_id=f"password=hunter{n}").reply() for n in range(3)]
    traces = analyzer_of(tmp_path, scripts).traces
    runs = sorted(traces.runs, key=lambda run: run.id)
    traces.runs[:] = [runs[0], runs[1], replace(runs[2], parent_id=runs[0].id)]
    vars(traces).pop("roots", None)
    first, second = run_rows(traces)
    assert (first.calls, second.calls) == (2, 1)
    assert first.task != second.task
    assert "hunter" not in first.task
