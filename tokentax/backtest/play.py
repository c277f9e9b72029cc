"""Run the matcher over a logged run, as if the rules had been deployed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tokentax.backtest.timeline import ActionPlace, Timeline, may_be_read
from tokentax.engine.rules import Match, Matcher
from tokentax.engine.steps import History, Request, Step, Turn
from tokentax.table.records import HARMLESS, Call, Run

ActsOn = Callable[[Match, History, Run, Call], bool]
"""Whether a target would make a matched call, just before this logged call."""


@dataclass(slots=True)
class Fetch:
    """One tool call that a rule made."""

    match: Match
    name: str
    """The trigger name of the step that it made."""
    at: int
    """It was made before this call."""
    turn: int
    """Calls that rules made together share this number."""
    place: ActionPlace | None
    """The logged action that it stands in for. None if the model never asked for it in time."""
    hit: bool
    """A prefetch was used; any other action was the model's next."""
    removes: int | None = None
    """The call that is gone because this was the last of its actions to be covered."""
    assumed: bool = False
    """Its trigger was a call that the model never made, so it fires only if that call succeeds."""


@dataclass(slots=True)
class Played:
    """A run, and the tool calls that rules would have made in it."""

    run: Run
    fetches: list[Fetch]

    @property
    def removed(self) -> dict[int, Fetch]:
        """By the position of each removed call, the fetch that removed it."""
        return {fetch.removes: fetch for fetch in self.fetches if fetch.removes is not None}


def play(timeline: Timeline, matcher: Matcher, acts_on: ActsOn | None = None) -> Played:
    """Return what rules would have done in a run.

    The matcher is shown only what has happened by then. The log's future decides only what each action was worth.
    """
    return _Player(timeline, matcher, acts_on).play()


class _Player:
    """The state of one play of one run."""

    def __init__(self, timeline: Timeline, matcher: Matcher, acts_on: ActsOn | None) -> None:
        self.timeline = timeline
        self.matcher = matcher
        self.acts_on = acts_on
        self.fetches: list[Fetch] = []
        self.rule_turns = 0
        self.done: set[ActionPlace] = set()
        """The logged actions that rules have made."""
        self.made_in: dict[int, int] = {}
        """How many of those each call has."""
        self.logged_call: dict[Step, int] = {}
        """For each of those, the call that made it in the log."""
        self.unseen: set[Step] = set()
        """Actions whose results the log does not show. What they set off is charged and never credited."""

    def play(self) -> Played:
        history: list[Turn] = []
        model_steps: Sequence[Step] = ()
        for call, logged in enumerate(self.timeline.calls):
            if logged.opens_context:
                history = []
            history += logged.turns_before
            if model_steps or logged.turns_before:
                while self.matcher.awaits(history[-1]) and (matches := self._match(history, call)):
                    history.append(self._take_turn(matches, call))
            turn = logged.turn
            if call in self.made_in:
                turn = Turn([step for step in turn.steps if step not in self.logged_call])
            model_steps = turn.steps
            if model_steps:
                history.append(turn)
        return Played(self.timeline.run, self.fetches)

    def _match(self, history: History, at: int) -> list[Match]:
        """Return the calls that the target would make before call `at`."""
        matches = self.matcher.match(history)
        if self.acts_on is None:
            return matches
        call = self.timeline.run.calls[at]
        return [match for match in matches if self.acts_on(match, history, self.timeline.run, call)]

    def _take_turn(self, matches: list[Match], at: int) -> Turn:
        """Make the matched calls together, before call `at`."""
        self.rule_turns += 1
        due = self._next_due_call(at)
        steps = []
        for match in matches:
            place = self._find_logged(match, at, due)
            if place is None:
                steps.append(self._make_unwanted(match, at))
            else:
                steps.append(self._make_logged(match, at, due, place))
        return Turn(steps, by_rule=True)

    def _is_removable(self, call: int) -> bool:
        """Return whether rules have made all of a call's actions.

        Somebody has to read the results, so the last call of a context stays.
        """
        return self.made_in.get(call) == len(self.timeline.steps[call]) and not self.timeline.opens_context(call + 1)

    def _next_due_call(self, call: int) -> int:
        """Return the first call from here on that is still the model's to make, or that waits for the user."""
        while self._is_removable(call) and not self.timeline.turns_before(call + 1):
            call += 1
        return call

    def _find_logged(self, match: Match, at: int, due: int) -> ActionPlace | None:
        """Return the logged action that a rule's call stands in for, if there is one."""
        if match.trigger in self.unseen:
            return None
        place = next(self.timeline.find_while_fresh(match.request, at, self.done), None)
        if place is None:
            return None
        action = self.timeline.action_at(place)
        is_read = may_be_read(action) if match.link.prefetch else action.effect == "read"
        if place[0] > due and not is_read:
            return None  # Only a read can be made ahead of its turn.
        if match.rule.effect in HARMLESS and action.effect not in HARMLESS:
            return None  # It was accepted as harmless, so it gets no credit for anything else.
        return place

    def _make_unwanted(self, match: Match, at: int) -> Step:
        """Record a call that the model never made, and return it with an empty result."""
        step = self._new_step(match.request, "")
        self.unseen.add(step)
        assumed = match.trigger in self.unseen
        self.fetches.append(Fetch(match, step.name, at, self.rule_turns, None, hit=False, assumed=assumed))
        return step

    def _make_logged(self, match: Match, at: int, due: int, place: ActionPlace) -> Step:
        """Record a call that stands in for a logged action, and return it with the logged result."""
        call = place[0]
        step = self.timeline.step_at(place)
        self.done.add(place)
        self.made_in[call] = self.made_in.get(call, 0) + 1
        self.logged_call[step] = call
        if step.key != match.request.key:  # The history gets the rule's spelling, as it will once deployed.
            logged = self.timeline.action_at(place)
            step = self._new_step(match.request, logged.result, logged.failed, logged.exit_code)
            self.logged_call[step] = call
        after_trigger = self.logged_call.get(match.trigger, -1) + 1
        hit = match.link.prefetch or call <= max(due, after_trigger)
        removes = call if self._is_removable(call) else None
        self.fetches.append(Fetch(match, step.name, at, self.rule_turns, place, hit, removes))
        return step

    def _new_step(self, request: Request, output: str | None, failed: bool = False, code: int | None = None) -> Step:
        step = Step(request.tool, request.args, output, failed, code)
        step.key = request.key
        step.legacy_naming = self.timeline.legacy_naming
        return step
