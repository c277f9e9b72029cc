"""An edited run as it stands just before a call: all that a policy can see and do."""

from collections.abc import Iterable
from typing import Protocol

from msgspec.structs import replace

from tokentax.prompts.cache import Cache
from tokentax.prompts.prompt import Prompt
from tokentax.table.records import Call, Run, Usage


class State:
    """The prompt and the cache last for a run, and the rest for one call."""

    __slots__ = (
        "cache",
        "call",
        "dropped",
        "extra_calls",
        "index",
        "model",
        "more_output",
        "prompt",
        "refreshes",
        "run",
    )

    call: Call
    """The logged call that is about to be made."""
    index: int
    """Its position in `Run.calls`."""

    def __init__(self, run: Run, prompt: Prompt, cache: Cache) -> None:
        self.run = run
        self.prompt = prompt
        self.cache = cache
        self.clear()

    def clear(self) -> None:
        """Forget what was done to the last call."""
        self.dropped = False
        self.model: str | None = None
        self.more_output = 0
        self.refreshes = 0
        self.extra_calls: tuple[Usage, ...] = ()

    def make_extra_call(self, output_tokens: int, short_lived: bool = False) -> None:
        """Send the prompt as it stands, in a call that the log does not have."""
        usage = self.cache.send_extra(self.call, self.prompt, output_tokens)
        if short_lived:
            usage = replace(usage, long_write_tokens=0)
        self.extra_calls += (usage,)


class Policy(Protocol):
    """Reacts to the edited run. It sees what the edits and the policies before it did, and serves for one replay."""

    def before_call(self, state: State) -> None: ...

    def stops(self, run: Run) -> Iterable[int]:
        """Return the positions of the steady calls that it must see, whatever their size."""

    def idle_below(self) -> int:
        """Return the size of prompt below which it need not see the other steady calls, as things stand."""
