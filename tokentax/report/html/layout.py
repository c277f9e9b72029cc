"""Place a call graph: the nodes in one column and the edges as arcs beside it, so that no edge crosses a node."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from tokentax.report.html.graph import CallTally, Edge, Graph, GraphNode
from tokentax.report.quoting import clipped

WIDTH = 540
BOX_WIDTH = 236
BOX_HEIGHT = 42
_PITCH = 66
_MARGIN = 8
_MAX_STROKE = 10
_LABEL_CHARS = 27


class Box(NamedTuple):
    """A node in its place."""

    node: GraphNode
    tally: CallTally
    label: str
    x: float
    y: float


class Arrow(NamedTuple):
    """An edge as SVG."""

    edge: Edge
    path: str
    head: str
    """The corners of the arrowhead."""
    stroke: float
    removable_stroke: float


class Drawing(NamedTuple):
    """A graph, laid out."""

    graph: Graph
    boxes: list[Box]
    arrows: list[Arrow]
    """Dearest first."""
    height: float
    width: float = WIDTH
    box_width: float = BOX_WIDTH
    box_height: float = BOX_HEIGHT


_EdgeRows = tuple[int, int]
"""The rows that an edge leaves and enters."""


def draw(graph: Graph) -> Drawing:
    """Lay out a graph. Neighbouring rows are joined by straight arrows, and all others by arcs."""
    rows = {node: row for row, node in enumerate(graph.nodes)}
    left = (WIDTH - BOX_WIDTH) / 2
    boxes = [Box(node, tally, _short(node.name), left, _top(rows[node])) for node, tally in graph.nodes.items()]
    spans = [(rows[edge.source], rows[edge.target]) for edge in graph.edges]
    sides = _sides([span for span in spans if abs(span[0] - span[1]) != 1])
    ports = _ports(sides)
    dearest = max((edge.tally.amount for edge in graph.edges), default=0.0) or 1.0
    arrows = []
    for edge, span in zip(graph.edges, spans, strict=True):
        tally = edge.tally
        stroke = _stroke(tally.amount / dearest)
        if span in sides:
            path, head = _arc(span, sides[span], ports, stroke, len(rows))
        else:
            path, head = _straight(span, spans, stroke)
        removable_stroke = 0.0
        if tally.removable_calls:
            removable_stroke = max(2.0, _stroke(tally.removable_amount / dearest))
        arrows.append(Arrow(edge, path, head, stroke, removable_stroke))
    return Drawing(graph, boxes, arrows, _top(len(rows) - 1) + BOX_HEIGHT + _MARGIN)


def _short(name: str) -> str:
    """Shorten a name to fit its box. An MCP tool's name opens with its server, which is dropped first."""
    if len(name) > _LABEL_CHARS and name.startswith("mcp__"):
        name = "…" + name.split("__", 2)[-1]
    return clipped(name, _LABEL_CHARS)


def _top(row: int) -> float:
    return _MARGIN + row * _PITCH


def _stroke(share: float) -> float:
    return round(1 + (_MAX_STROKE - 1) * share, 1)


def _sides(spans: Sequence[_EdgeRows]) -> dict[_EdgeRows, int]:
    """Put each arc in turn on the side, left (-1) or right (1), where it meets fewer of the arcs before it."""
    sides: dict[_EdgeRows, int] = {}
    for span in spans:
        clutter = {1: 0.0, -1: 0.0}
        for other, side in sides.items():
            clutter[side] += _clutter(span, other)
        sides[span] = min(clutter, key=clutter.__getitem__)
    return sides


def _clutter(one: _EdgeRows, other: _EdgeRows) -> float:
    """Score two arcs on the same side: most if they cross, and less if they share a node."""
    if set(one) & set(other):
        return 0.6
    (_, upper_bottom), (lower_top, lower_bottom) = sorted((sorted(one), sorted(other)))
    if lower_top < upper_bottom < lower_bottom:
        return 1.0
    return 0.0


def _ports(sides: dict[_EdgeRows, int]) -> dict[tuple[_EdgeRows, int], float]:
    """Return the height at which each arc leaves (0) and enters (1). Shorter arcs lie inside longer ones."""
    ends: dict[tuple[int, int], list[tuple[int, int, _EdgeRows, int]]] = defaultdict(list)
    for span, side in sides.items():
        for end in (0, 1):
            row = span[end]
            reach = span[1 - end] - row
            direction = max(-1, min(1, reach))
            ends[row, side].append((direction, -reach, span, end))
    ports = {}
    for (row, _), group in ends.items():
        for place, (_, _, span, end) in enumerate(sorted(group)):
            ports[span, end] = _top(row) + BOX_HEIGHT * (place + 0.5) / len(group)
    return ports


def _arc(
    span: _EdgeRows, side: int, ports: dict[tuple[_EdgeRows, int], float], stroke: float, rows: int
) -> tuple[str, str]:
    """Return the path and the head of an arrow that curves beside the column."""
    x, leaves, enters = (WIDTH + side * BOX_WIDTH) / 2, ports[span, 0], ports[span, 1]
    bulge = x + side * (42 + 150 * sqrt(max(0, abs(span[0] - span[1]) - 1) / max(rows - 2, 6)))
    length, half = _head_size(stroke)
    neck = x + side * length
    path = f"M{x:g} {leaves:.1f}C{bulge:.1f} {leaves:.1f} {bulge:.1f} {enters:.1f} {neck:.1f} {enters:.1f}"
    return path, _polygon((x, enters), (neck, enters - half), (neck, enters + half))


def _straight(span: _EdgeRows, spans: Sequence[_EdgeRows], stroke: float) -> tuple[str, str]:
    """Return the path and the head of an arrow between neighbouring rows."""
    source, target = span
    direction = target - source
    x = WIDTH / 2
    if (target, source) in spans:
        x -= 22 * direction  # Leave room for the arrow that comes back.
    leaves, enters = _top(source), _top(target)
    if direction > 0:
        leaves += BOX_HEIGHT
    else:
        enters += BOX_HEIGHT
    length, half = _head_size(stroke)
    neck = enters - direction * length
    return f"M{x:g} {leaves:g}V{neck:.1f}", _polygon((x, enters), (x - half, neck), (x + half, neck))


def _head_size(stroke: float) -> tuple[float, float]:
    return 6 + stroke / 2, 3 + stroke / 2


def _polygon(*corners: tuple[float, float]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
