import gc
import io
import multiprocessing
import subprocess
import sys

import pytest

from tests.ingest.samples import jsonl, transcript
from tokentax.ingest import read_traces


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for n in range(1, 9):
        (folder / f"{n}.jsonl").write_bytes(jsonl(transcript(f"s{n}", calls=n)) + b"noise\n")
    return folder


def children_while_reading(logs, **options):
    counts = []
    read_traces([logs], progress=lambda *step: counts.append(len(multiprocessing.active_children())), **options)
    return max(counts)


def test_workers_change_nothing_and_progress_adds_up(logs):
    steps = []
    thresholds = gc.get_threshold()
    assert repr(read_traces([logs], workers=3, progress=lambda *step: steps.append(step))) == repr(read_traces([logs]))
    size = sum(path.stat().st_size for path in logs.iterdir())
    assert steps == sorted(steps) and steps[-1] == (size, size)
    assert gc.get_threshold() == thresholds


def test_workers_are_started_as_asked_and_none_is_left(logs):
    assert children_while_reading(logs, workers=3) == 3
    assert multiprocessing.active_children() == []


def test_small_input_starts_no_process(logs):
    assert children_while_reading(logs) == 0


def test_progress_moves_within_one_large_file(tmp_path):
    (tmp_path / "log").write_bytes(jsonl(transcript(calls=1500)))
    steps = []
    read_traces([tmp_path], progress=lambda done, total: steps.append(done / total))
    assert steps[0] < 0.5 and steps[-1] == 1


def test_a_pipe_is_read_beside_files_that_workers_read(logs):
    table = read_traces([logs, "-"], workers=2, stdin=io.BytesIO(jsonl(transcript("piped"))))
    assert len(table.runs) == 9 and "piped" in [run.id for run in table.runs]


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
