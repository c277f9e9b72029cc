"""Propose complete actions, with a source for every argument, that would explain a pair's examples."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import itemgetter
from random import Random
from typing import Any, NamedTuple, cast

from tokentax.engine.output import CUT_MARK
from tokentax.engine.rules import RuleAction
from tokentax.engine.shell import command_key
from tokentax.engine.sources import Fields, Items, Ref, Source, Template, constant
from tokentax.engine.steps import user_messages
from tokentax.engine.values import NoValue
from tokentax.masking import looks_secret
from tokentax.mine.examples import Example, TriggerPair, span_tasks
from tokentax.mine.finder import Find, SourceFinder
from tokentax.mine.frames import LEVELS, PATH_PARTS, WHOLE_ARGUMENTS, Frame, Slot, fill
from tokentax.mine.patterns import extension_of
from tokentax.mine.sources import ValueSource
from tokentax.rules.identifiers import identifiers_in
from tokentax.rules.patterns import NARROWER_FILES
from tokentax.table.arguments import texts_in
from tokentax.table.records import Action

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
_PARTICULAR = re.compile(r"(?<![\w-])(?:[A-Za-z]{0,4}[_-]?\d\d[\w-]*|[A-Z][a-z]+ [A-Z][a-z]+)")


class _SourceSearch(NamedTuple):
    """Which sources one pass over a frame's examples may use."""

    loops: bool
    """An action may be made for each item of something."""
    trigger_only: bool
    """Only the trigger is searched. Scraps of words would be found all over the history."""
    min_tasks: int
    finder: SourceFinder


class _Choice(NamedTuple):
    """A source for one slot, and the examples that it fits."""

    source: Source
    each: Ref | None
    examples: list[Example]


def propose_constants(
    pair: TriggerPair, examples: list[Example], min_repeats: float, min_tasks: int
) -> Iterator[RuleAction]:
    """Yield the requests that come again and again, each in its commonest spelling."""
    by_request: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_request[example.key].append(example)
    for request, repeats in by_request.items():
        if len(repeats) < min_repeats or not span_tasks(repeats, min_tasks) or not _can_be_constant(request):
            continue
        spellings = Counter(_constant_action(example.action) for example in repeats)
        action = spellings.most_common(1)[0][0]
        if _is_sound(action, pair) and not _came_from_the_user(action.args.outline(), repeats):
            yield action


def propose_copies(
    pair: TriggerPair, examples: list[Example], finder: SourceFinder, min_tasks: int
) -> Iterator[RuleAction]:
    """Yield actions that copy some of their arguments from the history.

    Plain explanations come first: finer cuts are tried only on the examples that coarser ones leave over.
    """
    unexplained = _varied_sample(examples, max(_MAX_EXAMPLES, 2 * min_tasks))
    for level in LEVELS:
        if not span_tasks(unexplained, min_tasks):
            return
        explained: set[Example] = set()
        for frame, slots in _group_by_frame(unexplained, level, min_tasks).items():
            if not _may_be_explained(slots, _SourceSearch(False, level >= PATH_PARTS, min_tasks, finder)):
                continue
            for loops in (False, True):
                search = _SourceSearch(loops, level >= PATH_PARTS, min_tasks, finder)
                for action, fitting in _explain(frame, slots, search):
                    if not _needs_a_finer_cut(action):
                        explained.update(fitting)
                    if action.args.refs() and _is_sound(action, pair):
                        yield action
                        yield from _with_narrower_file(action, fitting)
        unexplained = [example for example in unexplained if example not in explained]


def _constant_action(action: Action) -> RuleAction:
    return RuleAction(action.tool, action.name, cast(Fields, constant(action.args)))


def _needs_a_finer_cut(action: RuleAction) -> bool:
    """Return whether an action holds an identifier, or a whole command from the history, which could be anything."""
    args = dict(action.args.fields)
    copies_command = action.name.startswith("$ ") and isinstance(args.get(command_key(args)), Ref)
    return copies_command or any(identifiers_in(action.args.outline()))


def _with_narrower_file(action: RuleAction, examples: list[Example]) -> Iterator[RuleAction]:
    """Yield variants of a command that takes one kind of file from its trigger, which pass over other files.

    The examples show only where the value is. Which variant also keeps still at the right times is left to the trials.
    """
    refs = action.refs()
    if len(refs) != 1 or refs[0].origin != "args" or refs[0].step or not action.name.startswith("$ "):
        return
    (ref,) = refs
    extensions = set()
    for example in examples:
        with suppress(NoValue):
            extensions.add(extension_of(str(ref.evaluate(example.contexts[-1]))))
    if len(extensions) != 1 or None in extensions:
        return
    extension = extensions.pop()
    for form in NARROWER_FILES:
        narrower = ref._replace(pattern=form.format(extension=extension))
        fields = []
        for name, source in action.args.fields:
            if isinstance(source, Template):
                source = source._replace(parts=tuple(narrower if part == ref else part for part in source.parts))
            fields.append((name, source))
        yield action._replace(args=Fields(tuple(fields)))


def _came_from_the_user(value: Any, examples: list[Example]) -> bool:
    """Return whether a value holds a number, a code or a name that the user gave before every one of the examples."""
    for text in texts_in([value]):
        for word in _PARTICULAR.findall(text):
            alone = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
            if all(any(map(alone.search, user_messages(each.contexts[-1].history))) for each in examples):
                return True
    return False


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
        request_counts[example.key] += 1
        repetition[example] = task_counts[example.task] + 3 * request_counts[example.key]
    return sorted(shuffled, key=repetition.__getitem__)[:size]


def _group_by_frame(examples: list[Example], level: int, min_tasks: int) -> dict[Frame, dict[Example, list[Slot]]]:
    """Return the slots by frame, for the frames that enough tasks have and that are finer than at the level before."""
    groups: dict[Frame, list[Example]] = defaultdict(list)
    for example in examples:
        frames = example.cuts.frames()
        if level == WHOLE_ARGUMENTS or frames[level] != frames[level - 1]:
            groups[frames[level]].append(example)
    slots = {}
    for frame, group in groups.items():
        if span_tasks(group, min_tasks):
            slots[frame] = {example: example.cuts.slots(level) for example in group}
    return slots


def _may_be_explained(slots: dict[Example, list[Slot]], search: _SourceSearch) -> bool:
    """Return False only if no action fits the examples of enough tasks. It looks for values, and not for sources.

    In each slot, such examples must have one value, or have theirs in steps of one name.
    """
    examples = list(slots)
    for number in reversed(range(len(slots[examples[0]]))):  # The last word or part of a path is the most particular.
        by_value = defaultdict(list)
        for example in examples:
            by_value[slots[example][number].key].append(example)
        possible = _in_large_groups(by_value.values(), search.min_tasks)
        if len(possible) == len(examples):
            continue
        by_step = defaultdict(list)
        for example in examples:
            for name in search.finder.step_names(example, slots[example][number], search.trigger_only):
                by_step[name].append(example)
        possible |= _in_large_groups(by_step.values(), search.min_tasks)
        if not possible:
            return False
        examples = list(possible)
    return True


def _in_large_groups(groups: Iterable[list[Example]], min_tasks: int) -> set[Example]:
    return set().union(*(group for group in groups if span_tasks(group, min_tasks)))


def _explain(
    frame: Frame, slots: dict[Example, list[Slot]], search: _SourceSearch
) -> Iterator[tuple[RuleAction, list[Example]]]:
    """Yield actions with the examples that they fit: the best one, then the best for those left, and so on."""
    examples = list(slots)
    dead_ends = 0
    for _ in range(_MAX_TRIES):
        if not span_tasks(examples, search.min_tasks) or dead_ends == _MAX_DEAD_ENDS:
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

    An identifier stays a constant only if it has no source. `each` is the loop that an earlier slot has settled on.
    An action has one loop at most.
    """
    best = _best_constant(slots, search.min_tasks)
    best_score = 0.0
    if best and not any(identifiers_in(best.source.outline(), slots[best.examples[0]].argument)):
        best_score = len(best.examples)
    if best_score >= _CLEARLY_CONSTANT * len(slots):
        return best

    found = _find_sources(slots, each, search)
    for source, promise in _most_promising(found, best_score, search.min_tasks):
        examples = list(found[source])
        if promise <= best_score or not span_tasks(examples, search.min_tasks):
            continue
        fitting = [example for example in examples if search.finder.gives(source, slots[example], example.contexts)]
        score = promise * len(fitting) / len(examples)
        if score > best_score and span_tasks(fitting, search.min_tasks):
            best = _Choice(source.ref, source.each, fitting)
            best_score = score
    return best


def _find_sources(
    slots: dict[Example, Slot], each: Ref | None, search: _SourceSearch
) -> dict[ValueSource, dict[Example, Find]]:
    """Return the sources that a slot may have, each with how it was first found in each example."""
    may_start_loop = search.loops and each is None
    found: dict[ValueSource, dict[Example, Find]] = defaultdict(dict)
    for example, slot in slots.items():
        for source, find in search.finder.finds(example, slot, search.trigger_only).items():
            if source.each is None or may_start_loop or source.each == each:
                found[source][example] = find
    return found


def _most_promising(
    found: dict[ValueSource, dict[Example, Find]], to_beat: float, min_tasks: int
) -> list[tuple[ValueSource, float]]:
    """Return the few sources whose finds are plainest in sum, with that sum, down to the last that could be taken."""
    promises = {}
    for source, finds in found.items():
        if len(finds) >= min_tasks:
            promises[source] = _promise(source, finds)
    if not promises:
        return []
    least = max(to_beat, min(promises.values()))
    ranked = []
    for source, finds in found.items():
        if source in promises:
            ranked.append((source, promises[source]))
        elif len(finds) * _LOOP_BONUS >= least:  # It is too rare to be taken, and may still crowd out another.
            ranked.append((source, _promise(source, finds)))
    ranked.sort(key=itemgetter(1), reverse=True)
    return ranked[:_MAX_SOURCES_CHECKED]


def _promise(source: ValueSource, finds: dict[Example, Find]) -> float:
    bonus = 1 if source.each is None else _LOOP_BONUS
    promise = 0.0
    for find in finds.values():
        promise += find.plainness() * bonus
    return promise


def _best_constant(slots: dict[Example, Slot], min_tasks: int) -> _Choice | None:
    """Return a slot's commonest value as a constant, if enough tasks have it."""
    by_value: dict[str, list[Example]] = defaultdict(list)
    for example, slot in slots.items():
        by_value[slot.key].append(example)
    key, fitting = max(by_value.items(), key=lambda item: len(item[1]))
    if not span_tasks(fitting, min_tasks) or not _can_be_constant(key):
        return None
    value = slots[fitting[0]].value
    if _came_from_the_user(value, fitting):
        return None
    return _Choice(constant(value), None, fitting)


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
