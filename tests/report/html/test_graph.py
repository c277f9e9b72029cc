import re

import pytest

from tests.report.html.pages import analyzer_of_runs, call_of, html_of, run_of
from tests.synthetic import analyzer_of, build_and_test, scripts_of
from tokentax.report.html import layout
from tokentax.report.html.context import PageContext
from tokentax.report.html.graph import graph_of
from tokentax.report.html.wrapping import wrapped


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
    assert sum(graph.nodes.values()) == graph.total.calls == 300
    assert {edge.source for edge in graph.edges} == set(graph.nodes)


def test_arcs_stay_beside_the_boxes_and_dearer_is_wider(sprawl):
    for picture in layout.draw(first_graph(sprawl)).pictures:
        strokes, middle = [arrow.stroke for arrow in picture.arrows], picture.size.width / 2
        assert strokes == sorted(strokes, reverse=True)
        assert strokes[0] > 3 * strokes[-1]
        for path in (arrow.path for arrow in picture.arrows if "C" in arrow.path):
            start, *controls, end = (abs(float(x) - middle) for x in re.findall(r"-?[\d.]+", path)[::2])
            assert min(start, *controls, end) >= picture.size.box_width / 2
            assert (start + 3 * sum(controls) + end) / 8 < middle  # The middle of a Bézier curve.


@pytest.mark.parametrize("width", [360, 1280])
def test_the_thickest_loop_has_a_hole_and_touches_no_other_box(visit, tmp_path, width):
    page = visit(analyzer_of_runs(tmp_path, [run_of("a", [call_of("Edit")] * 50)]))
    page.set_viewport_size({"width": width, "height": 800})
    loop = page.locator(".graph:visible [data-edge='1'] path")
    span = loop.evaluate("path => Math.min(path.getBBox().width, path.getBBox().height)")
    stroke = float(loop.get_attribute("stroke-width"))
    assert span >= 2 * stroke > 10
    prompt = page.locator(".graph:visible .node").first
    bottom = prompt.evaluate("box => box.transform.baseVal[0].matrix.f + box.getBBox().height")
    assert loop.evaluate("path => path.getBBox().y") - stroke / 2 > bottom


def test_a_box_has_no_cost_and_an_arrow_says_whose_cost_it_has(builds):
    page = html_of(builds.analyzer)
    boxes = [re.findall(r">([^<\n]+)</t", box) for box in re.findall(r'<g class="node.*?</g>', page, re.DOTALL)]
    assert boxes[:5] == [
        ["Prompt", "run start or user message"],
        ["$ make build", "20 calls", "unknown"],
        ["$ make test", "14 calls", "safe"],
        ["$ grep", "6 calls", "read"],
        ["Reply", "20 calls"],
    ]
    assert "$0.0722 for 14 model calls between $ make build and $ make test; rules remove 14" in page
    assert "<caption>Cost of the model calls between two steps</caption>" in page


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("mcp__git__list_tags", ["mcp__git__", "list_tags"]),
        ("$ make && git diff", ["$ make && ", "git diff"]),
        ("a_Unbreakable", ["a_Unbreaka", "ble"]),
        ("注文を検索する", ["注文を検索", "する"]),
    ],
)
def test_a_name_breaks_between_its_words_where_it_can(name, lines):
    assert wrapped(name, 10) == lines
