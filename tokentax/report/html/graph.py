"""An agent's call graph. A node is a step, and an edge is the model calls that led from one step to the next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tokentax.masking import printable
from tokentax.mine.agents import Agent
from tokentax.report.html.context import Context, Link
from tokentax.table.records import Call, Run

_NAMED_STEPS = 8
_REMOVABLE_STEPS = 4
_EDGES = 16
_REMOVABLE_EDGES = 6
_NAME_CHARS = 80
_FOLDED = {"read": "reads", "safe": "safe steps", "write": "writes", "unknown": "steps"}


class Node(NamedTuple):
    name: str
    effect: str
    """An effect, or `end` for the two ends of a turn."""


PROMPT = Node("Prompt", "end")
REPLY = Node("Reply", "end")


@dataclass
class Tally:
    """A set of model calls."""

    calls: int = 0
    amount: float = 0.0
    removable_calls: int = 0
    removable_amount: float = 0.0
    example: tuple[bool, float, str, int] = (False, -1.0, "", 0)
    """The dearest, or the dearest removable one: whether it is, its amount, its run's id and its index."""

    def add(self, other: "Tally") -> None:
        self.calls += other.calls
        self.amount += other.amount
        self.removable_calls += other.removable_calls
        self.removable_amount += other.removable_amount
        self.example = max(self.example, other.example)


class Edge(NamedTuple):
    source: Node
    target: Node
    tally: Tally
    example: Link


@dataclass
class Graph:
    agent: str
    runs: int
    nodes: dict[Node, Tally]
    """From top to bottom, each with the calls that chose it."""
    edges: list[Edge]
    """Dearest first."""
    total: Tally = field(default_factory=Tally)


_Edges = dict[tuple[Node, Node], Tally]


def graph_of(agent: Agent, context: Context) -> Graph:
    every: _Edges = defaultdict(Tally)
    for run in agent.runs:
        for pair, tally in _calls(run, context):
            every[pair].add(tally)
    folded = _fold(every)
    edges = [_edge(pair, folded[pair], context) for pair in _drawn(folded)]
    chosen = _by_target(folded)
    graph = Graph(
        printable(agent.name, _NAME_CHARS), len(agent.runs), {node: chosen[node] for node in _in_order(edges)}, edges
    )
    for tally in folded.values():
        graph.total.add(tally)
    return graph


def _calls(run: Run, context: Context) -> Iterator[tuple[tuple[Node, Node], Tally]]:
    removed, source = context.removed(run), PROMPT
    for index, call in enumerate(run.calls):
        if call.user_text is not None or call.reset or source == REPLY:
            source = PROMPT
        target, amount, gone = _chosen(call, context), context.amount(call), index in removed
        yield (source, target), Tally(1, amount, gone, amount * gone, (gone, amount, run.id, index))
        source = target


def _chosen(call: Call, context: Context) -> Node:
    """A call with several actions goes by its first."""
    return Node(context.quoter.step(call.actions[0]), call.actions[0].effect) if call.actions else REPLY


def _by_target(edges: _Edges) -> dict[Node, Tally]:
    tallies: dict[Node, Tally] = defaultdict(Tally)
    for (_, target), tally in edges.items():
        tallies[target].add(tally)
    return tallies


def _fold(edges: _Edges) -> _Edges:
    """The dearest and the most removable steps keep their names, now masked. The rest share a node for each effect."""
    tallies = _by_target(edges)
    steps = sorted((node for node in tallies if node != REPLY), key=lambda node: (-tallies[node].amount, node))
    removable = sorted(steps, key=lambda node: -tallies[node].removable_amount)[:_REMOVABLE_STEPS]
    named = {*steps[:_NAMED_STEPS], *(node for node in removable if tallies[node].removable_calls)}
    small = Counter(node.effect for node in steps if node not in named)
    names = {PROMPT: PROMPT, REPLY: REPLY}
    for node in steps:
        alone = node in named or small[node.effect] == 1
        name = printable(node.name, _NAME_CHARS) if alone else f"{small[node.effect]:,} other {_FOLDED[node.effect]}"
        names[node] = Node(name, node.effect)
    folded: _Edges = defaultdict(Tally)
    for (source, target), tally in edges.items():
        folded[names[source], names[target]].add(tally)
    return folded


def _drawn(edges: _Edges) -> list[tuple[Node, Node]]:
    """The dearest edges, the most removable ones, and a way into and out of every node."""
    ranked = sorted(edges, key=lambda pair: (-edges[pair].amount, pair))
    removable = sorted(ranked, key=lambda pair: -edges[pair].removable_amount)[:_REMOVABLE_EDGES]
    ways = {(end, pair[end]): pair for pair in reversed(ranked) if pair[0] != pair[1] for end in (0, 1)}
    kept = {*ranked[:_EDGES], *ways.values(), *(pair for pair in removable if edges[pair].removable_calls)}
    return [pair for pair in ranked if pair in kept]


def _edge(pair: tuple[Node, Node], tally: Tally, context: Context) -> Edge:
    *_, run_id, index = tally.example
    return Edge(*pair, tally, context.link(context.run(run_id), index))


def _in_order(edges: Sequence[Edge]) -> list[Node]:
    """Follow the busiest edges down from the prompt, so that the common path reads from top to bottom."""
    calls = Counter({(edge.source, edge.target): edge.tally.calls for edge in edges})
    waiting = sorted({node for pair in calls for node in pair} - {PROMPT, REPLY})
    order = [PROMPT]

    def pull(node: Node) -> tuple[int, int]:
        return calls[order[-1], node], sum(calls[above, node] for above in order)

    while waiting:
        order.append(max(waiting, key=pull))
        waiting.remove(order[-1])
    return order + [REPLY] * any(edge.target == REPLY for edge in edges)
