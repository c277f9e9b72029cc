"""A stream that is full, closed or not Unicode gives no traceback, and does not pass for a gate's verdict."""

import csv
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.compare.builders import tokentax, traces
from tests.synthetic import Script, write

FAILING_GATE = "analyze runs --prices prices.yaml --max-cost-per-run 0.0001"
HOSTILE = "é中\x1b[31m\x9b\x85\u202e\u2028\x7f\r\n::error::x ##[error]y \U000e0041"

needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    traces(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def shell(words, **options):
    """Run tokentax with these arguments and redirections."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run(["sh", "-c", f'exec "$0" -m tokentax {words}', sys.executable], **options)
    assert b"Traceback" not in (done.stderr or b"")
    assert b"Exception ignored" not in (done.stderr or b"")
    return done


@pytest.fixture
def abandoned_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("redirection", [pytest.param(">/dev/full", marks=needs_full_device), ">&-"])
@pytest.mark.parametrize("command", ["--help", "--version", "prices --format json", FAILING_GATE])
def test_lost_output_is_an_error(command, redirection):
    done = shell(f"{command} {redirection}")
    assert done.returncode == 2
    assert b"error: cannot write to standard output" in done.stderr


def test_stdout_is_not_needed_with_an_output_file():
    assert shell("analyze runs -o report.txt <&- >&- 2>&-").returncode == 0
    assert "The bill" in Path("report.txt").read_text()


def test_a_closed_stdin_holds_no_trace():
    assert b"no model calls found in standard input" in shell("analyze - <&-").stderr


@pytest.mark.parametrize("redirection", [pytest.param("2>/dev/full", marks=needs_full_device), "2>&-"])
@pytest.mark.parametrize(("command", "status"), [("analyze runs", 0), (FAILING_GATE, 1), ("analyze --nonsense", 2)])
def test_lost_messages_change_neither_the_result_nor_the_exit_code(command, status, redirection):
    Path("runs/cut.jsonl").write_text('{"request": {"mod')
    done = shell(f"{command} --format json {redirection}")
    assert done.returncode == status
    if status != 2:
        assert json.loads(done.stdout)["totals"]["runs"] == 6


@pytest.mark.parametrize(("command", "status"), [("--help", 0), ("--version", 0), (FAILING_GATE, 1), ("--nonsense", 2)])
def test_a_reader_that_went_away_leaves_the_exit_code_alone(command, status, abandoned_pipe):
    assert shell(command, stdout=abandoned_pipe, stderr=abandoned_pipe).returncode == status


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def test_a_write_that_fails_halfway_keeps_the_earlier_file():
    Path("out").mkdir()
    Path("out/prices.json").write_text("earlier")
    done = shell("prices --format json -o out/prices.json", preexec_fn=limit_file_size)
    assert done.returncode == 2
    assert [path.read_text() for path in Path("out").iterdir()] == ["earlier"]


def test_an_unbuffered_write_that_fails_halfway_is_noticed(monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    assert shell("prices --format json >prices.json", preexec_fn=limit_file_size).returncode == 2


def test_stdout_by_its_path_is_appended_to():
    Path("log").write_text("earlier\n")
    shell("prices gpt-5 -o /dev/stdout >>log")
    assert Path("log").read_text().startswith("earlier\ngpt-5")


@pytest.mark.parametrize("encoding", ["latin-1", "ascii"])
def test_text_is_written_in_the_encoding_of_stdout(encoding, tmp_path, monkeypatch):
    write(tmp_path, [Script("Go.").call("café中", {}).reply()])
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    expected = "café中".encode(encoding, "backslashreplace")
    assert expected in shell("show runs/run-000.jsonl").stdout
    assert "café中" in shell("calls runs").stdout.decode()

    screen, terminal = os.openpty()
    done = shell("show runs/run-000.jsonl", stdout=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert (done.returncode, expected in shown.read(4096)) == (0, True)


@pytest.mark.parametrize("error", [KeyError("odd"), EOFError("odd"), BrokenPipeError("odd"), BaseException("odd")])
def test_an_unexpected_error_is_no_failed_gate(error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr("tokentax.prices.load_prices", fail)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    done = tokentax("prices")
    assert done.status == 2
    assert "odd" in done.err


@pytest.fixture
def hostile(tmp_path):
    """A run with control text in its id, task, model, tool and path."""
    script = Script(HOSTILE, task_id=HOSTILE, run_id=HOSTILE).call(HOSTILE, {HOSTILE: HOSTILE}, HOSTILE).reply(HOSTILE)
    folder = tmp_path / "hostile"
    folder.mkdir()
    (folder / HOSTILE).write_text("\n".join(script.lines).replace('"flat"', json.dumps(HOSTILE)))
    return folder


@pytest.mark.parametrize(
    "command",
    ["calls", "calls -o -", "calls --format jsonl"]
    + [f"analyze --all --by model --format {form}" for form in ("text", "json", "markdown", "html")],
)
def test_no_control_text_reaches_stdout(command, hostile):
    done = tokentax(*command.split(), hostile)
    assert done.status == 0
    for line in (done.out + done.err).split("\n"):
        assert line.replace("\xa0", " ").isprintable()
        assert not line.lstrip().startswith("::")
        assert "##[" not in line


def test_escaped_tables_lose_nothing(hostile):
    tokentax("calls", hostile, "-o", "calls.csv")
    with Path("calls.csv").open(newline="") as file:
        assert next(csv.DictReader(file))["model"] == HOSTILE
    assert json.loads(tokentax("calls", hostile, "--format", "jsonl").out.split("\n")[0])["model"] == HOSTILE
    first, _ = csv.DictReader(tokentax("calls", hostile).out.splitlines())
    assert json.loads(f'"{first["model"]}"') == HOSTILE.replace("##[", "## [")
