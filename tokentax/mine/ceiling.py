"""The most that rules could remove: the calls that only read, with arguments that the run had already seen."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import contains

from tokentax.engine.shell import command_of
from tokentax.engine.steps import essential_args
from tokentax.table.arguments import texts_in
from tokentax.table.records import HARMLESS, Action, Run

_RECENT_TEXTS = 96
_ARGUMENT_CHARS = 600


def calls_on_hand(run: Run) -> Iterator[int]:
    """The calls whose actions are all `read` or `safe` and hold no value that is new to the run."""
    texts: deque[str] = deque(maxlen=_RECENT_TEXTS)
    for index, call in enumerate(run.calls):
        if call.reset:
            texts.clear()
        if call.user_text:
            texts.appendleft(call.user_text)
        texts.extendleft(action.result or "" for turn in call.rule_turns for action in turn)
        followed = index + 1 < len(run.calls) and not run.calls[index + 1].reset
        harmless = followed and bool(call.actions) and all(action.effect in HARMLESS for action in call.actions)
        if harmless and all(_seen(value, texts) for action in call.actions for value in _values(action)):
            yield index
        for action in call.actions:
            given = [text for value in action.args.values() if len(text := str(value)) < _ARGUMENT_CHARS]
            texts.extendleft((" ".join(given), action.result or ""))


def _seen(value: str, texts: Iterable[str]) -> bool:
    return any(map(contains, texts, repeat(value)))


def _values(action: Action) -> list[str]:
    command = command_of(action.tool, action.args)
    if command is None:
        return [text for text in texts_in(essential_args(action.tool, action.args)) if text]
    named = {*action.name.split(), "cd", "|", "&&", ";", "2>&1", "head", "tail"}
    return [word.strip("'\"") for word in command.split() if word not in named and word[0] != "-"]
