"""Opens reports in a headless browser. Tests that do skip where there is none on the PATH."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.html.pages import html_of


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. A script error, a breach of the page's policy or a request fails the test."""
    context, trouble, file = browser.new_context(offline=True), [], tmp_path / "report.html"

    def open_report(analyzer, address="", **options):
        file.write_text(html_of(analyzer, **options), encoding="utf-8")
        page = context.new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.goto(file.as_uri() + address)
        return page

    yield open_report
    context.close()
    assert trouble == []
