"""What a hook remembers between its runs, for rules that look back. The harness's own transcript can lag."""

import json
import os
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tokentax.engine.output import clip
from tokentax.engine.steps import WINDOW, Step, Turn

_KEEP_S = 7 * 24 * 3600


class Journal:
    """One agent's turns, a line each, in a folder that only this user can read."""

    def __init__(self, event: Mapping[str, Any]) -> None:
        import hashlib
        import tempfile

        folder = Path(tempfile.gettempdir(), f"tokentax-hook-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid != os.getuid() or status.st_mode & 0o077:
            raise PermissionError(f"{folder} is not private")
        agent = json.dumps([event["session_id"], event.get("agent_id")])
        self._path = folder / f"{hashlib.sha256(agent.encode()).hexdigest()[:32]}.jsonl"

    def read(self) -> list[Turn]:
        """Return the turns that a rule can still see, oldest first."""
        turns = []
        with suppress(FileNotFoundError), self._path.open(encoding="ascii", errors="replace") as file:
            for line in deque(file, WINDOW):
                with suppress(ValueError):  # A line that a killed hook left unfinished.
                    steps, by_rule = json.loads(line)
                    turns.append(Turn([Step(*step) for step in steps], by_rule))
        return turns

    def add(self, turns: Sequence[Turn]) -> None:
        """Append turns."""
        text = ""
        for turn in turns:
            text += json.dumps([list(map(_journal_entry, turn.steps)), turn.by_rule]) + "\n"
        self._path.touch(mode=0o600)
        with self._path.open("ab", buffering=0) as file:  # One write, since hooks may run side by side.
            file.write(text.encode())

    def restart(self, source: object) -> None:
        """Forget what the model has forgotten, and conversations that have long been idle."""
        if source != "resume":
            self._path.unlink(missing_ok=True)
        for path in self._path.parent.glob("*.jsonl"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _KEEP_S:
                    path.unlink()


def _journal_entry(step: Step) -> list[Any]:
    args = {name: clip(value) if isinstance(value, str) else value for name, value in step.args.items()}
    return [step.tool, args, step.text if step.answered else None, step.failed, step.exit_code]
