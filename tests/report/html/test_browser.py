"""The report in headless Chromium. These tests skip where there is none on the PATH."""

import pytest
from playwright.sync_api import expect

from tests.report.html.pages import analyzer_of_runs, call_of, fetch_ahead, run_of
from tests.report.plans import plan_for
from tests.synthetic import analyzer_of, build_and_test, scripts_of

MARKUP = '</script><img src=x onerror="document.title=1"><!--'


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return analyzer_of(tmp_path_factory.mktemp("builds"), scripts_of(build_and_test))


def test_markup_in_a_trace_shows_as_text(visit, tmp_path):
    calls = [call_of(MARKUP, result=MARKUP, user_text=MARKUP), call_of(text=MARKUP, model=MARKUP)]
    page = visit(analyzer_of_runs(tmp_path, [run_of(MARKUP, calls, harness=MARKUP, task=MARKUP)]))
    for selector in ("#notes", ".agent b", ".edges", "#run-list", "#run-facts", ".aside", ".request", ".result"):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.title().startswith("tokentax")


def test_a_rule_links_to_its_call_and_the_switch_removes_it(visit, builds):
    page = visit(builds)
    page.locator("#rules summary").click()
    page.locator("#rules .links a").first.click()
    cited = page.locator(".call.cited")
    expect(cited).to_be_in_viewport()
    expect(cited).to_be_focused()
    expect(cited).to_contain_text("$ make test")
    expect(cited).to_contain_text("$0.00516")
    expect(page.locator("#run-sums")).to_contain_text("$0.0160 · 3 calls · 14,180 tokens in")
    page.get_by_label("After rules").check()
    expect(page.locator("[data-call='2']")).to_contain_text("no model call")
    expect(page.locator("[data-call='3']")).to_contain_text("6,560 in")
    expect(page.locator("#run-sums")).to_contain_text("$0.0108 · 2 calls · 9,560 tokens in · 120 out · $0.00522 less")


def test_a_counter_example_opens_after_the_rules_with_its_wasted_fetch(visit, tmp_path):
    page = visit(analyzer_of(tmp_path, scripts_of(fetch_ahead)), "#run-20")
    expect(page.locator(".wasted")).to_have_count(0)
    page.locator("#rules summary").click()
    page.locator("h3:text('Counter-examples') + ul a").first.click()
    expect(page.locator(".wasted")).to_contain_text("get_order(")
    expect(page.locator("#run-sums")).to_contain_text("more than before")


@pytest.mark.parametrize("content", [True, False])
def test_a_rule_finds_all_its_runs(visit, builds, content):
    page = visit(builds, content=content)
    page.locator("#rules summary").click()
    page.get_by_text("Find its calls").click()
    expect(page.locator("#found")).to_have_text("14 calls in 14 of 20 runs")


def test_search_and_runs_work_from_the_keyboard(visit, builds):
    page = visit(builds)
    page.keyboard.press("/")
    page.keyboard.type("Missing symbol")
    expect(page.locator("#run-list a")).to_have_count(6)
    expect(page.locator(".call.match")).to_contain_text("error: missing symbol")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#run-title")).to_contain_text("Run 16")
    expect(page.locator("#run-list [aria-current]")).to_have_css("outline-style", "solid")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_label("After rules")).to_be_checked()


def test_calls_that_were_left_out_are_counted(visit, tmp_path):
    page = visit(analyzer_of_runs(tmp_path, [run_of("long", [call_of("read")] * 2000)]))
    gaps = [int(text.split()[0].replace(",", "")) for text in page.locator(".gap").all_inner_texts()]
    assert gaps
    assert sum(gaps) + page.locator(".call").count() == 2000


def test_it_follows_the_system_theme_until_told_otherwise(visit, builds):
    page = visit(builds)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 26)")
    page.get_by_role("button", name="Light theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(253, 253, 251)")


def test_nothing_sticks_out_of_a_phone_screen(visit, tmp_path):
    analyzer = analyzer_of(tmp_path, scripts_of(build_and_test))
    analyzer.plan = plan_for(analyzer, tool=MARKUP * 3)
    page = visit(analyzer)
    expect(page.locator("#plan .setting").nth(1)).to_contain_text(MARKUP)
    page.set_viewport_size({"width": 340, "height": 700})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
