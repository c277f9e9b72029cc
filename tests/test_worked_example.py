"""Run the commands on examples/worked/, and compare with the figures that its README works out on paper."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples" / "worked"
PRICES = EXAMPLE / "prices.yaml"


def run(*arguments):
    command = [sys.executable, "-m", "tokentax", *arguments, "--prices", PRICES]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def json_of(*arguments):
    return json.loads(run(*arguments, "--format", "json"))


@pytest.mark.parametrize(
    ("log", "runs", "bill", "saving"),
    [
        ("no-cache.jsonl", 10, "0.29760", "0.05280"),
        ("cache.jsonl", 10, "0.17140", "0.00908"),
        ("failures.jsonl", 15, "0.44640", "0.05280"),
    ],
)
def test_the_bill_and_the_saving(log, runs, bill, saving):
    report = json_of("analyze", EXAMPLE / log)
    totals = report["totals"]
    assert (totals["runs"], totals["calls"]) == (runs, runs * 4)
    assert (totals["input_tokens"], totals["output_tokens"]) == (runs * 13_400, runs * 370)
    assert totals["cost_usd"] == pytest.approx(float(bill))
    assert report["savings"] == {
        "calls": 10,
        "input_tokens": 10 * (13_400 - 10_920),
        "output_tokens": 10 * 40,
        "usd": pytest.approx(float(saving)),
    }
    [rule] = report["rules"]
    assert rule["summary"] == "After `find_gauge` succeeds, call `get_levels(gauge_id=result.gauge_id)`."
    assert (rule["held_out"]["fired"], rule["held_out"]["hits"]) == (10, 10)
    readme = (EXAMPLE / "README.md").read_text(encoding="utf-8")
    assert f"${bill}" in readme
    assert f"${saving}" in readme


def test_each_call_of_a_cached_run_before_and_after():
    log = EXAMPLE / "cache.jsonl"
    run_id = json_of("analyze", log)["runs"][0]["id"]
    calls = json_of("show", run_id, log)["calls"]
    assert [call["input_tokens"] for call in calls] == [2000, 2400, 4000, 5000]
    assert [call["cache_read_tokens"] for call in calls] == [0, 2000, 2400, 4000]
    assert [call["input_tokens_after"] for call in calls] == [2000, 0, 3960, 4960]
    assert [call["cache_read_tokens_after"] for call in calls] == [0, 0, 2000, 3960]


def test_the_rule_misfires_without_its_guard(tmp_path):
    log, rules_file = EXAMPLE / "failures.jsonl", tmp_path / "rules.yaml"
    run("rules", log, "-o", tmp_path)
    [guarded] = json_of("verify", rules_file, log)["rules"]
    assert (guarded["held_out"]["hits"], guarded["misses"]) == (10, 0)

    stored = yaml.safe_load(rules_file.read_text())
    assert stored["rules"][0]["links"][0].pop("when") == ["succeeded"]
    rules_file.write_text(yaml.safe_dump(stored))
    [unguarded] = json_of("verify", rules_file, log)["rules"]
    assert (unguarded["held_out"]["hits"], unguarded["misses"]) == (10, 5)


def test_the_script_reproduces_the_committed_logs(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "make_worked_example.py", tmp_path], check=True)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_bytes() for path in EXAMPLE.glob("*.jsonl")}
