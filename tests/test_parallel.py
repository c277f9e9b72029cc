import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tokentax.parallel import _share_out, parallel_map

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends signals to a process group")


FINISHING = """
import sys, time
from pathlib import Path
from tokentax.parallel import parallel_map

def wait_for_worker(path):
    while not path.exists():
        time.sleep(0.01)

print(parallel_map(Path.touch, [Path(sys.argv[1])] * 2, processes=2, local_function=wait_for_worker))
"""
ENDLESS = """
import sys, time
from tokentax.parallel import parallel_map

def work(item):
    print("working", flush=True)
    time.sleep(600)

try:
    parallel_map(work, range(20), processes=2)
except KeyboardInterrupt:
    sys.exit(130)
"""


def map_with_a_worker(function, items, tmp_path, **options):
    """Map with two processes, holding this one back until the worker has begun, so that it cannot do everything."""
    parent, begun = os.getpid(), tmp_path / "begun"

    def held_back(item):
        if os.getpid() != parent:
            begun.touch()
        while not begun.exists():
            time.sleep(0.01)
        return function(item)

    return parallel_map(held_back, items, processes=2, **options)


def test_results_come_in_order_from_both_processes(tmp_path):
    done = []
    environment, handler = dict(os.environ), signal.getsignal(signal.SIGINT)
    results = map_with_a_worker(lambda n: (n * n, os.getpid()), range(500), tmp_path, weight=abs, on_done=done.append)
    squares, pids = zip(*results, strict=True)
    assert list(squares) == [n * n for n in range(500)]
    assert len(set(pids)) == 2 and os.getpid() in pids
    assert sorted(done) == list(range(500))
    assert multiprocessing.active_children() == []
    assert (dict(os.environ), signal.getsignal(signal.SIGINT)) == (environment, handler)


def test_any_thread_may_start_workers():
    children = []

    def count(item):
        children.append(len(multiprocessing.active_children()))

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(parallel_map, abs, [-1, -2], processes=2, on_done=count).result() == [1, 2]
    assert children == [1, 1]


@pytest.mark.parametrize("items", [[], [7]])
def test_fewer_than_two_items_need_no_worker(items):
    assert parallel_map(lambda item: multiprocessing.active_children(), items, processes=4) == [[]] * len(items)


def test_shares_are_balanced_by_weight():
    assert _share_out([1, 9, 4, 3, 1], 2) == ([[1]], [[2], [3], [0], [4]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", [os.environ["PATH"], "/missing"], ids=["usual PATH", "no pgrep"])
def test_a_worker_that_dies_loses_nothing(tmp_path, capfd, caplog, monkeypatch, path):
    monkeypatch.setenv("PATH", path)
    parent = os.getpid()

    def die_in_worker(n):
        if os.getpid() != parent:
            os._exit(9)
        return n

    assert map_with_a_worker(die_in_worker, range(30), tmp_path) == list(range(30))
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_workers_that_cannot_start_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert parallel_map(lambda item: os.getpid(), range(9), processes=3) == [os.getpid()] * 9


def test_an_exception_in_a_worker_is_raised_here(tmp_path):
    with pytest.raises(ZeroDivisionError):
        map_with_a_worker(lambda n: 1 / n, [1, 0], tmp_path)
    assert multiprocessing.active_children() == []


def test_workers_import_neither_the_script_nor_the_current_folder(tmp_path):
    script, folder = tmp_path / "script.py", tmp_path / "current"
    script.write_text(FINISHING)
    folder.mkdir()
    for name in ("loky", "multiprocessing", "random", "signal", "tokentax"):
        (folder / f"{name}.py").write_text("open('imported', 'w').close()")
    command = [sys.executable, script, tmp_path / "begun"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[None, None]\n", "")
    assert not (folder / "imported").exists()


@posix_only
@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_a_stopped_program_leaves_no_traceback_process_or_file(tmp_path, how):
    command = [sys.executable, "-c", ENDLESS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    program = subprocess.Popen(command, env={**os.environ, "TMPDIR": str(tmp_path)}, start_new_session=True, **pipes)
    output = ""
    while output.count("working") < 2:
        output += program.stdout.readline() or pytest.fail(program.stderr.read())
    if how == "kill":
        program.kill()
    else:
        os.killpg(program.pid, signal.SIGINT)
    _, errors = program.communicate(timeout=120)  # The pipes stay open while any child lives.
    assert (program.returncode, errors) == ({"Ctrl-C": 130, "kill": -9}[how], "")
    assert list(tmp_path.iterdir()) == []
