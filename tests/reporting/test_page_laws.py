"""What holds of every example's page and summary, so that no report misleads."""

import json
import re
from collections import defaultdict
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from unittest import mock

import altair as alt
import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from IPython.display import Markdown

import confcal as cc

RUNS = {task: cc.examples.settings(task) for task in cc.examples.SETTINGS}
RUNS["key at a gate"] = RUNS["key"] | {"threshold": 0.89}
every_run = pytest.mark.parametrize("name", RUNS)


class Shown(NamedTuple):
    run: object
    result: cc.Analysis
    html: BeautifulSoup
    # Each chart's spec without its data, and whether it is in a fold.
    charts: list[tuple[dict, bool]]


@cache
def shown(name):
    """What the stock notebook displays of a run, with no kernel."""
    pieces, charts, folded = [], [], False

    def display(piece, metadata=None, **options):
        nonlocal folded
        if metadata:
            folded = bool(metadata["confcal-fold"])
        if isinstance(piece, alt.TopLevelMixin):
            charts.append((piece.to_dict(validate=False) | {"datasets": None}, folded))
            pieces.append("" if folded else "<figure></figure>")
        else:
            pieces.append(f"<h2>{piece.data}</h2>" if isinstance(piece, Markdown) else piece.data)

    names = {"settings": RUNS[name]}
    notebook = nbformat.reads((files("confcal.notebooks") / "run.ipynb").read_text("utf-8"), 4)
    with (
        mock.patch("confcal.reporting.page.display", display),
        mock.patch("confcal.reporting.parts.display", display),
    ):
        for cell in notebook.cells[2:]:
            exec(cell.source, names)
    html = BeautifulSoup("".join(pieces), "html.parser")
    html.style.decompose()
    return Shown(names["run"], names["result"], html, charts)


def rows(html):
    """Every table's rows, as cells by heading."""
    for table in html.select("table:has(thead)"):
        headings = [each.get_text() for each in table.select("th")]
        for row in table.select("tbody tr"):
            cells = [" ".join(each.get_text().split()) for each in row.select("td")]
            yield dict(zip(headings, cells, strict=True))


def figure(text):
    return float(text.replace(",", "").replace("−", "-"))


def kept(run, threshold):
    """The right, wrong and spurious answers that a program with this threshold would keep."""
    calls = run.calls if run.scored.parts is None else run.scored.parts
    sign = -1 if run.settings.lower_is_surer else 1
    passed = calls["outcome"][sign * calls["confidence"] >= sign * threshold]
    return np.array([(passed == each).sum() for each in ("correct", "wrong", "spurious")])


@every_run
def test_the_page_and_the_summary_open_with_advice(name):
    page = shown(name)
    first = json.loads(page.result.to_json())["tables"]["findings"][0]
    assert first["topic"] == "advice"
    assert page.html.select_one(".finding strong").get_text() == first["headline"]


@every_run
def test_every_link_on_the_first_screen_leads_to_its_finding(name):
    html = shown(name).html
    assert all(html.find(id=link["href"][1:]) for link in html.select("a[href^='#']"))


@every_run
def test_a_chapter_has_at_most_one_chart_in_view(name):
    order = "".join(each.name[0] for each in shown(name).html.select("h2, figure"))
    assert "ff" not in order and "f" in order


@every_run
def test_no_number_is_in_scientific_notation(name):
    html = BeautifulSoup(str(shown(name).html), "html.parser")
    html.footer.decompose()
    assert not re.findall(r"\b\d[\d.]*e[-−+]\d+|\b(?:nan|inf)\b", html.get_text(" "))


@every_run
def test_no_interval_leaves_what_its_metric_can_be(name):
    page = shown(name)
    for low, high in re.findall(r"([−\d.,]*\d)–([\d.,]+)%", page.html.get_text(" ")):
        assert 0 <= figure(low) <= figure(high) <= 100
    for row in page.result.figures().dropna().itertuples():
        most = page.result.glossary[row.metric].most
        assert row.ci_low - 1e-9 <= row.value <= row.ci_high + 1e-9, row
        assert most is None or (row.ci_low >= 0 and row.ci_high <= most), row


@every_run
def test_every_printed_threshold_reproduces_its_counts(name):
    page = shown(name)
    say, total = page.result.words.say, kept(page.run, -page.run.tally.sign * np.inf)
    checked = 0
    for row in (row for row in rows(page.html) if row.get(say("Gate"), "n/a") != "n/a"):
        counts = kept(page.run, figure(row[say("Gate")]))
        if say("Right lost") in row:
            assert figure(row[say("Right lost")]) == total[0] - counts[0], row
            checked += 1
        if say("Right answers kept") in row:
            share = figure(row[say("Right answers kept")].split("%")[0])
            assert share == pytest.approx(100 * counts[0] / total[0], abs=0.051), row
    assert checked
    slider = json.loads(page.html.select_one(".gate")["data-stops"])
    for stop in slider["stops"][::25]:
        stop = dict(zip(slider["fields"], stop, strict=True))
        assert kept(page.run, figure(stop["gate"]))[0] == stop["correct_kept"], stop


@every_run
def test_the_slider_opens_at_the_gate_that_is_advised(name):
    page = shown(name)
    advice = page.result.findings[0]
    if at := re.search(r" at (-?[\d.]*\d)", advice.headline):
        assert page.html.select_one("[data-text=gate]").get_text() == at[1]
        right, *bad = kept(page.run, float(at[1]))
        said = re.search(r"goes from \S+ to ([\d.]+)%", advice.detail)[1]
        assert float(said) == pytest.approx(100 * right / (right + sum(bad)), abs=0.5)


@every_run
def test_one_name_has_one_value(name):
    page, values = shown(name), defaultdict(set)
    for table in page.result.values():
        if list(table.columns[:2]) == ["metric", "value"]:
            for row in table.dropna(subset="value").itertuples():
                values[row.metric].add(round(row.value, 9))
    for cell in page.html.select("td:has(.meaning)"):
        values[cell.contents[0].strip()].add(cell.find_next("td").get_text())
    assert {name: found for name, found in values.items() if len(found) > 1} == {}


@every_run
def test_an_auroc_is_a_percentage_and_says_if_it_counts_spurious_answers(name):
    page = shown(name)
    for row in rows(page.html):
        cells = [cell for heading, cell in row.items() if "AUROC" in heading]
        cells += [row["Value"]] if "AUROC" in row.get("Metric", "")[:15] else []
        assert all("%" in cell or not cell[0].isdigit() for cell in cells), row
        assert not (page.result.with_spurious and page.run.tally.counts[2] and "AUROC" in row)


@every_run
def test_where_some_answers_are_spurious_no_axis_hides_whom_it_counts(name):
    page = shown(name)
    titles = re.findall(r'"title": "([^"]*)"', json.dumps([spec for spec, _ in page.charts]))
    assert titles
    if page.run.tally.counts[1:].all():
        assert "Answers right" not in titles
        assert "Spurious answers kept" in titles


@every_run
def test_a_tick_on_the_ranking_needs_evidence_against_every_error(name):
    page = shown(name)
    own = {"ranking": "discrimination", "spurious_ranking": "discrimination_spurious"}
    for topic, table in own.items():
        if page.html.select(f"#about-{topic} .mark.good"):
            assert page.result["discrimination_with_spurious"]["ci_low"][0] >= 0.7
            assert page.result.with_spurious or page.result[table]["ci_low"][0] >= 0.7
    for each in page.html.select(".finding, .also li, .answer"):
        doubts = re.search(r"weakly|not shown|no promise", (each.strong or each).get_text())
        assert not (doubts and each.select(".mark.good")), each.get_text()


def test_the_key_example_answers_its_founding_question():
    page = shown("key")
    gate, blind, *_ = (each.get_text() for each in page.html.select(".advice strong"))
    assert (
        "most keys on loops with no key" in gate and blind == "It will not catch most wrong keys."
    )
    assert page.html.select("#about-spurious_ranking .good")
    assert not page.html.select("#about-ranking .good")


def test_a_binary_page_speaks_only_of_positives_and_negatives():
    page = shown("binary")
    html = BeautifulSoup(str(page.html), "html.parser")
    html.footer.decompose()
    titles = re.findall(r'"title": "([^"]*)"', json.dumps([spec for spec, _ in page.charts]))
    text = " ".join([html.get_text(" "), *titles])
    ours = r"spurious|wrong|answers?|(?<!top )right|correct|(?<!confcal )gates?|(?<!% )confidences?"
    assert re.findall(rf"(?i).{{0,30}}\b(?:{ours})\b.{{0,30}}", text) == []
