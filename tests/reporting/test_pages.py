"""Reports as a browser shows them."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager

import altair as alt
import numpy as np
import pandas as pd
import pytest

import confcal as cc
from confcal.analysis.settings import RunSettings
from confcal.reporting import pool
from confcal.reporting.jobs import compare_job, run_job

HOSTILE = (
    '</script><img src=x onerror="window.hit=1"> **b** [a](http://localhost/x) {{ 7*7 }} \\" $x$'
)
DEMO = [
    *(f"{task}.html" for task in cc.examples.SETTINGS if task not in ("key", "tempo")),
    *("1.1/key.html", "1.1/tempo.html", "1.1/key-compare.html", "1.1/tempo-compare.html"),
    "index.html",
]
ODD = {
    "empty": {"confidence": [], "correct": []},
    "one": {"confidence": [0.5], "correct": [True]},
    "flawless": {"confidence": np.linspace(0, 1, 30), "correct": True},
    "tied": {"confidence": 1.0, "correct": [True, False] * 20},
    "unrated": {"correct": [True, False] * 5},
}


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private-folder")
    done = subprocess.run(
        [sys.executable, "-m", "confcal", "demo", "--out", folder], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[-1] == str(folder / "demo" / "index.html")
    out = folder / "demo"
    rng = np.random.default_rng(0)

    def saved(name, columns, **options):
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
        return RunSettings(str(folder / f"{name}.csv"), **options)

    labels = np.array([HOSTILE, "a.b[0]", "line\nbreak"])
    hostile = {
        "id": [f"{HOSTILE}{i}" for i in range(150)] + [f"{folder}/{i}.wav" for i in range(150)],
        "truth": rng.choice(labels, 300),
        "prediction": rng.choice(labels, 300),
        "confidence": rng.random(300),
        HOSTILE: rng.choice(labels, 300),
    }
    texts = {"truth": [HOSTILE, "a b"], "prediction": ["a", HOSTILE], "confidence": [0.1, 0.2]}
    classes = rng.integers(0, 1000, 200_000)
    large = {
        "truth": classes,
        "prediction": np.where(rng.random(len(classes)) < 0.7, classes, classes[::-1]),
        "confidence": rng.random(len(classes)),
        "site": rng.integers(0, 500, len(classes)),
    }
    runs = [saved(name, columns) for name, columns in ODD.items()]
    runs += [
        saved("hostile", hostile, task="classification", by=HOSTILE, note=HOSTILE, noun=HOSTILE),
        saved("words", texts, task="transcription"),
        saved("large", large, task="classification", by="site", min_precision=0.6),
    ]
    jobs = [run_job(each, out) for each in runs]
    pair = cc.RunSettings.of(runs[-3], {"name": "pair"})
    jobs.append(compare_job(pair, pair, out, names=[HOSTILE, "b"]))
    with pool.kernel_pool(len(jobs), static=False) as team:
        assert team.run(jobs) == {}
    cc.report(runs[-3], out=out, name="static", static=True)
    return out


@contextmanager
def opened(browser, path, width=1000, **options):
    """The page once it is drawn. Any request, console error or script error fails the test."""
    page = browser.new_page(viewport={"width": width, "height": 800}, **options)
    faults = []
    page.on("request", lambda x: x.url == path.as_uri() or faults.append(x.url))
    page.on("console", lambda x: x.type == "error" and faults.append(x.text))
    page.on("pageerror", lambda x: faults.append(str(x)))
    page.goto(path.as_uri())
    if page.locator("script").count():
        page.wait_for_selector("html[data-drawn]", state="attached", timeout=120_000)
    yield page
    page.close()
    assert faults == []


def drawn(page):
    marks = "svg .role-mark :is(path, line, rect, text)"
    return [each.locator(marks).count() > 0 for each in page.locator(".chart").all()]


@pytest.mark.parametrize("name", [*DEMO, "large.html"])
def test_every_chart_draws_offline_and_fits_a_phone(browser, pages, name):
    with opened(browser, pages / name, width=375, color_scheme="dark") as page:
        assert len(drawn(page)) >= 2 and all(drawn(page))
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert (pages / name).stat().st_size < 1_500_000


@pytest.mark.parametrize("name", ODD)
def test_odd_runs_still_get_a_page_with_findings(browser, pages, name):
    with opened(browser, pages / f"{name}.html") as page:
        assert all(drawn(page))
        assert page.locator(".finding").count() >= 2
        assert not {"nan", "nan%", "inf"} & set(page.inner_text("main").split())


def test_the_slider_opens_at_the_threshold_and_its_counts_are_the_librarys(browser, pages):
    columns = {"truth": "true_key", "prediction": "key", "confidence": "key_strength"}
    calls = cc.key.score(cc.example("loops-1.1"), **columns)
    with opened(browser, pages / "1.1" / "key.html") as page:
        slider, gate = page.locator(".gate input"), page.locator('[data-text="gate"]')
        assert gate.inner_text() == "0.75"
        last, seen = int(slider.get_attribute("max")), set()
        for position in (0, 1, last // 3, last // 2, last - 1, last):
            slider.fill(str(position))
            row = cc.price_gate(calls, threshold=float(gate.inner_text())).iloc[0]
            counts = [
                int(x.replace(",", "")) for x in page.locator("[data-count]").all_inner_texts()
            ]
            assert counts == [
                *(row.kept_exact, row.lost_correct, row.kept_true - row.kept_exact),
                *(row.removed_wrong, row.kept_spurious, row.removed_spurious),
            ]
            seen.add(tuple(counts))
        assert len(seen) == 6


def test_without_a_threshold_the_slider_opens_wide(browser, pages):
    with opened(browser, pages / "classification.html") as page:
        assert page.inner_text('[data-text="coverage"]') == "100%"


def test_the_matrix_switches_between_its_three_forms(browser, pages):
    with opened(browser, pages / "classification.html") as page:
        matrix, forms = page.locator(".chart").first, set()
        for radio in matrix.locator("input[type=radio]").all():
            radio.check()
            page.wait_for_timeout(300)
            forms.add(matrix.locator("svg").text_content())
        assert len(forms) == 3


@pytest.mark.parametrize("name", ["hostile", "words", "pair", "static"])
def test_users_text_stays_text(browser, pages, name):
    with opened(browser, pages / f"{name}.html") as page:
        assert page.locator("img, a[href^=http]").count() == 0
        assert page.evaluate("window.hit") is None
        assert "</script><img" in page.inner_text("main")
        assert drawn(page) and all(drawn(page))


def test_a_static_page_has_its_charts_and_no_script(browser, pages):
    assert "<script" not in (pages / "static.html").read_text()
    with opened(browser, pages / "static.html", java_script_enabled=False) as page:
        assert page.locator(".chart > svg").count() >= 8


def test_every_chart_is_valid_vega_lite(pages):
    for name in DEMO:
        specs = re.findall(r'application/json">(.*?)</script>', (pages / name).read_text())
        assert specs
        for spec in map(json.loads, specs):
            (alt.FacetChart if "facet" in spec else alt.LayerChart).validate(
                spec | {"datasets": {}}
            )


def test_no_page_or_summary_holds_a_local_path(pages):
    for path in (*pages.rglob("*.html"), *pages.rglob("*.json"), *pages.rglob("*.md")):
        text = path.read_text()
        assert "private-folder" not in text and str(cc.examples.FOLDER) not in text, path


def test_the_index_links_to_files_beside_it(browser, pages):
    with opened(browser, pages / "index.html") as page:
        links = [each.get_attribute("href") for each in page.locator(".links a").all()]
    assert len(links) == 6 and all((pages / each).is_file() for each in links)


def test_the_demo_shows_a_gate_broken_by_a_shifted_scale(pages):
    checks = json.loads((pages / "1.1" / "release.json").read_text())["runs"]["key"]["checks"]
    assert [each["metric"] for each in checks if each["status"] != "pass"] == ["gate_correct_kept"]
