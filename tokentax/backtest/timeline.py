"""A logged run as the turns that a rule would have seen."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache

from tokentax.engine.shell import command_of
from tokentax.engine.steps import USER, WINDOW, Request, Step, Turn
from tokentax.table.records import HARMLESS, Action, Run

Place = tuple[int, int]
"""A call's position in its run, and an action's position in that call."""


_WAIT = re.compile(r"(?:^|\$ |&& |_)(?:sleep|wait)(?:$|[_ ])", re.IGNORECASE)


def makes_stale(action: Action, shell: bool = False) -> bool:
    """Whether a read gives something else after this action. `shell` says that the read is a shell command.

    The model waits in order to see something new, and a command may look at what a build or a test run leaves behind.
    """
    if action.effect not in HARMLESS:
        return True
    return _is_wait(action.name) or (shell and action.effect == "safe" and action.name.startswith("$ "))


@lru_cache(maxsize=4096)
def _is_wait(name: str) -> bool:
    return _WAIT.search(name) is not None


class Timeline:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.steps = [[action.step() for action in call.actions] for call in run.calls]
        self._leads = [self._lead(index) for index in range(len(run.calls))]

    def opens_context(self, index: int) -> bool:
        """True for the first call, one after a compaction, and the position past the last call."""
        return index in (0, len(self.steps)) or self.run.calls[index].reset is not None

    def lead(self, index: int) -> list[Turn]:
        """The turns between the previous call's results and this call: the user's, and the runtime's."""
        return self._leads[index]

    def _lead(self, index: int) -> list[Turn]:
        call = self.run.calls[index]
        spoke = call.user_text is not None or self.opens_context(index)
        turns = [Turn([Step(USER, {}, call.user_text or "")])] if spoke else []
        if index and call.reset:
            turns.insert(0, Turn([]))  # Stands for what was compacted, so that this is not the start of the run.
        return turns + [Turn([action.step() for action in turn], by_rule=True) for turn in call.rule_turns]

    def moments(self) -> Iterator[tuple[int, list[Turn]]]:
        """Each call that follows something new, with the logged history up to it."""
        history: list[Turn] = []
        for index, steps in enumerate(self.steps):
            if self.opens_context(index):
                history = []
            history += self.lead(index)
            if self.lead(index) or self.steps[index - 1]:
                yield index, history[-WINDOW:]
            if steps:
                history.append(Turn(steps))

    def asks(self, request: Request, start: int, done: Container[Place] = ()) -> Iterator[Place]:
        """Where the model makes this request, from call `start` on, while a result fetched now would stay fresh.

        Actions in `done` have already been made by rules, so they neither count nor make anything stale.
        """
        shell = command_of(request.tool, request.args) is not None
        for index in range(start, min(start + WINDOW, len(self.steps))):
            if index > start and self.opens_context(index):
                return
            for position, action in enumerate(self.run.calls[index].actions):
                if (index, position) in done:
                    continue
                if action.tool == request.tool and self.steps[index][position].key == request.key:
                    yield index, position
                if makes_stale(action, shell):
                    return
