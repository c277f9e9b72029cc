"""A scripted conversation that keeps the clock and the token counts as a provider would."""

import json
import random
import string
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from tokentax.tokens import CHARS_PER_TOKEN, count_tokens

Json = dict[str, Any]

FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
CACHE_LIFETIME = timedelta(minutes=5)
_MESSAGE_TOKENS = 5
_TOOL_CALL_TOKENS = 18
_FILLER = "\nsynthetic filler, which stands for a line of code or output"


@dataclass(frozen=True)
class Agent:
    model: str
    system: str
    fixed_tokens: int
    """The system prompt and tool definitions, of which the logs hold only a short form."""
    max_reasoning_tokens: int = 0


@dataclass(frozen=True)
class ToolUse:
    id: str
    name: str
    args: Json
    result: str
    failed: bool
    finished: datetime


@dataclass(frozen=True)
class Reply:
    """One model call, with what the user said before it and the tool call that it made."""

    id: str
    user_text: str | None
    started: datetime
    finished: datetime
    prompt_tokens: int
    cached_tokens: int
    """The prefix that an earlier call left in the cache, before any rounding by the provider."""
    output_tokens: int
    reasoning_tokens: int
    text: str
    tool: ToolUse | None


@dataclass
class Conversation:
    agent: Agent
    task: str
    now: datetime
    rng: random.Random
    success: bool = True
    replies: list[Reply] = field(default_factory=list)
    _history_tokens: int = 0
    _user_text: str | None = None

    def user(self, text: str, after_s: float = 0) -> None:
        self.now += timedelta(seconds=after_s)
        self._user_text = text
        self._history_tokens += count_tokens(text) + _MESSAGE_TOKENS

    def say(self, text: str) -> None:
        self._reply(text, None, 0)

    def call(
        self, name: str, args: Json, result: Any, text: str = "", failed: bool = False, takes_s: float = 0.3
    ) -> None:
        output = result if isinstance(result, str) else json.dumps(result, separators=(",", ":"))
        self._reply(text, (name, args, output, failed), takes_s)
        self._history_tokens += count_tokens(output) + _MESSAGE_TOKENS

    def pad_result(self, tokens: int) -> None:
        """Lengthen the last result with filler of about this many tokens."""
        reply = self.replies[-1]
        filler = _FILLER * (tokens * CHARS_PER_TOKEN // len(_FILLER))
        self.replies[-1] = replace(reply, tool=replace(reply.tool, result=reply.tool.result + filler))
        self._history_tokens += tokens

    def new_id(self) -> str:
        return "".join(self.rng.choices(string.ascii_letters + string.digits, k=10))

    def _reply(self, text: str, use: tuple[str, Json, str, bool] | None, takes_s: float) -> None:
        visible = count_tokens(text) + (count_tokens(use[0] + json.dumps(use[1])) + _TOOL_CALL_TOKENS if use else 3)
        # A reply with something to say took more thought than a bare tool call.
        reasoning = int(self.agent.max_reasoning_tokens * self.rng.uniform(0.2, 1) * (1 if text else 0.25))
        output = visible + reasoning
        answered = self.now + timedelta(seconds=self.rng.uniform(0.7, 1.8) + output / 70)
        done = answered + timedelta(seconds=takes_s * self.rng.uniform(0.8, 1.3))
        tool = ToolUse(self.new_id(), *use, done) if use else None
        prompt, cached = self.agent.fixed_tokens + self._history_tokens, self._cached_tokens()
        self.replies.append(
            Reply(self.new_id(), self._user_text, self.now, answered, prompt, cached, output, reasoning, text, tool)
        )
        self._history_tokens += visible
        self._user_text, self.now = None, done

    def _cached_tokens(self) -> int:
        if not self.replies:  # Another run of the same agent has often kept the fixed prefix warm.
            return self.agent.fixed_tokens if self.rng.random() < 0.6 else 0
        previous = self.replies[-1]
        return previous.prompt_tokens if self.now - previous.started < CACHE_LIFETIME else 0


def start_time(index: int, per_day: int, rng: random.Random) -> datetime:
    """Spread runs over working hours."""
    day, slot = divmod(index, per_day)
    return FIRST_DAY + timedelta(days=day, hours=8 * (slot + rng.random() / 2) / per_day)
