"""Synthetic runs for comparisons, and the command line in this process."""

import sys
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, StringIO, TextIOWrapper
from typing import NamedTuple
from unittest.mock import patch

from tests.synthetic import Script, write
from tokentax.cli import main
from tokentax.compare.side import SideRun

HOSTILE = "x` @octocat #12 GH-7 <img src=x> [a](http://e.test) | ##[error]y ` " + "::error::boom " * 8


def runs(**tries):
    """Each task's costs."""
    return [run(cost, task) for task, costs in tries.items() for cost in costs]


def run(cost, task=None):
    return SideRun(task, None, 1, cost, 0.0, 0.0, {"(reply)": cost}, {"(reply)": 1.0})


def traces(folder, tasks=6, extra=None, tokens=100, tool="get_page", **fields):
    """A lookup and a reply for each task, and perhaps one more step between them.

    At $1 in and $10 out for a million tokens, the plain run costs (3,000 + 3,160) + 2 × 600 millionths: $0.00736.
    """
    scripts = [
        Script(f"Task {number}.", **fields).call(tool, {"name": "index"}, tokens=tokens) for number in range(tasks)
    ]
    for script in scripts:
        if extra:
            script.call(extra, {})
        script.reply()
    return write(folder, scripts)


class Done(NamedTuple):
    status: int
    out: str
    err: str


def tokentax(*arguments):
    out, err, status = TextIOWrapper(BytesIO(), encoding="utf-8"), StringIO(), 0
    with patch.object(sys, "argv", ["tokentax", *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            status = end.code
    out.flush()
    return Done(status, out.buffer.getvalue().decode(), err.getvalue())
