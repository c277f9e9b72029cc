"""Count what each rule did, or in shadow mode what it would have done and whether the model did the same.

The runtime does not know which tools write, so it also counts a prefetch that a write had made stale.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from threading import Lock

from tokentax.engine.rules import Match
from tokentax.engine.shadow import Firing
from tokentax.engine.steps import USER, WINDOW, History, Turn
from tokentax.runtime._history import ToolStep

MAX_WAITING_REQUESTS = 10_000
"""How many requests' predictions are kept waiting, over all runs. The oldest go first, and stay unconfirmed."""
_SHALLOW_TURNS = 3
"""What settles a prediction that is no prefetch: its trigger, the model's reply, and the user's words after that."""

log = logging.getLogger("tokentax.runtime")


@dataclass(frozen=True, slots=True)
class RuleStats:
    """One rule's record in this process. Each counts a turn of calls, or one fetch of a prefetch."""

    fired: int = 0
    predicted: int = 0
    """In shadow mode, how often it would have fired."""
    agreed: int = 0
    """How many of those calls the model went on to make."""


class StatsRecorder:
    """Keeps the `RuleStats` of a runtime's rules, for any number of threads."""

    def __init__(self, rule_ids: Sequence[str], prefetches: bool) -> None:
        self._rule_ids = rule_ids
        self._depth = WINDOW if prefetches else _SHALLOW_TURNS
        self._fired: Counter[str] = Counter()
        self._predicted: Counter[str] = Counter()
        self._agreed: Counter[str] = Counter()
        self._waiting: dict[int, Counter[Firing]] = {}
        """Predictions, by the fingerprint of the turn that set them off, so that concurrent runs need no names."""
        self._lock = Lock()

    def stats(self) -> dict[str, RuleStats]:
        """Return the counts so far, by rule id."""
        with self._lock:
            return {
                rule: RuleStats(self._fired[rule], self._predicted[rule], self._agreed[rule]) for rule in self._rule_ids
            }

    def record_fired(self, matches: list[Match]) -> None:
        """Count the calls that rules have made."""
        with self._lock:
            for firing in _firings(matches):
                self._fired[firing.rule] += 1
        for match in matches:
            log.info("rule %s called %s", match.rule.id, match.request.tool)

    def record_shadow(self, history: History, matches: list[Match]) -> None:
        """Count the calls that rules would make now, and the earlier ones that the model's latest calls bear out."""
        turns = list(islice(reversed(history), self._depth))
        fingerprints = [_fingerprint(turn) for turn in turns]
        latest_reply = 0
        if turns[0].steps[0].tool == USER and len(turns) > 1:
            latest_reply = 1
        with self._lock:
            agreed = self._confirm(turns[latest_reply], fingerprints[latest_reply + 1 :])
            predicted = self._predict(matches, fingerprints)
        for firing in agreed:
            log.info("the model agreed with rule %s", firing.rule)
        for firing in predicted:
            log.info("rule %s would have fired", firing.rule)

    def _confirm(self, turn: Turn, earlier: list[int]) -> list[Firing]:
        """Count and return the waiting predictions that this turn bears out."""
        asked = {step.key for step in turn.steps}
        agreed: list[Firing] = []
        for distance, fingerprint in enumerate(earlier):
            for firing in list(self._waiting.get(fingerprint, ())):
                if firing.is_borne_out(asked, distance) and firing not in agreed:
                    agreed.append(firing)
                    self._agreed[firing.rule] += 1
                    self._waiting[fingerprint] -= Counter([firing])
        return agreed

    def _predict(self, matches: list[Match], fingerprints: list[int]) -> list[Firing]:
        """Count and return the new predictions, and keep them waiting. A fetch that still waits is not new."""
        fetched = set()
        for fingerprint in fingerprints[1:]:
            for firing in self._waiting.get(fingerprint, ()):
                if firing.prefetch:
                    fetched.add(firing.keys)
        predicted = []
        for firing in _firings(matches):
            if not (firing.prefetch and firing.keys in fetched):
                predicted.append(firing)
                self._predicted[firing.rule] += 1
        if predicted:
            trigger = fingerprints[0]
            self._waiting[trigger] = self._waiting.pop(trigger, Counter()) + Counter(predicted)
            if len(self._waiting) > MAX_WAITING_REQUESTS:
                oldest = next(iter(self._waiting))
                del self._waiting[oldest]
        return predicted


def _firings(matches: list[Match]) -> list[Firing]:
    keys_by_rule: dict[str, set[str]] = {}
    fetches = []
    for match in matches:
        if match.link.prefetch:
            fetches.append(Firing(match.rule.id, frozenset([match.request.key]), prefetch=True))
        else:
            keys_by_rule.setdefault(match.rule.id, set()).add(match.request.key)
    turns = [Firing(rule, frozenset(keys), prefetch=False) for rule, keys in keys_by_rule.items()]
    return turns + fetches


def _fingerprint(turn: Turn) -> int:
    parts = []
    for step in turn.steps:
        call_id = step.id if isinstance(step, ToolStep) else ""
        parts.append((call_id, step.text))
    return hash(tuple(parts))
