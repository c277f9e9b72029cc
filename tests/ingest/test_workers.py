import gc
import subprocess
import sys

import pytest

from tests.ingest.samples import jsonl, transcript
from tokentax.ingest import read_traces, workers
from tokentax.ingest.files import read_source
from tokentax.ingest.io.sources import Source, find_sources


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for n in range(1, 9):
        (folder / f"{n}.jsonl").write_bytes(jsonl(transcript(f"s{n}", calls=n)) + b"noise\n")
    return folder


@pytest.fixture
def children(monkeypatch):
    started, start = [], subprocess.Popen

    def recorded(*args, **options):
        started.append(start(*args, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    return started


def test_workers_change_nothing_and_progress_adds_up(logs, children):
    steps = []
    thresholds = gc.get_threshold()
    assert repr(read_traces([logs], workers=3, progress=lambda *step: steps.append(step))) == repr(read_traces([logs]))
    size = sum(path.stat().st_size for path in logs.iterdir())
    assert steps == sorted(steps) and steps[-1] == (size, size)
    assert len(children) == 2 and all(child.returncode is not None for child in children)
    assert gc.get_threshold() == thresholds


def test_small_input_starts_no_process(logs, children):
    read_traces([logs])
    assert children == []


def test_shares_are_balanced_by_size():
    files = [Source(str(size), size * 10**6) for size in (1, 9, 4, 3, 1)]
    assert [[file.path for file in share] for share in workers._shares(files, 2)] == [["9"], ["4", "3", "1", "1"]]


@pytest.mark.parametrize("program", ["import os; os._exit(9)", "print('hello')", "import sys; sys.stdin.read()"])
def test_a_worker_that_dies_loses_nothing(logs, monkeypatch, program):
    monkeypatch.setattr(workers, "_START", program)
    assert repr(read_traces([logs], workers=2)) == repr(read_traces([logs], workers=1))


def test_a_worker_delivers_what_this_process_would_read(logs):
    (source,) = find_sources([logs / "3.jsonl"], [])
    with workers._Worker([source]) as worker:
        while not (delivered := list(worker.deliveries())):
            assert worker.take_back() is None
    assert delivered == [(source, read_source(source))]


def test_ctrl_c_leaves_no_process_behind(logs, children):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        read_traces([logs], workers=3, progress=interrupt)
    assert len(children) == 2 and all(child.returncode is not None for child in children)


def test_a_script_with_no_main_guard_runs_once_under_spawn(logs, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, sys\n"
        "from tokentax.ingest import read_traces\n"
        "multiprocessing.set_start_method('spawn')\n"
        "print(len(read_traces(sys.argv[1:], workers=2).runs))\n"
    )
    done = subprocess.run([sys.executable, script, logs], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("8\n", "")
