"""Opens reports in headless Chromium and Firefox. Tests skip a browser that is absent or cannot be driven."""

import os
import shutil

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.report.html.pages import html_of


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]} on the PATH")


def launch_firefox(playwright, home):
    """Starts a stock Firefox over WebDriver BiDi, of which it may know less than Playwright needs."""
    try:
        firefox = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=program("firefox", "firefox-esr"),
            env={"HOME": str(home), "PATH": os.environ["PATH"], "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
            firefox_user_prefs={"network.dns.disabled": True},
        )
        firefox.new_context(offline=True).close()
    except Error as error:
        if "unknown command" not in error.message:
            raise
        pytest.skip(f"this Playwright cannot drive this Firefox: {error.message.splitlines()[0]}")
    return firefox


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with sync_playwright() as playwright:
        if request.param == "firefox":
            yield launch_firefox(playwright, tmp_path_factory.mktemp("home"))
        else:
            yield playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))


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
