"""Build an agent's call graph. A node is a step, and an edge is the model calls that led from one to the next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, TypeVar

from tokentax.advise.pricing import Citation
from tokentax.mine.agents import Agent
from tokentax.report.html.context import CallLink, PageContext
from tokentax.report.quoting import name_text
from tokentax.table.records import Call, Run

_NAMED_STEPS = 8
_REMOVABLE_STEPS = 4
_EDGES = 16
_REMOVABLE_EDGES = 6
_FOLDED = {"read": "reads", "safe": "safe steps", "write": "writes", "unknown": "steps"}


class GraphNode(NamedTuple):
    """A step, a group of small steps, or one end of a turn."""

    name: str
    effect: str
    """An effect, or `end` for the two ends of a turn."""


PROMPT = GraphNode("Prompt", "end")
REPLY = GraphNode("Reply", "end")


@dataclass
class CallTally:
    """A set of model calls."""

    calls: int = 0
    amount: float = 0.0
    removable_calls: int = 0
    removable_amount: float = 0.0
    example: tuple[bool, float, str, int] = (False, -1.0, "", 0)
    """The dearest, or the dearest removable one: whether it is, its amount, its run's id and its index."""

    def add(self, other: "CallTally") -> None:
        self.calls += other.calls
        self.amount += other.amount
        self.removable_calls += other.removable_calls
        self.removable_amount += other.removable_amount
        self.example = max(self.example, other.example)


class Edge(NamedTuple):
    """The model calls that led from one node to another."""

    source: GraphNode
    target: GraphNode
    tally: CallTally
    example: CallLink


@dataclass
class Graph:
    """The part of an agent's call graph that is drawn, and the total of all its calls."""

    agent: str
    runs: int
    nodes: dict[GraphNode, int]
    """From top to bottom, each with the number of calls that chose it."""
    edges: list[Edge]
    """Dearest first."""
    total: CallTally


_NodePair = tuple[GraphNode, GraphNode]
_Edges = dict[_NodePair, CallTally]
_Key = TypeVar("_Key", GraphNode, _NodePair)


def graph_of(agent: Agent, context: PageContext) -> Graph:
    """Return an agent's call graph, cut down to what can be drawn legibly."""
    every: _Edges = defaultdict(CallTally)
    for run in agent.runs:
        for pair, tally in _calls(run, context):
            every[pair].add(tally)
    folded = _fold(every)
    edges = [_edge(pair, folded[pair], context) for pair in _drawn(folded)]
    by_target = _by_target(folded)
    nodes = {node: by_target[node].calls for node in _in_order(edges)}
    total = CallTally()
    for tally in folded.values():
        total.add(tally)
    return Graph(name_text(agent.name), len(agent.runs), nodes, edges, total)


def _calls(run: Run, context: PageContext) -> Iterator[tuple[_NodePair, CallTally]]:
    """Yield each of a run's calls as an edge of its own."""
    removed, source = context.analyzer.removed(run), PROMPT
    for index, call in enumerate(run.calls):
        if call.user_text is not None or call.reset or source == REPLY:
            source = PROMPT
        target, amount, removable = _chosen(call, context), context.amount(call), index in removed
        tally = CallTally(calls=1, amount=amount, example=(removable, amount, run.id, index))
        if removable:
            tally.removable_calls, tally.removable_amount = 1, amount
        yield (source, target), tally
        source = target


def _chosen(call: Call, context: PageContext) -> GraphNode:
    """Return the node that a call chose. A call with several actions goes by its first."""
    if not call.actions:
        return REPLY
    return GraphNode(context.quoter.step(call.actions[0]), call.actions[0].effect)


def _by_target(edges: _Edges) -> dict[GraphNode, CallTally]:
    tallies: dict[GraphNode, CallTally] = defaultdict(CallTally)
    for (_, target), tally in edges.items():
        tallies[target].add(tally)
    return tallies


def _fold(edges: _Edges) -> _Edges:
    """Name, now masked, the steps that the dearest and most removable calls chose. The rest share a node by effect."""
    tallies = _by_target(edges)
    tallies.pop(REPLY, None)
    steps = _dearest_first(tallies)
    named = _most_telling(steps, tallies, _NAMED_STEPS, _REMOVABLE_STEPS)
    small = Counter(node.effect for node in steps if node not in named)
    renamed = {PROMPT: PROMPT, REPLY: REPLY}
    for node in steps:
        if node in named or small[node.effect] == 1:
            renamed[node] = GraphNode(name_text(node.name), node.effect)
        else:
            renamed[node] = GraphNode(f"{small[node.effect]:,} other {_FOLDED[node.effect]}", node.effect)
    folded: _Edges = defaultdict(CallTally)
    for (source, target), tally in edges.items():
        folded[renamed[source], renamed[target]].add(tally)
    return folded


def _drawn(edges: _Edges) -> list[_NodePair]:
    """Return the dearest edges, the most removable ones, and the dearest way into and out of every node."""
    ranked = _dearest_first(edges)
    ways_out: dict[GraphNode, _NodePair] = {}
    ways_in: dict[GraphNode, _NodePair] = {}
    for source, target in ranked:
        if source != target:
            ways_out.setdefault(source, (source, target))
            ways_in.setdefault(target, (source, target))
    kept = _most_telling(ranked, edges, _EDGES, _REMOVABLE_EDGES)
    kept.update(ways_out.values(), ways_in.values())
    return [pair for pair in ranked if pair in kept]


def _dearest_first(tallies: dict[_Key, CallTally]) -> list[_Key]:
    return sorted(tallies, key=lambda key: (-tallies[key].amount, key))


def _most_telling(ranked: list[_Key], tallies: dict[_Key, CallTally], dearest: int, removable: int) -> set[_Key]:
    """Return that many of the dearest nodes or edges, and up to that many of those with the most to remove."""
    kept = set(ranked[:dearest])
    for key in sorted(ranked, key=lambda key: -tallies[key].removable_amount)[:removable]:
        if tallies[key].removable_calls:
            kept.add(key)
    return kept


def _edge(pair: _NodePair, tally: CallTally, context: PageContext) -> Edge:
    *_, run_id, index = tally.example
    return Edge(*pair, tally, context.link(Citation(run_id, index, note="")))


def _in_order(edges: Sequence[Edge]) -> list[GraphNode]:
    """Follow the busiest edges down from the prompt, so that the common path reads from top to bottom."""
    calls = Counter({(edge.source, edge.target): edge.tally.calls for edge in edges})
    waiting = sorted(set(chain.from_iterable(calls)) - {PROMPT, REPLY})
    order = [PROMPT]

    def pull(node: GraphNode) -> tuple[int, int]:
        return calls[order[-1], node], sum(calls[above, node] for above in order)

    while waiting:
        order.append(max(waiting, key=pull))
        waiting.remove(order[-1])
    if any(edge.target == REPLY for edge in edges):
        order.append(REPLY)
    return order
