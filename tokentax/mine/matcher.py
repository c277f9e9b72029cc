"""A matcher for playing many sets of links on the same runs."""

from collections import defaultdict
from collections.abc import Iterable

from tokentax.engine.rules import Link, Matcher, Rule
from tokentax.engine.steps import History, Request, Step

Wanted = defaultdict[Link, dict[Step, list[Request]]]
"""What links want after each trigger."""


class RememberingMatcher(Matcher):
    """Remembers in `wanted` what a link wants after a step, if that depends on the step alone."""

    def __init__(self, rules: Iterable[Rule], wanted: Wanted) -> None:
        super().__init__(rules)
        self._known: dict[int, dict[Step, list[Request]]] = {}
        """By the link's `id`, since a link is slow to hash."""
        for rule in self.rules:
            for link in rule.links:
                if not link.reads_history():
                    self._known[id(link)] = wanted[link]

    def _wanted(self, link: Link, history: History, trigger: Step) -> Iterable[Request]:
        known = self._known.get(id(link))
        if known is None:
            return super()._wanted(link, history, trigger)
        if trigger not in known:
            known[trigger] = list(super()._wanted(link, history, trigger))
        return known[trigger]
