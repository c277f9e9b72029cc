"""The changes to a run that can be worked out from the log alone. `index` is a position in `Run.calls`."""

from msgspec import Struct

from tokentax.table.records import Call


class DropCall(Struct, frozen=True):
    """The call is never made. Its tool results stay, and the next call is the first to pay for them."""

    index: int
    keep_reply: bool = False
    """Its reply stays in later prompts too, as when a target forges the turn."""


class AddTokens(Struct, frozen=True):
    """This call's prompt and every later one, up to a compaction, has this many more tokens (or fewer)."""

    index: int
    tokens: int


class ResizePrefix(Struct, frozen=True):
    """The system prompt and tool definitions, which open every prompt, have this many more tokens (or fewer)."""

    tokens: int


class SetLifetime(Struct, frozen=True):
    """The run asks the cache to keep its prompts for this long."""

    seconds: int
    idle_s: float = 0.0
    """The time before the run for which no other run kept the prefix that they share alive."""


class Reprice(Struct, frozen=True):
    """The whole run goes to another model, whose cache serves it as the logged one's did."""

    model: str


class UndoCompaction(Struct, frozen=True):
    """The logged compaction before this call does not happen, so its prompt extends the one before."""

    index: int
    exchange_tokens: int
    """What the last reply and its results add, which the log does not show."""
    summary_call: Call | None = None
    """The side call that is then never made."""


class ChangeModel(Struct, frozen=True):
    """The call goes to another model, which has a cache of its own."""

    index: int
    model: str


class AddOutput(Struct, frozen=True):
    """The call writes this many more tokens, as when it takes over a dropped call's actions. Prompts do not change."""

    index: int
    tokens: int


class WarmCache(Struct, frozen=True):
    """The call finds all of the previous prompt in the cache, and leaves its own there."""

    index: int
    refreshes: int = 0
    """Requests that read the previous prompt to keep it alive until then. The call is charged for them."""


class FillCache(Struct, frozen=True):
    """The call finds no more in the cache than it did, but leaves all of its prompt there."""

    index: int


CallEdit = DropCall | AddTokens | AddOutput | ChangeModel | WarmCache | FillCache
RunEdit = ResizePrefix | SetLifetime | Reprice
Edit = CallEdit | RunEdit | UndoCompaction
