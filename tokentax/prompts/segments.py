"""Split each logged prompt into segments, whose sizes add up to its logged tokens exactly."""

from typing import Literal
from weakref import WeakKeyDictionary

from msgspec import Struct

from tokentax.table.growth import opening_tokens, resent_tokens, result_tokens_after
from tokentax.table.records import Action, Run
from tokentax.tokens import CHARS_PER_TOKEN

SegmentKind = Literal["prefix", "user", "reply", "result", "summary", "unexplained"]


class Segment(Struct, frozen=True, gc=False):
    """A stretch of a prompt."""

    kind: SegmentKind
    tokens: int
    """As logged. 0 for one that only an edited run has."""
    action: Action | None = None
    """The action whose result it is, or came with."""


class Extension(Struct, frozen=True, gc=False):
    """How a call's prompt is made from the one before it."""

    segments: tuple[Segment, ...]
    """What it adds at the end."""
    sizes: tuple[int, ...]
    """The tokens of each of those."""
    restarts: bool = False
    """It holds nothing else, so its segments start with the prefix."""
    kept: int | None = None
    """Where the earlier prompt shrank or was rewound, how many of its first tokens stay as they were."""
    thinned_to: int = 0
    """What is left of the others."""


_EXTENSIONS: WeakKeyDictionary[Run, list[Extension]] = WeakKeyDictionary()


def extensions(run: Run) -> list[Extension]:
    """Return one for each of `run.calls`. A run is split once, however often it is replayed."""
    if run not in _EXTENSIONS:
        prefix = prefix_tokens(run)
        _EXTENSIONS[run] = [_extension(run, index, prefix) for index in range(len(run.calls))]
    return _EXTENSIONS[run]


def prefix_tokens(run: Run) -> int:
    """Return the run's `opening_tokens`, and no more than any later prompt or the logged text allows."""
    prompts = [call.usage.input_tokens for call in run.calls if call.usage.input_tokens]
    if not prompts:
        return 0
    size = opening_tokens(run)
    tool_chars = sum(tool.chars for tool in run.tools)
    if run.system_chars and tool_chars:
        size = min(size, (run.system_chars + tool_chars) // 2)  # Even dense JSON takes two characters a token.
    return min(size, *prompts)


def _extension(run: Run, index: int, prefix: int) -> Extension:
    call = run.calls[index]
    size = call.usage.input_tokens
    before = run.calls[index - 1].usage.input_tokens if index else 0
    said = Segment("user", call.user_chars // CHARS_PER_TOKEN)
    if not before or not size or call.reset in ("compaction", "gap"):
        opening = Segment("prefix", min(prefix, size))
        rest = Segment("summary", size) if call.reset == "compaction" else said
        return _adding([opening, *_fitted([rest], size - opening.tokens)], restarts=True)
    if call.reset == "rewind":
        kept = max(prefix, min(before, size - said.tokens))
        return _adding(_fitted([said], size - kept), kept=kept)
    if size < before:
        # The log does not say what left, but it lay beyond what the cache still served.
        kept = max(prefix, min(size, call.usage.cache_read_tokens))
        return Extension((), (), kept=kept, thinned_to=size - kept)
    wanted = [Segment("reply", resent_tokens(run, index - 1))]
    for action, share in result_tokens_after(run, index - 1).items():
        own = _own_tokens(action, share)
        wanted.append(Segment("result", own, action))
        if own < share:
            wanted.append(Segment("unexplained", share - own, action))
    wanted.append(said)
    return _adding(_fitted(wanted, size - before))


def _own_tokens(action: Action, share: int) -> int:
    """Return a result's share of the prompt's growth, unless its text is too short for that many tokens.

    A prompt also grows by what a harness slips in unlogged, which no cap on the result would take out.
    """
    if share <= action.result_chars:
        return share
    return action.result_chars // CHARS_PER_TOKEN


def _fitted(wanted: list[Segment], room: int) -> list[Segment]:
    """Return segments that fill the room exactly: those wanted, as far as they fit, and then what nothing explains."""
    fitted = []
    for segment in wanted:
        if segment.tokens > room:
            segment = Segment(segment.kind, room, segment.action)
        if segment.tokens:
            fitted.append(segment)
            room -= segment.tokens
    if room:
        fitted.append(Segment("unexplained", room))
    return fitted


def _adding(segments: list[Segment], restarts: bool = False, kept: int | None = None) -> Extension:
    return Extension(tuple(segments), tuple([segment.tokens for segment in segments]), restarts, kept)
