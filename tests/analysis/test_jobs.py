"""Work that is shared between cores gives what one core gives."""

import subprocess
import sys

import pytest

from tokentax.parallel import usable_cores

COUNTING_FORKS = """
import atexit, os, sys
from tokentax.analysis import jobs
from tokentax.cli import main

forks = []
os.register_at_fork(after_in_parent=lambda: forks.append(1))
atexit.register(lambda: print(len(forks), file=sys.stderr))
jobs._MIN_SHARED_CALLS = int(sys.argv.pop(1))
main()
"""


@pytest.mark.skipif(sys.platform != "linux" or usable_cores() < 2, reason="needs Linux and two cores")
@pytest.mark.parametrize("form", ["json", "html"])
def test_forked_mining_and_planning_change_no_report(form):
    def analyze(least_calls):
        command = [sys.executable, "-c", COUNTING_FORKS, least_calls, "analyze", "--sample", "--format", form]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return done.stdout, int(done.stderr)

    (shared, forks), (alone, reading_forks) = analyze("1"), analyze("1000000")
    assert shared == alone
    assert forks >= reading_forks + 3
