import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.test_rules import mine
from tests.cli.test_verify import deployed
from tests.compare.builders import tokentax, traces
from tests.compare.sides import plan_data
from tests.synthetic import build_and_test, scripts_of, write

FROZEN = Path(__file__).with_name("fixtures") / "synthetic-report-v1.json"
GATE = ("--fail-on-increase", "5%")


@pytest.fixture
def sides(tmp_path):
    base, prices = traces(tmp_path / "base")
    return base, traces(tmp_path / "new", extra="get_status")[0], ("--prices", prices)


def diff(*arguments):
    done = tokentax("diff", *arguments, "--format", "json")
    return done.status, json.loads(done.out)


def save(folder, *flags):
    path = folder.with_name("report.json")
    assert tokentax("analyze", folder, *flags, "--format", "json", "-o", path).status == 0
    return path


def test_an_added_step_fails_the_gate_and_explains_the_change(sides):
    base, new, prices = sides
    status, found = diff(base, new, *prices, *GATE)
    added = 0.00332 + 0.0006
    assert status == 1
    assert found["base"]["cost_per_run_usd"] == pytest.approx(0.00736)
    assert found["base"]["reread_share"] == pytest.approx(3000 / 6280)
    assert [found["new"][key] for key in ("model_calls_per_run", "tool_calls_per_run")] == [3, 2]
    assert found["change"]["relative"] == pytest.approx(added / 0.00736)
    assert sum(cause["usd_per_run"] for cause in found["causes"]) == pytest.approx(added)
    assert "Look first at `get_status`" in found["gates"][0]["message"]
    assert "get_status" in found["rules"][0]["summary"]


def test_larger_results_are_blamed_on_their_tool(sides, tmp_path):
    base, _, prices = sides
    [cause] = diff(base, traces(tmp_path / "fat", tokens=2100)[0], *prices)[1]["causes"]
    assert (cause["name"], cause["usd_per_run"]) == ("get_page", pytest.approx(0.002))
    assert cause["tokens_per_result"] == [100, 2100]


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_a_failed_gate_still_writes_the_report(sides, tmp_path, form):
    base, new, prices = sides
    done = tokentax("diff", base, new, *prices, *GATE, "--format", form, "-o", tmp_path / "out")
    assert (done.status, done.out) == (1, "")
    assert "gate failed: fail-on-increase: The cost per run changed by +53.3%" in done.err
    assert "get_status" in (tmp_path / "out").read_text()


@pytest.fixture
def broken(tmp_path):
    """An agent that now fails every task, at the same cost."""
    base, prices = traces(tmp_path / "base", success=True)
    return base, traces(tmp_path / "new", success=False)[0], "--prices", prices


@pytest.mark.parametrize("gate", [(), GATE])
@pytest.mark.parametrize(("form", "line"), [("text", 0), ("markdown", 2)])
def test_a_clear_fall_in_success_is_in_the_headline(broken, gate, form, line):
    done = tokentax("diff", *broken, *gate, "--format", form)
    assert done.status == 0
    assert "and success fell from 100.0% to 0.0%" in done.out.splitlines()[line]
    assert "warning: The success rate went from 100.0% to 0.0%" in done.err


def test_a_fall_in_success_is_in_the_cost_gates_verdict_and_fails_its_own(broken):
    base, new, *prices = broken
    status, found = diff(save(base, *prices), save(new, *prices), *GATE, "--fail-on-success-drop", "5%")
    cost, success = found["gates"]
    assert (status, found["success"]["fell"], found["success"]["difference"]) == (1, True, -1)
    assert cost["status"] == "passed" and "success fell from 100.0% to 0.0%" in cost["message"]
    assert (success["name"], success["status"], success["value"]) == ("fail-on-success-drop", "failed", 1)
    for sides in ((base, base), (new, base)):
        done = tokentax("diff", *sides, "--fail-on-success-drop", "5%")
        assert (done.status, "fell" in done.out) == (0, False)
    assert tokentax("diff", *broken, "--fail-on-success-drop", "5").status == 2


def test_the_success_gate_can_live_in_the_settings_file(broken, tmp_path):
    (tmp_path / "tokentax.toml").write_text('fail-on-success-drop = "5%"')
    assert tokentax("diff", *broken, "--config", tmp_path / "tokentax.toml").status == 1


@pytest.mark.parametrize("forged", [True, False])
def test_a_deployed_rule_is_not_gone_and_its_results_are_no_larger(tmp_path, forged):
    mine(tmp_path / "base", scripts_of(build_and_test))
    base = tmp_path / "base/runs"
    new, prices = write(tmp_path / "new", deployed(tmp_path / "base/out/rules.yaml", forged))
    found = diff(base, new, "--prices", prices)[1]
    [rule] = found["rules"]
    assert (rule["status"], rule["made"], rule["usd_per_run"]) == ("deployed", 10, pytest.approx(0.07308 / 20))
    [test] = [cause for cause in found["causes"] if cause["name"] == "$ make test"]
    assert test["tokens_per_result"] == [2000, pytest.approx(2000 if forged else 7861 / 4, abs=5)]
    reports = save(base, "--prices", prices), save(new, "--prices", prices)
    assert diff(*reports)[1] == found
    for form in ("text", "markdown"):
        assert "0 new, 0 gone, 1 deployed" in tokentax("diff", *reports, "--format", form).out

    earlier = json.loads(reports[1].read_text())
    del earlier["deployed"]
    reports[1].write_text(json.dumps(earlier))
    assert any("may be deployed" in note for note in diff(*reports)[1]["notes"])


def test_every_form_of_a_side_gives_the_same_diff(sides, tmp_path):
    base, new, prices = sides
    report, artifact = save(base, *prices), tmp_path / "artifact"
    artifact.mkdir()
    (artifact / "r.json").write_text(json.dumps(json.loads(report.read_text()), sort_keys=True), encoding="utf-16")
    zips = [shutil.make_archive(str(tmp_path / each.name), "zip", each) for each in (base, artifact)]
    expected = diff(base, new, *prices, *GATE)
    for side in (report, artifact, *zips):
        assert diff(side, new, *prices, *GATE) == expected
    assert diff(report, save(new, *prices), *GATE) == expected


def test_a_version_1_report_opens_with_keys_added(sides, tmp_path):
    """The fixture stands for reports that users have stored. Never regenerate it."""
    _, new, prices = sides
    data = json.loads(FROZEN.read_text())
    data["later"] = data["totals"]["later"] = data["runs"][0]["later"] = [1]
    (tmp_path / "later.json").write_text(json.dumps(data))
    for path in (FROZEN, tmp_path / "later.json"):
        found = diff(path, new, *prices)[1]
        assert (found["change"]["shared_tasks"], found["warnings"]) == (6, [])
        assert found["change"]["base_usd"] == pytest.approx(0.00736)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), "upgrade tokentax"),
        (lambda text: text[:900], "cut short"),
        (lambda text: json.dumps(json.loads(text) | {"runs": []}), "$.runs"),
    ],
)
def test_a_bad_report_is_refused(tmp_path, damage, words):
    (tmp_path / "bad.json").write_text(damage(FROZEN.read_text()))
    done = tokentax("diff", tmp_path / "bad.json", FROZEN)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


def test_a_saved_side_is_not_overwritten(tmp_path):
    path = shutil.copy(FROZEN, tmp_path)
    assert tokentax("diff", path, path, "-o", path).status == 2


def test_an_empty_artifact_is_an_error(tmp_path):
    (tmp_path / "empty").mkdir()
    for side in (tmp_path / "empty", shutil.make_archive(str(tmp_path / "none"), "zip", tmp_path / "empty")):
        done = tokentax("diff", FROZEN, side, *GATE)
        assert (done.status, done.out) == (2, "")
        assert "error: NEW: " in done.err


def test_unlike_prices_never_pass(sides, tmp_path):
    base, _, prices = sides
    (tmp_path / "half.yaml").write_text("models:\n  flat: {input: 0.5, output: 5}\n")
    cases = {
        "priced differently": (FROZEN, base, *prices, "--model", "gpt-5-mini"),
        "cannot reprice": (FROZEN, FROZEN, "--model", "gpt-5-mini"),
        "different prices for `flat`": (FROZEN, base, "--prices", tmp_path / "half.yaml"),
        "no price for 12 of 12 calls in the new runs": (FROZEN, base),
    }
    for words, arguments in cases.items():
        done = tokentax("diff", *arguments, *GATE)
        assert done.status == 1
        assert words in done.err
        assert "Cost per run: not comparable" in done.out


def test_one_model_under_two_spellings_is_no_mismatch(sides):
    base, _, _ = sides
    status, found = diff(save(base, "--model", "openai/gpt-5-mini"), base, "--model", "gpt-5-mini", *GATE)
    assert (status, found["warnings"]) == (0, [])


def test_too_few_runs_are_said_and_gate_only_if_asked(sides, tmp_path):
    base, _, prices = sides
    new = traces(tmp_path / "few", tasks=2, extra="get_status")[0]
    done = tokentax("diff", base, new, *prices, *GATE)
    assert done.status == 0
    assert "too few runs" in done.err
    assert "leaves out 4 runs in the base" in done.out
    assert tokentax("diff", base, new, *prices, *GATE, "--gate-small-samples").status == 1


def test_output_does_not_depend_on_hash_seed_or_file_order(sides):
    base, new, prices = sides

    def output(seed, *arguments):
        command = [sys.executable, "-m", "tokentax", *arguments, *prices, "--format", "json"]
        return subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True
        ).stdout

    files = sorted(new.iterdir())
    assert output("1", "analyze", *files) == output("2", "analyze", *reversed(files))
    before = output("1", "diff", base, new)
    for number, path in enumerate(reversed(files)):
        path.rename(path.with_name(f"{number}.jsonl"))
    assert output("2", "diff", base, new) == before


@pytest.fixture
def plan(tmp_path):
    path = tmp_path / "plan" / "plan.json"
    path.parent.mkdir()
    path.write_text(json.dumps(plan_data(6 * 0.00736, 12, ("clearing", 50_000, 0.2, "api-log"), spread=0.05)))
    return path


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_plan_is_held_against_the_change(sides, plan, form):
    base, new, prices = sides
    done = tokentax("diff", base, new, *prices, "--plan", plan, "--format", form)
    assert done.status == 0
    for words in ("dearer than predicted", "Predicted: -20.0% (range -25.0% to -15.0%)", "Measured: +53.3%"):
        assert words in done.out
    assert "cannot tell" in done.out


def test_a_plan_may_be_a_folder_or_a_report(sides, plan):
    base, new, prices = sides
    expected = diff(base, new, *prices, "--plan", plan)
    assert expected[1]["plan"]["verdict"] == "worse"
    assert diff(base, new, *prices, "--plan", plan.parent) == expected
    assert diff(base, new, *prices, "--plan", save(base, *prices))[1]["plan"]["given"]
    assert tokentax("diff", base, new, *prices, "--plan", plan.parent, "-o", plan).status == 2


def test_a_report_saved_without_settings_or_a_plan_shows_none(sides, plan):
    _, new, prices = sides
    found = diff(FROZEN, new, *prices)[1]
    assert (found["settings"], found["plan"]) == ([], None)
    assert diff(FROZEN, FROZEN, "--plan", plan)[1]["plan"]["changes"][0]["status"] == "unknown"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:50], "plan.json:1: this is not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: "[]", "holds no plan"),
        (lambda text: FROZEN.read_text(), "holds no plan"),
        (lambda text: text.replace("totals", "sums"), "missing required field `totals`"),
        (lambda text: text.replace("50000", "NaN"), "$.plan.changes[0].value"),
        (lambda text: text.replace("{", '{"schema_version": 2, ', 1), "upgrade tokentax"),
    ],
)
def test_a_bad_plan_is_refused(plan, damage, words):
    plan.write_text(damage(plan.read_text()))
    done = tokentax("diff", FROZEN, FROZEN, "--plan", plan)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


def test_a_folder_without_a_plan_is_refused(tmp_path):
    done = tokentax("diff", FROZEN, FROZEN, "--plan", tmp_path)
    assert done.status == 2
    assert "plan.json: cannot read the plan" in done.err
