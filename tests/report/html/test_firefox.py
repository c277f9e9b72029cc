"""The page's main flows in Firefox. They skip where there is none on the PATH."""

import shutil

import pytest

from tests.report.html.firefox import firefox
from tests.report.html.legibility import faults, lay_out
from tests.report.html.pages import html_of
from tests.synthetic import analyzer_of, build_and_test, scripts_of


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    program = shutil.which("firefox") or shutil.which("firefox-esr") or pytest.skip("no Firefox on the PATH")
    folder = tmp_path_factory.mktemp("report")
    file = folder / "report.html"
    file.write_text(html_of(analyzer_of(folder, scripts_of(build_and_test))), encoding="utf-8")
    with firefox(program, tmp_path_factory.mktemp("home")) as tab:
        yield tab, file.as_uri()


@pytest.fixture
def visit(started):
    """Opens the report at an address. A script error fails the test."""
    tab, url = started

    def open_report(address=""):
        tab.set_viewport_size({"width": 1280, "height": 800})
        tab.goto(url + address)
        return tab

    yield open_report
    assert tab.errors == []


def text(tab, selector):
    return tab.evaluate(f"document.querySelector({selector!r}).textContent")


def test_the_flame_graph_zooms_by_mouse_and_keyboard(visit):
    tab = visit()
    tab.click('#flame [title^="Fixed prefix:"]')
    assert text(tab, "#flame-table .whole th") == "Fixed prefix"
    assert tab.evaluate("document.activeElement.offsetWidth === document.getElementById('flame').offsetWidth")
    tab.press("Escape")
    assert text(tab, "#flame-table .whole th") == "The bill"
    first = text(tab, "#flame-table button")
    tab.press("Tab", "Enter")
    assert text(tab, "#flame-table .whole th") == first


def expect_view(tab, run, call, rest=""):
    tab.wait_for(f"location.hash === '#run-{run}-call-{call}{rest}'")
    tab.wait_for(f"document.querySelector('.cited > a')?.textContent === '{call}'")
    assert text(tab, "#run-title").startswith(f"Run {run} ")


def test_the_address_back_and_reload_follow_the_keyboard(visit):
    tab = visit("#run-2-call-1")
    tab.press("ArrowDown", "ArrowDown")
    expect_view(tab, 2, 3)
    tab.click("#switch label:last-child")
    expect_view(tab, 2, 3, "-after")
    tab.reload()
    expect_view(tab, 2, 3, "-after")
    assert tab.evaluate("document.querySelector('#switch :checked').value") == "after"
    tab.go_back()
    expect_view(tab, 2, 3)


def test_a_keyboard_searches_and_reaches_the_next_match(visit):
    tab = visit("#run-1-call-1")
    tab.press("/", *"grep")
    expect_view(tab, 15, 2, "-find-grep")
    tab.press("Enter")
    expect_view(tab, 16, 2, "-find-grep")


def test_the_page_is_legible_on_a_phone(visit):
    tab = visit()
    lay_out(tab, 360)
    assert tab.evaluate("innerWidth") == 360
    assert faults(tab) == []
