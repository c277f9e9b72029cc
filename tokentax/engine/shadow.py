"""Count the calls that rules would have made in one conversation, and how often the model went on to make them."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tokentax.engine.driver import ToolCall
from tokentax.engine.steps import Step, request_key

log = logging.getLogger("tokentax")


class ShadowStats(NamedTuple):
    """One rule's record in shadow mode. Each counts a turn of calls, or one fetch of a prefetch."""

    predicted: int
    agreed: int


class _Prediction(NamedTuple):
    rule: str
    prefetch: bool
    keys: set[str]
    """The requests that the model has yet to make."""


class Shadow:
    """Keeps predictions until the model's calls bear them out or pass them by."""

    def __init__(self) -> None:
        self._predicted: Counter[str] = Counter()
        self._agreed: Counter[str] = Counter()
        self._waiting: list[_Prediction] = []
        self._this_turn: dict[str, _Prediction] = {}

    def stats(self) -> dict[str, ShadowStats]:
        """Return the record of each rule that would have fired, by its id."""
        return {rule: ShadowStats(count, self._agreed[rule]) for rule, count in self._predicted.items()}

    def predict(self, rule: str, call: ToolCall) -> None:
        """Note a call that a rule would make now. One that still waits is not new."""
        key = request_key(call.tool, call.args)
        if any(key in prediction.keys for prediction in self._waiting):
            return
        if rule in self._this_turn and not call.prefetch:
            self._this_turn[rule].keys.add(key)
            return
        prediction = _Prediction(rule, call.prefetch, {key})
        if not call.prefetch:
            self._this_turn[rule] = prediction
        self._waiting.append(prediction)
        self._predicted[rule] += 1
        log.info("rule %s would have fired", rule)

    def confirm(self, steps: Sequence[Step]) -> None:
        """Count the predictions that a new turn completes. Only a prefetch outlasts a turn that does something else."""
        self._this_turn = {}
        still_waiting = []
        for prediction in self._waiting:
            keys = prediction.keys - {step.key for step in steps}
            if not keys:
                self._agreed[prediction.rule] += 1
                log.info("the model agreed with rule %s", prediction.rule)
            elif prediction.prefetch or keys != prediction.keys:
                still_waiting.append(prediction._replace(keys=keys))
        self._waiting = still_waiting
