"""Propose complete actions, with a source for every argument, that would explain a pair's examples."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random
from typing import NamedTuple, cast

from tokentax.engine.output import CUT_MARK
from tokentax.engine.rules import RuleAction
from tokentax.engine.sources import Fields, Items, Ref, Source, Template, constant
from tokentax.engine.steps import essential_args
from tokentax.masking import looks_secret
from tokentax.mine.frames import LEVELS, PATH_PARTS, WHOLE_ARGUMENTS, Frame, Slot, fill
from tokentax.mine.index import Example, TriggerPair, value_key
from tokentax.mine.sources import ValueSource

_MAX_EXAMPLES = 36
_MAX_TRIES = 6
_MAX_DEAD_ENDS = 2
_MAX_SOURCES_CHECKED = 8
_MAX_CONSTANT_CHARS = 600
_MAX_TEMPLATE_VALUES = 4
_MAX_DEPTH = 6
_CLEARLY_CONSTANT = 0.9
"""No source is looked for if this share of the examples have the same value in a slot."""
_LOOP_BONUS = 1.1
"""How much a search for loops favours them."""


class _SourceSearch(NamedTuple):
    """Which sources one pass over a frame's examples may use."""

    loops: bool
    """An action may be made for each item of something."""
    trigger_only: bool
    """Only the trigger is searched. Scraps of words would be found all over the history."""
    min_tasks: int


class _Choice(NamedTuple):
    """A source for one slot, and the examples that it fits."""

    source: Source
    each: Ref | None
    examples: list[Example]


def propose_constants(
    pair: TriggerPair, examples: list[Example], min_repeats: float, min_tasks: int
) -> Iterator[RuleAction]:
    """Yield the requests that come again and again, to the letter."""
    by_request: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_request[example.step.key].append(example)
    for request, repeats in by_request.items():
        if len(repeats) < min_repeats or _count_tasks(repeats) < min_tasks or not _can_be_constant(request):
            continue
        first = repeats[0].action
        args = constant(essential_args(first.tool, first.args))
        action = RuleAction(first.tool, first.name, cast(Fields, args))
        if _is_sound(action, pair):
            yield action


def propose_copies(pair: TriggerPair, examples: list[Example], min_tasks: int) -> Iterator[RuleAction]:
    """Yield actions that copy some of their arguments from the history.

    Plain explanations come first: finer cuts are tried only on the examples that coarser ones leave over.
    """
    unexplained = _varied_sample(examples, max(_MAX_EXAMPLES, 2 * min_tasks))
    for level in LEVELS:
        if _count_tasks(unexplained) < min_tasks:
            return
        explained: set[Example] = set()
        for frame, slots in _group_by_frame(unexplained, level).items():
            for loops in (False, True):
                search = _SourceSearch(loops, trigger_only=level >= PATH_PARTS, min_tasks=min_tasks)
                for action, fitting in _explain(frame, slots, search):
                    explained.update(fitting)
                    if action.args.refs() and _is_sound(action, pair):
                        yield action
        unexplained = [example for example in unexplained if example not in explained]


def _count_tasks(examples: list[Example]) -> int:
    return len({example.task for example in examples})


def _can_be_constant(text: str) -> bool:
    """Return whether a value is short enough to stand in a rule, and was not clipped when the log was read."""
    return len(text) <= _MAX_CONSTANT_CHARS and CUT_MARK.strip() not in text


def _varied_sample(examples: list[Example], size: int) -> list[Example]:
    """Return a few examples, with as many different tasks and requests as there are."""
    shuffled = Random(0).sample(examples, len(examples))  # Or they would all be the first of their run.
    task_counts: dict[str, int] = defaultdict(int)
    request_counts: dict[str, int] = defaultdict(int)
    repetition = {}
    for example in shuffled:
        task_counts[example.task] += 1
        request_counts[example.step.key] += 1
        repetition[example] = task_counts[example.task] + 3 * request_counts[example.step.key]
    return sorted(shuffled, key=repetition.__getitem__)[:size]


def _group_by_frame(examples: list[Example], level: int) -> dict[Frame, dict[Example, list[Slot]]]:
    """Return the examples' slots by frame, leaving out those that this level cuts no finer than the one before."""
    groups: dict[Frame, dict[Example, list[Slot]]] = defaultdict(dict)
    for example in examples:
        frame, slots = example.cut(level)
        if level == WHOLE_ARGUMENTS or (frame, slots) != example.cut(level - 1):
            groups[frame][example] = slots
    return groups


def _explain(
    frame: Frame, slots: dict[Example, list[Slot]], search: _SourceSearch
) -> Iterator[tuple[RuleAction, list[Example]]]:
    """Yield actions with the examples that they fit: the best one, then the best for those left, and so on."""
    examples = list(slots)
    dead_ends = 0
    for _ in range(_MAX_TRIES):
        if _count_tasks(examples) < search.min_tasks or dead_ends == _MAX_DEAD_ENDS:
            return
        action, fitting = _best_action(frame, examples, slots, search)
        if action is None:
            dead_ends += 1
        else:
            yield action, fitting
        done = set(fitting)
        examples = [example for example in examples if example not in done]


def _best_action(
    frame: Frame, examples: list[Example], slots: dict[Example, list[Slot]], search: _SourceSearch
) -> tuple[RuleAction | None, list[Example]]:
    """Take the commonest source for each slot in turn, and return the action with the examples that fit.

    If a slot has no source, return None with the examples that fitted up to there.
    """
    sources: list[Source] = []
    each = None
    for number in range(len(slots[examples[0]])):
        column = {example: slots[example][number] for example in examples}
        choice = _best_source(column, each, search)
        if choice is None:
            return None, examples
        sources.append(choice.source)
        examples = choice.examples
        each = each or choice.each
    names = Counter(example.action.name for example in examples)
    commonest_name = names.most_common(1)[0][0]
    args = cast(Fields, fill(frame, iter(sources)))
    return RuleAction(examples[0].action.tool, commonest_name, args, each), examples


def _best_source(slots: dict[Example, Slot], each: Ref | None, search: _SourceSearch) -> _Choice | None:
    """Return the source that gives a slot's value in most examples. A less plain one has to explain clearly more.

    `each` is the loop that an earlier slot has settled on. An action has one loop at most.
    """
    best = _best_constant(slots, search.min_tasks)
    best_score: float = len(best.examples) if best else 0
    if best_score >= _CLEARLY_CONSTANT * len(slots):
        return best

    may_start_loop = search.loops and each is None
    found_in: dict[ValueSource, list[Example]] = defaultdict(list)
    promise: dict[ValueSource, float] = defaultdict(float)
    for example, slot in slots.items():
        for source, plainness in example.sources(slot, search.trigger_only).items():
            if source.each is None:
                promise[source] += plainness
            elif may_start_loop or source.each == each:
                promise[source] += plainness * _LOOP_BONUS
            else:
                continue
            found_in[source].append(example)

    ranked = sorted(promise, key=promise.__getitem__, reverse=True)
    for source in ranked[:_MAX_SOURCES_CHECKED]:
        examples = found_in[source]
        if promise[source] <= best_score or _count_tasks(examples) < search.min_tasks:
            continue
        fitting = [example for example in examples if example.is_given_by(source, slots[example])]
        score = promise[source] * len(fitting) / len(examples)
        if score > best_score and _count_tasks(fitting) >= search.min_tasks:
            best = _Choice(source.ref, source.each, fitting)
            best_score = score
    return best


def _best_constant(slots: dict[Example, Slot], min_tasks: int) -> _Choice | None:
    """Return a slot's commonest value as a constant, if enough tasks have it."""
    by_value: dict[str, list[Example]] = defaultdict(list)
    for example, slot in slots.items():
        by_value[value_key(slot.value)].append(example)
    key, fitting = max(by_value.items(), key=lambda item: len(item[1]))
    if _count_tasks(fitting) < min_tasks or not _can_be_constant(key):
        return None
    return _Choice(constant(slots[fitting[0]].value), None, fitting)


def _is_sound(action: RuleAction, pair: TriggerPair) -> bool:
    """Return False for an action that fits the examples and is still no good in a rule."""
    refs = [ref for ref in action.refs() if ref.origin != "item"]
    if pair.prefetch and refs and not _draws_on_trigger(action, refs, pair):
        return False  # The step that its arguments come from is the better trigger.
    for ref in refs:
        if looks_secret(ref.pattern):
            return False
        if _skips_first_item(ref) and (pair.prefetch or ref.step):
            return False  # That the model got to the third item of a list is a loop, or chance.
    if action.each and action.each.pattern and any(ref.pattern for ref in action.args.refs()):
        return False  # Every match of one pattern with the first match of another is a coincidence.
    return _is_small(action.args, depth=0) and not looks_secret(action.args.outline())


def _draws_on_trigger(action: RuleAction, refs: list[Ref], pair: TriggerPair) -> bool:
    """Return whether an action takes a value from its trigger, or goes on with a list that its trigger began on."""
    if action.each is not None and action.name == pair.trigger:
        return True
    return any(ref.step is None and ref.origin != "user" for ref in refs)


def _skips_first_item(ref: Ref) -> bool:
    return ref.origin == "result" and any(isinstance(part, int) and part != 0 for part in ref.path)


def _is_small(source: Source, depth: int) -> bool:
    match source:
        case Template():
            return len(source.refs()) <= _MAX_TEMPLATE_VALUES
        case Fields(fields):
            return depth < _MAX_DEPTH and all(_is_small(inner, depth + 1) for _, inner in fields)
        case Items(items):
            return depth < _MAX_DEPTH and all(_is_small(inner, depth + 1) for inner in items)
    return True
