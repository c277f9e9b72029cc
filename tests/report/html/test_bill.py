"""The flame graph, the days and the splits of the bill."""

import pytest
from playwright.sync_api import expect

from tests.compare.builders import tokentax
from tests.report.html.pages import analyzer_of_runs, call_of, run_of
from tests.synthetic import Script, analyzer_of, build_and_test, scripts_of
from tokentax.profile.groups import Groups
from tokentax.report.build import build_report
from tokentax.report.html.context import PageContext
from tokentax.report.html.days import days_of
from tokentax.report.html.page import page_of

DAY_S = 86_400


@pytest.mark.parametrize("content", [True, False])
def test_every_split_adds_up_to_the_bill(tmp_path, content):
    analyzer = analyzer_of(tmp_path, scripts_of(build_and_test))
    groups = Groups(analyzer.traces, str)
    report = build_report(analyzer, {key: groups.by(key) for key in ("day", "harness")})
    splits = page_of(PageContext(analyzer, content), groups, report, str).bill.splits
    assert len(splits) == 6
    for split in splits:
        # Prompts of 3,000, 4,560 and 6,620 in 14 runs, and of 3,000, 3,160 and 3,320 in 6. Every reply is 60.
        assert sum(bar.amount for bar in split.bars) == pytest.approx((14 * 14_180 + 6 * 9480 + 60 * 600) / 1e6)


def test_days_keep_their_place_in_the_calendar_and_nothing_is_lost(tmp_path):
    times = [0, 20_000 * DAY_S, 20_000 * DAY_S + 5, 20_003 * DAY_S, None]
    analyzer = analyzer_of_runs(tmp_path, [run_of("a", [call_of(time=time) for time in times])])
    chart = days_of(Groups(analyzer.traces, str).by("day"), priced=True)
    assert [(day.name, day.column, day.calls) for day in chart.days] == [("2024-10-04", 0, 2), ("2024-10-07", 3, 1)]
    assert (chart.columns, chart.earlier, chart.undated) == pytest.approx((4, 0.001, 0.001))


def test_the_page_shows_days_and_the_verdicts_of_gates():
    page = tokentax("analyze", "--sample", "--format", "html", "--max-cost-per-run", "0.01").out
    assert "Spending by day" in page and "Gate max-cost-per-run: failed." in page


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    """`big.py` costs $0.012 and `small.py` $0.001, of a bill of $0.0240."""
    script = Script("Go.").call("read_file", {"path": "big.py"}, "x" * 24_000, tokens=6000)
    script.call("read_file", {"path": "small.py"}, "x" * 4000, tokens=1000).reply()
    return analyzer_of(tmp_path_factory.mktemp("reads"), [script])


def box(page, name):
    return page.locator(f'#flame button[title^="{name}:"]')


def width_share(page, name):
    return box(page, name).bounding_box()["width"] / page.locator("#flame").bounding_box()["width"]


def test_a_box_is_as_wide_as_its_cost_and_a_click_zooms_in_and_out(visit, reads):
    page = visit(reads)
    assert width_share(page, "big.py") == pytest.approx(12 / 24, abs=0.01)
    box(page, "read_file").click()
    assert width_share(page, "big.py") == pytest.approx(12 / 13, abs=0.01)
    expect(box(page, "Fixed prefix")).to_have_count(0)
    assert page.locator("#flame-table tbody th").all_inner_texts() == ["read_file", "big.py", "small.py"]
    assert page.locator("#flame-table tbody tr").nth(1).locator("td").all_inner_texts()[2:] == ["$0.00600"] * 2
    box(page, "The bill").click()
    assert width_share(page, "big.py") == pytest.approx(12 / 24, abs=0.01)


def test_a_keyboard_zooms_in_by_the_table_and_out_by_escape(visit, reads):
    page = visit(reads)
    box(page, "The bill").focus()
    for name in ("Tool results", "read_file"):
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(box(page, name)).to_be_focused()
        expect(page.locator("#flame-table .whole th")).to_have_text(name)
    page.keyboard.press("Escape")
    expect(page.locator("#flame-table .whole th")).to_have_text("Tool results")
