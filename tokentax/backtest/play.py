"""Run the matcher over a logged run, as if the rules had been deployed."""

from dataclasses import dataclass, field

from tokentax.backtest.timeline import Place, Timeline
from tokentax.engine.rules import Match, Matcher
from tokentax.engine.steps import Step, Turn
from tokentax.table.records import HARMLESS, Run


@dataclass(slots=True)
class Fetch:
    """One tool call that a rule made."""

    match: Match
    name: str
    at: int
    """It was made before this call."""
    turn: int
    """Calls that rules made together share this number."""
    place: Place | None
    """The logged action that it stands in for. None if the model never asked for it in time."""
    hit: bool
    """A prefetch was used; any other action was the model's next."""
    removes: int | None = None
    """The call that is gone because this was the last of its actions to be covered."""
    assumed: bool = False
    """Its trigger was a call that the model never made, so it fires only if that call succeeds."""


@dataclass(slots=True)
class Played:
    run: Run
    fetches: list[Fetch] = field(default_factory=list)

    @property
    def removed(self) -> dict[int, Fetch]:
        return {fetch.removes: fetch for fetch in self.fetches if fetch.removes is not None}


def play(timeline: Timeline, matcher: Matcher) -> Played:
    """The matcher is shown only what has happened by then. The log's future decides only what each action was worth."""
    return _Player(timeline, matcher).play()


class _Player:
    def __init__(self, timeline: Timeline, matcher: Matcher) -> None:
        self.timeline = timeline
        self.matcher = matcher
        self.played = Played(timeline.run)
        self.history: list[Turn] = []
        self.done: set[Place] = set()
        self.fetched_from: dict[Step, int] = {}
        self.unseen: set[Step] = set()
        """Actions whose results the log does not show. What they set off is charged and never credited."""
        self.turns = 0

    def play(self) -> Played:
        timeline = self.timeline
        news = False
        for index, steps in enumerate(timeline.steps):
            if timeline.opens_context(index):
                self.history = []
            self.history += timeline.lead(index)
            if news or timeline.lead(index):
                while matches := self.matcher.match(self.history):
                    self.turns += 1
                    due = self._due(index)
                    self.history.append(Turn([self._make(match, index, due) for match in matches], by_rule=True))
            own = [step for position, step in enumerate(steps) if (index, position) not in self.done]
            news = bool(own)
            if own:
                self.history.append(Turn(own))
        return self.played

    def _covered(self, index: int) -> bool:
        steps = self.timeline.steps[index]
        return bool(steps) and all((index, position) in self.done for position in range(len(steps)))

    def _due(self, index: int) -> int:
        """The first call from here on that is still the model's to make, or that waits for the user."""
        while self._covered(index) and not self.timeline.opens_context(index + 1) and not self.timeline.lead(index + 1):
            index += 1
        return index

    def _make(self, match: Match, at: int, due: int) -> Step:
        """Record one action, and return it with its result where the log shows that."""
        timeline = self.timeline
        assumed = match.trigger in self.unseen
        place = None if assumed else next(timeline.asks(match.request, at, self.done), None)
        effect = timeline.run.calls[place[0]].actions[place[1]].effect if place else "read"
        if place and place[0] > due and effect != "read":
            place = None  # Only a read can be made ahead of its turn.
        if match.rule.effect in HARMLESS and effect not in HARMLESS:
            place = None  # It was accepted as harmless, so it gets no credit for anything else.
        if place is None:
            step = Step(match.request.tool, match.request.args, "")
            self.unseen.add(step)
            step.key = match.request.key
            self.played.fetches.append(Fetch(match, step.name, at, self.turns, None, hit=False, assumed=assumed))
            return step
        index, position = place
        step = timeline.steps[index][position]
        self.done.add(place)
        self.fetched_from[step] = index
        came_next = index <= max(due, self.fetched_from.get(match.trigger, -1) + 1)
        # Somebody has to read the results, so the last call of a context stays.
        removes = index if self._covered(index) and not timeline.opens_context(index + 1) else None
        hit = came_next or match.link.prefetch
        self.played.fetches.append(Fetch(match, step.name, at, self.turns, place, hit, removes))
        return step
