"""A page shows what its notebook made, and no column's unit is guessed."""

import json
from dataclasses import replace
from importlib.resources import files

import altair as alt
import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from IPython.display import HTML

import confcal as cc
from confcal.core.labels import Column
from confcal.core.text import Finding
from confcal.reporting.views import sections
from confcal.tasks.section import Section

KEYS = cc.examples.settings("key")


@pytest.fixture(scope="module")
def run():
    return cc.load(KEYS)


@pytest.fixture
def shown(capsys, monkeypatch):
    """The HTML that has been displayed. With no kernel, IPython prints what it is given."""
    monkeypatch.setattr(HTML, "__repr__", lambda self: self.data)
    return lambda: BeautifulSoup(capsys.readouterr().out, "html.parser")


def cells_of(html):
    return [" ".join(cell.get_text().split()) for cell in html.select("th, td")]


def stock():
    return nbformat.reads((files("confcal.notebooks") / "run.ipynb").read_text("utf-8"), 4)


def test_an_edited_cell_changes_the_top_of_the_page_its_chapter_and_the_summary(tmp_path):
    notebook = stock()
    for cell in notebook.cells:
        cell.source = cell.source.replace("groups = run.settings.bands", "groups = 1")
    nbformat.write(notebook, tmp_path / "mine.ipynb")
    path = cc.report(KEYS, out=tmp_path, notebook=tmp_path / "mine.ipynb")
    page = BeautifulSoup(path.read_text("utf-8"), "html.parser")
    for place in (".also", "#about-shape"):
        assert (
            "There is no trend in the share of right keys to judge."
            in page.select_one(place).get_text()
        )
    assert "keys rises" not in page.get_text()
    assert "bands" in page.footer.get_text()
    assert "Is it more often right when it is surer?" in page.nav.get_text()
    tables = json.loads(path.with_suffix(".json").read_text())["tables"]
    assert tables == json.loads(cc.analyse(KEYS, bands=1).to_json())["tables"]


@pytest.mark.parametrize(
    "settings",
    [
        KEYS | {"bands": 3, "steps": 5, "seed": 2, "no_truth_share": 0.5},
        cc.examples.settings("transcription"),
        cc.examples.settings("regression"),
    ],
    ids=["options", "words", "lower is surer"],
)
def test_the_stock_notebook_makes_the_tables_that_analyse_makes(shown, settings):
    names = {"settings": settings}
    for cell in stock().cells[2:]:
        exec(cell.source, names)
    assert names["result"].to_json() == cc.analyse(settings).to_json()
    assert "as made in the notebook" not in shown().get_text()


def test_other_bands_give_what_the_option_gives_where_lower_is_surer():
    settings = cc.examples.settings("regression")
    run = cc.load(settings)
    page = cc.Page(run)
    page.show(cc.chapters.BANDS, bands=cc.bands(run.tally, groups=3))
    for name, table in cc.analyse(settings, bands=3).items():
        pd.testing.assert_frame_equal(page.result[name], table)
    page.show(cc.chapters.BANDS, bands=cc.bands(run.tally))
    assert not page.result.edited and len(page.result["error_by_band"]) == 10


def test_the_finding_follows_bands_that_count_spurious_answers(run):
    page, bands = cc.Page(run), cc.bands(run.tally, include_spurious=True)
    page.show(cc.chapters.BANDS, bands=bands)
    [shape] = [each for each in page.result.findings if each.topic == "shape"]
    assert f"{bands['accuracy'].iloc[0]:.0%} in the least sure band" in shape.detail
    assert page.result["bands"] is bands


@pytest.mark.parametrize("kind", ["slices", "some rows", "no rows"])
def test_bands_that_the_finding_cannot_rest_on_are_shown_apart(run, shown, kind):
    calls = {"slices": run.calls, "some rows": run.calls.head(900), "no rows": run.calls.head(0)}
    page = cc.Page(run)
    page.show(
        cc.chapters.BANDS, bands=cc.bands(calls[kind], by="genre" if kind == "slices" else None)
    )
    assert not page.result.edited and len(page.result["bands"]) == 10
    assert ("as made in the notebook" in shown().get_text()) == (kind != "no rows")


@pytest.mark.parametrize(
    ("chapter", "name", "option"),
    [
        ("RANKING", "distribution", "bins"),
        ("RANKING", "roc", "points"),
        ("GATES", "gate_sweep", "steps"),
        ("GATES", "risk_coverage", "points"),
        ("CALIBRATION", "reliability", "points"),
    ],
)
@pytest.mark.parametrize("task", ["key", "regression"])
def test_only_a_table_of_the_whole_run_replaces_the_reports(task, chapter, name, option):
    run = cc.load(cc.examples.settings(task))
    page = cc.Page(run)
    for calls, edited in ((run.calls.head(900), []), (run.tally, [name])):
        table = getattr(cc, name)(calls, **{option: 6})
        page.show(getattr(cc.chapters, chapter), **{name: table})
        assert page.result.edited == (edited if len(table) else [])


def test_a_table_that_a_chapter_does_not_take_is_refused(run):
    with pytest.raises(cc.InputError, match="takes 'bands', and not 'band'"):
        cc.Page(run).show(cc.chapters.BANDS, band=cc.bands(run.tally))


def test_a_misspelt_table_is_an_error_and_one_that_does_not_apply_is_passed_over(run, shown):
    page = cc.Page(run)
    with pytest.raises(cc.InputError, match="did you mean 'gate_sweep'"):
        page.table("Gates", "gate_swep")
    for name in ("cheapest_gate", "confusion", "comparison"):
        page.table("Nothing", name)
    assert not shown().get_text().strip()


def test_a_users_columns_are_plain_numbers_unless_declared(run, shown):
    page, table = cc.Page(run), {"rate": [44100], "precision": [0.5]}
    page.table("Audio", table)
    assert cells_of(shown()) == ["Rate", "Precision", "44,100", "0.5"]
    page.table("Audio", table, columns={"precision": Column("Right", "percent")})
    assert cells_of(shown()) == ["Right", "50.0%"]
    page.table("Sizes", pd.DataFrame({"kind": ["<b>", "<b>"]}).groupby("kind").size().rename("n"))
    assert cells_of(shown()) == ["Kind", "N", "<b>", "2"]


@pytest.mark.parametrize("name", ["precision", "rate"])
def test_a_slice_column_is_no_percentage_whatever_its_name(shown, name):
    table = {"confidence": [0.9, 0.4] * 20, "correct": [0, 1, 1, 1] * 10, name: [0.5] * 40}
    page = cc.Page(cc.load(table, by=name))
    for each in ("mistakes", "slice_bands", "slices"):
        page.table("A table", each)
        assert "0.5" in cells_of(shown())


def test_a_figure_takes_a_table_or_a_chart(run, shown):
    page = cc.Page(run)
    page.figure("By genre", cc.charts.bands, cc.bands(run.calls, by="genre", groups=2))
    assert cells_of(shown())[:7] == ["Genre", "Band", "From", "To", "Count", "Right", "Accuracy"]
    page.figure("Mine", alt.Chart(run.calls).mark_tick().encode(x="confidence"), reading="Ticks.")
    html = shown()
    assert html.h3.get_text() == "Mine" and "Chart" in html.get_text() and not html.table


def test_terms_reword_our_text_and_never_the_users():
    terms = {"right answer": "positive", "right": "positive", "confidence": "score"}
    say = cc.Words("item", "label", terms=terms).say
    assert say("Right labels, right answers, all right") == "Positives, positives, all positive"
    assert say("Confidence: give --confidence") == "Score: give --confidence"
    assert say("Overconfidence in {name}", name="right {x}") == "Overconfidence in right {x}"


@pytest.mark.parametrize("static", [False, True])
def test_a_fold_holds_its_chart_and_no_later_chapter(tmp_path, static):
    table = {"confidence": [0.9, 0.4, 0.7, 0.2] * 10, "correct": [1, 1, 0, 0] * 10}
    path = cc.report(table, out=tmp_path, static=static)
    page = BeautifulSoup(path.read_text("utf-8"), "html.parser")
    [roc] = [each for each in page.select(".fold") if "(ROC)" in each.summary.get_text()]
    assert roc.select_one(".chart svg" if static else ".chart script") and roc.table
    assert not page.select(".fold[open], .fold h2, .fold .fold, .fold footer")


def test_seconds_are_not_shown_as_shares(shown):
    cc.Page(cc.analyse(cc.examples.settings("diarization"))).table("Speakers", "mapping")
    assert "%" not in shown().get_text()


def test_a_tasks_section_brings_its_own_finding(run, shown):
    def finding(table):
        return Finding("relations", "measured", f"There are {len(table)} relations.")

    task = replace(run.task, sections=(Section("How many?", "key_relations", finding=finding),))
    page = cc.Page(replace(run, task=task))
    page.task_figures()
    assert "There are 7 relations." in shown().get_text()
    assert "There are 7 relations." in page.result["findings"]["text"].tolist()


def test_every_table_is_declared_and_those_of_items_are_emptied():
    old, new = (cc.examples.settings("key", each) for each in ("1.0", "1.1"))
    results = [cc.analyse(cc.examples.settings(task), mistakes=0) for task in cc.examples.SETTINGS]
    for result in (*results, cc.analyse_change(old, new, mistakes=0)):
        declared = sections(result)
        assert set(result) - {each.table for each in declared} == {"findings"}
        assert all(result.table(each.table).empty for each in declared if each.shows_items)


def test_an_analysis_shows_its_findings_with_users_text_as_text():
    result = cc.analyse(KEYS, noun="<i>loop\x1b")
    html = BeautifulSoup(result._repr_html_(), "html.parser")
    assert not html.i and len(html.select("li")) == len(result["findings"])
    assert "<i>loop" in html.get_text()
    assert "above wrong ones only weakly." in repr(result) and "\x1b" not in repr(result)


def test_nothing_outscores_where_lower_is_surer():
    folk, dub = [0.1] * 50 + [0.9] * 50, [0.9] * 50 + [0.1] * 50
    run = pd.DataFrame({"confidence": folk + dub, "correct": ([1] * 50 + [0] * 50) * 2})
    run.assign(genre=["folk"] * 100 + ["dub"] * 100).to_csv("run.csv", index_label="id")
    settings = {"run": "run.csv", "by": "genre", "lower_is_surer": True, "independent": True}
    for result, topic in (
        (cc.analyse(settings), "slices"),
        (cc.analyse_change(settings, settings), "ranking"),
    ):
        [found] = [each for each in result.findings if each.topic == topic]
        assert "is rated surer than" in found.detail and "outscores" not in repr(result)


def test_a_classifiers_labels_are_not_called_labelled_labels():
    truth = ["a", "b"] * 100 + [None] * 200
    table = {"truth": truth, "prediction": ["a"] * 400, "confidence": range(400)}
    said = repr(cc.analyse(table, task="classification", min_precision=0.9))
    assert "The labelled answers are no fair sample" in said and "labelled label" not in said
