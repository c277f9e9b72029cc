"""Moments from real runs that show where a rule fires and where it does not, masked and cut to what matters."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from tokentax.backtest.timeline import Timeline
from tokentax.engine.rules import Matcher, Rule, bind
from tokentax.engine.steps import USER, History, MatchContext, Step, Turn, triggers
from tokentax.masking import mask, mask_value
from tokentax.table.records import Run

Moment = list[list[dict[str, Any]]]
"""Turns of steps, each step as the keyword arguments of `Step`."""

_LOOKS = 500
"""How many of a rule's triggers are looked at."""
_OF_EACH_SORT = 3
_MAX_PARTS = 400
"""Only this many parts of one value are tried without."""
_MAX_CHARS = 8000
_WORD = re.compile(r"[^\W_]{3,}")


def history_of(moment: Moment) -> list[Turn]:
    return [Turn([Step(**step) for step in turn]) for turn in moment]


def find_examples(rules: Sequence[Rule], runs: Sequence[Run]) -> dict[str, list[Moment]]:
    """By rule id, one moment for each way in which its guards came out, up to a few that fire and a few that do not."""
    matchers = {rule.id: Matcher([rule]) for rule in rules}
    found: dict[str, dict[Any, Moment]] = defaultdict(dict)
    for rule_id, history in _triggered(rules, runs):
        matcher, known = matchers[rule_id], found[rule_id]
        fires = bool(matcher.match(history))
        sort = (fires, frozenset(_verdicts(matcher, history)))
        if sort not in known and sum(other[0] == fires for other in known) < _OF_EACH_SORT:
            moment = _shrunk(matcher, [[_masked(step) for step in turn.steps] for turn in history])
            if bool(matcher.match(history_of(moment))) == fires and len(json.dumps(moment)) <= _MAX_CHARS:
                known[sort] = _disguised(matcher, moment)
    return {rule_id: list(known.values()) for rule_id, known in found.items()}


def _triggered(rules: Sequence[Rule], runs: Sequence[Run]) -> Iterator[tuple[str, History]]:
    matcher = Matcher(rules)
    looks = Counter({rule.id: _LOOKS for rule in rules})
    for run in runs:
        if not looks.total():
            return
        for _, history in Timeline(run).histories():
            for rule_id in {rule.id for name, _ in triggers(history) for rule, _ in matcher.links_after(name)}:
                if looks[rule_id]:
                    looks[rule_id] -= 1
                    yield rule_id, history


def _verdicts(matcher: Matcher, history: History) -> Iterator[tuple[str, tuple[bool, ...]]]:
    for name, step in triggers(history):
        for _, link in matcher.links_after(name):
            yield name, tuple(guard.holds(MatchContext(history, step)) for guard in link.guards)


def _behaviour(matcher: Matcher, moment: Moment) -> tuple[set[Any], ...]:
    """All that the rule makes of a moment. A part that can go without changing this is no part of the example."""
    history = history_of(moment)
    bound = {
        request.key
        for name, step in triggers(history)
        for _, link in matcher.links_after(name)
        for action in link.actions
        for request, _ in bind(action, MatchContext(history, step))
    }
    return set(_verdicts(matcher, history)), bound, {match.request.key for match in matcher.match(history)}


def _masked(step: Step) -> dict[str, Any]:
    """An output that is all JSON is kept as data, so that its fields can be masked by name and dropped one by one."""
    is_json = step.tool != USER and step.text.lstrip().startswith(("{", "[")) and not isinstance(step.data, str)
    output = mask_value(step.data) if is_json else mask(step.text) if step.answered else None
    outcome = {"is_error": step.failed or None, "exit_code": step.exit_code}
    known = {name: value for name, value in outcome.items() if value is not None}
    return {"tool": mask(step.tool), "args": mask_value(step.args), "output": output, **known}


def _shrunk(matcher: Matcher, moment: Moment) -> Moment:
    """Drop turns, steps, fields, lines and words for as long as the rule behaves the same."""
    wanted = _behaviour(matcher, moment)

    def keeps(holder: Any, key: Any, smaller: Any) -> bool:
        before, holder[key] = holder[key], smaller
        if _behaviour(matcher, moment) != wanted:
            holder[key] = before
        return holder[key] is smaller

    def shrink(holder: Any, key: Any) -> None:
        for position in reversed(range(min(len(_parts(holder[key])), _MAX_PARTS))):
            keeps(holder, key, _without(holder[key], position))
        if isinstance(value := holder[key], dict | list):
            for inner in value if isinstance(value, dict) else range(len(value)):
                if isinstance(value[inner], dict | list):
                    shrink(value, inner)

    for position in reversed(range(len(moment))):
        for index in reversed(range(len(moment[position]))):
            keeps(moment, position, _without(moment[position], index))
        if not moment[position] and _behaviour(matcher, _without(moment, position)) == wanted:
            del moment[position]
    for step in (step for turn in moment for step in turn):
        shrink(step, "args")
        if not keeps(step, "output", "..."):
            shrink(step, "output")
    return moment


def _disguised(matcher: Matcher, moment: Moment) -> Moment:
    """The values that the rule copies are people's names and ids: swap them for made-up ones of the same shape."""

    def outline(moment: Moment) -> tuple[Any, ...]:
        verdicts, bound, made = _behaviour(matcher, moment)
        return verdicts, len(bound), len(made)

    wanted, random = outline(moment), Random(0)
    copied = " ".join(sorted(_behaviour(matcher, moment)[1]))
    for word in dict.fromkeys(_WORD.findall(copied)):
        pools = ("123456789" if each.isdigit() else "ABCDEF" if each.isupper() else "abcdef" for each in word)
        changed: Moment = _swapped(moment, word, "".join(map(random.choice, pools)))
        if outline(changed) == wanted:
            moment = changed
    return moment


def _swapped(value: Any, word: str, stand_in: str) -> Any:
    if isinstance(value, str):
        return _WORD.sub(lambda found: stand_in if found[0] == word else found[0], value)
    if isinstance(value, dict):
        return {key: inner if key == "tool" else _swapped(inner, word, stand_in) for key, inner in value.items()}
    return [_swapped(inner, word, stand_in) for inner in value] if isinstance(value, list) else value


def _parts(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.splitlines(keepends=True) if "\n" in value.strip() else value.split(" ")
    return list(value) if isinstance(value, dict | list) else []


def _without(value: Any, position: int) -> Any:
    parts = _parts(value)
    kept = parts[:position] + parts[position + 1 :]
    if isinstance(value, str):
        return ("" if "\n" in value.strip() else " ").join(kept)
    return {key: value[key] for key in kept} if isinstance(value, dict) else kept
