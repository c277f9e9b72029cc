"""Place a call graph: the nodes in one column and the edges as arcs beside it, so that no edge crosses a node."""

from collections import defaultdict
from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from tokentax.report.html.graph import Edge, Graph, GraphNode
from tokentax.report.html.wrapping import wrapped

_LINE_HEIGHT = 16
_BOX_PADDING = 10
_GAP = 24
_GAP_FOR_LOOP = 38
_LOOP_RADIUS = 13
_MARGIN = 8


class Size(NamedTuple):
    """The measures of a picture, in pixels. The style sheet shows the size that fits, so text is never shrunk."""

    name: str
    width: int
    box_width: int
    columns: int
    """The characters on one line of a box."""
    max_stroke: int


_SIZES = (Size("wide", 560, 268, 31, 10), Size("narrow", 328, 184, 22, 7))


class Box(NamedTuple):
    """A node in its place."""

    node: GraphNode
    calls: int
    lines: list[str]
    """The whole of its name."""
    x: float
    y: float
    height: float

    @property
    def bottom(self) -> float:
        return self.y + self.height


class Arrow(NamedTuple):
    """An edge as SVG."""

    edge: Edge
    path: str
    head: str
    """The corners of the arrowhead."""
    stroke: float
    removable_stroke: float


class Picture(NamedTuple):
    """A graph, laid out at one size."""

    size: Size
    boxes: list[Box]
    arrows: list[Arrow]
    """Dearest first."""
    height: float


class Drawing(NamedTuple):
    """A graph and its picture at each size."""

    graph: Graph
    pictures: list[Picture]


_EdgeRows = tuple[int, int]
"""The rows that an edge leaves and enters."""


def draw(graph: Graph) -> Drawing:
    """Lay out a graph for a desktop and for a phone."""
    return Drawing(graph, [_picture(graph, size) for size in _SIZES])


def _picture(graph: Graph, size: Size) -> Picture:
    """Join a box to itself by a loop, to its neighbours by straight arrows, and to all others by arcs."""
    boxes = _boxes(graph, size)
    rows = {node: row for row, node in enumerate(graph.nodes)}
    spans = [(rows[edge.source], rows[edge.target]) for edge in graph.edges]
    sides = _sides([span for span in spans if abs(span[0] - span[1]) > 1])
    ports = _ports(sides, boxes)
    dearest = max((edge.tally.amount for edge in graph.edges), default=0.0) or 1.0
    arrows = []
    for edge, span in zip(graph.edges, spans, strict=True):
        tally = edge.tally
        stroke = _stroke(tally.amount / dearest, size)
        if edge.source == edge.target:
            path, head = _loop(boxes[span[0]], stroke, size)
        elif span in sides:
            path, head = _arc(span, sides[span], ports, stroke, len(rows), size)
        else:
            path, head = _straight(span, spans, boxes, stroke, size)
        removable_stroke = 0.0
        if tally.removable_calls:
            removable_stroke = max(2.0, _stroke(tally.removable_amount / dearest, size))
        arrows.append(Arrow(edge, path, head, stroke, removable_stroke))
    return Picture(size, boxes, arrows, boxes[-1].bottom + _MARGIN)


def _boxes(graph: Graph, size: Size) -> list[Box]:
    """Stack the nodes. Each has the lines of its name and one for its calls, and room above for its loop."""
    looped = {edge.source for edge in graph.edges if edge.source == edge.target}
    left = (size.width - size.box_width) / 2
    boxes: list[Box] = []
    for node, calls in graph.nodes.items():
        lines = wrapped(node.name, size.columns)
        gap = _GAP_FOR_LOOP if node in looped else _GAP
        top = boxes[-1].bottom + gap if boxes else _MARGIN
        boxes.append(Box(node, calls, lines, left, top, _BOX_PADDING + _LINE_HEIGHT * (len(lines) + 1)))
    return boxes


def _stroke(share: float, size: Size) -> float:
    return round(1 + (size.max_stroke - 1) * share, 1)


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


def _ports(sides: dict[_EdgeRows, int], boxes: Sequence[Box]) -> dict[tuple[_EdgeRows, int], float]:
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
            ports[span, end] = boxes[row].y + boxes[row].height * (place + 0.5) / len(group)
    return ports


def _arc(
    span: _EdgeRows, side: int, ports: dict[tuple[_EdgeRows, int], float], stroke: float, rows: int, size: Size
) -> tuple[str, str]:
    """Return the path and the head of an arrow that curves beside the column."""
    x, leaves, enters = (size.width + side * size.box_width) / 2, ports[span, 0], ports[span, 1]
    room = (size.width - size.box_width) / 2 - size.max_stroke
    furthest = room / 0.75  # A Bézier curve goes three quarters of the way to its control points.
    reach = sqrt((abs(span[0] - span[1]) - 1) / max(rows - 2, 6))
    bulge = x + side * furthest * (0.2 + 0.8 * reach)
    length, half = _head_size(stroke)
    neck = x + side * length
    path = f"M{x:g} {leaves:.1f}C{bulge:.1f} {leaves:.1f} {bulge:.1f} {enters:.1f} {neck:.1f} {enters:.1f}"
    return path, _polygon((x, enters), (neck, enters - half), (neck, enters + half))


def _straight(
    span: _EdgeRows, spans: Sequence[_EdgeRows], boxes: Sequence[Box], stroke: float, size: Size
) -> tuple[str, str]:
    """Return the path and the head of an arrow between neighbouring rows."""
    source, target = span
    direction = target - source
    x = size.width / 2
    if (target, source) in spans:
        x -= 18 * direction  # Leave room for the arrow that comes back.
    if direction > 0:
        leaves, enters = boxes[source].bottom, boxes[target].y
    else:
        leaves, enters = boxes[source].y, boxes[target].bottom
    neck, head = _upright_head(x, enters, direction, stroke)
    return f"M{x:g} {leaves:g}V{neck:.1f}", head


def _loop(box: Box, stroke: float, size: Size) -> tuple[str, str]:
    """Return the path and the head of an arch on top of a box, where no other arrow runs."""
    enters = box.x + size.box_width - 16
    leaves = enters - 2 * _LOOP_RADIUS
    neck, head = _upright_head(enters, box.y, 1, stroke)
    return f"M{leaves:g} {box.y:g}V{neck:.1f}A{_LOOP_RADIUS} {_LOOP_RADIUS} 0 0 1 {enters:g} {neck:.1f}", head


def _upright_head(x: float, tip: float, direction: int, stroke: float) -> tuple[float, str]:
    """Return the height at which a head that points down (1) or up (-1) begins, and its corners."""
    length, half = _head_size(stroke)
    neck = tip - direction * length
    return neck, _polygon((x, tip), (x - half, neck), (x + half, neck))


def _head_size(stroke: float) -> tuple[float, float]:
    return 6 + stroke / 2, 3 + stroke / 2


def _polygon(*corners: tuple[float, float]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
