"""Decide, by cheap counts, which pairs of trigger and action deserve a search for their arguments' sources."""

from collections.abc import Iterator
from typing import Any

from tokentax.engine.steps import Step
from tokentax.mine.evidence import Evidence, Example, Pair

_NEXT_PAIRS = 32
_AHEAD_PAIRS = 16
_PROBES = 12


def worth_searching(evidence: Evidence, min_units: int) -> set[Pair]:
    """The pairs that are commonest, in themselves and as a share of what follows their trigger."""
    promise = {}
    for pair, examples in evidence.examples.items():
        if len(examples) >= min_units:
            probes = examples[:: max(1, len(examples) // _PROBES)]
            count = len(examples) * sum(_may_be_copied(example, pair) for example in probes) / len(probes)
            if count:
                promise[pair] = count * min(1, count / len(evidence.anchors[pair.trigger]))
    ranked = sorted(promise, key=lambda pair: (-promise[pair], pair))
    return {*[pair for pair in ranked if not pair.ahead][:_NEXT_PAIRS], *[p for p in ranked if p.ahead][:_AHEAD_PAIRS]}


def _may_be_copied(example: Example, pair: Pair) -> bool:
    """A fetch has to share something with its trigger. A next action can draw on anything, but is no essay."""
    values = list(_texts(example.action.args))
    if not pair.ahead:
        return bool(values) and sum(value.count("\n") for value in values) < 8
    if example.action.name == pair.trigger:
        return bool(values)
    words = {word.rpartition("/")[2].strip("#'\"") for value in values for word in value[:200].split()}
    return any(_mentions(scene.trigger, word) for scene in example.scenes for word in words if word and word[0] != "-")


def _mentions(step: Step, word: str) -> bool:
    return word in step.text or any(word in value or (len(value) > 3 and value in word) for value in _texts(step.args))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)
