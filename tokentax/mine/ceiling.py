"""The most that rules could remove: the calls that only read, with arguments that the run had already seen."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import contains

from tokentax.engine.shell import command_of
from tokentax.engine.steps import essential_args
from tokentax.table.arguments import texts_in
from tokentax.table.records import HARMLESS, Action, Run

_RECENT_TEXTS = 96
_MAX_ARGUMENT_CHARS = 600
_SHELL_PLUMBING = frozenset({"cd", "|", "&&", ";", "2>&1", "head", "tail"})


def calls_on_hand(run: Run) -> Iterator[int]:
    """Yield the position of each call whose actions are all `read` or `safe` and hold no value new to the run."""
    seen: deque[str] = deque(maxlen=_RECENT_TEXTS)  # Newest first, where a value is most likely to be.
    for index, call in enumerate(run.calls):
        if call.reset:
            seen.clear()
        if call.user_text:
            seen.appendleft(call.user_text)
        for turn in call.rule_turns:
            for action in turn:
                seen.appendleft(action.result or "")
        ends_context = index + 1 == len(run.calls) or run.calls[index + 1].reset is not None
        if call.actions and not ends_context and _need_nothing_new(call.actions, seen):
            yield index
        for action in call.actions:
            short_args = [text for text in map(str, action.args.values()) if len(text) < _MAX_ARGUMENT_CHARS]
            seen.appendleft(" ".join(short_args))
            seen.appendleft(action.result or "")


def _need_nothing_new(actions: Sequence[Action], seen: deque[str]) -> bool:
    """Return whether the actions are harmless, and every value in them stands in one of the texts."""
    for action in actions:
        if action.effect not in HARMLESS:
            return False
    for action in actions:
        for value in _values(action):
            if not _is_in_any(value, seen):
                return False
    return True


def _is_in_any(value: str, texts: deque[str]) -> bool:
    return any(map(contains, texts, repeat(value)))  # The hot loop of the ceiling, kept in C.


def _values(action: Action) -> list[str]:
    """Return the values that the model had to come up with: a tool's arguments, or a command's operands."""
    command = command_of(action.tool, action.args)
    if command is None:
        return [text for text in texts_in(essential_args(action.tool, action.args)) if text]
    fixed_words = _SHELL_PLUMBING.union(action.name.split())
    return [word.strip("'\"") for word in command.split() if word not in fixed_words and word[0] != "-"]
