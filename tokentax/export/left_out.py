"""The moments of logged runs at which the runtime would ask the model although a rule matches, and what they cost."""

from collections import defaultdict

from msgspec.structs import replace

from tokentax.analysis.traces import PricedTraces
from tokentax.analysis.verify import Deployment, verify_rules
from tokentax.engine.rules import Match, Matcher
from tokentax.engine.steps import History
from tokentax.export.target import Obstacles, Target
from tokentax.figures import counted, dollars
from tokentax.providers.obstacles import Obstacle, first_in_the_way
from tokentax.replay import Savings
from tokentax.rules.file import RuleFile
from tokentax.table.records import Call, Run


class RuntimeGate:
    """Decides in a back-test as the runtime does live, and remembers which calls it left to the model."""

    def __init__(self, obstacles: Obstacles, file: RuleFile, traces: PricedTraces) -> None:
        self._obstacles = obstacles
        self._matcher = Matcher(stored.rule for stored in file.enabled)
        self._given_model = traces.settings.model or ""
        self.declined: dict[Obstacle, set[Call]] = defaultdict(set)

    def acts_on(self, match: Match, history: History, run: Run, call: Call) -> bool:
        """Return whether the runtime would make a matched call. It makes all the calls of a turn, or none."""
        turn = self._matcher.match(history)
        if match.rule not in self._matcher.rules:  # A rule that is off is played on top of the others.
            turn += Matcher([match.rule]).match(history)
        tools = call.terms.tools if call.terms else None
        obstacles = self._obstacles(run, call, call.model or self._given_model)
        obstacle = first_in_the_way(obstacles, tools, history, turn)
        if obstacle:
            self.declined[obstacle].add(call)
        return obstacle is None


def left_out_notes(target: Target, file: RuleFile, traces: PricedTraces) -> list[str]:
    """Say what the saving of the enabled rules leaves out on these runs, why, and what would unlock it."""
    if target.obstacles is None:
        return []
    file = replace(file, rules=tuple(file.enabled))
    gate = RuntimeGate(target.obstacles, file, traces)
    kept = _savings(file, traces, Deployment(target.forged, acts_on=gate.acts_on))
    if not gate.declined:
        return []
    whole = _savings(file, traces, Deployment(target.forged))
    lost = counted(max(0, whole.calls - kept.calls), "call")
    if whole.usd > kept.usd:
        lost += f" and {dollars(whole.usd - kept.usd)}"
    notes = [f"This leaves out about {lost}, where the runtime asks the model although a rule matches."]
    for obstacle, calls in sorted(gate.declined.items(), key=lambda item: -len(item[1])):
        note = f"In {counted(len(calls), 'request')}, {obstacle.when}."
        if obstacle.remedy:
            note += f" To unlock it, {obstacle.remedy}."
        notes.append(note)
    if not any(call.terms for calls in gate.declined.values() for call in calls):
        notes.append("The log does not hold the requests' options, so the library's defaults are assumed.")
    return notes


def _savings(file: RuleFile, traces: PricedTraces, deployment: Deployment) -> Savings:
    return sum((check.score.savings for check in verify_rules(file, traces, deployment).checks), Savings())
