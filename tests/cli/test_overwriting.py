"""No command writes its output over one of its inputs."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.compare.builders import tokentax, traces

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
    assert "one of the traces" in refusal(*command, "runs", "-o", trace, file=trace)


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
    "command",
    [
        ["analyze", "-o", "runs/report.txt"],
        ["analyze", "--format", "json", "-o", "runs/report.json"],
        ["analyze", "--format", "html", "-o", "runs/report.html"],
        ["calls", "-o", "runs/calls.jsonl"],
        ["calls", "-o", "runs/calls.parquet"],
        ["rules", "-o", "runs/rules"],
    ],
)
def test_an_earlier_output_among_the_traces_is_replaced(command):
    assert [tokentax(*command, "runs").status for _ in range(2)] == [0, 0]
