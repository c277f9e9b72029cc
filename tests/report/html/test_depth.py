import pytest

from tests.report.html.pages import analyzer_of_runs, call_of, run_of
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
