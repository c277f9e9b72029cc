"""No command writes its output over one of its inputs."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.compare.builders import tokentax, traces
from tests.synthetic import build_and_test, scripts_of, write
from tokentax.files import bundled

FIXTURES = Path(__file__).parents[1] / "ingest" / "fixtures"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    traces(tmp_path)
    monkeypatch.chdir(tmp_path)


def refusal(*arguments, file):
    """Run a command that must fail and leave the file alone, and return its message."""
    before = Path(file).read_bytes()
    done = tokentax(*arguments)
    assert Path(file).read_bytes() == before
    assert done.status == 2
    return done.err


@pytest.mark.parametrize(
    "command", [["analyze"], ["calls"], ["explain", "any"], ["show", "any"], ["diff", "runs/run-000.jsonl"]]
)
def test_a_trace(command):
    trace = "runs/run-001.jsonl"
    assert "trace" in refusal(*command, "runs", "-o", trace, file=trace)


def test_a_trace_that_was_filtered_out():
    shutil.copytree(FIXTURES / "pi", "other")
    trace = "runs/run-001.jsonl"
    assert "one of the traces" in refusal("analyze", "runs", "other", "--harness", "pi", "-o", trace, file=trace)


def test_the_files_of_a_trace_that_hold_no_call():
    shutil.copytree(FIXTURES / "openhands-sdk", "openhands")
    files = list(Path("openhands").rglob("*.json"))
    assert len(files) > 1
    for file in files:
        assert "one of the traces" in refusal("analyze", "openhands", "-o", file, file=file)


def test_a_named_file_that_is_no_trace():
    Path("notes.txt").write_text("Mine.")
    assert "one of the traces" in refusal("analyze", "runs", "notes.txt", "-o", "notes.txt", file="notes.txt")


def test_a_trace_under_another_name():
    Path("link").symlink_to("runs/run-001.jsonl")
    assert "one of the traces" in refusal("analyze", "runs", "-o", "link", file="link")


def test_a_hard_link_and_a_path_through_a_missing_folder():
    trace = Path("runs/run-001.jsonl")
    Path("link").hardlink_to(trace)
    for name in ("link", "missing/../runs/run-001.jsonl"):
        assert "one of the traces" in refusal("analyze", "runs", "-o", name, file=trace)


@pytest.mark.parametrize(
    "content",
    [b"", b"My notes.", b'{"format": "unknown"}', b'{"request": {"mod', b"a,b\n1,2\n", b"PAR1\0\1PAR1", b"\x1f\x8bcut"],
)
@pytest.mark.parametrize("path", ["runs", "runs/*"])
def test_a_file_among_the_traces_that_gave_no_run(path, content):
    Path("runs/other").write_bytes(content)
    assert "the traces" in refusal("analyze", path, "-o", "runs/other", file="runs/other")


def test_an_archive():
    archive = shutil.make_archive("all/runs", "zip", "runs")
    assert "one of the traces" in refusal("analyze", "all", "-o", archive, file=archive)


def test_a_log_that_was_discovered(scratch_home):
    folder = shutil.copytree("runs", scratch_home / ".codex" / "sessions")
    trace = folder / "run-001.jsonl"
    assert "one of the traces" in refusal("analyze", "-o", trace, file=trace)


def test_a_trace_that_the_shell_made_the_output():
    first, *others = sorted(Path("runs").iterdir())
    assert "holds a trace" in refusal("analyze", "-o", first, *others, file=first)


def test_a_file_elsewhere_is_replaced():
    Path("notes.txt").write_text("Mine.")
    assert tokentax("analyze", "runs", "-o", "notes.txt").status == 0
    assert "The bill" in Path("notes.txt").read_text()


def test_a_bundled_price_file(monkeypatch):
    copy = Path(shutil.copytree(bundled("pricing"), "pricing"))
    monkeypatch.setattr("tokentax.cli.options.bundled", Path)
    assert "price file" in refusal("prices", "-o", copy / "openai.yaml", file=copy / "openai.yaml")


def test_a_saved_plan():
    assert tokentax("plan", "runs", "-o", "plan").status == 0
    command = ["diff", "runs", "runs", "--plan", "plan", "-o", "plan/plan.json"]
    assert "the plan" in refusal(*command, file="plan/plan.json")


def test_the_log_of_a_database():
    with closing(sqlite3.connect("live.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE session (id TEXT);")
        assert "one of the traces" in refusal("analyze", "runs", "live.db", "-o", "live.db-wal", file="live.db-wal")


def test_the_file_behind_standard_input():
    trace = Path("runs/run-001.jsonl")
    before = trace.read_bytes()
    with trace.open() as file:
        command = [sys.executable, "-m", "tokentax", "analyze", "-", "-o", trace]
        done = subprocess.run(command, stdin=file, capture_output=True)
    assert (done.returncode, trace.read_bytes()) == (2, before)


def test_the_price_file_and_the_settings_file():
    Path("tokentax.toml").write_text('prices = "prices.yaml"')
    for file in ("prices.yaml", "tokentax.toml"):
        assert "the settings file or the price file" in refusal("prices", "-o", file, file=file)


def test_a_saved_report_in_a_folder():
    assert tokentax("analyze", "runs", "--format", "json", "-o", "saved/report.json").status == 0
    assert "is BASE" in refusal("diff", "saved", "runs", "-o", "saved/report.json", file="saved/report.json")


def test_the_rules_file():
    Path("rules.yaml").write_text("{version: 1, rules: []}")
    assert "the rules file" in refusal("verify", ".", "runs", "-o", "rules.yaml", file="rules.yaml")


def test_force_does_not_reach_an_input():
    Path("out").mkdir()
    prices = shutil.copy("prices.yaml", "out/rules.yaml")
    assert "one of the inputs" in refusal("rules", "runs", "--prices", prices, "-o", "out", "--force", file=prices)


@pytest.mark.parametrize(
    ("command", "formats"),
    [
        (["analyze"], ["text", "json", "markdown", "html"]),
        (["calls"], ["csv", "jsonl", "parquet"]),
        (["diff", "runs"], ["text", "json", "markdown"]),
        (["profile"], ["text", "json", "markdown", "html", "folded"]),
        (["show", "runs/run-001.jsonl"], ["text", "json"]),
        (["verify", "rules.yaml"], ["text", "json"]),
    ],
)
def test_an_earlier_output_among_the_traces_is_replaced(command, formats):
    Path("rules.yaml").write_text("{version: 1, rules: []}")
    for form in [*formats, formats[0]]:
        done = tokentax(*command, "runs", "--format", form, "-o", "runs/out")
        assert done.status == 0, done.err


def test_an_earlier_explanation_among_the_traces_is_replaced(tmp_path):
    write(tmp_path, scripts_of(build_and_test, 30))
    rule = json.loads(tokentax("analyze", "runs", "--format", "json").out)["rules"][0]["id"]
    for form in ("text", "json", "text"):
        assert tokentax("explain", rule, "runs", "--format", form, "-o", "runs/out").status == 0


@pytest.mark.parametrize("command", ["rules", "plan"])
def test_an_earlier_folder_among_the_traces_is_updated(command):
    assert [tokentax(command, "runs", "-o", "runs/out").status for _ in range(2)] == [0, 0]
