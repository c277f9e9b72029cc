"""Find in Codex's transcript where a command was started. Older versions send a hook the session's folder instead."""

import json
import mmap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any


def logged_workdir(event: Mapping[str, Any]) -> str | None:
    """Return the absolute folder in which Codex started an event's command, or None if its transcript does not say."""
    from urllib.parse import unquote, urlsplit

    if not event.get("transcript_path"):
        return None
    call_id = event["tool_use_id"]
    for payload in _payloads_naming(Path(event["transcript_path"]), call_id):
        finished = payload.get("item") or {}
        if finished.get("id") == call_id and "cwd" in finished:
            return unquote(urlsplit(finished["cwd"]).path)
        if payload.get("type") == "function_call" and payload.get("call_id") == call_id:
            workdir: str = json.loads(payload["arguments"]).get("workdir") or event["cwd"]
            # A relative one starts at the session's folder, which only some versions send.
            return workdir if workdir.startswith("/") else None
    return None


def _payloads_naming(path: Path, call_id: str) -> Iterator[dict[str, Any]]:
    """Yield the payload of each whole line that holds the id, newest first, without reading the rest."""
    quoted = json.dumps(call_id).encode()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript:
        start = transcript.rfind(b"\n") + 1
        while (found := transcript.rfind(quoted, 0, start)) >= 0:
            start = transcript.rfind(b"\n", 0, found) + 1
            yield json.loads(transcript[start : transcript.find(b"\n", found)])["payload"]
