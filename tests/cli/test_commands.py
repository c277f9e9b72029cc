"""analyze, explain, calls and prices, run as a user runs them."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys

import polars as pl
import pytest

import tokentax
from tests.synthetic import build_and_test, scripts_of, word, write

SECRET = "sk-" + "Zq8fK2mXw7Lr4Tn9Bv3Yc6Hd1Js5Pa0G"


def run(*args, status=0, **options):
    command = [sys.executable, "-m", "tokentax", *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    runs, prices = write(tmp_path_factory.mktemp("cli"), scripts_of(build_and_test, 30))
    return runs, "--prices", prices


def test_the_first_screen_fits_and_its_next_command_works():
    screen = run("analyze", "--sample", "--runs-per-day", 500).stdout
    lines = screen.splitlines()
    assert len(lines) <= 41
    assert max(map(len, lines)) <= 80
    assert "\x1b" not in screen
    order = [screen.index(part) for part in ("The bill", "Round-trip tax", "The plan", "Not counted", "Read ", "Next:")]
    assert order == sorted(order)
    suggestion = shlex.split(re.search(r"tokentax (explain .*)", screen)[1])
    assert "Is there a clear signal?" in run(*suggestion).stdout


def test_json_is_what_the_api_gives(traces):
    report = json.loads(run("analyze", *traces, "--format", "json").stdout)
    assert report == tokentax.analyze(traces[0], prices=traces[2]).to_dict()
    assert report["savings"] == {"calls": 20, "input_tokens": 92_400, "output_tokens": 1200, "usd": 0.1044}


def test_standard_input(traces):
    text = "".join(path.read_text() for path in sorted(traces[0].iterdir()))
    report = json.loads(run("analyze", "-", *traces[1:], "--format", "json", input=text).stdout)
    assert (report["totals"]["runs"], report["savings"]["calls"]) == (30, 20)


def test_repricing_changes_dollars_and_not_tokens(traces):
    flat, dearer = (
        json.loads(run("analyze", *traces, *more, "--format", "json").stdout) for more in ((), ("--model", "cached"))
    )
    assert dearer["savings"]["input_tokens"] == flat["savings"]["input_tokens"]
    assert dearer["savings"]["usd"] == pytest.approx((92_400 * 3 + 1200 * 15) / 1e6)


def test_an_unknown_model_reports_tokens_and_says_so(traces):
    screen = run("analyze", traces[0]).stdout
    assert "no price is known" in screen
    assert "remove 20 calls" in screen
    assert "$0" not in screen


def test_breakdowns_add_up():
    report = json.loads(run("analyze", "--sample", "--by", "model", "--by", "day", "--format", "json").stdout)
    for rows in report["breakdowns"].values():
        assert len(rows) > 1
        assert sum(row["cost_usd"] for row in rows) == pytest.approx(report["totals"]["cost_usd"])


def test_a_bad_line_is_located_and_fails_only_under_strict(traces, tmp_path):
    damaged = tmp_path / "damaged.jsonl"
    damaged.write_text((traces[0] / "run-000.jsonl").read_text() + '{"request": {"mod\n')
    done = run("analyze", damaged, *traces[1:])
    assert f"{damaged}:4" in done.stderr
    assert "skipped 1 record" in done.stdout
    assert "add at least 4 more runs" in done.stdout
    assert f"{damaged}:4" in run("analyze", damaged, "--strict", status=2).stderr


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["analyze", "absent.jsonl"], "absent.jsonl"),
        (["analyze", __file__], "Claude Code"),
        (["analyze"], ".codex"),
        (["analyze", "--sample", "--model", "gpt-5-minni"], "gpt-5-mini"),
        (["analyze", "--sample", "--task-from", "("], "not a regular expression"),
        (["analyze", "--sample", "--min-precision", "90"], "between 0.5 and 1"),
        (["analyze", "--sample", "--runs-per-day", "nan"], "above 0"),
        (["explain", "nope", "--sample"], "The rules are"),
        (["calls", "--sample", "-o", "table.xlsx"], ".parquet"),
        (["prices", "zzzz"], "zzzz"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(args, message):
    done = run(*args, status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_with_no_path_local_logs_are_found(traces, scratch_home):
    sessions = scratch_home / ".codex" / "sessions"
    sessions.mkdir(parents=True)
    (sessions / "one.jsonl").write_text((traces[0] / "run-000.jsonl").read_text())
    done = run("analyze")
    assert str(sessions) in done.stderr
    assert "1 run" in done.stdout


def test_explain_cites_file_and_line_and_replays_a_run(tmp_path):
    def act(script, rng, number):
        script.sh(f"make build X={word(rng)}").sh("make test" if number != 7 else "git status")

    runs, prices = write(tmp_path, scripts_of(act, 30))
    text = run("explain", "make-test", runs, "--prices", prices).stdout
    supporting, against = text.split("Counter-examples")
    assert "run-000.jsonl:2" in supporting
    assert "run-007.jsonl:2" in against
    assert "instead of $ make test: $ git status" in against
    (found,) = json.loads(run("explain", "make", runs, "--prices", prices, "--format", "json").stdout)["explanations"]
    assert [call["input_tokens_after"] for call in found["replay"]] == [3000, None, 3260]


@pytest.mark.parametrize(
    ("name", "read"), [("t.parquet", pl.read_parquet), ("t.csv", pl.read_csv), ("t.jsonl", pl.read_ndjson)]
)
def test_calls_exports_the_labelled_table(traces, tmp_path, name, read):
    run("calls", *traces, "-o", tmp_path / name)
    table = read(tmp_path / name)
    assert table["label"].head(3).to_list() == ["decision", "fixed", "final"]
    assert (table.height, table["schema_version"].max()) == (90, 1)


def test_trace_text_stays_text_and_secrets_stay_hidden(tmp_path):
    def act(script, rng, _):
        script.call("=find[bold]\x1b[2J", {"q": word(rng)}, {"id": (key := word(rng))})
        script.call("get_thing", {"id": key}).sh(f"deploy --token {SECRET} {word(rng)}")

    runs, prices = write(tmp_path, scripts_of(act))
    outputs = [run(*command, runs, "--prices", prices).stdout for command in (["analyze", "--all"], ["explain", "get"])]
    assert all("[bold]" in text and "\x1b" not in text and SECRET not in text for text in outputs)
    rows = list(csv.DictReader(run("calls", runs, "--prices", prices).stdout.splitlines()))
    assert rows[0]["tools"].startswith("'=find")


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "tokentax", "prices"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tokentax", "--help"], capture_output=True, text=True
    )
    assert "analyze" in done.stdout
    assert not re.search(r"\| +(polars|tiktoken|jinja2|tokentax\.ingest)", done.stderr)
