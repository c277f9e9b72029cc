"""Read from the log how one step depends on those before it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from tokentax.effects import is_wait
from tokentax.effects.files import named_files
from tokentax.engine.output import CUT_MARK
from tokentax.engine.steps import essential_args
from tokentax.table.arguments import texts_in
from tokentax.table.records import Action, Call

_WORD = re.compile(r"(?<![\w-])(?:\w{1,2}\.[a-z]\w*|\w[\w-]*)")
"""Leaves out a command's options, which start with a dash. A very short file name keeps its extension."""
_SEARCH_NAME = re.compile(r"grep|search|find|glob|query|\b(?:rg|ag|awk)\b", re.IGNORECASE)
_SHELL_FILTERS = frozenset({"cd", "head", "tail", "grep", "sed", "sort", "wc", "nl", "dev", "null"})
_REMEMBERED_CALLS = 12
_CHANCE_CHARS = 2
"""A word this short is found anywhere by chance."""
_LINE_NUMBER_DIGITS = 4
"""So is a number this short, and it is often a line number from the last result."""
_KEYWORDS = frozenset({"def", "class", "func", "function", "import", "raise", "return"})
"""Adding one of these to a search only narrows it."""


def follows_results(call: Call) -> bool:
    """Return whether nothing came between the last call's results and this call: no reset, user or rule turn."""
    return not call.reset and call.user_text is None and not call.rule_turns


def results_of(calls: Iterable[Call]) -> list[str]:
    """Return the result of each of the calls' actions, or "" where the log has none."""
    return [action.result or "" for action in _actions_of(calls)]


def _actions_of(calls: Iterable[Call]) -> Iterator[Action]:
    for call in calls:
        yield from call.actions


def is_poll(action: Action) -> bool:
    """Return whether the action only waits for something, or looks whether it is done."""
    return action.effect == "read" and is_wait(action.name)


def known_before(calls: Sequence[Call], first: int, index: int) -> bool:
    """Return whether call `index` asks for something new, in words that the model already had at call `first`.

    A word must be missing from the results since. Unless that alone settles it, it must also be seen earlier.
    """
    arguments: list[str] = []
    for action in calls[first].actions:
        arguments += texts_in(action.args)
    asked = " ".join(arguments)
    since = "\n".join(results_of(calls[first:index]))
    new = False
    for word in _words(calls[index].actions):
        if word in asked or len(word) <= _CHANCE_CHARS:
            continue
        if word.isdigit() and len(word) <= _LINE_NUMBER_DIGITS:
            return False
        if word in since or not (_same_lookup(calls[first : index + 1]) or _remembered(word, calls, first)):
            return False
        new = new or word not in _KEYWORDS
    return new


def _same_lookup(calls: Sequence[Call]) -> bool:
    """Return whether the calls use one tool, whose results are held whole.

    A search does not count, since its words may be the model's own idea.
    """
    name = calls[0].actions[0].name
    if any(action.name != name for action in _actions_of(calls)) or _SEARCH_NAME.search(name):
        return False
    return all(result and CUT_MARK not in result for result in results_of(calls[:-1]))


def reworks(edit: Action, earlier: Action) -> bool:
    """Return whether an edit may go over what the earlier one wrote, which is a second thought and no second step."""
    files, earlier_files = named_files(edit), named_files(earlier)
    if files and earlier_files and files.isdisjoint(earlier_files):
        return False
    olds = [value for name, value in edit.args.items() if "old" in name and isinstance(value, str)]
    news = [value for name, value in earlier.args.items() if "old" not in name and isinstance(value, str)]
    return not olds or any(old in new for old, new in product(olds, news))


def _words(actions: Iterable[Action]) -> Iterator[str]:
    """Yield the words of the arguments, less the names of the programs that they run."""
    for action in actions:
        shell = action.name != action.tool
        args = essential_args(action.tool, action.args) if shell else action.args
        for text in texts_in(args):
            for word in _WORD.findall(text):
                if not (shell and (word in _SHELL_FILTERS or word in action.name)):
                    yield word


def _remembered(word: str, calls: Sequence[Call], index: int) -> bool:
    """Return whether the word is in one of the latest messages or results in a call's prompt."""
    for position in range(index, max(-1, index - _REMEMBERED_CALLS), -1):
        call = calls[position]
        if call.user_text and word in call.user_text:
            return True
        if not position or call.reset:
            break
        for action in calls[position - 1].actions:
            if action.result and word in action.result:
                return True
    return False
