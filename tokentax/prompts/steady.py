"""Find the stretches of a run in which nothing happens to the prompt or the cache, but that both grow.

Edits before such a stretch move all of its prompts by the same number of tokens, so the model can take it in one step.
"""

from weakref import WeakKeyDictionary

from tokentax.prompts.segments import Extension, extensions
from tokentax.prompts.terms import pause_s
from tokentax.table.records import Call, Run

SHORT_PAUSE_S = 300
"""No call of a steady stretch follows a longer pause."""

_ENDS: WeakKeyDictionary[Run, list[int]] = WeakKeyDictionary()


def steady_ends(run: Run) -> list[int]:
    """Return, for each position up to the run's length, the first from there on whose call is not steady."""
    ends = _ENDS.get(run)
    if ends is None:
        calls, added = run.calls, extensions(run)
        ends = _ENDS[run] = list(range(len(calls) + 1))
        for index in range(len(calls) - 1, 0, -1):
            if _is_steady(calls[index - 1], calls[index], added[index]):
                ends[index] = ends[index + 1]
    return ends


def _is_steady(previous: Call, call: Call, extension: Extension) -> bool:
    """Return whether a call only adds to the prompt, and finds no less in the same cache, or like the last has none."""
    if extension.restarts or extension.kept is not None or previous.model != call.model:
        return False
    usage, read_before = call.usage, previous.usage.cache_read_tokens
    if not 0 <= usage.long_write_tokens <= usage.cache_write_tokens or pause_s(previous, call) > SHORT_PAUSE_S:
        return False
    if not read_before:
        return not (usage.cache_read_tokens or usage.cache_write_tokens)
    return 0 < read_before <= usage.cache_read_tokens <= usage.input_tokens
