"""Find histories in real runs that show where a rule fires and where it does not, masked and cut to what matters."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Matcher, Rule, bind
from tokentax.engine.steps import USER, History, MatchContext, Step, Turn, triggers
from tokentax.masking import mask, mask_value
from tokentax.table.records import Run

PlainHistory = list[list[dict[str, Any]]]
"""Turns of steps, each step as the keyword arguments of `Step`."""

_MAX_TRIGGERS = 500
"""How many of a rule's triggers are looked at."""
_MAX_EXAMPLES = 3
"""How many examples of a rule fire, and how many do not."""
_MAX_PARTS = 400
"""Only this many parts of one value are tried without."""
_MAX_CHARS = 8000
_WORD = re.compile(r"[^\W_]{3,}")

_GuardResults = frozenset[tuple[str, tuple[bool, ...]]]
"""For each link that was triggered, the trigger's name and whether each guard held."""


class _Behaviour(NamedTuple):
    """All that a rule makes of a history. A part that can go without changing this is no part of the example."""

    guards: _GuardResults
    bound: set[str]
    """The keys of the requests that could be filled in, whatever the guards say."""
    made: set[str]

    def shape(self) -> tuple[Any, ...]:
        return self.guards, len(self.bound), len(self.made)


class RuleTester:
    """Shows what one rule makes of plain histories."""

    def __init__(self, rule: Rule, legacy_naming: bool) -> None:
        self.matcher = Matcher([rule])
        self._legacy_naming = legacy_naming

    def calls(self, plain: PlainHistory) -> list[tuple[str, Any]]:
        """Return the tool and the arguments of each call that the rule makes next."""
        return [(match.request.tool, match.request.args) for match in self.matcher.match(self._history(plain))]

    def behaviour(self, plain: PlainHistory) -> _Behaviour:
        history = self._history(plain)
        bound = set()
        for name, step in triggers(history):
            for _, link in self.matcher.links_after(name):
                for action in link.actions:
                    for request, _ in bind(action, MatchContext(history, step)):
                        bound.add(request.key)
        made = {match.request.key for match in self.matcher.match(history)}
        return _Behaviour(_guard_results(self.matcher, history), bound, made)

    def _history(self, plain: PlainHistory) -> list[Turn]:
        return [Turn(list(map(self._step, turn))) for turn in plain]

    def _step(self, fields: dict[str, Any]) -> Step:
        step = Step(**fields)
        step.legacy_naming = self._legacy_naming
        return step


def find_examples(rules: Sequence[Rule], runs: Sequence[Run], legacy_naming: bool) -> dict[str, list[PlainHistory]]:
    """Return, by rule id, one history for each way in which its guards came out: a few that fire, a few that don't."""
    testers = {rule.id: RuleTester(rule, legacy_naming) for rule in rules}
    seen: dict[tuple[str, bool], set[_GuardResults]] = defaultdict(set)
    examples: dict[str, list[PlainHistory]] = defaultdict(list)
    for rule_id, history in _triggered(rules, runs, legacy_naming):
        tester = testers[rule_id]
        fires = bool(tester.matcher.match(history))
        results = _guard_results(tester.matcher, history)
        known = seen[rule_id, fires]
        if results in known or len(known) >= _MAX_EXAMPLES:
            continue
        plain = [list(map(_masked, turn.steps)) for turn in history]
        _Shrinker(tester, plain).shrink()
        if bool(tester.calls(plain)) == fires and len(json.dumps(plain)) <= _MAX_CHARS:
            known.add(results)
            examples[rule_id].append(_disguised(tester, plain))
    return examples


def _triggered(rules: Sequence[Rule], runs: Sequence[Run], legacy_naming: bool) -> Iterator[tuple[str, History]]:
    """Yield a rule's id with each history that ends in one of its triggers."""
    matcher = Matcher(rules)
    left = Counter({rule.id: _MAX_TRIGGERS for rule in rules})
    for run in runs:
        if not left.total():
            return
        for _, history in Timeline(run, legacy_naming).histories():
            triggered: set[str] = set()
            for name, _ in triggers(history):
                triggered.update(rule.id for rule, _ in matcher.links_after(name))
            for rule_id in triggered:
                if left[rule_id]:
                    left[rule_id] -= 1
                    yield rule_id, history


def _guard_results(matcher: Matcher, history: History) -> _GuardResults:
    results = set()
    for name, step in triggers(history):
        context = MatchContext(history, step)
        for _, link in matcher.links_after(name):
            results.add((name, tuple(guard.holds(context) for guard in link.guards)))
    return frozenset(results)


def _masked(step: Step) -> dict[str, Any]:
    """Return a step as plain data. JSON output stays data, so that its fields can be masked and dropped by name."""
    plain = {"tool": mask(step.tool), "args": mask_value(step.args), "output": None}
    if step.tool != USER and step.text.lstrip().startswith(("{", "[")) and not isinstance(step.data, str):
        plain["output"] = mask_value(step.data)
    elif step.answered:
        plain["output"] = mask(step.text)
    if step.failed:
        plain["is_error"] = True
    if step.exit_code is not None:
        plain["exit_code"] = step.exit_code
    return plain


class _Shrinker:
    """Drops turns, steps, fields, lines and words from a history, in place, for as long as a rule behaves the same."""

    def __init__(self, tester: RuleTester, plain: PlainHistory) -> None:
        self._tester = tester
        self._plain = plain
        self._wanted = tester.behaviour(plain)

    def shrink(self) -> None:
        plain = self._plain
        for position in reversed(range(len(plain))):
            for index in reversed(range(len(plain[position]))):
                self._try(plain, position, _without(plain[position], index))
            if not plain[position] and self._tester.behaviour(_without(plain, position)) == self._wanted:
                del plain[position]
        for turn in plain:
            for step in turn:
                self._shrink_value(step, "args")
                if not self._try(step, "output", "..."):
                    self._shrink_value(step, "output")

    def _try(self, holder: Any, key: Any, smaller: Any) -> bool:
        """Put a smaller value in place, and return whether it could stay."""
        before = holder[key]
        holder[key] = smaller
        if self._tester.behaviour(self._plain) == self._wanted:
            return True
        holder[key] = before
        return False

    def _shrink_value(self, holder: Any, key: Any) -> None:
        for position in reversed(range(min(len(_parts(holder[key])), _MAX_PARTS))):
            self._try(holder, key, _without(holder[key], position))
        value = holder[key]
        if not isinstance(value, dict | list):
            return
        keys = value if isinstance(value, dict) else range(len(value))
        for inner in keys:
            if isinstance(value[inner], dict | list):
                self._shrink_value(value, inner)


def _parts(value: Any) -> list[Any]:
    """Return a text's lines or words, an object's keys or a list's items."""
    if isinstance(value, dict | list):
        return list(value)
    if not isinstance(value, str):
        return []
    if "\n" in value.strip():
        return value.splitlines(keepends=True)
    return value.split(" ")


def _without(value: Any, position: int) -> Any:
    kept = _parts(value)
    del kept[position : position + 1]
    if isinstance(value, str):
        separator = "" if "\n" in value.strip() else " "
        return separator.join(kept)
    if isinstance(value, dict):
        return {key: value[key] for key in kept}
    return kept


def _disguised(tester: RuleTester, plain: PlainHistory) -> PlainHistory:
    """Swap the words that the rule copies, which are people's names and ids, for made-up ones of the same shape."""
    behaviour = tester.behaviour(plain)
    random = Random(0)
    copied = " ".join(sorted(behaviour.bound))
    for word in dict.fromkeys(_WORD.findall(copied)):
        made_up = "".join(random.choice(_alphabet(character)) for character in word)
        changed: PlainHistory = _swapped(plain, word, made_up)
        if tester.behaviour(changed).shape() == behaviour.shape():
            plain = changed
    return plain


def _alphabet(character: str) -> str:
    if character.isdigit():
        return "123456789"
    return "ABCDEF" if character.isupper() else "abcdef"


def _swapped(value: Any, word: str, made_up: str) -> Any:
    if isinstance(value, str):
        return _WORD.sub(lambda found: made_up if found[0] == word else found[0], value)
    if isinstance(value, list):
        return [_swapped(inner, word, made_up) for inner in value]
    if not isinstance(value, dict):
        return value
    swapped = dict(value)
    for key in value.keys() - {"tool"}:
        swapped[key] = _swapped(value[key], word, made_up)
    return swapped
