"""Decide where learning looks for rules.

This is done on all tasks, and the folds reuse it, since screening in each fold takes up to twice as long. It only
limits what a fold may try. Whatever a fold keeps, it must have proposed, guarded and selected on its own tasks.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tokentax.engine.rules import RuleAction
from tokentax.engine.steps import Step
from tokentax.mine.candidates import Candidate
from tokentax.mine.examples import Example, TriggerPair, span_tasks
from tokentax.mine.index import Index
from tokentax.mine.thresholds import Thresholds
from tokentax.mine.trials import Trial

_EXAMPLES_PROBED = 12
_MAX_ARGUMENT_LINES = 8


class SearchSpace(NamedTuple):
    """What learning may try."""

    pairs: dict[TriggerPair, float]
    """The pairs to look at, each with how often a request must recur to be tried as a constant."""
    traced: frozenset[TriggerPair]
    """Those whose arguments are also traced to their sources, which is the dear part."""
    ruled_out: frozenset[tuple[str, RuleAction]] = frozenset()
    """The triggers and actions that are not judged on their own."""


class Proposal(NamedTuple):
    """An action that was proposed for a pair, and the ways in which it held up."""

    pair: TriggerPair
    action: RuleAction
    candidates: list[Candidate]


def screen(index: Index, thresholds: Thresholds) -> SearchSpace:
    """Return the search space for learning on all tasks: every pair that is seen often enough."""
    min_repeats = {}
    traced = set()
    for pair, examples in index.examples.items():
        if not span_tasks(examples, thresholds.min_tasks):
            continue
        occurrences = len(index.occurrences[pair.trigger])
        share = Thresholds.MIN_CONSTANT_PREFETCH_SHARE if pair.prefetch else Thresholds.MIN_CONSTANT_SHARE
        min_repeats[pair] = share * occurrences
        if _may_be_traced(pair, examples):
            traced.add(pair)
    return SearchSpace(min_repeats, frozenset(traced))


def narrow(space: SearchSpace, proposals: Sequence[Proposal], index: Index, thresholds: Thresholds) -> SearchSpace:
    """Return the search space for the folds: less the actions that were far from passing on all tasks.

    A near miss stays, because a fold might take it, and the headline should then pay for that.
    """
    pairs = {}
    ruled_out = set()
    for pair, action, candidates in proposals:
        if candidates or _is_near_miss(index.trials(pair.trigger, action), thresholds):
            pairs[pair] = space.pairs[pair]
        else:
            ruled_out.add((pair.trigger, action))
    return SearchSpace(pairs, space.traced, frozenset(ruled_out))


def _is_near_miss(trials: list[Trial], thresholds: Thresholds) -> bool:
    """Return whether an action has most of the hits that it would need, as the next action or as a prefetch."""
    if not trials:
        return False
    came_next = came_later = 0
    for trial in trials:
        if trial.next:
            came_next += 1
        if trial.later:
            came_later += 1
    trials_paid_for = max(came_next / thresholds.min_precision, came_later / Thresholds.MIN_USED_SHARE)
    return trials_paid_for >= Thresholds.NEAR_MISS * len(trials)


def _may_be_traced(pair: TriggerPair, examples: list[Example]) -> bool:
    """Return whether any of a few of the examples has arguments that may be copied from the history."""
    probes = examples[:: max(1, len(examples) // _EXAMPLES_PROBED)]
    return any(_may_be_copied(example, pair) for example in probes)


def _may_be_copied(example: Example, pair: TriggerPair) -> bool:
    """Return whether an example's arguments could be copied from the history.

    A prefetch has to share something with its trigger. A next action can draw on anything, but is no essay.
    """
    values = list(_texts(example.action.args))
    if not values:
        return False
    if not pair.prefetch:
        return "".join(values).count("\n") < _MAX_ARGUMENT_LINES
    if example.action.name == pair.trigger:
        return True
    words = _telling_words(values)
    return any(_mentions_any(context.trigger, words) for context in example.contexts)


def _telling_words(values: list[str]) -> set[str]:
    """Return the words at the start of each value, without options, quotes and the folders of paths."""
    words = set()
    for value in values:
        for word in value[:200].split():
            name = word.rpartition("/")[2].strip("#'\"")
            if name and not name.startswith("-"):
                words.add(name)
    return words


def _mentions_any(step: Step, words: set[str]) -> bool:
    """Return whether a step's result holds one of the words, or one of its arguments overlaps with one."""
    if any(word in step.text for word in words):
        return True
    for value in _texts(step.args):
        for word in words:
            if word in value or (len(value) > 3 and value in word):
                return True
    return False


def _texts(value: Any) -> Iterator[str]:
    """Yield every scalar at any depth, as text. Unlike in `texts_in`, booleans count."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)
