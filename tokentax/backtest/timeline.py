"""A logged run as the turns that a rule would have seen."""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from tokentax.backtest.folders import folders_of
from tokentax.backtest.spelling import spelling_key
from tokentax.effects import is_wait
from tokentax.engine.shell import command_of
from tokentax.engine.steps import USER, WINDOW, Request, Step, Turn, step_name
from tokentax.table.records import HARMLESS, Action, Run

ActionPlace = tuple[int, int]
"""A call's position in its run, and an action's position in that call."""


class LoggedCall(Struct, frozen=True, gc=False):
    """What one call adds to the history."""

    opens_context: bool
    turns_before: list[Turn]
    """The turns between the previous call's results and this call: the user's, and the runtime's."""
    turn: Turn
    """Its actions, which may be none."""


class Timeline:
    """A run's actions as steps, with the turns between its calls. A call is named by its position in the run."""

    def __init__(self, run: Run, legacy_naming: bool = False) -> None:
        self.run = run
        self.legacy_naming = legacy_naming
        self.steps = [self._steps_of(call.actions) for call in run.calls]
        """For each call, its actions as a rule sees them."""
        self.calls = [self._logged_call(call) for call in range(len(run.calls))]
        self._keys: dict[ActionPlace, str] = {}
        self._spelling_keys: dict[tuple[str, str | None], str] = {}

    @cached_property
    def folders(self) -> list[str | None]:
        """For each call, the folder that the shell is in, if that is known."""
        return folders_of(self.run)

    def key_at(self, place: ActionPlace) -> str:
        """Return text that is equal for the actions that ask for the same thing, however they spell it."""
        if place not in self._keys:
            self._keys[place] = self._key(self.step_at(place), place[0])
        return self._keys[place]

    def action_at(self, place: ActionPlace) -> Action:
        call, position = place
        return self.run.calls[call].actions[position]

    def step_at(self, place: ActionPlace) -> Step:
        call, position = place
        return self.steps[call][position]

    def opens_context(self, call: int) -> bool:
        """Return True for the first call, one after a reset, and the position past the last call."""
        return call in (0, len(self.steps)) or self.run.calls[call].reset is not None

    def turns_before(self, call: int) -> list[Turn]:
        return self.calls[call].turns_before

    def histories(self) -> Iterator[tuple[int, list[Turn]]]:
        """Yield each call that follows something new, with the logged history up to it."""
        history: list[Turn] = []
        for call, logged in enumerate(self.calls):
            if logged.opens_context:
                history = []
            history += logged.turns_before
            if logged.turns_before or self.steps[call - 1]:
                yield call, history[-WINDOW:]
            if logged.turn.steps:
                history.append(logged.turn)

    def find_in_call(self, request: Request, call: int) -> ActionPlace | None:
        """Return where a call first makes this request, if it does."""
        for position, step in enumerate(self.steps[call]):
            if step.tool == request.tool and self.key_at((call, position)) == self._request_key(request, call):
                return call, position
        return None

    def find_while_fresh(
        self, request: Request, start: int, done: Container[ActionPlace] = ()
    ) -> Iterator[ActionPlace]:
        """Yield where the model makes this request, from call `start` on, while a result fetched now would stay fresh.

        Actions in `done` have already been made by rules, so they neither count nor make anything stale.
        """
        is_shell = command_of(request.tool, request.args) is not None
        key = self._request_key(request, start)
        for call in range(start, min(start + WINDOW, self._end_of_search(key))):
            if call > start and self.calls[call].opens_context:
                return
            for position, action in enumerate(self.run.calls[call].actions):
                if (call, position) in done:
                    continue
                same_tool = action.tool == request.tool
                if same_tool and self.key_at((call, position)) == key:
                    yield call, position
                if same_tool and action.effect == "unknown" and may_be_read(action):
                    continue  # To fetch a tool ahead is to take it for a read.
                if makes_stale(action, is_shell):
                    return

    def _end_of_search(self, key: str) -> int:
        """Return a call from which on no action has this key."""
        return len(self.steps)

    def _request_key(self, request: Request, call: int) -> str:
        """Return what `_key` does. Rules ask for the same commands again and again."""
        if command_of(request.tool, request.args) is None:
            return request.key
        spelling = (request.key, self.folders[call])
        if spelling not in self._spelling_keys:
            self._spelling_keys[spelling] = self._key(request, call)
        return self._spelling_keys[spelling]

    def _key(self, request: Request | Step, call: int) -> str:
        if command_of(request.tool, request.args) is None:
            return request.key
        return spelling_key(request.tool, request.args, self.folders[call])

    def _steps_of(self, actions: Iterable[Action]) -> list[Step]:
        steps = [action.step() for action in actions]
        if self.legacy_naming:
            for step in steps:
                step.legacy_naming = True
                step.name = step_name(step.tool, step.args, legacy_naming=True)
        return steps

    def _logged_call(self, call: int) -> LoggedCall:
        logged = self.run.calls[call]
        turns = []
        if call > 0 and logged.reset:
            turns.append(Turn([]))  # Stands for what was compacted, so that this is not the start of the run.
        if logged.user_text is not None or self.opens_context(call):
            turns.append(Turn([Step(USER, {}, logged.user_text or "")]))
        for actions in logged.rule_turns:
            turns.append(Turn(self._steps_of(actions), by_rule=True))
        return LoggedCall(self.opens_context(call), turns, Turn(self.steps[call]))


def may_be_read(action: Action) -> bool:
    """Return whether an action is a read, or a call of a tool whose effect only its owner can tell."""
    if action.effect == "unknown":
        return command_of(action.tool, action.args) is None and not is_wait(action.name)
    return action.effect == "read"


def makes_stale(action: Action, read_is_shell: bool = False) -> bool:
    """Return whether a read gives something else after this action.

    The model waits in order to see something new, and a command may look at what a build or a test run leaves behind.
    """
    if action.effect not in HARMLESS or is_wait(action.name):
        return True
    return read_is_shell and action.effect == "safe" and action.name.startswith("$ ")
