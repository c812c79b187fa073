"""Make reports/sample.html and the README's picture of it. Needs the test extra and Chromium."""

import base64
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import confcal as cc

ROOT = Path(__file__).parents[1]
WIDTH, HEIGHT = 780, 715


def main() -> None:
    """Report on the bundled key run, and picture its advice beside its gate."""
    sample = ROOT / "reports" / "sample.html"
    with tempfile.TemporaryDirectory() as folder:
        options = {"name": "Loop keys 1.0", "threshold": 0.75}
        shutil.copyfile(cc.report(cc.examples.settings("key"), out=folder, **options), sample)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        size = {"width": WIDTH, "height": HEIGHT}
        page = browser.new_page(viewport=size, device_scale_factor=1.25)
        page.goto(sample.as_uri())
        page.wait_for_selector("html[data-drawn]", state="attached")
        views = [page.screenshot()]
        page.evaluate("document.querySelector('.gate').scrollIntoView(); scrollBy(0, -6)")
        views.append(page.screenshot())
        sources = [f"data:image/png;base64,{base64.b64encode(view).decode()}" for view in views]
        images = "".join(f'<img width="{WIDTH}" src="{source}">' for source in sources)
        page = browser.new_page(viewport=size | {"width": 2 * WIDTH}, device_scale_factor=1.25)
        page.set_content(f'<body style="margin: 0; display: flex">{images}</body>')
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    main()
