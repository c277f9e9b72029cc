"""Compare what rules would have done with what the model did, which the next request's history shows."""

from collections import Counter
from itertools import islice
from typing import NamedTuple

from tokentax.engine.rules import Match
from tokentax.engine.steps import USER, WINDOW, History, Turn
from tokentax.runtime._history import ToolStep

MAX_MOMENTS = 10_000
"""How many requests' guesses are kept waiting, over all runs. The oldest go first, and stay unconfirmed."""


class Guess(NamedTuple):
    """One fire, as the back-test counts them: a rule's calls of one turn, or one fetch of a prefetch."""

    rule: str
    keys: frozenset[str]
    prefetch: bool


class Shadow:
    """Guesses wait under a fingerprint of the turn that set them off, so concurrent runs need no names."""

    def __init__(self, prefetches: bool) -> None:
        self._depth = WINDOW if prefetches else 3
        self._waiting: dict[int, Counter[Guess]] = {}

    def observe(self, history: History, matches: list[Match]) -> tuple[list[Guess], list[Guess]]:
        """The guesses made now, and the earlier ones that the model's latest tool calls bear out."""
        turns = list(islice(reversed(history), self._depth))
        moments = [_fingerprint(turn) for turn in turns]
        latest = 1 if turns[0].steps[0].tool == USER and len(turns) > 1 else 0
        agreed = self._settle(turns[latest], moments[latest + 1 :])
        held = {guess.keys for moment in moments[1:] for guess in self._waiting.get(moment, ()) if guess.prefetch}
        made = [guess for guess in guesses(matches) if not (guess.prefetch and guess.keys in held)]
        if made:
            self._waiting[moments[0]] = self._waiting.pop(moments[0], Counter()) + Counter(made)
            if len(self._waiting) > MAX_MOMENTS:
                del self._waiting[next(iter(self._waiting))]
        return made, agreed

    def _settle(self, turn: Turn, earlier: list[int]) -> list[Guess]:
        asked = {step.key for step in turn.steps}
        agreed: list[Guess] = []
        for distance, moment in enumerate(earlier):
            for guess in list(self._waiting.get(moment, ())):
                if guess.keys <= asked and (guess.prefetch or not distance) and guess not in agreed:
                    agreed.append(guess)
                    self._waiting[moment] -= Counter([guess])
        return agreed


def guesses(matches: list[Match]) -> list[Guess]:
    together: dict[str, set[str]] = {}
    fetches = []
    for match in matches:
        if match.link.prefetch:
            fetches.append(Guess(match.rule.id, frozenset([match.request.key]), True))
        else:
            together.setdefault(match.rule.id, set()).add(match.request.key)
    return [Guess(rule, frozenset(keys), False) for rule, keys in together.items()] + fetches


def _fingerprint(turn: Turn) -> int:
    return hash(tuple((step.id if isinstance(step, ToolStep) else "", step.text) for step in turn.steps))
