"""Run a rule's shell command within limits, and fit its output into what a hook may return."""

import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from tokentax.engine.attach import Attached, attach

TIME_LIMIT_S = 120
"""For all the commands that follow from one step. Keep it below the `timeout` in the hook's settings."""
OUTPUT_LIMIT_BYTES = 9000
"""Claude Code shows the model 10,000 characters of a hook's output, and Codex about as much."""
LEAST_OUTPUT_BYTES = 200

_KEPT_BYTES = 100_000
_RUNAWAY_BYTES = 50_000_000


def run_command(command: str | list[str], folder: str, deadline: float) -> tuple[str, int | None]:
    """Return a command's output and its exit code, which is None if it had to be stopped."""
    import subprocess
    import tempfile

    words = ["bash", "-c", command] if isinstance(command, str) else command
    with tempfile.TemporaryFile() as sink:  # A pipe would be held open by whatever the command leaves running.
        process = subprocess.Popen(
            words, cwd=folder, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, start_new_session=True
        )
        try:
            while process.poll() is None and time.monotonic() < deadline and _size(sink) < _RUNAWAY_BYTES:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
        finally:
            code = process.poll()
            if code is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output = _both_ends(sink).decode(errors="replace").rstrip("\n")
    if code is None:
        return f"{output}\n[It had not finished within the hook's limits, and was stopped.]".lstrip("\n"), None
    return output, code


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _both_ends(file: IO[bytes]) -> bytes:
    size, half = _size(file), _KEPT_BYTES // 2
    if size <= _KEPT_BYTES:
        return os.pread(file.fileno(), size, 0)
    return os.pread(file.fileno(), half, 0) + os.pread(file.fileno(), half, size - half)


def has_room(calls: Sequence[Attached]) -> bool:
    """Return whether each of these calls could be shown, with a little of its output."""
    return len(_report(calls, 0)) + LEAST_OUTPUT_BYTES * len(calls) <= OUTPUT_LIMIT_BYTES


def fitted(calls: Sequence[Attached]) -> str:
    """Return the calls as text within the limit. The longest outputs lose their middles."""
    room = OUTPUT_LIMIT_BYTES
    report = _report(calls, room)
    while len(report) > OUTPUT_LIMIT_BYTES and room:
        room = room * 19 // 20
        report = _report(calls, room)
    return report.decode()


def _report(calls: Sequence[Attached], room: int) -> bytes:
    shortened = [call._replace(output=_shortened(call.output, room)) for call in calls]
    return attach("", shortened).encode(errors="replace")


def _shortened(output: str, room: int) -> str:
    data = output.encode()
    if len(data) <= room:
        return output
    head, tail = data[: room // 3], data[len(data) - room * 2 // 3 :]
    return f"{head.decode(errors='ignore')}\n[The middle of the output is left out.]\n{tail.decode(errors='ignore')}"
