import re

import pytest

from tests.report.html.pages import analyzer_of_runs, call_of, run_of
from tests.synthetic import analyzer_of, build_and_test, scripts_of
from tokentax.report.html import layout
from tokentax.report.html.context import PageContext
from tokentax.report.html.graph import graph_of


@pytest.fixture
def builds(tmp_path):
    return PageContext(analyzer_of(tmp_path, scripts_of(build_and_test)), content=True)


@pytest.fixture
def sprawl(tmp_path):
    """Sixty tools, of which the later cost more, each followed by many others."""
    picks = [step * stride % 60 for stride in (1, 7, 11, 13, 59) for step in range(60)]
    calls = [call_of(f"tool_{pick}", 1000 + pick, ("read", "write")[pick % 2]) for pick in picks]
    return PageContext(analyzer_of_runs(tmp_path, [run_of("a", calls)]), content=True)


def first_graph(context):
    return graph_of(context.analyzer.agents[0].agent, context)


def test_an_edge_is_the_calls_between_two_steps(builds):
    graph = first_graph(builds)
    edges = {(edge.source.name, edge.target.name): edge for edge in graph.edges}
    assert [node.name for node in graph.nodes] == ["Prompt", "$ make build", "$ make test", "$ grep", "Reply"]
    assert {pair: (edge.tally.calls, edge.tally.removable_calls) for pair, edge in edges.items()} == {
        ("Prompt", "$ make build"): (20, 0),
        ("$ make build", "$ make test"): (14, 14),
        ("$ make build", "$ grep"): (6, 0),
        ("$ make test", "Reply"): (14, 0),
        ("$ grep", "Reply"): (6, 0),
    }
    removable = edges["$ make build", "$ make test"]
    assert (removable.tally.amount, removable.example.call) == (pytest.approx(14 * 0.00516), 2)


def test_small_steps_fold_by_effect_and_lose_no_calls(sprawl):
    graph = first_graph(sprawl)
    named = {f"tool_{number}" for number in range(52, 60)}
    assert {node.name for node in graph.nodes} == {"Prompt", "26 other reads", "26 other writes", *named}
    assert sum(tally.calls for tally in graph.nodes.values()) == graph.total.calls == 300
    assert {edge.source for edge in graph.edges} == set(graph.nodes)


def test_arcs_stay_beside_the_boxes_and_dearer_is_wider(sprawl):
    drawing = layout.draw(first_graph(sprawl))
    strokes = [arrow.stroke for arrow in drawing.arrows]
    assert strokes == sorted(strokes, reverse=True)
    assert strokes[0] > 3 * strokes[-1]
    for path in (arrow.path for arrow in drawing.arrows if "C" in arrow.path):
        start, *controls, end = (abs(float(x) - layout.WIDTH / 2) for x in re.findall(r"-?[\d.]+", path)[::2])
        assert min(start, *controls, end) >= layout.BOX_WIDTH / 2
        assert (start + 3 * sum(controls) + end) / 8 < layout.WIDTH / 2  # The middle of a Bézier curve.
