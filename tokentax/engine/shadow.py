"""Count the calls that rules would have made in one conversation, and how often the model went on to make them."""

import logging
from collections import Counter
from collections.abc import Sequence, Set
from typing import NamedTuple

from tokentax.engine.driver import ToolCall
from tokentax.engine.steps import Step, request_key

log = logging.getLogger("tokentax")


class ShadowStats(NamedTuple):
    """One rule's record in shadow mode. Each counts a turn of calls, or one fetch of a prefetch."""

    predicted: int
    agreed: int


class Firing(NamedTuple):
    """What the back-test counts as one: a rule's calls of one turn, or one fetch of a prefetch."""

    rule: str
    keys: frozenset[str]
    prefetch: bool

    def is_borne_out(self, asked: Set[str], turns_between: int = 0) -> bool:
        """Return whether one turn of the model asks for all of it. Only a prefetch may wait for a later turn."""
        return (self.prefetch or not turns_between) and self.keys <= asked


class Shadow:
    """Keeps predictions until the model's calls bear them out or pass them by."""

    def __init__(self) -> None:
        self._predicted: Counter[str] = Counter()
        self._agreed: Counter[str] = Counter()
        self._waiting: list[Firing] = []

    def stats(self) -> dict[str, ShadowStats]:
        """Return the record of each rule that would have fired, by its id."""
        return {rule: ShadowStats(count, self._agreed[rule]) for rule, count in self._predicted.items()}

    def predict(self, rule: str, call: ToolCall) -> None:
        """Note a call that a rule would make now. One that still waits is not new."""
        key = request_key(call.tool, call.args)
        if any(key in firing.keys for firing in self._waiting):
            return
        for index, firing in enumerate(self._waiting):
            if firing.rule == rule and not (firing.prefetch or call.prefetch):
                self._waiting[index] = firing._replace(keys=firing.keys | {key})
                return
        self._waiting.append(Firing(rule, frozenset([key]), call.prefetch))
        self._predicted[rule] += 1
        log.info("rule %s would have fired", rule)

    def confirm(self, steps: Sequence[Step]) -> None:
        """Count the predictions that a new turn bears out. Of the others, only prefetches go on waiting."""
        if not self._waiting:
            return
        asked = {step.key for step in steps}
        still_waiting = []
        for firing in self._waiting:
            if firing.is_borne_out(asked):
                self._agreed[firing.rule] += 1
                log.info("the model agreed with rule %s", firing.rule)
            elif firing.prefetch:
                still_waiting.append(firing)
        self._waiting = still_waiting
