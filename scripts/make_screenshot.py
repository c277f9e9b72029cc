"""Write docs/images/report.png, the main parts of the samples' HTML report. It needs chromium on the PATH."""

import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
IMAGE = ROOT / "docs" / "images" / "report.png"
WIDTH = 1232

# The whole page is too tall for a README, so keep the headline, the changes and the flame graph.
LEFT_OUT = "#plan > .pair, #plan > .pair ~ *, #rules, #leaks, #flame-table ~ *, #bill ~ *"
REMOVE = "selector => document.querySelectorAll(selector).forEach(each => each.remove())"


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on the PATH")
    command = [sys.executable, "-m", "tokentax", "analyze", "--sample", "--format", "html"]
    report = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-lcd-text"])
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.set_content(report)
        page.evaluate(REMOVE, LEFT_OUT)
        page.screenshot(path=IMAGE, full_page=True)
    print(f"{IMAGE.relative_to(ROOT)}: {IMAGE.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
