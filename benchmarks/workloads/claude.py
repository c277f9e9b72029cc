"""Claude Code transcripts, laid out as in a home folder."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.workloads.coding import replies
from benchmarks.workloads.material import Material
from benchmarks.workloads.project import Project, Use
from benchmarks.workloads.totals import Totals

_START = datetime(2026, 4, 1, tzinfo=UTC).timestamp()
_SYSTEM_TOKENS, _COMPACT_AT_TOKENS, _CACHE_SECONDS = 16_000, 165_000, 300
_LONG_RUN_EVERY = 60
_SUBAGENT_RATE = 0.02


def write_sessions(home: Path, megabytes: int, rng: Material) -> Totals:
    """Sessions of a few dozen calls, and now and then one of 1,000, until the size is reached."""
    totals, projects = Totals(), [Project(rng) for _ in range(8)]
    remaining, sessions = megabytes * 10**6, 0
    while remaining > 0:
        sessions += 1
        calls = 1000 if sessions % _LONG_RUN_EVERY == 0 else min(600, rng.size(50))
        transcript = Transcript(home, projects[rng.skewed(len(projects))], totals)
        remaining -= transcript.write(min(calls, remaining // 25_000 + 1), _SUBAGENT_RATE)
    return totals


def write_long_run(home: Path, calls: int, rng: Material) -> Totals:
    totals = Totals()
    Transcript(home, Project(rng), totals).write(calls)
    return totals


class Transcript:
    """One file: a session, or a subagent of `parent`."""

    def __init__(self, home: Path, project: Project, totals: Totals, parent: "Transcript | None" = None) -> None:
        self.home, self.project, self.totals, self.parent = home, project, totals, parent
        self.rng = rng = project.rng
        self.session: str = parent.session if parent else rng.uuid()
        self.time: float = parent.time if parent else _START + rng.randrange(45 * 86_400)
        self.agent = rng.randbytes(8).hex() if parent else None
        self.model = "claude-haiku-4-5-20251001" if parent else rng.choice(["claude-opus-4-6", "claude-sonnet-4-6"])
        self._lines: list[bytes] = []
        self._last_uuid: str | None = None
        self._prompt_tokens, self._cached_tokens = _SYSTEM_TOKENS, 0

    def write(self, calls: int, subagent_rate: float = 0) -> int:
        """Returns the bytes written, with those of subagents."""
        written = 0
        self._hear(self.rng.prose(self.rng.size(30)))
        for uses in islice(replies(self.project), calls - 1):
            if self.rng.random() < subagent_rate:
                written += Transcript(self.home, self.project, self.totals, self).write(self.rng.size(14, 0.6))
                uses = [self._delegation()]
            self._reply(uses)
            if not uses and not self.agent:
                self._next_turn()
            if self._prompt_tokens > _COMPACT_AT_TOKENS:
                self._compact()
        self._reply([])
        self.totals.runs += not self.agent
        name = f"{self.session}/subagents/agent-{self.agent}" if self.agent else self.session
        path = self.home / ".claude/projects" / self.project.root.replace("/", "-") / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        return written + path.write_bytes(b"\n".join(self._lines) + b"\n")

    def _delegation(self) -> Use:
        args = {"description": self.rng.prose(4), "subagent_type": "Explore", "prompt": self.rng.prose(120)}
        use = Use("Agent", args, self.rng.prose(self.rng.size(400, 0.5)), None)
        return replace(use, detail={"status": "completed", "content": [{"type": "text", "text": use.output}]})

    def _reply(self, uses: list[Use]) -> None:
        rng, ids = self.rng, [f"toolu_01{self.rng.token(22)}" for _ in uses]
        blocks: list[dict[str, Any]] = []
        if rng.random() < 0.3:
            blocks.append({"type": "thinking", "thinking": rng.prose(rng.size(60)), "signature": rng.token(1500)})
        if not uses or rng.random() < 0.45:
            blocks.append({"type": "text", "text": rng.prose(rng.size(18 if uses else 110, 0.7))})
        pairs = list(zip(ids, uses, strict=True))
        blocks += [{"type": "tool_use", "id": id, "name": use.tool, "input": use.args} for id, use in pairs]
        usage = self._usage(10 + sum(len(str(block | {"signature": ""})) for block in blocks) // 4)
        message = {"model": self.model, "id": f"msg_01{rng.token(22)}", "type": "message", "role": "assistant"}
        request_id = f"req_011{rng.token(21)}"
        for block in blocks:
            self.time += rng.size(20) / 10
            body = {"content": [block], "stop_reason": "tool_use" if uses else "end_turn", "usage": usage}
            self._log("assistant", message=message | body, requestId=request_id)
        for id, use in pairs:
            self._result(id, use)

    def _usage(self, output: int) -> dict[str, Any]:
        read = 0 if self.rng.random() < 0.01 else self._cached_tokens
        written = self._prompt_tokens - read
        self.totals.add_call(self._prompt_tokens + 3, output, read, written)
        self._cached_tokens = self._prompt_tokens
        self._prompt_tokens += output
        return {
            "input_tokens": 3,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": output,
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": written},
            "inference_geo": "",
            "iterations": [],
            "speed": "standard",
        }

    def _result(self, id: str, use: Use) -> None:
        if use.tool == "Bash" and self.rng.random() < 0.1:
            self._report_progress(id, use)
        self.time += self.rng.size(5, 1.5) / 10
        self._prompt_tokens += 20 + len(use.output) * 2 // 7
        block = {"tool_use_id": id, "type": "tool_result", "content": use.output, "is_error": use.failed}
        message = {"role": "user", "content": [block]}
        self._log("user", message=message, toolUseResult=use.detail, sourceToolAssistantUUID=self._last_uuid)
        hook = {"hookEvent": "PostToolUse", "hookName": f"PostToolUse:{use.tool}", "command": "node hooks/after.js"}
        if self.rng.random() < 0.6:
            self._log("progress", data={"type": "hook_progress", **hook}, parentToolUseID=id, toolUseID=id)
        if self.rng.random() < 0.4:
            printed = {"stdout": self.rng.prose(30), "stderr": "", "exitCode": 0, "durationMs": self.rng.size(60)}
            self._log("attachment", attachment={"type": "hook_success", "toolUseID": id, **hook, **printed})

    def _report_progress(self, id: str, use: Use) -> None:
        """A slow command's output so far is logged every second."""
        for second in range(self.rng.size(6)):
            output = use.output[: 100 * second]
            data = {"type": "bash_progress", "output": output[-200:], "fullOutput": output}
            self._log("progress", data=data | {"elapsedTimeSeconds": second}, parentToolUseID=id, toolUseID=id)

    def _next_turn(self) -> None:
        self._log("system", subtype="turn_duration", durationMs=self.rng.size(40_000), isMeta=False)
        backups = {
            path: {"backupFileName": f"{self.rng.token(16)}@v2", "version": 2, "backupTime": self._timestamp()}
            for path in self.project.listing(self.rng.size(12))
        }
        snapshot = {"messageId": self.rng.uuid(), "snapshot": {"trackedFileBackups": backups}}
        self._lines.append(msgspec.json.encode({"type": "file-history-snapshot", **snapshot}))
        pause = self.rng.size(70, 1.3)
        self.time += pause
        if pause > _CACHE_SECONDS:
            self._cached_tokens = 0
        self._hear(self.rng.prose(self.rng.size(16)))

    def _compact(self) -> None:
        self._last_uuid = None
        details = {"trigger": "auto", "preTokens": self._prompt_tokens}
        self._log("system", subtype="compact_boundary", content="Conversation compacted", compactMetadata=details)
        self._prompt_tokens = self._cached_tokens = _SYSTEM_TOKENS
        self._hear(self.rng.prose(1500), isCompactSummary=True)

    def _hear(self, text: str, **fields: Any) -> None:
        self._prompt_tokens += 5 + len(text) // 4
        self._log("user", message={"role": "user", "content": text}, **fields)

    def _log(self, kind: str, **fields: Any) -> None:
        line: dict[str, Any] = {"parentUuid": self._last_uuid, "isSidechain": bool(self.agent)}
        if self.agent:
            line["agentId"] = self.agent
        self._last_uuid = self.rng.uuid()
        line |= {"type": kind, **fields, "uuid": self._last_uuid, "timestamp": self._timestamp()}
        line |= {"userType": "external", "entrypoint": "cli", "cwd": self.project.root, "sessionId": self.session}
        self._lines.append(msgspec.json.encode(line | {"version": "2.1.119", "gitBranch": "main"}))
        if self.parent and kind in ("user", "assistant"):  # The parent's file has a copy.
            copy = {name: line[name] for name in ("type", "message", "uuid", "timestamp", "requestId") if name in line}
            self.parent._log("progress", data={"message": copy, "type": "agent_progress", "agentId": self.agent})

    def _timestamp(self) -> str:
        return datetime.fromtimestamp(self.time, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
