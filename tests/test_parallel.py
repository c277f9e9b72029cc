import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tokentax.parallel import parallel_map

ABSOLUTES = """
from tokentax.parallel import parallel_map

print(list(parallel_map(abs, [-1, -2], processes=2)))
"""
ANOTHER_THREAD = """
import threading

threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
SEES_PARENT = """
import builtins
from tokentax.parallel import parallel_map

builtins.mark = True
print(list(parallel_map(lambda item: hasattr(builtins, "mark"), [1, 2], processes=2)))
"""
DYING = """
import os
from tokentax.parallel import parallel_map

parent = os.getpid()
print(sum(parallel_map(lambda n: os._exit(9) if n == 20 and os.getpid() != parent else n, range(30), processes=2)))
"""
KILLED_IN_WRITE = """
import multiprocessing, time
from tokentax.parallel import parallel_map

def kill_writers():
    time.sleep(0.3)
    for child in multiprocessing.active_children():
        child.kill()

print([len(output) for output in parallel_map(bytes, [5_000_000] * 2, 2, meanwhile=kill_writers)])
"""
ENDLESS = """
import sys, time
from tokentax.parallel import parallel_map

def work(item):
    print("working", flush=True)
    time.sleep(600)

try:
    list(parallel_map(work, range(20), processes=2))
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_outputs_come_in_order_from_other_processes():
    environment = dict(os.environ)
    squares, pids = zip(*parallel_map(lambda n: (n * n, os.getpid()), range(500), processes=2), strict=True)
    assert list(squares) == [n * n for n in range(500)]
    assert os.getpid() not in pids
    assert (multiprocessing.active_children(), dict(os.environ)) == ([], environment)


def test_any_thread_may_start_workers():
    with ThreadPoolExecutor(1) as thread:
        pids = thread.submit(list, parallel_map(lambda item: os.getpid(), [1, 2], processes=2)).result()
    assert len(pids) == 2 and os.getpid() not in pids


@pytest.mark.parametrize("path", [os.environ["PATH"], "/missing"], ids=["usual PATH", "no pgrep"])
def test_a_worker_that_dies_loses_nothing(capfd, monkeypatch, path):
    monkeypatch.setenv("PATH", path)
    parent = os.getpid()

    def die_in_worker(n):
        if n == 20 and os.getpid() != parent:
            os._exit(9)
        return n

    assert list(parallel_map(die_in_worker, range(30), processes=2)) == list(range(30))
    assert capfd.readouterr() == ("", "")


def test_a_process_that_may_have_no_children_does_the_work_itself(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert list(parallel_map(lambda item: os.getpid(), range(9), processes=3)) == [os.getpid()] * 9


def test_an_exception_in_a_worker_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda n: 1 / n, [1, 0], processes=2))
    assert multiprocessing.active_children() == []


@pytest.fixture(params=["", ANOTHER_THREAD], ids=["forked on Linux", "fresh"])
def opening(request):
    """The first lines of a program, which decide how it starts workers."""
    return request.param


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_only_a_process_with_one_thread_forks(opening):
    done = subprocess.run([sys.executable, "-c", opening + SEES_PARENT], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == (f"{[not opening] * 2}\n", "")


def test_a_worker_that_dies_loses_nothing_however_it_was_started(opening):
    done = subprocess.run([sys.executable, "-c", opening + DYING], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("435\n", "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_forked_worker_that_is_killed_while_it_writes_loses_nothing():
    done = subprocess.run([sys.executable, "-c", KILLED_IN_WRITE], capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[5000000, 5000000]\n", "")


def test_workers_import_neither_the_script_nor_the_current_folder(tmp_path, opening):
    script, folder = tmp_path / "script.py", tmp_path / "current"
    script.write_text(opening + ABSOLUTES)
    folder.mkdir()
    for name in ("loky", "multiprocessing", "random", "signal", "tokentax"):
        (folder / f"{name}.py").write_text("open('imported', 'w').close()")
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[1, 2]\n", "")
    assert not (folder / "imported").exists()


@pytest.fixture
def busy_program(opening):
    """A program whose two workers are at work. Its pipes stay open while any of its children lives."""
    if os.name != "posix":
        pytest.skip("sends signals to a process group")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    program = subprocess.Popen([sys.executable, "-c", opening + ENDLESS], start_new_session=True, **pipes)
    output = ""
    while output.count("working") < 2:
        output += program.stdout.readline() or pytest.fail(program.stderr.read())
    return program


def test_ctrl_c_leaves_no_traceback_and_no_process(busy_program):
    os.killpg(busy_program.pid, signal.SIGINT)
    _, errors = busy_program.communicate(timeout=120)
    assert (busy_program.returncode, errors) == (130, "")


def test_workers_end_when_their_parent_is_killed(busy_program):
    busy_program.kill()
    _, errors = busy_program.communicate(timeout=120)
    assert "Traceback" not in errors
