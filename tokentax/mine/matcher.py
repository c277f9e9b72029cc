"""A matcher for playing many sets of links on the same runs."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tokentax.engine.guards import Guard
from tokentax.engine.rules import Link, Matcher, Rule
from tokentax.engine.steps import History, MatchContext, Request, Step

Wanted = defaultdict[Link, dict[Step, list[Request]]]
"""What links that read nothing but their trigger want after each one."""


class _Remembered(NamedTuple):
    history_guards: list[Guard]
    rest: Link
    """The link without those guards."""
    wanted: dict[Step, list[Request]]


class RememberingMatcher(Matcher):
    """Remembers in `wanted` what a link wants after a step, as far as that depends on the step alone."""

    def __init__(self, rules: Iterable[Rule], wanted: Wanted) -> None:
        super().__init__(rules)
        self._remembered: dict[int, _Remembered] = {}
        """By the link's `id`, since a link is slow to hash."""
        for rule in self.rules:
            for link in rule.links:
                history_guards = [guard for guard in link.guards if "history" in guard.reads]
                rest = link._replace(guards=tuple(guard for guard in link.guards if guard not in history_guards))
                if not rest.reads_history():
                    self._remembered[id(link)] = _Remembered(history_guards, rest, wanted[rest])

    def _wanted(self, link: Link, history: History, trigger: Step) -> Iterable[Request]:
        if id(link) not in self._remembered:
            return super()._wanted(link, history, trigger)
        history_guards, rest, wanted = self._remembered[id(link)]
        for guard in history_guards:
            if not guard.holds(MatchContext(history, trigger)):
                return ()
        if trigger not in wanted:
            wanted[trigger] = list(super()._wanted(rest, history, trigger))
        return wanted[trigger]
