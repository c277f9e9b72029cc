import re

import pytest

from tests.report.html.pages import analyzer_of_runs, call_of, html_of, run_of
from tests.synthetic import analyzer_of, build_and_test, scripts_of
from tokentax.report.html.context import PageContext
from tokentax.report.html.depth import depth_of


@pytest.fixture
def builds(tmp_path):
    return PageContext(analyzer_of(tmp_path, scripts_of(build_and_test)), content=True)


def test_depth_has_each_call_and_the_part_that_rules_remove(builds):
    first, second, third = depth_of(builds).bands
    assert (first.calls, first.mean) == (20, pytest.approx(0.0036))
    assert second.amount == pytest.approx(14 * 0.00516 + 6 * 0.00376)
    assert (first.removable, second.removable, third.removable) == (0, pytest.approx(14 * 0.00516), 0)


def test_one_endless_run_shares_the_last_band(tmp_path):
    runs = [run_of("endless", [call_of(tokens=1)] * 900), run_of("usual", [call_of(tokens=100_000)] * 10)]
    depth = depth_of(PageContext(analyzer_of_runs(tmp_path, runs), content=True))
    assert [band.name for band in depth.bands][-2:] == ["10", "11–900"]
    assert sum(band.calls for band in depth.bands) == 910


def test_a_narrower_last_bin_shows_no_false_fall(tmp_path):
    depth = depth_of(PageContext(analyzer_of_runs(tmp_path, [run_of("a", [call_of()] * 103)]), content=True))
    assert depth.bands[-1].name == "101–103"
    assert [column.amount for column in depth.sums] == pytest.approx([0.005] * 21)


def test_the_chart_names_its_bins_and_scales_a_wider_last_one(tmp_path):
    # Bins of 2 cover the first 42 calls. The other 400 cost a 500th as much each, and 40% of a bin together.
    calls = [call_of(tokens=100_000)] * 42 + [call_of(tokens=200)] * 400
    page = html_of(analyzer_of_runs(tmp_path, [run_of("a", calls)]))
    for text in (">1–2</text>", ">43–442</text>", ">Depth, in bins of 2</text>", "a bin of 400, not 2", "$0.0800, is"):
        assert text in page
    heights = re.findall(r'height="([\d.]+)"', page.split('<svg class="columns"')[2].split("</svg>")[0])
    assert heights == ["150.0"] * 21 + ["0.3"]
