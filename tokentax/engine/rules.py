"""Rules as immutable data, and the matcher, which returns the calls that they make next."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from tokentax.engine.guards import Guard
from tokentax.engine.shell import bare_name
from tokentax.engine.sources import Fields, Ref, Source
from tokentax.engine.steps import START, USER, History, MatchContext, Request, Step, Turn, is_due, rule_turns, triggers
from tokentax.engine.values import NoValue

MAX_RULE_TURNS = 25
"""How many turns rules may take in a row before the model is asked."""
SWITCH = "TOKENTAX_RULES"
"""The environment variable that holds deployed rules back."""

Kind = Literal["fixed", "likely", "prefetch"]
Effect = Literal["read", "safe", "unknown", "write"]


def switch_mode(warn: Callable[[str], object] = lambda _: None) -> str:
    """Return `on`, `off` or `shadow`, as the switch stands now.

    An unknown value counts as `off`, and `warn` is given a clause that says what is wrong with it.
    """
    mode = os.environ.get(SWITCH, "").strip().lower() or "on"
    if mode not in ("on", "off", "shadow"):
        warn(f"{SWITCH} is {mode!r}, which is not on, off or shadow")
        return "off"
    return mode


class RuleAction(NamedTuple):
    """A tool call with a source for every argument, made once or for each item of `each`."""

    tool: str
    name: str
    """The trigger name of the calls that it makes."""
    args: Fields
    each: Ref | None = None

    def refs(self) -> list[Ref]:
        """Return everything that it takes from the history, `each` included."""
        if self.each:
            return [*self.args.refs(), self.each]
        return self.args.refs()


class Link(NamedTuple):
    """After any of these steps, if all guards hold, make these calls together."""

    after: tuple[str, ...]
    guards: tuple[Guard, ...]
    actions: tuple[RuleAction, ...]
    prefetch: bool = False
    """The model wanted the results at some later point, rather than next."""
    once: bool = False
    """Never make a request that the history already holds."""
    limit: int = 1
    """How often rules may make the same request before the model is asked. Above 1 for polling and retrying."""

    def trigger_guards(self) -> list[Guard]:
        """Return the guards that decide whether the link fires."""
        return [guard for guard in self.guards if "item" not in guard.reads]

    def item_guards(self) -> list[Guard]:
        """Return the guards that decide which items of a loop get a call."""
        return [guard for guard in self.guards if "item" in guard.reads]

    def refs(self) -> list[Ref]:
        """Return everything that its actions take from the history."""
        found = []
        for action in self.actions:
            found += action.refs()
        return found

    def reads_history(self) -> bool:
        """Return whether its guards or arguments look further back than the trigger."""
        if any("history" in guard.reads for guard in self.guards):
            return True
        return any(ref.step is not None or ref.origin == "user" for ref in self.refs())


class Rule(NamedTuple):
    """A chain of links. Each link fires on its own trigger, whether the model or the link before made that step."""

    id: str
    links: tuple[Link, ...]
    kind: Kind = "likely"
    effect: Effect = "unknown"

    def actions(self) -> list[RuleAction]:
        """Return the actions of all its links, in order."""
        found: list[RuleAction] = []
        for link in self.links:
            found += link.actions
        return found

    def triggers(self) -> set[str]:
        """Return the names of the steps that its links wait for."""
        names: set[str] = set()
        for link in self.links:
            names.update(link.after)
        return names

    def prefetches(self) -> bool:
        """Return whether any of its links is a prefetch."""
        return any(link.prefetch for link in self.links)


class Match(NamedTuple):
    """A call that is due, with the rule, the link and the step that caused it."""

    rule: Rule
    link: Link
    trigger: Step
    request: Request


Bound = tuple[Request, Any]
"""A request, and the item that it is for."""


def bind(action: RuleAction, context: MatchContext) -> Iterator[Bound]:
    """Fill in an action's arguments, once or for each item. A call whose arguments are not all there is left out."""
    for args, item in values_by_item(action.args, action.each, context):
        yield Request(action.tool, args), item


def values_by_item(source: Source, each: Ref | None, context: MatchContext) -> Iterator[tuple[Any, Any]]:
    """Yield a source's value with each item for which it has one. Without `each`, the one item is None."""
    try:
        items = each.evaluate_all(context) if each else [None]
    except NoValue:
        return
    for item in items:
        if item is not context.item:
            context = MatchContext(context.history, context.trigger, item)
        try:
            value = source.evaluate(context)
        except NoValue:
            continue
        yield value, item


def requests(link: Link, context: MatchContext) -> Iterator[Request]:
    """Yield the calls that one link makes for one trigger."""
    for request in wanted_requests(link, context):
        if is_due(context.history, request, link.once, link.limit):
            yield request


def wanted_requests(link: Link, context: MatchContext) -> Iterator[Request]:
    """Yield the calls that pass a link's guards, whether or not they have been made already."""
    item_guards = []
    for guard in link.guards:
        if "item" in guard.reads:
            item_guards.append(guard)
        elif not guard.holds(context):
            return
    for action in link.actions:
        for request, item in bind(action, context):
            if not item_guards or _all_hold(item_guards, context._replace(item=item)):
                yield request


def _all_hold(guards: list[Guard], context: MatchContext) -> bool:
    return all(guard.holds(context) for guard in guards)


class Matcher:
    """Applies a set of rules to a history."""

    def __init__(self, rules: Iterable[Rule], max_turns: int = MAX_RULE_TURNS) -> None:
        self.rules = tuple(rules)
        self._max_turns = max_turns
        self._links: dict[str, list[tuple[Rule, Link]]] = {}
        for rule in self.rules:
            for link in rule.links:
                for name in link.after:
                    self._links.setdefault(name, []).append((rule, link))

    def awaits(self, turn: Turn) -> bool:
        """Return False only if none of a turn's steps can trigger a link. It is far quicker than `match`."""
        for step in turn.steps:
            if step.name in self._links or bare_name(step.name) in self._links:
                return True
            if step.legacy_naming or (step.tool == USER and START in self._links):
                return True
        return False

    def links_after(self, name: str) -> list[tuple[Rule, Link]]:
        """Return the links that a step of this name can trigger."""
        return self._links.get(name, [])

    def match(self, history: History) -> list[Match]:
        """Return the next turn's calls, each distinct request once. Empty when the turn is the model's."""
        found: dict[str, Match] = {}
        for name, trigger in triggers(history):
            for rule, link in self.links_after(name):
                for request in self._wanted(link, history, trigger):
                    if request.key not in found and self._is_due(link, history, request):
                        found[request.key] = Match(rule, link, trigger, request)
        if not found or len(rule_turns(history)) >= self._max_turns:
            return []
        return list(found.values())

    def _is_due(self, link: Link, history: History, request: Request) -> bool:
        """A subclass that knows its histories can answer sooner."""
        return is_due(history, request, link.once, link.limit)

    def _wanted(self, link: Link, history: History, trigger: Step) -> Iterable[Request]:
        """A subclass that replays the same steps many times can remember these."""
        return wanted_requests(link, MatchContext(history, trigger))
