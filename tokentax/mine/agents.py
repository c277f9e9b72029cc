"""Sort runs into agents: one harness with much the same system prompt or tools, and subagents apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

from tokentax.prices import Bill
from tokentax.table.growth import opening_tokens
from tokentax.table.records import Run

_MIN_OVERLAP = 0.6
"""The share of their tools, or of their prompts' word pairs, that two groups must have in common to be alike."""
_MIN_GROUP_SIZE = 5
"""A group with fewer runs or tasks joins one that has the same tools: its prompt probably just quotes its task."""
_MAX_GROUPS_COMPARED = 200
_MIN_SPLIT_RUNS = 20
"""A split that rests on behaviour alone must leave this many runs on each side."""
_OPENING_GAP_RATIO = 1.25
_OPENING_GAP_TOKENS = 200


@dataclass
class Agent:
    """The runs that are mined together."""

    name: str
    runs: list[Run]


@dataclass(eq=False)
class _Group:
    word_pairs: frozenset[tuple[str, str]]
    tools: frozenset[str]
    runs: list[Run]


def find_agents(runs: Sequence[Run], tasks: dict[str, str], bill: Bill) -> list[Agent]:
    """Return the agents, dearest first, each with its runs in the given order."""
    families: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        family = f"{run.harness} subagent" if run.parent_id else run.harness
        families[family].append(run)
    order = {run.id: number for number, run in enumerate(runs)}

    def dearest_first(group: list[Run]) -> tuple[float, int, str]:
        return -_cost(group, bill), -len(group), min(run.id for run in group)

    agents = []
    for family, members in sorted(families.items()):
        groups = _group_family(members, tasks)
        for number, group in enumerate(sorted(groups, key=dearest_first), 1):
            name = family if len(groups) == 1 else f"{family} {number}"
            agents.append(Agent(name, sorted(group, key=lambda run: order[run.id])))
    return sorted(agents, key=lambda agent: -_cost(agent.runs, bill))


def _cost(runs: list[Run], bill: Bill) -> float:
    """Return what the runs' calls cost, without side calls."""
    calls = chain.from_iterable(run.calls for run in runs)
    return sum(map(bill.usd, calls))


def _group_family(runs: list[Run], tasks: dict[str, str]) -> list[list[Run]]:
    """Group runs by their setup where the log shows it, and else by how they behave."""
    with_setup = []
    without_setup = []
    for run in runs:
        if run.system or run.tools_in_prompt():
            with_setup.append(run)
        else:
            without_setup.append(run)
    groups = _group_by_setup(with_setup, tasks)
    for same_tools in _group_by_tools_used(without_setup):
        for side in _split_by_driving_tool(same_tools):
            groups += _split_by_opening_size(side)
    return groups


def _group_by_setup(runs: list[Run], tasks: dict[str, str]) -> list[list[Run]]:
    """Group runs by their system prompt and the tools on offer."""
    identical: dict[tuple[str, tuple[str, ...]], list[Run]] = defaultdict(list)
    for run in runs:
        tool_names = sorted(tool.name for tool in run.tools_in_prompt())
        identical[run.system, tuple(tool_names)].append(run)
    groups = []
    for (system, tools), members in sorted(identical.items(), key=lambda item: (-len(item[1]), item[0])):
        groups.append(_Group(_word_pairs(system), frozenset(tools), members))
    groups = _join(groups, _has_same_setup)
    groups.sort(key=lambda group: -len(group.runs))

    with_few_tasks = set()
    for group in groups:
        if len({tasks[run.id] for run in group.runs}) < _MIN_GROUP_SIZE:
            with_few_tasks.add(group)
        if not group.tools:
            group.tools = frozenset().union(*map(_tools_used, group.runs))

    def is_fragment_of(group: _Group, other: _Group) -> bool:
        # Many tries of one task do not join an established agent, since they may be a job of their own.
        small = len(group.runs) < _MIN_GROUP_SIZE or (group in with_few_tasks and other in with_few_tasks)
        return small and _are_alike(group.tools, other.tools)

    return [group.runs for group in _join(groups, is_fragment_of)]


def _word_pairs(text: str) -> frozenset[tuple[str, str]]:
    words = re.findall(r"[^\W\d_]+", text.lower())
    return frozenset(zip(words, words[1:] + words[:1], strict=True))


def _has_same_setup(group: _Group, other: _Group) -> bool:
    if group.tools and other.tools and not _are_alike(group.tools, other.tools):
        return False
    return _are_alike(group.word_pairs, other.word_pairs)


def _are_alike(one: frozenset[object], other: frozenset[object]) -> bool:
    if not one and not other:
        return True
    return len(one & other) / len(one | other) >= _MIN_OVERLAP


def _join(groups: list[_Group], belongs: Callable[[_Group, _Group], bool]) -> list[_Group]:
    """Add each group to the first earlier one that it belongs with, and return those that are left."""
    kept: list[_Group] = []
    for group in groups:
        for earlier in kept[:_MAX_GROUPS_COMPARED]:
            if belongs(group, earlier):
                earlier.runs += group.runs
                break
        else:
            kept.append(group)
    return kept


def tools_called(runs: Sequence[Run]) -> set[str]:
    """Return the tools that the model or deployed rules called in these runs' conversations."""
    tools = set()
    for run in runs:
        for call in run.calls:
            for action in (*call.rule_actions(), *call.actions):
                tools.add(action.tool)
    return tools


def _tools_used(run: Run) -> list[str]:
    """Return the tool of each of the run's actions, in order."""
    tools = []
    for call in run.calls:
        for action in call.actions:
            tools.append(action.tool)
    return tools


def _group_by_tools_used(runs: list[Run]) -> list[list[Run]]:
    """Group the runs that share a tool, directly or through other runs. Small groups join the largest."""
    tools_of = {run.id: frozenset(_tools_used(run)) for run in runs}
    clusters: list[frozenset[str]] = []
    for tools in dict.fromkeys(tools_of.values()):
        if tools:
            touching = [cluster for cluster in clusters if cluster & tools]
            clusters = [cluster for cluster in clusters if not cluster & tools]
            clusters.append(tools.union(*touching))

    cluster_of_tool: dict[str, str] = {}
    for cluster in clusters:
        cluster_of_tool.update(dict.fromkeys(cluster, min(cluster)))
    cluster_of_run = {run_id: cluster_of_tool[min(tools)] for run_id, tools in tools_of.items() if tools}
    sizes = Counter(cluster_of_run.values())
    largest = min(sizes, key=lambda name: (-sizes[name], name), default="")

    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        name = cluster_of_run.get(run.id, largest)
        if sizes[name] < _MIN_GROUP_SIZE:
            name = largest
        groups[name].append(run)
    return list(groups.values())


def _split_by_driving_tool(runs: list[Run]) -> list[list[Run]]:
    """Split off the runs that one tool drives, if plenty of others never touch it."""
    tools_of = {run: _tools_used(run) for run in runs}
    first_tools = Counter(tools[0] for tools in tools_of.values() if tools)
    for tool, _ in first_tools.most_common(3):
        users = []
        others = []
        for run, tools in tools_of.items():
            if tool in tools:
                users.append(run)
            else:
                others.append(run)
        if min(len(users), len(others)) < _MIN_SPLIT_RUNS:
            continue
        if _drives(tool, [tools_of[run] for run in users]):
            return [users, others]
    return [runs]


def _drives(tool: str, tools_by_run: list[list[str]]) -> bool:
    """Return whether a tool opens nearly all of these runs, is used three times a run, and is a quarter of all use."""
    opened = uses = actions = 0
    for tools in tools_by_run:
        if tools[0] == tool:
            opened += 1
        uses += tools.count(tool)
        actions += len(tools)
    runs = len(tools_by_run)
    return opened >= 0.95 * runs and uses >= 3 * runs and uses >= actions / 4


def _split_by_opening_size(runs: list[Run]) -> list[list[Run]]:
    """Split at wide gaps in the size of the first prompt, where each side has plenty of runs."""
    ranked = sorted(runs, key=opening_tokens)
    parts: list[list[Run]] = [[]]
    for number, run in enumerate(ranked):
        below = parts[-1]
        if min(len(below), len(ranked) - number) >= _MIN_SPLIT_RUNS:
            gap_end = _OPENING_GAP_RATIO * opening_tokens(below[-1]) + _OPENING_GAP_TOKENS
            if opening_tokens(run) > gap_end:
                parts.append([])
        parts[-1].append(run)
    return parts
