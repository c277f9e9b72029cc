"""A timeline for a run that is searched many times. It looks up what would otherwise take a walk through its turns."""

from bisect import bisect_right
from collections import defaultdict

from tokentax.backtest.timeline import Timeline
from tokentax.engine.steps import USER, MatchContext, Request, Step
from tokentax.table.records import Run


class KeyedTimeline(Timeline):
    """A timeline that has worked out the key of every action. Contexts must be those of its `histories`."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._last_calls: dict[str, int] = {}
        self._turn_of: dict[Step, int] = {}
        """The position of each step's turn among all the turns of the run."""
        self._by_tool: dict[str, list[Step]] = defaultdict(list)
        self._by_exact_key: dict[str, dict[str, list[Step]]] = {}
        """By tool and then by key, for the tools that were asked about."""
        turns = []
        for call, logged in enumerate(self.calls):
            turns += logged.turns_before
            if logged.turn.steps:
                turns.append(logged.turn)
            for position in range(len(logged.turn.steps)):
                self._last_calls[self.key_at((call, position))] = call
        for number, turn in enumerate(turns):
            for step in reversed(turn.steps):  # So that, read from the end, they are in the engine's order.
                self._turn_of[step] = number
                self._by_tool[step.tool].append(step)

    def is_ahead(self, request: Request, call: int) -> bool:
        """Return whether the model makes a request, in any spelling, in this call or a later one."""
        return call < self._end_of_search(self._request_key(request, call))

    def is_new(self, request: Request, context: MatchContext) -> bool:
        """Return whether a `once` link would find a request due."""
        if request.tool not in self._by_exact_key:
            by_key = self._by_exact_key[request.tool] = defaultdict(list)
            for step in self._by_tool[request.tool]:
                by_key[step.key].append(step)
        steps = self._by_exact_key[request.tool].get(request.key)
        return not steps or not self._within(steps, context)

    def messages(self, context: MatchContext) -> list[Step]:
        """Return the steps in which `user_messages` finds its texts, newest first."""
        return self._within(self._by_tool[USER], context)[::-1]

    def _within(self, steps: list[Step], context: MatchContext) -> list[Step]:
        """Return those of the steps that a context's history holds."""
        last = self._turn_of[context.trigger]
        start = bisect_right(steps, last - len(context.history), key=self._turn_of.__getitem__)
        return steps[start : bisect_right(steps, last, key=self._turn_of.__getitem__)]

    def _end_of_search(self, key: str) -> int:
        return self._last_calls.get(key, -1) + 1
