"""The page can be read on a phone and on a desktop."""

import pytest
from msgspec.structs import replace

from tests.report.html.legibility import faults, lay_out
from tests.report.html.pages import analyzer_of_runs, call_of, run_of
from tests.report.plans import CURVE, plan_for
from tests.synthetic import analyzer_of, build_and_test, scripts_of
from tokentax.planning.model import Point

WIDTHS = (360, 600, 900, 1120, 1280)
NAMES = ("mcp__github__list_pull_request_review_comments", "$ cargo test && git diff && rg", "W" * 80)


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    """Rules and a plan, with a dear curve of many thresholds whose chosen one lies near the axis."""
    analyzer = analyzer_of(tmp_path_factory.mktemp("planned"), scripts_of(build_and_test))
    sizes = range(50_000, 1_300_000, 50_000)
    points = tuple(Point(size, size / 10, size / 11, size / 9, 1000) for size in sizes)
    dear = replace(CURVE, points=points, logged_usd=125_000.0, chosen_tokens=50_000)
    analyzer.plan = replace(plan_for(analyzer, tool=NAMES[0]), curves=(CURVE, dear))
    return analyzer


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """One run of 1,512 calls to tools with long names, each three times in a row."""
    calls = [call_of(name, 100_000, "unknown") for name in NAMES for _ in range(3)]
    return analyzer_of_runs(tmp_path_factory.mktemp("long"), [run_of("long", calls * 168)])


@pytest.mark.parametrize("analysis", ["planned", "long_run"])
def test_all_text_is_legible_at_every_width(visit, request, analysis):
    page = visit(request.getfixturevalue(analysis))
    for width in WIDTHS:
        lay_out(page, width)
        assert faults(page) == [], f"at {width} px"


def test_one_picture_shows_long_names_whole_at_every_width(visit, long_run):
    page = visit(long_run)
    for width in WIDTHS:
        lay_out(page, width)
        assert page.locator(".graph:visible .name").all_text_contents() == ["Prompt", *NAMES]


def test_the_links_stay_in_view_and_cover_no_heading_on_a_phone(visit, planned):
    page = visit(planned)
    lay_out(page, 360)
    page.get_by_role("link", name="Graph", exact=True).click()
    links = page.locator(".masthead nav").bounding_box()
    assert links["y"] == pytest.approx(0, abs=1)
    assert links["y"] + links["height"] <= page.locator("#graph h2").bounding_box()["y"]


@pytest.mark.parametrize(
    ("markup", "fault"),
    [
        ('<div style="width: 400px; height: 1px"></div>', "the page scrolls 48 px sideways"),
        ('<svg width="100" viewBox="0 0 200 50"><text y="20" font-size="16">a</text></svg>', "'a' is 8.0 px"),
        ('<p style="width: 9px; overflow: hidden">abc</p>', "'abc' is cut"),
        ('<svg><g class="node"><rect width="9" height="30"/><text y="20">abc</text></g></svg>', "'abc' is cut"),
        ('<svg><text y="20">abc</text><text x="9" y="28">def</text></svg>', "'abc' overlaps 'def'"),
    ],
)
def test_each_check_finds_its_fault(browser, markup, fault):
    with browser.new_page() as page:
        page.set_content(f"<!doctype html>{markup}")
        lay_out(page, 360)
        assert faults(page) == [fault]
