"""With --mistakes 0, what is shared holds no item. The runs are simulated, and full of markers."""

import re
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

import confcal as cc
from confcal.analysis.settings import RunSettings
from confcal.releases.recording import shareable

N = 12
IDS = [f"secret{n}" for n in range(N)]
VALUES = 73100.25 + 1000 * np.arange(N) ** 2
TEXTS = [f"the secret{n} is in the box" for n in range(N)]
TURNS = pd.DataFrame({"recording": IDS, "speaker": "secretary", "start": 0, "end": 5})
# Truths, answers and options. The last item has no reference.
RUNS = {
    "key": (["C", "D"] * 6, ["C"] * N, {}),
    "classification": (["a", "b"] * 6, ["a"] * N, {}),
    "tempo": (VALUES, VALUES * 2, {}),
    "regression": (VALUES, VALUES + np.arange(N) * 11.125, {"tolerance": 30, "series": "shop"}),
    "transcription": (TEXTS, [x.replace("secret", "secrets") for x in TEXTS], {}),
    "translation": (TEXTS, [x.replace("box", "secret") for x in TEXTS], {"min_bleu": 90}),
    "diarization": (None, None, {}),
}


def settings(task, folder):
    truths, answers, options = RUNS[task]
    items = pd.DataFrame({"id": IDS, "shop": [f"secret shop {n % 3}" for n in range(N)]})
    truth, run = items.assign(truth=truths), items.assign(prediction=answers)
    if task == "diarization":
        truth, run = TURNS, TURNS.assign(end=4)
    if task == "regression":
        truth[:1].to_csv(folder / "history.csv", index=False)
        options = options | {"history": folder / "history.csv"}
    truth[:-1].to_csv(folder / "truth.csv", index=False)
    run.assign(confidence=np.arange(N) / 16).to_csv(folder / "run.csv", index=False)
    return {"run": folder / "run.csv", "reference": folder / "truth.csv", "task": task} | options


def leaks(text):
    # 111.25 is the largest error.
    values = [f"{value}" for value in (*VALUES, *VALUES * 2, 111.25)]
    return re.findall(r"secret\w*", text) + [value for value in values if value in text]


@pytest.mark.parametrize("task", RUNS)
def test_no_summary_holds_an_item(task, tmp_path):
    given = settings(task, tmp_path)
    assert leaks(cc.analyse(given).to_json())
    assert leaks(cc.analyse(given, mistakes=0).to_json()) == []
    assert leaks(cc.analyse_change(given, given, mistakes=0).to_json()) == []


def test_a_comparison_is_as_private_as_its_stricter_side():
    old = pd.DataFrame({"id": IDS, "correct": True})
    private, new = cc.load(old, mistakes=0), old.assign(correct=False)
    assert leaks(cc.analyse_change(old, new).to_json())
    assert leaks(cc.analyse_change(private, new).to_json()) == []


@pytest.mark.parametrize("task", ["regression", "transcription", "diarization"])
def test_no_page_or_notebook_holds_an_item(task, tmp_path):
    cc.report(settings(task, tmp_path), mistakes=0, out=tmp_path / "out", static=True)
    assert [leaks(file.read_text()) for file in (tmp_path / "out").iterdir()] == [[]] * 3


def test_a_users_chart_keeps_only_what_it_draws(confcal):
    pd.DataFrame({"id": IDS, "site": "north", "correct": True}).to_csv("run.csv", index=False)
    confcal("notebook", "run.csv")
    notebook = nbformat.read("run.ipynb", 4)
    mine = "alt.Chart(cc.read('run.csv')).mark_bar().encode(x='site', y='count()', tooltip='id')"
    sources = [
        f"import altair as alt\nmine = {mine}\nmine",
        "cc.charts.discrimination(result['discrimination']) | mine",
        "page.figure('Mine', lambda table: mine, 'outcomes', '')",
        "from IPython.display import HTML\nHTML(mine.to_html(fullhtml=False))",
    ]
    notebook.cells += map(new_code_cell, sources)
    notebook.cells.append(new_code_cell("run.calls", metadata={"tags": ["notebook-only"]}))
    nbformat.write(notebook, "run.ipynb")
    assert confcal("report", "run.csv", "--notebook", "run.ipynb", "--mistakes", "0")[0] == 0
    assert [leaks(file.read_text()) for file in Path("reports").iterdir()] == [[]] * 3
    assert Path("reports/run.html").read_text().count("north") == 3


def test_a_stored_error_has_no_folder_and_no_cell(confcal, tmp_path):
    folder = tmp_path / "secret folder"
    folder.mkdir()
    (folder / "1.csv").write_text("correct,confidence\nyes,0.5\nno,Ann's secret\n")
    Path("confcal.toml").write_text(f'[runs.det]\nrun = "{folder}/{{release}}.csv"')
    status, _, err = confcal("release", "1")
    assert status == 2 and "Ann's secret" in err
    for name in ("index.html", "1/summary.md", "1/release.json"):
        text = Path("reports", name).read_text()
        assert "1.csv, row 3, column" in text and not leaks(text) and str(tmp_path) not in text


@pytest.mark.parametrize(
    ("error", "run", "stored"),
    [
        ("/a b/1/secret.json, line 2: is not JSON", "/a b/1", "1, line 2: is not JSON"),
        ("../x/secret/1.csv: is empty", "../x/*/1.csv", "1.csv: is empty"),
        ("the run's ids are 'secret', 'it\\'s'", "x", "the run's ids are '…', '…'"),
        ("the notebook's cell 3 raised KeyError: secret", "x", "the notebook's cell 3 raised"),
    ],
)
def test_errors_lose_the_names_of_items_too(error, run, stored):
    found = shareable(error, [RunSettings(run)])
    assert found.startswith(stored) and not leaks(found)
