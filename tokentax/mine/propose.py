"""Propose complete actions, with a source for every argument, that would explain a pair's examples."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple, cast

from tokentax.engine.output import CUT_MARK
from tokentax.engine.rules import RuleAction
from tokentax.engine.sources import Fields, Ref, Source, constant
from tokentax.engine.steps import essential_args
from tokentax.mine.evidence import Example, Pair
from tokentax.mine.forms import FINE, LEVELS, Frame, Slot, cut, fill
from tokentax.mine.soundness import is_sound
from tokentax.mine.sources import Option, gives, options_for

_MAX_EXAMPLES = 36
_MAX_TRIES = 6
_MAX_DEAD_ENDS = 2
_MAX_CHECKED = 8
_MIN_CONSTANT_SHARE = {False: 0.02, True: 0.2}
"""Of its trigger's steps, for a next action and for a fetch."""
_MAX_CONSTANT_CHARS = 600


class _Search(NamedTuple):
    loops: bool
    """An action may be made for each item of something."""
    near: bool
    """Only the trigger is searched. Scraps of words would be found all over the history."""
    min_units: int


class _Choice(NamedTuple):
    source: Source
    each: Ref | None
    examples: list[Example]


def propose_constants(pair: Pair, examples: list[Example], anchors: int, min_units: int) -> Iterator[RuleAction]:
    """The requests that come again and again, to the letter."""
    by_key: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_key[example.step.key].append(example)
    for key, same in by_key.items():
        common = len(same) >= _MIN_CONSTANT_SHARE[pair.ahead] * anchors and _units(same) >= min_units
        if common and len(key) <= _MAX_CONSTANT_CHARS and CUT_MARK.strip() not in key:
            first = same[0].action
            action = RuleAction(first.tool, first.name, cast(Fields, constant(essential_args(first.tool, first.args))))
            if is_sound(action, pair):
                yield action


def propose_copies(pair: Pair, examples: list[Example], min_units: int) -> Iterator[RuleAction]:
    """Plain explanations first: finer cuts are tried only on the examples that coarser ones leave over."""
    left = _varied(examples, max(_MAX_EXAMPLES, 2 * min_units))
    for level in LEVELS:
        frames: dict[Frame, dict[Example, list[Slot]]] = defaultdict(dict)
        for example in left:
            frame, slots = _form(example, level)
            if not level or (frame, slots) != _form(example, level - 1):
                frames[frame][example] = slots
        explained: set[Example] = set()
        for frame, group in frames.items():
            for loops in (False, True):
                for action, covered in _cover(frame, group, _Search(loops, level >= FINE, min_units)):
                    explained.update(covered)
                    if any(action.args.refs()) and is_sound(action, pair):
                        yield action
        left = [example for example in left if example not in explained]


def _varied(examples: list[Example], most: int) -> list[Example]:
    """A few examples, with as many different units and requests as there are."""
    seen: Counter[str] = Counter()

    def turn(example: Example) -> int:
        seen.update((example.unit, example.step.key))
        return seen[example.unit] + 3 * seen[example.step.key]

    shuffled = Random(0).sample(examples, len(examples))  # Or they would all be the first of their run.
    return sorted(shuffled, key=turn)[:most]


def _form(example: Example, level: int) -> tuple[Frame, list[Slot]]:
    if level not in example.memo:
        example.memo[level] = cut(example.action, level)
    return cast(tuple[Frame, list[Slot]], example.memo[level])


def _units(examples: list[Example]) -> int:
    return len({example.unit for example in examples})


def _cover(
    frame: Frame, group: dict[Example, list[Slot]], search: _Search
) -> Iterator[tuple[RuleAction, list[Example]]]:
    """Take the commonest source for each slot in turn, set aside the examples that fit, and go again."""
    examples, dead_ends = list(group), 0
    for _ in range(_MAX_TRIES):
        if _units(examples) < search.min_units or dead_ends == _MAX_DEAD_ENDS:
            return
        fitting, each = examples, None
        sources: list[Source] = []
        for number in range(len(group[examples[0]])):
            choice = _choose({example: group[example][number] for example in fitting}, each, search)
            if choice is None:
                dead_ends += 1
                break
            sources.append(choice.source)
            fitting, each = choice.examples, each or choice.each
        else:
            name = Counter(example.action.name for example in fitting).most_common(1)[0][0]
            yield RuleAction(fitting[0].action.tool, name, cast(Fields, fill(frame, iter(sources))), each), fitting
        done = set(fitting)
        examples = [example for example in examples if example not in done]


def _choose(slots: dict[Example, Slot], each: Ref | None, search: _Search) -> _Choice | None:
    """The source that gives the slot's value in most examples. A less plain one has to explain clearly more."""
    loops, near, min_units = search
    best = _best_constant(slots, min_units)
    best_score: float = len(best.examples) if best else 0
    if best_score >= 0.9 * len(slots):
        return best
    backers: dict[Option, list[Example]] = defaultdict(list)
    promise: dict[Option, float] = defaultdict(float)
    for example, slot in slots.items():
        for option, plainness in _options(example, slot, near).items():
            if option.each in (None, each) or (loops and each is None):
                backers[option].append(example)
                promise[option] += plainness * (1.1 if option.each else 1)  # A search for loops favours them.
    for option in sorted(promise, key=lambda option: -promise[option])[:_MAX_CHECKED]:
        if promise[option] > best_score and _units(backers[option]) >= min_units:
            fitting = [example for example in backers[option] if _works(option, example, slots[example])]
            score = promise[option] * len(fitting) / len(backers[option])
            if score > best_score and _units(fitting) >= min_units:
                best, best_score = _Choice(option.ref, option.each, fitting), score
    return best


def _identity(value: Any) -> str:
    return f'"{value}' if isinstance(value, str) else json.dumps(value, sort_keys=True, default=str)


def _best_constant(slots: dict[Example, Slot], min_units: int) -> _Choice | None:
    by_value: dict[str, list[Example]] = defaultdict(list)
    for example, slot in slots.items():
        by_value[_identity(slot.value)].append(example)
    text, fitting = max(by_value.items(), key=lambda item: len(item[1]))
    if _units(fitting) < min_units or len(text) > _MAX_CONSTANT_CHARS or CUT_MARK.strip() in text:
        return None
    return _Choice(constant(slots[fitting[0]].value), None, fitting)


def _options(example: Example, slot: Slot, near: bool) -> dict[Option, float]:
    key = (_identity(slot.value), slot.is_command, near)
    if key not in example.memo:
        found = options_for(slot.value, example.scenes, near)
        if slot.is_command:  # A whole command may repeat one of the model's own, and never comes out of a result.
            found = {option: plainness for option, plainness in found.items() if _is_earlier_command(option)}
        example.memo[key] = found
    return cast(dict[Option, float], example.memo[key])


def _is_earlier_command(option: Option) -> bool:
    return option.ref.origin == "args" and option.ref.path in (("command",), ("cmd",)) and not option.ref.pattern


def _works(option: Option, example: Example, slot: Slot) -> bool:
    key = (option, _identity(slot.value), slot.in_text)
    if key not in example.memo:
        example.memo[key] = gives(option, slot.value, slot.in_text, example.scenes)
    return bool(example.memo[key])
