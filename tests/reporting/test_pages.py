"""Reports as a browser shows them."""

import json
import re
import shutil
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
from tests.reporting import firefox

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

    labels = np.array([HOSTILE, "a.b[0]", "line\nbreak", "__proto__", "datum.value שלום " * 4])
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


DRAWN = """[...document.querySelectorAll(".chart")].map(
    (chart) => !!chart.querySelector("svg .role-mark :is(path, line, rect, text)"))"""
# The charts' texts that are drawn under 9 pixels high, or run off the page, with every fold open.
ILLEGIBLE = """() => {
    for (const fold of document.querySelectorAll("details.fold")) fold.open = true;
    return [...document.querySelectorAll(".chart text")].filter((text) => {
        const style = getComputedStyle(text), box = text.getBoundingClientRect();
        const { a, b } = text.getScreenCTM();
        const small = parseFloat(style.fontSize) * Math.hypot(a, b) < 9;
        return style.opacity > 0 && (small || box.left < 0 || box.right > innerWidth);
    }).map((text) => text.textContent);
}"""

TEXT = """(main) => {
    for (const fold of main.querySelectorAll("details.fold")) fold.open = true;
    return main.innerText;
}"""


def drawn(page):
    return page.evaluate(DRAWN)


@pytest.mark.parametrize("name", [*DEMO, "large.html"])
def test_every_chart_draws_offline_and_fits_a_phone(browser, pages, name):
    with opened(browser, pages / name, width=375, color_scheme="dark") as page:
        assert len(drawn(page)) >= 2 and all(drawn(page))
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate(ILLEGIBLE) == []
    assert (pages / name).stat().st_size < 1_500_000


@pytest.mark.parametrize("name", ["large", "hostile", "static"])
def test_chart_text_is_legible_on_a_phone_and_on_paper(browser, pages, name):
    with opened(browser, pages / f"{name}.html", width=390) as page:
        assert page.evaluate(ILLEGIBLE) == []
    with opened(browser, pages / f"{name}.html") as page:
        page.emulate_media(media="print")
        # Printing does not wait for charts to be drawn again, so the page is narrowed unnoticed.
        page.evaluate("document.body.style.width = '182mm'")
        assert page.evaluate(ILLEGIBLE) == []


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("install Firefox to check the pages in it")
    with firefox.started(program, tmp_path_factory.mktemp("firefox")) as tab:
        yield tab


@pytest.mark.parametrize("name", [*DEMO, "hostile.html"])
def test_every_chart_draws_in_firefox(tab, pages, name):
    tab.open(pages / name)
    charts = tab.evaluate(DRAWN)
    assert len(charts) >= 2 and all(charts)
    assert tab.errors == []


def test_in_firefox_an_arrow_key_moves_the_gate_its_counts_and_its_charts(tab, pages):
    tab.open(pages / "1.1" / "key.html")
    gate = """document.querySelector('[data-text="gate"]').textContent"""
    charts = """[...document.querySelectorAll(".chart svg")].map((x) => x.innerHTML).join()"""
    start = tab.evaluate(gate)
    tab.evaluate(f"window.before = {charts}")
    tab.evaluate("document.querySelector('.gate input').focus()")
    tab.press(firefox.RIGHT_ARROW)
    tab.wait_for(f"window.before !== {charts}")
    threshold = float(tab.evaluate(gate))
    assert threshold > float(start)
    shown = tab.evaluate("[...document.querySelectorAll('[data-count]')].map((x) => x.textContent)")
    assert [int(x.replace(",", "")) for x in shown] == key_counts(threshold)
    assert tab.errors == []


@pytest.mark.parametrize("name", ODD)
def test_odd_runs_still_get_a_page_with_findings(browser, pages, name):
    with opened(browser, pages / f"{name}.html") as page:
        assert all(drawn(page))
        assert page.locator(".finding").count() >= 2
        assert not {"nan", "nan%", "inf"} & set(page.inner_text("main").split())


def key_counts(threshold):
    """What the slider of the demo's key report should show at a gate."""
    columns = {"truth": "true_key", "prediction": "key", "confidence": "key_strength"}
    calls = cc.key.score(cc.example("loops-1.1"), **columns)
    row = cc.price_gate(calls, threshold=threshold).iloc[0]
    return [
        *(row.kept_exact, row.lost_correct, row.kept_true - row.kept_exact),
        *(row.removed_wrong, row.kept_spurious, row.removed_spurious),
    ]


def test_the_slider_opens_at_the_threshold_and_its_counts_are_the_librarys(browser, pages):
    with opened(browser, pages / "1.1" / "key.html") as page:
        slider, gate = page.locator(".gate input"), page.locator('[data-text="gate"]')
        assert gate.inner_text() == "0.75"
        last, seen = int(slider.get_attribute("max")), set()
        for position in (0, 1, last // 3, last // 2, last - 1, last):
            slider.fill(str(position))
            counts = [
                int(x.replace(",", "")) for x in page.locator("[data-count]").all_inner_texts()
            ]
            assert counts == key_counts(float(gate.inner_text()))
            seen.add(tuple(counts))
        assert len(seen) == 6


def test_without_a_threshold_the_slider_opens_at_the_advised_gate_or_else_wide(browser, pages):
    with opened(browser, pages / "classification.html") as page:
        assert page.inner_text('[data-text="gate"]') in page.locator(".finding").first.inner_text()
    with opened(browser, pages / "hostile.html") as page:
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
        assert "</script><img" in page.locator("main").evaluate(TEXT)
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
