"""Run a client through tasks against the meter, in a network namespace that holds nothing else."""

import fcntl
import json
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from benchmarks.metered.cache import Tokens
from benchmarks.metered.clients import CLIENTS, INSTALL, find_binary
from benchmarks.metered.meter import Charge, Meter, Server

_ISOLATED = ("unshare", "--map-root-user", "--net")
_TASK_TIMEOUT_S = 900
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


class Recording(NamedTuple):
    logs: Path
    charges: list[Charge]

    @property
    def usd(self) -> float:
        return sum(charge.usd for charge in self.charges)

    @property
    def compactions(self) -> int:
        return sum(charge.is_summary for charge in self.charges)

    def totals(self) -> dict[str, float]:
        """Return the bill under tokentax's names, where the input includes the cache."""
        total = Tokens(*map(sum, zip(*(charge.tokens for charge in self.charges), strict=True)))
        return {
            "calls": len(self.charges),
            "cost_usd": self.usd,
            "input_tokens": total.prompt,
            "cache_read_tokens": total.read,
            "cache_write_tokens": total.written_5m + total.written_1h,
            "output_tokens": total.output,
        }


def obstacle() -> str | None:
    """Return why the clients cannot be run here, if they cannot."""
    if not shutil.which(_ISOLATED[0]) or subprocess.run([*_ISOLATED, "true"], capture_output=True).returncode:
        return f"needs Linux, and the right to run `{' '.join(_ISOLATED)}`"
    if not all(map(find_binary, CLIENTS.values())):
        return f"needs the clients: run `{INSTALL}`, or set `CLIENTS` to a folder that has them"
    return None


def record(client_name: str, model: str, settings: str, tasks: tuple[str, ...], home: Path) -> Recording:
    """Run the tasks in a new home folder, whose settings file has the given text."""
    client = CLIENTS[client_name]
    settings_file = home / client.settings_file
    settings_file.parent.mkdir(parents=True)
    settings_file.write_text(settings)
    words = [*_ISOLATED, sys.executable, "-m", __name__, client_name, model, str(home), *tasks]
    done = subprocess.run(words, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    charges = []
    for task, is_summary, tokens, usd in json.loads(done.stdout):
        charges.append(Charge(task, is_summary, Tokens(*tokens), usd))
    return Recording(home / client.logs, charges)


def _run_tasks(client_name: str, model: str, home: str, *tasks: str) -> list[Charge]:
    client = CLIENTS[client_name]
    meter = Meter(client.api)
    server = Server(meter)
    Thread(target=server.serve_forever, daemon=True).start()
    work, temporary = Path(home, "work"), Path(home, "tmp")
    work.mkdir()
    temporary.mkdir()
    variables = {"HOME": home, "PATH": "/usr/bin:/bin", "SHELL": "/bin/bash", "TMPDIR": str(temporary)}
    for task in tasks:
        script = meter.start(task)
        script.write_files(work)
        done = subprocess.run(
            [find_binary(client), *client.arguments(server.url, model, script.prompt)],
            cwd=work,
            env=variables | client.variables(server.url),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=_TASK_TIMEOUT_S,
        )
        if done.returncode or not script.finished:
            raise SystemExit(f"{client_name} did not finish the task {task}:\n{done.stdout[-2000:]}")
        if meter.missing:
            raise SystemExit(f"{client_name} did not return the whole of {meter.missing[0]} in the task {task}.")
    return meter.charges


def _bring_up_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


if __name__ == "__main__":
    _bring_up_loopback()
    print(json.dumps(_run_tasks(*sys.argv[1:])))
