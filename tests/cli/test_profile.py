"""`tokentax profile`, and `--by` in it and in `analyze`, on synthetic logs."""

import json
import re

import jsonschema
import pytest

from scripts.make_schema import SCHEMA_FILE
from tests.compare.builders import tokentax
from tests.synthetic import Script, write
from tokentax.analysis import analyzer

SECRET = "sk-ant-api03-Zq7xK2mP9vLwAbCdEf123456"


@pytest.fixture
def logs(tmp_path):
    """At `flat` prices each run costs $0.0131. Its file's 1,000 tokens are read twice, and `make test`'s 100 once."""
    scripts = []
    for number in range(4):
        script = Script(f"Look into bug {number}.", tags={"tenant": "ab"[number == 0]})
        script.call("read_file", {"path": "src/tax.py"}, "x" * 3999, tokens=1000).sh("make test", "y" * 380).reply()
        scripts.append(script)
    runs, prices = write(tmp_path, scripts)
    return runs, "--prices", prices


def data(*arguments):
    done = tokentax(*arguments, "--format", "json")
    assert done.status == 0, done.err
    return json.loads(done.out)


def test_the_json_has_the_tree_beside_the_totals_and_needs_no_mining(logs, monkeypatch):
    monkeypatch.delattr(analyzer.Analyzer, "agents")
    report = data("profile", *logs)
    schema = json.loads(SCHEMA_FILE.read_text())
    jsonschema.validate(report, schema | {"$ref": "#/$defs/ProfileReport"})
    assert report["tree"]["usd"] == pytest.approx(report["totals"]["cost_usd"])
    [results] = [node for node in report["tree"]["children"] if node["name"] == "Tool results"]
    leaves = {leaf["name"]: leaf["usd"] for tool in results["children"] for leaf in tool["children"]}
    assert leaves == pytest.approx({"src/tax.py": 0.008, "$ make test": 0.0004})


@pytest.mark.parametrize("command", ["profile", "analyze"])
def test_both_commands_take_every_key(logs, command):
    keys = ["model", "day", "project", "harness", "task", "agent", "tool", "command", "file", "server", "tag:tenant"]
    report = data(command, *logs, *(f"--by={key}" for key in keys))
    assert list(report["groups"]) == keys
    for rows in report["groups"].values():
        assert sum(row["usd"] for row in rows) == pytest.approx(report["totals"]["cost_usd"])
    bill = report["totals"]["cost_usd"]
    assert {row["name"]: row["usd"] for row in report["groups"]["tag:tenant"]} == pytest.approx(
        {"a": 0.75 * bill, "b": 0.25 * bill}
    )
    assert all("Look into bug" in row["name"] for row in report["groups"]["task"])


def test_a_step_has_one_cost_in_the_profile_the_report_the_page_and_a_gate(logs):
    [by_tool, *_] = data("profile", *logs, "--by", "tool")["groups"]["tool"]
    steps = {row["name"]: row["usd"] for row in data("analyze", *logs)["tools"]}
    assert (by_tool["name"], by_tool["usd"]) == ("read_file", steps["read_file"]) == ("read_file", 0.008)
    assert "`read_file` ($0.00800" in " ".join(tokentax("analyze", *logs, "--max-cost-per-run", "0.001").out.split())
    page = tokentax("analyze", *logs, "--format", "html").out
    assert re.search(r"By step.*?read_file.*?(\$[\d.]+)", page, re.DOTALL)[1] == "$0.00800"


@pytest.mark.parametrize("command", ["profile", "analyze"])
@pytest.mark.parametrize(("key", "status"), [("tag:user", 2), ("tenant", 2), ("server", 0), ("day", 0)])
def test_a_key_that_no_call_has_gets_a_list_of_those_that_exist(logs, command, key, status):
    done = tokentax(command, *logs, "--by", key)
    assert done.status == status
    assert f"--by {key}: " in done.err
    assert "These traces have model, harness, task, agent, tool, command, file, tag:tenant." in done.err


def test_the_screen_shows_the_tree_and_then_only_its_top_beside_a_table(logs):
    assert re.search(r"\n    src/tax.py +\$0.00800 +15.3% +\$0.00400 +\$0.00400\n", tokentax("profile", *logs).out)
    screen = tokentax("profile", *logs, "--by", "command").out
    assert "src/tax.py" not in screen and re.search(r"\n\$ make test +4 +4 +400 +\$0.000400", screen)


def test_markdown_has_the_tree_and_the_groups(logs):
    page = tokentax("profile", *logs, "--by", "tag:tenant", "--format", "markdown").out
    assert "| &emsp;&emsp;`src/tax.py` | \\$0.00800 |" in page and "| `a` | 3 | 9 |" in page


def test_folded_stacks_are_in_millionths_of_a_dollar_or_else_in_tokens(logs):
    stack = "The bill;Tool results;read_file;src/tax.py"
    assert f"{stack};re-reads 4000\n" in tokentax("profile", *logs, "--format", "folded").out
    assert f"{stack} 8000\n" in tokentax("profile", logs[0], "--format", "folded").out


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_with_no_price_it_shows_tokens(logs, form):
    shown = tokentax("profile", logs[0], "--by", "file", "--format", form).out
    assert "8,000" in shown and "$0" not in shown


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "folded"])
def test_names_from_a_trace_are_masked_and_stay_text(tmp_path, form):
    script = Script(f"Use {SECRET}", tags={"who": "<img src=x>\x1b[2J"})
    script.call("read_file", {"path": f"{SECRET}/a;b\n::error::<img src=x>.py"}, "x" * 3999, tokens=1000).reply()
    runs, prices = write(tmp_path, [script])
    keys = [] if form == "folded" else ["--by=file", "--by=task", "--by=tag:who"]
    done = tokentax("profile", runs, "--prices", prices, "--format", form, "--all", *keys)
    assert done.status == 0 and "[masked]" in done.out
    assert SECRET[10:] not in done.out and "\x1b" not in done.out and "\n::" not in done.out
    assert form != "html" or "<img" not in done.out
    assert form != "folded" or ",b " in done.out


def test_no_content_leaves_only_the_names_of_tools(logs):
    keys = [f"--by={key}" for key in ("file", "command", "task", "tag:tenant", "tool")]
    for command in ("profile", "analyze"):
        page = tokentax(command, *logs, *keys, "--format", "html", "--no-content").out
        assert "read_file" in page
        assert not re.search("tax.py|make test|Look into|tenant", page)
