"""Sort runs into agents: one harness with much the same system prompt or tools, and subagents apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tokentax.prices import Bill
from tokentax.table.records import Run
from tokentax.tokens import CHARS_PER_TOKEN

_ALIKE = 0.6
_STANDS_ALONE = 5
"""A group with fewer runs or tasks joins one that has the same tools: its prompt probably just quotes its task."""
_MAX_GROUPS = 200
_OPENING_GAP = 1.25
_PLENTY = 20


@dataclass
class Agent:
    name: str
    runs: list[Run]


@dataclass
class _Group:
    phrases: frozenset[tuple[str, str]]
    tools: frozenset[str]
    runs: list[Run]


def find_agents(runs: Sequence[Run], tasks: dict[str, str], bill: Bill) -> list[Agent]:
    """The agents, dearest first, each with its runs in the given order."""
    families: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        families[run.harness + (" subagent" if run.parent_id else "")].append(run)
    order = {run.id: number for number, run in enumerate(runs)}
    agents = []
    for family, members in sorted(families.items()):
        groups = _by_setup([run for run in members if run.system or run.tools], tasks)
        groups += _by_behaviour([run for run in members if not (run.system or run.tools)])
        groups.sort(key=lambda group: (-_cost(group, bill), -len(group), min(run.id for run in group)))
        for number, group in enumerate(groups, 1):
            name = family if len(groups) == 1 else f"{family} {number}"
            agents.append(Agent(name, sorted(group, key=lambda run: order[run.id])))
    return sorted(agents, key=lambda agent: -_cost(agent.runs, bill))


def _cost(runs: list[Run], bill: Bill) -> float:
    return sum(bill.usd(call) for run in runs for call in run.calls)


def _overlap(one: frozenset[object], other: frozenset[object]) -> float:
    return len(one & other) / len(one | other) if one or other else 1.0


def _by_setup(runs: list[Run], tasks: dict[str, str]) -> list[list[Run]]:
    """Group runs whose logs show the system prompt or the tools on offer."""
    exact: dict[tuple[str, tuple[str, ...]], list[Run]] = defaultdict(list)
    for run in runs:
        exact[run.system, tuple(sorted(tool.name for tool in run.tools))].append(run)
    groups = []
    for (system, tools), members in sorted(exact.items(), key=lambda item: (-len(item[1]), item[0])):
        words = re.findall(r"[^\W\d_]+", system.lower())
        groups.append(_Group(frozenset(zip(words, words[1:] + words[:1], strict=True)), frozenset(tools), members))

    def same_setup(group: _Group, home: _Group) -> bool:
        same_tools = _overlap(group.tools, home.tools) >= _ALIKE or not (group.tools and home.tools)
        return same_tools and _overlap(group.phrases, home.phrases) >= _ALIKE

    def stray(group: _Group, home: _Group) -> bool:
        # Many tries of one task do not join an established agent, since they may be a job of their own.
        lonely = len(group.runs) < _STANDS_ALONE or (id(group) in narrow and id(home) in narrow)
        return lonely and _overlap(group.tools, home.tools) >= _ALIKE

    groups = sorted(_join(groups, same_setup), key=lambda group: -len(group.runs))
    narrow = {id(group) for group in groups if len({tasks[run.id] for run in group.runs}) < _STANDS_ALONE}
    for group in groups:
        group.tools = group.tools or _tools_used(group.runs)
    return [group.runs for group in _join(groups, stray)]


def _join(groups: list[_Group], belongs: Callable[[_Group, _Group], bool]) -> list[_Group]:
    homes: list[_Group] = []
    for group in groups:
        if home := next((home for home in homes[:_MAX_GROUPS] if belongs(group, home)), None):
            home.runs += group.runs
        else:
            homes.append(group)
    return homes


def _tools_used(runs: list[Run]) -> frozenset[str]:
    return frozenset(action.tool for run in runs for call in run.calls for action in call.actions)


def _by_behaviour(runs: list[Run]) -> list[list[Run]]:
    """Where the log shows neither, tell agents apart by the tools that they use and the size of their first prompt."""
    by_tools: dict[frozenset[str], list[Run]] = defaultdict(list)
    for run in runs:
        by_tools[_tools_used([run])].append(run)
    linked: list[frozenset[str]] = []
    for tools in by_tools:
        touching = [other for other in linked if other & tools]
        linked = [other for other in linked if not other & tools] + [tools.union(*touching)] * bool(tools)
    home = {tool: min(tools) for tools in linked for tool in tools}
    homes = {run.id: home[min(tools)] for tools, members in by_tools.items() if tools for run in members}
    sizes = Counter(homes.values())
    largest = min(sizes, key=lambda name: (-sizes[name], name), default="")
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        name = homes.get(run.id, largest)
        groups[name if sizes[name] >= _STANDS_ALONE else largest].append(run)
    return [part for group in groups.values() for side in _by_driver(group) for part in _by_opening(side)]


def _by_driver(runs: list[Run]) -> list[list[Run]]:
    """Split off the runs that one tool drives: it opens them and fills them, and plenty of others never touch it."""
    tools = {run.id: [action.tool for call in run.calls for action in call.actions] for run in runs}
    for driver, opened in Counter(used[0] for used in tools.values() if used).most_common(3):
        users = [used for used in tools.values() if driver in used]
        uses = sum(used.count(driver) for used in users)
        drives = opened >= 0.95 * len(users) and uses >= max(3 * len(users), sum(map(len, users)) / 4)
        if drives and min(len(users), len(runs) - len(users)) >= _PLENTY:
            return [[run for run in runs if (driver in tools[run.id]) == side] for side in (True, False)]
    return [runs]


def _by_opening(runs: list[Run]) -> list[list[Run]]:
    """Split at wide gaps in the first prompt's size, less the user's words, where each side has plenty of runs."""

    def opening(run: Run) -> float:
        return run.calls[0].usage.input_tokens - run.calls[0].user_chars / CHARS_PER_TOKEN if run.calls else 0

    ranked = sorted(runs, key=opening)
    parts: list[list[Run]] = [[]]
    for number, run in enumerate(ranked):
        plenty = min(len(parts[-1]), len(ranked) - number) >= _PLENTY
        if plenty and opening(run) > _OPENING_GAP * opening(parts[-1][-1]) + 200:
            parts.append([])
        parts[-1].append(run)
    return parts
