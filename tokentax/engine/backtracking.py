"""Tell, without running it, whether a pattern could take too long on a text. `re` has no time limit.

A pattern is slow when it can read the same text in many ways, since `re` tries them all before it gives up. So it is
laid out as a graph, and a choice in it is *ambiguous* if two of its options can read the same text and then meet again.
The work is about the text's length, times the ways through each ambiguous choice, on each round of the repeats around
it. Anchors and lookarounds are taken to hold wherever they can, which errs towards slow.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations, product, takewhile
from math import prod
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

_MAX_WORK = 2**30
"""Seconds on the worst text, and far less on others, as the work is an upper bound."""
_MAX_ANALYSIS_STEPS = 1_000_000
_MAX_ROUNDS = 64
"""More rounds of a repeat than this count as any number."""
_WITHOUT_CHOICE = ("LITERAL", "NOT_LITERAL", "IN", "ANY", "AT")
_SAMPLE_CHARS = "".join(map(chr, range(128))) + "\xa0\xc9\xe9\u0663\u2014\u4e2d"
_ORDINARY_LINE = "Please send order 12345 to Ann " * 10


def stalls_on(pattern: str, text: str) -> bool:
    """Return whether a search of this text could take too long."""
    if _is_quick_up_to(pattern, 1 << len(text).bit_length()):
        return False
    return not _is_quick(pattern, len(text), lambda repeat: repeat.most_rounds(text))


def stall_cause(pattern: str) -> str | None:
    """Return why a pattern is unfit even for an ordinary line of text, if it is."""
    if _ambiguities(pattern) is None:
        return "could stall the agent, as it is too intricate to be checked; make it shorter"
    if stalls_on(pattern, _ORDINARY_LINE):
        return (
            "could stall the agent, as its repeats or alternatives can match the same text in too many ways; "
            "end each repeat at a character that it cannot match, as in `\\w+(?: \\w+)*` or `[^,]*,`"
        )
    return None


class _Repeat:
    """The rounds of a repeat that are optional."""

    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.readers: set[re.Pattern[str]] = set()

    def most_rounds(self, text: str) -> int:
        """Return the length of the longest stretch of the text that holds only characters that it can read."""
        letters = "".join(set(text))
        readable = "".join("".join(reader.findall(letters)) for reader in self.readers)
        if not readable:
            return 0
        return max(map(len, re.findall(f"[{re.escape(readable)}]+", text)))


class _Search(_Repeat):
    """The passing over of text before a match."""

    def __init__(self, tree: Any) -> None:
        super().__init__(_parser.MAXREPEAT)
        opening = takewhile(lambda item: item[0].name in _WITHOUT_CHOICE, tree)
        self._opening = _compiler.compile(_parser.SubPattern(_parser.State(), list(opening)), tree.state.flags)

    def most_rounds(self, text: str) -> int:
        """Return in how many places of the text a match can start."""
        return len(self._opening.findall(text))


class _Place:
    """A point in a pattern, inside some repeats. It reads one of `chars`, or nothing if there are none."""

    def __init__(self, repeats: tuple[_Repeat, ...]) -> None:
        self.repeats = repeats
        self.chars: frozenset[str] = frozenset()
        self.following: list[_Place] = []
        self.is_assertion = False


class _Ambiguity(NamedTuple):
    """A choice whose options can read the same text."""

    options: int
    repeat: _Repeat | None
    """The repeat whose choice it is, to go on or to stop."""
    rivals: set[_Repeat]
    """The repeats that can read what it leaves."""
    rounds: int
    """How often a match can come by it."""


class _TooIntricate(Exception):
    """Working out a pattern's ambiguities would itself take too long."""


class _Graph:
    """A pattern's places, and the choices between them."""

    def __init__(self, pattern: str) -> None:
        tree = _parser.parse(pattern)
        codes = {int(number) for number in re.findall(r"\d+", repr(tree))}  # Among them are its characters'.
        self._letters = _SAMPLE_CHARS + "".join(chr(code) for code in codes if 128 <= code < 0x110000)
        self._groups: dict[int, tuple[Any, int]] = {}
        self._choices: dict[_Place, _Repeat | None] = {}
        self._readers: dict[_Place, list[_Place]] = {}
        self._places: list[_Place] = []
        self._steps = 0
        start = self._add(_parser.parse(".*"), _Place(()), re.DOTALL)
        [self._search] = self._choices
        self._choices[self._search] = _Search(tree)
        end = self._after(self._add(tree, start, tree.state.flags))
        self._final = {place for place in self._places if end in self._next(place, past_assertions=False)}
        """The places from which a match is certain, so that no other way to them is tried."""

    def ambiguities(self) -> list[_Ambiguity]:
        """Return the choices that are ambiguous."""
        return list(filter(None, map(self._ambiguity, self._choices)))

    def _add(self, items: Any, last: _Place, flags: int) -> _Place:
        """Lay out parsed items after a place, and return the last of their own."""
        for kind, value in items:
            match kind.name:
                case "SUBPATTERN":
                    group, added, removed, body = value
                    self._groups[group] = body, (flags | added) & ~removed
                    last = self._add(body, last, self._groups[group][1])
                case "BRANCH":
                    last = self._add_branch(value[1], last, flags)
                case "GROUPREF_EXISTS":
                    last = self._add_branch([value[1], value[2] or []], self._add_assertion([], last, flags), flags)
                case "MAX_REPEAT" | "MIN_REPEAT":
                    last = self._add_repeat(value, last, flags)
                case "POSSESSIVE_REPEAT":
                    last = self._add_atomic([(_parser.MAX_REPEAT, value)], last, flags)
                case "ATOMIC_GROUP":
                    last = self._add_atomic(value, last, flags)
                case "GROUPREF":
                    body, group_flags = self._groups.get(value, ([], flags))
                    last = self._add_assertion([], self._add_atomic(body, last, group_flags | flags), flags)
                case "ASSERT" | "ASSERT_NOT":
                    last = self._add_assertion(value[1], last, flags)
                case "AT" | "FAILURE":
                    last = self._add_assertion([], last, flags)
                case _:
                    last = self._add_reader(kind, value, last, flags)
        return last

    def _add_reader(self, kind: Any, value: Any, last: _Place, flags: int) -> _Place:
        if isinstance(value, list):
            value = tuple(value)
        place = self._after(last)
        reader, place.chars = _compile_reader(kind, value, flags, self._letters)
        for repeat in place.repeats:
            repeat.readers.add(reader)
        return place

    def _add_branch(self, options: list[Any], last: _Place, flags: int) -> _Place:
        choice = self._after(last)
        self._choices[choice] = None
        end = _Place(last.repeats)
        for option in options:
            self._add(option, self._after(choice), flags).following.append(end)
        return end

    def _add_repeat(self, value: tuple[int, int, Any], last: _Place, flags: int) -> _Place:
        least, most, body = value
        least = min(least, _MAX_ROUNDS)
        for _ in range(least):
            last = self._add(body, self._after(last), flags)
        if most == least:
            return last
        repeat = _Repeat(most - least)
        choice = self._after(last)
        self._choices[choice] = repeat
        inside = self._after(choice)
        inside.repeats += (repeat,)
        end = self._after(choice)
        self._add(body, inside, flags).following.append(choice if repeat.rounds > 1 else end)
        return end

    def _add_assertion(self, body: Any, last: _Place, flags: int) -> _Place:
        """Lay out a test that may fail. What it looks at is a dead end."""
        test = self._after(last)
        test.is_assertion = True
        aside = self._after(test)
        aside.repeats = ()
        self._add(body, aside, flags)
        return self._after(test)

    def _add_atomic(self, body: Any, last: _Place, flags: int) -> _Place:
        """Lay out what is searched for once, as a lookahead is, and is then read with no choice."""
        last = self._add_assertion(body, last, flags)
        choices = dict(self._choices)
        last = self._add(body, last, flags)
        self._choices = choices
        return last

    def _after(self, last: _Place) -> _Place:
        self._count_steps(50)
        place = _Place(last.repeats)
        last.following.append(place)
        self._places.append(place)
        return place

    def _ambiguity(self, choice: _Place) -> _Ambiguity | None:
        """Follow every two options of a choice over the same text, to see whether they meet."""
        waiting = list(combinations(choice.following, 2))
        seen = set()
        rounds = 0
        rivals: set[_Repeat] = set()
        while waiting:
            one, other = waiting.pop()
            for first, second in product(self._next_readers(one), self._next_readers(other)):
                self._count_steps(1)
                if first.chars.isdisjoint(second.chars) or (first, second) in seen:
                    continue
                seen.add((first, second))
                is_final = first in self._final or second in self._final
                if is_final and (first is second or choice is not self._search):  # `findall` searches on after a match.
                    continue
                if first is second:
                    rounds = max(rounds, prod(repeat.rounds for repeat in choice.repeats if repeat in first.repeats))
                else:
                    rivals.update(second.repeats)
                    waiting.append((first, second))
        if not rounds:
            return None
        rivals.difference_update(choice.repeats)
        return _Ambiguity(len(choice.following), self._choices[choice], rivals, min(rounds, _MAX_ROUNDS))

    def _next_readers(self, place: _Place) -> list[_Place]:
        if place not in self._readers:
            self._readers[place] = [reached for reached in self._next(place, past_assertions=True) if reached.chars]
        return self._readers[place]

    def _next(self, place: _Place, past_assertions: bool) -> set[_Place]:
        """Return the places that come after this one with nothing read in between."""
        reached = set()
        waiting = list(place.following)
        while waiting:
            self._count_steps(1)
            place = waiting.pop()
            if place not in reached and not place.chars and (past_assertions or not place.is_assertion):
                waiting += place.following
            reached.add(place)
        return reached

    def _count_steps(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_ANALYSIS_STEPS:
            raise _TooIntricate


@lru_cache(maxsize=1024)
def _compile_reader(kind: Any, value: Any, flags: int, letters: str) -> tuple[re.Pattern[str], frozenset[str]]:
    """Return a parsed item that reads one character as a pattern of its own, and which of the letters it reads."""
    reader = _compiler.compile(_parser.SubPattern(_parser.State(), [(kind, value)]), flags)
    return reader, frozenset(reader.findall(letters))


@lru_cache(maxsize=4096)
def _ambiguities(pattern: str) -> list[_Ambiguity] | None:
    try:
        return _Graph(pattern).ambiguities()
    except (_TooIntricate, RecursionError):
        return None


@lru_cache(maxsize=16_384)
def _is_quick_up_to(pattern: str, length: int) -> bool:
    return _is_quick(pattern, length, lambda _: length)


def _is_quick(pattern: str, length: int, most_rounds: Callable[[_Repeat], int]) -> bool:
    """Return whether the work of a search is within bounds, on a text of this length."""
    ambiguities = _ambiguities(pattern)
    if ambiguities is None:
        return False
    work = length
    for options, repeat, rivals, rounds in ambiguities:
        if repeat:
            taken = sum(min(rival.rounds, most_rounds(rival)) for rival in rivals)
            options = max(2, 1 + min(repeat.rounds, most_rounds(repeat), taken, length))
        work *= options**rounds
    return work <= _MAX_WORK
