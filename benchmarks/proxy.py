"""Time requests through the proxy against direct ones, and load it with concurrent streams.

The proxy logs each request and checks it against rules, none of which fires. A stream is 20 chunks, 10 ms apart.
"""

import asyncio
import json
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import aiohttp
from aiohttp import web
from openai import DefaultHttpxClient, OpenAI

from benchmarks.measure import Command, resident_bytes, tokentax_command

_PATH = "/v1/chat/completions"
_TIMED_REQUESTS = 301
_STREAM_CHUNKS = 20
_CHUNK_GAP_S = 0.01
_USAGE = {"prompt_tokens": 20_000, "completion_tokens": _STREAM_CHUNKS}

Sender = Callable[[int, dict[str, Any]], Callable[[], object]]
"""Given a port and a request, returns a function that sends it on a connection that stays open."""


class Pair(NamedTuple):
    """A model and a proxy in front of it, each in a process of its own."""

    model_port: int
    proxy_port: int
    proxy_pid: int
    log: Path


class Load(NamedTuple):
    logged: int
    """The requests that have one whole line, with their own reply."""
    resident_bytes: list[int]
    """The proxy's memory after each tenth of the requests."""
    seconds: float


@contextmanager
def running(home: Path, *options: str | Path) -> Iterator[Pair]:
    log = home / "proxy.jsonl"
    log.unlink(missing_ok=True)
    with _started(Command([sys.executable, "-m", __name__], Path(__file__).parents[1]), home) as (model_port, _):
        words = "proxy", "--upstream", f"http://127.0.0.1:{model_port}", "--log", log, *options
        with _started(tokentax_command(home, *words), home) as (proxy_port, pid):
            yield Pair(model_port, proxy_port, pid, log)


@contextmanager
def _started(command: Command, home: Path) -> Iterator[tuple[int, int]]:
    """Start a server that first prints its address, and yield its port and process id."""
    environment = command._replace(home=home).environment()
    with subprocess.Popen(command.words, cwd=command.home, env=environment, stderr=subprocess.PIPE) as process:
        try:
            yield int(re.findall(rb"127\.0\.0\.1:(\d+)", process.stderr.readline())[0]), process.pid
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()


def openai_client(port: int, request: dict[str, Any]) -> Callable[[], object]:
    http_client = DefaultHttpxClient(trust_env=False)
    client = OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="unused", http_client=http_client)
    return lambda: client.chat.completions.create(**request)


def bare_client(port: int, request: dict[str, Any]) -> Callable[[], object]:
    """The least that an agent can do: encode the request, send it and decode the response."""
    connection = HTTPConnection("127.0.0.1", port)

    def send() -> object:
        connection.request("POST", _PATH, json.dumps(request).encode(), {"Authorization": "Bearer synthetic-key-1"})
        return json.loads(connection.getresponse().read())

    return send


def median_seconds(pair: Pair, sender: Sender, request: dict[str, Any]) -> tuple[float, float]:
    """Return the median time through the proxy, and directly. They take turns."""
    sends = [sender(pair.proxy_port, request), sender(pair.model_port, request)]
    times: list[list[float]] = [[], []]
    for _ in range(_TIMED_REQUESTS):
        for send, own in zip(sends, times, strict=True):
            start = time.perf_counter()
            send()
            own.append(time.perf_counter() - start)
    if b"tokentax_" in pair.log.read_bytes():
        raise SystemExit("A rule answered, so the proxy did not do the whole of its work.")
    return median(times[0]), median(times[1])


def load(pair: Pair, request: dict[str, Any], requests: int, at_once: int) -> Load:
    """Stream this many requests, and check that the log has each once."""
    start = time.perf_counter()
    sizes = asyncio.run(_stream_all(pair, request, requests, at_once))
    seconds = time.perf_counter() - start
    runs = []
    with pair.log.open("rb") as log:
        for line in map(json.loads, log):
            reply = line["response"]["choices"][0]["message"]["content"]
            if (reply, line["response"]["usage"]) == (line["request"]["user"] * _STREAM_CHUNKS, _USAGE):
                runs.append(line["run_id"])
    return Load(len(runs) if len(set(runs)) == len(runs) else 0, sizes, seconds)


async def _stream_all(pair: Pair, request: dict[str, Any], requests: int, at_once: int) -> list[int]:
    rest = json.dumps({**request, "stream": True}).encode()[1:]
    numbers, sizes, done = iter(range(requests)), [], 0

    async def stream(client: aiohttp.ClientSession) -> None:
        nonlocal done
        for number in numbers:
            body, headers = b'{"user": "%d", %s' % (number, rest), {"X-Tokentax-Run": str(number)}
            async with client.post(f"http://127.0.0.1:{pair.proxy_port}{_PATH}", data=body, headers=headers) as reply:
                await reply.read()
            done += 1
            if done % (requests // 10) == 0:
                sizes.append(resident_bytes(pair.proxy_pid))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True) as client:
        await asyncio.gather(*(stream(client) for _ in range(at_once)))
    return sizes


async def _model(asked: web.Request) -> web.StreamResponse:
    """Decode the request, and answer at once or stream its `user` back."""
    request = json.loads(await asked.read())
    reply = {"id": "chatcmpl-1", "created": 0, "model": request["model"]}
    if not request.get("stream"):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Done."}}
        return web.json_response(reply | {"object": "chat.completion", "choices": [choice], "usage": _USAGE})
    chunks: Sequence[dict[str, Any]] = [{"choices": [{"delta": {"content": request["user"]}}]}] * _STREAM_CHUNKS
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(asked)
    for chunk in (*chunks, {"choices": [], "usage": _USAGE}):
        await response.write(f"data: {json.dumps(reply | chunk)}\n\n".encode())
        await asyncio.sleep(_CHUNK_GAP_S)
    return response


if __name__ == "__main__":
    application = web.Application(client_max_size=2**26)
    application.router.add_post(_PATH, _model)
    listening = socket.create_server(("127.0.0.1", 0))
    print(f"127.0.0.1:{listening.getsockname()[1]}", file=sys.stderr, flush=True)
    web.run_app(application, sock=listening, backlog=1024, print=None, access_log=None)
