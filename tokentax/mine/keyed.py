"""A timeline for a run that is searched many times, which knows at once what the run never asks for."""

from tokentax.backtest.timeline import Timeline
from tokentax.engine.steps import Request
from tokentax.table.records import Run


class KeyedTimeline(Timeline):
    """A timeline that has worked out the key of every action."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._last_calls: dict[str, int] = {}
        for call, steps in enumerate(self.steps):
            for position in range(len(steps)):
                self._last_calls[self.key_at((call, position))] = call
        self._exact_keys: dict[str, set[str]] = {}

    def is_ahead(self, request: Request, call: int) -> bool:
        """Return whether the model makes a request, in any spelling, in this call or a later one."""
        return call < self._end_of_search(self._request_key(request, call))

    def holds(self, request: Request) -> bool:
        """Return whether any turn of the run has a request in just this spelling."""
        if request.tool not in self._exact_keys:
            keys = self._exact_keys[request.tool] = set()
            for logged in self.calls:
                for turn in (*logged.turns_before, logged.turn):
                    keys.update(step.key for step in turn.steps if step.tool == request.tool)
        return request.key in self._exact_keys[request.tool]

    def _end_of_search(self, key: str) -> int:
        return self._last_calls.get(key, -1) + 1
