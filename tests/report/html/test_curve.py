from msgspec.structs import replace

from tests.report.html.pages import html_of
from tests.report.plans import CURVE, plan_for
from tests.synthetic import analyzer_of, build_and_test, scripts_of
from tokentax.report.html.curve import chart_of


def test_the_curve_worked_out_on_paper():
    # The top is 1.3 × $0.40, rounded up to $0.60 in steps of $0.20. From 20k to 320k are four doublings.
    chart = chart_of(CURVE)
    assert [y for y, _ in chart.levels] == [100, 66.67, 33.33, 0]
    assert chart.logged_y == 33.33
    assert chart.line == "0,-233.33 25,41.67 50,58.33 100,33.33"
    assert chart.band == "0,-566.67 25,25 50,50 100,33.33 100,33.33 50,66.67 25,50 0,-66.67"
    assert (chart.chosen.x, chart.chosen.y, len(chart.marks)) == (50, 58.33, 3)


def test_one_point_is_no_curve():
    assert chart_of(replace(CURVE, points=CURVE.points[:1])) is None


def test_the_page_leads_with_the_plan_and_no_content_blanks_its_quotations(tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(build_and_test))
    analyzer.plan = replace(plan_for(analyzer), notes=("It left `canary` alone.",))
    full, bare = (html_of(analyzer, content=content).split('<section id="rules">')[0] for content in (True, False))
    for part in ('<p class="figure saving">$0.210', "model_auto_compact_token_limit = 80000", "80k: $0.250"):
        assert part in full
        assert part in bare
    for quoted in ("canary", "make test"):
        assert quoted in full
        assert quoted not in bare
