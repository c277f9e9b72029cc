"""The tasks, and the scripted model that does them. The same task always has the same files and replies."""

import random
import string
from collections import deque
from pathlib import Path
from typing import NamedTuple

from benchmarks.metered.cache import CHARS_PER_TOKEN

TASKS = ("billing", "search", "exports", "sign-in", "reports", "webhooks")
PROBE_TASK = "uploads"
"""It shows how a client starts again after a compaction, and is no part of any bill."""

SUMMARY_TOKENS = 2500
REORIENTATION_CALLS = 4
REORIENTATION_TOKENS = 16_000

_TASK_TOKENS = range(240_000, 340_000)
_MAX_FILE_TOKENS = 7000
"""Under each client's cap on a result."""
_LINE_WORDS = 24


class File(NamedTuple):
    name: str
    text: str

    @property
    def last_line(self) -> str:
        return self.text.rpartition("\n")[2]


class Reply(NamedTuple):
    text: str
    reads: File | None = None
    by_shell: bool = True
    """If not, it uses the client's tool for reading files, where there is one."""


class ScriptedModel:
    """Reads a task's files one by one. After each summary it first reads its notes again."""

    def __init__(self, task: str) -> None:
        self.prompt = f"Review the {task} module."
        self.finished = False
        self._random = random.Random(task)
        self._steps = deque(self._task_steps())
        self._notes = []
        for _ in range(REORIENTATION_CALLS):
            self._notes.append(Reply("Back to my notes.", self._file(REORIENTATION_TOKENS // REORIENTATION_CALLS)))
        self._unread_notes: deque[Reply] = deque()

    def write_files(self, folder: Path) -> None:
        for step in (*self._steps, *self._notes):
            if step.reads:
                (folder / step.reads.name).write_text(step.reads.text)

    def reply(self) -> Reply:
        if self._unread_notes:
            return self._unread_notes.popleft()
        if self._steps:
            return self._steps.popleft()
        self.finished = True
        return Reply("The review is done.")

    def summary(self) -> Reply:
        self._unread_notes = deque(self._notes)
        return Reply(self._text(SUMMARY_TOKENS))

    def _task_steps(self) -> list[Reply]:
        """Return reads of files from a few lines to thousands of tokens, in an order that no rule could predict."""
        steps = []
        left = self._random.choice(_TASK_TOKENS)
        while left > 0:
            said, read = self._random.randrange(20, 500), self._random.randrange(100, _MAX_FILE_TOKENS)
            steps.append(Reply(self._text(said), self._file(read), by_shell=self._random.random() < 0.6))
            left -= said + read
        return steps

    def _file(self, tokens: int) -> File:
        return File(f"{self._word()}_{self._word()}.txt", f"{self._text(tokens)}\nend of {self._word()}")

    def _text(self, tokens: int) -> str:
        lines = []
        chars = tokens * CHARS_PER_TOKEN
        while chars > 0:
            lines.append(" ".join(self._word() for _ in range(_LINE_WORDS))[:chars])
            chars -= len(lines[-1]) + 1
        return "\n".join(lines)

    def _word(self) -> str:
        return "".join(self._random.choices(string.ascii_lowercase, k=self._random.randrange(4, 10)))
