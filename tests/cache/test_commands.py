"""A command prints the same bytes with the cache as without it, and does no work twice. All logs are synthetic."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.compare.builders import tokentax
from tests.ingest.samples import jsonl, transcript
from tests.synthetic import PRICES, build_and_test, scripts_of, write
from tokentax.analysis import analyzer, stamps
from tokentax.cache import ENTRIES
from tokentax.files import bundled
from tokentax.ingest import files, workers
from tokentax.ingest.io.sources import find_sources

COMMANDS = (
    ("analyze",),
    ("analyze", "--format", "json", "--by", "project"),
    ("analyze", "--all", "--min-tasks", "3", "--read", "no such tool"),
    ("analyze", "--format", "json", "--write", "make test"),
    ("analyze", "--format", "json", "--model", "cached"),
    ("analyze", "--strict"),
    ("plan", "--format", "json"),
    ("plan", "--compact-at", "4k"),
    ("profile", "--by", "day", "--by", "tool"),
    ("explain", "make"),
    ("calls",),
)
CHANGES = ("add", "copy", "grow", "tear", "replace", "remove", "rename", "reprice", "nothing")


def settle():
    """Wait until files that were just written have stamps."""
    time.sleep(0.03)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENTAX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(workers, "_MIN_CACHED_BYTES", 0)
    monkeypatch.setattr("tokentax.analysis.jobs.affordable_forks", lambda: 0)
    return tmp_path / "cache" / ENTRIES


@pytest.fixture
def work(monkeypatch):
    """Counts the files that are read, the agents that are mined and the plans that are searched for."""
    done = Counter()

    def count(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, **options: done.update([name]) or function(*args, **options))

    count(workers, "read_source")
    count(analyzer, "mine_agent")
    count(analyzer, "searched_plan")
    return done


class Logs:
    """Two agents' logs, one of which has a rule, and a price file."""

    def __init__(self, root):
        self.scripts = scripts_of(build_and_test, runs=18)
        self.runs, self.prices = write(root, self.scripts[:12])
        del self.scripts[:12]
        (self.runs / "session.jsonl").write_bytes(jsonl(transcript()))
        settle()

    def run(self, *words):
        return tokentax(*words, self.runs, "--prices", self.prices)

    def check(self, *words):
        done = self.run(*words)
        assert done == self.run(*words, "--no-cache")
        return done

    def change(self, how, number):
        paths = sorted(self.runs.iterdir())
        path = paths[number % len(paths)]
        if how == "add":
            (self.runs / f"new-{len(self.scripts)}.jsonl").write_text("\n".join(self.scripts.pop().lines))
        elif how == "copy":
            shutil.copy2(path, f"{path}.copy")
        elif how == "grow":
            session = self.runs / "session.jsonl"
            lines = session.read_bytes().count(b"\n") if session.exists() else 0
            with session.open("ab") as file:
                file.write(jsonl(transcript(calls=lines + 1)[lines:]))
        elif how == "tear":
            os.truncate(path, path.stat().st_size - 20)
        elif how == "replace":
            rewrite_in_place(path, b'_tokens": 3', b'_tokens": 4')
        elif how == "remove":
            path.unlink()
        elif how == "rename":
            path.rename(path.with_name(f"a-{path.name}"))
        elif how == "reprice":
            rewrite_in_place(self.prices, self.prices.read_bytes(), PRICES.replace("10", str(20 + number)).encode())


def rewrite_in_place(path, old, new):
    """Change a file, and keep its size, its inode and its date."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def logs(tmp_path):
    return Logs(tmp_path)


STEPS = st.tuples(st.sampled_from(CHANGES), st.integers(0, 20), st.booleans(), st.sampled_from(COMMANDS))


@settings(max_examples=12)
@given(st.lists(STEPS, min_size=2, max_size=5))
@example([(how, 1, True, COMMANDS[1]) for how in CHANGES])
@example([("nothing", 0, True, command) for command in COMMANDS])
def test_cached_and_uncached_output_is_the_same_as_files_change(tmp_path, steps):
    logs = Logs(Path(mkdtemp(dir=tmp_path)))
    assert all(logs.run(*command).status == 0 for *_, command in steps)
    for how, number, is_settled, command in steps:
        logs.change(how, number)
        if is_settled:
            settle()
        assert logs.check(*command) == logs.run(*command)


def test_later_commands_repeat_no_work(logs, work):
    logs.run("analyze")
    assert work == {"read_source": 13, "mine_agent": 2, "searched_plan": 1}
    work.clear()
    for command in (("analyze", "--format", "html"), ("plan",), ("profile",), ("explain", "make"), ("calls",)):
        assert logs.run(*command).status == 0
    assert work == {}


def test_the_same_question_loads_no_trace(logs, monkeypatch):
    first = logs.run("analyze", "--by", "project")
    monkeypatch.delattr("tokentax.analysis.traces.load_traces")
    assert logs.run("analyze", "--by", "project") == first
    assert "no call has this key" in first.err


def test_a_grown_file_is_read_and_its_agent_mined_again_and_no_other(logs, work):
    logs.run("analyze")
    logs.change("grow", 0)
    work.clear()
    logs.run("analyze")
    assert work == {"read_source": 1, "mine_agent": 1, "searched_plan": 1}


@pytest.mark.parametrize(
    "command",
    [("analyze", "--format", "html"), ("explain", "find-member"), ("show", "fix-tax"), ("plan", "--all"), ("calls",)],
    ids=lambda command: command[0],
)
def test_findings_from_the_cache_serve_every_command(command):
    assert tokentax("analyze", "--sample").status == 0
    done = tokentax(*command, "--sample")
    assert done == tokentax(*command, "--sample", "--no-cache")
    assert done.status == 0


@pytest.mark.parametrize("target", ["python", "openai"])
def test_rules_from_the_cache_are_written_the_same(tmp_path, target):
    def written(*options):
        tokentax("rules", "--sample", "-o", tmp_path / "out", "--target", target, "--force", *options)
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    tokentax("analyze", "--sample")
    assert written() == written() == written("--no-cache")


def test_every_format_comes_back_whole(work):
    fixtures = Path(__file__).parents[1] / "ingest" / "fixtures"
    tokentax("profile", fixtures)
    work.clear()
    done = tokentax("calls", fixtures)
    assert not work["read_source"]
    assert done == tokentax("calls", fixtures, "--no-cache")


def test_an_age_is_measured_from_now_each_time(tmp_path, monkeypatch):
    (tmp_path / "log").write_bytes(jsonl(transcript()))
    settle()

    class Clock(datetime):
        seconds = 0

        @classmethod
        def now(cls, zone):
            return datetime(2026, 3, 1, 11, 0, cls.seconds, tzinfo=UTC)

    monkeypatch.setattr("tokentax.ingest.selection.datetime", Clock)
    assert "3 model calls" in tokentax("analyze", tmp_path / "log", "--since", "1h").out
    Clock.seconds = 2
    assert "2 model calls" in tokentax("analyze", tmp_path / "log", "--since", "1h").out


def test_on_another_day_prices_are_applied_again(logs, work, monkeypatch):
    class Tomorrow(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=1)

    logs.run("analyze")
    work.clear()
    monkeypatch.setattr(stamps, "datetime", Tomorrow)
    logs.run("analyze")
    assert work == {"mine_agent": 2, "searched_plan": 1}


def test_a_database_changes_with_its_log(tmp_path):
    path = tmp_path / "store.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
        settle()
        before, written = find_sources([path], []), path.stat().st_mtime_ns
        database.execute("INSERT INTO t VALUES (1)")
        settle()
        assert path.stat().st_mtime_ns == written
        assert find_sources([path], [])[0].stamp not in (before[0].stamp, None)


@pytest.mark.parametrize("error", [OSError(5, os.strerror(5)), MemoryError()], ids=["disk", "memory"])
def test_a_failure_of_the_machine_is_not_remembered(logs, monkeypatch, error):
    def open_file(path, advance, real=files.open_file):
        if path.endswith("session.jsonl"):
            raise error
        return real(path, advance)

    with monkeypatch.context() as patch:
        patch.setattr(files, "open_file", open_file)
        assert "cannot be read" in logs.run("analyze").err
    assert logs.check("analyze").err == ""


def test_a_report_from_the_cache_overwrites_no_trace(logs):
    logs.run("analyze")
    done = logs.run("analyze", "-o", logs.runs / "session.jsonl")
    assert done.status == 2 and "one of the traces" in done.err


def test_a_damaged_cache_costs_only_time(logs, folder):
    first = logs.run("analyze")
    for number, path in enumerate(folder.iterdir()):
        path.write_bytes(path.read_bytes()[:-1] + b"?" * (number % 2))
    assert logs.run("analyze") == first


def test_a_cache_that_cannot_be_written_costs_only_time(logs, folder):
    first = logs.run("analyze")
    for path in folder.iterdir():
        path.unlink()
        (path / "in the way").mkdir(parents=True)
    assert logs.run("analyze") == first
    shutil.rmtree(folder.parent)
    folder.parent.touch()
    assert logs.run("analyze") == first


def test_a_page_fits_the_screen_that_asks_for_it(logs, monkeypatch):
    narrow = logs.run("analyze")
    monkeypatch.setenv("COLUMNS", "120")
    with monkeypatch.context() as patch:
        patch.setenv("FORCE_COLOR", "1")
        patch.setenv("TERM", "dumb")
        logs.run("analyze")
    assert logs.check("analyze") != narrow


def test_the_flag_leaves_no_cache(logs, folder):
    assert logs.run("analyze", "--no-cache").status == 0
    assert not folder.parent.exists()


@pytest.mark.parametrize("pattern", [".", "**/*"])
def test_a_cache_among_the_traces_is_not_read(logs, monkeypatch, pattern):
    command = "analyze", logs.runs / pattern, "--all"
    before = tokentax(*command, "--no-cache")
    monkeypatch.setenv("TOKENTAX_CACHE", str(logs.runs / "cache"))
    assert tokentax(*command) == tokentax(*command) == before


def test_an_edit_to_the_code_or_the_bundled_prices_changes_the_programs_stamp(tmp_path):
    def stamp():
        code = "from tokentax.cache.stamps import program_stamp; print(program_stamp())"
        return subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True).stdout

    shutil.copytree(Path(stamps.__file__).parents[1], tmp_path / "tokentax")
    shutil.copytree(bundled("pricing"), tmp_path / "pricing")
    seen = [stamp()]
    assert stamp() == seen[0]
    for path in (tmp_path / "tokentax" / "mine" / "thresholds.py", next((tmp_path / "pricing").iterdir())):
        path.write_text(path.read_text() + "\n")
        seen.append(stamp())
    assert len(set(seen)) == 3


def test_a_price_that_no_logged_call_paid_still_changes_the_findings_stamp(logs, work):
    logs.run("analyze", "--cheap-model", "cached")
    work.clear()
    rewrite_in_place(logs.prices, b"output: 15", b"output: 16")
    settle()
    logs.run("analyze", "--cheap-model", "cached")
    assert work == {"mine_agent": 2, "searched_plan": 1}
