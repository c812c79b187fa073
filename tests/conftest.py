import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from confcal import cli


@pytest.fixture(scope="session")
def reference_data():
    """Other people's runs with published results, which the repository does not hold."""
    folder = os.environ.get("CONFCAL_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set CONFCAL_REFERENCE_DATA to the folder of reference runs")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cases():
    """Small scoring cases where well-known tools disagree, by id."""
    text = (Path(__file__).parent / "cases.json").read_text(encoding="utf-8")
    return {case["id"]: case for case in json.loads(text)}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where everything is supplied, a skip means that something is broken."""
    report = yield
    if report.skipped and os.environ.get("CONFCAL_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@pytest.fixture
def confcal(capsys, tmp_path, monkeypatch):
    """Run a command in this process, from an empty folder: its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = cli.run([str(each) for each in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def scored(confcal):
    """The tables that `confcal score --json` prints."""

    def run(*arguments):
        status, out, err = confcal("score", *arguments, "--json")
        assert (status, err) == (0, "")
        return {name: pd.DataFrame(rows) for name, rows in json.loads(out)["tables"].items()}

    return run


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. Playwright keeps an event loop running, so it lives for one module."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("install Chromium to check the pages")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=quiet)
        yield chromium
        chromium.close()
